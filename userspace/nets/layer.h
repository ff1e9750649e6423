/* Inside a net: what each kind of layer implements, and the passes through all of them. */
#pragma once

#include "base/random.h"
#include "nets/narrow.h"
#include "nets/net.h"
#include "nets/safetensors.h"

struct sg_layer {
    struct sg_layer_plan plan;
    struct sg_shape in, out;
    size_t inputs, outputs; /* values a row */

    /* `units` rows of `fan_in` weights, then `units` biases; and their gradients likewise. */
    size_t units, fan_in;
    float *weights, *gradients;
    /* Saved but not trained: batch norm's running means, then its variances. */
    size_t state_size;
    float *state;
    size_t batches; /* that it has taken in */

    struct sg_narrow *narrow; /* a small dense layer's copy for running, made when first needed */
    struct sg_int8 *int8;     /* a quicker copy of a dense layer, or NULL */

    size_t scratch_size;
    float *scratch;
    float *values;      /* room for the output of a batch */
    const float *x, *y; /* the input and the output of the latest pass */
    uint32_t noise;     /* dropout's key in the latest pass */
};

struct sg_layer_type {
    const char *name;
    /* Sets the output's shape and the sizes, from the plan and the input's shape. */
    void (*measure)(struct sg_layer *layer);
    /* Gives the weights and the state their first values. Optional. */
    void (*initialise)(struct sg_layer *layer, struct sg_random *random);
    /* From x to values. `random` is NULL except in training. */
    void (*forward)(struct sg_layer *layer, size_t count, struct sg_random *random);
    /* From the output's gradient to the weights' and to the input's, which may be unwanted. */
    void (*backward)(struct sg_layer *layer, size_t count, const float *dy, float *dx);
};

extern const struct sg_layer_type sg_dense_layer, sg_relu_layer, sg_tanh_layer, sg_dropout_layer,
    sg_conv_layer, sg_batch_norm_layer, sg_add_layer, sg_max_pool_layer, sg_average_pool_layer;
extern const struct sg_layer_type *const sg_layer_types[SG_LAYER_KINDS];

struct sg_net {
    unsigned count;
    struct sg_layer *layers;
    size_t weight_count, row_values; /* of all layers together */
    size_t widest;                   /* of their inputs */
    float *weights;
    float *values; /* the layers' outputs for a batch */
    float *flow;   /* gradients on their way back: two batches of the widest layer */
    size_t value_capacity, flow_capacity;
    bool quick; /* some layer has its int8 */
    float *losses;
    size_t epochs, loss_capacity;
};

/* tanh within 1e-5, in a form that vectorises: nine terms of Lambert's continued fraction. */
static inline float sg_tanh(float value)
{
    const float limit = 6.29f; /* where the fraction reaches 1 */
    float above = value > -limit ? value : -limit, x = above < limit ? above : limit, s = x * x;

    return x * (34459425.0f + s * (4729725 + s * (135135 + s * (990 + s)))) /
           (34459425.0f + s * (16216200 + s * (945945 + s * (13860 + s * 45))));
}

static inline float *sg_layer_biases(const struct sg_layer *layer)
{
    return layer->weights + layer->units * layer->fan_in;
}

/* What dense and convolution layers share: y = x W' + b, for `count` rows of fan_in values. */
void sg_affine_initialise(struct sg_layer *layer, struct sg_random *random);
void sg_affine_forward(const struct sg_layer *layer, size_t count, const float *x, float *y);
/* Adds to the layer's gradients, which sg_affine_clear() resets. */
void sg_affine_backward(struct sg_layer *layer, size_t count, const float *x, const float *dy,
                        float *dx);
void sg_affine_clear(struct sg_layer *layer);

/* A net whose weights are all zero, after checking the plan. */
int sg_net_build(const struct sg_net_plan *plan, struct sg_net **out);

/* Like sg_net_run(), but through the layers that sg_net_use_int8() has converted. */
void sg_net_run_quick(struct sg_net *net, const float *rows, size_t count, float *outputs);

/*
 * Whether a verdict on such results is too close to trust: the second best of `classes` scores is
 * within `gap` of the best, which is the highest or, with `sign` -1, the lowest.
 */
bool sg_net_close_call(const struct sg_net *net, const float *scores, size_t classes, float sign,
                       float gap);

/* The last layer's output in fp32, valid until the next pass. */
const float *sg_net_forward(struct sg_net *net, const float *rows, size_t count,
                            struct sg_random *random);

/* After a training pass: fills weight_count gradients from the gradient of the outputs. */
void sg_net_backward(struct sg_net *net, size_t count, const float *dy, float *gradients);

/* A net among other tensors of one file. */
void sg_net_pack(const struct sg_net *net, struct sg_tensors *tensors);
int sg_net_unpack(const struct sg_tensors *tensors, struct sg_net **out);
