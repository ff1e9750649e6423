/* Turns raw rows into what a method takes. It is fitted on training rows and kept in the model. */
#pragma once

#include "tables/schema.h"

/* One-hot columns for the commonest categories only; UNSW-NB15 has 133 protocols. */
#define SG_MAX_ONE_HOT 256

/* What the values of a dataset are. All but the first are finite. */
enum sg_encoding {
    SG_ENCODING_RAW,     /* numbers as read, categories as integers, NaN where missing */
    SG_ENCODING_SCALED,  /* categories as integers, then every column min-max scaled to [0, 1] */
    SG_ENCODING_ONE_HOT, /* a column a category; numbers min-max scaled to [0, 1] */
    /* The same after a signed logarithm; new extremes may leave [0, 1], and missing is below 0. */
    SG_ENCODING_LOG,
};

struct sg_range {
    double min, max;
};

struct sg_encoder {
    enum sg_encoding encoding;
    struct sg_schema schema; /* with the categories of the training rows, in alphabetical order */
    struct sg_range *ranges; /* one a column */
    size_t width;            /* of an encoded row */
};

void sg_encoder_cleanup(struct sg_encoder *encoder);

/* Learns categories and ranges from raw rows that were read under `schema`. */
struct sg_encoder sg_encoder_fit(const struct sg_dataset *data, const struct sg_schema *schema,
                                 enum sg_encoding encoding);

/* Changes the category codes of `schema` in raw rows to the encoder's own. Others become NaN. */
void sg_encoder_recode(const struct sg_encoder *encoder, const struct sg_schema *schema,
                       struct sg_dataset *data);

/*
 * Raw rows with the encoder's codes, encoded, for the caller to free; NULL if they need no change.
 */
float *sg_encoder_apply(const struct sg_encoder *encoder, const struct sg_dataset *data);

/* Adds "classes" and "columns" to a JSON object. */
void sg_encoder_save(const struct sg_encoder *encoder, json_t *object);

/* The reverse, into a zeroed encoder, which needs its cleanup after a failure too. */
int sg_encoder_load(const json_t *object, enum sg_encoding encoding, struct sg_encoder *encoder);
