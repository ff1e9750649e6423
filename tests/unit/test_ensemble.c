/* The model reader and the plain evaluator: XGBoost's own answers, and damaged files. */
#include <errno.h>
#include <glob.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/file.h"
#include "base/random.h"
#include "compiler/layout.h"
#include "text/delimited.h"

#define FIXTURES "tests/compiler/fixtures/"
#define FIXTURE_FEATURES 4
#define MAX_FIXTURE_OUTPUTS 3

/* A categorical root over a leaf and a numerical split. */
static const char model[] =
    "{\"learner\":{\"objective\":{\"name\":\"binary:logistic\"},\"feature_names\":[\"a\",\"b\"],"
    "\"learner_model_param\":{\"base_score\":\"5E-1\",\"num_class\":\"0\",\"num_feature\":\"2\"},"
    "\"gradient_booster\":{\"name\":\"gbtree\",\"model\":{\"tree_info\":[0],"
    "\"gbtree_model_param\":{\"num_parallel_tree\":\"1\",\"num_trees\":\"1\"},\"trees\":[{\"id\":0,"
    "\"left_children\":[1,-1,3,-1,-1],\"right_children\":[2,-1,4,-1,-1],"
    "\"parents\":[2147483647,0,0,2,2],\"split_indices\":[0,0,1,0,0],"
    "\"split_conditions\":[NaN,1E0,-2.5E0,2E0,3E0],\"default_left\":[0,0,1,0,0],"
    "\"split_type\":[1,0,0,0,0],\"categories\":[0,33],\"categories_nodes\":[0],"
    "\"categories_segments\":[0],\"categories_sizes\":[2],"
    "\"tree_param\":{\"num_nodes\":\"5\",\"size_leaf_vector\":\"1\"}}]}}}}";

static void check_row(const struct sg_ensemble *ensemble, const struct sg_layout *layout,
                      char **cells)
{
    double margins[MAX_FIXTURE_OUTPUTS];
    float row[FIXTURE_FEATURES];

    for (size_t i = 0; i < SG_COUNT(row); i++, cells++)
        row[i] = **cells ? strtof(*cells, NULL) : NAN;
    sg_ensemble_margins(ensemble, row, margins);
    for (uint32_t i = 0; i < ensemble->output_count; i++)
        assert_true(fabs(margins[i] - strtod(*cells++, NULL)) <= layout->summation_bound);
    for (uint32_t i = 0; i < ensemble->tree_count; i++)
        assert_int_equal(sg_ensemble_leaf(ensemble, &ensemble->trees[i], row),
                         strtol(*cells++, NULL, 10));
}

static void fixtures_give_xgboosts_answers(void **state)
{
    glob_t found;

    (void)state;
    assert_int_equal(glob(FIXTURES "*.{json,ubj}", GLOB_BRACE, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        SG_AUTO(sg_ensemble) struct sg_ensemble *ensemble = NULL;
        SG_AUTO(sg_delimited) struct sg_delimited *answers = NULL;
        SG_AUTO(free) char *path = sg_format("%s.csv", found.gl_pathv[i]);
        struct sg_layout layout;
        struct sg_row row;

        assert_int_equal(sg_ensemble_read(found.gl_pathv[i], &ensemble), 0);
        assert_int_equal(sg_layout_choose(ensemble, &layout), 0);
        assert_int_equal(sg_delimited_open(path, SIZE_MAX, false, &answers), 0);
        assert_int_equal(sg_delimited_next(answers, &row), 1);
        while (sg_delimited_next(answers, &row) > 0)
            check_row(ensemble, &layout, row.cells);
        assert_true(row.line > 20);
    }
    globfree(&found);
}

static void rows_go_xgboosts_way(void **state)
{
    static const struct {
        float row[2];
        uint32_t leaf;
    } cases[] = {
        {{1, 0}, 1},     {{-1, 0}, 1},    {{-0.5F, 0}, 1},       {{64, 0}, 1},
        {{1e30F, 0}, 1}, {{33, 0}, 4},    {{33.9F, 0}, 4},       {{-0.0F, 0}, 4},
        {{NAN, NAN}, 3}, {{0, -2.5F}, 4}, {{0, -2.5000002F}, 3}, {{0, INFINITY}, 4},
    };
    SG_AUTO(sg_ensemble) struct sg_ensemble *ensemble = NULL;

    (void)state;
    assert_int_equal(sg_ensemble_parse(model, strlen(model), &ensemble), 0);
    assert_false(ensemble->listed_base_score);
    for (size_t i = 0; i < SG_COUNT(cases); i++)
        assert_int_equal(sg_ensemble_leaf(ensemble, ensemble->trees, cases[i].row), cases[i].leaf);
}

static void damage_is_named(void **state)
{
    static const struct {
        const char *old, *new, *message;
    } cases[] = {
        {"[1,-1,3,", "[1,-1,9,", "children are not two neighbouring"},
        {"[1,-1,3,", "[1,-1,0,", "children are not two neighbouring"},
        {"[1,-1,3,", "[1,-1,-2,", "children are not two neighbouring"},
        {"[2,-1,4,", "[2,-1,1,", "children are not two neighbouring"},
        {"3,-1,-1],\"right_children\":[2,-1,4", "1,-1,-1],\"right_children\":[2,-1,2",
         "another parent"},
        {"0,0,2,2]", "0,0,2,7]", "parent does not exist"},
        {"0,0,2,2]", "0,0,2]", "has 4 items instead of 5"},
        {"[0,0,1,0,0]", "[0,0,2,0,0]", "a feature that the model does not have"},
        {"[0,0,1,0,0]", "[0,0,0.5,0,0]", "a feature that the model does not have"},
        {"[0,0,1,0,0]", "[0,0,x,0,0]", "not a number"},
        {"2E0,3E0", "2E0,NaN", "not a finite number"},
        {"2E0,3E0", "2E0,1E99", "not a finite number"},
        {"[1,0,0,0,0]", "[1,0,1,0,0]", "no set of categories"},
        {"[0,33]", "[0,-1]", "a category is not"},
        {"[0,33]", "[0,2147483647]", "a category is not"},
        {"sizes\":[2]", "sizes\":[3]", "out of place"},
        {"\"id\":0", "\"id\":1", "'id'"},
        {"\"id\":0", "\"id\":0,\"parents\":[]", "'parents' is repeated"},
        {"info\":[0]", "info\":[1]", "a class that the model does not have"},
        {"\"num_trees\":\"1\"", "\"num_trees\":\"2\"", "the 2 trees"},
        {"\"num_trees\":\"1\"", "\"num_trees\":\"18446744073709551617\"", "past the limit"},
        {"tree\":\"1\"", "tree\":\"0\"", "num_parallel_tree"},
        {"\"num_class\":\"0\"", "\"num_class\":\"99999\"", "past the limit"},
        {"\"5E-1\"", "\"1E0\"", "out of range"},
        {"\"5E-1\"", "\"[5E-1,5E-1]\"", "one an output"},
        {"[\"a\",\"b\"]", "[\"a\"]", "one name a feature"},
        {"binary:logistic", "my:loss", "'my:loss' is not supported"},
        {"\"gbtree\"", "\"gbtree\",\"x\":[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "nests deeper"},
    };

    (void)state;
    for (size_t i = 0; i < SG_COUNT(cases); i++) {
        const char *at = strstr(model, cases[i].old);
        struct sg_ensemble *ensemble = NULL;

        assert_non_null(at);
        SG_AUTO(free)
        char *text = sg_format("%.*s%s%s", (int)(at - model), model, cases[i].new,
                               at + strlen(cases[i].old));

        assert_true(sg_ensemble_parse(text, strlen(text), &ensemble) < 0);
        assert_null(ensemble);
        if (!strstr(sg_error_message(), cases[i].message))
            fail_msg("%s gave: %s", cases[i].new, sg_error_message());
    }
}

/* From a copy of exactly that size, so that a sanitizer sees any read past its end. */
static int parse_copy(const char *data, size_t size)
{
    SG_AUTO(sg_ensemble) struct sg_ensemble *ensemble = NULL;
    SG_AUTO(free) char *copy = memcpy(sg_alloc(size, 1), data, size);
    double margins[SG_ENSEMBLE_MAX_OUTPUTS];
    int result = sg_ensemble_parse(copy, size, &ensemble);

    if (!result) {
        SG_AUTO(free) float *row = sg_alloc(ensemble->feature_count, sizeof(*row));

        sg_ensemble_margins(ensemble, row, margins);
        assert_true(isfinite(margins[0]));
    }
    return result;
}

static void cut_and_changed_files_are_survived(void **state)
{
    static const char *const paths[] = {FIXTURES "2.1.4-dart.json", FIXTURES "3.4.2-classes.ubj"};
    struct sg_random random = {1};

    (void)state;
    for (size_t i = 0; i < SG_COUNT(paths); i++) {
        SG_AUTO(sg_bytes) struct sg_bytes file = {0};

        assert_int_equal(sg_file_read(paths[i], SG_ENSEMBLE_MAX_BYTES, &file), 0);
        for (size_t at = 0; at < file.size; at++) {
            char old = file.data[at];

            assert_int_equal(parse_copy(file.data, at), -EINVAL);
            file.data[at] = (char)sg_random_next(&random);
            parse_copy(file.data, file.size);
            file.data[at] = old;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixtures_give_xgboosts_answers),
        cmocka_unit_test(rows_go_xgboosts_way),
        cmocka_unit_test(damage_is_named),
        cmocka_unit_test(cut_and_changed_files_are_survived),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
