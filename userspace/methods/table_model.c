#include "methods/table_model.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"

/* Encoded values that a method is given at once. */
#define BATCH_VALUES (1 << 19)
/* 4 GB. One-hot columns can make a table a hundred times wider. */
#define MAX_ENCODED_VALUES (1ULL << 30)

void sg_table_model_free(struct sg_table_model *model)
{
    if (model->state)
        model->recipe.method->free(model->state);
    sg_encoder_cleanup(&model->encoder);
    json_decref(model->curves);
    json_decref(model->data);
    free(model);
}

static int check_classes(const struct sg_dataset *data, const struct sg_schema *schema)
{
    size_t counts[SG_MAX_TABLE_CLASSES];

    sg_dataset_count(data, counts);
    if (counts[SG_NORMAL] && counts[SG_NORMAL] < data->rows)
        return 0;
    return sg_fail(EINVAL,
                   "%s of the %zu training rows are labelled '%s'; training needs both normal "
                   "rows and attacks",
                   counts[SG_NORMAL] ? "all" : "none", data->rows, schema->classes[SG_NORMAL]);
}

int sg_table_model_train(const struct sg_recipe *recipe, const struct sg_schema *schema,
                         struct sg_dataset *data, struct sg_table_model **out)
{
    SG_AUTO(sg_table_model) struct sg_table_model *model = sg_alloc(1, sizeof(*model));
    int result = check_classes(data, schema);

    if (result)
        return result;
    *model = (struct sg_table_model){
        .recipe = *recipe,
        .encoder = sg_encoder_fit(data, schema, recipe->method->encoding),
        .curves = json_object(),
        .data = json_object(),
    };
    if (data->rows * model->encoder.width > MAX_ENCODED_VALUES)
        return sg_fail(EFBIG, "%s would encode the table as more than %llu values; use --sample",
                       recipe->method->name, MAX_ENCODED_VALUES);
    sg_encoder_recode(&model->encoder, schema, data);

    SG_AUTO(free) float *values = sg_encoder_apply(&model->encoder, data);
    struct sg_dataset encoded = *data;
    struct sg_training training = {.data = &encoded,
                                   .settings = model->recipe.settings,
                                   .seed = recipe->seed,
                                   .threads = recipe->threads,
                                   .curves = model->curves};

    encoded.x = values ?: data->x;
    encoded.columns = model->encoder.width;
    result = recipe->method->train(&training, &model->state);
    if (!result)
        *out = SG_TAKE(model);
    return result;
}

int sg_table_model_predict(struct sg_table_model *model, const struct sg_dataset *data,
                           bool every_stage, struct sg_prediction *out)
{
    size_t step = BATCH_VALUES / model->encoder.width + 1;
    int result = 0;

    memset(out, 0, data->rows * sizeof(*out));
    for (size_t first = 0; !result && first < data->rows; first += step) {
        struct sg_dataset batch = {.rows = data->rows - first < step ? data->rows - first : step,
                                   .columns = data->columns,
                                   .x = data->x + first * data->columns,
                                   .classes = model->encoder.schema.class_count};
        SG_AUTO(free) float *values = sg_encoder_apply(&model->encoder, &batch);

        batch.x = values ?: batch.x;
        batch.columns = model->encoder.width;
        result = model->recipe.method->predict(model->state, &batch, every_stage, out + first);
    }
    return result;
}

static struct sg_stored stored_in(const struct sg_table_model *model, struct sg_folder *folder)
{
    return (struct sg_stored){.folder = folder,
                              .details = json_object_get(sg_folder_info(folder), "details"),
                              .settings = model->recipe.settings,
                              .columns = model->encoder.width,
                              .classes = model->encoder.schema.class_count};
}

int sg_table_model_save(const struct sg_table_model *model, const char *path)
{
    SG_AUTO(sg_folder) struct sg_folder *folder = sg_folder_new(SG_TABLE_MODEL_KIND);
    const struct sg_recipe *recipe = &model->recipe;

    json_object_update_new(sg_folder_info(folder),
                           json_pack("{ss sI so sO sO s{}}", "method", recipe->method->name, "seed",
                                     (json_int_t)recipe->seed, "settings",
                                     sg_recipe_settings(recipe), "data", model->data, "curves",
                                     model->curves, "details"));
    sg_encoder_save(&model->encoder, sg_folder_info(folder));

    struct sg_stored stored = stored_in(model, folder);

    return recipe->method->save(model->state, &stored) ?: sg_folder_save(folder, path);
}

static int load_recipe(json_t *info, struct sg_table_model *model)
{
    json_t *settings, *value;
    const char *name;
    json_int_t seed;

    if (json_unpack(info, "{ss sI so sO sO s{}}", "method", &name, "seed", &seed, "settings",
                    &settings, "data", &model->data, "curves", &model->curves, "details"))
        return sg_fail(EINVAL, "its manifest is incomplete; train it again");

    int result = sg_recipe_start(name, &model->recipe);

    model->recipe.seed = seed;
    json_object_foreach (settings, name, value) {
        SG_AUTO(free) char *number = sg_format("%.17g", json_number_value(value));

        result = result ?: sg_recipe_set(&model->recipe, name, json_string_value(value) ?: number);
    }
    return result;
}

static int load_from(struct sg_folder *folder, struct sg_table_model *model)
{
    json_t *info = sg_folder_info(folder);

    if (strcmp(sg_folder_kind(folder), SG_TABLE_MODEL_KIND) != 0)
        return sg_fail(EINVAL,
                       "it is a %s model, which judges captures and no tables; train one "
                       "with 'siamgate train TABLE'",
                       sg_folder_kind(folder));

    int result = load_recipe(info, model)
                     ?: sg_encoder_load(info, model->recipe.method->encoding, &model->encoder);
    struct sg_stored stored = stored_in(model, folder);

    return result ?: model->recipe.method->load(&stored, &model->state);
}

int sg_table_model_load(const char *path, struct sg_table_model **out)
{
    SG_AUTO(sg_table_model) struct sg_table_model *model = sg_alloc(1, sizeof(*model));
    SG_AUTO(sg_folder) struct sg_folder *folder = NULL;
    int result = sg_folder_load(path, &folder);

    if (result)
        return result;
    result = load_from(folder, model);
    if (result)
        return sg_fail_in(result, "cannot use the model in %s", path);
    *out = SG_TAKE(model);
    return 0;
}
