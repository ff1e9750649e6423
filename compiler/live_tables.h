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

/* Trees walked side by side, so that one's loads hide another's latency. BPF's registers hold 6. */
#define SG_LIVE_LANES 6
#define SG_LIVE_MAX_GROUPS ((SG_LIVE_MAX_TREES + SG_LIVE_LANES - 1) / SG_LIVE_LANES)
#define SG_LIVE_TREE_BYTES 768
/* The structures are padded to whole cache lines. The walk is fastest if the forest starts one. */
#define SG_LIVE_LINE_BYTES 64

struct sg_live_group {
    __u8 trees[SG_LIVE_LANES][SG_LIVE_TREE_BYTES];
    __s32 most_after; /* the most that all later groups can add */
    __u8 padding[SG_LIVE_LINE_BYTES - sizeof(__s32)];
};

/* All zero, it scores every row 0. */
struct sg_live_forest {
    __u32 group_count;
    __s32 base_margin;
    __u8 padding[SG_LIVE_LINE_BYTES - 2 * sizeof(__u32)];
    struct sg_live_group groups[SG_LIVE_MAX_GROUPS];
};

#ifndef __bpf__
struct sg_ensemble;

/* A level's n, and how far past the walk's pointer its node's two fields lie. */
struct sg_live_level {
    int step_bits;
    int threshold; /* 32 bits */
    int feature;   /* 8 bits: the feature's offset in the row */
};

extern const struct sg_live_level sg_live_levels[SG_LIVE_DEPTH];

/* The same for a leaf's 32-bit value, after the last level. */
#define SG_LIVE_LEAF 256

/* Writes a model's tables, or refuses one that does not fit the shape above. */
int sg_live_forest_fill(const struct sg_ensemble *ensemble, struct sg_live_forest *forest);
#endif
