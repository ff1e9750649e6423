/* The peer of the cascade: "alert when any of these rates passes its threshold". */
#pragma once

#include "learning/validate.h"

struct sg_rule_result {
    size_t caught, false_alarms; /* captures */
};

/*
 * For each fold, chooses on the other folds the thresholds that catch the most attack captures
 * while at most this share of the benign ones raise an alert, and tests them on the fold.
 */
struct sg_rule_result sg_rule_validate(const struct sg_study *study, double false_alarms);
