/* The features, and the event that carries them from a checkpoint to the daemon. */
#pragma once

#include "bpf/packet.h"

/*
 * X(constant, name, unit). A share is a percentage of a host's last 32 to 64 flows; "burst" halves
 * every 67 ms, "recent" each second and "sustained" each minute. docs/features.md describes each
 * one. A model names its features, so a change of meaning needs a new name.
 */
#define SG_FEATURES(X)                                                                             \
    X(TCP, "tcp", FLAG)                                                                            \
    X(QUERY, "icmp_query", FLAG)                                                                   \
    X(OPENED_SYN, "opened_with_syn", FLAG)                                                         \
    X(OPENED_REPLY, "opened_with_reply", FLAG)                                                     \
    X(SESSION, "session", FLAG)                                                                    \
    X(ENDED, "ended", FLAG)                                                                        \
    X(REFUSED, "refused", FLAG)                                                                    \
    X(SERVER_FIRST, "server_spoke_first", FLAG)                                                    \
    X(CLIENT_LAST, "client_spoke_last", FLAG)                                                      \
    X(SIGHTED, "replies_in_sight", FLAG)                                                           \
    X(PACKETS, "packets", COUNT)                                                                   \
    X(BYTES, "bytes", COUNT)                                                                       \
    X(REPLY_BYTES, "reply_bytes", COUNT)                                                           \
    X(DURATION, "duration", TICKS)                                                                 \
    X(TURNS, "turns", COUNT)                                                                       \
    X(LAST_REPLY, "last_reply", COUNT)                                                             \
    X(SAME_REPLIES, "same_replies", COUNT)                                                         \
    X(REPLY_WAIT, "reply_wait", TICKS)                                                             \
    X(RATE, "packet_rate", COUNT)                                                                  \
    X(SIZE, "packet_size", COUNT)                                                                  \
    X(SAME_SIZE, "same_size", SHARE)                                                               \
    X(REPLIED, "replied", SHARE)                                                                   \
    X(PROGRESS, "progress", COUNT)                                                                 \
    X(SOURCE_FLOWS, "source_flows", COUNT)                                                         \
    X(SOURCE_RECENT, "source_recent", COUNT)                                                       \
    X(SOURCE_SUSTAINED, "source_sustained", COUNT)                                                 \
    X(SOURCE_GAP, "source_gap", TICKS)                                                             \
    X(SOURCE_NEW_HOST, "source_new_host", SHARE)                                                   \
    X(SOURCE_NEW_PORT, "source_new_port", SHARE)                                                   \
    X(SOURCE_NEW_SERVICE, "source_new_service", SHARE)                                             \
    X(SOURCE_NEAR_HOST, "source_near_host", SHARE)                                                 \
    X(SOURCE_IN_ORDER, "source_in_order", SHARE)                                                   \
    X(SOURCE_LOW_PORT, "source_low_port", SHARE)                                                   \
    X(SOURCE_HIGH_PORT, "source_high_port", SHARE)                                                 \
    X(SOURCE_EMPTY, "source_empty", SHARE)                                                         \
    X(SOURCE_SAME_SIZE, "source_same_size", SHARE)                                                 \
    X(SOURCE_ANSWERED, "source_answered", SHARE)                                                   \
    X(SOURCE_REFUSED, "source_refused", SHARE)                                                     \
    X(SOURCE_CONTINUED, "source_continued", SHARE)                                                 \
    X(TARGET_BURST, "target_burst", COUNT)                                                         \
    X(TARGET_RECENT, "target_recent", COUNT)                                                       \
    X(TARGET_SUSTAINED, "target_sustained", COUNT)                                                 \
    X(TARGET_NEW_HOST, "target_new_host", SHARE)                                                   \
    X(TARGET_NEW_PORT, "target_new_port", SHARE)                                                   \
    X(TARGET_NEW_SERVICE, "target_new_service", SHARE)                                             \
    X(TARGET_EMPTY, "target_empty", SHARE)                                                         \
    X(TARGET_REPLY, "target_reply_like", SHARE)                                                    \
    X(TARGET_ANSWERED, "target_answered", SHARE)                                                   \
    X(TARGET_REFUSED, "target_refused", SHARE)                                                     \
    X(TARGET_CONTINUED, "target_continued", SHARE)                                                 \
    X(PORT_HOSTS, "port_hosts", COUNT)                                                             \
    X(PORT_REACHED, "port_reached", SHARE)                                                         \
    X(PAIR_UNFINISHED, "pair_unfinished", COUNT)                                                   \
    X(PAIR_OPEN, "pair_open", COUNT)                                                               \
    X(PAIR_SERVED, "pair_served", SHARE)                                                           \
    X(PAIR_SESSIONS, "pair_sessions", COUNT)                                                       \
    X(PAIR_TRIES, "pair_tries", COUNT)                                                             \
    X(PAIR_WAIT, "pair_wait", TICKS)                                                               \
    X(PAIR_RECENT, "pair_recent", COUNT)                                                           \
    X(PAIR_GAP, "pair_gap", TICKS)                                                                 \
    X(PAIR_FOCUS, "pair_focus", SHARE)                                                             \
    X(PAIR_DURATION, "pair_duration", TICKS)                                                       \
    X(PAIR_SPREAD, "pair_spread", COUNT)                                                           \
    X(PAIR_REPLY_SPREAD, "pair_reply_spread", COUNT)

enum sg_feature {
#define X(constant, name, unit) SG_F_##constant,
    SG_FEATURES(X)
#undef X
    SG_FEATURE_COUNT
};

#define SG_FEATURE_SLOTS 64       /* what the tree walker takes */
#define SG_FEATURE_LIMIT 0xffffff /* a float32 holds every integer up to here */

_Static_assert(SG_FEATURE_COUNT <= SG_FEATURE_SLOTS, "too many features for the tree walker");

/*
 * What a checkpoint may look at; the other features are 0. Anyone can forge packets that raise a
 * host's counters, so those never count against a flow that has more to show for itself.
 */
enum sg_view {
    SG_VIEW_OPENING, /* a flow's first packets: the flow, its source and its target */
    SG_VIEW_SESSION, /* a TCP session: the flow, and its source's other sessions with the service */
    SG_VIEW_STREAM,  /* a long flow: the flow alone */
};

enum sg_band {
    SG_BAND_CLEAN, /* sent as a sample, or because the source is watched */
    SG_BAND_SUSPICIOUS,
    SG_BAND_ATTACK,
};

enum sg_event_flag {
    SG_EVENT_VERIFIED = 1, /* the source completed this flow's handshake */
    SG_EVENT_POOLED = 2,   /* the source features are those of its IPv6 /64 */
    SG_EVENT_SHED = 4,     /* a sample of a declared flood */
    SG_EVENT_SIGHTED = 8,  /* replies pass this link, so that missing ones mean something */
};

struct sg_event {
    struct sg_key key;
    __u64 time_ns;
    __s32 margin; /* in a clean event, any value under the suspicious band */
    __u8 link, view, band, flags;
    __u8 icmp_type, icmp_code;
    __u8 padding[2];
    __u32 features[SG_FEATURE_SLOTS + 1]; /* the verifier wants a word to spare */
};
