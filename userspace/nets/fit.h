/* The training loop: batches from an objective, gradients from the net, steps by Adam. */
#pragma once

#include "base/random.h"
#include "model/samples.h"
#include "nets/net.h"

/* Larger batches only cost memory. */
#define SG_MAX_BATCH 16384

struct sg_objective {
    void *context;
    /* Picks the rows of a batch, the epoch's first `done` being over. */
    void (*draw)(void *context, size_t done, size_t count, struct sg_random *random,
                 uint32_t *picks);
    /* The loss of those rows' outputs, and its gradient. */
    double (*loss)(void *context, size_t count, size_t width, const float *outputs,
                   float *gradient);
};

/* Fails unless the samples are usable and fit the net. */
int sg_fit_check(const struct sg_net *net, const struct sg_samples *samples);

/* Trains on checked samples. An epoch has as many rows as they do, in batches of even size. */
int sg_fit(struct sg_net *net, const struct sg_samples *samples, const struct sg_schedule *schedule,
           const struct sg_objective *objective);
