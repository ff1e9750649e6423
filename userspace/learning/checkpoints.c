#include "learning/checkpoints.h"

#include <string.h>

#include "datapath/local.h"

const struct sg_sizes sg_capture_sizes = {
    .flows = 1 << 15,
    .sources = 1 << 13,
    .targets = 1 << 12,
    .pairs = 1 << 14,
    .retries = 1 << 13,
    .blocks = 1 << 8,
};

struct run {
    struct sg_local *local;
    const struct sg_played *played;
    sg_checkpoint_handler *handler;
    void *context;
};

static void take_event(void *context, const struct sg_event *event)
{
    struct run *run = context;

    run->handler(run->context, event, run->played);
}

static void take_packet(void *context, const struct sg_played *played)
{
    struct run *run = context;

    run->played = played;
    if (sg_local_is_answer(run->local, &played->packet, played->time_ns))
        sg_local_leave(run->local, &played->packet, played->time_ns);
    else
        sg_local_arrive(run->local, &played->packet, played->time_ns);
}

void sg_checkpoints_of(const struct sg_trace *trace, const struct sg_variant *variant,
                       sg_checkpoint_handler *handler, void *context)
{
    struct run run = {.handler = handler, .context = context};
    SG_AUTO(sg_local) struct sg_local *local = sg_local_new(&sg_capture_sizes, 0, take_event, &run);
    struct sg_control *control = sg_local_tables(local)->control;

    run.local = local;
    sg_local_tables(local)->cpus->sight = variant->sighted ? 100 : 0;
    control->no_budget = true;
    control->bands[control->forest].suspicious = INT32_MIN;
    sg_variant_play(trace, variant, take_packet, &run);
}

static bool shows_yet(const struct sg_event *event, const struct sg_trace_flow *flow, bool flood)
{
    const __u32 *row = event->features;

    if (event->view == SG_VIEW_STREAM)
        return true;
    if (event->view == SG_VIEW_SESSION && flood)
        return row[SG_F_PAIR_SESSIONS] >= SG_FIRST_FLOOD_SESSIONS;
    if (event->view == SG_VIEW_SESSION)
        return row[SG_F_PAIR_TRIES] >= SG_FIRST_GUESSES &&
               (row[SG_F_PAIR_SESSIONS] > row[SG_F_PAIR_OPEN] || row[SG_F_TURNS] > 2);
    if (flood)
        return row[SG_F_TARGET_SUSTAINED] >= SG_FIRST_FLOOD_FLOWS;
    return sg_min(row[SG_F_SOURCE_FLOWS], flow->rank + 1) >= SG_FIRST_PROBES;
}

bool sg_is_innocent(const struct sg_event *event)
{
    return event->view == SG_VIEW_SESSION
               ? event->features[SG_F_PAIR_TRIES] <= SG_INNOCENT_GUESSES
               : event->features[SG_F_SOURCE_FLOWS] <= SG_INNOCENT_PROBES;
}

int sg_class_of_checkpoint(const struct sg_labels *labels, const struct sg_label *label,
                           const struct sg_event *event, const struct sg_played *played)
{
    const char *class = labels->classes[label->class];
    bool scan = !strcmp(class, "portscan") || !strcmp(class, "pingscan");
    bool flood = !strcmp(class, SG_FLOOD_CLASS), opening = event->view == SG_VIEW_OPENING;

    /* A visitor's first packet cannot be told from the flood around it. */
    if (played->background && flood && opening)
        return -1;
    if (label->class == SG_BENIGN || played->background)
        return SG_BENIGN;
    if (!played->flow->attack || played->answer || (scan && !opening))
        return -1;
    /*
     * A session's opening is no scan and no flood of packets, whatever the session goes on to do.
     */
    if (!scan && opening && played->flow->session)
        return SG_BENIGN;
    return (int)label->class | (shows_yet(event, played->flow, flood) ? 0 : SG_TOO_EARLY);
}
