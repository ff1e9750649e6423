/* The options that `train` and `compare` share: how to read a table, and how to train on it. */
#pragma once

#include "cli/command.h"
#include "evaluation/trial.h"

struct sg_table_arguments {
    struct sg_table_options table;
    char *lists[3];  /* own the text of table.ignore, .keep and .categorical */
    char **settings; /* NAME=VALUE */
    size_t setting_count, setting_capacity;
    uint64_t seed;
    unsigned threads; /* 0 for the default */
    size_t sample, folds;
    double false_alarms;      /* 0 if not given */
    const char *first_option; /* of those given that only apply to tables; or NULL */
};

void sg_table_arguments_cleanup(struct sg_table_arguments *arguments);

/* A child parser, whose input is a zeroed struct sg_table_arguments. */
extern const struct argp sg_table_argp;

/*
 * Makes a recipe for each of `count` methods. A setting goes to all that have it; one that none has
 * is a usage error, like an unknown method.
 */
void sg_table_arguments_recipes(struct argp_state *state,
                                const struct sg_table_arguments *arguments,
                                const char *const *methods, size_t count, struct sg_recipe *out);

/* Reads a table to train on, and says what it holds and what was left out. */
int sg_table_arguments_read(const struct sg_table_arguments *arguments, const char *path,
                            struct sg_table *out);
