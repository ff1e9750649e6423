#include "learning/variants.h"

#include <string.h>

const char *const sg_cut_names[SG_CUT_COUNT] = {
    "whole",
    "no answers",
    "answers only",
    "nothing from the main host",
    "nothing to the main host",
    "start cut off",
};

struct cue {
    uint64_t time_ns;
    uint32_t index;
    bool background;
};

static bool is_cut(const struct sg_trace *trace, size_t index, enum sg_cut cut,
                   const struct sg_address *host)
{
    const struct sg_trace_packet *entry = &trace->packets[index];

    switch (cut) {
    case SG_CUT_ANSWERS:
        return entry->answer;
    case SG_CUT_STARTERS:
        return !entry->answer;
    case SG_CUT_FROM_HOST:
        return sg_address_equal(&entry->packet.key.source, host);
    case SG_CUT_TO_HOST:
        return sg_address_equal(&entry->packet.key.destination, host);
    case SG_CUT_START:
        return index < trace->packet_count / 3;
    default:
        return false;
    }
}

/* Cues for the packets, with the flows' starts moved to origin + stretch * their offset. */
static size_t add_cues(const struct sg_trace *trace, const struct sg_variant *variant,
                       uint64_t origin_ns, bool background, struct cue *cues)
{
    SG_AUTO(free) int64_t *shifts = sg_alloc(trace->flow_count, sizeof(*shifts));
    bool by_host = variant->cut == SG_CUT_FROM_HOST || variant->cut == SG_CUT_TO_HOST;
    struct sg_address host = by_host ? sg_trace_main_host(trace) : (struct sg_address){0};
    size_t count = 0, flows = 0;

    for (size_t i = 0; i < trace->packet_count; i++) {
        const struct sg_trace_packet *entry = &trace->packets[i];

        bool first = entry->flow == flows;

        if (first) {
            double offset = (double)(int64_t)(entry->time_ns - trace->packets[0].time_ns);

            shifts[flows++] =
                (int64_t)(origin_ns - entry->time_ns) + (int64_t)(offset * (variant->stretch ?: 1));
        }
        if (variant->outage
                ? first && (entry->packet.key.protocol != SG_TCP || trace->flows[entry->flow].syn)
                : !is_cut(trace, i, variant->cut, &host) &&
                      (double)i >= variant->skipped * (double)trace->packet_count)
            cues[count++] = (struct cue){entry->time_ns + shifts[entry->flow], i, background};
    }
    return count;
}

static int compare_cues(const void *left, const void *right)
{
    const struct cue *a = left, *b = right;

    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return a->background != b->background ? a->background - b->background
           : a->index < b->index          ? -1
                                          : 1;
}

static double span_of(const struct sg_trace *trace)
{
    return (double)llabs((int64_t)(trace->packets[trace->packet_count - 1].time_ns -
                                   trace->packets[0].time_ns)) +
           1;
}

static void move_key(struct sg_key *key, const struct sg_address *from, const struct sg_address *to)
{
    if (sg_address_equal(&key->source, from))
        key->source = *to;
    if (sg_address_equal(&key->destination, from))
        key->destination = *to;
}

static void funnel(const struct sg_trace *trace, struct sg_played *played)
{
    struct sg_key *key = &played->packet.key;

    if (!played->flow->session || key->protocol != SG_TCP)
        return;
    key->source = sg_address_from_ipv4(1);
    key->destination = sg_address_from_ipv4(2);
    key->source_port = played->flow - trace->flows;
    key->destination_port = 1;
    if (played->answer)
        sg_key_reverse(key);
}

static struct sg_address attack_host(const struct sg_trace *trace, bool attacker)
{
    const struct sg_trace_flow *flow = trace->flows;

    while (!flow->attack || flow->rank < trace->attack_count / 2)
        flow++;
    return attacker ? flow->key.source : flow->key.destination;
}

void sg_variant_play(const struct sg_trace *trace, const struct sg_variant *variant,
                     sg_player *play, void *context)
{
    const struct sg_trace *background = trace->attack_count ? variant->background : NULL;

    if (!trace->packet_count)
        return;
    if (background && !background->packet_count)
        background = NULL;

    SG_AUTO(free)
    struct cue *cues =
        sg_alloc(trace->packet_count + (background ? background->packet_count : 0), sizeof(*cues));
    uint64_t origin_ns =
        trace->packets[0].time_ns + (1ULL << 50); /* room for time that runs back */
    size_t count = add_cues(trace, variant,
                            variant->stretch || background ? origin_ns : trace->packets[0].time_ns,
                            false, cues);
    struct sg_address from = {0}, to = {0};

    if (background) {
        /* It starts well before the attack, so that the hosts have a history. */
        double span = span_of(trace) * (variant->stretch ?: 1),
               squeeze = 2 * span / span_of(background);
        struct sg_variant squeezed = {.cut = variant->cut,
                                      .stretch = squeeze < 0.05 ? 0.05 : squeeze};

        from = variant->onto_attacker ? background->flows[background->flow_count / 2].key.source
                                      : sg_trace_main_host(background);
        to = attack_host(trace, variant->onto_attacker);
        count += add_cues(background, &squeezed,
                          origin_ns - (uint64_t)(span_of(background) * squeezed.stretch / 2), true,
                          cues + count);
    }
    if (variant->stretch || background)
        qsort(cues, count, sizeof(*cues), compare_cues);

    for (const struct cue *cue = cues; cue < cues + count; cue++) {
        const struct sg_trace *owner = cue->background && background ? background : trace;
        const struct sg_trace_packet *entry = &owner->packets[cue->index];
        struct sg_played played = {entry->packet, cue->time_ns, &owner->flows[entry->flow],
                                   entry->answer, cue->background};

        if (variant->haste)
            played.time_ns =
                cues->time_ns +
                (int64_t)((double)(int64_t)(cue->time_ns - cues->time_ns) / variant->haste);
        if (cue->background) {
            move_key(&played.packet.key, &from, &to);
            move_key(&played.packet.quoted, &from, &to);
        }
        if (variant->funnel)
            funnel(owner, &played);
        if (cue->background || (trace->attack_count && !played.flow->attack) ||
            sg_disguise_apply(&variant->disguise, &played.packet, played.answer,
                              played.flow->session))
            play(context, &played);
    }
}
