/* Reads a labelled table into numbers: a published data set, or any CSV with a header. */
#pragma once

#include "tables/schema.h"

/* The complete CIDDS-001 is 4 GB of text and 32 million rows of 8 features. */
#define SG_MAX_TABLE_BYTES (16ULL << 30)
/* 4 GB as floats. */
#define SG_MAX_TABLE_VALUES (1ULL << 30)

/* Any of the names may be NULL. */
struct sg_table_options {
    const char *label, *group;               /* columns */
    const char *normal;                      /* the label of normal rows */
    const char *ignore, *keep, *categorical; /* comma-separated columns */
    bool paper;      /* keep the columns that the papers use, although they give the label away */
    bool own_normal; /* `known` was trained with --normal, so "0" or "no" may be an attack */
    bool binary;     /* all attacks form one class */
    /* A model's columns, which the table must have, and classes, to which it may add. */
    const struct sg_schema *known;
};

struct sg_table {
    struct sg_dataset data;  /* in the raw encoding */
    struct sg_schema schema; /* under `known`, only the classes */
    const char *layout;
    char *checksum;   /* SHA-256 of the uncompressed text */
    json_t *left_out; /* an object: each column that is no feature, and why */
};

/* For SG_AUTO(sg_table) struct sg_table table = {0}; */
void sg_table_cleanup(struct sg_table *table);

int sg_table_read(const char *path, const struct sg_table_options *options, struct sg_table *out);

/* Takes a batch of rows; a result other than 0 ends the reading. */
typedef int sg_batch_handler(void *context, const struct sg_dataset *batch);

/* Reads a model's columns batch by batch, in little memory, and does not look at labels. */
int sg_table_stream(const char *path, const struct sg_schema *known, sg_batch_handler *handle,
                    void *context);
