/* Boosted trees and random forests on libxgboost. NaN in a row is a missing value. */
#pragma once

#include <stdbool.h>

#include "model/folder.h"
#include "model/samples.h"

/* One thread at a time may use a model. */
struct sg_boost;

/* Members left at zero take the default in brackets. */
struct sg_boosting {
    unsigned rounds; /* boosting rounds, or the trees of a forest [100] */
    unsigned depth;  /* [6; 16 in a forest] */
    float rate;      /* [0.3] */
    bool forest;
    uint64_t seed;
    unsigned threads;         /* [1] */
    const char *const *extra; /* more XGBoost parameters: name, value, name, value, ..., NULL */
    const char *title;        /* of the progress bar [none] */
    float *losses; /* if set, receives the training loss after each of sg_boost_rounds() */
};

unsigned sg_boost_rounds(const struct sg_boosting *settings);

/* Two classes give binary:logistic, more give multi:softprob. */
int sg_boost_train(const struct sg_samples *samples, const struct sg_boosting *settings,
                   struct sg_boost **out);
void sg_boost_free(struct sg_boost *boost);
SG_DEFINE_AUTO(sg_boost)

size_t sg_boost_width(const struct sg_boost *boost);
unsigned sg_boost_classes(const struct sg_boost *boost);
/* Margins a row: one for two classes, else one a class. */
unsigned sg_boost_outputs(const struct sg_boost *boost);

/* The model as XGBoost JSON, for the caller to release. */
int sg_boost_to_json(const struct sg_boost *boost, struct sg_bytes *out);
/* The reverse, through our own checked reader: libxgboost trusts its input. */
int sg_boost_from_json(const void *data, size_t size, struct sg_boost **out);

/* The same, as a file of a model folder. */
int sg_boost_save(const struct sg_boost *boost, struct sg_folder *folder, const char *name);
int sg_boost_load(const struct sg_folder *folder, const char *name, struct sg_boost **out);

/* Fills count x outputs raw margins. */
int sg_boost_margins(struct sg_boost *boost, const float *rows, size_t count, float *margins);

/* Fills count x classes probabilities (two a row for two classes). */
int sg_boost_predict(struct sg_boost *boost, const float *rows, size_t count, float *probabilities);
