/* Lays the results out as tables, for the terminal and for the page alike. */
#include <string.h>

#include "learning/results.h"
#include "reports/html.h"
#include "reports/json.h"

#define CELL_SIZE 96
#define MAX_COLUMNS 8

enum style {
    TEXT,
    COUNT,
    PERCENT,
    REAL
};

struct table {
    const char *heading;
    struct {
        const char *title, *key; /* a title that starts with '>' is aligned to the right */
        enum style style;
    } columns[MAX_COLUMNS];
};

static const struct table attacks = {"Attack captures",
                                     {{"class", "class", TEXT},
                                      {">captures", "captures", COUNT},
                                      {">alerted", "alerted", COUNT},
                                      {">named first", "named", COUNT},
                                      {">stopped", "stopped", COUNT},
                                      {">median flows to stop", "median_flows_to_stop", COUNT},
                                      {">median dropped after 200", "median_late_dropped", PERCENT},
                                      {">slowest, packets/s", "slowest_packets_a_second", REAL}}};

static const struct table benign = {
    "Benign captures, each whole, with either direction removed, and with its start cut off",
    {{">captures", "captures", COUNT},
     {">with an alert", "alerted", COUNT},
     {">with a block or drop", "blocked_or_dropped", COUNT},
     {">flows", "flows", COUNT},
     {">flagged checkpoints", "flagged", COUNT},
     {">packets dropped", "dropped", COUNT}}};

static const struct table stages = {
    "Stages, and the best rate thresholds at the cascade's false-alarm level",
    {{"detector", "detector", TEXT},
     {">attacks missed", "missed", COUNT},
     {">benign with an alert", "false_alarms", COUNT},
     {">attacks stopped", "stopped", COUNT},
     {">benign with a drop", "harmed", COUNT}}};

static const struct table mistakes = {"Mistakes",
                                      {{"file", "file", TEXT},
                                       {"class", "class", TEXT},
                                       {"named", "named", TEXT},
                                       {">alerts", "alerts", COUNT},
                                       {">dropped", "dropped", COUNT}}};

static const char *cell_text(const json_t *row, const char *key, enum style style,
                             char text[CELL_SIZE])
{
    const json_t *value = json_object_get(row, key);
    double number = json_number_value(value);

    if (!value || json_is_null(value))
        return "-";
    if (style == TEXT)
        snprintf(text, CELL_SIZE, "%s", json_string_value(value));
    else if (style == PERCENT)
        snprintf(text, CELL_SIZE, "%.1f%%", 100 * number);
    else
        snprintf(text, CELL_SIZE, style == COUNT ? "%.0f" : "%.2g", number);
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    return text;
}

static void print_table(const struct table *table, size_t count, const json_t *rows)
{
    int widths[MAX_COLUMNS] = {0};
    char text[CELL_SIZE];

    printf("\n%s\n", table->heading);
    for (int printing = 0; printing < 2; printing++) {
        for (size_t line = 0; line <= json_array_size(rows); line++) {
            for (size_t i = 0; i < count; i++) {
                const char *title = table->columns[i].title;
                bool right = *title == '>';
                const char *cell =
                    line ? cell_text(json_array_get(rows, line - 1), table->columns[i].key,
                                     table->columns[i].style, text)
                         : title + right;

                widths[i] = (int)sg_max(widths[i], strlen(cell));
                if (printing)
                    printf("  %*s%s", right ? widths[i] : -widths[i], cell,
                           i + 1 == count ? "\n" : "");
            }
        }
    }
}

static void show(const struct table *table, const json_t *rows, bool print, struct sg_html *page)
{
    const char *titles[MAX_COLUMNS];
    char text[CELL_SIZE];
    size_t count = 0;

    for (; count < MAX_COLUMNS && table->columns[count].title; count++)
        titles[count] = table->columns[count].title;
    if (!json_array_size(rows))
        return;
    if (print)
        print_table(table, count, rows);
    sg_html_heading(page, "%s", table->heading);
    sg_html_table(page, titles, count);
    for (size_t line = 0; line < json_array_size(rows); line++)
        for (size_t i = 0; i < count; i++)
            sg_html_cell(page, "%s",
                         cell_text(json_array_get(rows, line), table->columns[i].key,
                                   table->columns[i].style, text));
}

static bool is_mistake(const json_t *capture)
{
    const json_t *named = json_object_get(capture, "named");

    if (named)
        return !json_equal(named, json_object_get(capture, "class"));
    return json_integer_value(json_object_get(capture, "alerts")) ||
           json_integer_value(json_object_get(capture, "dropped"));
}

int sg_results_present(const json_t *results, const char *title, bool json, const char *report)
{
    SG_AUTO(sg_html) struct sg_html *page = sg_html_new("Results on captures", title);
    json_auto_t *wrong = json_array(), *good = json_pack("[O]", json_object_get(results, "benign"));
    json_t *capture;
    size_t index;

    json_array_foreach (json_object_get(results, "captures"), index, capture)
        if (is_mistake(capture))
            json_array_append(wrong, capture);
    if (json)
        sg_print_json(results, 6);
    else
        puts(title);
    show(&attacks, json_object_get(results, "attacks"), !json, page);
    show(&benign, good, !json, page);
    show(&stages, json_object_get(results, "stages"), !json, page);
    show(&mistakes, wrong, !json, page);
    return report ? sg_html_save(page, report) : 0;
}
