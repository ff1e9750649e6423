/* The way of an arriving packet. */
#pragma once

#include "bpf/checkpoint.h"

/* A flow is looked at again after this many packets; whether it is scored, sg_is_checkpoint says.
 */
#define SG_LOOK_PACKETS 32
/* ...and after a pause that grows with its age, in 1024 ticks. */
#define SG_PAUSE_SHORTEST 4
#define SG_PAUSE_LONGEST 64
/* A flow that has not gone on within this many packets is no longer watched for it. */
#define SG_YOUNG_PACKETS 8
/* An idle connection has no later packet to be judged at, so many at once are judged as they open.
 */
#define SG_MANY_OPEN 12

SG_INLINE bool sg_flow_is_due(const struct sg_flow *flow, __u32 now)
{
    return (__u16)(flow->due - (now >> SG_HALF_SECOND) - 1) >= SG_PAUSE_LONGEST + 1;
}

/* Nothing about this packet can change the flow's cached verdict. */
SG_INLINE bool sg_flow_is_quiet(const struct sg_flow *flow, const struct sg_work *work,
                                const struct sg_control *control)
{
    __u32 packets = sg_traffic_packets(flow->traffic) + 1;

    return flow->generation == sg_generation(control) && packets % SG_LOOK_PACKETS &&
           !(work->packet.tcp_flags & (SG_SYN | SG_FIN | SG_RST)) &&
           (flow->in & SG_IN_CONTINUED || packets > SG_YOUNG_PACKETS) &&
           !sg_flow_is_due(flow, work->now);
}

SG_INLINE bool sg_is_checkpoint(const struct sg_flow *flow)
{
    __u32 packets = sg_traffic_packets(flow->traffic);

    if (packets < SG_STREAM_PACKETS || packets % SG_LOOK_PACKETS)
        return false;
    return flow->in & SG_IN_SUSPECT || packets == SG_STREAM_PACKETS || packets == 256 ||
           packets % 1024 == 0;
}

/* Keeps the window for rates between a half and the whole of 2048 packets or 16 seconds. */
SG_INLINE void sg_flow_slide_window(struct sg_flow *flow, __u32 now)
{
    __u64 lately = flow->traffic - flow->window_traffic;
    __u32 span = sg_distance(now, flow->window);

    if (sg_traffic_packets(lately) < 2048 && span < SG_SECONDS(16))
        return;
    flow->window_traffic +=
        sg_traffic_bytes(lately) / 2 << SG_TRAFFIC_PACKET_BITS | sg_traffic_packets(lately) / 2;
    flow->window_replies += sg_traffic_packets(flow->reply_traffic - flow->window_replies) / 2;
    flow->window = now - sg_min(span / 2, SG_SECONDS(16));
}

SG_INLINE void sg_flow_schedule(struct sg_flow *flow, __u32 now)
{
    __u32 age = sg_distance(now, flow->started) >> SG_HALF_SECOND;

    flow->due =
        (now >> SG_HALF_SECOND) + sg_min(sg_max(age / 2, SG_PAUSE_SHORTEST), SG_PAUSE_LONGEST);
}

/* Reasons that depend on more than lists, blocks and floods are worked out anew for each packet. */
SG_INLINE void sg_flow_cache(struct sg_flow *flow, enum sg_reason reason, __u16 generation)
{
    bool lasting = reason <= SG_PASS_ESTABLISHED || reason == SG_DROP_FLOW;

    flow->reason = reason;
    flow->generation = lasting ? generation : 0;
}

/* Returns whether the pair has many sessions open. */
SG_INLINE bool sg_begin_session(const struct sg_work *work, const struct sg_control *control,
                                struct sg_flow *flow, bool verified)
{
    flow->in |= verified ? SG_IN_SESSION | SG_IN_VERIFIED : SG_IN_SESSION;
    sg_count(work, verified ? SG_COUNT_HANDSHAKES : SG_COUNT_ONE_WAY);

    int open = sg_pair_session_began(work, control, flow, false);

    if (flow->opening & SG_OPENED_POOLED)
        open = sg_pair_session_began(work, control, flow, true);
    sg_target_outcome(work, control, flow, SG_LANE_CONTINUED);
    return open >= SG_MANY_OPEN;
}

/* Counts a later packet and follows the flow's state. Returns whether the change calls for a score.
 */
SG_STAGE int sg_flow_advance(const struct sg_work *work, const struct sg_control *control,
                             struct sg_flow *flow)
{
    if (!work || !control || !flow)
        return false;
    const struct sg_packet *packet = &work->packet;
    bool score = false, continued;

    if (flow->key.protocol == SG_TCP)
        continued =
            sg_packet_is_ack(packet) && (packet->payload || sg_traffic_packets(flow->traffic) > 2);
    else
        continued = flow->out & SG_OUT_ESTABLISHED || (__u16)packet->payload != flow->last_size;
    sg_flow_count_arrival(flow, work);

    if (flow->opening & SG_OPENED_SYN && !(flow->in & (SG_IN_SESSION | SG_IN_ENDED)) &&
        sg_packet_is_ack(packet)) {
        bool answered = flow->out & SG_OUT_ANSWERED;

        if (answered ? packet->acknowledged == flow->handshake_ack : !(flow->out & SG_OUT_REFUSED))
            score = sg_begin_session(work, control, flow, answered);
        else
            continued = false;
    }
    if (continued && !(flow->in & SG_IN_CONTINUED)) {
        flow->in |= SG_IN_CONTINUED;
        sg_source_outcome(work, control, flow, SG_LANE_CONTINUED);
        /* For the target, a completed handshake was enough. */
        if (!(flow->in & SG_IN_SESSION))
            sg_target_outcome(work, control, flow, SG_LANE_CONTINUED);
    }
    if (packet->tcp_flags & (SG_FIN | SG_RST) && !(flow->in & SG_IN_ENDED)) {
        flow->in |= SG_IN_ENDED;
        if (flow->in & SG_IN_SESSION) {
            sg_pair_session_ended(work, control, flow, false);
            if (flow->opening & SG_OPENED_POOLED)
                sg_pair_session_ended(work, control, flow, true);
            score = true;
        }
    }
    return score;
}

SG_INLINE bool sg_is_judged(enum sg_reason reason)
{
    return reason != SG_PASS_ALLOWLIST && reason != SG_PASS_OWN_FLOW && !sg_reason_drops(reason);
}

/* A packet of a stored flow that the cached verdict does not cover. */
SG_STAGE int sg_judge_known(struct sg_work *work, struct sg_control *control, struct sg_flow *flow)
{
    if (!work || !control || !flow)
        return SG_PASS_CLEAN;
    __u16 generation = sg_generation(control);
    bool score = sg_flow_advance(work, control, flow);
    enum sg_reason reason = sg_gate(work, control, flow);

    if (sg_flow_is_due(flow, work->now)) {
        /* An answered flow that is neither a session nor long has nothing new to show. */
        score |= sg_view_of(flow) != SG_VIEW_OPENING || !sg_flow_established(flow);
        sg_flow_schedule(flow, work->now);
    }
    if ((score || sg_is_checkpoint(flow)) && sg_is_judged(reason)) {
        sg_checkpoint(work, control, flow);
        sg_flow_slide_window(flow, work->now);
    }
    sg_flow_cache(flow, reason, generation);
    return reason;
}

/* Adds a new flow to its hosts' counters. An IPv6 address's first flow also counts for its /64. */
SG_STAGE int sg_count_opening(const struct sg_work *work, const struct sg_control *control,
                              struct sg_flow *flow, int new_service)
{
    if (!work || !control || !flow)
        return 0;
    struct sg_opening opening =
        sg_opening_of(&work->packet, new_service, work->flooded ? SG_FLOOD_SAMPLING : 1);

    flow->opening |= SG_OPENED_COUNTED;
    if (!sg_source_count(work, control, &opening, false) &&
        !sg_address_is_ipv4(&flow->key.source)) {
        flow->opening |= SG_OPENED_POOLED;
        sg_source_count(work, control, &opening, true);
    }
    if (sg_target_count(work, control, &opening))
        flow->opening |= SG_OPENED_APART;
    if (work->flooded) {
        struct sg_host *target = sg_target_find(work, control, &flow->key);

        if (target)
            sg_flood_earn(&target->flood);
    }
    return 0;
}

SG_INLINE void sg_flow_open(struct sg_flow *flow, const struct sg_work *work)
{
    const struct sg_packet *packet = &work->packet;

    flow->opening = (sg_packet_is_syn(packet) ? SG_OPENED_SYN : 0) |
                    sg_flag(packet->marks, SG_MARK_REPLY) * SG_OPENED_REPLY |
                    sg_flag(packet->marks, SG_MARK_QUERY) * SG_OPENED_QUERY;
    if (packet->tcp_flags & (SG_FIN | SG_RST))
        flow->in = SG_IN_ENDED;
    sg_flow_count_arrival(flow, work);
    sg_flow_schedule(flow, work->now);
}

/* Stands in for a flow that is not stored. */
SG_INLINE struct sg_flow *sg_spare_flow(const struct sg_work *work)
{
    struct sg_cpu *cpu = SG_SLOT(work, cpus, 0);

    if (!cpu)
        return NULL;
    cpu->spare_flow.key = work->packet.key;
    sg_flow_reset(&cpu->spare_flow, work->now);
    return &cpu->spare_flow;
}

/* Counts and scores a shed packet, so that the flood lasts as long as the model sees one. */
SG_STAGE int sg_sample_flood(const struct sg_work *work, struct sg_control *control)
{
    if (!work || !control)
        return 0;
    struct sg_flow *flow = sg_spare_flow(work);

    if (!flow)
        return 0;
    sg_flow_open(flow, work);
    sg_count_opening(work, control, flow, !sg_pair_find(work, control, &flow->key, false));
    return sg_checkpoint(work, control, flow);
}

/* A flow's first packet. `flow` is the slot of an earlier flow with its key, or NULL. */
SG_STAGE int sg_judge_new(struct sg_work *work, struct sg_control *control, struct sg_flow *flow)
{
    if (!work || !control)
        return SG_PASS_CLEAN;
    __u16 generation = sg_generation(control);
    enum sg_reason reason = sg_gate(work, control, NULL);
    bool counted = !work->flooded || sg_draw(work, control, SG_FLOOD_SAMPLING);

    if (sg_reason_drops(reason)) {
        if (reason == SG_DROP_FLOOD && counted)
            sg_sample_flood(work, control);
        return reason;
    }

    sg_count(work, SG_COUNT_FLOWS);
    if (flow)
        sg_flow_reset(flow, work->now);
    else
        flow = sg_flow_claim(work, control);
    if (!flow) {
        sg_count(work, SG_COUNT_FLOWS_UNSTORED);
        flow = sg_spare_flow(work);
    }
    if (!flow)
        return reason;
    sg_flow_open(flow, work);
    if (reason != SG_PASS_CLEAN)
        flow->in |= SG_IN_ADMITTED;
    sg_flow_cache(flow, reason, generation);
    if (!sg_is_judged(reason))
        return reason;

    int new_service = sg_pair_opened(work, control);

    if (!counted)
        return reason;
    sg_count_opening(work, control, flow, new_service);
    return sg_checkpoint(work, control, flow) ?: (int)reason;
}

#define SG_UNDECIDED SG_REASON_COUNT

/* Packets that may belong to no flow. SG_UNDECIDED makes it one, without ports. */
SG_STAGE int sg_judge_odd(struct sg_work *work, const struct sg_control *control)
{
    if (!work || !control)
        return SG_PASS_UNPARSED;
    struct sg_packet *packet = &work->packet;

    if (packet->kind == SG_PACKET_CONTROL)
        return SG_PASS_CONTROL;
    if (packet->kind == SG_PACKET_FRAGMENT)
        return sg_retry_seen(work, control, sg_fragment_word(packet), false) ? SG_PASS_FRAGMENT
                                                                             : SG_UNDECIDED;
    if (packet->kind == SG_PACKET_ICMP_ERROR) {
        /* It quotes a packet that left, and must be on its way to that packet's sender. */
        packet->quoted.group = packet->key.group;
        sg_key_reverse(&packet->quoted);
        return sg_address_equal(&packet->quoted.destination, &packet->key.destination) &&
                       sg_flow_find(work, control, &packet->quoted)
                   ? SG_PASS_CONTROL
                   : SG_UNDECIDED;
    }
    if (!packet->key.used)
        return SG_PASS_UNPARSED;

    int reason = sg_meet_lists(work, control);

    if (reason == SG_PASS_CLEAN && !work->alert_only)
        reason = sg_meet_blocks(work, control, false);
    return sg_reason_drops(reason) ? reason : SG_PASS_UNPARSED;
}

SG_INLINE enum sg_reason sg_judge(struct sg_work *work, struct sg_control *control)
{
    enum sg_reason reason = SG_UNDECIDED;

    if (work->packet.kind != SG_PACKET_FLOW)
        reason = sg_judge_odd(work, control);
    if (reason != SG_UNDECIDED)
        return reason;

    struct sg_flow *flow = sg_flow_find(work, control, &work->packet.key);

    if (SG_LIKELY(flow && sg_flow_is_quiet(flow, work, control))) {
        sg_flow_count_arrival(flow, work);
        reason = flow->reason;
    } else if (flow && !sg_flow_over(flow, work)) {
        reason = sg_judge_known(work, control, flow);
    } else {
        reason = sg_judge_new(work, control, flow);
    }
    if (work->packet.marks & SG_MARK_FIRST_FRAGMENT && !sg_reason_drops(reason))
        sg_retry_seen(work, control, sg_fragment_word(&work->packet), true);
    return reason;
}

/* Counts the verdict. Returns whether to drop the packet. */
SG_INLINE bool sg_enforce(const struct sg_work *work, const struct sg_control *control,
                          __u32 reason)
{
    struct sg_cpu *cpu = SG_SLOT(work, cpus, 0);
    __u64 index = reason;

    /* Or the compiler tests one copy of the index and uses another, which the verifier refuses. */
    __asm__ volatile("" : "+r"(index));
    if (!cpu || index >= SG_REASON_COUNT)
        return false;
    cpu->stats.packets[index]++;
    if (!sg_reason_drops(reason) || !control->blocking || control->paused)
        return false;
    cpu->stats.counters[SG_COUNT_DROPPED]++;
    return true;
}
