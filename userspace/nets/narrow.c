#include "nets/narrow.h"

#include <stdint.h>
#include <string.h>
#include <sys/param.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "base/memory.h"
#include "nets/blas.h"

#define MAX_WEIGHTS 8192 /* 32 KB */
#define LANES 8
#define TILE_VECTORS 8 /* of sums, kept in registers */
#define TILE (TILE_VECTORS * LANES)
#define MASK_BITS 64

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

struct sg_narrow {
    size_t units, fan_in;
    size_t stride;   /* vectors for all units: a power of two, or whole tiles */
    vector *columns; /* a line of weights for each input, then the biases; within `memory` */
    char memory[];
};

struct sg_narrow *sg_narrow_new(const float *weights, const float *biases, size_t units,
                                size_t fan_in)
{
    size_t stride = 1;

    if (!units || units * fan_in > MAX_WEIGHTS)
        return NULL;
    while (stride * LANES < units)
        stride += MIN(stride, TILE_VECTORS);

    struct sg_narrow *narrow =
        sg_alloc(1, sizeof(*narrow) + ((fan_in + 1) * stride + 1) * sizeof(vector));

    *narrow = (struct sg_narrow){units, fan_in, stride,
                                 (vector *)roundup((uintptr_t)narrow->memory, sizeof(vector))};
    for (size_t k = 0; k < fan_in + (biases != NULL); k++)
        for (size_t unit = 0; unit < units; unit++)
            narrow->columns[k * stride + unit / LANES][unit % LANES] =
                k < fan_in ? weights[unit * fan_in + k] : biases[unit];
    return narrow;
}

void sg_narrow_cleanup(struct sg_narrow **narrow)
{
    free(*narrow);
    *narrow = NULL;
}

/* A bit for each of up to MASK_BITS values that is not zero. */
static inline uint64_t nonzero(const float *x, size_t count)
{
    uint64_t mask = 0;
    size_t k = 0;

#ifdef __SSE__
    for (; k + 4 <= count; k += 4)
        mask |= (uint64_t)_mm_movemask_ps(_mm_cmpneq_ps(_mm_loadu_ps(x + k), _mm_setzero_ps()))
                << k;
#endif
    for (; k < count; k++)
        mask |= (uint64_t)(x[k] != 0) << k;
    return mask;
}

/* Inlined with a constant number of vectors, the sums become registers. */
static inline __attribute__((always_inline)) void
run_tile(const struct sg_narrow *narrow, size_t vectors, size_t first, const float *x, float *y)
{
    const size_t stride = narrow->stride, units = MIN(narrow->units - first, vectors * LANES);
    const vector *columns = narrow->columns + first / LANES;
    vector sums[TILE_VECTORS];
    float results[TILE];

#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; v++)
        sums[v] = columns[narrow->fan_in * stride + v];
    for (size_t base = 0; base < narrow->fan_in; base += MASK_BITS) {
        uint64_t mask = nonzero(x + base, MIN(narrow->fan_in - base, MASK_BITS));

        for (; mask; mask &= mask - 1) {
            const size_t k = base + (size_t)__builtin_ctzll(mask);

#pragma GCC unroll 8
            for (size_t v = 0; v < vectors; v++)
                sums[v] += x[k] * columns[k * stride + v];
        }
    }

    float *to = units == vectors * LANES ? y + first : results;

#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; v++) {
        const vector sum = sums[v];

        memcpy(to + v * LANES, &sum, sizeof(sum));
    }
    if (to == results)
        memcpy(y + first, results, units * sizeof(*y));
}

SG_VECTORISED void sg_narrow_forward(const struct sg_narrow *narrow, size_t count, const float *x,
                                     float *y)
{
    for (; count > 0; count--, x += narrow->fan_in, y += narrow->units) {
        if (narrow->stride == 1)
            run_tile(narrow, 1, 0, x, y);
        else if (narrow->stride == 2)
            run_tile(narrow, 2, 0, x, y);
        else if (narrow->stride == 4)
            run_tile(narrow, 4, 0, x, y);
        else
            for (size_t first = 0; first < narrow->units; first += TILE)
                run_tile(narrow, TILE_VECTORS, first, x, y);
    }
}
