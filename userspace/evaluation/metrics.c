#include "evaluation/metrics.h"

#include <math.h>
#include <string.h>

struct confusion {
    size_t classes;
    double cells[SG_MAX_TABLE_CLASSES][SG_MAX_TABLE_CLASSES]; /* [truth][prediction] */
    double actual[SG_MAX_TABLE_CLASSES], predicted[SG_MAX_TABLE_CLASSES];
    double rows, correct;
};

struct quality {
    double precision, recall, f1;
};

struct scored {
    float score;
    bool attack;
};

void sg_outcome_cleanup(struct sg_outcome *outcome)
{
    free(outcome->truth);
    free(outcome->predictions);
    sg_schema_cleanup(&outcome->names);
}

void sg_outcome_merge_attacks(struct sg_outcome *outcome)
{
    for (size_t row = 0; row < outcome->rows; row++) {
        outcome->truth[row] = outcome->truth[row] != SG_NORMAL;
        outcome->predictions[row].label = outcome->predictions[row].label != SG_NORMAL;
    }
    sg_schema_merge_attacks(&outcome->names);
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

static void tally(struct confusion *confusion, size_t truth, size_t prediction)
{
    confusion->cells[truth][prediction]++;
    confusion->actual[truth]++;
    confusion->predicted[prediction]++;
    confusion->rows++;
    confusion->correct += truth == prediction;
}

/* Gorodkin's form, which for two classes is the usual one. */
static double matthews(const struct confusion *confusion)
{
    double all = confusion->rows * confusion->rows, chance = 0, actual = 0, predicted = 0;

    for (size_t i = 0; i < confusion->classes; i++) {
        chance += confusion->actual[i] * confusion->predicted[i];
        actual += confusion->actual[i] * confusion->actual[i];
        predicted += confusion->predicted[i] * confusion->predicted[i];
    }
    return ratio(confusion->correct * confusion->rows - chance,
                 sqrt((all - actual) * (all - predicted)));
}

static struct quality class_quality(const struct confusion *confusion, size_t label)
{
    double hits = confusion->cells[label][label];

    return (struct quality){
        ratio(hits, confusion->predicted[label]), ratio(hits, confusion->actual[label]),
        ratio(2 * hits, confusion->predicted[label] + confusion->actual[label])};
}

static json_t *quality_json(struct quality quality)
{
    return json_pack("{sf sf sf}", "precision", quality.precision, "recall", quality.recall, "f1",
                     quality.f1);
}

/* Over the classes that occur or are predicted. */
static json_t *average_json(const struct confusion *confusion, bool weighted)
{
    struct quality sum = {0};
    double total = 0;

    for (size_t i = 0; i < confusion->classes; i++) {
        struct quality quality = class_quality(confusion, i);
        double weight =
            weighted ? confusion->actual[i] : confusion->actual[i] + confusion->predicted[i] > 0;

        sum.precision += weight * quality.precision;
        sum.recall += weight * quality.recall;
        sum.f1 += weight * quality.f1;
        total += weight;
    }
    return quality_json((struct quality){ratio(sum.precision, total), ratio(sum.recall, total),
                                         ratio(sum.f1, total)});
}

static json_t *multiclass_json(const struct sg_outcome *outcome)
{
    struct confusion confusion = {.classes = outcome->names.class_count};
    json_t *classes = json_object(), *matrix = json_array();

    for (size_t row = 0; row < outcome->rows; row++)
        tally(&confusion, outcome->truth[row], outcome->predictions[row].label);
    for (size_t i = 0; i < confusion.classes; i++) {
        json_t *class = quality_json(class_quality(&confusion, i)), *line = json_array();

        json_object_set_new(class, "rows", json_integer((json_int_t)confusion.actual[i]));
        json_object_set_new(classes, outcome->names.classes[i], class);
        for (size_t j = 0; j < confusion.classes; j++)
            json_array_append_new(line, json_integer((json_int_t)confusion.cells[i][j]));
        json_array_append_new(matrix, line);
    }
    return json_pack("{sf sf so so so so}", "accuracy", ratio(confusion.correct, confusion.rows),
                     "mcc", matthews(&confusion), "macro", average_json(&confusion, false),
                     "weighted", average_json(&confusion, true), "classes", classes, "confusion",
                     matrix);
}

/* Attack or normal: by the predicted class or, if there are `stages`, by any of those. */
static json_t *binary_json(const struct sg_outcome *outcome, unsigned stages)
{
    struct confusion confusion = {.classes = 2};

    for (size_t row = 0; row < outcome->rows; row++) {
        const struct sg_prediction *prediction = &outcome->predictions[row];

        tally(&confusion, outcome->truth[row] != SG_NORMAL,
              stages ? (prediction->stages & stages) != 0 : prediction->label != SG_NORMAL);
    }

    json_t *object =
        json_pack("{sI sI sI sI sf sf sf}", "tn", (json_int_t)confusion.cells[0][0], "fp",
                  (json_int_t)confusion.cells[0][1], "fn", (json_int_t)confusion.cells[1][0], "tp",
                  (json_int_t)confusion.cells[1][1], "accuracy",
                  ratio(confusion.correct, confusion.rows), "mcc", matthews(&confusion),
                  "false_alarm_rate", ratio(confusion.cells[0][1], confusion.actual[0]));

    json_object_update_new(object, quality_json(class_quality(&confusion, 1)));
    return object;
}

static json_t *stages_json(const struct sg_outcome *outcome)
{
    json_t *stages = json_array();

    for (unsigned i = 0; outcome->stages && i < SG_MAX_STAGES && outcome->stages[i]; i++)
        json_array_append_new(stages, json_pack("{ss so so}", "name", outcome->stages[i], "alone",
                                                binary_json(outcome, 1U << i), "after",
                                                binary_json(outcome, (2U << i) - 1)));
    return stages;
}

static int highest_first(const void *a, const void *b)
{
    float left = ((const struct scored *)a)->score, right = ((const struct scored *)b)->score;

    return (left < right) - (left > right);
}

struct sg_operating_point *sg_operating_points(const struct sg_outcome *outcome, size_t *count)
{
    SG_AUTO(free) struct scored *rows = sg_alloc(outcome->rows, sizeof(*rows));
    struct sg_operating_point *points = sg_alloc(outcome->rows + 1, sizeof(*points)), at = {0};

    for (size_t i = 0; i < outcome->rows; i++)
        rows[i] = (struct scored){outcome->predictions[i].score, outcome->truth[i] != SG_NORMAL};
    qsort(rows, outcome->rows, sizeof(*rows), highest_first);
    *count = 1;
    for (size_t i = 0; i < outcome->rows; i++) {
        at.attacks += rows[i].attack;
        at.normal += !rows[i].attack;
        if (i + 1 == outcome->rows || rows[i + 1].score != rows[i].score)
            points[(*count)++] = at;
    }
    return points;
}

/* What the scores allow at any threshold; null unless there are normal rows and attacks. */
static json_t *ranking_json(const struct sg_outcome *outcome)
{
    size_t count;
    SG_AUTO(free) struct sg_operating_point *points = sg_operating_points(outcome, &count);
    const struct sg_operating_point all = points[count - 1];
    double area = 0, precision = 0, at_percent = 0, at_permille = 0;

    for (size_t i = 1; i < count; i++) {
        double found = points[i].attacks, before = points[i - 1].attacks;

        area += (double)(points[i].normal - points[i - 1].normal) * (found + before) / 2;
        precision += (found - before) * found / (found + points[i].normal);
        at_percent = points[i].normal * 100 <= all.normal ? found : at_percent;
        at_permille = points[i].normal * 1000 <= all.normal ? found : at_permille;
    }

    /* json_real() gives NULL for NaN. */
    double attacks = all.normal && all.attacks ? (double)all.attacks : NAN;

    return json_pack("{so? so? so? so?}", "auc", json_real(area / attacks / all.normal),
                     "average_precision", json_real(precision / attacks), "recall_at_1_in_100",
                     json_real(at_percent / attacks), "recall_at_1_in_1000",
                     json_real(at_permille / attacks));
}

json_t *sg_metrics(const struct sg_outcome *outcome)
{
    json_t *binary = binary_json(outcome, 0);

    json_object_update_new(binary, ranking_json(outcome));
    return json_pack("{sI sf so so so}", "rows", (json_int_t)outcome->rows, "microseconds_a_row",
                     ratio(outcome->seconds * 1e6, outcome->rows), "binary", binary, "multiclass",
                     multiclass_json(outcome), "stages", stages_json(outcome));
}

double sg_metric(const json_t *metrics, const char *path)
{
    do {
        size_t length = strcspn(path, ".");

        metrics = json_object_getn(metrics, path, length);
        path += length;
    } while (*path++);
    return json_is_number(metrics) ? json_number_value(metrics) : NAN;
}
