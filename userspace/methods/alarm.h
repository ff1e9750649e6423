/*
 * How the method siamgate joins its two margins. Each becomes a surprise, minus the logarithm of
 * the share of normal rows that reach it; the weighted sum is Fisher's way to combine two tests.
 */
#pragma once

#include "methods/rehearsal.h"

/* Knots a quarter apart in surprise reach one normal row in nine million. */
#define SG_SURPRISE_KNOTS 64

struct sg_surprise {
    float knots[SG_SURPRISE_KNOTS]; /* margins, in ascending order */
    size_t count;
};

struct sg_alarm {
    struct sg_surprise known, oddity;
    double oddity_weight, threshold;
    /* What the rehearsal promises. The last is NaN in a table with one kind of attack. */
    double false_alarms, known_recall, new_recall;
};

/* Above 0 for an attack. */
float sg_alarm_excess(const struct sg_alarm *alarm, float known, float oddity);

/*
 * The weight and threshold that make the fewest errors if `new_attacks` is the share of attacks
 * that are of unseen kinds. With `false_alarms` above 0, the threshold is the one for that rate.
 */
struct sg_alarm sg_alarm_choose(const struct sg_rehearsal *rehearsal, double false_alarms,
                                double new_attacks);

void sg_alarm_save(const struct sg_alarm *alarm, json_t *object);
int sg_alarm_load(json_t *object, struct sg_alarm *out);
