/*
 * Rows of cells from CSV, TSV or ARFF, compressed or not, as people save them: the separator
 * (tab ; | ,) is found, cells are unquoted and trimmed, and empty and title rows are skipped.
 */
#pragma once

#include "text/cells.h"
#include "text/lines.h"

/* A sheet can be saved with all of its 1,048,576 rows, used or not. */
#define SG_MAX_EMPTY_ROWS (1 << 21)

struct sg_delimited;

/* Valid until the next row is read. */
struct sg_row {
    char **cells;
    size_t count;
    size_t line; /* where it starts, from 1 */
};

/* Takes the arguments of sg_lines_open(). */
int sg_delimited_open(const char *path, size_t limit, bool checksum, struct sg_delimited **out);
void sg_delimited_free(struct sg_delimited *reader);
SG_DEFINE_AUTO(sg_delimited)

/*
 * Gives 1 and the next row, 0 at the end, or a negative errno. The first row is the header, if the
 * file has one. Every row has as many cells as the first: one with fewer, or with more that are not
 * empty, is an error. A file of one column keeps its empty rows, but for those at either end.
 */
int sg_delimited_next(struct sg_delimited *reader, struct sg_row *row);

/* Lets rows be shorter than the first; the cells that they lack are then empty. */
void sg_delimited_allow_short_rows(struct sg_delimited *reader);

/* Gives rows whose cells are all empty too. Blank lines are still skipped, but for one column. */
void sg_delimited_keep_empty_cells(struct sg_delimited *reader);

/*
 * Says that a column holds numbers, before any is read. Only such columns settle the decimal mark:
 * in another, "22,80" may be a list.
 */
void sg_delimited_expect_numbers(struct sg_delimited *reader, size_t column);

/*
 * A cell of the current row as a number, NaN if it is missing. An error names the file, the line
 * and `column`.
 */
int sg_delimited_number(struct sg_delimited *reader, const char *cell, const char *column,
                        double *out);

/* For sg_number_parse() on this file's cells. */
struct sg_number_style *sg_delimited_style(struct sg_delimited *reader);

/* As sg_lines_checksum(). */
char *sg_delimited_checksum(struct sg_delimited *reader);

/* Whether two column names are equal but for letter case, spaces, '_' and '-'. */
bool sg_same_name(const char *a, const char *b);

/* The index of the first cell with that name, or -1. */
long sg_row_find(const struct sg_row *header, const char *name);
