/* The way of a leaving packet. It is counted in the flow that it answers, and never dropped. */
#pragma once

#include "bpf/flows.h"
#include "bpf/hosts.h"
#include "bpf/pairs.h"
#include "bpf/tours.h"

/* Only a flow's first answer or refusal counts for its hosts. */
SG_INLINE void sg_flow_outcome(const struct sg_work *work, const struct sg_control *control,
                               struct sg_flow *flow, bool refused)
{
    bool first = !(flow->out & (SG_OUT_ANSWERED | SG_OUT_REFUSED));

    if (refused && sg_flow_established(flow))
        return;
    flow->out |= refused ? SG_OUT_REFUSED : SG_OUT_ANSWERED;
    if (!first)
        return;
    sg_hosts_outcome(work, control, flow, refused ? SG_LANE_REFUSED : SG_LANE_ANSWERED,
                     SG_FOR_BOTH);
    if (!refused)
        sg_tour_reached(work, control, flow);
}

/* Follows the flow's state through a leaving packet. */
SG_INLINE void sg_flow_answer(const struct sg_work *work, const struct sg_control *control,
                              struct sg_flow *flow)
{
    const struct sg_packet *packet = &work->packet;

    if (packet->tcp_flags & (SG_FIN | SG_RST))
        flow->out |= SG_OUT_CLOSED;
    if (flow->out & SG_OUT_OWN)
        return;
    if (packet->payload && !sg_traffic_bytes(flow->traffic))
        flow->out |= SG_OUT_SPOKE_FIRST;
    if (packet->tcp_flags & SG_SYN)
        flow->handshake_ack = packet->sequence + 1;
    sg_flow_outcome(work, control, flow, packet->marks & SG_MARK_REFUSAL);
    if (packet->payload && flow->in & SG_IN_VERIFIED && flow->turns && !flow->reply_turns) {
        sg_pair_session_served(work, control, flow, false);
        if (flow->opening & SG_OPENED_POOLED)
            sg_pair_session_served(work, control, flow, true);
    }

    /* A TCP flow that opened before our eyes needs its handshake; one in mid-stream, an answer. */
    if (packet->tcp_flags & (SG_SYN | SG_RST) || flow->out & SG_OUT_ESTABLISHED)
        return;
    /* A forged segment can draw a bare ACK from a half-open connection, but no data. */
    if (flow->opening & SG_OPENED_SYN && !(flow->in & SG_IN_VERIFIED) && !packet->payload)
        return;
    flow->out |= SG_OUT_ESTABLISHED;
    if (!(flow->opening & SG_OPENED_SYN))
        sg_pair_answered(work, control, flow);
}

/*
 * The new flow of a leaving packet, or NULL. `flow` is the slot of an earlier flow with its key, or
 * NULL.
 */
SG_INLINE struct sg_flow *sg_leave_first(const struct sg_work *work,
                                         const struct sg_control *control, struct sg_flow *flow)
{
    bool syn_ack = (work->packet.tcp_flags & (SG_SYN | SG_ACK | SG_RST)) == (SG_SYN | SG_ACK);

    if (work->packet.marks & SG_MARK_REPLY && !syn_ack)
        return NULL;
    if (flow)
        sg_flow_reset(flow, work->now);
    else
        flow = sg_flow_claim(work, control);
    if (!flow) {
        sg_count(work, SG_COUNT_FLOWS_UNSTORED);
        return NULL;
    }
    /* A SYN-ACK answers a SYN that we did not store; the flow is the other side's all the same. */
    if (syn_ack)
        flow->opening = SG_OPENED_SYN;
    else
        flow->out = SG_OUT_OWN;
    return flow;
}

/* An ICMP error that leaves is about a packet that arrived. */
SG_INLINE void sg_leave_error(struct sg_work *work, const struct sg_control *control)
{
    work->packet.quoted.group = work->packet.key.group;

    struct sg_flow *flow = sg_flow_find(work, control, &work->packet.quoted);
    bool refused = work->packet.marks & SG_MARK_REFUSAL;

    /* "Time exceeded" is the answer that traceroute wants. To TCP, only a SYN-ACK is an answer. */
    if (flow && !(flow->out & SG_OUT_OWN) && (refused || flow->key.protocol != SG_TCP))
        sg_flow_outcome(work, control, flow, refused);
}

/* Counts the packet if that is all that it takes. Its key is already reversed. */
SG_INLINE bool sg_leave_quietly(const struct sg_work *work, struct sg_flow *flow)
{
    if (!SG_LIKELY(
            flow && sg_distance(work->now, flow->seen) <= SG_IDLE_UNANSWERED &&
            !(work->packet.tcp_flags & (SG_SYN | SG_FIN | SG_RST)) &&
            (flow->out & SG_OUT_OWN || (flow->out & SG_OUT_ESTABLISHED && flow->reply_turns))))
        return false;
    sg_flow_count_departure(flow, work);
    return true;
}

/* Any other packet of a flow. `flow` has its key, or is NULL. */
SG_STAGE int sg_leave_afresh(const struct sg_work *work, const struct sg_control *control,
                             struct sg_flow *flow)
{
    if (!work || !control)
        return 0;
    if (!flow || sg_flow_over(flow, work))
        flow = sg_leave_first(work, control, flow);
    if (flow) {
        sg_flow_answer(work, control, flow);
        sg_flow_count_departure(flow, work);
    }
    return 0;
}

/* Any packet. */
SG_STAGE int sg_leave(struct sg_work *work, const struct sg_control *control)
{
    if (!work || !control)
        return 0;
    if (work->packet.kind == SG_PACKET_ICMP_ERROR)
        sg_leave_error(work, control);
    if (work->packet.kind != SG_PACKET_FLOW)
        return 0;
    sg_key_reverse(&work->packet.key);

    struct sg_flow *flow = sg_flow_find(work, control, &work->packet.key);

    return sg_leave_quietly(work, flow) ? 0 : sg_leave_afresh(work, control, flow);
}
