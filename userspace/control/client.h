/* The commands' side of the control socket. */
#pragma once

#include "control/protocol.h"

/*
 * Sends a request to the daemon of `run_folder` (NULL: see sg_run_folder()) and gives its result.
 * Fails with -ECONNREFUSED if no daemon runs, -ETIMEDOUT if it does not answer, and -EREMOTEIO if
 * it refuses.
 */
int sg_control_call(const char *run_folder, const json_t *request, json_t **reply);

/* The same for a request that is not yet JSON. */
int sg_control_ask(const char *run_folder, const struct sg_control_request *request,
                   json_t **reply);
