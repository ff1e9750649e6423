/* Rows drawn by class and weight, and the like and unlike pairs that a Siamese net learns from. */
#pragma once

#include "nets/fit.h"

struct sg_pairs;

/* For checked samples, which must outlive it. Fails unless two classes have rows with weight. */
int sg_pairs_new(const struct sg_samples *samples, struct sg_pairs **out);
void sg_pairs_free(struct sg_pairs *pairs);
SG_DEFINE_AUTO(sg_pairs)

/* Contrastive loss with this margin, on pairs within each batch. */
struct sg_objective sg_pairs_objective(struct sg_pairs *pairs, float margin);

/* Picks `most` rows of a class by weight, or all if it has no more. Gives their number. */
size_t sg_pairs_sample(const struct sg_pairs *pairs, unsigned label, size_t most,
                       struct sg_random *random, uint32_t *picks);
