/* Sorting floats, and searching sorted ones. None may be NaN. */
#pragma once

#include <stddef.h>

/* For qsort(): smallest first. */
static inline int sg_compare_floats(const void *a, const void *b)
{
    float left = *(const float *)a, right = *(const float *)b;

    return (left > right) - (left < right);
}

/* How many of the sorted values are below `value`. */
static inline size_t sg_count_below(const float *sorted, size_t count, float value)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = low + (count - low) / 2;

        if (sorted[middle] < value)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
