/* The ensembles of the method siamgate. */
#pragma once

#include "boost/boost.h"
#include "methods/method.h"

enum sg_opinion {
    SG_KNOWN_ATTACK, /* tells the attacks of the training rows from normal rows */
    SG_KNOWN_FOREST, /* the same as a forest, which varies less and minds drift less */
    SG_ODDITY,       /* tells normal rows from scrambled ones, and never sees an attack */
    SG_ATTACK_CLASS, /* among attacks; its class i is the table's i + 1 */
    SG_OPINIONS
};

/* The settings of the method. */
enum {
    SG_SET_FALSE_ALARMS,
    SG_SET_NEW_ATTACKS,
    SG_SET_ROUNDS,
};

/* Trains one on `data`. Only a `final` one shows its progress and records its curve. */
int sg_opinion_train(enum sg_opinion opinion, const struct sg_training *training,
                     const struct sg_dataset *data, bool final, struct sg_boost **out);

/* Fills a margin a row: that of the two ensembles for known attacks together. */
int sg_known_margins(struct sg_boost *const trees[SG_OPINIONS], const struct sg_dataset *data,
                     float *margins);

/* A row's kind or, in a table without kinds, its class. */
static inline uint32_t sg_kind_of(const struct sg_dataset *data, size_t row)
{
    return (data->kind ?: data->label)[row];
}

/* The attack rows of each of SG_MAX_CATEGORIES kinds, for the caller to free. */
uint32_t *sg_kind_sizes(const struct sg_dataset *data);

/*
 * A weight a row, for the caller to free. A normal row has 1, and the attacks share `total`: each
 * kind by the square root of its rows, so that floods do not drown the rare ones.
 */
float *sg_kind_weights(const struct sg_dataset *data, double total);
