/*
 * The kernel's two ways in. The common packet is parsed into registers and meets its flow's cached
 * verdict without a single call; its work is only put in memory when a stage needs it.
 */
#pragma once

#include "bpf/egress.h"
#include "bpf/ingress.h"
#include "bpf/parse.h"

#define SG_CURSOR(frame)                                                                           \
    ((struct sg_cursor){(void *)(long)(frame)->data, (void *)(long)(frame)->data_end})

/* The coarse clock steps once a jiffy, and reading jiffies takes no call. */
SG_INLINE __u64 sg_now_ns(struct sg_cpu *cpu)
{
    __u64 jiffies = bpf_jiffies64();

    if (jiffies != cpu->jiffies) {
        cpu->jiffies = jiffies;
        cpu->now_ns = bpf_ktime_get_coarse_ns();
    }
    return cpu->now_ns;
}

/* Where the stages find the work. The stack has no room for it. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct sg_work));
} desk SEC(".maps");

/* Field by field, so that `work` itself can stay in registers. NULL only in theory. */
SG_INLINE struct sg_work *sg_lay_out(const struct sg_work *work)
{
    const struct sg_packet *packet = &work->packet;
    struct sg_work *laid = sg_map_slot(&desk, 0);

    if (!laid)
        return NULL;
    *laid = (struct sg_work){
        .packet = {.key = packet->key,
                   .payload = packet->payload,
                   .sequence = packet->sequence,
                   .acknowledged = packet->acknowledged,
                   .marks = packet->marks,
                   .tcp_flags = packet->tcp_flags,
                   .segments = packet->segments},
        .now_ns = work->now_ns,
        .now = work->now,
        .link = work->link,
        .inside = work->inside,
        .alert_only = work->alert_only,
    };
    return laid;
}

/* A leaving packet that sg_parse_common() took. */
SG_INLINE void sg_leave_common(struct sg_work *work, const struct sg_control *control)
{
    sg_key_reverse(&work->packet.key);

    struct sg_flow *flow = sg_flow_find(work, control, &work->packet.key);

    if (!sg_leave_quietly(work, flow))
        sg_leave_afresh(sg_lay_out(work), control, flow);
}
