/* Decides from a table's header which cells are features, and which the label. */
#pragma once

#include "tables/table.h"

struct sg_source {
    size_t cell;
    sg_cell_fixer *fix; /* or NULL */
};

struct sg_plan {
    const struct sg_layout *layout;
    struct sg_source *features;
    size_t count;
    long label, detail, kind, group; /* cells; -1 for none */
    bool layout_label;               /* the label is the one that the layout knows */
    json_t *left_out;
};

void sg_plan_cleanup(struct sg_plan *plan);

/*
 * Fills a zeroed plan, which needs its cleanup after a failure too. Messages lack the file's name.
 */
int sg_plan_make(const struct sg_row *header, const struct sg_table_options *options, bool labelled,
                 struct sg_plan *plan);

/* Records why a column is no feature. */
void sg_plan_leave_out(struct sg_plan *plan, const char *column, const char *reason);
