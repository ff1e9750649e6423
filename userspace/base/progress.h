/* A progress bar with the time left, on standard error. Off a terminal: a line every 15 seconds. */
#pragma once

#include <stdint.h>

struct sg_progress {
    const char *title;
    uint64_t total, started_ns, shown_ns;
};

struct sg_progress sg_progress_start(const char *title, uint64_t total);

/* Reports that `done` of the total steps are finished. The last step ends the line. */
void sg_progress_update(struct sg_progress *progress, uint64_t done);
