#include "alerts/record.h"
#include "base/clock.h"
#include "base/controls.h"
#include "replay/output.h"
#include "replay/wording.h"
#include "reports/units.h"

/* With the rest, about one screen. */
#define PRINTED_ATTACKS 12

static void print_capture(const struct sg_played_capture *capture, FILE *out)
{
    SG_AUTO(free) char *path = sg_format("%s", capture->path);

    sg_blank_controls(path);
    fprintf(out, "%s: %s packet%s", path, sg_label_count(capture->packets).text,
            capture->packets == 1 ? "" : "s");
    if (capture->packets)
        fprintf(out, " from %s UTC", sg_label_time(capture->first_ns).text);
    fputs(capture->error ? " (incomplete)\n" : "\n", out);
}

static void print_attack(const struct sg_attack *attack, FILE *out)
{
    struct sg_attack_words words = sg_attack_words(attack);

    fprintf(out, "\n  %s  %s from %s to %s\n", sg_label_time(attack->first_ns).text, words.title,
            words.source, words.target);
    fprintf(out, "    why:     %s\n", attack->alert.why);
    fprintf(out, "    action:  %s (%s)\n", words.response, words.verified);
}

static void print_attacks(const struct sg_summary *summary, FILE *out)
{
    const struct sg_attack *attacks[PRINTED_ATTACKS];
    size_t count = sg_summary_largest(summary, attacks, SG_COUNT(attacks));

    if (!count) {
        fputs("\nNo attacks found.\n", out);
        return;
    }
    fputs("\nAttacks:", out);
    for (size_t i = 0; i < summary->class_count; i++)
        fprintf(out, "%s %s %s", i ? "," : "", sg_label_count(summary->classes[i].attacks).text,
                summary->classes[i].name);
    fputc('\n', out);
    for (size_t i = 0; i < count; i++)
        print_attack(attacks[i], out);
    if (count < summary->attack_count)
        fprintf(out, "\n  These are the %zu largest; --report and --json list more.\n", count);
}

static void print_reasons(const struct sg_summary *summary, bool drops, FILE *out)
{
    for (enum sg_fate fate = 0; fate < SG_FATE_COUNT; fate++)
        if (summary->fates[fate] && sg_fate_drops(fate) == drops)
            fprintf(out, "  %13s  %-14s  %s\n", sg_label_count(summary->fates[fate]).text,
                    sg_fate_name(fate), sg_fate_meaning(fate));
}

void sg_summary_print(const struct sg_summary *summary, FILE *out)
{
    char *caveats[SG_SUMMARY_MAX_CAVEATS];
    size_t caveat_count = sg_summary_caveats(summary, caveats);

    for (size_t i = 0; i < summary->capture_count; i++)
        print_capture(&summary->captures[i], out);
    fprintf(out, "Played %s flow%s and %s bytes, over %s.\n", sg_label_count(summary->flows).text,
            summary->flows == 1 ? "" : "s", sg_label_count(summary->bytes).text,
            sg_label_duration((double)summary->played_ns / SG_NS_PER_SECOND).text);
    print_attacks(summary, out);
    fprintf(out, "\nWould have dropped %s of %s packets (%.1f%%)\n",
            sg_label_count(summary->dropped).text, sg_label_count(summary->packets).text,
            sg_summary_dropped_share(summary));
    print_reasons(summary, true, out);
    fprintf(out, "Would have passed %s\n",
            sg_label_count(summary->packets - summary->dropped).text);
    print_reasons(summary, false, out);
    for (size_t i = 0; i < caveat_count; i++) {
        fprintf(out, "\n%s\n", caveats[i]);
        free(caveats[i]);
    }
}
