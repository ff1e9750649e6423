/* Layers that treat each value on its own: activations, dropout and a residual block's sum. */
#include <string.h>

#include "nets/blas.h"
#include "nets/layer.h"

static void keep_shape(struct sg_layer *layer)
{
    layer->out = layer->in;
}

SG_VECTORISED static void relu_forward(struct sg_layer *layer, size_t count,
                                       struct sg_random *random)
{
    const float *x = layer->x;
    float *y = layer->values;

    (void)random;
    for (size_t i = 0; i < count * layer->outputs; i++)
        y[i] = x[i] > 0 ? x[i] : 0;
}

SG_VECTORISED static void relu_backward(struct sg_layer *layer, size_t count, const float *dy,
                                        float *dx)
{
    const float *y = layer->y;

    for (size_t i = 0; i < count * layer->outputs; i++) {
        float passed = dy[i];

        dx[i] = y[i] > 0 ? passed : 0;
    }
}

SG_VECTORISED static void tanh_forward(struct sg_layer *layer, size_t count,
                                       struct sg_random *random)
{
    const float *x = layer->x;
    float *y = layer->values;

    (void)random;
    for (size_t i = 0; i < count * layer->outputs; i++)
        y[i] = sg_tanh(x[i]);
}

SG_VECTORISED static void tanh_backward(struct sg_layer *layer, size_t count, const float *dy,
                                        float *dx)
{
    const float *y = layer->y;

    for (size_t i = 0; i < count * layer->outputs; i++)
        dx[i] = dy[i] * (1 - y[i] * y[i]);
}

/* The mask is a hash of the position, so the backward pass recomputes it and nothing is stored. */
SG_VECTORISED static void apply_mask(struct sg_layer *layer, size_t count, const float *from,
                                     float *to)
{
    uint32_t dropped = (uint32_t)((double)layer->plan.rate * 0x1p32), key = layer->noise;
    float scale = 1 / (1 - layer->plan.rate);

    for (size_t i = 0; i < count * layer->outputs; i++) {
        uint32_t hash = key;
        float kept = from[i] * scale;

        key += 0x9e3779b9;
        hash = (hash ^ (hash >> 16)) * 0x85ebca6b;
        hash = (hash ^ (hash >> 13)) * 0xc2b2ae35;
        to[i] = hash < dropped ? 0 : kept;
    }
}

static void dropout_forward(struct sg_layer *layer, size_t count, struct sg_random *random)
{
    if (!random) {
        layer->y = layer->x;
        return;
    }
    layer->noise = (uint32_t)sg_random_next(random);
    apply_mask(layer, count, layer->x, layer->values);
}

SG_VECTORISED static void add_forward(struct sg_layer *layer, size_t count,
                                      struct sg_random *random)
{
    const float *x = layer->x, *shortcut = (layer - layer->plan.size)->x;
    float *y = layer->values;

    (void)random;
    for (size_t i = 0; i < count * layer->outputs; i++)
        y[i] = x[i] + shortcut[i];
}

/*
 * The sum's values have served by now; they keep the gradient until the shortcut's start needs it.
 */
static void add_backward(struct sg_layer *layer, size_t count, const float *dy, float *dx)
{
    memcpy(dx, dy, count * layer->outputs * sizeof(*dy));
    memcpy(layer->values, dy, count * layer->outputs * sizeof(*dy));
}

const struct sg_layer_type sg_relu_layer = {"relu", keep_shape, NULL, relu_forward, relu_backward};
const struct sg_layer_type sg_tanh_layer = {"tanh", keep_shape, NULL, tanh_forward, tanh_backward};
const struct sg_layer_type sg_dropout_layer = {"dropout", keep_shape, NULL, dropout_forward,
                                               apply_mask};
const struct sg_layer_type sg_add_layer = {"add", keep_shape, NULL, add_forward, add_backward};
