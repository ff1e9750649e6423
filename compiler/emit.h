/* Writes an ensemble as self-contained C for BPF: the files in template/, filled in. */
#pragma once

#include "compiler/layout.h"

/* What the template's names start with, in lower or in upper case. */
#define SG_EMIT_DEFAULT_NAME "model"
/* Leaves the longest name that is built on it well within the kernel's 128 characters. */
#define SG_EMIT_MAX_NAME 40

/* Whether `name` can start the generated names: a letter, then letters, digits and '_'. */
bool sg_emit_is_name(const char *name);

/* Writes the source. The caller checks `out` for errors. */
void sg_emit(FILE *out, const struct sg_ensemble *ensemble, const struct sg_layout *layout,
             const char *name);
