/* Makes sure that an interface and a run folder have one daemon. A claim ends with its process. */
#pragma once

/* Each returns a descriptor to keep open, or fails with -EBUSY. */
int sg_claim_interface(const char *name);
int sg_claim_run_folder(const char *path);
