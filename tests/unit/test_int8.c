/* Dense layers in 8-bit integers against plain sums and against fp32. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "nets/classifier.h"
#include "nets/int8.h"
#include "nets/int8_kernels.h"
#include "nets/siamese.h"
#include "tests/support/blobs.h"

#define ROWS 7
#define DEPTH (3 * SG_INT8_SPAN)

static void check_kernel(const struct sg_int8_kernel *kernel)
{
    static int8_t panel[SG_INT8_PANEL * DEPTH];
    static uint8_t inputs[ROWS * DEPTH];
    static int32_t sums[ROWS * SG_INT8_PANEL];
    const int most = SG_INT8_MAX_TOTAL / (SG_INT8_SPAN / 2);
    struct sg_random random = {1};

    for (size_t i = 0; i < SG_COUNT(panel); i++)
        panel[i] = (int8_t)((int)sg_random_below(&random, 2 * most + 1) - most);
    for (size_t i = 0; i < SG_COUNT(inputs); i++)
        inputs[i] = sg_random_below(&random, SG_INT8_MAX_INPUT + 1);
    kernel->multiply(inputs, ROWS, DEPTH, panel, sums);
    for (size_t i = 0; i < SG_COUNT(sums); i++) {
        int32_t sum = 0;

        for (size_t k = 0; k < DEPTH; k++)
            sum += inputs[i / SG_INT8_PANEL * DEPTH + k] *
                   panel[sg_int8_place(i % SG_INT8_PANEL, k, DEPTH)];
        assert_int_equal(sums[i], sum);
    }
}

static void every_kernel_that_this_cpu_runs_is_exact(void **state)
{
    bool any = false;

    (void)state;
    for (const struct sg_int8_kernel *kernel = sg_int8_kernels; kernel->name; kernel++) {
        if (kernel->supported()) {
            check_kernel(kernel);
            any = true;
        }
    }
    if (!any)
        skip();
}

/* The worst case for 16 bits: weights of one size and sign, and every input but one at its top. */
static void sums_never_overflow(void **state)
{
    enum {
        INPUTS = 150,
        UNITS = 70
    };
    SG_AUTO(sg_net) struct sg_net *net = NULL;
    float x[INPUTS] = {0}, y[UNITS];

    (void)state;
    assert_int_equal(sg_classifier_new(INPUTS, &(struct sg_dense_stack){0}, UNITS, 1, &net), 0);
    for (size_t i = 0; i < INPUTS * UNITS; i++)
        net->weights[i] = floorf((float)i / INPUTS) - 35;
    for (size_t i = 1; i < INPUTS; i++)
        x[i] = 1;

    struct sg_int8 *dense = sg_int8_new(net->layers);

    if (!dense) {
        sg_net_free(SG_TAKE(net));
        skip();
    }
    sg_int8_forward(dense, 1, x, y);
    sg_int8_free(dense);
    for (int unit = 0; unit < UNITS; unit++)
        assert_true(fabsf(y[unit] - (float)(unit - 35) * (INPUTS - 1)) <=
                    0.04f * INPUTS * (float)abs(unit - 35));
}

/* Scores stay near, and those that come out within `close` of each other are fp32's own. */
static void expect_near(const float *exact, const float *quick, float close)
{
    size_t changed = 0;

    for (size_t i = 0; i < 2 * SG_BLOB_ROWS; i += 2) {
        assert_true(fabsf(exact[i] - quick[i]) <
                    (fabsf(quick[i] - quick[i + 1]) < close ? 1e-4f : 0.05f));
        changed += (exact[i] < exact[i + 1]) != (quick[i] < quick[i + 1]);
    }
    assert_in_range(changed, 0, SG_BLOB_ROWS / 50);
}

/* The nets learn two classes and are shown twelve, so most rows lie between. */
static void verdicts_keep_to_fp32(void **state)
{
    static const struct sg_dense_stack hidden = {{200, 130, 70}, .tanh = true};
    static float exact[2 * SG_BLOB_ROWS], quick[2 * SG_BLOB_ROWS];
    static struct sg_blobs blobs;
    const struct sg_schedule schedule = {1, 32, .anneal = true};
    struct sg_samples samples = sg_blobs_make(&blobs, 2, 1);
    SG_AUTO(sg_siamese) struct sg_siamese *siamese = NULL;
    SG_AUTO(sg_net) struct sg_net *net = NULL;

    (void)state;
    assert_int_equal(sg_classifier_new(SG_BLOB_WIDTH, &hidden, 2, 1, &net), 0);
    assert_int_equal(sg_siamese_new(SG_BLOB_WIDTH, &hidden, 8, 1, &siamese), 0);
    assert_int_equal(sg_classifier_train(net, &samples, &schedule), 0);
    assert_int_equal(sg_siamese_train(siamese, &samples, &schedule, 4), 0);
    samples = sg_blobs_make(&blobs, SG_BLOB_WIDTH, 2);
    sg_classifier_predict(net, samples.rows, samples.count, exact);
    sg_net_use_int8(net, true);
    sg_classifier_predict(net, samples.rows, samples.count, quick);
    expect_near(exact, quick, 0.015f);
    if (net->quick)
        assert_memory_not_equal(exact, quick, sizeof(exact));
    sg_siamese_distances(siamese, samples.rows, samples.count, exact);
    sg_net_use_int8(sg_siamese_twin(siamese), true);
    sg_siamese_distances(siamese, samples.rows, samples.count, quick);
    expect_near(exact, quick, 0.001f);
    samples = sg_blobs_make(&blobs, 2, 1);
    assert_int_equal(sg_classifier_train(net, &samples, &schedule), 0);
    assert_false(net->quick);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_that_this_cpu_runs_is_exact),
        cmocka_unit_test(sums_never_overflow),
        cmocka_unit_test(verdicts_keep_to_fp32),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
