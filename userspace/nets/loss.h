/* Losses. Each gives its mean over a batch, and fills in the gradient of that mean. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sg_pair {
    uint32_t first, second; /* rows of the batch */
    bool alike;
};

/* -weight (1 - p)^gamma log p, where p is softmax's probability of the row's label. */
double sg_focal_loss(const float *logits, size_t count, size_t classes, const uint32_t *labels,
                     const float *weights, float gamma, float *gradient);

/* For a pair at Euclidean distance d: d^2 if alike, else max(0, margin - d)^2. */
double sg_contrastive_loss(const float *embeddings, size_t count, size_t width,
                           const struct sg_pair *pairs, size_t pair_count, float margin,
                           float *gradient);

float sg_squared_length(const float *point, size_t width);
float sg_squared_distance(const float *a, const float *b, size_t width);
