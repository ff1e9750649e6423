/*
 * Cross-validation on captures. A model is always too sure of what it was trained on, so the levels
 * of evidence come from benign captures that the scoring model had not seen.
 */
#pragma once

#include "learning/attempt.h"
#include "learning/commands.h"
#include "learning/fit.h"

struct sg_study {
    const struct sg_labels *labels;
    uint64_t seed;
    double false_alarms; /* the share of benign captures that may raise an alert */
    struct sg_live_rows rows;
    float *rates; /* SG_RATE_COUNT peaks for each capture */

    unsigned fold_count;
    unsigned *folds; /* of each capture */
    struct sg_fitted fitted[SG_MAX_CAPTURE_FOLDS];
};

void sg_study_cleanup(struct sg_study *study);

/*
 * Reads the captures, deals their groups (or kinds of attack) into folds, and trains a model
 * without each fold. Captures too few to be dealt so make one fold, whose model has seen them all.
 */
int sg_study_begin(struct sg_study *study, unsigned folds, bool by_kind);

/* Plays each capture on the model that lacks its fold. `attempts` has room for each. */
int sg_study_test(struct sg_study *study, enum sg_stage last, struct sg_attempt *attempts);

/* Trains on all captures, with levels from all folds. */
int sg_study_conclude(struct sg_study *study, struct sg_fitted *out);

/* Plays each capture on one model. */
int sg_test_model(const struct sg_labels *labels, struct sg_live_model *model,
                  struct sg_attempt *attempts);
