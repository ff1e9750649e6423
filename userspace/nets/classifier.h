/* A net with one output a class, read through softmax. sg_net_save() and sg_net_load() keep it. */
#pragma once

#include "model/samples.h"
#include "nets/net.h"

/* A DNN with random weights. */
int sg_classifier_new(size_t inputs, const struct sg_dense_stack *hidden, unsigned classes,
                      uint64_t seed, struct sg_net **out);

/*
 * Trains on from the present weights, by cross-entropy. After EDOM (divergence) they are useless.
 */
int sg_classifier_train(struct sg_net *net, const struct sg_samples *samples,
                        const struct sg_schedule *schedule);

/* The same by focal loss, which discounts rows that are already right. Gamma 0 is cross-entropy. */
int sg_classifier_train_focal(struct sg_net *net, const struct sg_samples *samples,
                              const struct sg_schedule *schedule, float gamma);

/* Fills count x classes probabilities. */
void sg_classifier_predict(struct sg_net *net, const float *rows, size_t count,
                           float *probabilities);
