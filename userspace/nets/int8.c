#include "nets/int8.h"

#include <float.h>
#include <math.h>

#include "nets/blas.h"
#include "nets/int8_kernels.h"

/* With fewer inputs, converting costs what the integers save. */
#define MIN_INPUTS 128
/* Rows at a time: their inputs, sums and a block of weights stay in the nearest caches. */
#define ROWS 64
#define CACHE_LINE 64

struct sg_int8 {
    const struct sg_int8_kernel *kernel;
    size_t fan_in, depth, units;
    const float *biases;
    float *steps, *totals; /* a unit's weight for the integer 1, and the sum of its weights */
    void *memory;
    int8_t *weights; /* within `memory`, aligned */
    uint8_t *inputs; /* ROWS x depth */
    float lows[ROWS], input_steps[ROWS];
    int32_t sums[ROWS * SG_INT8_PANEL];
};

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* The finest step with which the unit's weights fit 8 bits, and its spans' sums 16. */
static float weight_step(const float *weights, size_t count)
{
    /* Rounding adds up to a half to each of the SG_INT8_SPAN / 2 weights of a sum. */
    const float room = SG_INT8_MAX_TOTAL - SG_INT8_SPAN / 4.0f - 1;
    float step = FLT_MIN;

    for (size_t first = 0; first < count; first += SG_INT8_SPAN) {
        float totals[2][2] = {0};

        for (size_t k = first; k < first + SG_INT8_SPAN && k < count; k++) {
            float *total = &totals[k % SG_INT8_QUAD / 2][weights[k] < 0], size = fabsf(weights[k]);

            *total += size;
            step = size > step * INT8_MAX ? size / INT8_MAX : step;
            step = *total > step * room ? *total / room : step;
        }
    }
    return step;
}

SG_VECTORISED static void convert_unit(struct sg_int8 *dense, size_t unit, const float *weights)
{
    const float step = weight_step(weights, dense->fan_in);
    long total = 0;

    for (size_t k = 0; k < dense->fan_in; k++) {
        long whole = lrintf(weights[k] / step);

        dense->weights[sg_int8_place(unit, k, dense->depth)] = (int8_t)whole;
        total += whole;
    }
    dense->steps[unit] = step;
    dense->totals[unit] = step * (float)total;
}

struct sg_int8 *sg_int8_new(const struct sg_layer *layer)
{
    const struct sg_int8_kernel *kernel = sg_int8_kernels;

    while (kernel->name && !kernel->supported())
        kernel++;
    if (!kernel->name || layer->fan_in < MIN_INPUTS || layer->units < SG_INT8_PANEL)
        return NULL;

    struct sg_int8 *dense = sg_alloc(1, sizeof(*dense));

    dense->kernel = kernel;
    dense->fan_in = layer->fan_in;
    dense->depth = round_up(layer->fan_in, SG_INT8_SPAN);
    dense->units = layer->units;
    dense->biases = sg_layer_biases(layer);
    dense->steps = sg_alloc(dense->units, sizeof(float));
    dense->totals = sg_alloc(dense->units, sizeof(float));
    dense->memory = sg_alloc(round_up(dense->units, SG_INT8_PANEL) * dense->depth + CACHE_LINE, 1);
    dense->weights = (int8_t *)round_up((uintptr_t)dense->memory, CACHE_LINE);
    dense->inputs = sg_alloc(ROWS, dense->depth);
    for (size_t unit = 0; unit < dense->units; unit++)
        convert_unit(dense, unit, layer->weights + unit * layer->fan_in);
    return dense;
}

void sg_int8_free(struct sg_int8 *dense)
{
    if (!dense)
        return;
    free(dense->steps);
    free(dense->totals);
    free(dense->memory);
    free(dense->inputs);
    free(dense);
}

SG_VECTORISED static void convert_row(struct sg_int8 *dense, size_t row, const float *restrict x)
{
    const size_t count = dense->fan_in;
    uint8_t *restrict inputs = dense->inputs + row * dense->depth;
    float low = x[0], high = x[0];

#pragma omp simd reduction(min : low) reduction(max : high)
    for (size_t k = 0; k < count; k++) {
        low = x[k] < low ? x[k] : low;
        high = x[k] > high ? x[k] : high;
    }

    const float step = (high - low) / SG_INT8_MAX_INPUT + FLT_MIN, inverse = 1 / step;

    for (size_t k = 0; k < count; k++) {
        /* Adding 2^23 rounds, and leaves the integer in the low bits; a NaN does no harm. */
        union {
            float value;
            uint32_t bits;
        } level = {(x[k] - low) * inverse + 0x1p23f};

        inputs[k] = (uint8_t)level.bits;
    }
    dense->lows[row] = low;
    dense->input_steps[row] = step;
}

SG_VECTORISED static void convert_sums(const struct sg_int8 *dense, size_t count, size_t first,
                                       float *y)
{
    const size_t units =
        dense->units - first < SG_INT8_PANEL ? dense->units - first : SG_INT8_PANEL;
    const float *steps = dense->steps + first, *totals = dense->totals + first;
    const float *biases = dense->biases + first;

    for (size_t row = 0; row < count; row++, y += dense->units) {
        const int32_t *sums = dense->sums + row * SG_INT8_PANEL;
        const float low = dense->lows[row], step = dense->input_steps[row];

#pragma omp simd
        for (size_t i = 0; i < units; i++)
            y[first + i] = (float)sums[i] * step * steps[i] + (low * totals[i] + biases[i]);
    }
}

void sg_int8_forward(struct sg_int8 *dense, size_t count, const float *x, float *y)
{
    for (size_t done = 0; done < count; done += ROWS) {
        size_t part = count - done < ROWS ? count - done : ROWS;

        for (size_t row = 0; row < part; row++)
            convert_row(dense, row, x + (done + row) * dense->fan_in);
        for (size_t first = 0; first < dense->units; first += SG_INT8_PANEL) {
            dense->kernel->multiply(dense->inputs, part, dense->depth,
                                    dense->weights + first * dense->depth, dense->sums);
            convert_sums(dense, part, first, y + done * dense->units);
        }
    }
}
