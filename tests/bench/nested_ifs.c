/* Prints a model as nested if/else on integer features: the usual way to put trees into C. */
#include <math.h>

#include "base/error.h"
#include "compiler/ensemble.h"
#include "compiler/live_tables.h"

static void print_node(const struct sg_tree *tree, uint32_t id)
{
    const struct sg_node *node = &tree->nodes[id];

    if (!node->left) {
        printf("margin += %ld;\n", lround(sg_tree_leaf_value(tree, id) * SG_MARGIN_ONE));
        return;
    }
    printf("if (features[%u] < %.0f) {\n", node->feature, ceilf(node->threshold));
    print_node(tree, node->left);
    puts("} else {");
    print_node(tree, node->left + 1);
    puts("}");
}

int main(int argc, char **argv)
{
    SG_AUTO(sg_ensemble) struct sg_ensemble *ensemble = NULL;

    if (argc != 2 || sg_ensemble_read(argv[1], &ensemble)) {
        sg_note("usage: nested_ifs MODEL. %s", sg_error_message());
        return 1;
    }
    printf("static __always_inline __s32 nested_ifs_score(const __u32 *features)\n{\n"
           "__s32 margin = %ld;\n",
           lround((double)ensemble->base_margins[0] * SG_MARGIN_ONE));
    for (uint32_t i = 0; i < ensemble->tree_count; i++) {
        /* What the verifier learns of a feature in one tree would multiply its paths in the next.
         */
        puts("asm volatile(\"\" : \"+r\"(margin) : : \"memory\");");
        print_node(&ensemble->trees[i], 0);
    }
    puts("return margin;\n}");
    return 0;
}
