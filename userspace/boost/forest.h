/* Scores checked trees without libxgboost, whose cost a call and a row is several times higher. */
#pragma once

#include "compiler/ensemble.h"

struct sg_forest;

/* Fails for categorical splits. The ensemble is not needed afterwards. */
int sg_forest_new(const struct sg_ensemble *ensemble, struct sg_forest **out);
void sg_forest_free(struct sg_forest *forest);
SG_DEFINE_AUTO(sg_forest)

/* Fills output_count margins for each of `count` rows of feature_count values. */
void sg_forest_margins(struct sg_forest *forest, const float *rows, size_t count, float *margins);
