/* Trains and tests: on a second table, on rows held out, or fold by fold. */
#pragma once

#include "evaluation/metrics.h"
#include "methods/table_model.h"
#include "tables/table.h"

/* Past this, each fold costs a training and adds nothing. */
#define SG_MAX_FOLDS 100

/* Starts zeroed, and needs its cleanup after a failure too. */
struct sg_trial {
    struct sg_outcome outcome;    /* of all rows that were tested */
    struct sg_table_model *model; /* the last one trained */
    json_t *folds;                /* each fold's metrics */
    double training_seconds;
};

void sg_trial_cleanup(struct sg_trial *trial);

/* Trains on all rows, which get the model's codes, and tests on none. */
int sg_trial_train(const struct sg_recipe *recipe, struct sg_table *table, struct sg_trial *trial);

/* Tests on `share` of the rows after training on the others. */
int sg_trial_split(const struct sg_recipe *recipe, const struct sg_table *table, double share,
                   struct sg_trial *trial);

int sg_trial_folds(const struct sg_recipe *recipe, const struct sg_table *table, size_t folds,
                   struct sg_trial *trial);

/*
 * Tests trial->model on a file. The label's column and normal's label may be NULL: as in training.
 */
int sg_trial_test(const char *path, const char *label, const char *normal, struct sg_trial *trial);

/* The metrics, with the method, its seed and settings, for the caller to release. */
json_t *sg_trial_results(const struct sg_trial *trial);
