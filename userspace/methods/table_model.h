/* A method trained on a table, with its encoder and a record of how it was made. */
#pragma once

#include "methods/method.h"
#include "model/folder.h"

#define SG_TABLE_MODEL_KIND "table"

struct sg_recipe {
    const struct sg_method *method;
    double settings[SG_MAX_SETTINGS];
    uint64_t seed;
    unsigned threads;
};

/* The method of this name, with its default settings, seed 1 and one thread. */
int sg_recipe_start(const char *method, struct sg_recipe *out);

/* Changes a setting. ENOENT if the method has none of that name. */
int sg_recipe_set(struct sg_recipe *recipe, const char *name, const char *value);

/* The settings as an object, for the caller to release. */
json_t *sg_recipe_settings(const struct sg_recipe *recipe);

struct sg_table_model {
    struct sg_recipe recipe;
    struct sg_encoder encoder;
    void *state;    /* the method's */
    json_t *curves; /* an object of arrays */
    json_t *data;   /* an object for the caller to fill: what the model was trained on */
};

void sg_table_model_free(struct sg_table_model *model);
SG_DEFINE_AUTO(sg_table_model)

/* Trains on raw rows that were read under `schema`, and changes their codes to the model's. */
int sg_table_model_train(const struct sg_recipe *recipe, const struct sg_schema *schema,
                         struct sg_dataset *data, struct sg_table_model **out);

/* Fills out[0 .. data->rows) for raw rows that have the model's codes. */
int sg_table_model_predict(struct sg_table_model *model, const struct sg_dataset *data,
                           bool every_stage, struct sg_prediction *out);

int sg_table_model_save(const struct sg_table_model *model, const char *path);
int sg_table_model_load(const char *path, struct sg_table_model **out);
