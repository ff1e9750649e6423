#include "compiler/live_tables.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "compiler/ensemble.h"

/* Any sum then fits 32 bits with room for the leaves' rounding. */
#define MAX_MARGIN 32000

/*
 * The pointer's positions on the first five levels lie at least 15 bytes apart, and each level's
 * include those of the levels above. So 15 bytes hold a node each of levels 4, 3 and 2, and levels
 * 1 and 0 take level 2's place where it has none. From byte 256 on, 15 bytes hold a node of the
 * last level and both its leaves, 7 apart. A walk thus reads about four cache lines.
 */
const struct sg_live_level sg_live_levels[SG_LIVE_DEPTH] = {
    {4, 94 + 10, 94 + 14},
    {5, 63 + 10, 63 + 14},
    {6, 10, 14},
    {7, 5, 9},
    {8, 0, 4},
    {3, SG_LIVE_LEAF + 11, SG_LIVE_LEAF + 4},
};

struct ranked_tree {
    const struct sg_tree *tree;
    double least, most;
};

static int check_tree(const struct sg_tree *tree, uint32_t index)
{
    if (tree->depth > SG_LIVE_DEPTH)
        return sg_fail(E2BIG, "tree %u has depth %u; train the live model with max_depth=%d", index,
                       tree->depth, SG_LIVE_DEPTH);
    for (uint32_t i = 0; i < tree->node_count; i++)
        if (tree->nodes[tree->order[i]].categorical)
            return sg_fail(ENOTSUP, "tree %u has a categorical split; live features are numbers",
                           index);
    return 0;
}

static int check_shape(const struct sg_ensemble *ensemble)
{
    int result = 0;

    if (ensemble->output_count != 1)
        return sg_fail(ENOTSUP, "the model has %u outputs; train a binary live model",
                       ensemble->output_count);
    if (ensemble->tree_count > SG_LIVE_MAX_TREES)
        return sg_fail(E2BIG, "the model has %u trees; train the live model with at most %d",
                       ensemble->tree_count, SG_LIVE_MAX_TREES);
    if (ensemble->feature_count > SG_LIVE_FEATURES)
        return sg_fail(E2BIG, "the model has %u features; train the live model on at most %d",
                       ensemble->feature_count, SG_LIVE_FEATURES);
    for (uint32_t i = 0; !result && i < ensemble->tree_count; i++)
        result = check_tree(&ensemble->trees[i], i);
    return result;
}

static __s32 to_fixed(double margin)
{
    return (__s32)lround(margin * SG_MARGIN_ONE);
}

/* An integer under 2^24 is under `threshold` exactly when it is under this one. */
static __u32 to_integer_threshold(float threshold)
{
    return threshold > 0 ? (__u32)fminf(ceilf(threshold), 0x1p24F) : 0;
}

/* `walker` is where the walk's pointer stands on reaching the node. */
static void place(const struct sg_tree *tree, uint32_t id, int level, __u8 *walker)
{
    const struct sg_node *node = &tree->nodes[id];

    if (!node->left) {
        /* Nodes left at zero send every row right, which does not move the pointer. */
        __s32 leaf = to_fixed(sg_tree_leaf_value(tree, id));

        memcpy(walker + SG_LIVE_LEAF, &leaf, sizeof(leaf));
        return;
    }
    __u32 threshold = to_integer_threshold(node->threshold);
    const struct sg_live_level *layout = &sg_live_levels[level];

    memcpy(walker + layout->threshold, &threshold, sizeof(threshold));
    walker[layout->feature] = node->feature * sizeof(__u32);
    place(tree, node->left, level + 1, walker + (1 << layout->step_bits) - 1);
    place(tree, node->left + 1, level + 1, walker);
}

/* Trees that can move the margin most go first, so that a row's fate is known early. */
static int by_falling_range(const void *first, const void *second)
{
    const struct ranked_tree *a = first, *b = second;
    double difference = (b->most - b->least) - (a->most - a->least);

    return difference != 0 ? (difference > 0 ? 1 : -1) : (int)(a->tree - b->tree);
}

int sg_live_forest_fill(const struct sg_ensemble *ensemble, struct sg_live_forest *forest)
{
    struct ranked_tree ranked[SG_LIVE_MAX_TREES];
    double reach = fabsf(ensemble->base_margins[0]);
    int result = check_shape(ensemble);

    if (result)
        return result;
    for (uint32_t i = 0; i < ensemble->tree_count; i++) {
        ranked[i].tree = &ensemble->trees[i];
        sg_tree_range(ranked[i].tree, &ranked[i].least, &ranked[i].most);
        reach += fmax(-ranked[i].least, ranked[i].most);
    }
    if (reach > MAX_MARGIN)
        return sg_fail(ERANGE, "the margin can reach %g; a live model's must stay under %d", reach,
                       MAX_MARGIN);
    qsort(ranked, ensemble->tree_count, sizeof(*ranked), by_falling_range);

    memset(forest, 0, sizeof(*forest));
    forest->group_count = (ensemble->tree_count + SG_LIVE_LANES - 1) / SG_LIVE_LANES;
    forest->base_margin = to_fixed(ensemble->base_margins[0]);
    for (uint32_t i = 0; i < ensemble->tree_count; i++) {
        place(ranked[i].tree, 0, 0, forest->groups[i / SG_LIVE_LANES].trees[i % SG_LIVE_LANES]);
        for (uint32_t earlier = 0; earlier < i / SG_LIVE_LANES; earlier++)
            forest->groups[earlier].most_after += to_fixed(ranked[i].most);
    }
    return 0;
}
