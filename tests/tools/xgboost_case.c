/*
 * Usage: xgboost_case MODEL ROWS.csv SETTING=VALUE...
 *
 * Trains MODEL on made-up data with whichever libxgboost it is run against, and writes rows that
 * probe its splits, each with the margins and leaves that XGBoost gives. Settings that are not
 * listed below go to XGBoost.
 */
#include <math.h>
#include <string.h>
#include <xgboost/c_api.h>

#include "base/error.h"
#include "base/random.h"
#include "tests/support/random_forest.h"

enum setting {
    SEED,
    ROUNDS,
    FEATURES,
    CATEGORICAL, /* how many of the features are */
    SAMPLES,     /* to train on */
    PROBES,      /* rows to write */
    SCALE,       /* of regression labels */
    TARGETS,
    COUNTERS, /* if set, each feature is a whole number under this, as in the live model */
    CLASSES,
    DEPTH,
    SPLIT_CHANCE, /* if set, the trees are not trained but drawn by random_forest.h */
    SETTING_COUNT
};

static const char *const names[SETTING_COUNT] = {
    "seed",  "rounds",  "features", "categorical", "samples",   "probes",
    "scale", "targets", "counters", "num_class",   "max_depth", "split_chance"};
static double settings[SETTING_COUNT] = {
    [ROUNDS] = 3, [FEATURES] = 6, [SAMPLES] = 300, [PROBES] = 200, [SCALE] = 1, [TARGETS] = 1};
static const char *objective = "reg:squarederror";
static struct sg_random generator;
static size_t width;

static void check(int result)
{
    if (!result)
        return;
    fprintf(stderr, "xgboost_case: %s%s\n", XGBGetLastError(), sg_error_message());
    exit(1);
}

static bool chance(double probability)
{
    return sg_random_unit(&generator) < probability;
}

/* Features differ in kind: codes, fractions, counts, integers past 2^24, and any magnitude. */
static float draw(size_t feature)
{
    double unit = sg_random_unit(&generator);

    if (settings[COUNTERS] > 0)
        return (float)floor(unit * settings[COUNTERS]);
    if (chance(0.1))
        return NAN;
    if (settings[SPLIT_CHANCE] > 0)
        return (float)(unit * SG_RANDOM_FOREST_RANGE);
    if ((double)feature < settings[CATEGORICAL])
        return (float)floor(unit * (feature % 2 ? 3 : 70));
    switch (feature % 4) {
    case 0:
        return (float)(unit * 2 - 1);
    case 1:
        return (float)floor(unit * 7 - 3);
    case 2:
        return (float)floor(unit * 4e9);
    default:
        return (float)(pow(10, unit * 70 - 42) * (chance(0.5) ? 1 : -1));
    }
}

/* Every feature matters, and each together with its neighbour, so that trees grow full. */
static bool draw_counters_label(const float *row)
{
    double signal = 0, half = settings[COUNTERS] / 2;

    for (size_t i = 0; i < width; i++)
        signal += sin(2 * (row[i] / half - 1) * (1 + row[(i + 1) % width] / half));
    return chance(1 / (1 + exp(-signal)));
}

static float draw_label(const float *row)
{
    if (settings[COUNTERS] > 0)
        return draw_counters_label(row);
    double signal = 0.3 * sg_random_unit(&generator);

    for (size_t i = 0; i < width; i++)
        signal += isnan(row[i]) ? 0.2 : fmod(fabs(cbrt((double)row[i])), 1) / 4;
    signal = fmod(signal, 1);
    if (settings[CLASSES] > 0)
        return (float)floor(signal * signal * settings[CLASSES]);
    if (strstr(objective, "binary:") || strstr(objective, "rank:") || strstr(objective, "logistic"))
        return signal > 0.6;
    return (float)((signal + 0.01) * settings[SCALE]);
}

static DMatrixHandle make_matrix(const float *rows, size_t count)
{
    SG_AUTO(free) const char **types = sg_alloc(width, sizeof(*types));
    DMatrixHandle matrix;

    for (size_t i = 0; i < width; i++)
        types[i] = (double)i < settings[CATEGORICAL] ? "c" : "q";
    check(XGDMatrixCreateFromMat(rows, count, width, NAN, &matrix));
    check(XGDMatrixSetStrFeatureInfo(matrix, "feature_type", types, width));
    return matrix;
}

static DMatrixHandle make_samples(void)
{
    size_t count = (size_t)settings[SAMPLES], targets = (size_t)settings[TARGETS];
    SG_AUTO(free) float *rows = sg_alloc(count * width, sizeof(*rows));
    SG_AUTO(free) float *labels = sg_alloc(count * targets, sizeof(*labels));
    SG_AUTO(free)
    char *array =
        sg_format("{\"data\":[%zu,true],\"shape\":[%zu,%zu],\"typestr\":\"<f4\",\"version\":3}",
                  (size_t)labels, count, targets);

    for (size_t i = 0; i < count * width; i++)
        rows[i] = draw(i % width);
    for (size_t i = 0; i < count * targets; i++)
        labels[i] = draw_label(rows + i / targets * width);

    DMatrixHandle matrix = make_matrix(rows, count);

    check(XGDMatrixSetInfoFromInterface(matrix, "label", array));
    if (!strcmp(objective, "survival:aft")) {
        check(XGDMatrixSetFloatInfo(matrix, "label_lower_bound", labels, count));
        check(XGDMatrixSetFloatInfo(matrix, "label_upper_bound", labels, count));
    }
    return matrix;
}

static void train(const char *path, char **words, int count)
{
    DMatrixHandle samples = make_samples();
    BoosterHandle booster;

    check(XGBoosterCreate(&samples, 1, &booster));
    check(XGBoosterSetParam(booster, "nthread", "1"));
    for (int i = 0; i < count; i++)
        check(XGBoosterSetParam(booster, words[i], words[i] + strlen(words[i]) + 1));
    for (int round = 0; round < settings[ROUNDS]; round++)
        check(XGBoosterUpdateOneIter(booster, round, samples));
    check(XGBoosterSaveModel(booster, path));
    XGBoosterFree(booster);
    XGDMatrixFree(samples);
}

static void draw_trees(const char *path)
{
    SG_AUTO(fclose) FILE *out = fopen(path, "we");

    check(!out);
    sg_random_forest_write(
        out, &(struct sg_forest_recipe){(uint32_t)settings[ROUNDS], (uint32_t)settings[DEPTH],
                                        width, settings[SPLIT_CHANCE], (uint64_t)settings[SEED]});
}

static float near_split(const struct sg_node *node)
{
    static const float odd_codes[] = {-1, -0.5F, -0.0F, 0.5F, 1.9F, 31, 32, 64, 500, 0x1p24F, 3e9F};

    if (node->categorical)
        return odd_codes[sg_random_below(&generator, SG_COUNT(odd_codes))];
    if (chance(1.0 / 3))
        return node->threshold == 0 && chance(0.5) ? -0.0F : node->threshold;
    return nextafterf(node->threshold, chance(0.5) ? INFINITY : -INFINITY);
}

/* Puts the row on, just under or just over a split that it reaches in a random tree. */
static void probe_tree(const struct sg_ensemble *ensemble, float *row)
{
    const struct sg_tree *tree =
        &ensemble->trees[sg_random_below(&generator, ensemble->tree_count)];
    uint32_t id = sg_ensemble_leaf(ensemble, tree, row), place = tree->node_count;

    /* Backwards through the breadth-first order, a node's ancestors come up one by one. */
    while (place-- > 0) {
        const struct sg_node *node = &tree->nodes[tree->order[place]];

        if (!node->left || id - node->left > 1)
            continue;
        id = tree->order[place];
        if (!id || chance(0.4)) {
            float value = near_split(node);

            row[node->feature] = isfinite(value) ? value : 0;
            return;
        }
    }
}

static float *make_probes(const char *path, size_t count)
{
    SG_AUTO(sg_ensemble) struct sg_ensemble *ensemble = NULL;
    float *rows = sg_alloc(count * width, sizeof(*rows));

    check(sg_ensemble_read(path, &ensemble));
    for (size_t i = 0; i < count * width; i++)
        rows[i] = i < width ? NAN : draw(i % width);
    for (size_t i = 1; i < count && ensemble->tree_count; i++)
        for (size_t tries = i % 4; tries > 0; tries--)
            probe_tree(ensemble, rows + i * width);
    return rows;
}

struct block {
    const char *title;
    float *values;
    size_t width;
};

static struct block predict(BoosterHandle booster, DMatrixHandle rows, size_t count, bool leaves)
{
    const float *values;
    bst_ulong size;

    check(XGBoosterPredict(booster, rows, leaves ? 2 : 1, 0, 0, &size, &values));
    return (struct block){leaves ? "leaf" : "margin",
                          memcpy(sg_alloc(size, sizeof(*values)), values, size * sizeof(*values)),
                          size / count};
}

static void write_rows(const char *model, const char *path, size_t count)
{
    float *rows = make_probes(model, count);
    DMatrixHandle matrix = make_matrix(rows, count);
    SG_AUTO(fclose) FILE *out = fopen(path, "we");
    BoosterHandle booster;

    check(!out || XGBoosterCreate(NULL, 0, &booster) || XGBoosterLoadModel(booster, model));

    struct block blocks[] = {{"f", rows, width},
                             predict(booster, matrix, count, false),
                             predict(booster, matrix, count, true)};

    for (size_t line = 0; line <= count; line++) {
        for (const struct block *block = blocks; block < blocks + SG_COUNT(blocks); block++) {
            for (size_t i = 0; i < block->width; i++) {
                fputs(i || block > blocks ? "," : "", out);
                if (!line)
                    fprintf(out, "%s%zu", block->title, i);
                else if (!isnan(block->values[(line - 1) * block->width + i]))
                    fprintf(out, "%.*g", block == blocks ? 9 : 12,
                            block->values[(line - 1) * block->width + i]);
            }
        }
        fputc('\n', out);
    }
    for (size_t i = 0; i < SG_COUNT(blocks); i++)
        free(blocks[i].values);
    XGBoosterFree(booster);
    XGDMatrixFree(matrix);
}

int main(int argc, char **argv)
{
    check(argc < 3 ? sg_fail(1, "usage: xgboost_case MODEL ROWS.csv SETTING=VALUE...") : 0);
    for (int i = 3; i < argc; i++) {
        char *value = strchr(argv[i], '=');

        check(value ? 0 : sg_fail(1, "'%s' is not SETTING=VALUE", argv[i]));
        *value++ = '\0';
        for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
            if (!strcmp(argv[i], names[setting]))
                settings[setting] = strtod(value, NULL);
        if (!strcmp(argv[i], "objective"))
            objective = value;
    }
    generator.state = (uint64_t)settings[SEED];
    width = (size_t)settings[FEATURES];
    check(XGBSetGlobalConfig("{\"verbosity\": 0}"));
    if (settings[SPLIT_CHANCE] > 0)
        draw_trees(argv[1]);
    else
        train(argv[1], argv + 3, argc - 3);

    size_t probes = (size_t)settings[PROBES];

    if (probes)
        write_rows(argv[1], argv[2], probes);
    return 0;
}
