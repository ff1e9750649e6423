/* The way of an arriving packet. */
#pragma once

#include "bpf/checkpoint.h"

/*
 * A flow is looked at again after this many packets; whether it is scored, sg_is_checkpoint says.
 */
#define SG_LOOK_PACKETS 32
/* ...and after a pause that grows with its age, in 1024 ticks. */
#define SG_PAUSE_SHORTEST 4
#define SG_PAUSE_LONGEST 64
/* A flow that has not gone on within this many packets is no longer watched for it. */
#define SG_YOUNG_PACKETS 8
/*
 * An idle connection has no later packet to be judged at, so many at once are judged as they open.
 */
#define SG_MANY_OPEN 24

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

    /* An admitted flow passes only so long without an answer. */
    if (reason == SG_PASS_CLEAN && (flow->in & (SG_IN_ADMITTED | SG_IN_SESSION)) == SG_IN_ADMITTED)
        lasting = false;
    flow->reason = reason;
    flow->generation = lasting ? generation : 0;
}

SG_INLINE void sg_note_sight(const struct sg_work *work, bool verified)
{
    struct sg_cpu *cpu = SG_SLOT(work, cpus, 0);

    if (!cpu)
        return;
    cpu->stats.counters[verified ? SG_COUNT_HANDSHAKES : SG_COUNT_ONE_WAY]++;
    cpu->sight = sg_average(cpu->sight, verified ? 100 : 0, !cpu->sight);
}

/* Returns whether the pair has many sessions open. */
SG_INLINE bool sg_begin_session(const struct sg_work *work, const struct sg_control *control,
                                struct sg_flow *flow, bool verified)
{
    flow->in |= verified ? SG_IN_SESSION | SG_IN_VERIFIED : SG_IN_SESSION;
    sg_note_sight(work, verified);
    if (!verified)
        sg_tour_reached(work, control, flow);

    int open = sg_pair_session_began(work, control, flow, false);

    if (flow->opening & SG_OPENED_POOLED)
        open = sg_pair_session_began(work, control, flow, true);
    sg_hosts_outcome(work, control, flow, SG_LANE_CONTINUED, SG_FOR_TARGET);
    return open >= SG_MANY_OPEN;
}

/*
 * Counts a later packet and follows the flow's state. Returns whether the change calls for a score.
 */
SG_INLINE int sg_flow_advance(const struct sg_work *work, const struct sg_control *control,
                              struct sg_flow *flow)
{
    const struct sg_packet *packet = &work->packet;
    bool score = false, continued;

    if (flow->key.protocol == SG_TCP)
        continued =
            sg_packet_is_ack(packet) && (packet->payload || sg_traffic_packets(flow->traffic) > 2);
    else
        continued = flow->out & SG_OUT_ESTABLISHED || (__u16)packet->payload != flow->last_size;
    sg_flow_count_arrival(flow, work);
    if (flow->key.protocol == SG_TCP)
        sg_flow_mark(flow, packet);

    if (flow->opening & SG_OPENED_SYN && !(flow->in & (SG_IN_SESSION | SG_IN_ENDED)) &&
        sg_packet_is_ack(packet)) {
        bool answered = flow->out & SG_OUT_ANSWERED;

        if (answered ? flow->handshake_ack && packet->acknowledged == flow->handshake_ack
                     : !(flow->out & SG_OUT_REFUSED))
            score = sg_begin_session(work, control, flow, answered);
        else
            continued = false;
    }
    if (continued && !(flow->in & SG_IN_CONTINUED)) {
        flow->in |= SG_IN_CONTINUED;
        /* For the target, a completed handshake was enough. */
        sg_hosts_outcome(work, control, flow, SG_LANE_CONTINUED,
                         flow->in & SG_IN_SESSION ? SG_FOR_SOURCE : SG_FOR_BOTH);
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
SG_STAGE int sg_judge_known(struct sg_work *work, const struct sg_control *control,
                            struct sg_flow *flow)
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
        if (flow->condemned_until && !sg_flow_condemned(flow, work->now))
            flow->condemned_until = 0; /* before the clock wraps around to it */
    }
    work->checkpoint = (score || sg_is_checkpoint(flow)) && sg_is_judged(reason);
    sg_flow_cache(flow, reason, generation);
    return reason;
}

/* Adds a new flow to its hosts' counters. An IPv6 address's first flow also counts for its /64. */
SG_INLINE void sg_count_opening(const struct sg_work *work, const struct sg_control *control,
                                struct sg_flow *flow, int new_service)
{
    struct sg_opening opening =
        sg_opening_of(&work->packet, new_service, work->flooded ? SG_FLOOD_SAMPLING : 1);

    flow->opening |= SG_OPENED_COUNTED;

    int earlier = sg_source_count(work, control, &opening, false);

    if (!earlier && !sg_address_is_ipv4(&flow->key.source)) {
        flow->opening |= SG_OPENED_POOLED;
        earlier = sg_pool_count(work, control, &opening);
    }
    /* Not from a first flow on, or each forged source would take another slot. */
    if (earlier && new_service)
        sg_tour_count(work, control, flow);
    if (sg_target_count(work, control, &opening))
        flow->opening |= SG_OPENED_APART;
    if (work->flooded) {
        struct sg_host *target = sg_target_find(work, control, &flow->key);

        if (target)
            sg_flood_earn(&target->flood);
    }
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

SG_STAGE int sg_gate_new(struct sg_work *work, const struct sg_control *control)
{
    if (!work || !control)
        return SG_PASS_CLEAN;
    int reason = sg_gate(work, control, NULL);

    /* Samples of a flood are scored, so that it is shed for as long as the model sees one. */
    work->checkpoint =
        work->flooded ? sg_draw(work, control, SG_FLOOD_SAMPLING) : sg_is_judged(reason);
    return reason;
}

/* Begins an empty flow with the packet, and counts it. */
SG_STAGE int sg_begin_flow(struct sg_work *work, const struct sg_control *control,
                           struct sg_flow *flow, int reason)
{
    if (!work || !control || !flow)
        return 0;
    const struct sg_key *key = &work->packet.key;

    sg_host_fetch(work, control, SG_SOURCES, sg_host_id(control, &key->source, key->group, false));
    sg_host_fetch(work, control, SG_TARGETS,
                  sg_host_id(control, &key->destination, key->group, false));
    sg_flow_open(flow, work);
    if (reason != SG_PASS_CLEAN)
        flow->in |= SG_IN_ADMITTED;
    if (reason == SG_PASS_ALLOWLIST)
        return 0;

    int new_service = sg_reason_drops(reason) ? !sg_pair_find(work, control, key, false)
                                              : sg_pair_opened(work, control);

    if (work->checkpoint)
        sg_count_opening(work, control, flow, new_service);
    return 0;
}

SG_STAGE int sg_flow_was_unstored(const struct sg_work *work, const struct sg_control *control)
{
    return work && control && sg_retry_seen(work, control, work->packet.key.rest, true);
}

/*
 * An empty flow for a packet that passes, or NULL. `flow` is an earlier one with its key, or NULL.
 */
SG_INLINE struct sg_flow *sg_store_flow(const struct sg_work *work,
                                        const struct sg_control *control, struct sg_flow *flow)
{
    sg_count(work, SG_COUNT_FLOWS);
    if (flow) {
        sg_flow_reset(flow, work->now);
        return flow;
    }
    flow = sg_flow_claim(work, control);
    if (flow)
        return flow;
    sg_count(work, SG_COUNT_FLOWS_UNSTORED);
    /* Once only, or each packet of a real user's flow would be a new flow that nobody answers. */
    return sg_flow_was_unstored(work, control) ? NULL : sg_spare_flow(work);
}

/* ICMP errors that a flow may draw beyond its packets that we saw leave. */
#define SG_SPARE_ERRORS 8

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

        struct sg_flow *flow = sg_flow_find(work, control, &packet->quoted);

        /* One for each packet that left, or anyone with an old flow could flood us with them. */
        if (!flow || !sg_address_equal(&packet->quoted.destination, &packet->key.destination) ||
            flow->errors >= sg_traffic_packets(flow->reply_traffic) + SG_SPARE_ERRORS)
            return SG_UNDECIDED;
        flow->errors++;
        return SG_PASS_CONTROL;
    }
    if (!packet->key.used)
        return SG_PASS_UNPARSED;

    int reason = sg_meet_lists(work, control);

    if (reason == SG_PASS_CLEAN && !work->alert_only)
        reason = sg_meet_blocks(work, control, false);
    return sg_reason_drops(reason) ? reason : SG_PASS_UNPARSED;
}

/*
 * A new flow needs a cache line from each of several tables. Asked for at once, their misses
 * overlap.
 */
SG_INLINE void sg_fetch_for_opening(const struct sg_work *work, const struct sg_control *control)
{
    const struct sg_key *key = &work->packet.key;
    __u32 pair = sg_pair_id(control, key, false) >> 32,
          block = sg_block_home(control, &key->source, false);
    __u32 retry = sg_hash_key(control, key, false, sg_retry_word(&work->packet));
    const void *lines[] = {
        SG_SLOT(work, pairs, pair & (control->sizes.pairs - 1)),
        SG_SLOT(work, blocks, block & (control->sizes.blocks - 1)),
        SG_SLOT(work, retries, retry & (control->sizes.retries - 1)),
    };

    sg_fetch(lines[0]);
    sg_fetch(lines[1]);
    sg_fetch(lines[2]);
}

/*
 * The packet of a flow, for which there is no cached verdict. `flow` has its key, or is NULL. The
 * stages are called side by side, since nested ones would outgrow BPF's 512 bytes of stack.
 */
SG_INLINE enum sg_reason sg_judge_afresh(struct sg_work *work, struct sg_control *control,
                                         struct sg_flow *flow)
{
    int reason;

    if (flow && !sg_flow_over(flow, work)) {
        reason = sg_judge_known(work, control, flow);
    } else {
        __u16 generation = sg_generation(control);

        reason = sg_gate_new(work, control);
        if (sg_reason_drops(reason))
            flow = work->checkpoint ? sg_spare_flow(work) : NULL;
        else
            flow = sg_store_flow(work, control, flow);
        if (!flow)
            return reason;
        sg_begin_flow(work, control, flow, reason);
        sg_flow_cache(flow, reason, generation);
    }
    if (work->checkpoint && sg_checkpoint(work, control, flow) == SG_DROP_TREES &&
        !sg_reason_drops(reason))
        return SG_DROP_TREES;
    return reason;
}

/* The cached verdict, or SG_UNDECIDED. `*found` becomes the flow with the packet's key, or NULL. */
SG_INLINE enum sg_reason sg_judge_by_cache(const struct sg_work *work,
                                           const struct sg_control *control, struct sg_flow **found)
{
    if (sg_packet_is_syn(&work->packet))
        sg_fetch_for_opening(work, control);

    struct sg_flow *flow = *found = sg_flow_find(work, control, &work->packet.key);

    if (!SG_LIKELY(flow && sg_flow_is_quiet(flow, work, control)))
        return SG_UNDECIDED;
    sg_flow_count_arrival(flow, work);
    return flow->reason;
}

/* The same for a packet of any kind. */
SG_INLINE enum sg_reason sg_judge_at_once(struct sg_work *work, const struct sg_control *control,
                                          struct sg_flow **found)
{
    enum sg_reason reason =
        work->packet.kind == SG_PACKET_FLOW ? SG_UNDECIDED : sg_judge_odd(work, control);

    return reason == SG_UNDECIDED ? sg_judge_by_cache(work, control, found) : reason;
}

/* Lets the later fragments of a packet that passes follow it. */
SG_STAGE int sg_note_fragment(const struct sg_work *work, const struct sg_control *control,
                              int reason)
{
    if (work && control && work->packet.marks & SG_MARK_FIRST_FRAGMENT && !sg_reason_drops(reason))
        sg_retry_seen(work, control, sg_fragment_word(&work->packet), true);
    return 0;
}

/* Counts the verdict. Returns whether to drop the packet. */
SG_INLINE bool sg_enforce(const struct sg_control *control, struct sg_cpu *cpu, __u32 reason)
{
    __u64 index = reason;

    /* Or the compiler tests one copy of the index and uses another, which the verifier refuses. */
    __asm__ volatile("" : "+r"(index));
    if (index >= SG_REASON_COUNT)
        return false;
    cpu->stats.packets[index]++;
    if (!sg_reason_drops(reason) || !control->blocking || control->paused)
        return false;
    cpu->stats.counters[SG_COUNT_DROPPED]++;
    return true;
}
