#include "boost/boost.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <xgboost/c_api.h>

#include "base/error.h"
#include "base/progress.h"
#include "boost/forest.h"
#include "model/softmax.h"

#define BINARY "binary:logistic"
#define MULTI_CLASS "multi:softprob"
#define DEFAULT_TREES 100

struct sg_boost {
    struct sg_bytes json;
    struct sg_forest *forest;
    size_t width;
    unsigned outputs;
};

/* The library's message is "[time] file:line: cause", and a stack trace on further lines. */
static int library_failure(void)
{
    const char *message = XGBGetLastError(), *cause = strstr(message, ": ");

    if (message[0] == '[' && cause)
        message = cause + 2;
    return sg_fail(EINVAL, "XGBoost refused: %.*s; check the model's settings and rows",
                   (int)strcspn(message, "\n"), message);
}

static void matrix_cleanup(DMatrixHandle *matrix)
{
    if (*matrix)
        XGDMatrixFree(*matrix);
}

static void booster_cleanup(BoosterHandle *booster)
{
    if (*booster)
        XGBoosterFree(*booster);
}

void sg_boost_free(struct sg_boost *boost)
{
    if (!boost)
        return;
    sg_bytes_cleanup(&boost->json);
    sg_forest_free(boost->forest);
    free(boost);
}

size_t sg_boost_width(const struct sg_boost *boost)
{
    return boost->width;
}

unsigned sg_boost_outputs(const struct sg_boost *boost)
{
    return boost->outputs;
}

unsigned sg_boost_classes(const struct sg_boost *boost)
{
    return boost->outputs == 1 ? 2 : boost->outputs;
}

static int set_number(BoosterHandle booster, const char *name, double value)
{
    SG_AUTO(free) char *text = sg_format("%.10g", value);

    return XGBoosterSetParam(booster, name, text);
}

/* One round of many trees, each on about a bootstrap's share of rows, and splits on sqrt(width). */
static int configure_forest(BoosterHandle booster, const struct sg_boosting *settings, size_t width)
{
    return set_number(booster, "num_parallel_tree", settings->rounds ?: DEFAULT_TREES) ||
           set_number(booster, "max_depth", settings->depth ?: 16) ||
           set_number(booster, "eta", 1) || set_number(booster, "subsample", 0.632) ||
           set_number(booster, "colsample_bynode", 1 / sqrt((double)width)) ||
           set_number(booster, "lambda", 1e-5) || set_number(booster, "min_child_weight", 0.1);
}

static int configure(BoosterHandle booster, const struct sg_samples *samples,
                     const struct sg_boosting *settings)
{
    bool binary = samples->classes == 2;

    if (XGBoosterSetParam(booster, "objective", binary ? BINARY : MULTI_CLASS) ||
        (!binary && set_number(booster, "num_class", samples->classes)) ||
        XGBoosterSetParam(booster, "tree_method", "hist") ||
        set_number(booster, "seed", (double)(settings->seed % INT32_MAX)) ||
        set_number(booster, "nthread", settings->threads ?: 1) ||
        set_number(booster, "max_depth", settings->depth ?: 6) ||
        set_number(booster, "eta", settings->rate > 0 ? settings->rate : 0.3) ||
        (settings->forest && configure_forest(booster, settings, samples->width)))
        return -1;
    for (const char *const *pair = settings->extra; pair && *pair; pair += 2)
        if (XGBoosterSetParam(booster, pair[0], pair[1]))
            return -1;
    return 0;
}

static int training_matrix(const struct sg_samples *samples, unsigned threads, DMatrixHandle *out)
{
    SG_AUTO(free) float *labels = sg_alloc(samples->count, sizeof(*labels));

    for (size_t row = 0; row < samples->count; row++)
        labels[row] = (float)samples->labels[row];
    return XGDMatrixCreateFromMat_omp(samples->rows, samples->count, samples->width, NAN, out,
                                      (int)threads) ||
           XGDMatrixSetFloatInfo(*out, "label", labels, samples->count) ||
           (samples->weights &&
            XGDMatrixSetFloatInfo(*out, "weight", samples->weights, samples->count));
}

/* The library's report ends in ":LOSS". */
static int training_loss(BoosterHandle booster, DMatrixHandle matrix, unsigned round, float *loss)
{
    const char *name = "train", *report;

    if (XGBoosterEvalOneIter(booster, (int)round, &matrix, &name, 1, &report))
        return -1;
    *loss = strtof(strrchr(report, ':') + 1, NULL);
    return 0;
}

unsigned sg_boost_rounds(const struct sg_boosting *settings)
{
    return settings->forest ? 1 : settings->rounds ?: DEFAULT_TREES;
}

int sg_boost_train(const struct sg_samples *samples, const struct sg_boosting *settings,
                   struct sg_boost **out)
{
    SG_AUTO(matrix) DMatrixHandle matrix = NULL;
    SG_AUTO(booster) BoosterHandle booster = NULL;
    struct sg_progress progress = sg_progress_start(settings->title, sg_boost_rounds(settings));
    int result = sg_samples_check(samples);
    const char *json;
    bst_ulong size;

    if (result)
        return result;
    if (training_matrix(samples, settings->threads ?: 1, &matrix) ||
        XGBoosterCreate(&matrix, 1, &booster) || configure(booster, samples, settings))
        return library_failure();
    for (unsigned round = 0; round < progress.total; round++) {
        if (XGBoosterUpdateOneIter(booster, (int)round, matrix) ||
            (settings->losses && training_loss(booster, matrix, round, &settings->losses[round])))
            return library_failure();
        if (settings->title)
            sg_progress_update(&progress, round + 1);
    }
    if (XGBoosterSaveModelToBuffer(booster, "{\"format\":\"json\"}", &size, &json))
        return library_failure();
    return sg_boost_from_json(json, size, out);
}

static struct sg_bytes copy_bytes(const void *data, size_t size)
{
    return (struct sg_bytes){memcpy(sg_alloc(size + 1, 1), data, size), size};
}

int sg_boost_to_json(const struct sg_boost *boost, struct sg_bytes *out)
{
    *out = copy_bytes(boost->json.data, boost->json.size);
    return 0;
}

int sg_boost_from_json(const void *data, size_t size, struct sg_boost **out)
{
    SG_AUTO(sg_ensemble) struct sg_ensemble *ensemble = NULL;
    struct sg_forest *forest;
    int result = sg_ensemble_parse(data, size, &ensemble);

    if (result)
        return result;
    if (strcmp(ensemble->objective, ensemble->output_count > 1 ? MULTI_CLASS : BINARY) != 0 ||
        ensemble->listed_base_score)
        return sg_fail(ENOTSUP, "the trees are not " BINARY " or " MULTI_CLASS " from XGBoost 3.0 "
                                "or older; train them with siamgate");
    result = sg_forest_new(ensemble, &forest);
    if (result)
        return result;
    *out = sg_alloc(1, sizeof(**out));
    **out = (struct sg_boost){copy_bytes(data, size), forest, .width = ensemble->feature_count,
                              .outputs = ensemble->output_count};
    return 0;
}

int sg_boost_save(const struct sg_boost *boost, struct sg_folder *folder, const char *name)
{
    return sg_folder_put(folder, name, boost->json.data, boost->json.size);
}

int sg_boost_load(const struct sg_folder *folder, const char *name, struct sg_boost **out)
{
    struct sg_blob file;
    int result = sg_folder_get(folder, name, &file);

    if (result)
        return result;
    result = sg_boost_from_json(file.data, file.size, out);
    return result ? sg_fail_in(result, "%s", name) : 0;
}

int sg_boost_margins(struct sg_boost *boost, const float *rows, size_t count, float *margins)
{
    sg_forest_margins(boost->forest, rows, count, margins);
    return 0;
}

int sg_boost_predict(struct sg_boost *boost, const float *rows, size_t count, float *probabilities)
{
    const size_t classes = sg_boost_classes(boost);

    sg_forest_margins(boost->forest, rows, count, probabilities);
    /* Last row first, as a binary model's one margin spreads into two places. */
    for (size_t row = count; row-- > 0;) {
        if (boost->outputs == 1) {
            probabilities[2 * row + 1] = probabilities[row];
            probabilities[2 * row] = 0;
        }
        sg_softmax(probabilities + row * classes, classes);
    }
    return 0;
}
