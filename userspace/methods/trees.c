/* The methods xgboost and rf: one multi-class ensemble of trees. */
#include "methods/net_method.h"

#define TREES_FILE "trees.json"

enum {
    TREES,
    DEPTH,
    RATE
};

static int train_trees(const struct sg_training *training, bool forest, void **model)
{
    struct sg_samples samples = sg_method_samples(training->data);
    struct sg_boosting settings = {.rounds = (unsigned)training->settings[TREES],
                                   .depth = (unsigned)training->settings[DEPTH],
                                   .rate = (float)training->settings[RATE],
                                   .forest = forest,
                                   .title = forest ? "random forest" : "XGBoost"};

    return sg_method_train_trees(training, &samples, settings, (struct sg_boost **)model);
}

static int train_boosted(const struct sg_training *training, void **model)
{
    return train_trees(training, false, model);
}

static int train_forest(const struct sg_training *training, void **model)
{
    return train_trees(training, true, model);
}

static int predict(void *model, const struct sg_dataset *data, bool every_stage,
                   struct sg_prediction *out)
{
    SG_AUTO(free) float *probabilities = sg_alloc(data->rows * data->classes, sizeof(float));
    int result = sg_boost_predict(model, data->x, data->rows, probabilities);

    (void)every_stage;
    for (size_t row = 0; !result && row < data->rows; row++)
        out[row] = sg_prediction_of(probabilities + row * data->classes, data->classes);
    return result;
}

static int save(const void *model, const struct sg_stored *stored)
{
    return sg_boost_save(model, stored->folder, TREES_FILE);
}

static int load(const struct sg_stored *stored, void **model)
{
    return sg_method_load_trees(stored, TREES_FILE, stored->columns, stored->classes,
                                (struct sg_boost **)model);
}

static void release(void *model)
{
    sg_boost_free(model);
}

const struct sg_method sg_xgboost_method = {
    .name = "xgboost",
    .summary = "boosted trees",
    .encoding = SG_ENCODING_RAW,
    .settings = {[TREES] = {"rounds", 100, 1, 5000, "of boosting", .whole = true},
                 [DEPTH] = {"depth", 6, 1, 24, "of a tree", .whole = true},
                 [RATE] = {"rate", 0.3, 1e-4, 1, .help = "the learning rate"}},
    .train = train_boosted,
    .predict = predict,
    .save = save,
    .load = load,
    .free = release,
};

const struct sg_method sg_rf_method = {
    .name = "rf",
    .summary = "a random forest",
    .encoding = SG_ENCODING_RAW,
    .settings = {[TREES] = {"trees", 100, 1, 5000, "for each class", .whole = true},
                 [DEPTH] = {"depth", 16, 1, 24, "of a tree", .whole = true}},
    .train = train_forest,
    .predict = predict,
    .save = save,
    .load = load,
    .free = release,
};
