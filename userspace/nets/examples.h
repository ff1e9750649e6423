/* Labelled points of an embedding, and the distance from other points to each class's nearest. */
#pragma once

#include "base/random.h"
#include "nets/narrow.h"
#include "nets/safetensors.h"

/* Start from {.width = ...}. */
struct sg_examples {
    size_t width, count;
    unsigned classes;
    size_t *ends;  /* of each class in `points` */
    float *points; /* count x width, by class */
    float *norms;  /* their squared lengths */
    float *products;
    struct sg_narrow *narrow; /* a copy of few points, made when first needed */
    size_t end_capacity, point_capacity, norm_capacity, product_capacity;
};

void sg_examples_cleanup(struct sg_examples *examples);

/* Adds points, perhaps none, to a class. The label examples->classes makes a new class. */
int sg_examples_add(struct sg_examples *examples, unsigned label, const float *points,
                    size_t count);

/*
 * Moves up to `most` typical points (the nearest to k-means' centres) to the front; gives how many.
 */
size_t sg_examples_choose(float *points, size_t count, size_t width, size_t most,
                          struct sg_random *random);

/* Fills count x classes distances; INFINITY for a class without points. */
void sg_examples_distances(struct sg_examples *examples, const float *points, size_t count,
                           float *distances);

/* As the tensors "examples.0", "examples.1" and so on. */
void sg_examples_pack(const struct sg_examples *examples, struct sg_tensors *tensors);
int sg_examples_unpack(const struct sg_tensors *tensors, struct sg_examples *examples);
