#include "compiler/ensemble.h"

#include <math.h>

void sg_ensemble_keep_rounds(struct sg_ensemble *ensemble, uint32_t rounds)
{
    while (ensemble->tree_count > (uint64_t)rounds * ensemble->trees_per_round) {
        struct sg_tree *last = &ensemble->trees[--ensemble->tree_count];

        free(last->nodes);
        free(last->order);
    }
}

static void free_names(char **names, uint32_t count)
{
    for (uint32_t i = 0; names && i < count; i++)
        free(names[i]);
    free(names);
}

void sg_ensemble_free(struct sg_ensemble *ensemble)
{
    if (!ensemble)
        return;
    sg_ensemble_keep_rounds(ensemble, 0);
    free_names(ensemble->feature_names, ensemble->feature_count);
    for (uint32_t i = 0; ensemble->categories && i < ensemble->feature_count; i++)
        free_names(ensemble->categories[i].names, ensemble->categories[i].count);
    free(ensemble->categories);
    free(ensemble->trees);
    free(ensemble->base_margins);
    free(ensemble->sets);
    free(ensemble);
}

/* A fraction is cut off, as XGBoost does; a negative code is in no set. */
static bool set_has(const uint32_t *set, float value)
{
    if (value < 0 || value >= (float)set[0] * 32)
        return false;
    uint32_t code = (uint32_t)value;

    return set[1 + code / 32] >> (code % 32) & 1;
}

static bool goes_right(const struct sg_ensemble *ensemble, const struct sg_node *node, float value)
{
    if (isnan(value))
        return !node->default_left;
    if (node->categorical)
        return set_has(ensemble->sets + node->set, value);
    return !(value < node->threshold);
}

uint32_t sg_ensemble_leaf(const struct sg_ensemble *ensemble, const struct sg_tree *tree,
                          const float *row)
{
    const struct sg_node *node = tree->nodes;

    while (node->left)
        node = &tree->nodes[node->left + goes_right(ensemble, node, row[node->feature])];
    return node - tree->nodes;
}

void sg_ensemble_margins(const struct sg_ensemble *ensemble, const float *row, double *margins)
{
    for (uint32_t i = 0; i < ensemble->output_count; i++)
        margins[i] = ensemble->base_margins[i];
    for (uint32_t i = 0; i < ensemble->tree_count; i++) {
        const struct sg_tree *tree = &ensemble->trees[i];

        margins[tree->output] += sg_tree_leaf_value(tree, sg_ensemble_leaf(ensemble, tree, row));
    }
}

void sg_tree_range(const struct sg_tree *tree, double *least, double *most)
{
    *least = INFINITY;
    *most = -INFINITY;
    for (uint32_t i = 0; i < tree->node_count; i++) {
        if (tree->nodes[tree->order[i]].left)
            continue;
        *least = fmin(*least, sg_tree_leaf_value(tree, tree->order[i]));
        *most = fmax(*most, sg_tree_leaf_value(tree, tree->order[i]));
    }
}
