/* Methods' scores block by block, and their ranking. */
#pragma once

#include <stdbool.h>

#include "evaluation/quade.h"

/* Starts zeroed. */
struct sg_scores {
    char *names[SG_QUADE_MAX_METHODS];
    size_t methods, blocks;
    double *values;                            /* blocks x methods */
    double microseconds[SG_QUADE_MAX_METHODS]; /* a row; 0 if not measured */
};

void sg_scores_cleanup(struct sg_scores *scores);

/* Reads a CSV with a row a block and a column a method, after a first column of blocks' names. */
int sg_scores_read(const char *path, struct sg_scores *scores);

/* Prints the ranking, the Quade test and its post-hoc test. Higher scores are better. */
int sg_scores_present(const struct sg_scores *scores, const char *metric, bool json);
