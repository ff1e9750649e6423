/*
 * The tables of the live model, for BPF and the host. The build generates their walker,
 * sg_live_forest_score(), as <live_forest.h>.
 *
 * Every tree is padded to full depth, and a walk is one pointer. A step subtracts the node's
 * threshold from its feature in 64 bits and shifts the sign down, which leaves 0 (right) or
 * 2^n - 1 (left), and adds that to the pointer. The nodes lie wherever those sums lead, so a step
 * needs no branch, mask or multiplication, and the verifier can still bound the pointer.
 */
#pragma once

#include <linux/types.h>

#define SG_LIVE_MAX_TREES 128
#define SG_LIVE_DEPTH 6
#define SG_LIVE_FEATURES 64
/* A node names its feature by a byte offset, so the verifier wants room for a read at 255. */
#define SG_LIVE_FEATURE_SLOTS (SG_LIVE_FEATURES + 1)
/* A margin of 1.0. */
#define SG_MARGIN_ONE 65536

/* Trees that are walked side by side, so that one's loads hide the latency of another's. */
#define SG_LIVE_LANES 4
#define SG_LIVE_MAX_GROUPS ((SG_LIVE_MAX_TREES + SG_LIVE_LANES - 1) / SG_LIVE_LANES)

/* A node is a 32-bit threshold and its feature's offset; a leaf is a 32-bit value. */
#define SG_LIVE_NODE_BYTES 5
/* The n of a level's step. The shortest, 7, is the first that clears a node. */
#define SG_LIVE_STEP_BITS(level) ((level) + 3)
/* Where a level starts in its tree: each spans the sum of the steps before it, and one node. */
#define SG_LIVE_LEVEL_START(level)                                                                 \
    ((8 << (level)) - 8 - (level) * (8 - SG_LIVE_NODE_BYTES) - (level) * ((level)-1) / 2)
#define SG_LIVE_TREE_BYTES SG_LIVE_LEVEL_START(SG_LIVE_DEPTH + 1)

struct sg_live_group {
    __s32 most_after; /* the most that all later groups can add */
    __u8 trees[SG_LIVE_LANES][SG_LIVE_TREE_BYTES];
};

/* All zero, it scores every row 0. */
struct sg_live_forest {
    __u32 group_count;
    __s32 base_margin;
    struct sg_live_group groups[SG_LIVE_MAX_GROUPS];
};

#ifndef __bpf__
struct sg_ensemble;

/* Writes a model's tables, or refuses one that does not fit the shape above. */
int sg_live_forest_fill(const struct sg_ensemble *ensemble, struct sg_live_forest *forest);
#endif
