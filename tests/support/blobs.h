/* Labelled rows that any working learner can tell apart. */
#pragma once

#include "model/samples.h"

#define SG_BLOB_ROWS 600
#define SG_BLOB_WIDTH 12

struct sg_blobs {
    float rows[SG_BLOB_ROWS * SG_BLOB_WIDTH];
    uint32_t labels[SG_BLOB_ROWS];
};

/* Noise in [0, 0.3), and 0.7 more in the column of the row's class. Row i has class i mod classes.
 */
struct sg_samples sg_blobs_make(struct sg_blobs *blobs, unsigned classes, uint64_t seed);

/* The rows whose own class has the highest of `classes` scores, or with `sign` -1, the lowest. */
size_t sg_blobs_hits(const struct sg_samples *samples, const float *scores, float sign);
