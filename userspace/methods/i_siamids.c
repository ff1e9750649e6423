/*
 * I-SiamIDS (Bedi, Gupta and Jindal). Layer 1 asks binary trees, a Siamese net and a DNN in turn,
 * and one "attack" is enough. Layer 2, multi-class trees, names the attack.
 */
#include <math.h>

#include "methods/net_method.h"

/* Below this, a score is rounding: the row lies on a normal example. */
#define LEAST_THRESHOLD 0.05f
#define FILTER_FILE "b-xgboost.json"
#define NAMER_FILE "m-xgboost.json"

enum {
    EXAMPLES = SG_SET_OWN,
    ROUNDS,
    FALSE_ALARMS
};

enum stage {
    TREES,
    SIAMESE,
    DNN,
    STAGES
};

struct cascade {
    struct sg_boost *filter;
    struct sg_siamese *siamese;
    float threshold; /* on the Siamese net's score */
    struct sg_net *dnn;
    struct sg_boost *namer; /* NULL if there is one attack class */
};

static void cascade_free(void *model)
{
    struct cascade *cascade = model;

    sg_boost_free(cascade->filter);
    sg_siamese_free(cascade->siamese);
    sg_net_free(cascade->dnn);
    sg_boost_free(cascade->namer);
    free(cascade);
}
SG_DEFINE_AUTO(cascade)

static int train_trees(const struct sg_training *training, const char *title,
                       const struct sg_samples *samples, struct sg_boost **out)
{
    return sg_method_train_trees(
        training, samples,
        (struct sg_boosting){(unsigned)training->settings[ROUNDS], .title = title}, out);
}

static void set_threshold(const struct sg_training *training, struct cascade *cascade)
{
    const struct sg_dataset *data = training->data;
    SG_AUTO(sg_dataset)
    struct sg_dataset normal = sg_dataset_where(data, data->label, SG_NORMAL, true);
    SG_AUTO(free) float *distances = sg_alloc(2 * normal.rows, sizeof(float));
    SG_AUTO(free) float *scores = sg_alloc(normal.rows, sizeof(float));

    sg_siamese_distances(cascade->siamese, normal.x, normal.rows, distances);
    for (size_t row = 0; row < normal.rows; row++)
        scores[row] = sg_prediction_by_distance(distances + 2 * row, 2).score;
    cascade->threshold =
        fmaxf(sg_method_threshold(scores, normal.rows, training->settings[FALSE_ALARMS]),
              LEAST_THRESHOLD);
}

static int train_layer_1(const struct sg_training *training, struct cascade *cascade)
{
    struct sg_samples samples = sg_method_samples(training->data);
    struct sg_net_plan plan = sg_net_plan_dense(samples.width, &sg_paper_dnn, 2);
    SG_AUTO(free) uint32_t *attack = sg_alloc(samples.count, sizeof(*attack));

    for (size_t row = 0; row < samples.count; row++)
        attack[row] = samples.labels[row] != SG_NORMAL;
    samples.labels = attack;
    samples.classes = 2;

    int result = train_trees(training, "b-XGBoost", &samples, &cascade->filter);

    result =
        result
            ?: sg_method_train_siamese(training, &samples, (unsigned)training->settings[EXAMPLES],
                                       &cascade->siamese);
    if (result)
        return result;
    set_threshold(training, cascade);
    return sg_method_train_net(training, "DNN", &plan, &samples, 0, &cascade->dnn);
}

static int train_layer_2(const struct sg_training *training, struct cascade *cascade)
{
    const struct sg_dataset *data = training->data;
    SG_AUTO(sg_dataset)
    struct sg_dataset attacks = sg_method_attacks(data);

    struct sg_samples samples = sg_method_samples(&attacks);

    return attacks.classes > 1 ? train_trees(training, "m-XGBoost", &samples, &cascade->namer) : 0;
}

static int train(const struct sg_training *training, void **model)
{
    SG_AUTO(cascade) struct cascade *cascade = sg_alloc(1, sizeof(*cascade));
    int result = train_layer_1(training, cascade) ?: train_layer_2(training, cascade);

    if (!result)
        *model = SG_TAKE(cascade);
    return result;
}

/* Weighs the two distances so that the threshold comes to lie at 0.5, as in the other stages. */
static struct sg_prediction by_distance(const float distances[2], float threshold)
{
    return sg_prediction_by_distance(
        (float[]){distances[0] * (1 - threshold), distances[1] * threshold}, 2);
}

/* A row's score is that of the stage that flags it or, if none does, the highest. */
static void ask(struct cascade *cascade, enum stage stage, const struct sg_dataset *data,
                const uint32_t *rows, size_t count, struct sg_prediction *out)
{
    SG_AUTO(sg_dataset) struct sg_dataset asked = sg_dataset_select(data, rows, count);
    SG_AUTO(free) float *answers = sg_alloc(2 * count, sizeof(*answers));

    if (stage == TREES)
        sg_boost_predict(cascade->filter, asked.x, count, answers);
    else if (stage == SIAMESE)
        sg_siamese_distances(cascade->siamese, asked.x, count, answers);
    else
        sg_classifier_predict(cascade->dnn, asked.x, count, answers);
    for (size_t i = 0; i < count; i++) {
        struct sg_prediction *row = &out[rows[i]];
        struct sg_prediction answer = stage == SIAMESE
                                          ? by_distance(answers + 2 * i, cascade->threshold)
                                          : sg_prediction_of(answers + 2 * i, 2);

        if (!row->stages && answer.score > row->score)
            row->score = answer.score;
        row->stages |= answer.label << stage;
    }
}

static int predict(void *model, const struct sg_dataset *data, bool every_stage,
                   struct sg_prediction *out)
{
    SG_AUTO(free) uint32_t *rows = sg_alloc(data->rows, sizeof(*rows));

    for (enum stage stage = TREES; stage < STAGES; stage++) {
        size_t count = 0;

        for (uint32_t row = 0; row < data->rows; row++)
            if (every_stage || !out[row].stages)
                rows[count++] = row;
        ask(model, stage, data, rows, count, out);
    }
    for (size_t row = 0; row < data->rows; row++)
        if (out[row].stages)
            out[row].label =
                sg_method_name_attack(((struct cascade *)model)->namer, sg_dataset_row(data, row));
    return 0;
}

static int save(const void *model, const struct sg_stored *stored)
{
    const struct cascade *cascade = model;
    int result = sg_boost_save(cascade->filter, stored->folder, FILTER_FILE);

    result = result ?: sg_siamese_save(cascade->siamese, stored->folder, SG_SIAMESE_FILE);
    result = result ?: sg_net_save(cascade->dnn, stored->folder, SG_NET_FILE);
    sg_method_save_threshold(stored, cascade->threshold);
    if (!result && cascade->namer)
        result = sg_boost_save(cascade->namer, stored->folder, NAMER_FILE);
    return result;
}

static int load(const struct sg_stored *stored, void **model)
{
    SG_AUTO(cascade) struct cascade *cascade = sg_alloc(1, sizeof(*cascade));
    int result = sg_method_load_trees(stored, FILTER_FILE, stored->columns, 2, &cascade->filter);

    result = result ?: sg_method_load_siamese(stored, 2, &cascade->siamese);
    result = result ?: sg_method_load_net(stored, SG_NET_FILE, stored->columns, 2, &cascade->dnn);
    result = result ?: sg_method_load_threshold(stored, &cascade->threshold);
    if (!result && stored->classes > 2)
        result = sg_method_load_trees(stored, NAMER_FILE, stored->columns, stored->classes - 1,
                                      &cascade->namer);
    if (!result)
        *model = SG_TAKE(cascade);
    return result;
}

const struct sg_method sg_i_siamids_method = {
    .name = "i-siamids",
    .summary = "binary trees, a Siamese net and a DNN in turn; multi-class trees name the attack",
    .encoding = SG_ENCODING_SCALED,
    .settings =
        {SG_NET_SETTINGS(0.001),
         SG_EXAMPLES_SETTING,
         {"rounds", 100, 1, 5000, "of boosting, in both layers", .whole = true},
         {"false-alarms", 0.05, 0, 0.5,
          .help =
              "the share of normal rows that the Siamese net flags; 0 for the nearest example"}},
    .stages = {[TREES] = "b-XGBoost", [SIAMESE] = "Siamese net", [DNN] = "DNN"},
    .train = train,
    .predict = predict,
    .save = save,
    .load = load,
    .free = cascade_free,
};
