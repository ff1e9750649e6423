#include <string.h>

#include "base/clock.h"
#include "replay/output.h"
#include "replay/wording.h"
#include "reports/chart.h"
#include "reports/units.h"

/* A page that opens at once, and a timeline that fits a screen. */
#define LISTED_ATTACKS 500
#define DRAWN_ATTACKS 10
#define FIRST_CLASS_COLOUR 2 /* after passed and dropped */

static double seconds(uint64_t ns)
{
    return (double)ns / SG_NS_PER_SECOND;
}

static void add_overview(struct sg_html *page, const struct sg_summary *summary)
{
    char *caveats[SG_SUMMARY_MAX_CAVEATS];
    size_t caveat_count = sg_summary_caveats(summary, caveats);

    for (size_t i = 0; i < summary->capture_count; i++)
        if (summary->captures[i].error)
            sg_html_warning(page, "%s", summary->captures[i].error);
    for (size_t i = 0; i < caveat_count; i++) {
        sg_html_warning(page, "%s", caveats[i]);
        free(caveats[i]);
    }
    sg_html_figure(page, "attacks", "%s", sg_label_count(summary->attack_count).text);
    sg_html_figure(page, "packets", "%s", sg_label_count(summary->packets).text);
    sg_html_figure(page, "would have been dropped", "%.1f%%", sg_summary_dropped_share(summary));
    sg_html_figure(page, "flows", "%s", sg_label_count(summary->flows).text);
    sg_html_figure(page, "of traffic", "%s", sg_label_duration(seconds(summary->played_ns)).text);
}

static unsigned colour_of(const struct sg_summary *summary, const char *class)
{
    unsigned i = 0;

    while (i < summary->class_count && strcmp(summary->classes[i].name, class) != 0)
        i++;
    return FIRST_CLASS_COLOUR + i;
}

static void add_timeline(struct sg_html *page, const struct sg_summary *summary)
{
    const struct sg_attack *attacks[DRAWN_ATTACKS];
    struct sg_span spans[DRAWN_ATTACKS];
    char names[DRAWN_ATTACKS][128];
    size_t count = sg_summary_largest(summary, attacks, DRAWN_ATTACKS);
    size_t steps = (summary->played_ns >> summary->step_shift) + 1;
    uint64_t step_ns = 1ULL << summary->step_shift;
    double rates[2][SG_SUMMARY_STEPS];
    const struct sg_series series[] = {{"passed", NULL, rates[0], steps},
                                       {"dropped", NULL, rates[1], steps}};

    for (size_t row = 0; row < SG_COUNT(rates); row++)
        for (size_t i = 0; i < steps; i++)
            rates[row][i] = (double)summary->steps[row][i] / seconds(step_ns);
    for (size_t i = 0; i < count; i++) {
        struct sg_attack_words words = sg_attack_words(attacks[i]);

        snprintf(names[i], sizeof(names[i]), "%s from %s", words.title, words.source);
        spans[i] =
            (struct sg_span){names[i], attacks[i]->first_played_ns, attacks[i]->last_played_ns,
                             colour_of(summary, attacks[i]->alert.class)};
    }
    sg_html_heading(page, "Timeline");
    sg_chart_timeline(page, &(struct sg_timeline){"Packets a second", 0, step_ns, series,
                                                  SG_COUNT(series), spans, count});
}

static void add_attacks(struct sg_html *page, const struct sg_summary *summary)
{
    static const char *const titles[] = {
        "First alert (UTC)",         "Attack",     "Source", "Target", "Why",
        "What would have been done", ">Confidence"};
    const struct sg_attack *attacks[LISTED_ATTACKS];
    size_t count = sg_summary_largest(summary, attacks, LISTED_ATTACKS);

    sg_html_heading(page, "Attacks");
    if (!count) {
        sg_html_paragraph(page, "No attacks were found.");
        return;
    }
    if (count < summary->attack_count)
        sg_html_paragraph(page, "These are the %zu largest; --json lists more.", count);
    sg_html_table(page, titles, SG_COUNT(titles));
    for (size_t i = 0; i < count; i++) {
        struct sg_attack_words words = sg_attack_words(attacks[i]);

        sg_html_cell(page, "%s", sg_label_time(attacks[i]->first_ns).text);
        sg_html_cell(page, "%s", words.title);
        sg_html_cell(page, "%s", words.source);
        sg_html_cell(page, "%s", words.target);
        sg_html_cell(page, "%s", attacks[i]->alert.why);
        sg_html_cell(page, "%s (%s)", words.response, words.verified);
        sg_html_cell(page, "%.0f%%", 100 * attacks[i]->alert.confidence);
    }
}

static void add_reasons(struct sg_html *page, const struct sg_summary *summary, bool drops)
{
    static const char *const titles[] = {"Reason", "Meaning", ">Packets", ">Share"};

    sg_html_heading(page, "What would have been %s", drops ? "dropped" : "passed");
    if (summary->dropped == (drops ? 0 : summary->packets)) {
        sg_html_paragraph(page, "Nothing.");
        return;
    }
    sg_html_table(page, titles, SG_COUNT(titles));
    for (enum sg_fate fate = 0; fate < SG_FATE_COUNT; fate++) {
        double share = (double)summary->fates[fate] / (double)summary->packets;

        if (!summary->fates[fate] || sg_fate_drops(fate) != drops)
            continue;
        sg_html_cell(page, "%s", sg_fate_name(fate));
        sg_html_cell(page, "%s", sg_fate_meaning(fate));
        sg_html_cell(page, "%s", sg_label_count(summary->fates[fate]).text);
        sg_html_shaded_cell(page, share, "%.1f%%", 100 * share);
    }
}

static void add_captures(struct sg_html *page, const struct sg_summary *summary)
{
    static const char *const titles[] = {"File", "First packet (UTC)", "Last packet (UTC)",
                                         ">Packets", ">Dropped"};

    sg_html_heading(page, "Captures");
    sg_html_table(page, titles, SG_COUNT(titles));
    for (size_t i = 0; i < summary->capture_count; i++) {
        const struct sg_played_capture *capture = &summary->captures[i];

        sg_html_cell(page, "%s", capture->path);
        sg_html_cell(page, "%s", capture->packets ? sg_label_time(capture->first_ns).text : "");
        sg_html_cell(page, "%s", capture->packets ? sg_label_time(capture->last_ns).text : "");
        sg_html_cell(page, "%s", sg_label_count(capture->packets).text);
        sg_html_cell(page, "%s", sg_label_count(capture->dropped).text);
    }
}

int sg_summary_report(const struct sg_summary *summary, const char *path)
{
    SG_AUTO(free)
    char *title = summary->capture_count == 1
                      ? sg_format("Replay of %s", basename(summary->captures->path))
                      : sg_format("Replay of %zu captures", summary->capture_count);
    SG_AUTO(sg_html)
    struct sg_html *page = sg_html_new(title, "What siamgate would have done with blocking on");

    add_overview(page, summary);
    if (summary->packets)
        add_timeline(page, summary);
    add_attacks(page, summary);
    add_reasons(page, summary, true);
    add_reasons(page, summary, false);
    add_captures(page, summary);
    return sg_html_save(page, path);
}
