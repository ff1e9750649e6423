/*
 * Counters of sources and targets. They cover a host's latest flows, not a span of time, so a slow
 * scan looks like a fast one; how fast it goes is a feature of its own.
 */
#pragma once

#include "bpf/records.h"

/* The tally halves at this many flows. */
#define SG_TALLY_FLOWS 64
/* Addresses this close are probably in one network. */
#define SG_NEAR_ADDRESSES 1024

SG_INLINE __u64 sg_lane_bit(enum sg_lane lane, bool set)
{
    return (__u64)set << lane % 8 * 8;
}

SG_INLINE __u32 sg_host_recent(const struct sg_host *host)
{
    return (__u32)host->rates;
}

SG_INLINE __u32 sg_host_sustained(const struct sg_host *host)
{
    return host->rates >> 32;
}

SG_INLINE bool sg_flood_active(const struct sg_flood *flood, __u32 now)
{
    return sg_pending(flood->until, now, SG_SECONDS(SG_FLOOD_SECONDS));
}

SG_INLINE void sg_host_halve(struct sg_host *host, __u32 times)
{
    __u64 kept = (0xffULL >> times) * 0x0101010101010101;

    host->tally[0] = host->tally[0] >> times & kept;
    host->tally[1] = host->tally[1] >> times & kept;
    host->peers[0] = host->peers[1] = host->ports[0] = host->ports[1] = 0;
}

/* A rare step that may lose a concurrent addition; the additions themselves are atomic. */
SG_INLINE void sg_host_age(struct sg_host *host, __u32 now, bool is_source)
{
    __u32 then = host->record.seen, seconds = sg_halvings(then, now, SG_HALF_SECOND);

    if (host->lanes[SG_LANE_FLOWS] >= SG_TALLY_FLOWS)
        sg_host_halve(host, 1);
    if (then == now)
        return;
    host->burst >>= sg_halvings(then, now, SG_HALF_BURST);
    if (!seconds)
        return;
    __u32 minutes = sg_halvings(then, now, SG_HALF_MINUTE);
    __u32 hours = sg_halvings(then, now, SG_HALF_HOURS);

    host->rates =
        (__u64)(sg_host_sustained(host) >> minutes) << 32 | sg_host_recent(host) >> seconds;
    host->strikes >>= minutes;
    /* Before the clock wraps around to it. A source's watch is harmless then. */
    if (!is_source && host->flood.until && !sg_flood_active(&host->flood, now))
        host->flood.until = 0;
    if (hours) {
        sg_host_halve(host, hours);
        if (is_source)
            host->standing.good >>= hours;
    }
}

/* Adds a member to a filter, and tells whether it was new. */
SG_INLINE bool sg_filter_add(__u64 filter[2], const struct sg_host *host, __u64 member)
{
    /* The id is secret, so nobody can pick members that share a bit. */
    __u32 bit = sg_hash_finish(member ^ host->record.id) >> 57;
    __u64 old = filter[bit >> 6];

    filter[bit >> 6] = old | 1ULL << (bit & 63);
    return ~old >> (bit & 63) & 1;
}

/* What a flow's first packet adds to the tallies of both its hosts. */
struct sg_opening {
    __u64 tally[2];
    __u32 weight; /* the flows that it stands for, when they are sampled */
};

SG_INLINE struct sg_opening sg_opening_of(const struct sg_packet *packet, bool new_service,
                                          __u32 weight)
{
    __u16 port = sg_key_service(&packet->key);
    bool tcp = packet->key.protocol == SG_TCP;
    bool reply_like =
        packet->marks & SG_MARK_REPLY || (packet->key.source_port < 1024 && port >= 1024 && !tcp);

    return (struct sg_opening){
        {sg_lane_bit(SG_LANE_FLOWS, true) | sg_lane_bit(SG_LANE_NEW_SERVICE, new_service) |
             sg_lane_bit(SG_LANE_LOW_PORT, port && port < 1024) |
             sg_lane_bit(SG_LANE_HIGH_PORT, port >> 15),
         sg_lane_bit(SG_LANE_EMPTY, !packet->payload) | sg_lane_bit(SG_LANE_REPLY, reply_like)},
        weight};
}

/* To a target, the same port of another protocol is another service. */
SG_INLINE __u16 sg_host_service(const struct sg_key *key, bool is_source)
{
    return sg_key_service(key) ^ (is_source ? 0 : key->protocol << 8);
}

/* The target's latest flows have all been for a few services. */
SG_INLINE bool sg_ports_are_few(__u32 new_ports, __u32 flows)
{
    return 4 * new_ports < flows;
}

SG_INLINE void sg_host_count(struct sg_host *host, const struct sg_work *work,
                             const struct sg_opening *opening, bool is_source)
{
    const struct sg_key *key = &work->packet.key;
    const struct sg_address *address = is_source ? &key->destination : &key->source;
    /* To a target, an IPv6 /64 is one peer, or a scanner that rotates in it would be a crowd. */
    __u64 low = is_source || !address->words[0] ? address->words[1] : 0;
    __u64 network = sg_hash_finish(address->words[0] + (__u32)low) << 32;
    __u64 peer = network | SG_BE32(low >> 32);
    __u16 port = sg_host_service(key, is_source), size = work->packet.payload;
    __u32 gap = sg_min(sg_distance(work->now, host->record.seen), SG_FEATURE_LIMIT);

    sg_host_age(host, work->now, is_source);

    __u32 flows = host->lanes[SG_LANE_FLOWS];
    __u32 step = (peer ^ host->last_peer) >> 32 ? 0 : sg_distance(peer, host->last_peer);
    bool near_host = step - 1 < SG_NEAR_ADDRESSES;
    bool in_order = step - 1 < 2 || sg_distance(port, host->last_port) - 1 < 2;

    __sync_fetch_and_add(
        &host->tally[0],
        opening->tally[0] | sg_lane_bit(SG_LANE_NEW_HOST, sg_filter_add(host->peers, host, peer)) |
            sg_lane_bit(SG_LANE_NEW_PORT, sg_filter_add(host->ports, host, port)) |
            sg_lane_bit(SG_LANE_NEAR_HOST, near_host) | sg_lane_bit(SG_LANE_IN_ORDER, in_order));
    __sync_fetch_and_add(&host->tally[1], opening->tally[1] | sg_lane_bit(SG_LANE_SAME_SIZE,
                                                                          size == host->last_size));
    __sync_fetch_and_add(&host->rates, opening->weight * 0x100000001ULL);
    __sync_fetch_and_add(&host->burst, opening->weight);
    host->gap = flows < 2 ? gap : (3 * host->gap + gap) / 4;
    host->last_peer = peer;
    host->last_port = port;
    host->last_size = size;
    host->record.seen = work->now;
    sg_record_keep(&host->record, work->now, sg_min(flows, 32) * SG_SECONDS(120));
}

/* Returns how many flows the source had before this one. */
SG_INLINE int sg_source_count(const struct sg_work *work, const struct sg_control *control,
                              const struct sg_opening *opening, int pooled)
{
    const struct sg_key *key = &work->packet.key;
    struct sg_host *source = sg_record_claim(work, control, SG_SOURCES,
                                             sg_host_id(control, &key->source, key->group, pooled));

    if (!source)
        return 0;
    source->address.words[0] = key->source.words[0];
    source->address.words[1] = pooled ? 0 : key->source.words[1];
    source->group = key->group;
    source->pooled = pooled;
    sg_host_count(source, work, opening, true);
    return source->lanes[SG_LANE_FLOWS] - 1;
}

SG_STAGE int sg_pool_count(const struct sg_work *work, const struct sg_control *control,
                           const struct sg_opening *opening)
{
    return work && control && opening ? sg_source_count(work, control, opening, true) : 0;
}

/*
 * Returns whether the target is busy with another service, so that its counts are not about this
 * flow.
 */
SG_INLINE int sg_target_count(const struct sg_work *work, const struct sg_control *control,
                              const struct sg_opening *opening)
{
    const struct sg_key *key = &work->packet.key;
    struct sg_host *target = sg_record_claim(
        work, control, SG_TARGETS, sg_host_id(control, &key->destination, key->group, false));

    if (!target)
        return false;
    bool apart = sg_host_service(key, false) != target->last_port &&
                 sg_ports_are_few(target->lanes[SG_LANE_NEW_PORT], target->lanes[SG_LANE_FLOWS]);

    target->address = key->destination;
    target->group = key->group;
    sg_host_count(target, work, opening, false);
    return apart;
}

/* An outcome may come after its flow was halved away, so it is held to the number of flows. */
SG_INLINE void sg_host_add_outcome(struct sg_host *host, __u32 shift)
{
    if (host && (__u8)(host->tally[1] >> shift) < host->lanes[SG_LANE_FLOWS])
        __sync_fetch_and_add(&host->tally[1], 1ULL << shift);
}

enum sg_sides {
    SG_FOR_SOURCE = 1,
    SG_FOR_TARGET = 2,
    SG_FOR_BOTH = 3
};

/* Notes what became of a flow: SG_LANE_ANSWERED, SG_LANE_REFUSED or SG_LANE_CONTINUED. */
SG_STAGE int sg_hosts_outcome(const struct sg_work *work, const struct sg_control *control,
                              const struct sg_flow *flow, int lane, int sides)
{
    if (!work || !control || !flow || !(flow->opening & SG_OPENED_COUNTED))
        return 0;
    __u32 shift = (lane & 7) * 8;

    if (sides & SG_FOR_SOURCE)
        sg_host_add_outcome(sg_source_find(work, control, &flow->key, false), shift);
    if (sides & SG_FOR_SOURCE && flow->opening & SG_OPENED_POOLED)
        sg_host_add_outcome(sg_source_find(work, control, &flow->key, true), shift);
    if (sides & SG_FOR_TARGET)
        sg_host_add_outcome(sg_target_find(work, control, &flow->key), shift);
    return 0;
}
