/* What `top` shows, as lines of text. It knows nothing of the terminal. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/memory.h"

/* Samples kept for the graphs: one a column of a wide terminal. */
#define SG_TOP_HISTORY 256

enum sg_top_style {
    SG_TOP_PLAIN,
    SG_TOP_HEADING,
    SG_TOP_PASSED,
    SG_TOP_DROPPED,
    SG_TOP_WARNING,
    SG_TOP_STYLE_COUNT
};

struct sg_top {
    json_t *status, *blocks;           /* the daemon's last replies */
    json_t *rates;                     /* a second: `packets` and `counters`, as in the status */
    double history[2][SG_TOP_HISTORY]; /* packets passed and dropped a second, newest first */
    bool unicode;
};

void sg_top_cleanup(struct sg_top *top);

/* Takes references to new replies, which came `seconds` after the last ones. */
void sg_top_update(struct sg_top *top, json_t *status, json_t *blocks, double seconds);

typedef void sg_top_line_handler(enum sg_top_style style, const char *text);

/* Hands over at most `rows` lines without control characters. Some may exceed `columns`. */
void sg_top_draw(const struct sg_top *top, int rows, int columns, sg_top_line_handler *handler);
