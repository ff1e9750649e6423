/* The columns and classes that a dataset's numbers stand for. */
#pragma once

#include <jansson.h>

#include "tables/dataset.h"
#include "tables/layout.h"
#include "text/number.h"

/* Wider than any flow table; a row of them still fits a line. */
#define SG_MAX_TABLE_COLUMNS 4096
/* A column with more values than there are ports names things, and does not sort them. */
#define SG_MAX_CATEGORIES 65536

/* As UNSW-NB15 and Zeek write it. The category of all cells without a value has this name. */
#define SG_NO_VALUE "-"

struct sg_column {
    char *name;
    json_t *codes; /* each category's code, from 0 and in that order; NULL in a column of numbers */
};

struct sg_schema {
    struct sg_column *columns;
    size_t count;
    char *classes[SG_MAX_TABLE_CLASSES];
    size_t class_count;
};

void sg_schema_cleanup(struct sg_schema *schema);
void sg_column_cleanup(struct sg_column *column);

/* Gives `to`, which has no classes yet, those of `from`. */
void sg_schema_copy_classes(struct sg_schema *to, const struct sg_schema *from);

/* Leaves two classes: the normal one, and "attack". */
void sg_schema_merge_attacks(struct sg_schema *schema);

/* As sg_number_parse(), for which SG_NO_VALUE would be text. */
enum sg_number_result sg_cell_number(const char *cell, struct sg_number_style *style, double *out);

/* Whether a cell says that it has no value. */
bool sg_is_missing(const char *cell);

/* Whether two labels are the same but for letter case. */
bool sg_same_label(const char *a, const char *b);

/* The text's code, whatever its letter case, or -1. */
long sg_code_find(const json_t *codes, const char *text);

/* The same, but new text gets the next code, unless there are SG_MAX_CATEGORIES already. */
long sg_code_add(json_t *codes, const char *text);

/* A copy, for the caller to free, that is short, printable and valid UTF-8. */
char *sg_printable(const char *text);
