#include "learning/fit.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/order.h"
#include "base/random.h"
#include "cascade/cascade.h"
#include "cascade/features.h"
#include "nets/classifier.h"

#define TREES 48
#define WIDTH 96
#define EPOCHS 20
#define DROPOUT 0.1f
#define NET_DECAY 0.05f
#define DOUBT 0.06
#define BLUR 0.5
/* Of that, for a flow's own counts: a failed login is only a little shorter than a good one. */
#define FINE 0.1f
/* The most that other traffic takes of a host's shares; and of a source with so long a tour. */
#define DILUTE 0.3f
#define DILUTE_SWEEP 0.9f
#define TELLING_TOUR 24
#define NAMER_ROUNDS 16
/* The share of the benign rows that the nets are to check. Rows are a hard sample of real flows. */
#define SUSPICIOUS_SHARE 0.05
/* Small sets get more epochs, so that each net takes at least this many rows' worth of steps. */
#define LEAST_ROWS_SEEN 200000

/* More of these can only speak for an attack, or only against one, on any network. */
static const signed char monotone[SG_FEATURE_COUNT] = {
    [SG_F_SAME_REPLIES] = 1,      [SG_F_RATE] = 1,
    [SG_F_SOURCE_FLOWS] = 1,      [SG_F_SOURCE_IN_ORDER] = 1,
    [SG_F_SOURCE_EMPTY] = 1,      [SG_F_SOURCE_REFUSED] = 1,
    [SG_F_SOURCE_CONTINUED] = -1, [SG_F_SOURCE_NEAR_HOST] = 1,
    [SG_F_TARGET_BURST] = 1,      [SG_F_TARGET_RECENT] = 1,
    [SG_F_TARGET_SUSTAINED] = 1,  [SG_F_TARGET_REFUSED] = 1,
    [SG_F_TARGET_CONTINUED] = -1, [SG_F_PAIR_OPEN] = 1,
    [SG_F_PAIR_SESSIONS] = 1,     [SG_F_PAIR_RECENT] = 1,
    [SG_F_PAIR_FOCUS] = 1,        [SG_F_PAIR_TRIES] = 1,
    [SG_F_PORT_HOSTS] = 1,        [SG_F_PORT_REACHED] = -1,
    [SG_F_PAIR_WAIT] = 1,         [SG_F_PAIR_REPLY_SPREAD] = -1,
};

struct material {
    struct sg_live_rows rows;
    struct sg_live_rows attacks; /* for m-XGBoost, which only ever names them */
    float *scaled, *weights;
    uint32_t *attack; /* 0 or 1 for each row */
    unsigned classes;
    uint64_t seed;
};

static void material_cleanup(struct material *material)
{
    sg_live_rows_cleanup(&material->rows);
    sg_live_rows_cleanup(&material->attacks);
    free(material->scaled);
    free(material->weights);
    free(material->attack);
}

void sg_fitted_cleanup(struct sg_fitted *fitted)
{
    sg_live_model_cleanup(&fitted->model);
    sg_bytes_cleanup(&fitted->trees);
    fitted->model = NULL;
}

float *sg_live_rows_for_nets(const struct sg_live_rows *rows)
{
    float *scaled = sg_alloc(rows->count * SG_FEATURE_COUNT, sizeof(float));

    for (size_t i = 0; i < rows->count; i++)
        sg_features_for_nets(rows->values + i * SG_FEATURE_COUNT, scaled + i * SG_FEATURE_COUNT);
    return scaled;
}

/* Between -1 and 1, mostly near 0. */
static float wobble(struct sg_random *random)
{
    return (float)(sg_random_unit(random) - sg_random_unit(random));
}

/* Exact sizes, times and shares belong to one tool on one network. Zero stays zero. */
static void blur(float *row, struct sg_random *random)
{
    for (int i = 0; i < SG_FEATURE_COUNT; i++) {
        if (sg_feature_units[i] == SG_UNIT_SHARE && row[i] <= 100 && row[i] > 0)
            row[i] = fminf(100, fmaxf(0, row[i] + 16 * BLUR * wobble(random)));
        else if (sg_feature_units[i] != SG_UNIT_FLAG)
            row[i] *=
                expf(BLUR * wobble(random) *
                     (i >= SG_F_PACKETS && i < SG_F_REPLY_WAIT && i != SG_F_DURATION ? FINE : 1));
        row[i] = fminf(roundf(row[i]), SG_FEATURE_LIMIT);
    }
}

/* On a real network, an attacker and its victim have other traffic too. */
static void dilute(float *row, const float *benign, struct sg_random *random)
{
    bool sweep = row[SG_F_PORT_HOSTS] >= TELLING_TOUR;
    float share = (sweep ? DILUTE_SWEEP : DILUTE) * (float)sg_random_unit(random);

    if (!row[SG_F_SOURCE_FLOWS] || benign[SG_F_SOURCE_FLOWS] < 8)
        return;
    for (int i = SG_F_SOURCE_FLOWS; i < (sweep ? SG_F_TARGET_BURST : SG_F_PORT_HOSTS); i++)
        if (sg_feature_units[i] == SG_UNIT_SHARE)
            row[i] += share * (benign[i] - row[i]);
}

/*
 * Captures are short. A server that has been this busy for minutes has a far higher sustained
 * count.
 */
static void prolong(float *row, struct sg_random *random)
{
    bool in_use = row[SG_F_TARGET_CONTINUED] >= 30 || row[SG_F_TARGET_NEW_SERVICE] <= 50;

    if (in_use && row[SG_F_TARGET_RECENT] >= 8 && sg_random_below(random, 2))
        row[SG_F_TARGET_SUSTAINED] += row[SG_F_TARGET_RECENT] * 100 * (float)sg_random_unit(random);
}

static void roughen(struct sg_live_rows *rows, uint64_t seed)
{
    struct sg_random random = {seed};

    for (size_t i = 0; i < rows->count; i++) {
        size_t other = sg_random_below(&random, rows->count);

        if (rows->classes[i] != SG_BENIGN && rows->classes[other] == SG_BENIGN)
            dilute(rows->values + i * SG_FEATURE_COUNT, rows->values + other * SG_FEATURE_COUNT,
                   &random);
        prolong(rows->values + i * SG_FEATURE_COUNT, &random);
        blur(rows->values + i * SG_FEATURE_COUNT, &random);
    }
}

/*
 * A sweep that finds most of its hosts alive looks like a monitor's first round. Calling a few such
 * rows benign keeps the models short of certainty there: enough for an alert, not for a block.
 */
static bool is_doubted(const float *row, struct sg_random *random)
{
    return row[SG_F_SOURCE_NEW_HOST] >= 50 &&
           sg_random_unit(random) < DOUBT * (row[SG_F_SOURCE_ANSWERED] - 30) / 70;
}

static int prepare(const struct sg_live_rows *rows, const bool *used, struct material *material)
{
    size_t counts[SG_MAX_CLASSES] = {0};
    struct sg_random random = {material->seed};

    for (size_t i = 0; i < rows->count; i++) {
        const float *row = rows->values + i * SG_FEATURE_COUNT;
        uint32_t class = rows->classes[i];

        if (used && !used[rows->captures[i]])
            continue;
        if (class != SG_BENIGN)
            sg_live_rows_add(&material->attacks, row, class & ~SG_TOO_EARLY, 0);
        if (!(class & SG_TOO_EARLY)) {
            class = row[SG_F_SOURCE_FLOWS] > 1 && is_doubted(row, &random) ? SG_BENIGN : class;
            sg_live_rows_add(&material->rows, row, class, 0);
            counts[class]++;
        }
    }

    size_t count = material->rows.count, attacks = count - counts[SG_BENIGN];

    if (!attacks || !counts[SG_BENIGN])
        return sg_fail(ENODATA,
                       "the captures give no %s rows; list both benign and attack captures",
                       attacks ? "benign" : "attack");
    roughen(&material->rows, material->seed);
    roughen(&material->attacks, material->seed);
    material->scaled = sg_live_rows_for_nets(&material->rows);
    material->weights = sg_alloc(count, sizeof(float));
    material->attack = sg_alloc(count, sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) {
        uint32_t class = material->rows.classes[i];

        /* A rare class is made up for halfway. */
        material->attack[i] = class != SG_BENIGN;
        material->weights[i] =
            class ? sqrtf((float)attacks / (float)((material->classes - 1) * counts[class])) : 1;
    }
    return 0;
}

static struct sg_samples samples_of(const struct material *material, bool scaled)
{
    return (struct sg_samples){scaled ? material->scaled : material->rows.values,
                               material->rows.count,
                               SG_FEATURE_COUNT,
                               material->attack,
                               2,
                               material->weights};
}

static int fit_trees(const struct material *material, struct sg_fitted *fitted)
{
    char signs[3 * SG_FEATURE_COUNT + 2], *at = signs;

    for (int i = 0; i < SG_FEATURE_COUNT; i++)
        at += sprintf(at, "%c%d", i ? ',' : '(', monotone[i]);
    memcpy(at, ")", 2);

    /* Trees that each see half of the features do not all lean on the same one. */
    const char *const extra[] = {"monotone_constraints",
                                 signs,
                                 "colsample_bynode",
                                 "0.5",
                                 "min_child_weight",
                                 "4",
                                 "max_bin",
                                 "64",
                                 NULL};
    struct sg_boosting settings = {.rounds = TREES,
                                   .depth = SG_LIVE_DEPTH,
                                   .rate = 0.4f,
                                   .seed = material->seed,
                                   .extra = extra,
                                   .title = "b-XGBoost"};
    struct sg_samples samples = samples_of(material, false);
    SG_AUTO(sg_boost) struct sg_boost *trees = NULL;

    return sg_boost_train(&samples, &settings, &trees)
               ?: sg_boost_to_json(trees, &fitted->trees)
               ?: sg_live_model_set_trees(fitted->model, fitted->trees.data, fitted->trees.size);
}

static int fit_namer(const struct material *material, struct sg_live_model *model)
{
    static const char *const extra[] = {"colsample_bynode", "0.5", "max_bin", "64", NULL};
    const struct sg_live_rows *attacks = &material->attacks;
    struct sg_boosting settings = {.rounds = NAMER_ROUNDS,
                                   .depth = 6,
                                   .rate = 0.4f,
                                   .seed = material->seed,
                                   .extra = extra,
                                   .title = "m-XGBoost"};
    struct sg_samples samples = {attacks->values,  attacks->count,    SG_FEATURE_COUNT,
                                 attacks->classes, material->classes, NULL};

    return sg_boost_train(&samples, &settings, &model->namer);
}

static struct sg_schedule schedule_of(const struct material *material, unsigned epochs,
                                      const char *title)
{
    return (struct sg_schedule){.epochs = sg_max(epochs, LEAST_ROWS_SEEN / material->rows.count),
                                .rate = 0.004f,
                                .decay = NET_DECAY,
                                .anneal = true,
                                .seed = material->seed,
                                .title = title};
}

static int fit_nets(const struct material *material, struct sg_live_model *model)
{
    struct sg_dense_stack twin = {.widths = {WIDTH, 32}, .dropout = DROPOUT / 3};
    struct sg_dense_stack dnn = {.widths = {WIDTH, 32}, .dropout = DROPOUT};
    struct sg_samples binary = samples_of(material, true);
    struct sg_schedule pairs = schedule_of(material, EPOCHS, "Siamese net"),
                       rows = schedule_of(material, EPOCHS, "DNN");

    return sg_siamese_new(SG_FEATURE_COUNT, &twin, 16, material->seed, &model->siamese)
               ?: sg_siamese_train(model->siamese, &binary, &pairs, 2 * SG_STORED_EXAMPLES)
               ?: sg_classifier_new(SG_FEATURE_COUNT, &dnn, 2, material->seed, &model->dnn)
               ?: sg_classifier_train(model->dnn, &binary, &rows);
}

float sg_quantile(float *values, size_t count, double share)
{
    qsort(values, count, sizeof(*values), sg_compare_floats);
    return count ? values[(size_t)(share * (double)(count - 1))] : 0;
}

/* Each feature's median over the benign rows whose view has it. */
static void find_typical(const struct sg_live_rows *rows, size_t step, float *scratch,
                         float *typical)
{
    for (int feature = 0; feature < SG_FEATURE_COUNT; feature++) {
        int witness = feature < SG_F_SOURCE_FLOWS       ? SG_F_PACKETS
                      : feature <= SG_F_PAIR_UNFINISHED ? SG_F_SOURCE_FLOWS
                                                        : SG_F_PAIR_SESSIONS;
        size_t count = 0;

        for (size_t i = 0; i < rows->count; i += step)
            if (rows->classes[i] == SG_BENIGN && rows->values[i * SG_FEATURE_COUNT + witness] > 0)
                scratch[count++] = rows->values[i * SG_FEATURE_COUNT + feature];
        typical[feature] = sg_quantile(scratch, count, 0.5);
    }
}

/* Platt's scaling: logistic regression of the label on one score, by half Newton steps. */
static void fit_odds(const float *scores, const bool *attack, size_t count,
                     struct sg_thresholds *thresholds)
{
    double scale = 0, offset = 0;

    for (int step = 0; step < 30; step++) {
        /* A weak prior keeps the scale finite when the classes do not overlap. */
        double by_scale = scale / 100, by_offset = offset / 100, aa = 0.01, ab = 0, bb = 0.01;

        for (size_t i = 0; i < count; i++) {
            double chance = 1 / (1 + exp(-scale * scores[i] - offset)),
                   slope = chance * (1 - chance);

            by_scale += (chance - attack[i]) * scores[i];
            by_offset += chance - attack[i];
            aa += slope * scores[i] * scores[i];
            ab += slope * scores[i];
            bb += slope;
        }
        scale -= (bb * by_scale - ab * by_offset) / (aa * bb - ab * ab) / 2;
        offset -= (aa * by_offset - ab * by_scale) / (aa * bb - ab * ab) / 2;
    }
    thresholds->siamese_scale = (float)scale;
    thresholds->siamese_offset = (float)offset;
}

/* The band, the Siamese net's odds, and typical values. */
static void measure(const struct sg_live_rows *rows, struct sg_live_model *model)
{
    size_t step = rows->count / 20000 + 1, benign = 0, count = 0;
    SG_AUTO(free) float *scratch = sg_alloc(rows->count, sizeof(float));
    SG_AUTO(free) float *differences = sg_alloc(rows->count, sizeof(float));
    SG_AUTO(free) bool *attack = sg_alloc(rows->count, sizeof(bool));

    model->thresholds.siamese_scale = 1;
    for (size_t i = 0; i < rows->count; i += step) {
        const float *row = rows->values + i * SG_FEATURE_COUNT;
        struct sg_scores scores;

        sg_cascade_score(model, row, 1, &scores);
        differences[count] = scores.stages[SG_STAGE_SIAMESE];
        attack[count++] = rows->classes[i] != SG_BENIGN;
        if (rows->classes[i] == SG_BENIGN)
            scratch[benign++] = sg_live_model_margin(model, row);
    }
    fit_odds(differences, attack, count, &model->thresholds);
    model->thresholds.suspicious = fminf(0, sg_quantile(scratch, benign, 1 - SUSPICIOUS_SHARE));
    model->thresholds.drop = INFINITY;
    find_typical(rows, step, scratch, model->typical);
}

int sg_fit_cascade(const struct sg_labels *labels, const struct sg_live_rows *rows,
                   const bool *used, uint64_t seed, struct sg_fitted *out)
{
    SG_AUTO(material) struct material material = {.classes = labels->class_count, .seed = seed};
    SG_AUTO(sg_fitted) struct sg_fitted fitted = {.model = sg_alloc(1, sizeof(*fitted.model))};
    struct sg_live_model *model = fitted.model;
    int result = prepare(rows, used, &material) ?: fit_trees(&material, &fitted)
                     ?: fit_nets(&material, model) ?: fit_namer(&material, model);

    if (result)
        return result;
    model->class_count = labels->class_count;
    for (unsigned i = 0; i < labels->class_count; i++)
        memcpy(model->classes[i].name, labels->classes[i], SG_CLASS_NAME_SIZE);
    measure(&material.rows, model);
    *out = fitted;
    fitted = (struct sg_fitted){0};
    return 0;
}
