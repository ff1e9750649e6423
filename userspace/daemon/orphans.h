/* `pause`, `resume` and `detach` when no daemon answers: straight to the kernel, as root. */
#pragma once

#include "control/protocol.h"

/* Acts on every interface of this network namespace that has siamgate's programs. */
int sg_orphans_command(enum sg_control_command command, json_t **reply);
