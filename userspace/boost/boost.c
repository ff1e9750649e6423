#include "boost/boost.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <xgboost/c_api.h>

#include "base/error.h"
#include "base/progress.h"

/* Rows a call: bounds the library's copy of the results. */
#define PREDICT_ROWS 65536

#define PREDICTION(type)                                                                           \
    "{\"type\":" #type ",\"training\":false,\"iteration_begin\":0,\"iteration_end\":0,"            \
    "\"strict_shape\":false,\"cache_id\":0,\"missing\":NaN}"
#define PROBABILITIES PREDICTION(0)
#define MARGINS PREDICTION(1)
#define CONTRIBUTIONS PREDICTION(2)

struct sg_boost {
    BoosterHandle booster;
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

void sg_boost_free(struct sg_boost *boost)
{
    if (boost && boost->booster)
        XGBoosterFree(boost->booster);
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
    return set_number(booster, "num_parallel_tree", settings->rounds ?: 100) ||
           set_number(booster, "max_depth", settings->depth ?: 16) ||
           set_number(booster, "eta", 1) || set_number(booster, "subsample", 0.632) ||
           set_number(booster, "colsample_bynode", 1 / sqrt((double)width)) ||
           set_number(booster, "lambda", 1e-5) || set_number(booster, "min_child_weight", 0.1);
}

static int configure(BoosterHandle booster, const struct sg_samples *samples,
                     const struct sg_boosting *settings)
{
    bool binary = samples->classes == 2;

    if (XGBoosterSetParam(booster, "objective", binary ? "binary:logistic" : "multi:softprob") ||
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

int sg_boost_train(const struct sg_samples *samples, const struct sg_boosting *settings,
                   struct sg_boost **out)
{
    SG_AUTO(matrix) DMatrixHandle matrix = NULL;
    SG_AUTO(sg_boost) struct sg_boost *trained = sg_alloc(1, sizeof(*trained));
    SG_AUTO(sg_bytes) struct sg_bytes json = {0};
    unsigned rounds = settings->forest ? 1 : settings->rounds ?: 100;
    struct sg_progress progress = sg_progress_start(settings->title, rounds);
    int result = sg_samples_check(samples);

    if (result)
        return result;
    if (training_matrix(samples, settings->threads ?: 1, &matrix) ||
        XGBoosterCreate(&matrix, 1, &trained->booster) ||
        configure(trained->booster, samples, settings))
        return library_failure();
    for (unsigned round = 0; round < rounds; round++) {
        if (XGBoosterUpdateOneIter(trained->booster, (int)round, matrix))
            return library_failure();
        if (settings->title)
            sg_progress_update(&progress, round + 1);
    }
    /* Reloading drops the training caches, and proves that a saved model will load. */
    return sg_boost_to_json(trained, &json) ?: sg_boost_from_json(json.data, json.size, out);
}

int sg_boost_to_json(const struct sg_boost *boost, struct sg_bytes *out)
{
    const char *text;
    bst_ulong size;

    if (XGBoosterSaveModelToBuffer(boost->booster, "{\"format\":\"json\"}", &size, &text))
        return library_failure();
    *out = (struct sg_bytes){memcpy(sg_alloc(size + 1, 1), text, size), size};
    return 0;
}

/* Scores in place, which spares building a matrix. The values last until the next call. */
static int score(struct sg_boost *boost, const char *request, const float *rows, size_t count,
                 const float **values, size_t *total)
{
    const bst_ulong *shape;
    bst_ulong dimensions;
    char array[160];

    snprintf(array, sizeof(array),
             "{\"data\":[%" PRIuPTR ",true],\"shape\":[%zu,%zu],\"typestr\":\"<f4\",\"version\":3}",
             (uintptr_t)rows, count, boost->width);
    if (XGBoosterPredictFromDense(boost->booster, array, request, NULL, &shape, &dimensions,
                                  values))
        return library_failure();
    *total = dimensions > 1 ? shape[0] * shape[1] : shape[0];
    return 0;
}

int sg_boost_from_json(const void *data, size_t size, struct sg_boost **out)
{
    SG_AUTO(sg_boost) struct sg_boost *boost = sg_alloc(1, sizeof(*boost));
    bst_ulong width;
    const float *values;
    size_t total;

    if (XGBoosterCreate(NULL, 0, &boost->booster) ||
        XGBoosterLoadModelFromBuffer(boost->booster, data, size) ||
        set_number(boost->booster, "nthread", 1) || XGBoosterGetNumFeature(boost->booster, &width))
        return library_failure();
    boost->width = width;

    SG_AUTO(free) float *row = sg_alloc(width, sizeof(*row));
    int result = score(boost, MARGINS, row, 1, &values, &total);

    if (result)
        return result;
    boost->outputs = (unsigned)total;
    *out = SG_TAKE(boost);
    return 0;
}

int sg_boost_save(const struct sg_boost *boost, struct sg_folder *folder, const char *name)
{
    SG_AUTO(sg_bytes) struct sg_bytes json = {0};

    return sg_boost_to_json(boost, &json) ?: sg_folder_put(folder, name, json.data, json.size);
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

static int score_all(struct sg_boost *boost, const char *request, const float *rows, size_t count,
                     float *out)
{
    for (size_t first = 0; first < count; first += PREDICT_ROWS) {
        size_t part = count - first < PREDICT_ROWS ? count - first : PREDICT_ROWS, total;
        const float *values;
        int result = score(boost, request, rows + first * boost->width, part, &values, &total);

        if (result)
            return result;
        if (total != part * boost->outputs)
            return sg_fail(EINVAL, "the trees give no probabilities; train them with "
                                   "binary:logistic or multi:softprob");
        memcpy(out + first * boost->outputs, values, total * sizeof(*out));
    }
    return 0;
}

int sg_boost_margins(struct sg_boost *boost, const float *rows, size_t count, float *margins)
{
    return score_all(boost, MARGINS, rows, count, margins);
}

int sg_boost_predict(struct sg_boost *boost, const float *rows, size_t count, float *probabilities)
{
    int result = score_all(boost, PROBABILITIES, rows, count, probabilities);

    if (result || boost->outputs > 1)
        return result;
    for (size_t row = count; row-- > 0;) {
        float second = probabilities[row];

        probabilities[2 * row] = 1 - second;
        probabilities[2 * row + 1] = second;
    }
    return 0;
}

int sg_boost_contributions(struct sg_boost *boost, const float *rows, size_t count, float *shares)
{
    SG_AUTO(matrix) DMatrixHandle matrix = NULL;
    const bst_ulong *shape;
    bst_ulong dimensions;
    const float *values;

    if (!count)
        return 0;
    if (XGDMatrixCreateFromMat(rows, count, boost->width, NAN, &matrix) ||
        XGBoosterPredictFromDMatrix(boost->booster, matrix, CONTRIBUTIONS, &shape, &dimensions,
                                    &values))
        return library_failure();
    memcpy(shares, values, count * boost->outputs * (boost->width + 1) * sizeof(*shares));
    return 0;
}
