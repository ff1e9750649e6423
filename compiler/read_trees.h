/* The part of the model reader that reads the trees. Private to it. */
#pragma once

#include "compiler/document.h"
#include "compiler/ensemble.h"

/* A parameter, which XGBoost writes as a string, that must be a whole number in [min, max]. */
int sg_read_parameter(const struct sg_value *object, const char *path, uint32_t min, uint32_t max,
                      uint32_t *out);

/* The array at `path`, which must have `count` numbers, for the caller to free(). */
int sg_read_column(const struct sg_value *object, const char *path, uint32_t count, double **out);

/* Whether `number` is a whole number in [0, count). */
static inline bool sg_is_index(double number, uint32_t count)
{
    return number >= 0 && number < count && number == (uint32_t)number;
}

/* Adds the trees of a booster's `model`. The ensemble owns their memory, even after a failure. */
int sg_read_trees(const struct sg_value *model, struct sg_ensemble *ensemble);
