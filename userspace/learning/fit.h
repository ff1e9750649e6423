/* Trains the four models of the cascade on rows. */
#pragma once

#include "learning/rows.h"

/* Of each class, for the Siamese net to compare with. */
#define SG_STORED_EXAMPLES 24

struct sg_fitted {
    struct sg_live_model *model;
    struct sg_bytes trees; /* b-XGBoost as JSON */
};

void sg_fitted_cleanup(struct sg_fitted *fitted);

/* Uses the rows of the captures for which `used` is set (NULL: all). The levels are left at 0. */
int sg_fit_cascade(const struct sg_labels *labels, const struct sg_live_rows *rows,
                   const bool *used, uint64_t seed, struct sg_fitted *out);

/* The rows scaled for the nets, for the caller to free. */
float *sg_live_rows_for_nets(const struct sg_live_rows *rows);

/*
 * Sorts the values, and gives the one that this share of the others lie below; 0 if there are none.
 */
float sg_quantile(float *values, size_t count, double share);
