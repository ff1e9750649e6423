#include "evaluation/trial.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"

void sg_trial_cleanup(struct sg_trial *trial)
{
    sg_outcome_cleanup(&trial->outcome);
    sg_table_model_cleanup(&trial->model);
    json_decref(trial->folds);
}

static double seconds(clockid_t clock)
{
    return (double)sg_clock_ns(clock) / SG_NS_PER_SECOND;
}

static int train(const struct sg_recipe *recipe, const struct sg_table *table,
                 struct sg_dataset *data, struct sg_trial *trial)
{
    SG_AUTO(sg_table_model) struct sg_table_model *previous = SG_TAKE(trial->model);
    double started = seconds(CLOCK_MONOTONIC);
    int result = sg_table_model_train(recipe, &table->schema, data, &trial->model);

    trial->training_seconds += seconds(CLOCK_MONOTONIC) - started;
    if (!result)
        json_object_update_new(trial->model->data,
                               json_pack("{ss ss sI sO}", "layout", table->layout, "sha256",
                                         table->checksum, "training_rows", (json_int_t)data->rows,
                                         "left_out", table->left_out));
    return result;
}

int sg_trial_train(const struct sg_recipe *recipe, struct sg_table *table, struct sg_trial *trial)
{
    return train(recipe, table, &table->data, trial);
}

/* Adds rows of `table`, which have the model's codes, to the outcome. */
static int test(const struct sg_table *table, const struct sg_dataset *data, struct sg_trial *trial)
{
    struct sg_outcome *outcome = &trial->outcome;

    if (!outcome->truth) {
        outcome->truth = sg_alloc(table->data.rows, sizeof(*outcome->truth));
        outcome->predictions = sg_alloc(table->data.rows, sizeof(*outcome->predictions));
        outcome->stages = trial->model->recipe.method->stages;
        sg_schema_copy_classes(&outcome->names, &table->schema);
    }

    double started = seconds(CLOCK_PROCESS_CPUTIME_ID);
    int result =
        sg_table_model_predict(trial->model, data, true, outcome->predictions + outcome->rows);

    outcome->seconds += seconds(CLOCK_PROCESS_CPUTIME_ID) - started;
    memcpy(outcome->truth + outcome->rows, data->label, data->rows * sizeof(*data->label));
    outcome->rows += data->rows;
    return result;
}

static int hold_out(const struct sg_recipe *recipe, const struct sg_table *table,
                    const uint32_t *parts, uint32_t part, struct sg_trial *trial)
{
    SG_AUTO(sg_dataset) struct sg_dataset held = sg_dataset_where(&table->data, parts, part, true);
    SG_AUTO(sg_dataset) struct sg_dataset rest = sg_dataset_where(&table->data, parts, part, false);

    if (!held.rows)
        return sg_fail(EINVAL, "the table has too few different rows or groups to hold some out; "
                               "use fewer folds or a larger --test-split");

    int result = train(recipe, table, &rest, trial);

    if (result)
        return result;
    sg_encoder_recode(&trial->model->encoder, &table->schema, &held);
    return test(table, &held, trial);
}

int sg_trial_split(const struct sg_recipe *recipe, const struct sg_table *table, double share,
                   struct sg_trial *trial)
{
    SG_AUTO(free) uint32_t *parts = sg_dataset_split(&table->data, 1 - share, recipe->seed);

    return hold_out(recipe, table, parts, 1, trial);
}

int sg_trial_folds(const struct sg_recipe *recipe, const struct sg_table *table, size_t folds,
                   struct sg_trial *trial)
{
    SG_AUTO(free) uint32_t *parts = sg_dataset_folds(&table->data, folds, recipe->seed);
    const struct sg_outcome *all = &trial->outcome;

    trial->folds = json_array();
    for (size_t fold = 0; fold < folds; fold++) {
        struct sg_outcome before = *all;

        sg_note("%s: fold %zu of %zu", recipe->method->name, fold + 1, folds);

        int result = hold_out(recipe, table, parts, fold, trial);

        if (result)
            return sg_fail_in(result, "fold %zu", fold + 1);
        json_array_append_new(trial->folds, sg_metrics(&(struct sg_outcome){
                                                .rows = all->rows - before.rows,
                                                .truth = all->truth + before.rows,
                                                .predictions = all->predictions + before.rows,
                                                .names = all->names,
                                                .seconds = all->seconds - before.seconds}));
    }
    return 0;
}

/* A model and a table that have no attack class in common are compared as attack or normal. */
static void reconcile_classes(const struct sg_table *table, struct sg_trial *trial)
{
    size_t known = trial->model->encoder.schema.class_count, counts[SG_MAX_TABLE_CLASSES];
    size_t known_attacks = 0, other_attacks = 0;
    bool binary = json_is_true(json_object_get(trial->model->data, "binary"));

    sg_dataset_count(&table->data, counts);
    for (size_t label = 1; label < table->data.classes; label++)
        *(label < known ? &known_attacks : &other_attacks) += counts[label];
    if (other_attacks && (!binary || !counts[SG_NORMAL]))
        sg_note("%zu rows have labels that the model does not know, such as '%s'; they count as "
                "attacks, unless --normal names one",
                other_attacks, table->schema.classes[known]);
    if (binary || (other_attacks && !known_attacks))
        sg_outcome_merge_attacks(&trial->outcome);
}

int sg_trial_test(const char *path, const char *label, const char *normal, struct sg_trial *trial)
{
    const json_t *trained_on = trial->model->data;
    SG_AUTO(sg_table) struct sg_table table = {0};
    struct sg_table_options options = {
        .label = label ?: json_string_value(json_object_get(trained_on, "label")),
        .normal = normal,
        .own_normal = json_object_get(trained_on, "normal"),
        .known = &trial->model->encoder.schema,
    };
    int result = sg_table_read(path, &options, &table) ?: test(&table, &table.data, trial);

    if (result)
        return result;
    if (!strcmp(table.checksum, json_string_value(json_object_get(trained_on, "sha256")) ?: ""))
        sg_note("the model was trained on this table, so these figures flatter it");
    reconcile_classes(&table, trial);
    return 0;
}

json_t *sg_trial_results(const struct sg_trial *trial)
{
    const struct sg_table_model *model = trial->model;
    json_t *results =
        json_pack("{ss sI so sO sO*}", "method", model->recipe.method->name, "seed",
                  (json_int_t)model->recipe.seed, "settings", sg_recipe_settings(&model->recipe),
                  "data", model->data, "folds", trial->folds);

    if (trial->training_seconds > 0)
        json_object_set_new(results, "training_seconds", json_real(trial->training_seconds));
    if (trial->outcome.rows)
        json_object_update_new(results, sg_metrics(&trial->outcome));
    return results;
}
