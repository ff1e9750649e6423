#include "learning/results.h"

#include <math.h>
#include <string.h>

#include "learning/fit.h"

static json_t *capture_json(const struct sg_labels *labels, const struct sg_label *label,
                            const struct sg_live_model *model, const struct sg_attempt *attempt)
{
    json_t *entry =
        json_pack("{s:o?,s:s,s:o?,s:o?,s:I,s:I,s:I,s:I}", "file", json_string(label->name), "class",
                  labels->classes[label->class], "kind", json_string(label->kind), "group",
                  json_string(label->group), "flagged", (json_int_t)attempt->flagged, "alerts",
                  (json_int_t)attempt->alerts, "responses", (json_int_t)attempt->responses,
                  "dropped", (json_int_t)attempt->dropped);

    if (label->class != SG_BENIGN)
        json_object_update_new(
            entry,
            json_pack("{s:s?,s:o?,s:I,s:I,s:f,s:f}", "named",
                      attempt->first_class < 0 ? NULL : model->classes[attempt->first_class].name,
                      "flows_to_stop",
                      attempt->flows_to_stop ? json_integer((json_int_t)attempt->flows_to_stop)
                                             : NULL,
                      "late_packets", (json_int_t)attempt->late_packets, "late_dropped",
                      (json_int_t)attempt->late_dropped, "flows_a_second", attempt->flows_a_second,
                      "packets_a_second", attempt->packets_a_second));
    return entry;
}

static json_t *real_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

/* Class SG_BENIGN stands for all attacks together. Medians count an unstopped attack as endless. */
static json_t *attacks_json(const struct sg_labels *labels, const struct sg_live_model *model,
                            const struct sg_attempt *attempts, unsigned class)
{
    SG_AUTO(free) float *stops = sg_alloc(labels->count, sizeof(*stops));
    SG_AUTO(free) float *shares = sg_alloc(labels->count, sizeof(*shares));
    json_int_t alerted = 0, named = 0, stopped = 0;
    size_t count = 0, long_ones = 0;
    double slowest = INFINITY;

    for (size_t i = 0; i < labels->count; i++) {
        const struct sg_attempt *attempt = &attempts[i];
        unsigned own = labels->items[i].class;

        if (own == SG_BENIGN || (class != SG_BENIGN && own != class))
            continue;
        stops[count++] = attempt->flows_to_stop ? (float)attempt->flows_to_stop : INFINITY;
        stopped += attempt->flows_to_stop > 0;
        if (attempt->late_packets)
            shares[long_ones++] = (float)attempt->late_dropped / (float)attempt->late_packets;
        if (attempt->first_class < 0)
            continue;
        alerted++;
        named += !strcmp(model->classes[attempt->first_class].name, labels->classes[own]);
        slowest = fmin(slowest, attempt->packets_a_second);
    }
    return json_pack("{s:s,s:I,s:I,s:I,s:I,s:o,s:o,s:o}", "class",
                     class ? labels->classes[class] : "all", "captures", (json_int_t)count,
                     "alerted", alerted, "named", named, "stopped", stopped, "median_flows_to_stop",
                     real_or_null(class ? sg_quantile(stops, count, 0.5) : NAN),
                     "median_late_dropped",
                     real_or_null(long_ones && class ? sg_quantile(shares, long_ones, 0.5) : NAN),
                     "slowest_packets_a_second", real_or_null(slowest));
}

static json_t *benign_json(const struct sg_labels *labels, const struct sg_attempt *attempts)
{
    json_int_t captures = 0, alerted = 0, harmed = 0, flows = 0, flagged = 0, dropped = 0;

    for (size_t i = 0; i < labels->count; i++) {
        if (labels->items[i].class != SG_BENIGN)
            continue;
        captures++;
        alerted += attempts[i].alerts > 0;
        harmed += attempts[i].responses || attempts[i].dropped;
        flows += (json_int_t)attempts[i].flows;
        flagged += (json_int_t)attempts[i].flagged;
        dropped += (json_int_t)attempts[i].dropped;
    }
    return json_pack("{s:I,s:I,s:I,s:I,s:I,s:I}", "captures", captures, "alerted", alerted,
                     "blocked_or_dropped", harmed, "flows", flows, "flagged", flagged, "dropped",
                     dropped);
}

json_t *sg_results_json(const struct sg_labels *labels, const struct sg_live_model *model,
                        const struct sg_attempt *attempts)
{
    json_t *attacks = json_array(), *captures = json_array();

    for (unsigned class = 1; class <= labels->class_count; class ++)
        json_array_append_new(attacks,
                              attacks_json(labels, model, attempts, class % labels->class_count));
    for (size_t i = 0; i < labels->count; i++)
        json_array_append_new(captures,
                              capture_json(labels, &labels->items[i], model, &attempts[i]));
    return json_pack("{s:o,s:o,s:o}", "attacks", attacks, "benign", benign_json(labels, attempts),
                     "captures", captures);
}
