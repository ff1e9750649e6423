/* Plays captures through a gateway in this process: what `run --block` would have done. */
#pragma once

#include <signal.h>

#include "config/config.h"
#include "replay/summary.h"

#define SG_STANDARD_OUTPUT "/dev/stdout"

struct sg_replay_options {
    const struct sg_config *config;
    struct sg_live_model *model;
    const struct sg_prefixes *home; /* empty: whoever starts a flow is judged */
    /* Files to write, or NULL. They are not touched until a capture has been opened. */
    const char *eve_path, *dropped_path;
    const volatile sig_atomic_t *interrupted;
};

/*
 * Plays the summary's captures in order and fills it in. A capture that cannot be read to its end
 * gets its `error`, and the next one is played; only a failure to write fails the call.
 */
int sg_replay(const struct sg_replay_options *options, struct sg_summary *summary);
