/* Boosted trees: training, our own scoring against libxgboost's, and loading. */
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/random.h"
#include "boost/boost.h"
#include "tests/support/blobs.h"

#define CLASSES 4

static struct sg_blobs blobs;
static float scores[SG_BLOB_ROWS * CLASSES];

static struct sg_boost *train(const struct sg_samples *samples, struct sg_boosting settings)
{
    struct sg_boost *boost;

    assert_int_equal(sg_boost_train(samples, &settings, &boost), 0);
    return boost;
}

static void trees_and_forests_learn(void **state)
{
    (void)state;
    for (unsigned trial = 0; trial < 4; trial++) {
        struct sg_samples samples = sg_blobs_make(&blobs, trial % 2 ? CLASSES : 2, 1);
        float losses[10] = {0};
        SG_AUTO(sg_boost)
        struct sg_boost *boost =
            train(&samples, (struct sg_boosting){10, .forest = trial / 2, .losses = losses});

        samples = sg_blobs_make(&blobs, samples.classes, 2);
        assert_int_equal(sg_boost_classes(boost), samples.classes);
        assert_int_equal(sg_boost_predict(boost, samples.rows, samples.count, scores), 0);
        assert_in_range(sg_blobs_hits(&samples, scores, 1), 590, SG_BLOB_ROWS);
        assert_true(losses[9] < losses[0]);
    }
}

/* Few distinct values, so that rows sit exactly on thresholds; random labels make ragged trees. */
static struct sg_samples awkward_rows(unsigned classes, uint64_t seed)
{
    static const float values[] = {NAN, -0.0f, 0, 1, -1, 1e-42f, -3e30f, 3e30f, 0.5f, 2};
    struct sg_samples samples = sg_blobs_make(&blobs, classes, seed);
    struct sg_random random = {seed};

    for (size_t i = 0; i < SG_COUNT(blobs.rows); i++)
        blobs.rows[i] = values[sg_random_below(&random, SG_COUNT(values))];
    return samples;
}

/* The loss comes from libxgboost's own scores, and the probabilities do not. */
static void our_scores_give_the_loss_that_training_saw(void **state)
{
    (void)state;
    for (unsigned classes = 2; classes <= CLASSES; classes++) {
        struct sg_samples samples = awkward_rows(classes, classes);
        float losses[11];
        SG_AUTO(sg_boost)
        struct sg_boost *boost =
            train(&samples, (struct sg_boosting){11, .depth = classes + 1, .losses = losses});
        double sum = 0;

        assert_int_equal(sg_boost_predict(boost, samples.rows, samples.count, scores), 0);
        for (size_t row = 0; row < samples.count; row++)
            sum -= logf(scores[row * classes + samples.labels[row]]);
        assert_float_equal((sum / (double)samples.count), losses[10], 1e-6);
    }
}

static void weights_and_extra_parameters_count(void **state)
{
    static const char *const never_rising[] = {"monotone_constraints", "(1,-1)", "colsample_bytree",
                                               "1", NULL};
    static const char *const nonsense[] = {"subsample", "many", NULL};
    static float weights[SG_BLOB_ROWS];
    struct sg_samples samples = sg_blobs_make(&blobs, 2, 1);
    struct sg_boost *refused = NULL;

    (void)state;
    for (size_t row = 0; row < SG_BLOB_ROWS; row++)
        weights[row] = blobs.labels[row] ? 0.9f : 0.1f;
    samples.weights = weights;

    /* The constraints forbid the two columns that tell, which leaves the weights' odds. */
    SG_AUTO(sg_boost)
    struct sg_boost *boost = train(&samples, (struct sg_boosting){20, 1, .extra = never_rising});

    assert_int_equal(sg_boost_predict(boost, samples.rows, 1, scores), 0);
    assert_float_equal(scores[1], 0.9, 0.07);
    assert_int_equal(sg_boost_train(&samples, &(struct sg_boosting){.extra = nonsense}, &refused),
                     -EINVAL);
    assert_non_null(strstr(sg_error_message(), "subsample"));
    blobs.labels[5] = 2;
    assert_int_equal(sg_boost_train(&samples, &(struct sg_boosting){0}, &refused), -EINVAL);
    assert_null(refused);
}

static void a_saved_model_loads_and_a_damaged_one_does_not(void **state)
{
    struct sg_samples samples = sg_blobs_make(&blobs, 3, 1);
    SG_AUTO(sg_boost) struct sg_boost *boost = train(&samples, (struct sg_boosting){.rounds = 3});
    SG_AUTO(sg_boost) struct sg_boost *loaded = NULL;
    SG_AUTO(sg_folder) struct sg_folder *folder = sg_folder_new("test");
    SG_AUTO(sg_bytes) struct sg_bytes json = {0};

    (void)state;
    assert_int_equal(sg_boost_to_json(boost, &json), 0);
    strstr(json.data, "\"left_children\":[1")[strlen("\"left_children\":[")] = '9';
    assert_int_equal(sg_boost_from_json(json.data, json.size, &loaded), -EINVAL);
    assert_int_equal(sg_boost_save(boost, folder, "trees.json"), 0);
    assert_int_equal(sg_boost_load(folder, "trees.json", &loaded), 0);
    sg_boost_margins(boost, samples.rows, 10, scores);
    sg_boost_margins(loaded, samples.rows, 10, scores + 30);
    assert_memory_equal(scores, scores + 30, 30 * sizeof(float));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trees_and_forests_learn),
        cmocka_unit_test(our_scores_give_the_loss_that_training_saw),
        cmocka_unit_test(weights_and_extra_parameters_count),
        cmocka_unit_test(a_saved_model_loads_and_a_damaged_one_does_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
