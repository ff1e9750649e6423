/*
 * Pooling: the largest of each 2 x 2 square (a ragged edge counts too), and the mean of an image.
 */
#include <string.h>

#include "nets/blas.h"
#include "nets/layer.h"

#define CORNERS 4

static void max_measure(struct sg_layer *layer)
{
    layer->out = (struct sg_shape){(layer->in.height + 1) / 2, (layer->in.width + 1) / 2,
                                   layer->in.channels};
}

/* Where the square of output pixel `pixel` of the batch lies. At an edge, corners coincide. */
static void find_square(const struct sg_layer *layer, size_t pixel, size_t corners[CORNERS])
{
    const struct sg_shape in = layer->in, out = layer->out;
    size_t x = pixel % out.width * 2, y = pixel / out.width % out.height * 2;
    size_t image = pixel / out.width / out.height;
    size_t right = x + 1 < in.width ? in.channels : 0;
    size_t down = y + 1 < in.height ? (size_t)in.width * in.channels : 0;

    corners[0] = image * layer->inputs + (y * in.width + x) * in.channels;
    corners[1] = corners[0] + right;
    corners[2] = corners[0] + down;
    corners[3] = corners[0] + down + right;
}

static inline float larger(float a, float b)
{
    return a > b ? a : b;
}

SG_VECTORISED static void max_forward(struct sg_layer *layer, size_t count,
                                      struct sg_random *random)
{
    const size_t channels = layer->in.channels;
    const float *x = layer->x;
    size_t at[CORNERS];

    (void)random;
    for (size_t pixel = 0; pixel < count * layer->outputs / channels; pixel++) {
        float *y = layer->values + pixel * channels;

        find_square(layer, pixel, at);
#pragma omp simd
        for (size_t c = 0; c < channels; c++)
            y[c] = larger(larger(x[at[0] + c], x[at[1] + c]), larger(x[at[2] + c], x[at[3] + c]));
    }
}

/* The first corner that holds the maximum takes the gradient. */
SG_VECTORISED static void max_backward(struct sg_layer *layer, size_t count, const float *dy,
                                       float *dx)
{
    const size_t channels = layer->in.channels;
    const float *x = layer->x;
    size_t at[CORNERS];

    for (size_t pixel = 0; pixel < count * layer->outputs / channels; pixel++) {
        const float *y = layer->y + pixel * channels, *gradient = dy + pixel * channels;

        find_square(layer, pixel, at);
#pragma omp simd
        for (size_t c = 0; c < channels; c++) {
            float first = x[at[0] + c] == y[c] ? 1 : 0;
            float second = x[at[1] + c] == y[c] ? 1 - first : 0;
            float third = x[at[2] + c] == y[c] ? 1 - first - second : 0;

            /* Last to first, so that the earlier of two coinciding corners wins. */
            dx[at[3] + c] = (1 - first - second - third) * gradient[c];
            dx[at[2] + c] = third * gradient[c];
            dx[at[1] + c] = second * gradient[c];
            dx[at[0] + c] = first * gradient[c];
        }
    }
}

static void average_measure(struct sg_layer *layer)
{
    layer->out = (struct sg_shape){1, 1, layer->in.channels};
}

SG_VECTORISED static void average_forward(struct sg_layer *layer, size_t count,
                                          struct sg_random *random)
{
    const size_t channels = layer->outputs;
    const float share = (float)channels / (float)layer->inputs, *x = layer->x;

    (void)random;
    memset(layer->values, 0, count * channels * sizeof(float));
    for (float *y = layer->values; y < layer->values + count * channels; y += channels)
        for (const float *end = x + layer->inputs; x < end; x += channels)
            for (size_t c = 0; c < channels; c++)
                y[c] += share * x[c];
}

SG_VECTORISED static void average_backward(struct sg_layer *layer, size_t count, const float *dy,
                                           float *dx)
{
    const size_t channels = layer->outputs;
    const float share = (float)channels / (float)layer->inputs;

    for (size_t row = 0; row < count; row++)
        for (const float *end = dx + layer->inputs; dx < end; dx += channels)
            for (size_t c = 0; c < channels; c++)
                dx[c] = share * dy[row * channels + c];
}

const struct sg_layer_type sg_max_pool_layer = {"max-pool", max_measure, NULL, max_forward,
                                                max_backward};
const struct sg_layer_type sg_average_pool_layer = {"average-pool", average_measure, NULL,
                                                    average_forward, average_backward};
