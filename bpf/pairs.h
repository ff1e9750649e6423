/* Counters of one source's use of one service. They also say who is a known client. */
#pragma once

#include "bpf/hosts.h"

/* A pair with this many flows that got nowhere, or this many a second, is flooding or forged. */
#define SG_PAIR_HOT 32

SG_INLINE struct sg_pair *sg_pair_claim(const struct sg_work *work,
                                        const struct sg_control *control, const struct sg_key *key,
                                        bool pooled)
{
    struct sg_pair *pair =
        sg_record_claim(work, control, SG_PAIRS, sg_pair_id(control, key, pooled));

    if (!pair)
        return NULL;
    pair->source_id = sg_host_id(control, &key->source, key->group, pooled);
    pair->recent >>= sg_halvings(pair->record.seen, work->now, SG_HALF_SECOND);
    pair->record.seen = work->now;
    return pair;
}

SG_INLINE __u16 sg_add16(__u16 count)
{
    return sg_min(count + 1, 0xffff);
}

/* Counts the packet's new flow. Returns whether the source is new to the service. */
SG_INLINE int sg_pair_opened(const struct sg_work *work, const struct sg_control *control)
{
    struct sg_pair *pair = sg_pair_claim(work, control, &work->packet.key, false);

    if (!pair)
        return 1;
    bool first = !pair->unfinished && !pair->known_since && !pair->sessions;

    pair->unfinished = sg_min(pair->unfinished + 1, 255);
    if (work->packet.key.protocol != SG_TCP)
        pair->recent = sg_add16(pair->recent);
    sg_record_keep(&pair->record, work->now, first ? 0 : SG_SECONDS(600));
    return first;
}

SG_INLINE void sg_pair_make_known(struct sg_pair *pair, __u32 now)
{
    pair->known_since = pair->known_since ?: now | 1;
    pair->unfinished = 0;
    sg_record_keep(&pair->record, now, pair->verified ? SG_KEEP_LONGEST : SG_SECONDS(60));
}

/* A flow was answered that has no handshake to wait for. */
SG_STAGE int sg_pair_answered(const struct sg_work *work, const struct sg_control *control,
                              const struct sg_flow *flow)
{
    if (!work || !control || !flow)
        return 0;
    struct sg_pair *pair = sg_pair_find(work, control, &flow->key, false);

    if (!pair)
        return 0;
    sg_pair_make_known(pair, work->now);
    if (flow->key.protocol == SG_TCP || pair->verified)
        return 0;

    /* A forged flood is answered too. At a busy target, only a client that comes back is known. */
    const struct sg_host *target = sg_target_find(work, control, &flow->key);

    pair->verified = !target || (!sg_flood_active(&target->flood, work->now) &&
                                 (sg_host_recent(target) < 2 * SG_PAIR_HOT ||
                                  sg_distance(work->now, pair->known_since) > SG_SECONDS(2)));
    sg_pair_make_known(pair, work->now);
    return 0;
}

enum sg_acquaintance {
    SG_STRANGER,
    SG_KNOWN,
    SG_KNOWN_BUT_HOT, /* a known TCP client, in whose name many handshakes go unfinished */
};

/* Is the packet's source a known client of the service that it asks for? */
SG_INLINE int sg_pair_acquaintance(const struct sg_work *work, const struct sg_control *control)
{
    struct sg_pair *pair = sg_pair_find(work, control, &work->packet.key, false);

    if (!pair || !pair->known_since || sg_distance(work->now, pair->record.seen) > SG_KEEP_LONGEST)
        return SG_STRANGER;
    if (work->packet.key.protocol == SG_TCP)
        return pair->unfinished < SG_PAIR_HOT ? SG_KNOWN : SG_KNOWN_BUT_HOT;
    /* A flood does not become a client by having its first packets answered, nor by going on. */
    if (pair->recent >> sg_halvings(pair->record.seen, work->now, SG_HALF_SECOND) >= SG_PAIR_HOT &&
        sg_distance(pair->record.seen, pair->known_since) <= SG_SECONDS(2))
        pair->verified = 0;
    return pair->verified ? SG_KNOWN : SG_STRANGER;
}

/* A moving average that starts at its first value. */
SG_INLINE __u32 sg_average(__u32 average, __u32 value, bool first)
{
    return first ? value : (3 * average + value + 2) / 4;
}

/*
 * A session without a seen handshake can be forged, so it does not count against a verified pair.
 */
SG_INLINE struct sg_pair *sg_pair_of_session(const struct sg_work *work,
                                             const struct sg_control *control,
                                             const struct sg_flow *flow, bool pooled)
{
    struct sg_pair *pair = sg_pair_claim(work, control, &flow->key, pooled);

    return pair && pair->verified && !(flow->in & SG_IN_VERIFIED) ? NULL : pair;
}

/* Returns how many of the pair's sessions are open now. */
SG_STAGE int sg_pair_session_began(const struct sg_work *work, const struct sg_control *control,
                                   const struct sg_flow *flow, int pooled)
{
    if (!work || !control || !flow)
        return 0;
    struct sg_pair *pair = sg_pair_of_session(work, control, flow, pooled);

    if (!pair)
        return 0;
    struct sg_host *source = sg_source_find(work, control, &flow->key, pooled);
    __u32 halvings = sg_halvings(pair->last_session, work->now, SG_HALF_SESSIONS);
    __u32 gap = sg_min(sg_distance(work->now, pair->last_session), SG_FEATURE_LIMIT);

    if (pair->sessions)
        pair->gap = sg_average(pair->gap, gap, pair->sessions == 1);
    if (source) {
        bool again =
            source->standing.last_pair == (__u8)pair->record.id || !source->standing.last_pair;

        pair->focus = sg_average(pair->focus, again ? 100 : 0, pair->sessions <= 1);
        source->standing.last_pair = pair->record.id;
        source->standing.known |= !pooled && flow->in & SG_IN_VERIFIED;
        sg_record_keep(&source->record, work->now, SG_SECONDS(3600));
    }
    pair->last_session = work->now;
    pair->sessions = sg_add16(pair->sessions >> halvings);
    pair->open = sg_add16(pair->open >> halvings);
    pair->ended >>= halvings;
    pair->served >>= halvings;
    pair->repeats >>= halvings;
    pair->recent = sg_add16(pair->recent);
    pair->unfinished = 0;
    sg_record_keep(&pair->record, work->now, SG_SECONDS(3600));
    if (flow->in & SG_IN_VERIFIED) {
        pair->verified = 1;
        sg_pair_make_known(pair, work->now);
    }
    return pair->open;
}

SG_STAGE int sg_pair_session_served(const struct sg_work *work, const struct sg_control *control,
                                    const struct sg_flow *flow, int pooled)
{
    struct sg_pair *pair =
        work && control && flow ? sg_pair_find(work, control, &flow->key, pooled) : NULL;

    if (pair)
        pair->served = sg_add16(pair->served);
    return 0;
}

SG_INLINE __u32 sg_clamp(__u64 value)
{
    return value < SG_FEATURE_LIMIT ? value : SG_FEATURE_LIMIT;
}

/*
 * Guesses differ by the length of a password, a monitor's checks not at all, and real use by far
 * more.
 */
SG_INLINE __u32 sg_apart(__u16 a, __u16 b)
{
    return sg_min(sg_distance(a, b), 255);
}

SG_STAGE int sg_pair_session_ended(const struct sg_work *work, const struct sg_control *control,
                                   const struct sg_flow *flow, int pooled)
{
    if (!work || !control || !flow)
        return 0;
    struct sg_pair *pair = sg_pair_of_session(work, control, flow, pooled);

    if (!pair)
        return 0;
    __u16 bytes = sg_traffic_bytes(flow->traffic);
    __u16 reply_bytes = sg_traffic_bytes(flow->reply_traffic);
    __u32 duration = sg_clamp(sg_distance(work->now, flow->started));
    bool first = !pair->ended, second = pair->ended == 1;

    if (!first) {
        pair->spread = sg_average(pair->spread, sg_apart(bytes, pair->bytes), second);
        pair->reply_spread =
            sg_average(pair->reply_spread, sg_apart(reply_bytes, pair->reply_bytes), second);
    }
    pair->bytes = bytes;
    pair->reply_bytes = reply_bytes;
    pair->duration = sg_average(pair->duration, duration, first);
    pair->wait = sg_average(pair->wait, flow->reply_wait, first);
    pair->repeats = sg_min(pair->repeats + flow->same_replies, 0xffff);
    pair->ended = sg_add16(pair->ended);
    pair->open -= !!pair->open;
    return 0;
}
