#include "cascade/model.h"

#include <errno.h>
#include <live_forest.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "cascade/features.h"
#include "compiler/ensemble.h"

#define LESSONS_FILE "lessons.safetensors"
#define DNN_FILE "dnn.safetensors"
#define NAMER_FILE "namer.json"

const char *const sg_subject_names[SG_SUBJECT_COUNT] = {"source", "victim", "service", "flow"};

static int damaged(const char *what)
{
    return sg_fail(EBADMSG, "the model is damaged (%s); restore it or train it again", what);
}

bool sg_class_name_valid(const char *name)
{
    size_t length = strlen(name);

    return length && length < SG_CLASS_NAME_SIZE &&
           strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") == length;
}

static int read_features(const json_t *list, struct sg_live_model *model)
{
    for (size_t i = 0; i < SG_FEATURE_COUNT; i++) {
        const char *name;
        double typical;

        if (json_array_size(list) != SG_FEATURE_COUNT ||
            json_unpack(json_array_get(list, i), "{s:s,s:F}", "name", &name, "typical", &typical) ||
            strcmp(name, sg_feature_names[i]) != 0 || typical < 0 || typical > SG_FEATURE_LIMIT)
            return sg_fail(EPROTO, "the model was trained on other features than this version "
                                   "computes; train it again");
        model->typical[i] = (float)typical;
    }
    return 0;
}

static const char *const footing_names[SG_FOOTING_COUNT] = {"tcp", "tcp_blind", "other",
                                                            "other_blind"};

static bool read_levels(json_t *entry, struct sg_levels *levels)
{
    double alert, block;
    json_t *blocks;

    if (json_unpack(entry, "{s:F,s:o}", "alert", &alert, "block", &blocks))
        return false;
    levels->alert = (float)alert;
    for (int footing = 0; footing < SG_FOOTING_COUNT; footing++) {
        if (json_unpack(blocks, "{s:F}", footing_names[footing], &block) || block < alert)
            return false;
        levels->block[footing] = (float)block;
    }
    return true;
}

static int read_class(json_t *entry, struct sg_class *class)
{
    const char *name;
    json_t *levels;

    if (json_unpack(entry, "{s:s,s:o}", "name", &name, "levels", &levels) ||
        !sg_class_name_valid(name))
        return damaged("a class has no valid name");
    snprintf(class->name, sizeof(class->name), "%s", name);
    for (int subject = 0; subject < SG_SUBJECT_COUNT; subject++) {
        if (!read_levels(json_object_get(levels, sg_subject_names[subject]),
                         &class->levels[subject]))
            return damaged("a class has no valid levels of evidence");
    }
    return 0;
}

static int read_manifest(json_t *info, struct sg_live_model *model)
{
    const json_t *classes = json_object_get(info, "classes");
    double suspicious, drop, scale, offset;
    int result = read_features(json_object_get(info, "features"), model);

    if (result)
        return result;
    if (json_unpack(json_object_get(info, "thresholds"), "{s:F,s:F,s:F,s:F}", "suspicious",
                    &suspicious, "drop", &drop, "siamese_scale", &scale, "siamese_offset", &offset))
        return damaged("a threshold is missing");
    model->thresholds =
        (struct sg_thresholds){(float)suspicious, (float)drop, (float)scale, (float)offset};
    if (json_array_size(classes) < 2 || json_array_size(classes) > SG_MAX_CLASSES)
        return damaged("it has too few classes or too many");
    model->class_count = json_array_size(classes);
    for (unsigned i = 0; i < model->class_count && !result; i++)
        result = read_class(json_array_get(classes, i), &model->classes[i]);
    if (!result && strcmp(model->classes[SG_BENIGN].name, "benign") != 0)
        return damaged("its first class is not 'benign'");
    return result;
}

int sg_live_model_set_trees(struct sg_live_model *model, const void *json, size_t size)
{
    SG_AUTO(sg_ensemble) struct sg_ensemble *ensemble = NULL;
    const struct sg_live_forest *compiled = sg_shipped_forest(json);

    if (compiled) {
        model->forest = *compiled;
        return 0;
    }
    return sg_ensemble_parse(json, size, &ensemble)
               ?: sg_live_forest_fill(ensemble, &model->forest);
}

static bool siamese_fits(const struct sg_siamese *siamese, unsigned classes)
{
    return sg_net_inputs(sg_siamese_twin(siamese)) == SG_FEATURE_COUNT &&
           sg_siamese_classes(siamese) == classes;
}

static bool shapes_agree(const struct sg_live_model *model)
{
    unsigned named = sg_boost_classes(model->namer);

    return siamese_fits(model->siamese, 2) && named <= model->class_count &&
           (!model->lessons || siamese_fits(model->lessons, model->class_count)) &&
           sg_net_inputs(model->dnn) == SG_FEATURE_COUNT && sg_net_outputs(model->dnn) == 2 &&
           sg_boost_width(model->namer) == SG_FEATURE_COUNT;
}

int sg_live_model_read(const struct sg_folder *folder, struct sg_live_model **out)
{
    SG_AUTO(sg_live_model) struct sg_live_model *model = sg_alloc(1, sizeof(*model));
    struct sg_blob trees;

    if (strcmp(sg_folder_kind(folder), SG_LIVE_KIND) != 0)
        return sg_fail(EINVAL, "this model was trained on a table, not on packets; "
                               "make one with 'siamgate train --captures'");
    int result = read_manifest(sg_folder_info(folder), model)
                     ?: sg_folder_get(folder, SG_TREES_FILE, &trees)
                     ?: sg_live_model_set_trees(model, trees.data, trees.size)
                     ?: sg_siamese_load(folder, SG_SIAMESE_FILE, &model->siamese)
                     ?: sg_net_load(folder, DNN_FILE, &model->dnn)
                     ?: sg_boost_load(folder, NAMER_FILE, &model->namer);

    if (!result && model->class_count > sg_boost_classes(model->namer))
        result = sg_siamese_load(folder, LESSONS_FILE, &model->lessons);
    if (result)
        return result;
    if (!shapes_agree(model))
        return damaged("its parts do not fit each other");
    sg_folder_digest(folder, model->digest);
    *out = SG_TAKE(model);
    return 0;
}

int sg_live_folder_open(const char *path, struct sg_folder **out)
{
    if (!path || !*path || (!strcmp(path, "shipped") && access(path, F_OK)))
        return sg_live_folder_shipped(out);
    return sg_folder_load(path, out);
}

int sg_live_model_open(const char *path, struct sg_live_model **out)
{
    SG_AUTO(sg_folder) struct sg_folder *folder = NULL;
    int result = sg_live_folder_open(path, &folder);

    if (result)
        return result;
    result = sg_live_model_read(folder, out);
    return result && path && *path ? sg_fail_in(result, "%s", path) : result;
}

static json_t *levels_json(const struct sg_levels *levels)
{
    json_t *blocks = json_object();

    for (int footing = 0; footing < SG_FOOTING_COUNT; footing++)
        json_object_set_new(blocks, footing_names[footing], json_real(levels->block[footing]));
    return json_pack("{s:f,s:o}", "alert", levels->alert, "block", blocks);
}

static json_t *class_json(const struct sg_class *class)
{
    json_t *levels = json_object();

    for (int subject = 0; subject < SG_SUBJECT_COUNT; subject++)
        json_object_set_new(levels, sg_subject_names[subject],
                            levels_json(&class->levels[subject]));
    return json_pack("{s:s,s:o}", "name", class->name, "levels", levels);
}

int sg_live_model_write(const struct sg_live_model *model, struct sg_folder *folder)
{
    const struct sg_thresholds *limits = &model->thresholds;
    json_t *info = sg_folder_info(folder), *features = json_array(), *classes = json_array();

    for (int i = 0; i < SG_FEATURE_COUNT; i++)
        json_array_append_new(features, json_pack("{s:s,s:I}", "name", sg_feature_names[i],
                                                  "typical", (json_int_t)model->typical[i]));
    for (unsigned i = 0; i < model->class_count; i++)
        json_array_append_new(classes, class_json(&model->classes[i]));
    json_object_set_new(info, "features", features);
    json_object_set_new(info, "classes", classes);
    json_object_set_new(info, "thresholds",
                        json_pack("{s:f,s:f,s:f,s:f}", "suspicious", limits->suspicious, "drop",
                                  limits->drop, "siamese_scale", limits->siamese_scale,
                                  "siamese_offset", limits->siamese_offset));
    return (model->lessons ? sg_siamese_save(model->lessons, folder, LESSONS_FILE) : 0) ?: sg_siamese_save(model->siamese, folder, SG_SIAMESE_FILE)
               ?: sg_net_save(model->dnn, folder, DNN_FILE)
               ?: sg_boost_save(model->namer, folder, NAMER_FILE);
}

void sg_live_model_free(struct sg_live_model *model)
{
    sg_siamese_cleanup(&model->siamese);
    sg_siamese_cleanup(&model->lessons);
    sg_net_cleanup(&model->dnn);
    sg_boost_cleanup(&model->namer);
    free(model);
}

int sg_live_model_class(const struct sg_live_model *model, const char *name)
{
    for (unsigned i = 0; i < model->class_count; i++)
        if (!strcasecmp(model->classes[i].name, name))
            return (int)i;
    return -1;
}

float sg_live_model_margin(const struct sg_live_model *model, const float *row)
{
    __u32 features[SG_LIVE_FEATURE_SLOTS] = {0};

    for (int i = 0; i < SG_FEATURE_COUNT; i++)
        features[i] = (__u32)row[i];
    return (float)sg_live_forest_score(&model->forest, features, INT32_MIN) / SG_MARGIN_ONE;
}
