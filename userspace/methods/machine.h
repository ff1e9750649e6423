/*
 * A Gaussian kernel machine: outputs that are weighted sums of bumps around centres. An RBF network
 * and a trained SVM are both this, and so share their scoring and their file.
 */
#pragma once

#include "methods/method.h"
#include "nets/safetensors.h"

/* 256 MB of floats, the size of a whole model folder. */
#define SG_MACHINE_MAX_VALUES (1 << 26)

struct sg_machine {
    size_t centres, width, classes;
    bool pairwise; /* an output for each pair of classes, as in libsvm; otherwise one a class */
    float *centre; /* centres x width */
    float *gamma;  /* a bump is exp(-gamma * distance^2) */
    float *weight; /* centres x outputs */
    float *bias;   /* one an output */
};

void sg_machine_cleanup(struct sg_machine *machine);
size_t sg_machine_outputs(const struct sg_machine *machine);

/* Gives a machine whose sizes are set its zeroed arrays. Needs its cleanup after a failure too. */
int sg_machine_allocate(struct sg_machine *machine);

/* Fills count x centres squared distances. */
void sg_machine_distances(const struct sg_machine *machine, const float *rows, size_t count,
                          float *out);

/* Fills count x centres heights of the bumps. */
void sg_machine_bumps(const struct sg_machine *machine, const float *rows, size_t count,
                      float *out);

/* Adds each row's vote to rows x classes totals. A vote is `weight`, shared among the classes. */
void sg_machine_vote(const struct sg_machine *machine, const struct sg_dataset *data, float weight,
                     float *totals);

void sg_machine_save(const struct sg_machine *machine, size_t index, struct sg_tensors *tensors);

/* Completes a machine whose width, classes and `pairwise` are set. */
int sg_machine_load(const struct sg_tensors *tensors, size_t index, struct sg_machine *machine);

/* Rows at once, so that their distances to all centres stay in the cache. */
#define SG_MACHINE_BLOCK 128

/* These two fill a zeroed machine, which needs its cleanup after a failure too. */

/* Centres by k-means within each class, and weights by ridge regression. */
int sg_rbf_train(const struct sg_dataset *data, size_t centres, uint64_t seed,
                 struct sg_machine *machine);

/* libsvm's C-SVC. A `gamma` of 0 is 1 / (columns * variance), as in scikit-learn. */
int sg_svm_train(const struct sg_dataset *data, double cost, double gamma,
                 struct sg_machine *machine);
