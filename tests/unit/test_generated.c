/* Generated code, built for the host: the live walker, and the keys of `siamgate compile`. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#include <live_forest.h>
#include <sample_model.h>

#include "base/error.h"
#include "base/random.h"
#include "compiler/layout.h"
#include "tests/support/random_forest.h"

static struct sg_live_forest forest;

static void check_live_row(const struct sg_ensemble *ensemble, struct sg_random *random)
{
    __u32 features[SG_LIVE_FEATURE_SLOTS];
    float row[SG_LIVE_FEATURES];
    double exact;

    for (size_t i = 0; i < SG_LIVE_FEATURES; i++) {
        features[i] = sg_random_below(random, SG_RANDOM_FOREST_RANGE + 2);
        features[i] = features[i] > SG_RANDOM_FOREST_RANGE ? (1 << 24) - 1 : features[i];
        row[i] = (float)features[i];
    }
    sg_ensemble_margins(ensemble, row, &exact);

    __s32 margin = sg_live_forest_score(&forest, features, INT32_MIN);

    assert_true(fabs(margin - exact * SG_MARGIN_ONE) <= (ensemble->tree_count + 1) / 2.0);
    assert_int_equal(sg_live_forest_score(&forest, features, margin), margin);
    for (__s32 gap = 1; gap < 64 * SG_MARGIN_ONE; gap *= 8)
        assert_true(sg_live_forest_score(&forest, features, margin + gap) < margin + gap);
}

static void live_margins_are_exact_from_the_floor_up(void **state)
{
    struct sg_random random = {1};

    (void)state;
    for (uint32_t trees = 0; trees <= SG_LIVE_MAX_TREES; trees += trees < 16 ? 1 : 8) {
        SG_AUTO(sg_ensemble)
        struct sg_ensemble *ensemble = sg_random_forest(
            &(struct sg_forest_recipe){trees, trees % 3 == 1 ? trees % 7 : SG_LIVE_DEPTH,
                                       SG_LIVE_FEATURES, trees % 5 ? 1 : 0.6, trees});

        assert_int_equal(sg_live_forest_fill(ensemble, &forest), 0);
        for (int i = 0; i < 500; i++)
            check_live_row(ensemble, &random);
    }
}

static void assert_not_live(struct sg_ensemble *ensemble, const char *message)
{
    forest.base_margin = 7;
    assert_true(sg_live_forest_fill(ensemble, &forest) < 0);
    assert_non_null(strstr(sg_error_message(), message));
    assert_int_equal(forest.base_margin, 7);
    sg_ensemble_free(ensemble);
}

static void other_shapes_are_refused(void **state)
{
    struct sg_ensemble *ensemble;

    (void)state;
    assert_not_live(sg_random_forest(&(struct sg_forest_recipe){129, 1, 4, 1, 0}), "129 trees");
    assert_not_live(sg_random_forest(&(struct sg_forest_recipe){1, 7, 4, 1, 0}), "depth 7");
    assert_not_live(sg_random_forest(&(struct sg_forest_recipe){1, 1, 65, 1, 0}), "65 features");
    assert_int_equal(sg_ensemble_read("tests/compiler/fixtures/1.7.6-classes.ubj", &ensemble), 0);
    assert_not_live(ensemble, "3 outputs");
    assert_int_equal(sg_ensemble_read("tests/compiler/fixtures/1.7.6-dart.json", &ensemble), 0);
    assert_not_live(ensemble, "categorical");
    ensemble = sg_random_forest(&(struct sg_forest_recipe){1, 3, 4, 1, 0});
    ensemble->trees[0].weight = 1e6F;
    assert_not_live(ensemble, "margin can reach");
}

static float float_of(uint32_t bits)
{
    float value;

    memcpy(&value, &bits, sizeof(value));
    return value;
}

static void keys_sort_as_floats_do(void **state)
{
    static const uint32_t edges[] = {0,          1,          0x007fffff, 0x00800000,
                                     0x7f7fffff, 0x7f800000, 0x7fc00000};
    struct sg_random random = {2};

    (void)state;
    for (int i = 0; i < 200000; i++) {
        uint32_t bits[2];

        for (size_t side = 0; side < SG_COUNT(bits); side++) {
            bits[side] = sg_random_next(&random);
            if (bits[side] & 1)
                bits[side] =
                    (bits[side] & 1U << 31) | edges[sg_random_below(&random, SG_COUNT(edges))];
        }
        float value = float_of(bits[0]), threshold = float_of(bits[1]);
        uint32_t key = model_key_of_float_bits(bits[0]);

        assert_int_equal(key == MODEL_MISSING, isnan(value) != 0);
        if (key != MODEL_MISSING)
            assert_int_equal(key < sg_layout_threshold_key(threshold), value < threshold);
    }
}

static void integers_round_as_float32_does(void **state)
{
    struct sg_random random = {3};

    (void)state;
    assert_int_equal(model_key_of_unsigned(UINT64_MAX), sg_layout_threshold_key(0x1p64F));
    assert_int_equal(model_key_of_signed(INT64_MIN), sg_layout_threshold_key(-0x1p63F));
    for (int i = 0; i < 200000; i++) {
        /* Few significant bits make ties, and a last 1 breaks them. */
        uint64_t number = sg_random_next(&random) >> sg_random_below(&random, 64);

        number = (number << sg_random_below(&random, 64)) + sg_random_below(&random, 3) - 1;

        int64_t with_sign = (int64_t)(i % 2 ? number : -number);
        int fraction_bits = i % 64;

        assert_int_equal(model_key_of_unsigned(number), sg_layout_threshold_key((float)number));
        assert_int_equal(model_key_of_signed(with_sign), sg_layout_threshold_key((float)with_sign));
        assert_int_equal(model_key_of_fixed(with_sign, fraction_bits),
                         sg_layout_threshold_key(ldexpf((float)with_sign, -fraction_bits)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(live_margins_are_exact_from_the_floor_up),
        cmocka_unit_test(other_shapes_are_refused),
        cmocka_unit_test(keys_sort_as_floats_do),
        cmocka_unit_test(integers_round_as_float32_does),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
