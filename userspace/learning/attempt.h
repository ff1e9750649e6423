/* One capture through the whole gateway, and what came of it. */
#pragma once

#include "cascade/engine.h"
#include "learning/rows.h"

/* A flood's first packets pass before anything can know it for one. */
#define SG_FLOOD_GRACE 200

struct sg_attempt {
    /* Of a benign capture: the sums over all of its cuts. */
    size_t flows, flagged; /* flagged: checkpoints with a positive score, before any folding */
    size_t alerts, responses, dropped;
    /* The highest evidence that a block on each footing must lie above. */
    float peaks[SG_MAX_CLASSES][SG_SUBJECT_COUNT][SG_FOOTING_COUNT];
    float whole_peak; /* the highest of all, in the capture as it is */

    /* Of an attack capture, about its labelled flows. */
    int first_class;                   /* in the model, of the first alert; -1 if there was none */
    size_t flows_to_stop;              /* begun by the first response; 0 if there was none */
    size_t late_packets, late_dropped; /* after SG_FLOOD_GRACE */
    double flows_a_second, packets_a_second;
};

/* Plays an attack capture as it is, and a benign one also with each of enum sg_cut's losses. */
void sg_attempt_capture(struct sg_live_model *model, const struct sg_policy_settings *settings,
                        const struct sg_label *label, const struct sg_trace *trace,
                        struct sg_attempt *out);
