/* Splits lines into unquoted, trimmed cells, and finds out how a file wants that done. */
#pragma once

#include <csv.h>
#include <stdbool.h>

#include "text/number.h"

/* Excel's own limit. */
#define SG_MAX_CELLS 16384

/* Starts zeroed. */
struct sg_cells {
    char **items;
    size_t count, capacity;
    char separator;
    struct csv_parser parser;
    char *text; /* the cells of a row with quotes, each ended by a NUL */
    size_t text_size, text_capacity;
    size_t open_bytes; /* the length so far of a row whose quote is still open */
};

void sg_cells_cleanup(struct sg_cells *cells);

/* Sets the dialect. Comes before the first line. */
void sg_cells_start(struct sg_cells *cells, char separator);

/* Takes a line, and may change it. False if a quoted cell goes on in the next line. */
bool sg_cells_split(struct sg_cells *cells, char *line, size_t length);

/* Appends a copy of one cell; sg_cells_finish() then makes the row of those appended. */
void sg_cells_append(struct sg_cells *cells, const char *text, size_t length);
void sg_cells_finish(struct sg_cells *cells);

/* How many cells are not empty. */
size_t sg_cells_filled(const struct sg_cells *cells);

struct sg_dialect {
    char separator;
    size_t width;  /* the usual number of cells in a row */
    size_t filled; /* the most cells that a row fills */
    bool clear_header;
    size_t titles;                               /* the filled rows above a clear header */
    struct sg_number_style styles[SG_MAX_CELLS]; /* what each column shows */
};

/* The dialect under which the first lines of a file are most like a table. */
struct sg_dialect sg_dialect_find(const char *text, size_t size);
