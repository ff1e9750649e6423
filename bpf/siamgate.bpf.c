/* The two programs. They are loaded once for each link, and all copies share the maps. */
#include <linux/pkt_cls.h>

#include "bpf/entry.h"

/* Ethernet, IPv6 and TCP, with some room for tags and options. */
#define HEADER_BYTES 96

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile __u32 link_number;
const volatile bool raw_ip;     /* the link has no Ethernet header */
const volatile bool test_clock; /* the time is control->test_clock_ns */

SG_INLINE void sg_begin(struct sg_work *work, const struct sg_control *control, struct sg_cpu *cpu)
{
    __u64 now_ns = sg_now_ns(cpu);

    sg_work_begin(work, control, link_number, test_clock ? control->test_clock_ns : now_ns);
}

/* Stages of their own, or the verifier would follow each kind of link through the whole parser. */
SG_STAGE int sg_link_of_arrival(struct xdp_md *frame)
{
    return sg_parse_link(SG_CURSOR(frame));
}

SG_STAGE int sg_link_of_departure(struct __sk_buff *frame)
{
    return sg_parse_link(SG_CURSOR(frame));
}

SG_STAGE int sg_parse_arrival(struct xdp_md *frame, struct sg_packet *packet)
{
    struct sg_cursor cursor = SG_CURSOR(frame);
    sg_link_end link = sg_parse_plain_link(cursor, raw_ip);

    if (!link && !raw_ip)
        link = sg_link_of_arrival(frame);
    if (packet)
        sg_parse(cursor, link, cursor.end - cursor.at, packet);
    return 0;
}

SG_STAGE int sg_parse_departure(struct __sk_buff *frame, struct sg_packet *packet)
{
    sg_link_end link = sg_parse_plain_link(SG_CURSOR(frame), raw_ip);

    if (!link && !raw_ip)
        link = sg_link_of_departure(frame);
    if (packet) {
        sg_parse(SG_CURSOR(frame), link, frame->len, packet);
        packet->segments = frame->gso_segs;
    }
    return 0;
}

SG_INLINE enum sg_reason sg_judge(struct xdp_md *frame, struct sg_control *control,
                                  struct sg_cpu *cpu)
{
    struct sg_cursor cursor = SG_CURSOR(frame);
    struct sg_work common = {0}, *work;
    struct sg_flow *flow = NULL;
    enum sg_reason reason;

    if (SG_LIKELY(sg_parse_common(cursor, raw_ip, cursor.end - cursor.at, &common.packet))) {
        sg_begin(&common, control, cpu);
        reason = sg_judge_by_cache(&common, control, &flow);
        if (SG_LIKELY(reason != SG_UNDECIDED))
            return reason;
        work = sg_lay_out(&common);
    } else if ((work = sg_lay_out(&(struct sg_work){0}))) {
        sg_parse_arrival(frame, &work->packet);
        sg_begin(work, control, cpu);
        reason = sg_judge_at_once(work, control, &flow);
    }
    if (!work)
        return SG_PASS_UNPARSED;
    if (reason == SG_UNDECIDED)
        reason = sg_judge_afresh(work, control, flow);
    if (work->packet.marks & SG_MARK_FIRST_FRAGMENT)
        sg_note_fragment(work, control, reason);
    return reason;
}

/* "frags": only headers are read, so frames of several buffers (jumbo MTUs) are no matter. */
SEC("xdp.frags")
int siamgate_xdp(struct xdp_md *frame)
{
    struct sg_control *control = sg_map_slot(&sg_control, 0);
    struct sg_cpu *cpu = sg_map_slot(&sg_cpus, 0);

    if (!control || !cpu)
        return XDP_PASS;
    return sg_enforce(control, cpu, sg_judge(frame, control, cpu)) ? XDP_DROP : XDP_PASS;
}

/*
 * A forwarded packet may have its headers outside the part that a program can read. Asked for more
 * than the packet has, the kernel pulls in nothing.
 */
SG_INLINE void sg_pull_headers(struct __sk_buff *frame)
{
    struct sg_cursor cursor = SG_CURSOR(frame);
    __u32 wanted = sg_min(frame->len, HEADER_BYTES);

    if (cursor.end - cursor.at < wanted)
        bpf_skb_pull_data(frame, wanted);
}

SEC("tc")
int siamgate_tc(struct __sk_buff *frame)
{
    struct sg_control *control = sg_map_slot(&sg_control, 0);
    struct sg_cpu *cpu = sg_map_slot(&sg_cpus, 0);
    struct sg_work common = {0}, *work;

    if (!control || !cpu)
        return TC_ACT_UNSPEC;
    cpu->stats.counters[SG_COUNT_EGRESS]++;
    /* What reads as a SYN may be a segment whose flags have yet to be pulled in. */
    if (SG_LIKELY(sg_parse_common(SG_CURSOR(frame), raw_ip, frame->len, &common.packet) &&
                  common.packet.tcp_flags != SG_SYN)) {
        common.packet.segments = frame->gso_segs;
        sg_begin(&common, control, cpu);
        sg_leave_common(&common, control);
    } else if ((work = sg_lay_out(&(struct sg_work){0}))) {
        sg_pull_headers(frame);
        sg_parse_departure(frame, &work->packet);
        sg_begin(work, control, cpu);
        sg_leave(work, control);
    }
    return TC_ACT_UNSPEC;
}
