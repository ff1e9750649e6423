/* Keeps a command from writing over a file that it did not mean, as after `--report *.pcap`. */
#pragma once

#include <argp.h>
#include <stdbool.h>

enum sg_output_kind {
    SG_OUTPUT_EVE,
    SG_OUTPUT_CAPTURE,
    SG_OUTPUT_PAGE,
    SG_OUTPUT_SOURCE,
};

/* Whether two paths name one file, which need not exist yet. A NULL names none, nor a terminal. */
bool sg_same_file(const char *one, const char *other);

/* A usage error, unless `path` is new, empty, no regular file, or an earlier output of the kind. */
void sg_output_check(struct argp_state *state, enum sg_output_kind kind, const char *path);

/* The same for --report of a command that prints its results, and may save a model in `folder`. */
void sg_output_check_report(struct argp_state *state, const char *path, const char *folder);
