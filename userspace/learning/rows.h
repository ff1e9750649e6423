/* Training rows: the features of checkpoints, as the data path computes them on captures. */
#pragma once

#include "learning/checkpoints.h"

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

/*
 * Adds a sample of each capture's checkpoints, in several variants. Captures are mixed only with
 * others of the same of `folds` (NULL: with any). `peaks` (if not NULL) receives
 * SG_RATE_COUNT values for each capture: the highest rates of its labelled flows.
 */
int sg_live_rows_collect(const struct sg_labels *labels, const unsigned *folds, uint64_t seed,
                         struct sg_live_rows *rows, float *peaks);
