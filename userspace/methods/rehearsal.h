/*
 * The method siamgate, tried on its own training rows: on rows that it did not train on, and on
 * kinds of attack that it was not shown.
 */
#pragma once

#include "methods/opinions.h"

/* Kinds are hidden in so many turns. */
#define SG_KIND_TURNS 4

/* The margins of the rows that were held out. Starts zeroed. */
struct sg_rehearsal {
    struct sg_rehearsed {
        float known, oddity;
        float blind[SG_KIND_TURNS]; /* `known`, from trees that lacked that turn's kinds */
        float weight;               /* from sg_kind_weights() */
        uint8_t turn;               /* of an attack's kind */
        bool attack;
    } * rows;
    size_t count, normal;
    size_t turns; /* 0 in a table with one kind of attack */
};

void sg_rehearsal_cleanup(struct sg_rehearsal *rehearsal);

/*
 * On success there are both normal rows and attacks. Needs its cleanup after a failure too.
 * A large table can spare the held-out rows for good. The trees that were tried are then left in
 * `trees`, since a threshold is only exact for the trees that it was measured on.
 */
int sg_rehearse(const struct sg_training *training, struct sg_rehearsal *rehearsal,
                struct sg_boost *trees[SG_OPINIONS]);
