/*
 * One scoring by 100 trained trees of depth 6, on varied rows, in CPU time. Every tree is walked:
 * the early exit is off. Each side's margins are checked against the plain evaluator's.
 */
#include <bpf/bpf.h>
#include <dlfcn.h>
#include <errno.h>
#include <linux/if_ether.h>
#include <math.h>
#include <xgboost/c_api.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/random.h"
#include "compiler/layout.h"
#include "compiler/live_tables.h"
#include "tests/bench/harness.h"
#include "tests/bench/scoring.h"

struct model_row {
    unsigned int keys[SCORING_FEATURES];
};

#include <tests/bench/scoring.skel.h>

#define WORK "One scoring in the kernel, 100 trees of depth 6, varied rows"
#define ROUNDS 21
#define XGBOOST_PACKAGE "libxgboost=3.4.2=cpu*"
/* libxgboost 3.x is opened by path, since Debian's 1.7 has the same symbols. */
#define PEER(function) ((__typeof__(&(function)))dlsym(library, #function))

static float rows[SCORING_ROWS][SCORING_FEATURES];
static double expected_total;
static struct scoring_bpf *kernel;
static void *library;

static double per_row(uint64_t started, double total)
{
    double elapsed = (double)(sg_clock_ns(CLOCK_THREAD_CPUTIME_ID) - started);

    if (fabs(total - expected_total) > 1e-4 * SCORING_ROWS)
        sg_bench_require(sg_fail(EDOM, "the margins add up to %g, not %g", total, expected_total));
    return elapsed / SCORING_ROWS;
}

static double measure_kernel(void *program)
{
    char frame[ETH_HLEN] = {0};
    LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = frame, .data_size_in = sizeof(frame));
    uint64_t started = sg_clock_ns(CLOCK_THREAD_CPUTIME_ID);

    kernel->bss->total = 0;
    if (bpf_prog_test_run_opts(bpf_program__fd(program), &options))
        sg_bench_require(sg_fail(errno, "the test run failed: %m"));
    return per_row(started, (double)kernel->bss->total / SG_MARGIN_ONE);
}

static void require_peer(int result)
{
    sg_bench_require(result ? sg_fail(EIO, "libxgboost: %s", PEER(XGBGetLastError)()) : 0);
}

/* In place, which is libxgboost's fastest way for rows that it has not seen. */
static double measure_xgboost(void *booster)
{
    static const char settings[] = "{\"type\":1,\"training\":false,\"iteration_begin\":0,"
                                   "\"iteration_end\":0,\"strict_shape\":false,\"missing\":NaN}";
    SG_AUTO(free)
    char *array =
        sg_format("{\"data\":[%zu,true],\"shape\":[%d,%d],\"typestr\":\"<f4\",\"version\":3}",
                  (size_t)rows, SCORING_ROWS, SCORING_FEATURES);
    uint64_t started = sg_clock_ns(CLOCK_THREAD_CPUTIME_ID), dimensions;
    const uint64_t *shape;
    const float *margins;
    double total = 0;

    require_peer(PEER(XGBoosterPredictFromDense)(booster, array, settings, NULL, &shape,
                                                 &dimensions, &margins));
    for (size_t i = 0; i < SCORING_ROWS; i++)
        total += margins[i];
    return per_row(started, total);
}

static void prepare(const char *model)
{
    SG_AUTO(sg_ensemble) struct sg_ensemble *ensemble = NULL;
    struct sg_random random = {1};

    kernel = scoring_bpf__open_and_load();
    sg_bench_require(kernel ? 0 : sg_fail(errno, "cannot load the programs: %m"));
    sg_bench_require(sg_ensemble_read(model, &ensemble));
    sg_bench_require(sg_live_forest_fill(ensemble, &kernel->bss->forest));
    kernel->bss->exit_floor = INT32_MIN;
    for (size_t row = 0; row < SCORING_ROWS; row++) {
        double margin;

        for (size_t i = 0; i < SCORING_FEATURES; i++) {
            kernel->bss->rows[row][i] = sg_random_below(&random, SCORING_VALUES);
            rows[row][i] = (float)kernel->bss->rows[row][i];
            kernel->bss->keys[row].keys[i] = sg_layout_threshold_key(rows[row][i]);
        }
        sg_ensemble_margins(ensemble, rows[row], &margin);
        expected_total += margin;
    }
}

static void compare(const char *work, struct bpf_program *ours, struct sg_bench_side peer,
                    double target)
{
    sg_bench_run(&(struct sg_bench_row){.work = work,
                                        .unit = "ns",
                                        .ours = {.measure = measure_kernel, .context = ours},
                                        .peer = peer,
                                        .target = target,
                                        .rounds = ROUNDS});
}

static void compare_with_xgboost(const char *model)
{
    SG_AUTO(free) char *prefix = sg_bench_conda(WORK, XGBOOST_PACKAGE);
    BoosterHandle booster;

    if (!prefix)
        return;
    SG_AUTO(free) char *path = sg_format("%s/lib/libxgboost.so", prefix);

    library = dlopen(path, RTLD_NOW);
    sg_bench_require(library ? 0 : sg_fail(ENOENT, "%s", dlerror()));
    require_peer(PEER(XGBoosterCreate)(NULL, 0, &booster));
    require_peer(PEER(XGBoosterLoadModel)(booster, model));
    require_peer(PEER(XGBoosterSetParam)(booster, "nthread", "1"));
    compare(WORK, kernel->progs.live,
            (struct sg_bench_side){"libxgboost 3.4, batch, one thread", measure_xgboost, booster},
            2);
}

int main(void)
{
    SG_AUTO(free) char *model = sg_format("%s/gen/scoring_model.json", getenv("BUILD") ?: "build");

    if (geteuid()) {
        sg_bench_skip(WORK, "needs root");
        return 0;
    }
    prepare(model);

    struct sg_bench_side nested = {"nested if/else in BPF", measure_kernel, kernel->progs.nested};

    compare(WORK, kernel->progs.live, nested, 4);
    compare_with_xgboost(model);
    compare("The same trees as `siamgate compile` writes them, for any float32 or missing value",
            kernel->progs.compiled, nested, 0);
    return 0;
}
