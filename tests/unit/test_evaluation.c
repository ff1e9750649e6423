/* Metrics against scikit-learn, the Quade test against its textbook example, and splits. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/random.h"
#include "evaluation/metrics.h"
#include "evaluation/quade.h"

#define ROWS 5000

static void assert_close(const char *what, double actual, double expected)
{
    if (!(fabs(actual - expected) < 1e-9))
        fail_msg("%s is %.12f, not %.12f", what, actual, expected);
}

/* Class c is never predicted, d never occurs, e does neither, and many scores tie. */
static struct sg_outcome make_outcome(void)
{
    static const uint32_t truths[] = {0, 0, 0, 0, 1, 1, 2, 3}, guesses[] = {0, 1, 2, 4};
    static const struct sg_schema names = {.classes = {"normal", "a", "b", "c", "d", "e"},
                                           .class_count = 6};
    struct sg_outcome outcome = {.rows = ROWS,
                                 .truth = sg_alloc(ROWS, sizeof(uint32_t)),
                                 .predictions = sg_alloc(ROWS, sizeof(struct sg_prediction))};
    struct sg_random random = {7};

    sg_schema_copy_classes(&outcome.names, &names);
    for (size_t row = 0; row < ROWS; row++) {
        uint32_t truth = outcome.truth[row] = truths[sg_random_below(&random, 8)];
        uint32_t label =
            sg_random_below(&random, 10) < 7 ? truth : guesses[sg_random_below(&random, 4)];
        uint64_t score = sg_random_below(&random, 300);

        score += sg_random_below(&random, 300) + (truth ? 200 : 0);
        outcome.predictions[row] =
            (struct sg_prediction){.score = (float)score / 1000, .label = label};
    }
    return outcome;
}

static void test_metrics_match_scikit_learn(void **state)
{
    /* From scikit-learn 1.9.1 on the same rows, with zero_division=0. */
    static const struct {
        const char *path;
        double value;
    } expected[] = {
        {"binary.accuracy", 0.849200000000},
        {"binary.precision", 0.799717912553},
        {"binary.recall", 0.924205378973},
        {"binary.f1", 0.857466918715},
        {"binary.mcc", 0.707409849008},
        {"binary.false_alarm_rate", 0.223095051060},
        {"binary.auc", 0.876128622106},
        {"binary.average_precision", 0.878748272878},
        {"binary.recall_at_1_in_100", 0.337000814996},
        {"binary.recall_at_1_in_1000", 0.249796251019},
        {"multiclass.accuracy", 0.769400000000},
        {"multiclass.mcc", 0.672559612117},
        {"multiclass.macro.precision", 0.660880028118},
        {"multiclass.macro.recall", 0.604276367623},
        {"multiclass.macro.f1", 0.624093063863},
        {"multiclass.weighted.precision", 0.851668192622},
        {"multiclass.weighted.recall", 0.769400000000},
        {"multiclass.weighted.f1", 0.803183598282},
        {"multiclass.classes.b.precision", 0.619469026549},
        {"multiclass.classes.b.recall", 0.758513931889},
        {"multiclass.classes.b.f1", 0.681976339596},
    };
    SG_AUTO(sg_outcome) struct sg_outcome outcome = make_outcome();
    json_auto_t *metrics = sg_metrics(&outcome);

    (void)state;
    for (size_t i = 0; i < SG_COUNT(expected); i++)
        assert_close(expected[i].path, sg_metric(metrics, expected[i].path), expected[i].value);
}

static void test_only_normal_rows_have_no_auc(void **state)
{
    SG_AUTO(sg_outcome) struct sg_outcome outcome = make_outcome();

    (void)state;
    for (size_t row = 0; row < ROWS; row++)
        outcome.truth[row] = SG_NORMAL;

    json_auto_t *metrics = sg_metrics(&outcome);

    assert_true(isnan(sg_metric(metrics, "binary.auc")));
    assert_close("MCC", sg_metric(metrics, "binary.mcc"), 0);
    assert_close("false alarms", sg_metric(metrics, "binary.false_alarm_rate"),
                 1 - sg_metric(metrics, "binary.accuracy"));
}

static void test_stages_add_up(void **state)
{
    static const char *const stages[SG_MAX_STAGES] = {"first", "second"};
    SG_AUTO(sg_outcome) struct sg_outcome outcome = make_outcome();

    (void)state;
    outcome.stages = stages;
    outcome.rows = 4;
    for (size_t row = 0; row < outcome.rows; row++) {
        outcome.truth[row] = 1;
        outcome.predictions[row].stages = row;
    }

    json_auto_t *metrics = sg_metrics(&outcome);
    const json_t *second = json_array_get(json_object_get(metrics, "stages"), 1);

    assert_close("alone", sg_metric(second, "alone.tp"), 2);
    assert_close("after", sg_metric(second, "after.tp"), 3);
}

/* Conover's seven shops and five brands. The tails of F and t are SciPy's. */
static void test_quade(void **state)
{
    static const double sales[7][5] = {{5, 4, 7, 10, 12}, {1, 3, 1, 0, 2},    {16, 12, 22, 22, 35},
                                       {5, 4, 3, 5, 4},   {10, 9, 7, 13, 10}, {19, 18, 28, 37, 58},
                                       {10, 7, 6, 8, 7}};
    struct sg_quade test;

    (void)state;
    assert_int_equal(sg_quade_test((const double *)sales, 7, 5, &test), 0);
    assert_close("F", test.statistic, 3.829251584175);
    assert_close("p", test.p, 0.015189020073);
    assert_close("A against C", test.pair_p[2][0], 0.840072110);
    assert_close("B against E", test.pair_p[4][1], 0.002108496);
    assert_float_equal(test.holm_p[4][1], 0.02108496, 1e-7);
    assert_float_equal(test.holm_p[1][0], 0.83462613, 1e-7);
    assert_true(test.mean_rank[4] < test.mean_rank[3] && test.mean_rank[3] < test.mean_rank[1]);
}

static void test_quade_finds_nothing_in_equal_scores(void **state)
{
    struct sg_quade test;

    (void)state;
    assert_int_equal(sg_quade_test((const double[]){1, 1, 1, 1}, 2, 2, &test), 0);
    assert_close("p", test.p, 1);
    assert_close("pair", test.pair_p[0][1], 1);
}

/* Each value occurs about twice; a twentieth of them are of class 2. */
static struct sg_dataset make_rows(uint64_t seed)
{
    struct sg_dataset data = {.rows = ROWS,
                              .columns = 1,
                              .classes = 3,
                              .x = sg_alloc(ROWS, sizeof(float)),
                              .label = sg_alloc(ROWS, sizeof(uint32_t))};
    struct sg_random random = {seed};

    for (size_t row = 0; row < ROWS; row++) {
        uint64_t value = sg_random_below(&random, ROWS / 2);

        data.x[row] = (float)value;
        data.label[row] = value % 20 ? value % 2 : 2;
    }
    return data;
}

static void check_part(const struct sg_dataset *data, const uint32_t *parts, uint32_t part,
                       double share)
{
    SG_AUTO(sg_dataset) struct sg_dataset rows = sg_dataset_where(data, parts, part, true);
    size_t all[3], some[3];
    bool inside[ROWS] = {0};

    sg_dataset_count(data, all);
    sg_dataset_count(&rows, some);
    for (size_t label = 0; label < data->classes; label++)
        assert_true(fabs(some[label] - share * all[label]) <= 1);
    for (size_t row = 0; row < rows.rows; row++)
        inside[(size_t)rows.x[row]] = true;
    for (size_t row = 0; row < data->rows; row++)
        assert_int_equal(inside[(size_t)data->x[row]], parts[row] == part);
}

static void test_splits_are_stratified_and_keep_duplicates_together(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 10; seed++) {
        SG_AUTO(sg_dataset) struct sg_dataset data = make_rows(seed);
        SG_AUTO(free) uint32_t *folds = sg_dataset_folds(&data, 7, seed);
        SG_AUTO(free) uint32_t *sides = sg_dataset_split(&data, 0.8, seed);

        check_part(&data, folds, seed % 7, 1.0 / 7);
        check_part(&data, sides, 1, 0.2);
    }
}

static void test_folds_keep_groups_together(void **state)
{
    SG_AUTO(sg_dataset) struct sg_dataset data = make_rows(1);
    size_t sizes[3] = {0};

    (void)state;
    sg_dataset_ungroup(&data);
    for (size_t row = 0; row < ROWS; row++)
        data.group[row] %= 9;

    SG_AUTO(free) uint32_t *folds = sg_dataset_folds(&data, 3, 1);

    for (size_t row = 0; row < ROWS; row++) {
        assert_int_equal(folds[row], folds[row % 9]);
        sizes[folds[row]]++;
    }
    for (size_t fold = 0; fold < 3; fold++)
        assert_in_range(sizes[fold], ROWS / 3 - 3, ROWS / 3 + 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_metrics_match_scikit_learn),
        cmocka_unit_test(test_only_normal_rows_have_no_auc),
        cmocka_unit_test(test_stages_add_up),
        cmocka_unit_test(test_quade),
        cmocka_unit_test(test_quade_finds_nothing_in_equal_scores),
        cmocka_unit_test(test_splits_are_stratified_and_keep_duplicates_together),
        cmocka_unit_test(test_folds_keep_groups_together),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
