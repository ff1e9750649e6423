/* Random trees in XGBoost's JSON, for shapes that would take long to train. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "compiler/ensemble.h"

/* Thresholds are multiples of a half, from just under 0 up to this. */
#define SG_RANDOM_FOREST_RANGE 100

struct sg_forest_recipe {
    uint32_t trees, depth, features;
    double
        split_chance; /* of each node above `depth`: 1 makes full trees. One path always splits. */
    uint64_t seed;
};

/* Writes a binary model whose features are named f0, f1 and so on. */
void sg_random_forest_write(FILE *out, const struct sg_forest_recipe *recipe);

/* The same model, read. */
struct sg_ensemble *sg_random_forest(const struct sg_forest_recipe *recipe);
