/*
 * One self-contained HTML page, without scripts, built from top to bottom. All text is escaped
 * here, so callers pass it as it is.
 */
#pragma once

#include <stdint.h>

#include "base/memory.h"

#define SG_HTML_START "<!DOCTYPE html>\n<!-- siamgate -->"
#define SG_HTML_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

struct sg_html;

/* Starts a page under a title and a line of small print. Never NULL. */
struct sg_html *sg_html_new(const char *title, const char *subtitle);

void sg_html_free(struct sg_html *page);
SG_DEFINE_AUTO(sg_html)

/* Ends the page and replaces `path` with it. Only sg_html_free() may follow. */
int sg_html_save(struct sg_html *page, const char *path);

void sg_html_heading(struct sg_html *page, const char *format, ...) SG_HTML_PRINTF(2);
void sg_html_paragraph(struct sg_html *page, const char *format, ...) SG_HTML_PRINTF(2);

/* A paragraph that stands out. */
void sg_html_warning(struct sg_html *page, const char *format, ...) SG_HTML_PRINTF(2);

/* A headline figure above its label. Consecutive ones share a row. */
void sg_html_figure(struct sg_html *page, const char *label, const char *format, ...)
    SG_HTML_PRINTF(3);

/*
 * Starts a table. Cells then fill it row by row, and it ends when anything else is added. A title
 * that starts with '>' (not shown) aligns its column to the right, for numbers.
 */
void sg_html_table(struct sg_html *page, const char *const *titles, size_t columns);
void sg_html_cell(struct sg_html *page, const char *format, ...) SG_HTML_PRINTF(2);

/* A cell shaded by a strength from 0 to 1, as in a confusion matrix. */
void sg_html_shaded_cell(struct sg_html *page, double strength, const char *format, ...)
    SG_HTML_PRINTF(3);

/* For charts: ends what is open, and gives the stream that takes markup. */
FILE *sg_html_markup(struct sg_html *page);

/* Writes text so that it stays text, in an element or a quoted attribute. */
void sg_html_escape(FILE *out, const char *text);
