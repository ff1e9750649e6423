/* Tells whose an attached program is. A small map bound to the tc program records its origin. */
#pragma once

#include "datapath/kernel.h"

/*
 * Binds the stamp and all of the state's maps to a loaded tc program, which then keeps them alive.
 */
int sg_stamp_program(const struct sg_kernel *kernel, int program, unsigned link);

/* The link number of a tc program that this version of siamgate has stamped, or -1. */
int sg_stamp_link(__u32 program_id);

/* Whether a program works on this state. */
bool sg_stamp_serves(const struct sg_kernel *kernel, __u32 program_id);
