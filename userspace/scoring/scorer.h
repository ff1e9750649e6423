/* A compiled model in the kernel, where test runs score rows. Nothing is attached anywhere. */
#pragma once

#include "compiler/layout.h"

struct sg_scorer;

/* Builds the model's C with the program `clang`, and loads it. The ensemble must outlive it. */
int sg_scorer_new(const struct sg_ensemble *ensemble, const struct sg_layout *layout,
                  const char *clang, struct sg_scorer **out);
void sg_scorer_free(struct sg_scorer *scorer);
SG_DEFINE_AUTO(sg_scorer)

/* How many instructions the verifier went through, for a program that scores a row. */
uint32_t sg_scorer_verified(const struct sg_scorer *scorer);

/* Writes a row's margins, one an output. NaN is missing. */
int sg_scorer_margins(struct sg_scorer *scorer, const float *row, double *margins);

/* Writes the numbers of the leaves that a row reaches, one a tree. */
int sg_scorer_leaves(struct sg_scorer *scorer, const float *row, double *leaves);
