#include "evaluation/present.h"

#include <math.h>
#include <string.h>

#include "evaluation/grid.h"
#include "reports/chart.h"
#include "reports/json.h"
#include "reports/units.h"

enum form {
    PERCENT,
    FRACTION,
    COUNT,
    SHORT
};

static const struct figure {
    const char *title, *path;
    enum form form;
} headlines[] = {
    {"accuracy", "binary.accuracy", PERCENT},
    {"MCC", "binary.mcc", FRACTION},
    {"false alarms", "binary.false_alarm_rate", PERCENT},
    {"recall", "binary.recall", PERCENT},
    {"precision", "binary.precision", PERCENT},
    {"F1", "binary.f1", FRACTION},
    {"AUC", "binary.auc", FRACTION},
    {"recall at 1% false alarms", "binary.recall_at_1_in_100", PERCENT},
    {"recall at 0.1% false alarms", "binary.recall_at_1_in_1000", PERCENT},
    {"microseconds a row", "microseconds_a_row", SHORT},
};

static struct sg_label shown(const json_t *object, const char *path, enum form form)
{
    double value = sg_metric(object, path);
    struct sg_label label = {"-"};

    if (isnan(value))
        return label;
    if (form == COUNT || form == SHORT)
        return form == COUNT ? sg_label_count((uint64_t)value) : sg_label_short(value);
    snprintf(label.text, sizeof(label.text), form == PERCENT ? "%.2f%%" : "%.4f",
             form == PERCENT ? 100 * value : value);
    return label;
}

static void show_headlines(const json_t *results, struct sg_html *page)
{
    if (page)
        sg_html_heading(page, "Attack or normal");
    else
        puts("\nAttack or normal");
    for (const struct figure *at = headlines; at < headlines + SG_COUNT(headlines); at++) {
        struct sg_label value = shown(results, at->path, at->form);

        if (page)
            sg_html_figure(page, at->title, "%s", value.text);
        else
            printf("  %-28s %7s\n", at->title, value.text);
    }
}

static void add_quality(struct sg_grid *grid, const char *name, const json_t *quality)
{
    sg_grid_add(grid, "%s", name);
    sg_grid_add(grid, "%s", shown(quality, "rows", COUNT).text);
    sg_grid_add(grid, "%s", shown(quality, "precision", PERCENT).text);
    sg_grid_add(grid, "%s", shown(quality, "recall", PERCENT).text);
    sg_grid_add(grid, "%s", shown(quality, "f1", FRACTION).text);
}

static void show_classes(const json_t *multiclass, struct sg_html *page)
{
    SG_AUTO(sg_grid) struct sg_grid grid = {0};
    SG_AUTO(free)
    char *heading =
        sg_format("By class: accuracy %s, MCC %s", shown(multiclass, "accuracy", PERCENT).text,
                  shown(multiclass, "mcc", FRACTION).text);
    json_t *classes = json_object_get(multiclass, "classes"), *class;
    const char *name;

    sg_grid_titles(&grid, "class|rows|precision|recall|F1");
    json_object_foreach (classes, name, class)
        add_quality(&grid, name, class);
    add_quality(&grid, "macro average", json_object_get(multiclass, "macro"));
    add_quality(&grid, "weighted average", json_object_get(multiclass, "weighted"));
    sg_grid_show(&grid, heading, page);
}

static void show_confusion(const json_t *multiclass, const struct sg_schema *names,
                           struct sg_html *page)
{
    SG_AUTO(sg_grid) struct sg_grid grid = {.columns = names->class_count + 1};
    json_t *matrix = json_object_get(multiclass, "confusion"), *line, *cell;
    size_t i, j;

    sg_grid_add(&grid, "label");
    for (i = 0; i < names->class_count; i++)
        sg_grid_add(&grid, "%s", names->classes[i]);
    json_array_foreach (matrix, i, line) {
        double rows = 0;

        json_array_foreach (line, j, cell)
            rows += json_number_value(cell);
        sg_grid_add(&grid, "%s", names->classes[i]);
        json_array_foreach (line, j, cell)
            sg_grid_add(&grid, "%s", sg_label_count(json_integer_value(cell)).text)->shade =
                json_number_value(cell) / fmax(rows, 1);
    }
    sg_grid_show(&grid, "Confusion matrix: a column for each predicted class", page);
}

static void show_stages(const json_t *stages, const char *view, const char *heading,
                        struct sg_html *page)
{
    static const char *const counts[] = {"tn", "fp", "fn", "tp"};
    static const char *const rates[] = {"accuracy", "recall", "false_alarm_rate"};
    SG_AUTO(sg_grid) struct sg_grid grid = {0};
    json_t *stage;
    size_t i;

    sg_grid_titles(&grid, "stage|TN|FP|FN|TP|accuracy|recall|false alarms");
    json_array_foreach (stages, i, stage) {
        sg_grid_add(&grid, "%s", json_string_value(json_object_get(stage, "name")));
        for (size_t j = 0; j < SG_COUNT(counts); j++)
            sg_grid_add(&grid, "%s", shown(json_object_get(stage, view), counts[j], COUNT).text);
        for (size_t j = 0; j < SG_COUNT(rates); j++)
            sg_grid_add(&grid, "%s", shown(json_object_get(stage, view), rates[j], PERCENT).text);
    }
    if (json_array_size(stages))
        sg_grid_show(&grid, heading, page);
}

static void show_tables(const json_t *results, const struct sg_schema *names, struct sg_html *page)
{
    show_classes(json_object_get(results, "multiclass"), page);
    show_confusion(json_object_get(results, "multiclass"), names, page);
    show_stages(json_object_get(results, "stages"), "alone", "Each stage alone", page);
    show_stages(json_object_get(results, "stages"), "after", "After each stage", page);
}

static void draw_line(struct sg_html *page, struct sg_line_chart chart, struct sg_series series)
{
    chart.series = &series;
    chart.count = 1;
    sg_chart_lines(page, &chart);
}

static void draw_tradeoffs(const struct sg_outcome *outcome, struct sg_html *page)
{
    size_t count;
    SG_AUTO(free) struct sg_operating_point *points = sg_operating_points(outcome, &count);
    SG_AUTO(free) double *alarms = sg_alloc(3 * count, sizeof(*alarms));
    double *recall = alarms + count, *precision = recall + count;
    const struct sg_operating_point all = points[count - 1];

    if (!all.normal || !all.attacks)
        return;
    for (size_t i = 0; i < count; i++) {
        const struct sg_operating_point *some = &points[i ?: 1];

        alarms[i] = (double)points[i].normal / all.normal;
        recall[i] = (double)points[i].attacks / all.attacks;
        precision[i] = (double)some->attacks / (some->attacks + some->normal);
    }
    sg_html_heading(page, "At other thresholds");
    draw_line(
        page,
        (struct sg_line_chart){.title = "ROC", .x_title = "false alarms", .y_title = "recall"},
        (struct sg_series){"attacks", alarms, recall, count});
    draw_line(page,
              (struct sg_line_chart){
                  .title = "Precision and recall", .x_title = "recall", .y_title = "precision"},
              (struct sg_series){"attacks", recall, precision, count});
}

static void draw_classes(const json_t *results, const char *metric, const char *title,
                         struct sg_html *page)
{
    json_t *classes = json_object_get(json_object_get(results, "multiclass"), "classes"), *class;
    struct sg_bar bars[SG_MAX_TABLE_CLASSES];
    size_t count = 0;
    const char *name;

    json_object_foreach (classes, name, class)
        bars[count++] = (struct sg_bar){name, 100 * sg_metric(class, metric)};
    sg_chart_bars(page, title, bars, count, "%");
}

static void draw_losses(json_t *curves, struct sg_html *page)
{
    const char *name;
    json_t *curve;

    if (json_object_size(curves))
        sg_html_heading(page, "Training loss");
    json_object_foreach (curves, name, curve) {
        size_t count = json_array_size(curve);
        SG_AUTO(free) double *steps = sg_alloc(2 * count, sizeof(*steps));

        for (size_t i = 0; i < count; i++) {
            steps[i] = (double)i + 1;
            steps[count + i] = json_number_value(json_array_get(curve, i));
        }
        draw_line(
            page,
            (struct sg_line_chart){.title = name, .x_title = "epoch or round", .y_title = "loss"},
            (struct sg_series){name, steps, steps + count, count});
    }
}

/* "seed 1, rounds 100", for the caller to free. */
static char *describe_recipe(const json_t *results)
{
    char *text = sg_format("seed %.0f", sg_metric(results, "seed"));
    json_t *settings = json_object_get(results, "settings"), *value;
    const char *name;

    json_object_foreach (settings, name, value) {
        SG_AUTO(free) char *before = text;

        text = json_is_string(value)
                   ? sg_format("%s, %s %s", before, name, json_string_value(value))
                   : sg_format("%s, %s %g", before, name, json_number_value(value));
    }
    return text;
}

static int write_report(const struct sg_trial *trial, const json_t *results, const char *title,
                        const char *path)
{
    SG_AUTO(free) char *subtitle = describe_recipe(results);
    SG_AUTO(sg_html) struct sg_html *page = sg_html_new(title, subtitle);

    if (trial->outcome.rows) {
        show_headlines(results, page);
        draw_tradeoffs(&trial->outcome, page);
        show_tables(results, &trial->outcome.names, page);
        sg_html_heading(page, "Classes side by side");
        draw_classes(results, "recall", "Recall", page);
        draw_classes(results, "precision", "Precision", page);
    }
    draw_losses(trial->model->curves, page);
    return sg_html_save(page, path);
}

int sg_present(const struct sg_trial *trial, const char *table, bool json, const char *report)
{
    json_auto_t *results = sg_trial_results(trial);
    SG_AUTO(free) char *name = sg_printable(basename(table));
    SG_AUTO(free)
    char *title = sg_format(
        "%s %s on %s rows of %s", trial->model->recipe.method->name,
        trial->outcome.rows ? "tested" : "trained",
        shown(results, trial->outcome.rows ? "rows" : "data.training_rows", COUNT).text, name);

    if (json) {
        sg_print_json(results, SG_PRESENT_DIGITS);
    } else {
        puts(title);
        if (trial->outcome.rows) {
            show_headlines(results, NULL);
            show_tables(results, &trial->outcome.names, NULL);
        }
    }
    return report ? write_report(trial, results, title, report) : 0;
}
