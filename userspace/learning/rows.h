/* Training rows: the features of checkpoints, as the data path computes them on captures. */
#pragma once

#include "learning/variants.h"

/* Enough for one capture, and quick to clear. */
extern const struct sg_sizes sg_capture_sizes;

/* The rates that a plain threshold rule may use. */
#define SG_RATE_COUNT 8
extern const enum sg_feature sg_rate_features[SG_RATE_COUNT];

struct sg_live_rows {
    float *values;      /* count x SG_FEATURE_COUNT */
    uint32_t *classes;  /* of the labels */
    uint32_t *captures; /* index of the label */
    size_t count, capacity;
};

void sg_live_rows_cleanup(struct sg_live_rows *rows);

void sg_live_rows_add(struct sg_live_rows *rows, const float *values, uint32_t class,
                      uint32_t capture);

typedef void sg_checkpoint_handler(void *context, const struct sg_event *event,
                                   const struct sg_played *played);

/* Runs a variant through the data path, with nothing dropped, and hands over every checkpoint. */
void sg_checkpoints_of(const struct sg_trace *trace, const struct sg_variant *variant,
                       sg_checkpoint_handler *handler, void *context);

/* Added to the class of a row that can teach an attack's name, but not yet that it is one. */
#define SG_TOO_EARLY 0x100

/*
 * The class that a checkpoint should be trained as, or -1 if its flow has no label, or the
 * attack does not show in its view.
 */
int sg_class_of_checkpoint(const struct sg_labels *labels, const struct sg_label *label,
                           const struct sg_event *event, const struct sg_played *played);

/*
 * Adds a sample of each capture's checkpoints, in several variants. Captures are mixed only with
 * others of the same of `folds` (NULL: with any). `peaks` (if not NULL) receives
 * SG_RATE_COUNT values for each capture: the highest rates of its labelled flows.
 */
int sg_live_rows_collect(const struct sg_labels *labels, const unsigned *folds, uint64_t seed,
                         struct sg_live_rows *rows, float *peaks);
