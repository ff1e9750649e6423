/* A table that is described once, and shown in a terminal or on a page. */
#pragma once

#include "reports/html.h"

/* Starts zeroed. The first row holds titles, the first column names, and the rest numbers. */
struct sg_grid {
    size_t columns, count, capacity;
    struct sg_grid_cell {
        char *text;
        double shade; /* from 0 to 1; only a page shows it */
    } * cells;
};

void sg_grid_cleanup(struct sg_grid *grid);

/* Adds the next cell, which is valid until another is added. */
struct sg_grid_cell *sg_grid_add(struct sg_grid *grid, const char *format, ...) SG_HTML_PRINTF(2);

/* Adds titles, separated by '|'. */
void sg_grid_titles(struct sg_grid *grid, const char *titles);

/* Shows a complete grid on the page or, without one, on standard output. */
void sg_grid_show(const struct sg_grid *grid, const char *heading, struct sg_html *page);
