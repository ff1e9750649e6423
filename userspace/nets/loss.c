#include "nets/loss.h"

#include <math.h>
#include <string.h>

#include "model/softmax.h"
#include "nets/blas.h"

/* Keeps logarithms and quotients finite, and gradients clear of slow subnormal numbers. */
#define TINY 1e-12f

double sg_focal_loss(const float *logits, size_t count, size_t classes, const uint32_t *labels,
                     const float *weights, float gamma, float *gradient)
{
    double total = 0;

    memcpy(gradient, logits, count * classes * sizeof(*gradient));
    for (size_t row = 0; row < count; row++, gradient += classes) {
        sg_softmax(gradient, classes);

        float p = gradient[labels[row]] + TINY, rest = p < 1 ? 1 - p : TINY, surprise = -logf(p);
        float weight = weights[row] * (gamma > 0 ? powf(rest, gamma) : 1);
        float slope = weight * (1 + gamma * p * surprise / rest) / (float)count;

        total += weight * surprise;
        gradient[labels[row]] -= 1;
        for (size_t c = 0; c < classes; c++)
            gradient[c] = fabsf(gradient[c] * slope) < TINY ? 0 : gradient[c] * slope;
    }
    return total / (double)count;
}

SG_VECTORISED float sg_squared_length(const float *point, size_t width)
{
    float sum = 0;

#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < width; i++)
        sum += point[i] * point[i];
    return sum;
}

SG_VECTORISED float sg_squared_distance(const float *a, const float *b, size_t width)
{
    float sum = 0;

#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < width; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

SG_VECTORISED double sg_contrastive_loss(const float *embeddings, size_t count, size_t width,
                                         const struct sg_pair *pairs, size_t pair_count,
                                         float margin, float *gradient)
{
    double total = 0;

    memset(gradient, 0, count * width * sizeof(*gradient));
    for (const struct sg_pair *pair = pairs; pair < pairs + pair_count; pair++) {
        const size_t a = pair->first * width, b = pair->second * width;
        float distance = sqrtf(sg_squared_distance(embeddings + a, embeddings + b, width) + TINY);
        float excess = pair->alike ? distance : distance < margin ? distance - margin : 0;
        float pull = 2 * excess / distance / (float)pair_count;

        total += excess * excess;
#pragma omp simd
        for (size_t i = 0; i < width; i++) {
            float step = pull * (embeddings[a + i] - embeddings[b + i]);

            gradient[a + i] += step;
            gradient[b + i] -= step;
        }
    }
    return total / (double)(pair_count ?: 1);
}
