#pragma once

#include <math.h>
#include <stddef.h>

/* Turns one row of margins into probabilities. */
static inline void sg_softmax(float *values, size_t classes)
{
    float top = values[0], sum = 0;

    for (size_t c = 1; c < classes; c++)
        top = values[c] > top ? values[c] : top;
    for (size_t c = 0; c < classes; c++) {
        values[c] = expf(values[c] - top);
        sum += values[c];
    }
    for (size_t c = 0; c < classes; c++)
        values[c] /= sum;
}
