/* The rows that a model is to score, from a CSV file with a header. */
#pragma once

#include "compiler/ensemble.h"

/* All rows are checked before the first is scored, so all are held: this is 256 MiB. */
#define SG_ROWS_MAX_VALUES (1U << 26)
/* That many values with all their digits. */
#define SG_ROWS_MAX_BYTES (2UL << 30)

/* Starts zeroed. */
struct sg_rows {
    float *values; /* row by row, in the order of the model's features; NaN is missing */
    size_t count;
    size_t empty; /* rows with every value missing */
};

void sg_rows_cleanup(struct sg_rows *rows);

/*
 * If the header has all of the model's feature names, those columns are read and others ignored.
 * Otherwise the columns must be exactly the features, in order.
 */
int sg_rows_read(const char *path, const struct sg_ensemble *ensemble, struct sg_rows *out);
