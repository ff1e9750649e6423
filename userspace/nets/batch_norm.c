/* Batch normalisation of each channel. Its weights are the scales, and its biases the shifts. */
#include <math.h>
#include <string.h>

#include "nets/blas.h"
#include "nets/layer.h"

#define EPSILON 1e-5f
#define MOMENTUM 0.1f /* a batch's share in the running statistics */

/* The scratch space holds these, a value a channel. */
enum {
    MEAN,
    INVERSE_DEVIATION,
    STATISTICS
};

static void measure(struct sg_layer *layer)
{
    layer->out = layer->in;
    layer->units = layer->in.channels;
    layer->fan_in = 1;
    layer->state_size = 2 * layer->units;
    layer->scratch_size = STATISTICS * layer->units;
}

static void initialise(struct sg_layer *layer, struct sg_random *random)
{
    (void)random;
    for (size_t c = 0; c < layer->units; c++)
        layer->weights[c] = layer->state[layer->units + c] = 1;
}

SG_VECTORISED static void moments(const float *restrict x, size_t points, size_t channels,
                                  float *restrict mean, float *restrict variance)
{
    float share = 1 / (float)points;

    memset(mean, 0, channels * sizeof(*mean));
    memset(variance, 0, channels * sizeof(*variance));
    for (const float *point = x; point < x + points * channels; point += channels)
        for (size_t c = 0; c < channels; c++)
            mean[c] += point[c] * share;
    for (const float *point = x; point < x + points * channels; point += channels)
        for (size_t c = 0; c < channels; c++)
            variance[c] += (point[c] - mean[c]) * (point[c] - mean[c]) * share;
}

SG_VECTORISED static void forward(struct sg_layer *layer, size_t count, struct sg_random *random)
{
    const size_t channels = layer->units, total = count * layer->inputs;
    const float *scale = layer->weights, *shift = sg_layer_biases(layer), *x = layer->x;
    float *mean = layer->scratch, *inverse = mean + INVERSE_DEVIATION * channels;
    float *y = layer->values;

    if (random) {
        /* The first batches count for more, so that no trace of the starting values remains. */
        float share = fmaxf(MOMENTUM, 1 / (float)++layer->batches);

        moments(x, total / channels, channels, mean, inverse);
        for (size_t i = 0; i < layer->state_size; i++)
            layer->state[i] += share * (layer->scratch[i] - layer->state[i]);
    } else {
        memcpy(layer->scratch, layer->state, layer->state_size * sizeof(float));
    }
    for (size_t c = 0; c < channels; c++)
        inverse[c] = 1 / sqrtf(fabsf(inverse[c]) + EPSILON);
    for (size_t at = 0; at < total; at += channels) {
#pragma omp simd
        for (size_t c = 0; c < channels; c++)
            y[at + c] = (x[at + c] - mean[c]) * inverse[c] * scale[c] + shift[c];
    }
}

SG_VECTORISED static void backward(struct sg_layer *layer, size_t count, const float *dy, float *dx)
{
    const size_t channels = layer->units, total = count * layer->inputs;
    const float *mean = layer->scratch, *inverse = mean + INVERSE_DEVIATION * channels;
    const float *scale = layer->weights, *x = layer->x, share = (float)channels / (float)total;
    float *dscale = layer->gradients, *dshift = dscale + channels;

    sg_affine_clear(layer);
    for (size_t at = 0; at < total; at += channels) {
#pragma omp simd
        for (size_t c = 0; c < channels; c++) {
            dscale[c] += dy[at + c] * (x[at + c] - mean[c]) * inverse[c];
            dshift[c] += dy[at + c];
        }
    }
    for (size_t at = 0; dx && at < total; at += channels) {
#pragma omp simd
        for (size_t c = 0; c < channels; c++) {
            float normal = (x[at + c] - mean[c]) * inverse[c];

            dx[at + c] =
                scale[c] * inverse[c] * (dy[at + c] - share * (dshift[c] + normal * dscale[c]));
        }
    }
}

const struct sg_layer_type sg_batch_norm_layer = {"batch-norm", measure, initialise, forward,
                                                  backward};
