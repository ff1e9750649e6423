/*
 * y = x W' + b for a matrix that fits the L1 cache, a row at a time. It skips the inputs that are
 * zero, as about half of a flow's features and of ReLU's outputs are, and has none of OpenBLAS's
 * cost a call.
 */
#pragma once

#include <stddef.h>

struct sg_narrow;

/* Copies units x fan_in weights and any biases. NULL if the matrix is empty or too large. */
struct sg_narrow *sg_narrow_new(const float *weights, const float *biases, size_t units,
                                size_t fan_in);

/* Frees it, if any, and clears the pointer. */
void sg_narrow_cleanup(struct sg_narrow **narrow);

void sg_narrow_forward(const struct sg_narrow *narrow, size_t count, const float *x, float *y);
