/* Why a packet passed or was dropped, and what else the data path counts. */
#pragma once

#include "bpf/portable.h"

/* X(constant, name, meaning). The reasons to drop come last. */
#define SG_REASONS(X)                                                                              \
    X(PASS_CLEAN, "clean", "nothing speaks against it")                                            \
    X(PASS_ALLOWLIST, "allowlist", "its source is on the allowlist")                               \
    X(PASS_CONTROL, "control", "control traffic")                                                  \
    X(PASS_OWN_FLOW, "own_flow", "a reply to the protected side's own flow")                       \
    X(PASS_ESTABLISHED, "established", "part of an established flow")                              \
    X(PASS_KNOWN_CLIENT, "known_client", "a known client of this service")                         \
    X(PASS_RETRY, "retry", "a timely retransmission of a shed packet")                             \
    X(PASS_BUDGET, "budget", "within the budget of a flood or a rate limit")                       \
    X(PASS_SPARED, "spared", "a protected address, or an inside host reaching the gateway")        \
    X(PASS_FRAGMENT, "fragment", "the rest of a packet whose first fragment passed")               \
    X(PASS_UNPARSED, "unparsed", "not IP, or its headers cannot be read")                          \
    X(DROP_MANUAL, "manual_block", "its source was blocked by an operator")                        \
    X(DROP_BLOCK, "blocked_source", "its source is blocked")                                       \
    X(DROP_LIMIT, "rate_limit", "its source is shared, and over its rate limit")                   \
    X(DROP_FLOOD, "flood", "shed from a flood")                                                    \
    X(DROP_FLOW, "attack_flow", "its flow is itself an attack")                                    \
    X(DROP_TREES, "trees", "the kernel's trees keep scoring its source as an attack")

enum sg_reason {
#define X(constant, name, meaning) SG_##constant,
    SG_REASONS(X)
#undef X
    SG_REASON_COUNT
};

SG_INLINE bool sg_reason_drops(__u32 reason)
{
    return reason >= SG_DROP_MANUAL;
}

#define SG_COUNTERS(X)                                                                             \
    X(DROPPED, "dropped", "packets really dropped; a reason to drop also counts while alerting")   \
    X(EGRESS, "egress_packets", "packets seen leaving")                                            \
    X(FLOWS, "flows", "flows begun")                                                               \
    X(FLOWS_UNSTORED, "flows_unstored", "flows that found no room, judged on host counters")       \
    X(FLOWS_EVICTED, "flows_evicted", "idle connections that lost their slot")                     \
    X(RECORDS_EVICTED, "records_evicted", "hosts and pairs that lost their slot before its time")  \
    X(SCORED, "scored", "runs of the trees")                                                       \
    X(EVENTS, "events", "events sent to the daemon")                                               \
    X(EVENTS_LIMITED, "events_limited", "events held back by a budget")                            \
    X(EVENTS_LOST, "events_lost", "events lost to a full ring buffer")                             \
    X(HANDSHAKES, "handshakes", "TCP handshakes seen in both directions")                          \
    X(ONE_WAY, "one_way_sessions", "TCP sessions whose replies were not seen")

enum sg_counter {
#define X(constant, name, meaning) SG_COUNT_##constant,
    SG_COUNTERS(X)
#undef X
    SG_COUNTER_COUNT
};

struct sg_stats {
    __u64 packets[SG_REASON_COUNT];
    __u64 counters[SG_COUNTER_COUNT];
};
