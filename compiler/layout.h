/* How any ensemble is laid out for template.h.in, and what that costs in size and in precision. */
#pragma once

#include "compiler/ensemble.h"

/* A node names its feature in 16 bits. */
#define SG_LAYOUT_MAX_FEATURES 65536
/* The bytes of the template's node. */
#define SG_LAYOUT_NODE_BYTES 12
/* Up to here nodes are written one a line. Past it clang would need seconds and gigabytes. */
#define SG_LAYOUT_MAX_LISTED_NODES 50000

struct sg_layout {
    uint32_t lanes, groups; /* trees are walked in `groups` of `lanes` */
    uint32_t depth;         /* of the deepest tree */
    uint32_t nodes;         /* that can be reached */
    uint32_t slots;         /* in the table: also pruned nodes, and a leaf of 0 for spare lanes */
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

/* The slots that a tree takes. Nodes keep their numbers, so the pruned ones leave gaps. */
uint32_t sg_layout_tree_slots(const struct sg_tree *tree);

/* A leaf's value as the table holds it. */
struct sg_scaled sg_layout_leaf(const struct sg_layout *layout, double value);

/* The template's key for a threshold. */
uint32_t sg_layout_threshold_key(float threshold);
