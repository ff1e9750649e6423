/* A labelled capture in memory: its parsed packets, and the flows that they belong to. */
#pragma once

#include "learning/labels.h"

/* 1 GB of parsed packets. `replay` and `learn` have no limit. */
#define SG_TRACE_MAX_PACKETS (8 << 20)

struct sg_trace_flow {
    struct sg_key key; /* as its first packet has it */
    uint32_t rank;     /* among the attack's flows, from 0 */
    bool attack;       /* its first packet matches the filter of an attack capture */
    bool syn, session; /* it opened with a SYN; and its starter went on with an ACK */
};

struct sg_trace_packet {
    struct sg_packet packet;
    uint64_t time_ns;
    uint32_t flow;
    bool answer; /* towards the flow's starter */
};

struct sg_trace {
    struct sg_trace_packet *packets;
    struct sg_trace_flow *flows;
    size_t packet_count, flow_count, attack_count;
};

void sg_trace_cleanup(struct sg_trace *trace);

/* Leaves out what is not IP. A cut-off capture is read up to the cut, with a note. */
int sg_trace_load(const struct sg_label *label, struct sg_trace *out);

/* The address that is in the most packets. */
struct sg_address sg_trace_main_host(const struct sg_trace *trace);
