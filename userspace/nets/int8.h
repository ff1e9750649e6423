/* A dense layer in 8-bit integers, for running. Its outputs are within about 2% of fp32's. */
#pragma once

#include "nets/layer.h"

/* NULL where this CPU has no kernel, or the layer is too small to gain. */
struct sg_int8 *sg_int8_new(const struct sg_layer *layer);
void sg_int8_free(struct sg_int8 *dense);

/* Each row is scaled by its own range, so its result does not depend on the batch. */
void sg_int8_forward(struct sg_int8 *dense, size_t count, const float *x, float *y);
