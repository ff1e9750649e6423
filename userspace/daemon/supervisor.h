/*
 * The daemon. A supervisor keeps root's rights, and handles only what root and the control group
 * give it: the configuration, the lists and the interfaces. Its worker, which has no rights,
 * handles everything that derives from packets: events, models, the log and the sockets.
 */
#pragma once

#include "config/config.h"

struct sg_run_options {
    struct sg_config_source source;
    const char *run_folder; /* NULL: see sg_run_folder() */
};

/* Runs until SIGTERM, SIGINT or `detach`. A failed start leaves nothing of its own attached. */
int sg_supervisor_run(const struct sg_run_options *options);
