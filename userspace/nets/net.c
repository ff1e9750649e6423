#include "nets/net.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "nets/blas.h"
#include "nets/int8.h"

/* Rows a pass when running: enough to spread the cost of OpenBLAS copying the weights. */
#define RUN_ROWS 256
/* Integer layers copy none, and gain more from values that stay in the cache. */
#define QUICK_ROWS 64
/* And values a pass, over all layers together, which bounds a running net's memory to 8 MB. */
#define RUN_VALUES (2UL << 20)
/* Values a row over all layers together. Three residual blocks on 14 x 14 x 64 have 350,000. */
#define MAX_VALUES (1UL << 20)

const struct sg_layer_type *const sg_layer_types[SG_LAYER_KINDS] = {
    [SG_LAYER_DENSE] = &sg_dense_layer,
    [SG_LAYER_RELU] = &sg_relu_layer,
    [SG_LAYER_TANH] = &sg_tanh_layer,
    [SG_LAYER_DROPOUT] = &sg_dropout_layer,
    [SG_LAYER_CONV] = &sg_conv_layer,
    [SG_LAYER_BATCH_NORM] = &sg_batch_norm_layer,
    [SG_LAYER_ADD] = &sg_add_layer,
    [SG_LAYER_MAX_POOL] = &sg_max_pool_layer,
    [SG_LAYER_AVERAGE_POOL] = &sg_average_pool_layer,
};

void sg_net_plan_add(struct sg_net_plan *plan, struct sg_layer_plan layer)
{
    if (plan->count < SG_NET_MAX_LAYERS)
        plan->layers[plan->count] = layer;
    plan->count++;
}

struct sg_net_plan sg_net_plan_dense(size_t inputs, const struct sg_dense_stack *hidden,
                                     unsigned outputs)
{
    struct sg_net_plan plan = {.input = {1, 1, inputs < UINT32_MAX ? inputs : UINT32_MAX}};
    enum sg_layer_kind activation = hidden->tanh ? SG_LAYER_TANH : SG_LAYER_RELU;

    if (hidden->input_dropout != 0)
        sg_net_plan_add(&plan,
                        (struct sg_layer_plan){SG_LAYER_DROPOUT, .rate = hidden->input_dropout});
    for (unsigned i = 0; i < SG_MAX_HIDDEN && hidden->widths[i]; i++) {
        sg_net_plan_add(&plan, (struct sg_layer_plan){SG_LAYER_DENSE, .size = hidden->widths[i]});
        sg_net_plan_add(&plan, (struct sg_layer_plan){.kind = activation});
        if (hidden->dropout != 0)
            sg_net_plan_add(&plan,
                            (struct sg_layer_plan){SG_LAYER_DROPOUT, .rate = hidden->dropout});
    }
    sg_net_plan_add(&plan, (struct sg_layer_plan){SG_LAYER_DENSE, .size = outputs});
    return plan;
}

static int shape_size(struct sg_shape shape, size_t *out)
{
    double size = (double)shape.height * shape.width * shape.channels;

    if (size < 1 || size > SG_NET_MAX_WIDTH)
        return sg_fail(EINVAL, "a net cannot have a layer of %.0f values; choose 1 to %d", size,
                       SG_NET_MAX_WIDTH);
    *out = (size_t)size;
    return 0;
}

static int measure_layer(struct sg_layer *layer, unsigned index)
{
    const struct sg_layer_plan *plan = &layer->plan;
    int result = shape_size(layer->in, &layer->inputs);

    if (result)
        return result;
    if (plan->kind >= SG_LAYER_KINDS)
        return sg_fail(EINVAL, "layer %u is of an unknown kind; upgrade siamgate", index + 1);
    if (!(plan->rate >= 0 && plan->rate < 1))
        return sg_fail(EINVAL, "dropout cannot be %g; choose from 0 to below 1", plan->rate);
    if (plan->kind == SG_LAYER_ADD &&
        (!plan->size || plan->size > index ||
         memcmp(&(layer - plan->size)->in, &layer->in, sizeof(layer->in)) != 0))
        return sg_fail(EINVAL,
                       "the shortcut to layer %u does not start at a layer of its shape; "
                       "correct the net's plan",
                       index + 1);
    sg_layer_types[plan->kind]->measure(layer);
    return shape_size(layer->out, &layer->outputs);
}

static size_t weight_count(const struct sg_layer *layer)
{
    return layer->units * (layer->fan_in + 1);
}

static int measure(struct sg_net *net, const struct sg_net_plan *plan)
{
    for (unsigned i = 0; i < net->count; i++) {
        struct sg_layer *layer = &net->layers[i];

        layer->plan = plan->layers[i];
        layer->in = i ? layer[-1].out : plan->input;

        int result = measure_layer(layer, i);

        if (result)
            return result;
        net->weight_count += weight_count(layer);
        net->row_values += layer->outputs;
        net->widest = layer->inputs > net->widest ? layer->inputs : net->widest;
    }
    if (net->weight_count > SG_NET_MAX_WEIGHTS || net->row_values > MAX_VALUES)
        return sg_fail(EFBIG,
                       "the net passes the limit of %lu weights or %lu values a row; choose "
                       "narrower layers",
                       SG_NET_MAX_WEIGHTS, MAX_VALUES);
    return 0;
}

int sg_net_build(const struct sg_net_plan *plan, struct sg_net **out)
{
    SG_AUTO(sg_net) struct sg_net *net = sg_alloc(1, sizeof(*net));

    if (!plan->count || plan->count > SG_NET_MAX_LAYERS)
        return sg_fail(EINVAL, "a net cannot have %u layers; choose 1 to %d", plan->count,
                       SG_NET_MAX_LAYERS);
    net->count = plan->count;
    net->layers = sg_alloc(net->count, sizeof(*net->layers));

    int result = measure(net, plan) ?: sg_blas_load();

    if (result)
        return result;

    float *weights = net->weights = sg_alloc(net->weight_count, sizeof(float));

    for (struct sg_layer *layer = net->layers; layer < net->layers + net->count; layer++) {
        layer->weights = weights;
        layer->state = sg_alloc(layer->state_size, sizeof(float));
        layer->scratch = sg_alloc(layer->scratch_size, sizeof(float));
        weights += weight_count(layer);
    }
    *out = SG_TAKE(net);
    return 0;
}

/*
 * Weights behind dropout start smaller. Otherwise its noise alone keeps a Siamese net's unlike
 * pairs apart, and training stalls with the embedding collapsed.
 */
static void shrink(struct sg_layer *layer, float factor)
{
    for (size_t i = 0; i < weight_count(layer); i++)
        layer->weights[i] *= factor;
}

int sg_net_new(const struct sg_net_plan *plan, uint64_t seed, struct sg_net **out)
{
    struct sg_random random = {seed};
    int result = sg_net_build(plan, out);

    for (unsigned i = 0; !result && i < plan->count; i++) {
        const struct sg_layer_type *type = sg_layer_types[plan->layers[i].kind];

        if (type->initialise)
            type->initialise(&(*out)->layers[i], &random);
        if (i && plan->layers[i - 1].kind == SG_LAYER_DROPOUT)
            shrink(&(*out)->layers[i], 1 - plan->layers[i - 1].rate);
    }
    return result;
}

void sg_net_free(struct sg_net *net)
{
    if (!net)
        return;
    for (unsigned i = 0; i < net->count; i++) {
        free(net->layers[i].state);
        free(net->layers[i].scratch);
        sg_int8_free(net->layers[i].int8);
        sg_narrow_cleanup(&net->layers[i].narrow);
    }
    free(net->layers);
    free(net->weights);
    free(net->values);
    free(net->flow);
    free(net->losses);
    free(net);
}

size_t sg_net_inputs(const struct sg_net *net)
{
    return net->layers[0].inputs;
}

size_t sg_net_outputs(const struct sg_net *net)
{
    return net->layers[net->count - 1].outputs;
}

const float *sg_net_losses(const struct sg_net *net, size_t *epochs)
{
    *epochs = net->epochs;
    return net->losses;
}

static const float *forward(struct sg_net *net, const float *rows, size_t count,
                            struct sg_random *random, bool quick)
{
    float *values = net->values =
        sg_grow(net->values, &net->value_capacity, count * net->row_values, sizeof(float));

    for (struct sg_layer *layer = net->layers; layer < net->layers + net->count; layer++) {
        layer->x = rows;
        layer->y = layer->values = values;
        if (quick && layer->int8)
            sg_int8_forward(layer->int8, count, rows, values);
        else
            sg_layer_types[layer->plan.kind]->forward(layer, count, random);
        rows = layer->y;
        values += count * layer->outputs;
    }
    return rows;
}

const float *sg_net_forward(struct sg_net *net, const float *rows, size_t count,
                            struct sg_random *random)
{
    return forward(net, rows, count, random, false);
}

/* Adds the gradients of the shortcuts that start at the input of layer `index`. */
SG_VECTORISED static void join_shortcuts(const struct sg_net *net, unsigned index, size_t count,
                                         float *dx)
{
    for (unsigned later = index + 1; later < net->count; later++) {
        const struct sg_layer *sum = &net->layers[later];

        if (sum->plan.kind == SG_LAYER_ADD && later - sum->plan.size == index)
            for (size_t i = 0; i < count * sum->outputs; i++)
                dx[i] += sum->values[i];
    }
}

void sg_net_backward(struct sg_net *net, size_t count, const float *dy, float *gradients)
{
    unsigned first = 0; /* nothing before the first weights needs a gradient */

    while (first < net->count && !net->layers[first].units)
        first++;
    net->flow = sg_grow(net->flow, &net->flow_capacity, 2 * count * net->widest, sizeof(float));
    for (unsigned i = net->count; i-- > first;) {
        struct sg_layer *layer = &net->layers[i];
        float *dx = i > first ? net->flow + i % 2 * count * net->widest : NULL;

        layer->gradients = gradients + (layer->weights - net->weights);
        sg_layer_types[layer->plan.kind]->backward(layer, count, dy, dx);
        if (dx)
            join_shortcuts(net, i, count, dx);
        dy = dx;
    }
}

static void run(struct sg_net *net, const float *rows, size_t count, bool quick, float *outputs)
{
    size_t fitting = RUN_VALUES / net->row_values, wanted = quick ? QUICK_ROWS : RUN_ROWS;
    size_t most = fitting < wanted ? fitting : wanted;
    size_t inputs = sg_net_inputs(net), width = sg_net_outputs(net);

    for (size_t first = 0; first < count; first += most) {
        size_t part = count - first < most ? count - first : most;

        memcpy(outputs + first * width, forward(net, rows + first * inputs, part, NULL, quick),
               part * width * sizeof(*outputs));
    }
}

void sg_net_run(struct sg_net *net, const float *rows, size_t count, float *outputs)
{
    run(net, rows, count, false, outputs);
}

void sg_net_run_quick(struct sg_net *net, const float *rows, size_t count, float *outputs)
{
    run(net, rows, count, net->quick, outputs);
}

/* The first weights stay in fp32: a row's features differ in scale by orders of magnitude. */
void sg_net_use_int8(struct sg_net *net, bool wanted)
{
    bool first = true;

    net->quick = false;
    for (struct sg_layer *layer = net->layers; layer < net->layers + net->count; layer++) {
        sg_int8_free(layer->int8);
        layer->int8 =
            wanted && !first && layer->plan.kind == SG_LAYER_DENSE ? sg_int8_new(layer) : NULL;
        net->quick |= layer->int8 != NULL;
        first = first && !layer->units;
    }
}

bool sg_net_close_call(const struct sg_net *net, const float *scores, size_t classes, float sign,
                       float gap)
{
    float best = -INFINITY, second = -INFINITY;

    for (size_t i = 0; net->quick && i < classes; i++) {
        second = fmaxf(second, fminf(best, sign * scores[i]));
        best = fmaxf(best, sign * scores[i]);
    }
    return net->quick && best - second < gap;
}
