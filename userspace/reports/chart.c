#include "reports/chart.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "base/clock.h"
#include "reports/units.h"

/* In the drawing's units, which are about a pixel at full width. */
#define WIDTH 1000
#define LEFT 64
#define RIGHT (WIDTH - 30)
#define TOP 14
#define ROW_HEIGHT 22
#define CHARACTER_WIDTH 7
#define NAME_CHARACTERS 36
#define COLOURS 8
#define TICKS 5

struct axis {
    double low, high, step; /* values */
    double from, to;        /* their places in the drawing */
};

static double place(const struct axis *axis, double value)
{
    return axis->from + (value - axis->low) / (axis->high - axis->low) * (axis->to - axis->from);
}

/* The least of 1, 2 or 5 times a power of ten that is at least `size`. */
static double round_step(double size)
{
    double power = pow(10, floor(log10(size)));

    return power * (size <= power ? 1 : size <= 2 * power ? 2 : size <= 5 * power ? 5 : 10);
}

static double round_time_step(double seconds)
{
    static const double steps[] = {15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200};

    if (seconds <= 10)
        return round_step(seconds);
    for (size_t i = 0; i < SG_COUNT(steps); i++)
        if (seconds <= steps[i])
            return steps[i];
    return 86400 * ceil(round_step(seconds / 86400));
}

static struct axis round_axis(double low, double high, double from, double to)
{
    if (!isnormal(high - low))
        low = 0, high = 1;

    double step = round_step((high - low) / TICKS);

    return (struct axis){floor(low / step) * step, ceil(high / step) * step, step, from, to};
}

static void put_text(FILE *out, double x, double y, const char *anchor, const char *text)
{
    fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
    sg_html_escape(out, text);
    fputs("</text>\n", out);
}

static void put_box(FILE *out, unsigned colour, double x, double y, double width, double height,
                    const char *hint)
{
    fprintf(out, "<rect class=\"c%u\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"><title>",
            colour % COLOURS, x, y, width, height);
    sg_html_escape(out, hint);
    fputs("</title></rect>\n", out);
}

static void put_rule(FILE *out, double x1, double y1, double x2, double y2)
{
    fprintf(out, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>", x1, y1, x2, y2);
}

static void put_grid(FILE *out, const struct axis *x, const struct axis *y,
                     struct sg_label (*x_label)(double))
{
    for (int i = 0; i <= lround((y->high - y->low) / y->step); i++) {
        double value = (round(y->low / y->step) + i) * y->step;

        put_rule(out, x->from, place(y, value), x->to, place(y, value));
        put_text(out, x->from - 8, place(y, value) + 4, "end", sg_label_short(value).text);
    }
    for (int i = 0; i <= (x->high - x->low) / x->step + 1e-6; i++) {
        double value = (round(x->low / x->step) + i) * x->step;

        put_rule(out, place(x, value), y->to, place(x, value), y->from + 4);
        put_text(out, place(x, value), y->from + 18, "middle", x_label(value).text);
    }
}

static FILE *start_chart(struct sg_html *page, const char *title, const struct sg_series *series,
                         size_t count, double height)
{
    FILE *out = sg_html_markup(page);

    fputs("<figure class=\"card\"><figcaption>", out);
    sg_html_escape(out, title);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "<span class=\"key\"><i class=\"c%zu\"></i>", i % COLOURS);
        sg_html_escape(out, series[i].name);
        fputs("</span>", out);
    }
    fprintf(out, "</figcaption>\n<svg viewBox=\"0 0 %d %.0f\" role=\"img\" aria-label=\"", WIDTH,
            height);
    sg_html_escape(out, title);
    fputs("\">\n", out);
    return out;
}

static void end_chart(FILE *out)
{
    fputs("</svg></figure>\n", out);
}

static void put_line(FILE *out, const struct sg_series *series, size_t colour, const struct axis *x,
                     const struct axis *y)
{
    double last_x = -1, last_y = -1;

    fprintf(out, "<g class=\"c%zu\"><polyline points=\"", colour % COLOURS);
    for (size_t i = 0; i < series->count; i++) {
        double at_x = place(x, series->x[i]), at_y = place(y, series->y[i]);

        if (!isfinite(at_x + at_y) || (fabs(at_x - last_x) < 1 && fabs(at_y - last_y) < 1))
            continue;
        fprintf(out, "%.1f,%.1f ", at_x, at_y);
        last_x = at_x;
        last_y = at_y;
    }
    fputs("\"/>", out);
    if (series->count == 1 && last_x >= 0)
        fprintf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4\"/>", last_x, last_y);
    fputs("</g>\n", out);
}

void sg_chart_lines(struct sg_html *page, const struct sg_line_chart *chart)
{
    const double bottom = 320;
    double low_x = 0, high_x = 0, low_y = 0, high_y = 0;

    for (const struct sg_series *s = chart->series; s < chart->series + chart->count; s++) {
        for (size_t i = 0; i < s->count; i++) {
            if (!isfinite(s->x[i] + s->y[i]))
                continue;
            low_x = fmin(low_x, s->x[i]), high_x = fmax(high_x, s->x[i]);
            low_y = fmin(low_y, s->y[i]), high_y = fmax(high_y, s->y[i]);
        }
    }

    struct axis x = round_axis(low_x, high_x, LEFT, RIGHT);
    struct axis y = round_axis(low_y, high_y, bottom, TOP);
    FILE *out = start_chart(page, chart->title, chart->series, chart->count, bottom + 44);

    put_grid(out, &x, &y, sg_label_short);
    put_text(out, (LEFT + RIGHT) / 2.0, bottom + 38, "middle", chart->x_title);
    fputs("<g transform=\"rotate(-90)\">", out);
    put_text(out, -(TOP + bottom) / 2, 12, "middle", chart->y_title);
    fputs("</g>", out);
    for (size_t i = 0; i < chart->count; i++)
        put_line(out, &chart->series[i], i, &x, &y);
    end_chart(out);
}

/* A long name is cut between characters; the bar's hint holds all of it. */
static char *shorten(const char *name)
{
    int length = NAME_CHARACTERS;

    if (strlen(name) <= NAME_CHARACTERS)
        return sg_format("%s", name);
    while (length && (name[length] & 0xc0) == 0x80)
        length--;
    return sg_format("%.*s…", length, name);
}

void sg_chart_bars(struct sg_html *page, const char *title, const struct sg_bar *bars, size_t count,
                   const char *unit)
{
    double largest = 0, characters = 0;

    for (size_t i = 0; i < count; i++) {
        largest = fmax(largest, isfinite(bars[i].value) ? bars[i].value : 0);
        characters = fmax(characters, (double)strnlen(bars[i].name, NAME_CHARACTERS));
    }

    struct axis x = {0, largest ? largest : 1, 0, 24 + characters * CHARACTER_WIDTH, RIGHT - 80};
    FILE *out = start_chart(page, title, NULL, 0, TOP + (double)count * ROW_HEIGHT);

    for (size_t i = 0; i < count; i++) {
        SG_AUTO(free) char *name = shorten(bars[i].name);
        SG_AUTO(free) char *value = sg_format("%s%s", sg_label_short(bars[i].value).text, unit);
        double top = TOP + (double)i * ROW_HEIGHT, end = place(&x, fmax(bars[i].value, 0));

        put_text(out, x.from - 8, top + 12, "end", name);
        if (!isfinite(bars[i].value))
            continue;
        put_box(out, 0, x.from, top, fmax(end - x.from, 0.5), 16, bars[i].name);
        put_text(out, end + 6, top + 12, "start", value);
    }
    end_chart(out);
}

static double step_value(const struct sg_series *series, size_t step)
{
    return isfinite(series->y[step]) ? fmax(series->y[step], 0) : 0;
}

static void put_column(FILE *out, const struct sg_timeline *timeline, size_t step,
                       const struct axis *y)
{
    double width = (double)(RIGHT - LEFT) / (double)timeline->series->count, base = y->from;

    for (size_t i = 0; i < timeline->count; i++) {
        double value = step_value(&timeline->series[i], step);

        if (!value)
            continue;

        SG_AUTO(free)
        char *hint = sg_format("%s %s", sg_label_short(value).text, timeline->series[i].name);
        double height = fmax(y->from - place(y, value), 1);

        base -= height;
        put_box(out, i, LEFT + (double)step * width, base, width * 0.9, height, hint);
    }
}

static void put_span(FILE *out, const struct sg_span *span, uint64_t start_ns, const struct axis *x,
                     double top)
{
    double first = place(x, ((double)span->first_ns - (double)start_ns) / SG_NS_PER_SECOND);
    double last = place(x, ((double)span->last_ns - (double)start_ns) / SG_NS_PER_SECOND);

    first = fmin(fmax(first, LEFT), RIGHT);
    last = fmin(fmax(last, first + 4), RIGHT + 4);

    bool late = first > WIDTH / 2.0;

    put_text(out, late ? last : first, top + 10, late ? "end" : "start", span->name);
    put_box(out, span->colour, first, top + 14, last - first, 6, span->name);
}

void sg_chart_timeline(struct sg_html *page, const struct sg_timeline *timeline)
{
    const double bottom = 200, spans_top = bottom + 32, span_height = 28;
    size_t steps = timeline->series->count;
    double seconds = (double)timeline->step_ns * (double)steps / SG_NS_PER_SECOND, highest = 0;

    for (size_t step = 0; step < steps; step++) {
        double sum = 0;

        for (size_t i = 0; i < timeline->count; i++)
            sum += step_value(&timeline->series[i], step);
        highest = fmax(highest, sum);
    }

    struct axis x = {0, seconds, round_time_step(seconds / (2 * TICKS)), LEFT, RIGHT};
    struct axis y = round_axis(0, highest, bottom, TOP);
    FILE *out = start_chart(page, timeline->title, timeline->series, timeline->count,
                            spans_top + (double)timeline->span_count * span_height);

    put_grid(out, &x, &y, sg_label_duration);
    for (size_t step = 0; step < steps; step++)
        put_column(out, timeline, step, &y);
    for (size_t i = 0; i < timeline->span_count; i++)
        put_span(out, &timeline->spans[i], timeline->start_ns, &x,
                 spans_top + (double)i * span_height);
    end_chart(out);
}
