#include "learning/commands.h"

#include <errno.h>
#include <math.h>

#include "base/error.h"
#include "learning/lesson.h"
#include "learning/results.h"
#include "learning/rule.h"

#define DEFAULT_FOLDS 4
#define LEAST_EXAMPLES 8
#define DEFAULT_FALSE_ALARMS 0.09

static json_int_t figure(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static json_t *stage_json(const char *name, const json_t *results)
{
    const json_t *attacks = json_object_get(results, "attacks"),
                 *benign = json_object_get(results, "benign");
    const json_t *all = json_array_get(attacks, json_array_size(attacks) - 1);

    return json_pack("{s:s,s:I,s:I,s:I,s:I}", "detector", name, "missed",
                     figure(all, "captures") - figure(all, "alerted"), "false_alarms",
                     figure(benign, "alerted"), "stopped", figure(all, "stopped"), "harmed",
                     figure(benign, "blocked_or_dropped"));
}

static json_t *rule_json(const struct sg_study *study, const json_t *results)
{
    const json_t *benign = json_object_get(results, "benign");
    json_int_t captures = figure(benign, "captures");
    struct sg_rule_result rule =
        sg_rule_validate(study, (double)figure(benign, "alerted") / (double)captures);

    return json_pack("{s:s,s:I,s:I}", "detector", "rate thresholds", "missed",
                     (json_int_t)(study->labels->count - rule.caught) - captures, "false_alarms",
                     (json_int_t)rule.false_alarms);
}

static int cross_validate(const struct sg_capture_job *job, struct sg_study *study)
{
    static const char *const names[] = {NULL, "trees", "trees and Siamese net",
                                        "trees and both nets"};
    SG_AUTO(free) struct sg_attempt *attempts = sg_alloc(study->labels->count, sizeof(*attempts));
    json_auto_t *stages = json_array(), *results = NULL;

    if (study->fold_count == 1)
        return sg_fail(EINVAL,
                       "cross-validation needs benign and attack captures from at least two "
                       "groups each; add some, or leave out --folds");
    for (enum sg_stage last = SG_STAGE_TREES; last < SG_STAGE_COUNT; last++) {
        int result = sg_study_test(study, last, attempts);

        if (result)
            return result;
        json_decref(results);
        results = sg_results_json(study->labels, study->fitted[0].model, attempts);
        json_array_append_new(stages, stage_json(names[last], results));
    }
    json_array_append_new(stages, rule_json(study, results));
    json_object_set(results, "stages", stages);

    SG_AUTO(free)
    char *title = sg_format("%u folds, each %s left out of training in turn", study->fold_count,
                            job->by_kind ? "kind of attack" : "group");

    return sg_results_present(results, title, job->json, job->report);
}

static int save(const struct sg_capture_job *job, struct sg_study *study)
{
    SG_AUTO(sg_fitted) struct sg_fitted fitted = {0};
    SG_AUTO(sg_folder) struct sg_folder *folder = sg_folder_new(SG_LIVE_KIND);

    json_object_set_new(
        sg_folder_info(folder), "training",
        json_pack("{s:I,s:I,s:I,s:i,s:f}", "captures", (json_int_t)study->labels->count, "rows",
                  (json_int_t)study->rows.count, "seed", (json_int_t)job->seed, "folds",
                  (int)study->fold_count, "false_alarms", study->false_alarms));
    return sg_study_conclude(study, &fitted)
               ?: sg_folder_put(folder, SG_TREES_FILE, fitted.trees.data, fitted.trees.size)
               ?: sg_memory_put(&study->rows, job->seed, folder)
               ?: sg_pupil_save(&(struct sg_pupil){.folder = folder, .model = fitted.model}, job->output);
}

/*
 * The trees never saw the new classes, so the band must open far enough for the nets to get them.
 */
static void open_band(struct sg_live_model *model, const struct sg_live_rows *rows)
{
    SG_AUTO(free) float *margins = sg_alloc(rows->count, sizeof(*margins));
    size_t count = 0;

    for (size_t i = 0; i < rows->count; i++)
        if (rows->classes[i] >= sg_boost_classes(model->namer) && rows->classes[i] < SG_MAX_CLASSES)
            margins[count++] = sg_live_model_margin(model, rows->values + i * SG_FEATURE_COUNT);
    /* One flagged checkpoint has its source watched, so a third of them is plenty. */
    if (count)
        model->thresholds.suspicious =
            fminf(model->thresholds.suspicious, sg_quantile(margins, count, 2.0 / 3) - 0.01f);
}

static int teach(const struct sg_capture_job *job, const struct sg_labels *labels)
{
    SG_AUTO(sg_pupil) struct sg_pupil pupil = {0};
    SG_AUTO(sg_live_rows) struct sg_live_rows rows = {0};
    int classes[SG_MAX_CLASSES] = {0};
    int result = sg_pupil_open(job->model, &pupil)
                     ?: sg_live_rows_collect(labels, NULL, job->seed, &rows, NULL);

    for (unsigned i = 0; i < labels->class_count && !result; i++) {
        classes[i] = sg_pupil_class(&pupil, labels->classes[i]);
        result = classes[i] < 0 ? classes[i] : 0;
    }
    for (size_t i = 0; i < rows.count && !result; i++)
        if (!(rows.classes[i] & SG_TOO_EARLY))
            rows.classes[i] = (uint32_t)classes[rows.classes[i]];
    for (unsigned i = 1; i < labels->class_count && !result; i++) {
        size_t count = 0;

        for (size_t j = 0; j < rows.count; j++)
            count += rows.classes[j] == (uint32_t)classes[i];
        if (count < LEAST_EXAMPLES)
            return sg_fail(ENODATA,
                           "the captures of '%s' give only %zu checkpoints to learn from; record a "
                           "longer attack",
                           labels->classes[i], count);
    }
    if (!result && pupil.model->class_count == sg_boost_classes(pupil.model->namer))
        return sg_fail(EINVAL, "the model knows all of these classes; --model teaches new ones, "
                               "and 'siamgate learn' teaches normal traffic");
    result = result ?: sg_pupil_teach(&pupil, &rows, job->seed);
    if (result)
        return result;
    open_band(pupil.model, &rows);
    for (unsigned i = 0; i < pupil.model->class_count; i++)
        sg_note("%s: %.1f%% of the examples are now called an attack", pupil.model->classes[i].name,
                100 * sg_pupil_flags(&pupil, &pupil.memory, i));
    return sg_pupil_save(&pupil, job->output);
}

int sg_train_on_captures(const struct sg_capture_job *job)
{
    SG_AUTO(sg_labels) struct sg_labels labels = {0};
    SG_AUTO(sg_study)
    struct sg_study study = {
        .labels = &labels,
        .seed = job->seed,
        .false_alarms = job->false_alarms ?: DEFAULT_FALSE_ALARMS,
    };
    int result = job->output ? sg_folder_check_target(job->output, SG_LIVE_KIND) : 0;

    result = result ?: sg_labels_read(job->lists, job->list_count, &labels);
    if (!result && job->model)
        return teach(job, &labels);
    result = result ?: sg_study_begin(&study, job->folds ?: DEFAULT_FOLDS, job->by_kind);
    if (!result && job->folds)
        result = cross_validate(job, &study);
    return result || !job->output ? result : save(job, &study);
}

int sg_evaluate_on_captures(const struct sg_capture_job *job)
{
    SG_AUTO(sg_labels) struct sg_labels labels = {0};
    SG_AUTO(sg_live_model) struct sg_live_model *model = NULL;
    int result = sg_live_model_open(job->model, &model)
                     ?: sg_labels_read(job->lists, job->list_count, &labels);
    SG_AUTO(free) struct sg_attempt *attempts = sg_alloc(labels.count, sizeof(*attempts));

    result = result ?: sg_test_model(&labels, model, attempts);
    if (result)
        return result;

    json_auto_t *results = sg_results_json(&labels, model, attempts);

    return sg_results_present(results, job->model, job->json, job->report);
}
