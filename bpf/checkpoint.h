/* A checkpoint: score the flow, tell the daemon, and act alone if the attack scores pile up. */
#pragma once

#include "bpf/features.h"
#include "bpf/gate.h"

/* One clean score in this many goes to the nets all the same. */
#define SG_CLEAN_SAMPLING 64

/* Events a second. A host's share is far below a CPU's, so that no one attack drowns the others. */
#define SG_EVENTS_OF_SOURCE 128
#define SG_EVENTS_OF_TARGET 512
#define SG_EVENTS_OF_CPU 8192

/*
 * Attack scores after which the trees drop by themselves. The daemon needs fewer, so these matter
 * only while it is behind or gone.
 */
#define SG_STRIKES_OF_SOURCE 48
#define SG_STRIKES_OF_TARGET 256
#define SG_STRIKES_OF_FLOW 16

/* A source with fewer flows may be one of a crowd of forged ones, and is charged to its target. */
#define SG_CROWD_FLOWS 4
/* A source with this many in the last second or two is busy. */
#define SG_BUSY_FLOWS 16

/* The percentage of sessions with replies, above which they count as passing this link. */
#define SG_SIGHT_ENOUGH 80

SG_INLINE void sg_score(const struct sg_work *work, const struct sg_control *control)
{
    __u32 slot = SG_READ(control->forest) & 1;
    const struct sg_live_forest *forest = SG_SLOT(work, forests, slot);
    struct sg_cpu *cpu = SG_SLOT(work, cpus, 0);

    if (!forest || !cpu)
        return;
    struct sg_bands bands = control->bands[slot];
    __s32 margin = sg_live_forest_score(forest, cpu->event.features, bands.suspicious);

    cpu->stats.counters[SG_COUNT_SCORED]++;
    cpu->event.margin = margin;
    cpu->event.band = margin < bands.suspicious ? SG_BAND_CLEAN
                      : margin < bands.attack   ? SG_BAND_SUSPICIOUS
                                                : SG_BAND_ATTACK;
}

/* Counts one more in this second, and returns how many came before it. */
SG_INLINE __u32 sg_ration_count(struct sg_ration *ration, __u32 now)
{
    if (ration->second != (__u16)(now >> SG_HALF_SECOND))
        *ration = (struct sg_ration){.second = now >> SG_HALF_SECOND};

    __u32 before = ration->used;

    ration->used = sg_add16(before);
    return before;
}

/*
 * An attack's first checkpoints show the least, so they get only half of its host's `limit`. A
 * quarter goes to every 4th of those that follow, and a quarter to every 32nd after that.
 */
SG_INLINE bool sg_ration_allows(__u32 before, __u32 limit)
{
    if (before < limit / 2)
        return true;
    before -= limit / 2;
    return before < limit ? before % 4 == 0 : before < 9 * limit && before % 32 == 0;
}

SG_INLINE bool sg_is_of_crowd(const struct sg_event *event)
{
    return event->view == SG_VIEW_OPENING && event->features[SG_F_SOURCE_FLOWS] < SG_CROWD_FLOWS;
}

/* Many thin sources, forged or not, leave part of a CPU's budget to busy ones and to sessions. */
SG_INLINE __u32 sg_cpu_limit(const struct sg_event *event)
{
    if (sg_is_of_crowd(event))
        return SG_EVENTS_OF_CPU / 2;
    if (event->view == SG_VIEW_OPENING && event->features[SG_F_SOURCE_RECENT] < SG_BUSY_FLOWS)
        return SG_EVENTS_OF_CPU / 4 * 3;
    return SG_EVENTS_OF_CPU;
}

SG_STAGE int sg_report(const struct sg_work *work, const struct sg_control *control,
                       struct sg_cpu *cpu)
{
    if (!work || !control || !cpu)
        return 0;
    struct sg_event *event = &cpu->event;
    bool crowd = sg_is_of_crowd(event);
    struct sg_host *host =
        crowd ? sg_target_find(work, control, &event->key)
              : sg_source_find(work, control, &event->key, event->flags & SG_EVENT_POOLED);
    bool allowed = !host || sg_ration_allows(sg_ration_count(&host->events, work->now),
                                             crowd ? SG_EVENTS_OF_TARGET : SG_EVENTS_OF_SOURCE);

    if (allowed && sg_ration_count(&cpu->events, work->now) >= sg_cpu_limit(event)) {
        cpu->events.used--;
        allowed = false;
    }
    if (!allowed && !control->no_budget)
        cpu->stats.counters[SG_COUNT_EVENTS_LIMITED]++;
    else if (SG_SEND(work, event))
        cpu->stats.counters[SG_COUNT_EVENTS]++;
    else
        cpu->stats.counters[SG_COUNT_EVENTS_LOST]++;
    return 0;
}

/* Adds up an attack score. Returns SG_DROP_TREES if this packet should go. */
SG_STAGE int sg_strike(const struct sg_work *work, struct sg_control *control, struct sg_flow *flow,
                       const struct sg_event *event)
{
    if (!work || !control || !flow || !event || !control->trees_drop || work->alert_only)
        return SG_PASS_CLEAN;
    if (event->view == SG_VIEW_STREAM && ++flow->strikes >= SG_STRIKES_OF_FLOW)
        flow->condemned_until = (work->now + SG_SECONDS(SG_FLOOD_SECONDS)) | 1;
    if (event->view != SG_VIEW_OPENING)
        return SG_PASS_CLEAN;

    bool crowd = sg_is_of_crowd(event) || work->flooded;
    struct sg_host *host =
        crowd ? sg_target_find(work, control, &event->key)
              : sg_source_find(work, control, &event->key, event->flags & SG_EVENT_POOLED);

    if (!host)
        return SG_PASS_CLEAN;
    host->strikes = sg_min(host->strikes + 1, 2 * SG_STRIKES_OF_TARGET);
    if (crowd) {
        if (work->flooded || host->strikes >= SG_STRIKES_OF_TARGET)
            sg_flood_declare(control, host, event);
        return SG_PASS_CLEAN;
    }
    /* Only a flow's first packet: its retransmission finds the flow, and passes. */
    if (host->strikes < SG_STRIKES_OF_SOURCE || event->features[SG_F_PACKETS] > 1 ||
        control->suspended || sg_pair_acquaintance(work, control) != SG_STRANGER ||
        sg_is_spared(work, control))
        return SG_PASS_CLEAN;
    return SG_DROP_TREES;
}

/* Credits the source with a good session. Returns whether the nets should see the clean event. */
SG_INLINE int sg_note_clean(const struct sg_work *work, const struct sg_control *control,
                            const struct sg_event *event)
{
    struct sg_host *source =
        sg_source_find(work, control, &event->key, event->flags & SG_EVENT_POOLED);

    if (source && event->flags & SG_EVENT_VERIFIED && event->features[SG_F_ENDED] &&
        event->features[SG_F_REPLY_BYTES]) {
        if (!source->standing.good)
            source->standing.good_since = work->now;
        source->standing.good = sg_add16(source->standing.good);
    }
    const struct sg_host *target =
        event->features[SG_F_TARGET_RECENT] ? sg_target_find(work, control, &event->key) : NULL;

    return control->all_events ||
           (target &&
            sg_pending(target->flood.watched_until, work->now, SG_SECONDS(SG_FLOOD_SECONDS))) ||
           (source &&
            sg_pending(source->standing.watched_until, work->now, SG_SECONDS(SG_WATCH_SECONDS))) ||
           sg_draw(work, control, SG_CLEAN_SAMPLING);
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

/* Returns SG_PASS_CLEAN or SG_DROP_TREES. */
SG_STAGE int sg_checkpoint(const struct sg_work *work, struct sg_control *control,
                           struct sg_flow *flow)
{
    if (!work || !control || !flow)
        return SG_PASS_CLEAN;
    struct sg_cpu *cpu = SG_SLOT(work, cpus, 0);

    if (!cpu)
        return SG_PASS_CLEAN;
    sg_describe(work, control, flow, &cpu->event);
    if (cpu->sight > SG_SIGHT_ENOUGH) {
        cpu->event.flags |= SG_EVENT_SIGHTED;
        cpu->event.features[SG_F_SIGHTED] = cpu->event.view == SG_VIEW_OPENING;
    }
    sg_flow_slide_window(flow, work->now);
    sg_score(work, control);

    enum sg_band band = cpu->event.band;

    flow->in = (flow->in & ~SG_IN_SUSPECT) | (band == SG_BAND_CLEAN ? 0 : SG_IN_SUSPECT);
    if (band != SG_BAND_CLEAN || sg_note_clean(work, control, &cpu->event))
        sg_report(work, control, cpu);
    if (band == SG_BAND_ATTACK)
        return sg_strike(work, control, flow, &cpu->event);
    flow->strikes = 0;
    return SG_PASS_CLEAN;
}
