/* The variants in which a capture is played for training, and which of their rows can be trusted.
 */
#pragma once

#include "base/random.h"
#include "learning/checkpoints.h"

struct sg_repertoire {
    const struct sg_trace *trace;
    struct sg_random *random;
    void (*play)(void *context, const struct sg_trace *trace, const struct sg_variant *variant);
    void *context;
};

/* Both leave out the capture as it is, and a benign one with each of enum sg_cut's losses. */
void sg_vary_benign(const struct sg_repertoire *repertoire);
void sg_vary_attack(const struct sg_repertoire *repertoire, const char *class,
                    const struct sg_trace *background);

/* Is a checkpoint of this variant still what `class` says? */
bool sg_variant_suits(const struct sg_variant *variant, const struct sg_event *event, int class);
