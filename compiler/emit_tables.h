/* The part of emit.h that writes the tables. Private to it. */
#pragma once

#include "compiler/layout.h"

struct sg_emitter {
    FILE *out;
    const struct sg_ensemble *ensemble;
    const struct sg_layout *layout;
    const char *name, *upper_name;
};

void sg_emit_tables(const struct sg_emitter *emitter);
