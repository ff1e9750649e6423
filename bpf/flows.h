/* The flow table: a hashed array, searched in a few neighbouring slots. */
#pragma once

#include "bpf/work.h"

/* At half load, 1 flow in 300 finds all eight taken. */
#define SG_FLOW_PROBES 8

#define SG_IDLE_UNANSWERED SG_SECONDS(60)
#define SG_IDLE_ANSWERED SG_SECONDS(300)
#define SG_IDLE_CONNECTION SG_SECONDS(5 * 24 * 3600)
/* An idler connection may lose its slot. It is then picked up again in mid-stream. */
#define SG_IDLE_KEPT SG_SECONDS(3 * 3600)

/* Without a handshake, a flow this short may be forged, and cannot hold on to its slot. */
#define SG_FORGEABLE_PACKETS 8

/* Like replies in a row, and the wait for one, from which a session is worth another score. */
#define SG_TELLING_RUN 4
#define SG_TELLING_WAIT (SG_SECONDS(3) / 4)
/* Long replies all begin with a packet of the path's greatest size. */
#define SG_FULL_PACKET 1200

#define SG_MARK_PACKETS 16

#define SG_SLOT_BEING_FILLED (2ULL << 48) /* a key's `rest` with `used` at 2 */

SG_INLINE __u32 sg_flow_home(const struct sg_control *control, const struct sg_key *key)
{
    return sg_hash_key(control, key, false, key->rest);
}

SG_INLINE struct sg_flow *sg_flow_find(const struct sg_work *work, const struct sg_control *control,
                                       const struct sg_key *key)
{
    __u32 home = sg_flow_home(control, key), mask = control->sizes.flows - 1;

    sg_fetch(SG_SLOT(work, flows, (home + 1) & mask));
    for (__u32 i = 0; i < SG_FLOW_PROBES; i++) {
        struct sg_flow *flow = SG_SLOT(work, flows, (home + i) & mask);

        if (!flow || !flow->key.rest)
            break;
        if (flow->key.rest == key->rest && sg_address_equal(&flow->key.source, &key->source) &&
            sg_address_equal(&flow->key.destination, &key->destination))
            return flow;
    }
    return NULL;
}

SG_INLINE bool sg_flow_established(const struct sg_flow *flow)
{
    return flow->in & SG_IN_VERIFIED || flow->out & SG_OUT_ESTABLISHED;
}

SG_INLINE bool sg_flow_closed(const struct sg_flow *flow)
{
    return flow->in & SG_IN_ENDED || flow->out & SG_OUT_CLOSED;
}

/* Both sides have spoken, and more than a question and its answer. */
SG_INLINE bool sg_flow_in_use(const struct sg_flow *flow)
{
    return (sg_flow_established(flow) || flow->out & SG_OUT_OWN) && !sg_flow_closed(flow) &&
           sg_traffic_packets(flow->traffic) >
               (flow->key.protocol == SG_TCP || flow->out & SG_OUT_OWN ? 1 : SG_FORGEABLE_PACKETS);
}

SG_INLINE __u32 sg_flow_lifetime(const struct sg_flow *flow)
{
    if (flow->key.protocol == SG_TCP && sg_flow_in_use(flow))
        return SG_IDLE_CONNECTION;
    return sg_flow_established(flow) || flow->out & SG_OUT_OWN ? SG_IDLE_ANSWERED
                                                               : SG_IDLE_UNANSWERED;
}

SG_INLINE bool sg_flow_condemned(const struct sg_flow *flow, __u32 now)
{
    return sg_pending(flow->condemned_until, now, SG_SECONDS(SG_CONDEMN_SECONDS));
}

/* The packet has this flow's key, but begins another. An attack cannot reset its way out. */
SG_INLINE bool sg_flow_over(const struct sg_flow *flow, const struct sg_work *work)
{
    return sg_distance(work->now, flow->seen) > sg_flow_lifetime(flow) ||
           (sg_packet_is_syn(&work->packet) && sg_flow_closed(flow) &&
            !sg_flow_condemned(flow, work->now));
}

/* How much better it is to replace this flow than another; 0 if it must stay. */
SG_INLINE __u32 sg_flow_staleness(const struct sg_flow *flow, __u32 now)
{
    __u32 idle = sg_distance(now, flow->seen);

    if (flow->key.used != 1)
        return flow->key.used ? 0 : ~0U;
    if (sg_flow_in_use(flow) && idle < sg_min(sg_flow_lifetime(flow), SG_IDLE_KEPT))
        return 0;
    return idle + 1;
}

/* Empties everything after the key. */
SG_INLINE void sg_flow_reset(struct sg_flow *flow, __u32 now)
{
    __builtin_memset(&flow->traffic, 0, sizeof(*flow) - sizeof(flow->key));
    flow->seen = flow->started = flow->window = now;
}

/* The slot that a new flow with the packet's key should take, or -1 if all must stay. */
SG_STAGE int sg_flow_room(const struct sg_work *work, const struct sg_control *control)
{
    if (!work || !control)
        return -1;
    __u32 home = sg_flow_home(control, &work->packet.key), most = 0;
    int room = -1;

    for (__u32 i = 0; i < SG_FLOW_PROBES && most != ~0U; i++) {
        __u32 index = (home + i) & (control->sizes.flows - 1);
        const struct sg_flow *flow = SG_SLOT(work, flows, index);
        __u32 staleness = flow ? sg_flow_staleness(flow, work->now) : 0;

        if (staleness > most) {
            most = staleness;
            room = (int)index;
        }
    }
    return room;
}

/* An empty flow with the packet's key. NULL if there is no room, or another CPU took it first. */
SG_INLINE struct sg_flow *sg_flow_claim(const struct sg_work *work,
                                        const struct sg_control *control)
{
    int room = sg_flow_room(work, control);
    struct sg_flow *flow = room < 0 ? NULL : SG_SLOT(work, flows, (__u32)room);

    if (!flow)
        return NULL;
    if (sg_flow_in_use(flow) && sg_distance(work->now, flow->seen) <= sg_flow_lifetime(flow))
        sg_count(work, SG_COUNT_FLOWS_EVICTED);
    __u64 old = SG_READ(flow->key.rest);

    if (old == SG_SLOT_BEING_FILLED ||
        __sync_val_compare_and_swap(&flow->key.rest, old, SG_SLOT_BEING_FILLED) != old)
        return NULL;
    flow->key.source = work->packet.key.source;
    flow->key.destination = work->packet.key.destination;
    sg_flow_reset(flow, work->now);
    /* Last, and with a barrier: whoever matches the whole key finds the flow empty. */
    __sync_val_compare_and_swap(&flow->key.rest, SG_SLOT_BEING_FILLED, work->packet.key.rest);
    return flow;
}

SG_INLINE __u64 sg_traffic_of(const struct sg_packet *packet)
{
    return (__u64)packet->payload << SG_TRAFFIC_PACKET_BITS | sg_max(packet->segments, 1);
}

SG_INLINE void sg_flow_count_arrival(struct sg_flow *flow, const struct sg_work *work)
{
    __u16 size = work->packet.payload;
    __u32 same = (__u32)((__s32)((size ^ flow->last_size) - 1) >> 31);

    __sync_fetch_and_add(&flow->traffic, sg_traffic_of(&work->packet));
    flow->seen = work->now;
    flow->last_size = size;
    flow->same_size += (same & 15) - (flow->same_size >> 4);
    if (flow->turns == flow->reply_turns && flow->turns < 255 && size)
        flow->turns++;
}

/* One direction of a connection moves on with its data; a flood's numbers stand still, or jump. */
SG_INLINE void sg_flow_mark(struct sg_flow *flow, const struct sg_packet *packet)
{
    __u32 mark = packet->sequence + packet->acknowledged;
    __u8 packets = flow->traffic - flow->marked_packets;

    /* A few duplicate acknowledgements are no standstill. */
    if (packets < SG_MARK_PACKETS && sg_traffic_packets(flow->traffic) > SG_MARK_PACKETS)
        return;
    flow->progress = sg_min(sg_distance(mark, flow->mark) / sg_max(packets, 1), SG_FEATURE_LIMIT);
    flow->mark = mark;
    flow->marked_packets = flow->traffic;
}

/* Sizes this close are one answer, but for a counter or a tag in it. */
SG_INLINE bool sg_replies_alike(__u16 a, __u16 b)
{
    return b && sg_distance(a, b) <= 1;
}

/*
 * The first packet of a reply. Each wrong password gets the same refusal, in one reply or in up to
 * three by turns, and servers often make it wait. Either has the flow's next packet scored.
 */
SG_INLINE void sg_flow_count_reply(struct sg_flow *flow, __u16 size, __u32 wait, __u32 now)
{
    bool same = sg_replies_alike(size, flow->reply_sizes[0]) ||
                sg_replies_alike(size, flow->reply_sizes[1]) ||
                sg_replies_alike(size, flow->reply_sizes[2]);
    __u32 run = same ? sg_min(flow->same_replies + 1, 255) : 0;

    /* An echo of what was typed refuses nothing. */
    if (size == flow->last_size)
        run = flow->same_replies;

    bool doubled = run != flow->same_replies && run >= SG_TELLING_RUN && !(run & (run - 1)) &&
                   size < SG_FULL_PACKET;

    flow->reply_turns = flow->turns;
    flow->same_replies = run;
    flow->reply_wait = sg_min(sg_max(flow->reply_wait, wait), 0xffff);
    flow->reply_sizes[2] = flow->reply_sizes[1];
    flow->reply_sizes[1] = flow->reply_sizes[0];
    flow->reply_sizes[0] = size;
    if (flow->in & SG_IN_SESSION && (doubled || wait >= SG_TELLING_WAIT))
        flow->due = now >> SG_HALF_SECOND;
}

SG_INLINE void sg_flow_count_departure(struct sg_flow *flow, const struct sg_work *work)
{
    bool asked = flow->reply_turns != flow->turns;

    __sync_fetch_and_add(&flow->reply_traffic, sg_traffic_of(&work->packet));
    /* A request's wait runs from `seen`, and does not end with a bare acknowledgement. */
    if (asked && !work->packet.payload)
        return;
    if (asked)
        sg_flow_count_reply(flow, work->packet.payload, sg_distance(work->now, flow->seen),
                            work->now);
    /* Tested first, so that the line that XDP uses stays clean. */
    if (flow->seen != work->now)
        flow->seen = work->now;
}
