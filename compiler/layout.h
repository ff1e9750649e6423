/* How any ensemble is laid out for the templates, and what that costs in size and in precision. */
#pragma once

#include "compiler/ensemble.h"

/* A node names its feature in 16 bits. */
#define SG_LAYOUT_MAX_FEATURES 65536
/* Up to here nodes are written one a line. clang takes a second for every 50,000 of those. */
#define SG_LAYOUT_MAX_LISTED_NODES 20000

struct sg_layout {
    bool padded;            /* every tree to full depth, which is faster; otherwise linked */
    uint32_t lanes, groups; /* trees are walked in `groups` of `lanes` */
    uint32_t depth;         /* of the deepest tree */
    uint32_t nodes;         /* that can be reached */
    uint32_t slots; /* in the table: also padding, pruned nodes, and spare lanes' leaves of 0 */
    uint32_t node_bytes;
    size_t table_bytes;
    int fraction_bits;      /* a margin of 1.0 is 2 to this power */
    double rounding_bound;  /* the most that a margin differs from the exact sum of its leaves */
    double summation_bound; /* the most that XGBoost's sum in float32 differs from that */
};

/* A number in fixed point, as `value` times 2 to the power of `shift`. */
struct sg_scaled {
    int32_t value;
    uint8_t shift;
};

/* Chooses the layout, or refuses a model that has none. */
int sg_layout_choose(const struct sg_ensemble *ensemble, struct sg_layout *out);

/* One more than the highest number of a tree's nodes, since pruning leaves gaps among them. */
uint32_t sg_layout_tree_numbers(const struct sg_tree *tree);

/* The slots that a tree takes in the table. */
uint32_t sg_layout_tree_slots(const struct sg_layout *layout, const struct sg_tree *tree);

/* A leaf's value as the table holds it. */
struct sg_scaled sg_layout_leaf(const struct sg_layout *layout, double value);

/* The template's key for a threshold. */
uint32_t sg_layout_threshold_key(float threshold);
