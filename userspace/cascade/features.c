#include "cascade/features.h"

#include <string.h>

const char *const sg_feature_names[SG_FEATURE_COUNT] = {
#define X(constant, name, unit) name,
    SG_FEATURES(X)
#undef X
};

const enum sg_unit sg_feature_units[SG_FEATURE_COUNT] = {
#define X(constant, name, unit) SG_UNIT_##unit,
    SG_FEATURES(X)
#undef X
};

void sg_features_for_trees(const __u32 *restrict features, float row[restrict SG_FEATURE_COUNT])
{
    for (int i = 0; i < SG_FEATURE_COUNT; i++)
        row[i] = (float)(__s32)features[i];
}

/* A float's bits are its binary logarithm, straight between the powers of two. Exact on any CPU. */
static float rough_log2(float value)
{
    __s32 bits;

    memcpy(&bits, &value, sizeof(bits));
    return (float)(bits - (127 << 23)) * 0x1p-23f;
}

/* A weight for each feature, and not a look-up by unit, so that the loop vectorises. */
#define WEIGHT_IF(unit, wanted, weight) (SG_UNIT_##unit == SG_UNIT_##wanted ? (weight) : 0)
#define LINEAR(constant, name, unit) WEIGHT_IF(unit, FLAG, 1.0f) + WEIGHT_IF(unit, SHARE, 0.01f),
#define LOGARITHMIC(constant, name, unit)                                                          \
    WEIGHT_IF(unit, COUNT, 0.125f) + WEIGHT_IF(unit, TICKS, 0.0625f),

void sg_features_for_nets(const float *restrict plain, float row[restrict SG_FEATURE_COUNT])
{
    static const float linear[] = {SG_FEATURES(LINEAR)}, logarithmic[] = {SG_FEATURES(LOGARITHMIC)};

    for (int i = 0; i < SG_FEATURE_COUNT; i++)
        row[i] = plain[i] * linear[i] + rough_log2(plain[i] + 1) * logarithmic[i];
}
