/*
 * A source's tour of one port: how many hosts it has tried there, and how many it reached. In the
 * source's own counters, its other traffic can drown a sweep.
 */
#pragma once

#include "bpf/records.h"

/* The counts halve at this many hosts. */
#define SG_TOUR_HOSTS 256

/* Tours share the pairs' table, as pairs with no destination. */
SG_INLINE __u64 sg_tour_id(const struct sg_control *control, const struct sg_key *key, bool pooled)
{
    return sg_hash_finish(sg_hash_address(control->secret, &key->source, pooled) +
                          sg_hash_word(control->secret + 8, sg_service_word(key)))
               ?: 1;
}

/* The tour that counts the flow, or NULL. */
SG_INLINE struct sg_pair *sg_tour_of(const struct sg_work *work, const struct sg_control *control,
                                     const struct sg_flow *flow)
{
    if (!(flow->opening & SG_OPENED_TOURED))
        return NULL;
    return sg_record_find(work, control, SG_PAIRS,
                          sg_tour_id(control, &flow->key, flow->opening & SG_OPENED_POOLED));
}

/* Counts a flow to a service that its source has not tried before. */
SG_STAGE int sg_tour_count(const struct sg_work *work, const struct sg_control *control,
                           struct sg_flow *flow)
{
    if (!work || !control || !flow)
        return 0;
    bool pooled = flow->opening & SG_OPENED_POOLED;
    struct sg_pair *tour =
        sg_record_claim(work, control, SG_PAIRS, sg_tour_id(control, &flow->key, pooled));

    if (!tour)
        return 0;
    __u32 halvings = sg_min(sg_halvings(tour->record.seen, work->now, SG_HALF_HOURS) +
                                (tour->hosts >= SG_TOUR_HOSTS),
                            16);

    tour->source_id = sg_host_id(control, &flow->key.source, flow->key.group, pooled);
    tour->hosts = (tour->hosts >> halvings) + 1;
    tour->reached >>= halvings;
    tour->record.seen = work->now;
    sg_record_keep(&tour->record, work->now, sg_min(tour->hosts - 1, 32) * SG_SECONDS(120));
    flow->opening |= SG_OPENED_TOURED;
    return 0;
}

SG_STAGE int sg_tour_reached(const struct sg_work *work, const struct sg_control *control,
                             const struct sg_flow *flow)
{
    struct sg_pair *tour = work && control && flow ? sg_tour_of(work, control, flow) : NULL;

    if (tour && tour->reached < tour->hosts)
        tour->reached++;
    return 0;
}
