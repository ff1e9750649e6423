/* Makes sure that an interface and each folder have one daemon. A claim ends with its process. */
#pragma once

#include <sys/types.h>

/* Each returns a descriptor to keep open, or fails with -EBUSY. */
int sg_claim_interface(const char *name);
int sg_claim_run_folder(const char *path);

/* Sets that descriptor. A folder that cannot be written gives -1, and does not stop the daemon. */
int sg_claim_state_folder(const char *path, int *out);

/* The daemon that has claimed an interface: -1 if none has, 0 if it is in another PID namespace. */
pid_t sg_claim_guard_of(const char *interface);
