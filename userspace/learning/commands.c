#include "learning/commands.h"

#include <errno.h>

#include "base/error.h"
#include "learning/results.h"
#include "learning/rule.h"

#define DEFAULT_FOLDS 4
#define DEFAULT_FALSE_ALARMS 0.025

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

    int result = sg_study_conclude(study, &fitted)
                     ?: sg_live_model_write(fitted.model, folder)
                     ?: sg_folder_put(folder, SG_TREES_FILE, fitted.trees.data, fitted.trees.size)
                     ?: sg_folder_save(folder, job->output);

    if (!result)
        sg_note("wrote %s; 'siamgate run --model %s' uses it", job->output, job->output);
    return result;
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
    int result = job->output ? sg_folder_check_target(job->output) : 0;

    result = result ?: sg_labels_read(job->lists, job->list_count, &labels);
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
