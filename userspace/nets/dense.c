/* The dense layer. */
#include <math.h>
#include <string.h>

#include "nets/blas.h"
#include "nets/layer.h"

/* Uniform with variance 1 / fan_in, which keeps a signal's size through tanh; biases stay zero. */
void sg_affine_initialise(struct sg_layer *layer, struct sg_random *random)
{
    double bound = sqrt(3 / (double)layer->fan_in);

    for (size_t i = 0; i < layer->units * layer->fan_in; i++)
        layer->weights[i] = (float)(bound * (2 * sg_random_unit(random) - 1));
}

void sg_affine_forward(const struct sg_layer *layer, size_t count, const float *x, float *y)
{
    for (size_t row = 0; row < count; row++)
        memcpy(y + row * layer->units, sg_layer_biases(layer), layer->units * sizeof(*y));
    sg_product(SG_TRANSPOSE_B | SG_ACCUMULATE, count, layer->units, layer->fan_in, x,
               layer->weights, y);
}

SG_VECTORISED static void add_rows(const float *restrict rows, size_t count, size_t width,
                                   float *restrict sums)
{
    for (size_t row = 0; row < count; row++)
        for (size_t i = 0; i < width; i++)
            sums[i] += rows[row * width + i];
}

void sg_affine_clear(struct sg_layer *layer)
{
    memset(layer->gradients, 0, layer->units * (layer->fan_in + 1) * sizeof(float));
}

void sg_affine_backward(struct sg_layer *layer, size_t count, const float *x, const float *dy,
                        float *dx)
{
    sg_product(SG_TRANSPOSE_A | SG_ACCUMULATE, layer->units, layer->fan_in, count, dy, x,
               layer->gradients);
    add_rows(dy, count, layer->units, layer->gradients + layer->units * layer->fan_in);
    if (dx)
        sg_product(0, count, layer->fan_in, layer->units, dy, layer->weights, dx);
}

static void measure(struct sg_layer *layer)
{
    layer->out = (struct sg_shape){1, 1, layer->plan.size};
    layer->units = layer->plan.size;
    layer->fan_in = layer->inputs;
}

static void forward(struct sg_layer *layer, size_t count, struct sg_random *random)
{
    if (random)
        sg_narrow_cleanup(&layer->narrow); /* the weights are about to change */
    else if (!layer->narrow)
        layer->narrow =
            sg_narrow_new(layer->weights, sg_layer_biases(layer), layer->units, layer->fan_in);
    if (layer->narrow)
        sg_narrow_forward(layer->narrow, count, layer->x, layer->values);
    else
        sg_affine_forward(layer, count, layer->x, layer->values);
}

static void backward(struct sg_layer *layer, size_t count, const float *dy, float *dx)
{
    sg_affine_clear(layer);
    sg_affine_backward(layer, count, layer->x, dy, dx);
}

const struct sg_layer_type sg_dense_layer = {"dense", measure, sg_affine_initialise, forward,
                                             backward};
