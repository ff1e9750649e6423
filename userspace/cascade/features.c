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

void sg_features_for_trees(const __u32 *features, float row[SG_FEATURE_COUNT])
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

void sg_features_for_nets(const float *plain, float row[SG_FEATURE_COUNT])
{
    static const float linear[] = {
        [SG_UNIT_FLAG] = 1, [SG_UNIT_SHARE] = 0.01f, [SG_UNIT_TICKS] = 0};
    static const float logarithmic[] = {[SG_UNIT_COUNT] = 0.125f, [SG_UNIT_TICKS] = 0.0625f};

    for (int i = 0; i < SG_FEATURE_COUNT; i++)
        row[i] = plain[i] * linear[sg_feature_units[i]] +
                 rough_log2(plain[i] + 1) * logarithmic[sg_feature_units[i]];
}
