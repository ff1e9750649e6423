/* The two programs. They are loaded once for each link, and all copies share the maps. */
#include <linux/pkt_cls.h>

#include "bpf/egress.h"
#include "bpf/ingress.h"
#include "bpf/parse.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile __u32 link_number;
const volatile bool raw_ip;     /* the link has no Ethernet header */
const volatile bool test_clock; /* the time is control->test_clock_ns */

/* The coarse clock steps once a jiffy, and costs a fifth of the exact one. */
SG_INLINE __u64 sg_now_ns(const struct sg_control *control)
{
    return test_clock ? control->test_clock_ns : bpf_ktime_get_coarse_ns();
}

#define SG_CURSOR(frame)                                                                           \
    ((struct sg_cursor){(void *)(long)(frame)->data, (void *)(long)(frame)->data_end})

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

/* "frags": only headers are read, so frames of several buffers (jumbo MTUs) are no matter. */
SEC("xdp.frags")
int siamgate_xdp(struct xdp_md *frame)
{
    struct sg_work work = {0};
    struct sg_control *control = SG_SLOT(&work, control, 0);

    if (!control)
        return XDP_PASS;
    sg_parse_arrival(frame, &work.packet);
    sg_work_begin(&work, control, link_number, sg_now_ns(control));
    return sg_enforce(&work, control, sg_judge(&work, control)) ? XDP_DROP : XDP_PASS;
}

SEC("tc")
int siamgate_tc(struct __sk_buff *frame)
{
    struct sg_work work = {0};
    struct sg_control *control = SG_SLOT(&work, control, 0);

    if (!control)
        return TC_ACT_UNSPEC;
    sg_parse_departure(frame, &work.packet);
    sg_work_begin(&work, control, link_number, sg_now_ns(control));
    sg_leave(&work, control);
    return TC_ACT_UNSPEC;
}
