/* A replay's summary for a terminal, for programs and for a browser. */
#pragma once

#include <jansson.h>

#include "replay/summary.h"

void sg_summary_print(const struct sg_summary *summary, FILE *out);

/* A new object; docs/replay.md lists its keys. */
json_t *sg_summary_json(const struct sg_summary *summary);

/* Writes the HTML page. */
int sg_summary_report(const struct sg_summary *summary, const char *path);
