/*
 * A method learns from a labelled table. It is a file in this folder that defines one
 * `const struct sg_method`, listed in method.c. Reading, encoding, splitting, metrics and the
 * model's manifest are done for it.
 */
#pragma once

#include <jansson.h>

#include "tables/encoder.h"

struct sg_folder;

/* A hyperparameter, which `--set NAME=VALUE` changes. */
struct sg_setting {
    const char *name;
    double value, min, max; /* the default, and the bounds */
    const char *help;
    bool whole;
    const char *const *words; /* if set, ends with NULL; the value is an index into it */
};

#define SG_MAX_SETTINGS 16
#define SG_MAX_STAGES 8

struct sg_training {
    const struct sg_dataset *data; /* has normal rows and attack rows */
    const double *settings;        /* in the order of the method's `settings` */
    uint64_t seed;
    unsigned threads; /* at least 1 */
    json_t *curves;   /* for sg_training_curve() */
};

/* Records a loss curve, one value an epoch or round, for the report. */
void sg_training_curve(const struct sg_training *training, const char *name, const float *losses,
                       size_t count);

struct sg_prediction {
    float score;    /* in [0, 1]; higher is more surely an attack */
    uint16_t label; /* the class */
    uint8_t stages; /* bit i: the method's stage i, taken alone, calls the row an attack */
};

/* What save() writes to and load() reads from. */
struct sg_stored {
    struct sg_folder *folder;
    json_t *details;         /* an object in the manifest, for thresholds and the like */
    const double *settings;  /* those of training, checked against their bounds */
    size_t columns, classes; /* load() refuses a model that does not fit these */
};

struct sg_method {
    const char *name, *summary;
    enum sg_encoding encoding;
    struct sg_setting settings[SG_MAX_SETTINGS]; /* up to the first without a name */
    /* Of a cascade: `eval` prints a confusion matrix for each alone, and after each in turn. */
    const char *stages[SG_MAX_STAGES];

    /* These return 0, or a negative errno after sg_fail(). */
    int (*train)(const struct sg_training *training, void **model);
    /*
     * Fills out[0 .. data->rows), which starts zeroed. The rows come without labels, in batches.
     * Without `every_stage`, a cascade may leave `stages` alone.
     */
    int (*predict)(void *model, const struct sg_dataset *data, bool every_stage,
                   struct sg_prediction *out);
    int (*save)(const void *model, const struct sg_stored *stored);
    int (*load)(const struct sg_stored *stored, void **model);
    void (*free)(void *model);
};

/* Every method, the default first, then NULL. */
extern const struct sg_method *const sg_methods[];

/* The prediction that `classes` probabilities stand for: the likeliest class, and 1 - P(normal). */
struct sg_prediction sg_prediction_of(const float *probabilities, size_t classes);
