/* How well predictions match labels. Definitions are scikit-learn's; an undefined ratio is 0. */
#pragma once

#include "methods/method.h"

/* Starts zeroed. */
struct sg_outcome {
    size_t rows;
    uint32_t *truth;
    struct sg_prediction *predictions;
    struct sg_schema names;    /* of the classes */
    const char *const *stages; /* SG_MAX_STAGES names, as in a method; or NULL */
    double seconds;            /* that predicting took */
};

void sg_outcome_cleanup(struct sg_outcome *outcome);

/* Leaves two classes: normal and attack. */
void sg_outcome_merge_attacks(struct sg_outcome *outcome);

/* The rows whose score is at least some threshold. */
struct sg_operating_point {
    size_t normal, attacks;
};

/*
 * A point for each distinct score, from no rows to all, for the caller to free. ROC and
 * precision-recall curves follow from them.
 */
struct sg_operating_point *sg_operating_points(const struct sg_outcome *outcome, size_t *count);

/* All metrics, as docs/tables.md lists them, for the caller to release. */
json_t *sg_metrics(const struct sg_outcome *outcome);

/* A number from a JSON object by a dotted path, such as "binary.mcc"; NaN if there is none. */
double sg_metric(const json_t *metrics, const char *path);
