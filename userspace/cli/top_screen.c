#include "cli/top_screen.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "base/controls.h"
#include "base/reasons.h"
#include "cli/remote.h"
#include "reports/units.h"

#define GRAPH_LEFT 31  /* columns that the label and the rate take */
#define SECTION_ROWS 2 /* a gap and a heading */

struct screen {
    const struct sg_top *top;
    int rows_left, columns;
    sg_top_line_handler *handler;
};

void sg_top_cleanup(struct sg_top *top)
{
    json_decref(top->status);
    json_decref(top->blocks);
    json_decref(top->rates);
}

/* A count that fell belongs to a restarted daemon. */
static json_t *rates_of(const json_t *before, const json_t *after, const char *section,
                        double seconds)
{
    json_t *rates = json_object(), *count;
    const char *name;

    json_object_foreach (json_object_get(after, section), name, count) {
        double earlier = (double)sg_member_count(json_object_get(before ?: after, section), name);

        json_object_set_new(rates, name,
                            json_real(fmax(json_number_value(count) - earlier, 0) / seconds));
    }
    return rates;
}

static double rate(const struct sg_top *top, const char *section, const char *name)
{
    return json_number_value(json_object_get(json_object_get(top->rates, section), name));
}

void sg_top_update(struct sg_top *top, json_t *status, json_t *blocks, double seconds)
{
    json_t *rates =
        json_pack("{so so}", "packets", rates_of(top->status, status, "packets", seconds),
                  "counters", rates_of(top->status, status, "counters", seconds));

    sg_top_cleanup(top);
    top->status = json_incref(status);
    top->blocks = json_incref(blocks);
    top->rates = rates;
    for (size_t row = 0; row < SG_COUNT(top->history); row++) {
        memmove(top->history[row] + 1, top->history[row], (SG_TOP_HISTORY - 1) * sizeof(double));
        top->history[row][0] = 0;
    }
    for (enum sg_reason reason = 0; reason < SG_REASON_COUNT; reason++)
        top->history[sg_reason_drops(reason)][0] += rate(top, "packets", sg_reason_name(reason));
}

__attribute__((format(printf, 3, 4))) static void
line(struct screen *screen, enum sg_top_style style, const char *format, ...)
{
    char text[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    sg_blank_controls(text);
    if (screen->rows_left-- > 0)
        screen->handler(style, text);
}

static void draw_header(struct screen *screen)
{
    const struct sg_top *top = screen->top;
    const json_t *status = top->status, *item;
    size_t index;

    line(screen, SG_TOP_HEADING, "siamgate %s   up %s   mode: %s",
         sg_member_text(status, "version"),
         sg_label_duration((double)sg_member_count(status, "uptime_seconds")).text,
         sg_remote_mode_text(status));
    json_array_foreach (json_object_get(status, "warnings"), index, item)
        line(screen, SG_TOP_WARNING, "%s", json_string_value(item));
    line(screen, SG_TOP_PLAIN, "new flows %s/s   scored %s/s   events %s/s   lost events %s",
         sg_label_short(round(rate(top, "counters", "flows"))).text,
         sg_label_short(round(rate(top, "counters", "scored"))).text,
         sg_label_short(round(rate(top, "counters", "events"))).text,
         sg_label_count(sg_member_count(json_object_get(status, "counters"), "events_lost")).text);
}

static void draw_graph(struct screen *screen, bool drops, const char *label)
{
    static const char *const levels[2][9] = {{" ", "_", ".", ".", ":", ":", "|", "|", "#"},
                                             {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    const double *history = screen->top->history[drops];
    int width = MIN(screen->columns - GRAPH_LEFT - 1, SG_TOP_HISTORY);
    char graph[SG_TOP_HISTORY * sizeof("█")] = "", *end = graph;
    double highest = 1;

    for (int i = 0; i < width; i++)
        highest = fmax(highest, history[i]);
    for (int i = width - 1; i >= 0; i--)
        end = stpcpy(end, levels[screen->top->unicode][(int)ceil(history[i] / highest * 8)]);
    line(screen, drops ? SG_TOP_DROPPED : SG_TOP_PASSED, "%-13s %6s packets/s %s", label,
         sg_label_short(round(history[0])).text, graph);
}

/* The reasons that were ever given: the busiest now first, then by their totals. */
static int rank_reasons(const struct sg_top *top, enum sg_reason ranked[SG_REASON_COUNT])
{
    double weights[SG_REASON_COUNT];
    int count = 0;

    for (enum sg_reason reason = 0; reason < SG_REASON_COUNT; reason++) {
        const char *name = sg_reason_name(reason);
        uint64_t total = sg_member_count(json_object_get(top->status, "packets"), name);
        int at = count;

        if (!total)
            continue;
        weights[reason] = rate(top, "packets", name) ?: -1 / (double)total;
        for (count++; at && weights[ranked[at - 1]] < weights[reason]; at--)
            ranked[at] = ranked[at - 1];
        ranked[at] = reason;
    }
    return count;
}

static void draw_verdicts(struct screen *screen, const enum sg_reason *ranked, int count)
{
    line(screen, SG_TOP_PLAIN, " ");
    line(screen, SG_TOP_HEADING, "%-8s %-15s %9s %15s  %s", "VERDICT", "REASON", "PACKETS/S",
         "TOTAL", "MEANING");
    for (int i = 0; i < count; i++) {
        const char *name = sg_reason_name(ranked[i]);
        bool drops = sg_reason_drops(ranked[i]);

        line(screen, drops ? SG_TOP_DROPPED : SG_TOP_PLAIN, "%-8s %-15s %9s %15s  %s",
             drops ? "drop" : "pass", name,
             sg_label_short(round(rate(screen->top, "packets", name))).text,
             sg_label_count(sg_member_count(json_object_get(screen->top->status, "packets"), name))
                 .text,
             sg_reason_meaning(ranked[i]));
    }
}

static int widest(const json_t *items, const char *key, int width)
{
    for (size_t i = 0; i < json_array_size(items); i++)
        width = MAX(width, (int)strlen(sg_member_text(json_array_get(items, i), key)));
    return width;
}

static void draw_suspects(struct screen *screen, const json_t *suspects, int count, int width)
{
    line(screen, SG_TOP_PLAIN, " ");
    line(screen, SG_TOP_HEADING, "%-*s %-10s %9s %11s", width, "SUSPICIOUS SOURCE", "CLASS",
         "EVIDENCE", "EVENTS");
    for (int i = 0; i < count; i++) {
        const json_t *suspect = json_array_get(suspects, i);

        line(screen, SG_TOP_WARNING, "%-*s %-10s %8.0f%% %11s", width,
             sg_member_text(suspect, "address"), sg_member_text(suspect, "class"),
             100 * json_number_value(json_object_get(suspect, "score")),
             sg_label_count(sg_member_count(suspect, "events")).text);
    }
}

static void draw_blocks(struct screen *screen, const json_t *blocks, int width)
{
    SG_AUTO(free)
    char *title = sg_format("BLOCKS (%s)",
                            sg_label_count(sg_member_count(screen->top->blocks, "total")).text);
    const json_t *block;
    size_t index;

    line(screen, SG_TOP_PLAIN, " ");
    line(screen, SG_TOP_HEADING, "%-*s %-10s %9s %11s  %s", width, title, "CLASS", "DROPPED",
         "TIME LEFT", "WHY");
    json_array_foreach (blocks, index, block) {
        const json_t *left = json_object_get(block, "seconds_left");

        line(screen, SG_TOP_PLAIN, "%-*s %-10s %9s %11s  %s", width,
             sg_member_text(block, "source"), sg_member_text(block, "class"),
             sg_label_short((double)sg_member_count(block, "dropped")).text,
             json_is_number(left) ? sg_label_duration(json_number_value(left)).text : "no end",
             sg_member_text(block, "why"));
    }
}

void sg_top_draw(const struct sg_top *top, int rows, int columns, sg_top_line_handler *handler)
{
    struct screen screen = {top, rows, columns, handler};
    const json_t *suspects = json_object_get(top->status, "suspects");
    const json_t *blocks = json_object_get(top->blocks, "blocks");
    bool enforced = !strcmp(sg_member_text(top->status, "mode"), "block") &&
                    !sg_member_true(top->status, "paused");
    int width = widest(suspects, "address", widest(blocks, "source", strlen("SUSPICIOUS SOURCE")));
    enum sg_reason ranked[SG_REASON_COUNT];
    int reasons = rank_reasons(top, ranked), suspect_count = (int)json_array_size(suspects);

    draw_header(&screen);
    draw_graph(&screen, false, "passed");
    draw_graph(&screen, true, enforced ? "dropped" : "would drop");

    /* Each list is sure of a third of the rows; the blocks get what the others leave. */
    int room = MAX(screen.rows_left - 3 * SECTION_ROWS, 0);

    room -= MIN((int)json_array_size(blocks), room / 3);
    reasons = MIN(reasons, room - MIN(suspect_count, room / 2));
    draw_verdicts(&screen, ranked, reasons);
    draw_suspects(&screen, suspects, MIN(suspect_count, room - reasons), width);
    draw_blocks(&screen, blocks, width);
}
