/* Charts as inline SVG. Values that are not finite are left out. */
#pragma once

#include "reports/html.h"

struct sg_series {
    const char *name;
    const double *x; /* not used in a timeline */
    const double *y;
    size_t count;
};

struct sg_line_chart {
    const char *title, *x_title, *y_title;
    const struct sg_series *series;
    size_t count;
};

/* Both axes include 0 and cover all points. Points that fall on one pixel are drawn once. */
void sg_chart_lines(struct sg_html *page, const struct sg_line_chart *chart);

struct sg_bar {
    const char *name;
    double value; /* 0 or more */
};

/* Horizontal bars. Each shows its value in three digits, then `unit`. */
void sg_chart_bars(struct sg_html *page, const char *title, const struct sg_bar *bars, size_t count,
                   const char *unit);

/* Something that lasted, drawn in a row of its own under a timeline. */
struct sg_span {
    const char *name;
    uint64_t first_ns, last_ns; /* on the same clock as start_ns */
    unsigned colour;            /* series N of any chart has colour N */
};

struct sg_timeline {
    const char *title;
    uint64_t start_ns, step_ns;     /* y[i] is the value from start + i steps on */
    const struct sg_series *series; /* stacked; all have the same count, at least 1 */
    size_t count;
    const struct sg_span *spans;
    size_t span_count;
};

/* The axis shows the time since the start. */
void sg_chart_timeline(struct sg_html *page, const struct sg_timeline *timeline);
