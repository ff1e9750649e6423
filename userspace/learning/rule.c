#include "learning/rule.h"

#include <math.h>

static bool fires(const struct sg_study *study, size_t capture, const float *thresholds)
{
    for (int i = 0; i < SG_RATE_COUNT; i++)
        if (study->rates[capture * SG_RATE_COUNT + i] >= thresholds[i])
            return true;
    return false;
}

static struct sg_rule_result count(const struct sg_study *study, unsigned fold, bool inside,
                                   const float *thresholds)
{
    struct sg_rule_result result = {0};

    for (size_t i = 0; i < study->labels->count; i++)
        if ((study->folds[i] == fold) == inside && fires(study, i, thresholds))
            ++*(study->labels->items[i].class == SG_BENIGN ? &result.false_alarms : &result.caught);
    return result;
}

/* Lowers the one threshold that catches the most further attacks for each further false alarm. */
static bool improve(const struct sg_study *study, unsigned fold, size_t allowed, float *thresholds)
{
    struct sg_rule_result now = count(study, fold, false, thresholds);
    float *best = NULL, best_value = 0;
    double best_gain = 0;

    for (size_t i = 0; i < study->labels->count * SG_RATE_COUNT; i++) {
        float *threshold = &thresholds[i % SG_RATE_COUNT], old = *threshold;
        size_t capture = i / SG_RATE_COUNT;

        if (study->folds[capture] == fold || study->labels->items[capture].class == SG_BENIGN ||
            fires(study, capture, thresholds))
            continue;
        *threshold = study->rates[i];

        struct sg_rule_result then = count(study, fold, false, thresholds);
        double gain = (double)(then.caught - now.caught) /
                      ((double)(then.false_alarms - now.false_alarms) + 0.5);

        *threshold = old;
        if (then.false_alarms <= allowed && gain > best_gain) {
            best_gain = gain;
            best = threshold;
            best_value = study->rates[i];
        }
    }
    if (best)
        *best = best_value;
    return best;
}

struct sg_rule_result sg_rule_validate(const struct sg_study *study, double false_alarms)
{
    struct sg_rule_result total = {0};

    for (unsigned fold = 0; fold < study->fold_count; fold++) {
        float thresholds[SG_RATE_COUNT] = {0};
        size_t benign = count(study, fold, false, thresholds).false_alarms;

        for (int i = 0; i < SG_RATE_COUNT; i++)
            thresholds[i] = INFINITY;
        while (improve(study, fold, (size_t)ceil(false_alarms * (double)benign), thresholds))
            continue;

        struct sg_rule_result result = count(study, fold, true, thresholds);

        total.caught += result.caught;
        total.false_alarms += result.false_alarms;
    }
    return total;
}
