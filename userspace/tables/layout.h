/* What is known about the published data sets: their columns, labels and odd cells. */
#pragma once

#include "text/delimited.h"

/* Room for a cell that a layout rewrites. */
#define SG_MAX_NAME_BYTES 256

/* Gives the cell in a plainer form, which may be written to `room`. */
typedef const char *sg_cell_fixer(const char *cell, char room[SG_MAX_NAME_BYTES]);

/* Lists of column names are comma-separated, and any may be NULL. */
struct sg_layout {
    const char *name;
    const char *signature; /* a header with all of these columns has this layout */
    const char *features;  /* if set, there are no others */
    const char *labels;    /* the first of these that the table has is the label */
    const char *detail;    /* a column that refines the label */
    const char *kind, *group;
    const char *left_out; /* beside the usual names of labels, addresses and times */
    bool paper_keeps_identifiers;
    bool label_is_kind; /* labels name attacks, which class_of() puts into families */
    /* The class of a row with this label and detail, which may be written to `room`. */
    const char *(*class_of)(const char *label, const char *detail, char room[SG_MAX_NAME_BYTES]);
    struct {
        const char *column;
        sg_cell_fixer *fix;
    } fixers[3];
};

/* The layout of a table with this header. Any other CSV gets a layout too. */
const struct sg_layout *sg_layout_find(const struct sg_row *header);

/*
 * If `row` is data of a set that is published without a header, the comma-separated names of its
 * columns. Otherwise NULL.
 */
const char *sg_layout_missing_header(const struct sg_row *row);

/* Whether a comma-separated list, which may be NULL, has a column of this name. */
bool sg_list_has(const char *list, const char *name);
