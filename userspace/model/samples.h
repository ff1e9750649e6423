/* What trees and nets learn from. Nothing here is owned. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct sg_samples {
    const float *rows; /* count x width, a row after a row */
    size_t count, width;
    const uint32_t *labels; /* each below `classes` */
    unsigned classes;
    const float *weights; /* one a row, not negative; NULL for equal weights */
};

/* Fails unless there are rows, two classes or more, labels in range and usable weights. */
int sg_samples_check(const struct sg_samples *samples);
