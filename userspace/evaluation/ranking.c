#include "evaluation/ranking.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "evaluation/grid.h"
#include "evaluation/present.h"
#include "reports/json.h"
#include "reports/units.h"

/* Ample for SG_QUADE_MAX_BLOCKS rows of SG_QUADE_MAX_METHODS numbers. */
#define MAX_SCORE_BYTES (16 << 20)

void sg_scores_cleanup(struct sg_scores *scores)
{
    for (size_t i = 0; i < scores->methods; i++)
        free(scores->names[i]);
    free(scores->values);
}

/* A whole number may be a name. */
static bool is_fraction(const char *cell)
{
    double value;

    return strpbrk(cell, ".,%") &&
           sg_number_parse(cell, &(struct sg_number_style){.point = true}, &value) == SG_NUMBER_OK;
}

int sg_scores_read(const char *path, struct sg_scores *scores)
{
    SG_AUTO(sg_delimited) struct sg_delimited *reader = NULL;
    struct sg_row row = {0};
    bool named = false;
    int result =
        sg_delimited_open(path, MAX_SCORE_BYTES, false, &reader) ?: sg_delimited_next(reader, &row);

    if (result > 0 && row.count > SG_QUADE_MAX_METHODS + 1)
        return sg_fail(EFBIG, "%s has more than %d methods; remove some", path,
                       SG_QUADE_MAX_METHODS);
    for (size_t i = 1; result > 0 && i < row.count; i++) {
        if (is_fraction(row.cells[i]))
            return sg_fail(EINVAL, "%s begins with scores; add a first row that names the methods",
                           path);
        scores->names[scores->methods++] = sg_printable(row.cells[i]);
        sg_delimited_expect_numbers(reader, i);
    }
    scores->values = sg_alloc((SG_QUADE_MAX_BLOCKS + 1) * scores->methods, sizeof(double));
    while (result > 0 && scores->blocks <= SG_QUADE_MAX_BLOCKS &&
           (result = sg_delimited_next(reader, &row)) > 0) {
        double *block = scores->values + scores->blocks++ * scores->methods;

        named |= !is_fraction(row.cells[0]);
        for (size_t i = 0; i < scores->methods; i++) {
            int failure =
                sg_delimited_number(reader, row.cells[i + 1], scores->names[i], &block[i]);

            if (failure || !isfinite(block[i]))
                return failure
                           ?: sg_fail(EINVAL, "%s line %zu has no score for %s; fill it in", path,
                                      row.line, scores->names[i]);
        }
    }
    if (!result && scores->blocks && !named)
        return sg_fail(
            EINVAL, "the rows of %s begin with scores; add a first column that names the data sets",
            path);
    return result < 0 ? result : 0;
}

static double mean_score(const struct sg_scores *scores, size_t method)
{
    double sum = 0;

    for (size_t block = 0; block < scores->blocks; block++)
        sum += scores->values[block * scores->methods + method];
    return sum / scores->blocks;
}

static json_t *method_json(const struct sg_scores *scores, const struct sg_quade *test,
                           size_t method)
{
    json_t *values = json_array(), *against = json_object();

    for (size_t block = 0; block < scores->blocks; block++)
        json_array_append_new(values, json_real(scores->values[block * scores->methods + method]));
    for (size_t other = 0; other < scores->methods; other++)
        if (other != method)
            json_object_set_new(against, scores->names[other],
                                json_pack("{sf sf}", "p", test->pair_p[method][other], "holm_p",
                                          test->holm_p[method][other]));
    return json_pack("{ss sf so? so* so so}", "name", scores->names[method], "mean_rank",
                     test->mean_rank[method], "mean", json_real(mean_score(scores, method)),
                     "microseconds_a_row", json_real(scores->microseconds[method] ?: NAN), "scores",
                     values, "against", against);
}

static void print_json(const struct sg_scores *scores, const struct sg_quade *test,
                       const size_t *order, const char *metric)
{
    json_t *methods = json_array();

    for (size_t i = 0; i < scores->methods; i++)
        json_array_append_new(methods, method_json(scores, test, order[i]));

    json_auto_t *results =
        json_pack("{ss s{so? s[II] sf} so}", "metric", metric, "quade", "f",
                  json_real(test->statistic), "degrees_of_freedom", (json_int_t)test->degrees[0],
                  (json_int_t)test->degrees[1], "p", test->p, "methods", methods);

    sg_print_json(results, SG_PRESENT_DIGITS);
}

static void print_text(const struct sg_scores *scores, const struct sg_quade *test,
                       const size_t *order, const char *metric)
{
    SG_AUTO(sg_grid) struct sg_grid ranks = {0};
    SG_AUTO(sg_grid) struct sg_grid pairs = {.columns = scores->methods + 1};

    printf("Quade test of %s over %zu blocks: F(%zu, %zu) = %.4g, p = %.3g\n", metric,
           scores->blocks, test->degrees[0], test->degrees[1], test->statistic, test->p);
    sg_grid_titles(&ranks, "method|mean rank|mean score|microseconds a row");
    sg_grid_add(&pairs, "method");
    for (size_t i = 0; i < scores->methods; i++)
        sg_grid_add(&pairs, "%s", scores->names[order[i]]);
    for (size_t i = 0; i < scores->methods; i++) {
        double microseconds = scores->microseconds[order[i]];

        sg_grid_add(&ranks, "%s", scores->names[order[i]]);
        sg_grid_add(&ranks, "%.2f", test->mean_rank[order[i]]);
        sg_grid_add(&ranks, "%.4f", mean_score(scores, order[i]));
        sg_grid_add(&ranks, "%s", microseconds > 0 ? sg_label_short(microseconds).text : "-");
        sg_grid_add(&pairs, "%s", scores->names[order[i]]);
        for (size_t j = 0; j < scores->methods; j++)
            sg_grid_add(&pairs, i == j ? "-" : "%.4f",
                        (j < i ? test->pair_p : test->holm_p)[order[i]][order[j]]);
    }
    sg_grid_show(&ranks, "Best first", NULL);
    sg_grid_show(&pairs, "Post-hoc p-values: plain below the diagonal, after Holm above it", NULL);
}

static int best_first(const void *a, const void *b, void *ranks)
{
    double left = ((double *)ranks)[*(const size_t *)a];
    double right = ((double *)ranks)[*(const size_t *)b];

    return (left > right) - (left < right);
}

int sg_scores_present(const struct sg_scores *scores, const char *metric, bool json)
{
    size_t order[SG_QUADE_MAX_METHODS];
    struct sg_quade test;
    int result = sg_quade_test(scores->values, scores->blocks, scores->methods, &test);

    if (result)
        return result;
    for (size_t i = 0; i < scores->methods; i++)
        order[i] = i;
    qsort_r(order, scores->methods, sizeof(*order), best_first, test.mean_rank);
    (json ? print_json : print_text)(scores, &test, order, metric);
    return 0;
}
