#include "compiler/emit_tables.h"

#include <endian.h>
#include <math.h>

#define WORDS_A_LINE 8
/* clang's time goes by the number of string literals more than by their length. */
#define PACKED_NODES_A_LINE 64

/* The template's node. */
struct entry {
    uint32_t operand, left;
    uint16_t feature;
    uint8_t modifier; /* missing_right, or a leaf's shift */
    uint8_t kind;
};
_Static_assert(sizeof(struct entry) == SG_LAYOUT_NODE_BYTES, "the template has the same node");

enum {
    IS_LEAF = 0,
    IS_SPLIT = 1,
    IS_SET = 3
};

/* Node `id` of a tree whose root is in slot `root`. */
static struct entry make_entry(const struct sg_layout *layout, const struct sg_tree *tree,
                               uint32_t root, uint32_t id)
{
    const struct sg_node *node = &tree->nodes[id];
    uint8_t missing_right = !node->default_left;

    if (!node->left) {
        struct sg_scaled leaf = sg_layout_leaf(layout, sg_tree_leaf_value(tree, id));

        return (struct entry){leaf.value, root + id, 0, leaf.shift, IS_LEAF};
    }
    if (node->categorical)
        return (struct entry){node->set, root + node->left, node->feature, missing_right, IS_SET};
    return (struct entry){sg_layout_threshold_key(node->threshold) - missing_right,
                          root + node->left, node->feature, missing_right, IS_SPLIT};
}

static void list_node(const struct sg_emitter *emitter, const struct sg_tree *tree, uint32_t root,
                      uint32_t id)
{
    struct entry entry = make_entry(emitter->layout, tree, root, id);
    const char *missing = entry.modifier ? "RIGHT" : "LEFT";

    fprintf(emitter->out, "    [%u] = %s_", root + id, emitter->upper_name);
    if (entry.kind == IS_LEAF)
        fprintf(emitter->out, "LEAF(%u, %d, %u), /* %.9g */\n", entry.left, (int32_t)entry.operand,
                entry.modifier, sg_tree_leaf_value(tree, id));
    else if (entry.kind == IS_SET)
        fprintf(emitter->out, "SET(%u, %u, %s, %u),\n", entry.feature, entry.operand, missing,
                entry.left);
    else
        fprintf(emitter->out, "SPLIT(%u, 0x%08x, %s, %u), /* f%u < %.9g */\n", entry.feature,
                entry.operand + entry.modifier, missing, entry.left, entry.feature,
                tree->nodes[id].threshold);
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

static void pack_line(FILE *out, const struct entry *entries, size_t count)
{
    char line[PACKED_NODES_A_LINE * sizeof(*entries) * 4], *at = line;
    const uint8_t *bytes = (const uint8_t *)entries;
    size_t size = count * sizeof(*entries);

    for (size_t i = 0; i < size; i++)
        at = escape(at, bytes[i], i + 1 < size ? bytes[i + 1] : 0);
    fprintf(out, "    \"%.*s\"\n", (int)(at - line), line);
}

static void pack_tree(const struct sg_emitter *emitter, const struct sg_tree *tree, uint32_t root,
                      uint32_t slots)
{
    struct entry entries[PACKED_NODES_A_LINE];
    size_t count = 0;

    for (uint32_t id = 0; id < slots; id++) {
        struct entry entry = make_entry(emitter->layout, tree, root, id);

        entries[count++] = (struct entry){htole32(entry.operand), htole32(entry.left),
                                          htole16(entry.feature), entry.modifier, entry.kind};
        if (count == SG_COUNT(entries) || id + 1 == slots) {
            pack_line(emitter->out, entries, count);
            count = 0;
        }
    }
}

/* Notes the slot of each tree's root. Slot 0 is all zero: a leaf that adds nothing. */
static void emit_nodes(const struct sg_emitter *emitter, uint32_t *roots)
{
    bool packed = emitter->layout->slots > SG_LAYOUT_MAX_LISTED_NODES;
    const char *name = emitter->name, *upper = emitter->upper_name;
    uint32_t root = 1;

    if (packed)
        fputs("/* Too many nodes for clang to read one by one, so these are their bytes. */\n"
              "_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, \"little-endian\");\n",
              emitter->out);
    fprintf(emitter->out,
            "%s_TABLE union {\n"
            "    struct %s_node nodes[%s_NODES];\n"
            "    char bytes[%s_NODES * sizeof(struct %s_node) + 1];\n"
            "} %s_table = {%s\n",
            upper, name, upper, upper, name, name, packed ? ".bytes =" : ".nodes = {");
    if (packed)
        pack_line(emitter->out, &(struct entry){0}, 1);
    else
        fprintf(emitter->out, "    [0] = %s_LEAF(0, 0, 0), /* for spare lanes */\n", upper);
    for (uint32_t i = 0; i < emitter->ensemble->tree_count; i++) {
        const struct sg_tree *tree = &emitter->ensemble->trees[i];
        uint32_t slots = sg_layout_tree_slots(tree);

        fprintf(emitter->out, "    /* tree %u */\n", i);
        if (packed)
            pack_tree(emitter, tree, root, slots);
        for (uint32_t node = 0; !packed && node < tree->node_count; node++)
            list_node(emitter, tree, root, tree->order[node]);
        roots[i] = root;
        root += slots;
    }
    fputs(packed ? "};\n" : "}};\n", emitter->out);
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
