/* The Quade test: whether some methods score better than others over several blocks. */
#pragma once

#include <stddef.h>

/* Ranking is quadratic, and the table of pairs must stay readable. */
#define SG_QUADE_MAX_METHODS 32
#define SG_QUADE_MAX_BLOCKS 10000

struct sg_quade {
    double statistic, p; /* F is infinite if all blocks agree exactly */
    size_t degrees[2];   /* of freedom */
    /* From 1, the best; a block counts for more the wider its scores range. */
    double mean_rank[SG_QUADE_MAX_METHODS];
    /* Two-sided post-hoc p-values, as they are and after Holm's correction. */
    double pair_p[SG_QUADE_MAX_METHODS][SG_QUADE_MAX_METHODS];
    double holm_p[SG_QUADE_MAX_METHODS][SG_QUADE_MAX_METHODS];
};

/* `scores` is blocks x methods, at least two of each, finite, and higher is better. */
int sg_quade_test(const double *scores, size_t blocks, size_t methods, struct sg_quade *out);
