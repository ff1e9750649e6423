#include "compiler/layout.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"

/* As the templates have their nodes. */
#define LINKED_NODE_BYTES 12
#define PADDED_NODE_BYTES 8
/* More linked trees in a group only wait for its deepest; more padded ones overflow the registers.
 */
#define LINKED_LANES 8
#define PADDED_LANES 6
/* Padding pays while it stays within the second level of cache, or grows the table only so much. */
#define MAX_PADDED_DEPTH 10
#define FREE_PADDED_SLOTS 32768
#define MAX_PADDED_GROWTH 4
/* Margins have this many fraction bits unless they are very large or very small. */
#define USUAL_FRACTION_BITS 32
/* Their range takes at least the first of these, and at most the second, of a sum's 64 bits. */
#define LEAST_MARGIN_BITS 28
#define MOST_MARGIN_BITS 62
/* A float32 has 24 bits, so only a leaf that DART has weighted can lose any. */
#define LEAF_BITS 30
/* The relative error of one operation in float32. */
#define FLOAT_ERROR (FLT_EPSILON / 2)

/* Bounds for one output, over the trees so far. */
struct budget {
    double reach; /* of the margin's magnitude */
    double summation, rounding;
};

uint32_t sg_layout_tree_numbers(const struct sg_tree *tree)
{
    uint32_t last = 0;

    for (uint32_t i = 0; i < tree->node_count; i++)
        last = MAX(last, tree->order[i]);
    return last + 1;
}

uint32_t sg_layout_tree_slots(const struct sg_layout *layout, const struct sg_tree *tree)
{
    return layout->padded ? (2U << layout->depth) - 1 : sg_layout_tree_numbers(tree);
}

struct sg_scaled sg_layout_leaf(const struct sg_layout *layout, double value)
{
    int bits;

    value = ldexp(value, layout->fraction_bits);
    frexp(value, &bits);

    int shift = bits > LEAF_BITS ? bits - LEAF_BITS : 0;

    return (struct sg_scaled){(int32_t)lround(ldexp(value, -shift)), shift};
}

uint32_t sg_layout_threshold_key(float threshold)
{
    const uint32_t zero = 1U << 31;
    uint32_t bits;

    /* Nothing is under NaN, and nothing is under -infinity. */
    threshold = isnan(threshold) ? -INFINITY : threshold;
    memcpy(&bits, &threshold, sizeof(bits));
    return bits & zero ? zero - (bits - zero) : zero + bits;
}

/* Sets each output's reach and summation bound, and gives the greatest reach. */
static double add_up_reach(const struct sg_ensemble *ensemble, struct budget *budgets)
{
    double greatest = 0;

    for (uint32_t i = 0; i < ensemble->tree_count; i++) {
        const struct sg_tree *tree = &ensemble->trees[i];
        struct budget *budget = &budgets[tree->output];
        double base = fabsf(ensemble->base_margins[tree->output]), least, most;

        sg_tree_range(tree, &least, &most);
        most = fmax(-least, most);
        budget->reach += most;
        budget->summation += FLOAT_ERROR * (base + budget->reach);
        /* DART adds a leaf to the base margin, takes that away again, and multiplies. */
        if (tree->weight != 1)
            budget->summation += FLOAT_ERROR * (base * fabsf(tree->weight) + 3 * most);
    }
    for (uint32_t i = 0; i < ensemble->output_count; i++) {
        budgets[i].reach += fabsf(ensemble->base_margins[i]);
        /* For a base margin that is added last, from a logarithm that differs in its last bit. */
        budgets[i].summation += 3 * FLOAT_ERROR * budgets[i].reach;
        greatest = fmax(greatest, budgets[i].reach);
    }
    return greatest;
}

static double worst_leaf_error(const struct sg_layout *layout, const struct sg_tree *tree)
{
    double worst = 0;

    for (uint32_t i = 0; i < tree->node_count; i++) {
        if (tree->nodes[tree->order[i]].left)
            continue;
        double exact = sg_tree_leaf_value(tree, tree->order[i]);
        struct sg_scaled held = sg_layout_leaf(layout, exact);

        worst = fmax(worst, fabs(ldexp(held.value, held.shift - layout->fraction_bits) - exact));
    }
    return worst;
}

static int choose_precision(const struct sg_ensemble *ensemble, struct sg_layout *layout)
{
    SG_AUTO(free) struct budget *budgets = sg_alloc(ensemble->output_count, sizeof(*budgets));
    double reach = add_up_reach(ensemble, budgets);
    int whole_bits;

    frexp(reach, &whole_bits);
    if (whole_bits > MOST_MARGIN_BITS)
        return sg_fail(ERANGE,
                       "a margin can reach %g, past the limit of 2^%d; scale the labels down",
                       reach, MOST_MARGIN_BITS);
    layout->fraction_bits = (int)fmin(fmax(USUAL_FRACTION_BITS, LEAST_MARGIN_BITS - whole_bits),
                                      MOST_MARGIN_BITS - fmax(whole_bits, 0));
    for (uint32_t i = 0; i < ensemble->tree_count; i++)
        budgets[ensemble->trees[i].output].rounding +=
            worst_leaf_error(layout, &ensemble->trees[i]);
    for (uint32_t i = 0; i < ensemble->output_count; i++) {
        double of_base = ldexp(0.5, -layout->fraction_bits);

        layout->rounding_bound = fmax(layout->rounding_bound, budgets[i].rounding + of_base);
        layout->summation_bound = fmax(layout->summation_bound, budgets[i].summation);
    }
    return 0;
}

/* `numbers` is the most that any tree has. A padded node has 16 bits for that, or for an offset. */
static bool suits_padding(const struct sg_ensemble *ensemble, const struct sg_layout *layout,
                          uint32_t numbers)
{
    if (ensemble->set_words || !layout->depth || layout->depth > MAX_PADDED_DEPTH ||
        numbers > UINT16_MAX || ensemble->feature_count * sizeof(uint32_t) > UINT16_MAX)
        return false;
    uint64_t slots = (uint64_t)ensemble->tree_count << (layout->depth + 1);

    return slots <= FREE_PADDED_SLOTS ||
           (slots <= (uint64_t)MAX_PADDED_GROWTH * layout->nodes && slots <= SG_ENSEMBLE_MAX_NODES);
}

static void choose_encoding(const struct sg_ensemble *ensemble, struct sg_layout *layout)
{
    uint32_t trees = ensemble->tree_count ?: 1, most_numbers = 0;

    layout->slots = 1;
    for (uint32_t i = 0; i < ensemble->tree_count; i++) {
        const struct sg_tree *tree = &ensemble->trees[i];
        uint32_t numbers = sg_layout_tree_numbers(tree);

        layout->depth = MAX(layout->depth, tree->depth);
        layout->nodes += tree->node_count;
        layout->slots += numbers;
        most_numbers = MAX(most_numbers, numbers);
    }
    layout->padded = suits_padding(ensemble, layout, most_numbers);
    layout->node_bytes = layout->padded ? PADDED_NODE_BYTES : LINKED_NODE_BYTES;
    layout->groups = howmany(trees, layout->padded ? PADDED_LANES : LINKED_LANES);
    layout->lanes = howmany(trees, layout->groups);
    if (layout->padded)
        layout->slots =
            layout->groups * layout->lanes * sg_layout_tree_slots(layout, ensemble->trees);
}

int sg_layout_choose(const struct sg_ensemble *ensemble, struct sg_layout *out)
{
    struct sg_layout layout = {0};

    if (ensemble->feature_count > SG_LAYOUT_MAX_FEATURES)
        return sg_fail(E2BIG, "the model has %u features, past the limit of %d; train on fewer",
                       ensemble->feature_count, SG_LAYOUT_MAX_FEATURES);
    choose_encoding(ensemble, &layout);
    layout.table_bytes = (size_t)layout.slots * layout.node_bytes +
                         (size_t)layout.groups * layout.lanes * 2 * sizeof(uint32_t) +
                         ensemble->set_words * sizeof(uint32_t) +
                         ensemble->output_count * sizeof(int64_t);

    int result = choose_precision(ensemble, &layout);

    if (!result)
        *out = layout;
    return result;
}
