/* The features as userspace names and scales them. */
#pragma once

#include "bpf/event.h"

enum sg_unit {
    SG_UNIT_FLAG,
    SG_UNIT_SHARE,
    SG_UNIT_COUNT,
    SG_UNIT_TICKS
};

extern const char *const sg_feature_names[SG_FEATURE_COUNT];
extern const enum sg_unit sg_feature_units[SG_FEATURE_COUNT];

/* A row for the trees: the integers as they are. */
void sg_features_for_trees(const __u32 *features, float row[SG_FEATURE_COUNT]);

/* A row for the nets, from one for the trees: about 0 to 1, with counts and times as logarithms. */
void sg_features_for_nets(const float *plain, float row[SG_FEATURE_COUNT]);
