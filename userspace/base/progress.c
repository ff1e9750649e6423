#include "base/progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

struct sg_progress sg_progress_start(const char *title, uint64_t total)
{
    uint64_t now = sg_clock_ns(CLOCK_MONOTONIC);

    return (struct sg_progress){.title = title, .total = total, .started_ns = now, .shown_ns = now};
}

void sg_progress_update(struct sg_progress *progress, uint64_t done)
{
    static const char bar[] = "########################";
    const int width = sizeof(bar) - 1;
    uint64_t now = sg_clock_ns(CLOCK_MONOTONIC);
    bool terminal = isatty(STDERR_FILENO), finished = done >= progress->total;
    uint64_t pause = terminal ? SG_NS_PER_SECOND / 10 : 15 * SG_NS_PER_SECOND;

    if (!finished && (!done || now - progress->shown_ns < pause))
        return;
    progress->shown_ns = now;

    double share = finished ? 1 : (double)done / (double)progress->total;
    double spent = (double)(now - progress->started_ns) / SG_NS_PER_SECOND;

    fprintf(stderr, "%s%-28s [%-*.*s] %3.0f%% %5.0f s %s%s", terminal ? "\r\033[K" : "",
            progress->title, width, (int)(share * width), bar, 100 * share,
            finished ? spent : spent / share - spent, finished ? "in all" : "left",
            finished || !terminal ? "\n" : "");
}
