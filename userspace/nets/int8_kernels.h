/*
 * Integer matrix products for wide dense layers. All kernels give the same, exact sums.
 *
 * They are not oneDNN's, because on AVX2 it widens every product to 32 bits at once, which at best
 * doubles fp32's rate, and for a single row is no faster than fp32. Here the weights are scaled so
 * that SG_INT8_SPAN inputs can be summed in 16 bits first.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SG_INT8_MAX_INPUT 127
/*
 * A panel of weights is [blocks][depth / SG_INT8_QUAD][SG_INT8_BLOCK outputs][SG_INT8_QUAD inputs].
 */
#define SG_INT8_QUAD 4
#define SG_INT8_BLOCK 16
#define SG_INT8_PANEL 64
/*
 * The depth is a multiple of this. Within a span, the first two inputs of every quad share a 16-bit
 * sum, and so do the last two. The positive weights of such a sum total at most SG_INT8_MAX_TOTAL,
 * and so do the negative.
 */
#define SG_INT8_SPAN 32
#define SG_INT8_MAX_TOTAL (INT16_MAX / SG_INT8_MAX_INPUT)

struct sg_int8_kernel {
    const char *name;
    bool (*supported)(void);
    /* From count x depth inputs and one panel, fills count x SG_INT8_PANEL sums. */
    void (*multiply)(const uint8_t *inputs, size_t count, size_t depth, const int8_t *panel,
                     int32_t *sums);
};

/* The fastest first, up to one without a name. */
extern const struct sg_int8_kernel sg_int8_kernels[];

static inline size_t sg_int8_place(size_t output, size_t input, size_t depth)
{
    return (output / SG_INT8_BLOCK * depth + input / SG_INT8_QUAD * SG_INT8_QUAD) * SG_INT8_BLOCK +
           output % SG_INT8_BLOCK * SG_INT8_QUAD + input % SG_INT8_QUAD;
}
