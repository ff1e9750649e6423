/* A table's header and rows of text, with a look ahead at the first rows. */
#pragma once

#include "text/delimited.h"

/* Enough rows to tell numbers from categories. */
#define SG_SAMPLE_ROWS 1000

struct sg_rows {
    struct sg_delimited *reader;
    struct sg_row header; /* a published set's own, where the file has none */
    struct sg_row sample[SG_SAMPLE_ROWS];
    size_t sampled, given;
    bool finished;
};

void sg_rows_free(struct sg_rows *rows);
SG_DEFINE_AUTO(sg_rows)

/* Fails for a file without rows. */
int sg_rows_open(const char *path, size_t limit, bool checksum, struct sg_rows **out);

/* As sg_delimited_next(), from the first row of data on. Skips a header that is repeated. */
int sg_rows_next(struct sg_rows *rows, struct sg_row *row);
