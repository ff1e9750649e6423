/* Every layer's and loss's gradient against finite differences. */
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "nets/layer.h"
#include "nets/loss.h"

#define ROWS 6
#define OUTPUTS 3
#define STEP 2e-3f

static const uint32_t labels[ROWS] = {0, 1, 2, 2, 1, 0};
static const float weights[ROWS] = {1, 0.5f, 2, 1, 0, 1.5f};
static const struct sg_pair pairs[] = {{0, 5, true}, {2, 3, true}, {0, 1, false}, {4, 3, false}};

/* A negative gamma stands for contrastive loss. The same seed gives dropout the same mask. */
static double loss_of(struct sg_net *net, const float *rows, float gamma, float *gradient)
{
    const float *outputs = sg_net_forward(net, rows, ROWS, &(struct sg_random){7});

    if (gamma < 0)
        return sg_contrastive_loss(outputs, ROWS, OUTPUTS, pairs, SG_COUNT(pairs), 3, gradient);
    return sg_focal_loss(outputs, ROWS, OUTPUTS, labels, weights, gamma, gradient);
}

/* A step may carry a ReLU or a maximum over its corner; the slope on the other side then holds. */
static void check(const struct sg_net_plan *plan, float gamma)
{
    SG_AUTO(sg_net) struct sg_net *net = NULL;
    struct sg_random random = {3};
    float dy[ROWS * OUTPUTS];
    double error = 0, size = 0;

    assert_int_equal(sg_net_new(plan, 1, &net), 0);

    SG_AUTO(free) float *rows = sg_alloc(ROWS * sg_net_inputs(net), sizeof(float));
    SG_AUTO(free) float *gradients = sg_alloc(net->weight_count, sizeof(float));

    for (size_t i = 0; i < ROWS * sg_net_inputs(net); i++)
        rows[i] = (float)(2 * sg_random_unit(&random) - 1);
    for (size_t i = 0; i < net->weight_count; i++)
        net->weights[i] += (float)(0.2 * sg_random_unit(&random) - 0.1);

    const double level = loss_of(net, rows, gamma, dy);

    sg_net_backward(net, ROWS, dy, gradients);
    for (size_t i = 0; i < net->weight_count; i++) {
        float weight = net->weights[i];

        net->weights[i] = weight + STEP;
        double right = (loss_of(net, rows, gamma, dy) - level) / STEP - gradients[i];

        net->weights[i] = weight - STEP;
        double left = (level - loss_of(net, rows, gamma, dy)) / STEP - gradients[i];

        error += pow(fmin(fabs(left + right) / 2, fmin(fabs(left), fabs(right))), 2);
        size += pow(gradients[i], 2);
        net->weights[i] = weight;
    }
    assert_true(size > 1e-4);
    assert_true(sqrt(error / size) < 0.01);
}

static void dense_stacks_under_each_loss(void **state)
{
    static const float gammas[] = {0, 0.5f, 2, -1};

    (void)state;
    for (size_t i = 0; i < 2 * SG_COUNT(gammas); i++) {
        struct sg_dense_stack hidden = {{19, 9}, .tanh = i % 2, .dropout = 0.25f};
        struct sg_net_plan plan = sg_net_plan_dense(5, &hidden, OUTPUTS);

        check(&plan, gammas[i / 2]);
    }
}

static void convolution_and_pooling(void **state)
{
    static const struct sg_shape shapes[] = {{4, 4, 1}, {5, 3, 2}, {1, 7, 1}, {1, 1, 3}};

    (void)state;
    for (size_t i = 0; i < SG_COUNT(shapes); i++)
        check(&(struct sg_net_plan){shapes[i],
                                    5,
                                    {{SG_LAYER_CONV, .size = 3},
                                     {.kind = SG_LAYER_TANH},
                                     {SG_LAYER_CONV, .size = 2},
                                     {.kind = SG_LAYER_MAX_POOL},
                                     {SG_LAYER_DENSE, .size = OUTPUTS}}},
              0);
}

/* So large that the batch is convolved in several parts. */
static void residual_blocks_with_batch_norm(void **state)
{
    struct sg_net_plan plan = {{20, 20, 1}, 1, {{SG_LAYER_CONV, .size = 4}}};

    (void)state;
    for (int block = 0; block < 2; block++) {
        sg_net_plan_add(&plan, (struct sg_layer_plan){SG_LAYER_CONV, .size = 4});
        sg_net_plan_add(&plan, (struct sg_layer_plan){.kind = SG_LAYER_BATCH_NORM});
        sg_net_plan_add(&plan, (struct sg_layer_plan){.kind = SG_LAYER_TANH});
        sg_net_plan_add(&plan, (struct sg_layer_plan){SG_LAYER_ADD, .size = 3});
    }
    sg_net_plan_add(&plan, (struct sg_layer_plan){.kind = SG_LAYER_AVERAGE_POOL});
    sg_net_plan_add(&plan, (struct sg_layer_plan){SG_LAYER_DENSE, .size = OUTPUTS});
    check(&plan, 2);
}

/* With a kernel of ones, each pixel is the sum of its neighbourhood. */
static void convolution_pads_with_zeros(void **state)
{
    static const float image[] = {1, 2, 3, 4, 5, 6}, sums[] = {12, 21, 16, 12, 21, 16};
    SG_AUTO(sg_net) struct sg_net *net = NULL;
    float out[6];

    (void)state;
    assert_int_equal(
        sg_net_build(&(struct sg_net_plan){{2, 3, 1}, 1, {{SG_LAYER_CONV, .size = 1}}}, &net), 0);
    for (size_t i = 0; i < 9; i++)
        net->weights[i] = 1;
    sg_net_run(net, image, 1, out);
    assert_memory_equal(out, sums, sizeof(sums));
}

static void tanh_is_close_everywhere(void **state)
{
    (void)state;
    for (int i = -2000; i <= 2000; i++)
        assert_true(fabs(sg_tanh((float)i / 100) - tanh(i / 100.0)) < 1e-5);
    assert_true(fabsf(sg_tanh(INFINITY) - 1) < 1e-5f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dense_stacks_under_each_loss),
        cmocka_unit_test(convolution_and_pooling),
        cmocka_unit_test(residual_blocks_with_batch_norm),
        cmocka_unit_test(convolution_pads_with_zeros),
        cmocka_unit_test(tanh_is_close_everywhere),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
