/*
 * A walk without branches. Values and thresholds become integers of the same order, a leaf leads to
 * itself, and several trees step together so that their loads overlap.
 */
#include "boost/forest.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"

/* Trees that step together; their positions fill the registers of x86-64. */
#define LANES 8
/* The keys of a block of rows, which stay in the L1 cache while all trees pass over them. */
#define BLOCK_KEYS 4096

/* A missing value has the least key in the first half of a row, and the greatest in the second. */
#define LEAST_KEY 0
#define GREATEST_KEY UINT32_MAX

struct node {
    uint32_t bound; /* a key above it goes right */
    uint32_t key;   /* its place in the row */
    uint32_t left;  /* the right child follows it */
    float value;
};

struct bundle {
    uint32_t roots[LANES]; /* node 0, a leaf of no value, fills spare lanes */
    uint32_t depth, output;
};

struct sg_forest {
    size_t width, outputs, block, bundle_count;
    float *base_margins;
    struct node *nodes;
    struct bundle *bundles;
    uint32_t *keys; /* block x 2 x width */
};

/* Adding 0 makes -0 equal to 0. */
static inline uint32_t key_of(float value)
{
    uint32_t bits;

    value += 0.0f;
    memcpy(&bits, &value, sizeof(bits));
    return bits ^ (-(bits >> 31) | 1U << 31);
}

/* Breadth first, so children come in pairs in the order of their parents. */
static void lay_out(const struct sg_tree *tree, size_t width, uint32_t root, struct node *nodes)
{
    uint32_t next = root + 1;

    for (uint32_t i = 0; i < tree->node_count; i++) {
        const struct sg_node *node = &tree->nodes[tree->order[i]];

        if (!node->left) {
            nodes[root + i] = (struct node){GREATEST_KEY, 0, root + i,
                                            (float)sg_tree_leaf_value(tree, tree->order[i])};
            continue;
        }
        nodes[root + i] = (struct node){key_of(node->threshold) - 1,
                                        node->feature + (node->default_left ? 0 : width), next, 0};
        next += 2;
    }
}

/* Trees of one output and like depth share a bundle, which steps as often as its deepest. */
static int by_output_and_depth(const void *first, const void *second)
{
    const struct sg_tree *a = first, *b = second;

    if (a->output != b->output)
        return a->output < b->output ? -1 : 1;
    return (a->depth > b->depth) - (a->depth < b->depth);
}

static void bundle_trees(struct sg_forest *forest, const struct sg_ensemble *ensemble)
{
    SG_AUTO(free) struct sg_tree *trees = sg_alloc(ensemble->tree_count, sizeof(*trees));
    struct bundle *bundle = NULL;
    uint32_t root = 1, lane = 0;

    memcpy(trees, ensemble->trees, ensemble->tree_count * sizeof(*trees));
    qsort(trees, ensemble->tree_count, sizeof(*trees), by_output_and_depth);
    forest->nodes[0].bound = GREATEST_KEY;
    for (const struct sg_tree *tree = trees; tree < trees + ensemble->tree_count; tree++) {
        if (!bundle || lane == LANES || bundle->output != tree->output) {
            bundle = &forest->bundles[forest->bundle_count++];
            lane = 0;
        }
        bundle->roots[lane++] = root;
        bundle->depth = tree->depth;
        bundle->output = tree->output;
        lay_out(tree, forest->width, root, forest->nodes);
        root += tree->node_count;
    }
}

int sg_forest_new(const struct sg_ensemble *ensemble, struct sg_forest **out)
{
    size_t node_count = 1, width = ensemble->feature_count;

    if (ensemble->set_words)
        return sg_fail(ENOTSUP, "the trees have categorical splits; train them with siamgate");
    for (uint32_t i = 0; i < ensemble->tree_count; i++)
        node_count += ensemble->trees[i].node_count;

    struct sg_forest *forest = *out = sg_alloc(1, sizeof(*forest));

    forest->width = width;
    forest->outputs = ensemble->output_count;
    forest->block = BLOCK_KEYS / (2 * width) ?: 1;
    forest->base_margins = memcpy(sg_alloc(forest->outputs, sizeof(float)), ensemble->base_margins,
                                  forest->outputs * sizeof(float));
    forest->nodes = sg_alloc(node_count, sizeof(*forest->nodes));
    forest->bundles = sg_alloc(ensemble->tree_count, sizeof(*forest->bundles));
    forest->keys = sg_alloc(forest->block * 2 * width, sizeof(*forest->keys));
    bundle_trees(forest, ensemble);
    return 0;
}

void sg_forest_free(struct sg_forest *forest)
{
    if (!forest)
        return;
    free(forest->base_margins);
    free(forest->nodes);
    free(forest->bundles);
    free(forest->keys);
    free(forest);
}

static void make_keys(const float *restrict row, size_t width, uint32_t *restrict keys)
{
#pragma omp simd
    for (size_t i = 0; i < width; i++) {
        uint32_t key = key_of(row[i]), missing = isnan(row[i]) ? GREATEST_KEY : LEAST_KEY;

        keys[i] = key & ~missing;
        keys[width + i] = key | missing;
    }
}

/* Inlined with a constant number of lanes, the positions become registers. */
static inline __attribute__((always_inline)) float
walk(unsigned lanes, const struct node *nodes, const struct bundle *bundle, const uint32_t *keys)
{
    size_t at[LANES];
    float sum = 0;

#pragma GCC unroll 8
    for (unsigned lane = 0; lane < lanes; lane++)
        at[lane] = bundle->roots[lane];
    for (uint32_t step = bundle->depth; step > 0; step--) {
#pragma GCC unroll 8
        for (unsigned lane = 0; lane < lanes; lane++) {
            const struct node *node = &nodes[at[lane]];

            at[lane] = node->left + (node->bound < keys[node->key]);
        }
    }
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < lanes; lane++)
        sum += nodes[at[lane]].value;
    return sum;
}

static void score_block(struct sg_forest *forest, const float *rows, size_t count, float *margins)
{
    const size_t width = forest->width, outputs = forest->outputs;

    for (size_t row = 0; row < count; row++) {
        make_keys(rows + row * width, width, forest->keys + row * 2 * width);
        memcpy(margins + row * outputs, forest->base_margins, outputs * sizeof(*margins));
    }
    for (size_t i = 0; i < forest->bundle_count; i++) {
        const struct bundle *bundle = &forest->bundles[i];

        for (size_t row = 0; row < count; row++) {
            const uint32_t *keys = forest->keys + row * 2 * width;

            margins[row * outputs + bundle->output] +=
                bundle->roots[LANES / 2] ? walk(LANES, forest->nodes, bundle, keys)
                                         : walk(LANES / 2, forest->nodes, bundle, keys);
        }
    }
}

void sg_forest_margins(struct sg_forest *forest, const float *rows, size_t count, float *margins)
{
    for (size_t first = 0; first < count; first += forest->block)
        score_block(forest, rows + first * forest->width,
                    count - first < forest->block ? count - first : forest->block,
                    margins + first * forest->outputs);
}
