#include "compiler/emit_tables.h"

#include <math.h>
#include <sys/param.h>

#define WORDS_A_LINE 8
/* clang's time goes by the number of string literals more than by their length. */
#define PACKED_BYTES_A_LINE 768

/* As linked.in numbers them. */
enum kind {
    IS_LEAF = 0,
    IS_SPLIT = 1,
    IS_SET = 3
};

/* A node, as the templates' macros take it. */
struct entry {
    enum kind kind;
    uint32_t operand; /* a key, a set's place or a leaf's value */
    uint32_t target;  /* the left child's slot; a leaf's own slot or, if padded, its number */
    uint32_t feature;
    uint32_t modifier; /* missing_right, or a leaf's shift */
};

/* A tree, and where its nodes go. */
struct placed_tree {
    const struct sg_tree *tree;
    uint32_t root;   /* in the table */
    uint32_t *slots; /* from the root, by node number */
};

/* In the order of padded.in, where a leaf lies at the end of the padding under it. */
static void place_padded(struct placed_tree *placed, uint32_t id, uint32_t slot, uint32_t height)
{
    uint32_t left = placed->tree->nodes[id].left;

    placed->slots[id] = left ? slot : slot + height;
    if (!left)
        return;
    place_padded(placed, left + 1, slot + 1, height - 1);
    place_padded(placed, left, slot + (1U << height), height - 1);
}

static struct entry make_entry(const struct sg_layout *layout, const struct placed_tree *placed,
                               uint32_t id)
{
    const struct sg_node *node = &placed->tree->nodes[id];

    if (!node->left) {
        struct sg_scaled leaf = sg_layout_leaf(layout, sg_tree_leaf_value(placed->tree, id));

        return (struct entry){IS_LEAF, leaf.value, layout->padded ? id : placed->root + id, 0,
                              leaf.shift};
    }
    return (struct entry){node->categorical ? IS_SET : IS_SPLIT,
                          node->categorical ? node->set : sg_layout_threshold_key(node->threshold),
                          placed->root + placed->slots[node->left], node->feature,
                          !node->default_left};
}

static void list_node(const struct sg_emitter *emitter, const struct placed_tree *placed,
                      uint32_t id)
{
    struct entry entry = make_entry(emitter->layout, placed, id);
    const char *missing = entry.modifier ? "RIGHT" : "LEFT";

    fprintf(emitter->out, "    [%u] = %s_", placed->root + placed->slots[id], emitter->upper_name);
    if (entry.kind == IS_LEAF)
        fprintf(emitter->out, "LEAF(%u, %d, %u), /* %.9g */\n", entry.target,
                (int32_t)entry.operand, entry.modifier, sg_tree_leaf_value(placed->tree, id));
    else if (entry.kind == IS_SET)
        fprintf(emitter->out, "SET(%u, %u, %s, %u),\n", entry.feature, entry.operand, missing,
                entry.target);
    else
        fprintf(emitter->out, "SPLIT(%u, 0x%08x, %s, %u), /* f%u < %.9g */\n", entry.feature,
                entry.operand, missing, entry.target, entry.feature,
                placed->tree->nodes[id].threshold);
}

static uint8_t *put_little_endian(uint8_t *at, uint32_t value, int size)
{
    for (int i = 0; i < size; i++)
        *at++ = value >> 8 * i;
    return at;
}

/* The bytes that the templates' macros would give. */
static void encode(uint8_t *at, struct entry entry, bool padded)
{
    at = put_little_endian(at, entry.operand - (entry.kind == IS_SPLIT ? entry.modifier : 0), 4);
    if (padded) {
        at = put_little_endian(at, entry.kind == IS_LEAF ? entry.target : entry.feature * 4, 2);
    } else {
        at = put_little_endian(at, entry.target, 4);
        at = put_little_endian(at, entry.feature, 2);
    }
    at[0] = entry.modifier;
    at[1] = padded ? 0 : entry.kind;
}

/* Appends the shortest form that a byte has in a string, before the byte `next`. */
static char *escape(char *at, uint8_t byte, uint8_t next)
{
    bool before_digit = next >= '0' && next <= '7';

    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '?') {
        *at++ = (char)byte;
        return at;
    }
    *at++ = '\\';
    for (int shift = 6; shift >= 0; shift -= 3)
        if (before_digit || byte >> shift || !shift)
            *at++ = (char)('0' + (byte >> shift & 7));
    return at;
}

static void pack_bytes(FILE *out, const uint8_t *bytes, size_t size)
{
    for (size_t first = 0; first < size; first += PACKED_BYTES_A_LINE) {
        char line[PACKED_BYTES_A_LINE * 4], *at = line;

        for (size_t i = first; i < MIN(size, first + PACKED_BYTES_A_LINE); i++)
            at = escape(at, bytes[i], i + 1 < size ? bytes[i + 1] : 0);
        fprintf(out, "    \"%.*s\"\n", (int)(at - line), line);
    }
}

static void pack_tree(const struct sg_emitter *emitter, const struct placed_tree *placed)
{
    const struct sg_layout *layout = emitter->layout;
    size_t size = (size_t)sg_layout_tree_slots(layout, placed->tree) * layout->node_bytes;
    SG_AUTO(free) uint8_t *bytes = sg_alloc(size, 1);

    for (uint32_t i = 0; i < placed->tree->node_count; i++) {
        uint32_t id = placed->tree->order[i];

        encode(bytes + placed->slots[id] * layout->node_bytes, make_entry(layout, placed, id),
               layout->padded);
    }
    pack_bytes(emitter->out, bytes, size);
}

static bool is_packed(const struct sg_layout *layout)
{
    return layout->slots > SG_LAYOUT_MAX_LISTED_NODES;
}

static void emit_tree(const struct sg_emitter *emitter, const struct sg_tree *tree, uint32_t root)
{
    uint32_t numbers = sg_layout_tree_numbers(tree);
    SG_AUTO(free) uint32_t *slots = sg_alloc(numbers, sizeof(*slots));
    struct placed_tree placed = {tree, root, slots};

    for (uint32_t id = 0; id < numbers; id++)
        slots[id] = id;
    if (emitter->layout->padded)
        place_padded(&placed, 0, 0, emitter->layout->depth);
    if (is_packed(emitter->layout)) {
        pack_tree(emitter, &placed);
        return;
    }
    for (uint32_t i = 0; i < tree->node_count; i++)
        list_node(emitter, &placed, tree->order[i]);
}

/* Notes the slot of each tree's root. A linked table starts with a leaf of 0 for spare lanes. */
static void emit_nodes(const struct sg_emitter *emitter, uint32_t *roots)
{
    const struct sg_layout *layout = emitter->layout;
    const char *name = emitter->name, *upper = emitter->upper_name;
    uint32_t root = !layout->padded;

    if (is_packed(layout))
        fputs("/* Too many nodes for clang to read one by one, so these are their bytes. */\n"
              "_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, \"little-endian\");\n",
              emitter->out);
    fprintf(emitter->out,
            "%s_TABLE union {\n"
            "    struct %s_node nodes[%s_NODES];\n"
            "    char bytes[%s_NODES * sizeof(struct %s_node) + 1];\n"
            "} %s_table = {%s\n",
            upper, name, upper, upper, name, name, is_packed(layout) ? ".bytes =" : ".nodes = {");
    if (root && is_packed(layout))
        pack_bytes(emitter->out, (const uint8_t[PACKED_BYTES_A_LINE]){0}, layout->node_bytes);
    else if (root)
        fprintf(emitter->out, "    [0] = %s_LEAF(0, 0, 0), /* for spare lanes */\n", upper);
    for (uint32_t i = 0; i < emitter->ensemble->tree_count; i++) {
        const struct sg_tree *tree = &emitter->ensemble->trees[i];

        fprintf(emitter->out, "    /* tree %u */\n", i);
        emit_tree(emitter, tree, root);
        roots[i] = root;
        root += sg_layout_tree_slots(layout, tree);
    }
    fputs(is_packed(layout) ? "};\n" : "}};\n", emitter->out);
}

static void emit_trees(const struct sg_emitter *emitter, const uint32_t *roots)
{
    const struct sg_ensemble *ensemble = emitter->ensemble;
    uint32_t lanes = emitter->layout->lanes;

    fprintf(emitter->out, "\n%s_TABLE struct %s_tree %s_trees[%s_GROUPS][%s_LANES] = {\n",
            emitter->upper_name, emitter->name, emitter->name, emitter->upper_name,
            emitter->upper_name);
    for (uint32_t i = 0; i < emitter->layout->groups * lanes; i++) {
        bool spare = i >= ensemble->tree_count;

        fprintf(emitter->out, "%s{%u, %u}%s", i % lanes ? "" : "    {", spare ? 0 : roots[i],
                spare ? 0 : ensemble->trees[i].output, (i + 1) % lanes ? ", " : "},\n");
    }
    fputs("};\n", emitter->out);
}

static void emit_base_margins(const struct sg_emitter *emitter)
{
    fprintf(emitter->out, "\n%s_TABLE long long %s_base_margins[%s_OUTPUTS] = {\n",
            emitter->upper_name, emitter->name, emitter->upper_name);
    for (uint32_t i = 0; i < emitter->ensemble->output_count; i++) {
        double margin = emitter->ensemble->base_margins[i];

        fprintf(emitter->out, "    %lld, /* %.9g */\n",
                llround(ldexp(margin, emitter->layout->fraction_bits)), margin);
    }
    fputs("};\n", emitter->out);
}

static void emit_sets(const struct sg_emitter *emitter)
{
    fprintf(emitter->out,
            "\n/* Each set: a number of words, then those words, with a bit a category. */\n"
            "%s_TABLE unsigned int %s_sets[%s_SET_WORDS] = {",
            emitter->upper_name, emitter->name, emitter->upper_name);
    for (size_t i = 0; i < emitter->ensemble->set_words; i++)
        fprintf(emitter->out, "%s%#x,", i % WORDS_A_LINE ? " " : "\n    ",
                emitter->ensemble->sets[i]);
    fputs("\n};\n", emitter->out);
}

void sg_emit_tables(const struct sg_emitter *emitter)
{
    SG_AUTO(free) uint32_t *roots = sg_alloc(emitter->ensemble->tree_count, sizeof(*roots));

    emit_nodes(emitter, roots);
    emit_trees(emitter, roots);
    emit_base_margins(emitter);
    if (emitter->ensemble->set_words)
        emit_sets(emitter);
}
