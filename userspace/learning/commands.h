/* What `train --captures` and `eval --captures` do. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SG_MAX_CAPTURE_FOLDS 16

struct sg_capture_job {
    char **lists; /* of labelled captures */
    size_t list_count;
    const char *model;  /* to test, or to teach new classes to; else NULL */
    const char *output; /* or NULL */
    const char *report; /* or NULL */
    uint64_t seed;
    unsigned folds;      /* not 0: print the results of cross-validation */
    bool by_kind;        /* the folds leave out kinds of attack, and not origins */
    double false_alarms; /* 0: the default */
    bool json;
};

int sg_train_on_captures(const struct sg_capture_job *job);
int sg_evaluate_on_captures(const struct sg_capture_job *job);
