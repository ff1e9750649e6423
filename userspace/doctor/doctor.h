/* Checks whether this machine and its interfaces can run the data path. It changes nothing. */
#pragma once

#include <jansson.h>

/*
 * A finding is an object of `subject`, `check`, `level` ("ok", "warning" or "problem"), `finding`
 * and, unless all is well, `remedy`. A problem stops `run`; a warning costs speed or sight.
 */

/* Appends the findings on the kernel, privileges, bpffs and io_uring to an array. */
void sg_doctor_check_system(json_t *findings);

/* Appends the findings on one interface: kind, driver, MTU, offloads and other XDP programs. */
void sg_doctor_check_interface(json_t *findings, const char *name);
