/* A flow and its hosts' counters as the row that the models score. */
#pragma once

#include "bpf/hosts.h"
#include "bpf/pairs.h"
#include "bpf/tours.h"

/* From this many packets on, a flow is judged by itself. */
#define SG_STREAM_PACKETS 64

SG_INLINE enum sg_view sg_view_of(const struct sg_flow *flow)
{
    if (sg_traffic_packets(flow->traffic) >= SG_STREAM_PACKETS)
        return SG_VIEW_STREAM;
    return flow->in & SG_IN_SESSION ? SG_VIEW_SESSION : SG_VIEW_OPENING;
}

/* 1 or 0, without a branch. `bit` is a constant. */
SG_INLINE __u32 sg_flag(__u32 flags, __u32 bit)
{
    return (flags & bit) / bit;
}

SG_INLINE void sg_describe_flow(const struct sg_work *work, const struct sg_flow *flow,
                                struct sg_event *event)
{
    __u32 *row = event->features;
    __u64 lately = flow->traffic - flow->window_traffic;
    __u32 packets = sg_max(sg_traffic_packets(lately), 1);
    __u32 replies = sg_traffic_packets(flow->reply_traffic - flow->window_replies);

    row[SG_F_TCP] = flow->key.protocol == SG_TCP;
    row[SG_F_QUERY] = sg_flag(flow->opening, SG_OPENED_QUERY);
    row[SG_F_OPENED_SYN] = sg_flag(flow->opening, SG_OPENED_SYN);
    row[SG_F_OPENED_REPLY] = sg_flag(flow->opening, SG_OPENED_REPLY);
    row[SG_F_SESSION] = sg_flag(flow->in, SG_IN_SESSION);
    row[SG_F_ENDED] = sg_flag(flow->in, SG_IN_ENDED);
    row[SG_F_REFUSED] = sg_flag(flow->out, SG_OUT_REFUSED);
    row[SG_F_SERVER_FIRST] = sg_flag(flow->out, SG_OUT_SPOKE_FIRST);
    row[SG_F_CLIENT_LAST] = flow->in & SG_IN_ENDED && flow->turns != flow->reply_turns;
    row[SG_F_PACKETS] = sg_clamp(sg_traffic_packets(flow->traffic));
    row[SG_F_BYTES] = sg_clamp(sg_traffic_bytes(flow->traffic));
    row[SG_F_REPLY_BYTES] = sg_clamp(sg_traffic_bytes(flow->reply_traffic));
    row[SG_F_DURATION] = sg_clamp(sg_distance(work->now, flow->started));
    row[SG_F_TURNS] = flow->turns;
    row[SG_F_LAST_REPLY] = flow->reply_sizes[0];
    row[SG_F_SAME_REPLIES] = flow->same_replies;
    row[SG_F_REPLY_WAIT] = flow->reply_wait;
    if (event->view == SG_VIEW_STREAM)
        row[SG_F_PROGRESS] = flow->progress;
    if (packets == 1 && !flow->window_traffic)
        return;
    /* The kernel's clock steps by up to 10 ms, which the 8 ticks smooth over. */
    row[SG_F_RATE] =
        sg_clamp((__u64)packets * SG_SECONDS(1) / (sg_distance(work->now, flow->window) + 8));
    row[SG_F_SIZE] = sg_clamp(sg_traffic_bytes(lately) / packets);
    row[SG_F_SAME_SIZE] = flow->same_size * 100 / 256;
    row[SG_F_REPLIED] = sg_min((__u64)replies * 100 / packets, 1000);
}

/* A share is lane * scale / 2^16: one division for all of a host's lanes. */
SG_INLINE __u32 sg_share_scale(const struct sg_host *host)
{
    return (100 << 16) / sg_max(host->lanes[SG_LANE_FLOWS], 1) + 1;
}

SG_INLINE __u32 sg_share(const struct sg_host *host, enum sg_lane lane, __u32 scale)
{
    return host->lanes[lane] * scale >> 16;
}

/* Counts halve when a flow begins; a later checkpoint halves its own copy. */
SG_INLINE __u32 sg_decayed(__u32 count, __u32 then, __u32 now, __u32 half_life)
{
    return sg_min(count >> sg_halvings(then, now, half_life), SG_FEATURE_LIMIT);
}

SG_INLINE void sg_describe_source(const struct sg_host *source, __u32 now, __u32 *row)
{
    __u32 scale = sg_share_scale(source), then = source->record.seen;

    row[SG_F_SOURCE_FLOWS] = sg_min(source->lanes[SG_LANE_FLOWS], SG_TALLY_FLOWS / 2);
    row[SG_F_SOURCE_RECENT] = sg_decayed(sg_host_recent(source), then, now, SG_HALF_SECOND);
    row[SG_F_SOURCE_SUSTAINED] = sg_decayed(sg_host_sustained(source), then, now, SG_HALF_MINUTE);
    row[SG_F_SOURCE_GAP] = source->gap;
    row[SG_F_SOURCE_NEW_HOST] = sg_share(source, SG_LANE_NEW_HOST, scale);
    row[SG_F_SOURCE_NEW_PORT] = sg_share(source, SG_LANE_NEW_PORT, scale);
    row[SG_F_SOURCE_NEW_SERVICE] = sg_share(source, SG_LANE_NEW_SERVICE, scale);
    row[SG_F_SOURCE_NEAR_HOST] = sg_share(source, SG_LANE_NEAR_HOST, scale);
    row[SG_F_SOURCE_IN_ORDER] = sg_share(source, SG_LANE_IN_ORDER, scale);
    row[SG_F_SOURCE_LOW_PORT] = sg_share(source, SG_LANE_LOW_PORT, scale);
    row[SG_F_SOURCE_HIGH_PORT] = sg_share(source, SG_LANE_HIGH_PORT, scale);
    row[SG_F_SOURCE_EMPTY] = sg_share(source, SG_LANE_EMPTY, scale);
    row[SG_F_SOURCE_SAME_SIZE] = sg_share(source, SG_LANE_SAME_SIZE, scale);
    row[SG_F_SOURCE_ANSWERED] = sg_share(source, SG_LANE_ANSWERED, scale);
    row[SG_F_SOURCE_REFUSED] = sg_share(source, SG_LANE_REFUSED, scale);
    row[SG_F_SOURCE_CONTINUED] = sg_share(source, SG_LANE_CONTINUED, scale);
}

SG_INLINE void sg_describe_target(const struct sg_host *target, __u32 now, __u32 *row)
{
    __u32 scale = sg_share_scale(target), then = target->record.seen;

    row[SG_F_TARGET_BURST] = sg_decayed(target->burst, then, now, SG_HALF_BURST);
    row[SG_F_TARGET_RECENT] = sg_decayed(sg_host_recent(target), then, now, SG_HALF_SECOND);
    row[SG_F_TARGET_SUSTAINED] = sg_decayed(sg_host_sustained(target), then, now, SG_HALF_MINUTE);
    row[SG_F_TARGET_NEW_HOST] = sg_share(target, SG_LANE_NEW_HOST, scale);
    row[SG_F_TARGET_NEW_PORT] = sg_share(target, SG_LANE_NEW_PORT, scale);
    row[SG_F_TARGET_NEW_SERVICE] = sg_share(target, SG_LANE_NEW_SERVICE, scale);
    row[SG_F_TARGET_EMPTY] = sg_share(target, SG_LANE_EMPTY, scale);
    row[SG_F_TARGET_REPLY] = sg_share(target, SG_LANE_REPLY, scale);
    row[SG_F_TARGET_ANSWERED] = sg_share(target, SG_LANE_ANSWERED, scale);
    row[SG_F_TARGET_REFUSED] = sg_share(target, SG_LANE_REFUSED, scale);
    row[SG_F_TARGET_CONTINUED] = sg_share(target, SG_LANE_CONTINUED, scale);
}

SG_INLINE void sg_describe_sessions(const struct sg_pair *pair, __u32 now, __u32 *row)
{
    row[SG_F_PAIR_SESSIONS] = pair->sessions;
    row[SG_F_PAIR_RECENT] = sg_decayed(pair->recent, pair->record.seen, now, SG_HALF_SECOND);
    row[SG_F_PAIR_GAP] = pair->gap;
    row[SG_F_PAIR_WAIT] = pair->wait;
    /* An ended session is among the repeats already. */
    row[SG_F_PAIR_TRIES] =
        pair->sessions + pair->repeats + (row[SG_F_ENDED] ? 0 : row[SG_F_SAME_REPLIES]);
    row[SG_F_PAIR_DURATION] = pair->duration;
    row[SG_F_PAIR_SPREAD] = pair->spread;
    row[SG_F_PAIR_REPLY_SPREAD] = pair->reply_spread;
}

SG_INLINE void sg_describe_hosts(const struct sg_work *work, const struct sg_control *control,
                                 struct sg_event *event, int apart)
{
    const struct sg_host *host =
        sg_source_find(work, control, &event->key, event->flags & SG_EVENT_POOLED);

    if (host)
        sg_describe_source(host, work->now, event->features);
    host = apart ? NULL : sg_target_find(work, control, &event->key);
    if (host)
        sg_describe_target(host, work->now, event->features);
}

SG_INLINE void sg_describe_pair(const struct sg_work *work, const struct sg_control *control,
                                struct sg_event *event)
{
    bool opening = event->view == SG_VIEW_OPENING;
    const struct sg_pair *pair =
        sg_pair_find(work, control, &event->key, !opening && event->flags & SG_EVENT_POOLED);

    if (!pair)
        return;
    if (opening) {
        event->features[SG_F_PAIR_UNFINISHED] = pair->unfinished;
        return;
    }

    const struct sg_host *source =
        sg_source_find(work, control, &event->key, event->flags & SG_EVENT_POOLED);
    bool strayed = source && source->standing.last_pair != (__u8)pair->record.id;

    event->features[SG_F_PAIR_OPEN] = pair->open;
    event->features[SG_F_PAIR_SERVED] =
        sg_min(pair->served * 100U / sg_max(pair->sessions, 1), 100);
    event->features[SG_F_PAIR_FOCUS] = pair->focus >> strayed;
    if (event->view == SG_VIEW_SESSION)
        sg_describe_sessions(pair, work->now, event->features);
}

SG_INLINE void sg_describe_tour(const struct sg_pair *tour, __u32 *row)
{
    if (!tour)
        return;
    row[SG_F_PORT_HOSTS] = sg_min(tour->hosts, SG_TOUR_HOSTS / 2);
    row[SG_F_PORT_REACHED] = tour->reached * 100U / sg_max(tour->hosts, 1);
}

/* Fills the event, but for its score. */
SG_INLINE void sg_describe(const struct sg_work *work, const struct sg_control *control,
                           const struct sg_flow *flow, struct sg_event *event)
{
    *event = (struct sg_event){
        .key = flow->key,
        .time_ns = work->now_ns,
        .link = work->link,
        .view = sg_view_of(flow),
        .flags = sg_flag(flow->in, SG_IN_VERIFIED) * SG_EVENT_VERIFIED |
                 sg_flag(flow->opening, SG_OPENED_POOLED) * SG_EVENT_POOLED |
                 work->flooded * SG_EVENT_SHED,
        .icmp_type = work->packet.icmp_type,
        .icmp_code = work->packet.icmp_code,
    };
    sg_describe_flow(work, flow, event);
    if (event->view == SG_VIEW_OPENING) {
        sg_describe_hosts(work, control, event, flow->opening & SG_OPENED_APART);
        sg_describe_tour(sg_tour_of(work, control, flow), event->features);
    }
    if (event->view == SG_VIEW_OPENING || flow->in & SG_IN_SESSION)
        sg_describe_pair(work, control, event);
}
