/* The tables that the data path, the daemon and replay share. All are arrays of fixed size. */
#pragma once

#include "bpf/event.h"
#include "bpf/reasons.h"
#include "bpf/ticks.h"

/* Raise it with any change to this file, event.h or reasons.h: a restart adopts old state by it. */
#define SG_LAYOUT_VERSION 3

#define SG_MAX_LINKS 64
#define SG_MAX_LIST_ENTRIES (1 << 21) /* memory is taken as entries are added */
#define SG_RING_BYTES (1 << 21)       /* about 6,000 events */
#define SG_CACHE_LINE 64

/* X(name, slot type, default slots). Slots are a power of two. */
#define SG_TABLES(X)                                                                               \
    X(flows, struct sg_flow, 1 << 20)                                                              \
    X(sources, struct sg_host, 1 << 17)                                                            \
    X(targets, struct sg_host, 1 << 16)                                                            \
    X(pairs, struct sg_pair, 1 << 18)                                                              \
    X(retries, struct sg_retry_slot, 1 << 20)                                                      \
    X(blocks, struct sg_block, 1 << 16)

struct sg_sizes {
#define X(name, type, slots) __u32 name;
    SG_TABLES(X)
#undef X
};

enum sg_list {
    SG_LIST_ALLOW,
    SG_LIST_BLOCK,     /* an operator's blocks */
    SG_LIST_PROTECTED, /* never blocked automatically: own addresses, routers, resolvers */
    SG_LIST_SHARED,    /* rate-limited instead of blocked */
    SG_LIST_ON_LINK,   /* an IPv6 /64 in here is never blocked whole */
    SG_LIST_GATEWAY,   /* inside hosts can always reach these */
    SG_LIST_COUNT
};

/* A key of the lists' one LPM trie. The list and the family come first, as part of the prefix. */
struct sg_list_key {
    __u32 bits; /* SG_LIST_KEY_BITS + the prefix's length */
    __u16 list, ipv4;
    struct sg_address address;
    __u64 padding;
};

#define SG_LIST_KEY_BITS 32
/*
 * The kernel stores an entry right behind its key's bytes after `bits`, and may not align it. Half
 * of the padding does: an atomic addition across two cache lines stops the kernel on some CPUs.
 */
#define SG_LIST_KEY_SIZE (sizeof(struct sg_list_key) - sizeof(__u32))

struct sg_list_entry {
    __u64 expires_ns; /* on the data path's clock; 0 is never */
    __u64 dropped;
};

struct sg_link {
    __u8 group;      /* links of one group share their state */
    __u8 inside;     /* its hosts keep access to the gateway */
    __u8 alert_only; /* no automatic drops on this link */
    __u8 padding;
};

/* A model's thresholds for the trees, in SG_MARGIN_ONE. */
struct sg_bands {
    __s32 suspicious, attack;
};

/* Settings. Only userspace writes them, but for `generation`. */
struct sg_control {
    __u32 layout; /* SG_LAYOUT_VERSION; first in every version */
    __u32 secret[12];
    struct sg_sizes sizes;
    /* Raised after any change that may alter a cached verdict. Flows keep its low 16 bits. */
    __u32 generation;
    __u8 blocking; /* drop, and not only say so */
    __u8 paused;
    __u8 suspended;  /* automatic blocks are off, for they hit too many known clients */
    __u8 trees_drop; /* the trees may drop without the daemon's word */
    __u8 forest;     /* the slot in use, 0 or 1 */
    __u8 all_events; /* every checkpoint is an event: the paper's cascade */
    __u8 no_budget;  /* events are not rationed; for replay and training */
    __u8 padding[1];
    __u64 test_clock_ns; /* the time, for programs that were loaded with a test clock */
    struct sg_bands bands[2];
    __u32 listed[SG_LIST_COUNT]; /* entries of each list, so that an empty one costs no look-up */
    struct sg_link links[SG_MAX_LINKS];
    __u64 blocks_evicted; /* no setting, but here it outlasts the daemon like the other counts */
};

/* Packets in the low bits and payload bytes above, so that one atomic addition counts both. */
#define SG_TRAFFIC_PACKET_BITS 28

SG_INLINE __u32 sg_traffic_packets(__u64 traffic)
{
    return traffic & ((1U << SG_TRAFFIC_PACKET_BITS) - 1);
}

SG_INLINE __u64 sg_traffic_bytes(__u64 traffic)
{
    return traffic >> SG_TRAFFIC_PACKET_BITS;
}

/* Written by XDP. */
enum sg_flow_in {
    SG_IN_SESSION = 1,   /* a handshake was completed, as far as we can see */
    SG_IN_VERIFIED = 2,  /* ...with the ACK that matches the SYN-ACK seen leaving */
    SG_IN_CONTINUED = 4, /* the source went on to send data, or different data */
    SG_IN_ENDED = 8,
    SG_IN_SUSPECT = 16,  /* the last score was not clean, so checkpoints come sooner */
    SG_IN_ADMITTED = 32, /* its first packet was let through a block or a flood */
};

/* Written by tc. */
enum sg_flow_out {
    SG_OUT_OWN = 1, /* it left first */
    SG_OUT_ANSWERED = 2,
    SG_OUT_ESTABLISHED = 4,
    SG_OUT_REFUSED = 8,
    SG_OUT_CLOSED = 16,
    SG_OUT_SPOKE_FIRST = 32,
};

/* Set once, by a flow's first packet. */
enum sg_flow_opening {
    SG_OPENED_SYN = 1,
    SG_OPENED_REPLY = 2,
    SG_OPENED_QUERY = 4,
    SG_OPENED_POOLED = 8,   /* also counted for its source's /64 */
    SG_OPENED_COUNTED = 16, /* the host counters have it */
    SG_OPENED_APART = 32,   /* its target is busy with another service */
    SG_OPENED_TOURED = 64,  /* its source's tour of the port has it */
};

/* An arriving packet between checkpoints touches the first cache line only. */
struct sg_flow {
    struct sg_key key;
    __u64 traffic;
    __u32 seen;
    __u16 generation; /* `reason` holds while this is current; 0 never is */
    __u16 due;        /* the next timed checkpoint, in 1024 ticks */
    __u16 last_size;
    __u8 reason;
    __u8 same_size; /* moving average, of 255 */
    __u8 in, out;
    __u8 turns, reply_turns;

    __u64 reply_traffic;
    __u64 window_traffic; /* the counts at `window`, from which rates are taken */
    __u32 window_replies;
    __u32 window;
    __u32 started;
    __u32 handshake_ack;   /* what the client's ACK must be */
    __u32 condemned_until; /* the flow is itself an attack */
    __u8 opening;
    __u8 strikes;         /* attack scores in a row */
    __u16 reply_sizes[3]; /* how the last three replies began */
    __u16 reply_wait;     /* the longest that a request has waited for one */
    __u8 same_replies;    /* replies in a row that began like one of the three before */
    __u8 marked_packets;  /* the low bits of its count, at `mark` */
    __u32 mark;           /* the sum of an earlier packet's sequence and acknowledgement numbers */
    __u32 progress;       /* by how much that sum has moved since, for each packet */
    __u32 padding;
    __u32 errors; /* ICMP errors that arrived about it */
};

/* The head of each host's and pair's slot. */
struct sg_record {
    __u64 id; /* a keyed hash; 0 in an empty slot */
    __u32 seen;
    __u32 keep_until; /* the slot with the earliest is replaced first */
};

/* Traits of a host's latest flows: a byte for each, so that one operation adds or halves eight. */
enum sg_lane {
    SG_LANE_FLOWS,
    SG_LANE_NEW_HOST,
    SG_LANE_NEW_PORT,
    SG_LANE_NEW_SERVICE,
    SG_LANE_NEAR_HOST,
    SG_LANE_IN_ORDER,
    SG_LANE_LOW_PORT,
    SG_LANE_HIGH_PORT,

    SG_LANE_EMPTY,
    SG_LANE_REPLY,
    SG_LANE_SAME_SIZE,
    SG_LANE_ANSWERED,
    SG_LANE_REFUSED,
    SG_LANE_CONTINUED,
};

/* A flood is declared for this long at a time, and renewed while samples of it still score. */
#define SG_FLOOD_SECONDS 10
#define SG_CONDEMN_SECONDS 600
#define SG_WATCH_SECONDS 600

/* A declared flood on a target. */
struct sg_flood {
    __u32 until;         /* at most SG_FLOOD_SECONDS ahead */
    __u32 watched_until; /* one is suspected, so all checkpoints of new flows go to the nets */
    __u16 port;          /* 0 is every port */
    __u8 protocols;      /* of sg_protocol_bit() */
    __u8 budget;         /* halves of a packet that may pass */
};

/* What speaks for or against a source. */
struct sg_standing {
    __u32 watched_until; /* all of its checkpoints go to the nets */
    __u32 good_since;
    __u16 good;     /* verified sessions that ended clean */
    __u8 known;     /* it is a known client of some service */
    __u8 last_pair; /* a hash of its last session's service */
};

/* Events sent in one second. */
struct sg_ration {
    __u16 used, second;
};

/* A source (or an IPv6 /64 of them), or a target. "Peers" are the hosts at the other end. */
struct sg_host {
    struct sg_record record;
    struct sg_address address;
    union {
        struct sg_standing standing;
        struct sg_flood flood;
    };
    __u8 group, pooled;
    __u16 last_size;
    __u64 last_peer; /* the last 32 bits of its address, under a hash of the others */
    __u16 last_port;
    __u16 strikes; /* attack scores; halves each minute */
    __u32 gap;     /* between flows, a moving average */

    union {
        __u8 lanes[16];
        __u64 tally[2];
    };
    __u64 peers[2], ports[2]; /* one-hash filters of what the latest flows touched */
    __u64 rates;              /* flows: the recent count below, the sustained one above */
    __u32 burst;
    struct sg_ration events;
};

/* One source's use of one service; or its tour of one port, on all hosts together. */
struct sg_pair {
    struct sg_record record;
    __u32 source_id;   /* the low bits of its source's, so that `unblock` can find it */
    __u32 known_since; /* 0 until the source has used the service */
    __u8 verified;     /* ...with a handshake or, where there is none, at a quiet time */
    __u8 unfinished;   /* flows since the last one that got anywhere */
    __u16 recent;
    /* The rest is about TCP sessions. Averages are moving ones. */
    __u32 last_session;
    __u32 gap;
    union {
        struct {
            __u16 sessions, open;
        };
        struct {
            __u16 hosts, reached; /* of a tour */
        };
    };
    __u16 ended;
    __u16 served;             /* sessions in which a request got a reply */
    __u16 bytes, reply_bytes; /* of the last one: the low bits */
    __u16 repeats;            /* the sum of their same_replies */
    __u16 wait;
    __u32 duration;
    __u8 spread, reply_spread; /* by how many bytes one differs from the one before */
    __u8 focus;                /* how often the source's session before was with this service too */
};

/* Bloom filters of shed packets, a word for each of the last four seconds. */
struct sg_retry_slot {
    __u64 words[4];
};

enum sg_block_flag {
    SG_BLOCK_VERIFIED = 1, /* the evidence had handshakes, so known clients get no pass */
    SG_BLOCK_LIMIT = 2,    /* a rate limit */
    SG_BLOCK_SERVICE = 4,  /* only `protocol` and `port` */
    SG_BLOCK_POOL = 8,     /* `address` is a /64 */
    SG_BLOCK_FLEET = 16,   /* placed on another gateway's word */
};

/* An automatic block. The daemon writes it; the kernel counts drops and spends the rate limit. */
struct sg_block {
    struct sg_address address;
    __u64 expires_ns; /* 0 in an empty slot */
    __u64 since_ns;
    __u64 dropped;
    __u32 next_admission;
    __u16 port;
    __u8 protocol, flags;
    char class[16]; /* NUL-terminated */
};

/* Each CPU's own. */
struct sg_cpu {
    struct sg_stats stats;
    __u64 jiffies, now_ns; /* the clock, as last read */
    __u64 draws;           /* the state of its random numbers */
    struct sg_ration events;
    __u32 sight; /* the percentage of the latest sessions whose replies were seen */
    struct sg_event event;
    struct sg_flow spare_flow; /* stands in for a flow that found no room */
};

_Static_assert((SG_LIST_KEY_SIZE - sizeof(__u32)) % sizeof(__u64) == 0, "entries must be aligned");
_Static_assert(offsetof(struct sg_flow, reply_traffic) == SG_CACHE_LINE, "the hot line");
_Static_assert(sizeof(struct sg_flow) == 2UL * SG_CACHE_LINE, "slots must not straddle lines");
_Static_assert(sizeof(struct sg_host) == 2UL * SG_CACHE_LINE, "slots must not straddle lines");
_Static_assert(sizeof(struct sg_pair) == SG_CACHE_LINE, "slots must not straddle lines");
_Static_assert(sizeof(struct sg_block) == SG_CACHE_LINE, "slots must not straddle lines");
