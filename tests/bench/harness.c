#include "tests/bench/harness.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"

#define DEFAULT_ROUNDS 7

struct summary {
    double median, least, most;
};

void sg_bench_require(int result)
{
    if (result >= 0)
        return;
    sg_note("%s", sg_error_message());
    exit(1);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static struct summary summarise(const double *figures, size_t count)
{
    SG_AUTO(free) double *sorted = sg_alloc(count, sizeof(*sorted));

    memcpy(sorted, figures, count * sizeof(*sorted));
    qsort(sorted, count, sizeof(*sorted), ascending);
    return (struct summary){(sorted[(count - 1) / 2] + sorted[count / 2]) / 2, sorted[0],
                            sorted[count - 1]};
}

/* Three digits, but never an exponent. */
static int decimals(double figure)
{
    return fabs(figure) >= 100 ? 0 : fabs(figure) >= 10 ? 1 : fabs(figure) >= 1 ? 2 : 3;
}

static json_t *report_side(const char *name, struct summary summary, const char *unit)
{
    int places = decimals(summary.median);

    printf("    %-34s %10.*f %s  (%.*f to %.*f)\n", name, places, summary.median, unit, places,
           summary.least, places, summary.most);
    return json_pack("{ss sf sf sf}", "name", name, "median", summary.median, "min", summary.least,
                     "max", summary.most);
}

static void record(json_t *row)
{
    const char *path = getenv("BENCH_JSON");

    fflush(stdout);
    if (path) {
        SG_AUTO(fclose) FILE *file = fopen(path, "ae");

        if (!file || json_dumpf(row, file, JSON_REAL_PRECISION(6)) || fputc('\n', file) == EOF)
            sg_bench_require(sg_fail(errno, "cannot write %s: %m; check BENCH_JSON", path));
    }
    json_decref(row);
}

void sg_bench_report(const struct sg_bench_row *row, const double *ours, const double *peers,
                     size_t rounds)
{
    json_t *json =
        json_pack("{ss ss si}", "work", row->work, "unit", row->unit, "rounds", (int)rounds);
    struct summary own = summarise(ours, rounds);
    bool met = row->higher_is_better ? own.median >= row->target : own.median <= row->target;

    puts(row->work);
    json_object_set_new(json, "ours", report_side("siamgate", own, row->unit));
    if (peers) {
        struct summary peer = summarise(peers, rounds);
        double ratio = row->higher_is_better ? own.median / peer.median : peer.median / own.median;

        json_object_set_new(json, "peer", report_side(row->peer.name, peer, row->unit));
        json_object_set_new(json, "ratio", json_real(ratio));
        printf("    ratio %.2fx,", ratio);
        met = ratio >= row->target;
    } else {
        fputs("   ", stdout);
    }
    const char *status = row->target == 0 ? "reported" : met ? "met" : "missed";

    if (row->target != 0) {
        printf(" target %g%s%s:", row->target, peers ? "x" : " ", peers ? "" : row->unit);
        json_object_set_new(json, "target", json_real(row->target));
    }
    printf(" %s\n", status);
    json_object_set_new(json, "status", json_string(status));
    record(json);
}

static double measure(const struct sg_bench_side *side)
{
    double figure = side->measure ? side->measure(side->context) : 0;

    sg_bench_require(isnan(figure) ? -1 : 0);
    return figure;
}

void sg_bench_run(const struct sg_bench_row *row)
{
    double ours[SG_BENCH_MAX_ROUNDS], peers[SG_BENCH_MAX_ROUNDS];
    const char *setting = getenv("BENCH_ROUNDS");
    size_t rounds = (setting ? strtoul(setting, NULL, 10) : 0) ?: row->rounds ?: DEFAULT_ROUNDS;

    if (rounds > SG_BENCH_MAX_ROUNDS)
        rounds = SG_BENCH_MAX_ROUNDS;
    if (!row->cold) {
        measure(&row->ours);
        measure(&row->peer);
    }
    for (size_t i = 0; i < rounds; i++) {
        ours[i] = measure(&row->ours);
        peers[i] = measure(&row->peer);
    }
    sg_bench_report(row, ours, row->peer.measure ? peers : NULL, rounds);
}

void sg_bench_skip(const char *work, const char *reason)
{
    printf("%s\n    skipped: %s\n", work, reason);
    record(json_pack("{ss ss ss}", "work", work, "status", "skipped", "reason", reason));
}

char *sg_bench_conda(const char *work, const char *packages)
{
    SG_AUTO(free) char *command = sg_format("set -f; scripts/conda-prefix.sh %s", packages);
    SG_AUTO(free) char *reason = sg_format("cannot get %s from conda-forge", packages);
    SG_AUTO(free) char *prefix = NULL;
    FILE *pipe = popen(command, "re");
    size_t capacity = 0;
    ssize_t size = pipe ? getline(&prefix, &capacity, pipe) : 0;

    if (!pipe || pclose(pipe) || size <= 0) {
        sg_bench_skip(work, reason);
        return NULL;
    }
    prefix[size - 1] = '\0';
    return SG_TAKE(prefix);
}
