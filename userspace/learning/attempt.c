#include "learning/attempt.h"

#include <math.h>

#include "base/clock.h"

struct run {
    struct sg_live_model *model;
    struct sg_engine *engine;
    struct sg_attempt *attempt;
    const struct sg_played *played;
    enum sg_cut cut;
    size_t attack_flows, attack_packets;
    uint64_t earliest_ns, latest_ns;
};

static bool is_attack(const struct run *run)
{
    return run->played->flow->attack && !run->played->answer;
}

static void take_alert(void *context, const struct sg_alert *alert)
{
    struct run *run = context;
    struct sg_attempt *attempt = run->attempt;

    attempt->alerts += alert->first;
    attempt->responses += alert->first && alert->response;
    if (!is_attack(run))
        return;
    if (attempt->first_class < 0)
        attempt->first_class = sg_live_model_class(run->model, alert->class);
    if (alert->response && !attempt->flows_to_stop)
        attempt->flows_to_stop = run->attack_flows;
}

static void observe(void *context, const struct sg_event *event, const struct sg_verdict *verdict,
                    const struct sg_incident *incident)
{
    const struct run *run = context;
    struct sg_attempt *attempt = run->attempt;

    (void)event;
    if (verdict->class == SG_BENIGN)
        return;
    attempt->flagged++;

    float *peaks = attempt->peaks[incident->class][incident->key.subject];
    int blind = incident->footing | SG_FOOTING_BLIND, sighted = blind - SG_FOOTING_BLIND;

    peaks[blind] = fmaxf(peaks[blind], incident->proof);
    /* What gets no reply in a whole capture gets none on a link with other traffic either. */
    if (incident->footing == sighted || run->cut == SG_CUT_NONE || run->cut == SG_CUT_START)
        peaks[sighted] = fmaxf(peaks[sighted], incident->proof);
    if (run->cut == SG_CUT_NONE)
        attempt->whole_peak = fmaxf(attempt->whole_peak, incident->evidence);
}

static void take_packet(void *context, const struct sg_played *played)
{
    struct run *run = context;
    struct sg_attempt *attempt = run->attempt;

    run->played = played;
    if (is_attack(run)) {
        run->attack_flows = sg_max(run->attack_flows, played->flow->rank + 1);
        run->attack_packets++;
        if (!run->earliest_ns || played->time_ns < run->earliest_ns)
            run->earliest_ns = played->time_ns;
        if (played->time_ns > run->latest_ns)
            run->latest_ns = played->time_ns;
    }

    bool dropped =
        sg_reason_drops(sg_engine_handle(run->engine, &played->packet, played->time_ns).reason);

    attempt->dropped += dropped;
    if (is_attack(run) && run->attack_packets > SG_FLOOD_GRACE) {
        attempt->late_packets++;
        attempt->late_dropped += dropped;
    }
}

void sg_attempt_capture(struct sg_live_model *model, const struct sg_policy_settings *settings,
                        const struct sg_label *label, const struct sg_trace *trace,
                        struct sg_attempt *out)
{
    struct run run = {.model = model, .attempt = out};
    struct sg_engine_options options = {
        .model = model,
        .settings = settings,
        .sizes = trace->flow_count > sg_capture_sizes.flows / 2 ? NULL : &sg_capture_sizes,
        .handler = take_alert,
        .context = &run,
    };

    *out = (struct sg_attempt){.first_class = -1};
    for (enum sg_cut cut = 0; cut < (label->class == SG_BENIGN ? SG_CUT_COUNT : 1); cut++) {
        SG_AUTO(sg_engine) struct sg_engine *engine = sg_engine_new(&options);

        run.engine = engine;
        run.cut = cut;
        /* So that the levels also hold on a link with other traffic. */
        if (cut == SG_CUT_START)
            sg_local_tables(sg_engine_local(engine))->cpus->sight = 100;
        sg_policy_observe(sg_engine_policy(engine), observe);
        sg_variant_play(trace, &(struct sg_variant){.cut = cut}, take_packet, &run);
        out->flows +=
            sg_local_tables(sg_engine_local(engine))->cpus->stats.counters[SG_COUNT_FLOWS];
    }

    double seconds = fmax((double)(run.latest_ns - run.earliest_ns) / SG_NS_PER_SECOND, 1e-3);

    out->flows_a_second = (double)run.attack_flows / seconds;
    out->packets_a_second = (double)run.attack_packets / seconds;
}
