/*
 * A benchmark is a program that reports rows. A row measures siamgate and its peer in turn, for
 * several rounds, so that both meet the same noise. It is printed, and appended as a line of JSON
 * to the file that BENCH_JSON names. `make bench` runs each program from the project's root, with
 * BUILD, DATA and SIAMGATE set.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SG_BENCH_MAX_ROUNDS 101

struct sg_bench_side {
    const char *name; /* of the peer; ours needs none */
    /* One round's figure, in the row's unit; NAN after sg_fail(), which ends the program. */
    double (*measure)(void *context);
    void *context;
};

struct sg_bench_row {
    const char *work;
    const char *unit;
    struct sg_bench_side ours, peer; /* a row may have no peer */
    bool higher_is_better;           /* a rate; otherwise a cost */
    /*
     * With a peer: how many times better than it we must be (0.95 for "95% of its rate").
     * Without: the figure to reach. 0 only reports.
     */
    double target;
    unsigned rounds; /* 0 for 7; the variable BENCH_ROUNDS overrides it */
    bool cold;       /* leaves out the round of warming up */
};

/* Measures and reports a row. */
void sg_bench_run(const struct sg_bench_row *row);

/* Reports a row from figures that were measured elsewhere. `peers` is NULL if it has no peer. */
void sg_bench_report(const struct sg_bench_row *row, const double *ours, const double *peers,
                     size_t rounds);

/* Reports a row that cannot be measured here. */
void sg_bench_skip(const char *work, const char *reason);

/* Ends the program with the recorded message if `result` is negative. */
void sg_bench_require(int result);

/*
 * The folder, for the caller to free, where scripts/conda-prefix.sh has installed `packages`
 * (such as "libxgboost=3.*=cpu*"; several are separated by spaces). If they cannot be had, reports
 * `work` as skipped and gives NULL.
 */
char *sg_bench_conda(const char *work, const char *packages);
