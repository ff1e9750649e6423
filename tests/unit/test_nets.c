/* Classifiers and Siamese nets: what they learn, and their files. */
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"
#include "nets/classifier.h"
#include "nets/layer.h"
#include "nets/siamese.h"
#include "tests/support/blobs.h"

#define CLASSES 4

static const struct sg_dense_stack hidden = {{24, 16}, .dropout = 0.1f};
static const struct sg_schedule schedule = {8, 32, 0.01f, .anneal = true, .seed = 5};
static struct sg_blobs blobs;
static float scores[SG_BLOB_ROWS * CLASSES], others[SG_BLOB_ROWS * CLASSES];

static struct sg_net *trained_classifier(const struct sg_samples *samples, uint64_t seed)
{
    struct sg_net *net;

    assert_int_equal(sg_classifier_new(SG_BLOB_WIDTH, &hidden, samples->classes, seed, &net), 0);
    assert_int_equal(sg_classifier_train(net, samples, &schedule), 0);
    return net;
}

static void a_classifier_learns_and_repeats_with_its_seed(void **state)
{
    struct sg_samples samples = sg_blobs_make(&blobs, CLASSES, 1);
    SG_AUTO(sg_net) struct sg_net *net = trained_classifier(&samples, 1);
    SG_AUTO(sg_net) struct sg_net *again = trained_classifier(&samples, 1);
    SG_AUTO(sg_net) struct sg_net *other = trained_classifier(&samples, 2);

    (void)state;
    samples = sg_blobs_make(&blobs, CLASSES, 2);
    sg_classifier_predict(net, samples.rows, samples.count, scores);
    assert_int_equal(sg_blobs_hits(&samples, scores, 1), SG_BLOB_ROWS);
    sg_classifier_predict(again, samples.rows, samples.count, others);
    assert_memory_equal(scores, others, sizeof(scores));
    sg_classifier_predict(other, samples.rows, samples.count, others);
    assert_memory_not_equal(scores, others, sizeof(scores));
    sg_classifier_predict(net, samples.rows + 299 * SG_BLOB_WIDTH, 1, others);
    assert_float_equal(others[3], scores[299 * CLASSES + 3], 1e-5);
}

static void weights_set_the_odds_of_rows_that_look_alike(void **state)
{
    static float weights[SG_BLOB_ROWS];
    struct sg_samples samples = sg_blobs_make(&blobs, 2, 1);

    (void)state;
    memset(blobs.rows, 0, sizeof(blobs.rows));
    for (size_t row = 0; row < SG_BLOB_ROWS; row++)
        weights[row] = blobs.labels[row] ? 400 : 100;
    samples.weights = weights;

    SG_AUTO(sg_net) struct sg_net *net = NULL;

    assert_int_equal(sg_classifier_new(SG_BLOB_WIDTH, &hidden, 2, 1, &net), 0);
    assert_int_equal(
        sg_classifier_train(net, &samples, &(struct sg_schedule){20, 32, 0.02f, .anneal = true}),
        0);
    sg_classifier_predict(net, samples.rows, 1, scores);
    assert_float_equal(scores[1], 0.8, 0.02);
}

static void a_loaded_classifier_trains_on(void **state)
{
    struct sg_samples samples = sg_blobs_make(&blobs, CLASSES, 1);
    SG_AUTO(sg_folder) struct sg_folder *folder = sg_folder_new("test");
    SG_AUTO(sg_net) struct sg_net *net = trained_classifier(&samples, 1), *loaded = NULL;
    size_t epochs;

    (void)state;
    assert_int_equal(sg_net_save(net, folder, "net"), 0);
    assert_int_equal(sg_net_load(folder, "net", &loaded), 0);
    sg_classifier_predict(net, samples.rows, samples.count, scores);
    sg_classifier_predict(loaded, samples.rows, samples.count, others);
    assert_memory_equal(scores, others, sizeof(scores));
    assert_int_equal(sg_classifier_train(loaded, &samples, &(struct sg_schedule){.epochs = 1}), 0);

    const float *losses = sg_net_losses(loaded, &epochs);

    assert_int_equal(epochs, schedule.epochs + 1);
    assert_true(losses[schedule.epochs] < losses[0] / 10);
}

/* Small layers run by a path of their own, which training does not take. */
static void running_equals_the_training_pass(void **state)
{
    static const unsigned sides[] = {1, 3, 8, 13, 16, 31, 64, 70, 130};
    static float rows[3 * 130], outputs[3 * 130];
    struct sg_random random = {1};

    (void)state;
    for (size_t i = 0; i < SG_COUNT(rows); i++)
        rows[i] = sg_random_below(&random, 2) ? (float)sg_random_unit(&random) - 0.5f : 0;
    for (size_t i = 0; i < SG_COUNT(sides) * SG_COUNT(sides); i++) {
        unsigned inputs = sides[i / SG_COUNT(sides)], units = sides[i % SG_COUNT(sides)];
        SG_AUTO(sg_net) struct sg_net *net = NULL;

        assert_int_equal(sg_classifier_new(inputs, &(struct sg_dense_stack){0}, units, i, &net), 0);
        for (int change = 0; change < 2; change++) {
            sg_layer_biases(net->layers)[units - 1] += 1;
            sg_net_run(net, rows, 3, outputs);

            const float *expected = sg_net_forward(net, rows, 3, &random);

            for (size_t k = 0; k < 3 * units; k++)
                assert_true(fabsf(outputs[k] - expected[k]) < 1e-5f);
        }
    }
}

static void bad_plans_and_rows_are_refused(void **state)
{
    static const struct sg_net_plan plans[] = {
        {{1, 1, 4}, 0, {{0}}},
        {{1, 1, 0}, 1, {{SG_LAYER_DENSE, .size = 2}}},
        {{1, 1, 4}, 1, {{SG_LAYER_DENSE, .size = 0}}},
        {{1, 1, 60000}, 1, {{SG_LAYER_DENSE, .size = 60000}}},
        {{1, 1, 4}, 1, {{SG_LAYER_DROPOUT, .rate = 1}}},
        {{1, 1, 4}, 1, {{SG_LAYER_ADD, .size = 1}}},
        {{1, 1, 4}, 2, {{SG_LAYER_DENSE, .size = 5}, {SG_LAYER_ADD, .size = 1}}},
    };
    struct sg_samples samples = sg_blobs_make(&blobs, 2, 1);
    SG_AUTO(sg_net) struct sg_net *net = NULL;

    (void)state;
    for (size_t i = 0; i < SG_COUNT(plans); i++)
        assert_true(sg_net_new(&plans[i], 1, &net) < 0 && !net);
    net = trained_classifier(&samples, 1);
    samples.classes = 3;
    assert_int_equal(sg_classifier_train(net, &samples, &schedule), -EINVAL);
    samples.classes = 2;
    blobs.rows[100] = NAN;
    assert_int_equal(sg_classifier_train(net, &samples, &schedule), -EDOM);
}

static void a_siamese_net_takes_a_new_class_from_five_examples(void **state)
{
    struct sg_samples samples = sg_blobs_make(&blobs, CLASSES - 1, 1);
    SG_AUTO(sg_folder) struct sg_folder *folder = sg_folder_new("test");
    SG_AUTO(sg_siamese) struct sg_siamese *siamese = NULL, *loaded = NULL;

    (void)state;
    assert_int_equal(sg_siamese_new(SG_BLOB_WIDTH, &hidden, 8, 1, &siamese), 0);
    assert_int_equal(sg_siamese_train(siamese, &samples, &schedule, 6), 0);
    samples = sg_blobs_make(&blobs, CLASSES, 2);
    assert_int_equal(sg_siamese_add(siamese, CLASSES, samples.rows, 1, 1), -EINVAL);
    for (size_t row = CLASSES - 1; row < 5 * CLASSES; row += CLASSES)
        assert_int_equal(
            sg_siamese_add(siamese, CLASSES - 1, samples.rows + row * SG_BLOB_WIDTH, 1, 1), 0);
    sg_siamese_distances(siamese, samples.rows, samples.count, scores);
    assert_in_range(sg_blobs_hits(&samples, scores, -1), 570, SG_BLOB_ROWS);
    assert_true(scores[0] < 0.3f * SG_SIAMESE_MARGIN && scores[1] > 0.7f * SG_SIAMESE_MARGIN);
    assert_int_equal(sg_siamese_save(siamese, folder, "twin"), 0);
    assert_int_equal(sg_siamese_load(folder, "twin", &loaded), 0);
    sg_siamese_distances(loaded, samples.rows, samples.count, others);
    assert_memory_equal(scores, others, sizeof(scores));
}

static void a_class_without_weight_has_no_examples(void **state)
{
    static float weights[SG_BLOB_ROWS];
    struct sg_samples samples = sg_blobs_make(&blobs, 3, 1);
    SG_AUTO(sg_siamese) struct sg_siamese *siamese = NULL;

    (void)state;
    for (size_t row = 0; row < SG_BLOB_ROWS; row++)
        weights[row] = blobs.labels[row] == 1 ? 0 : (float)row;
    samples.weights = weights;
    assert_int_equal(sg_siamese_new(SG_BLOB_WIDTH, &hidden, 8, 1, &siamese), 0);
    assert_int_equal(sg_siamese_train(siamese, &samples, &schedule, 6), 0);
    sg_siamese_distances(siamese, samples.rows, samples.count, scores);
    assert_true(isinf(scores[1]));
    assert_int_equal(sg_blobs_hits(&samples, scores, -1), SG_BLOB_ROWS / 3 * 2);
}

/* Reads two values of the tensor "t" from a file with this header and these two floats. */
static int read_tensor(const char *header, float second, float values[2])
{
    SG_AUTO(sg_tensors) struct sg_tensors tensors = {0};
    char file[256] = {(char)strlen(header)};
    char *data = stpcpy(file + 8, header);

    memcpy(data, (float[]){1.5f, second}, 8);
    return sg_tensors_parse(&(struct sg_blob){"", file, data + 8 - file}, &tensors)
               ?: sg_tensors_read(&tensors, "t", 2, values);
}

#define TENSOR(type, shape, offsets)                                                               \
    "{\"t\":{\"dtype\":\"" type "\",\"shape\":" shape ",\"data_offsets\":" offsets "}}"

static void safetensors_are_checked(void **state)
{
    static const char *const damaged[] = {
        TENSOR("F16", "[2]", "[0,8]"),
        TENSOR("F32", "[3]", "[0,8]"),
        TENSOR("F32", "[2]", "[4,12]"),
        TENSOR("F32", "[2]", "[-4,4]"),
        TENSOR("F32", "[1]", "[0,4]"),
        TENSOR("F32", "[-1,-2]", "[0,8]"),
        "{",
        "[]",
    };
    float values[2] = {0};

    (void)state;
    for (size_t i = 0; i < SG_COUNT(damaged); i++)
        assert_true(read_tensor(damaged[i], 2, values) < 0);
    assert_int_equal(read_tensor(TENSOR("F32", "[1,2]", "[0,8]"), NAN, values), -EINVAL);
    assert_true(values[0] == 0);
    assert_int_equal(read_tensor(TENSOR("F32", "[1,2]", "[0,8]"), 2, values), 0);
    assert_true(values[0] == 1.5f && values[1] == 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_classifier_learns_and_repeats_with_its_seed),
        cmocka_unit_test(weights_set_the_odds_of_rows_that_look_alike),
        cmocka_unit_test(a_loaded_classifier_trains_on),
        cmocka_unit_test(running_equals_the_training_pass),
        cmocka_unit_test(bad_plans_and_rows_are_refused),
        cmocka_unit_test(a_siamese_net_takes_a_new_class_from_five_examples),
        cmocka_unit_test(a_class_without_weight_has_no_examples),
        cmocka_unit_test(safetensors_are_checked),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
