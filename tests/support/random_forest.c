#include "tests/support/random_forest.h"

#include "base/file.h"
#include "base/random.h"

#define NO_PARENT INT32_MAX

enum column {
    LEFT,
    RIGHT,
    PARENT,
    FEATURE,
    DEFAULT_LEFT,
    SPLIT_TYPE,
    COLUMN_COUNT
};

struct node {
    int32_t of[COLUMN_COUNT];
    double condition;
    uint32_t level;
};

/* Grows a tree breadth first into `nodes`, and gives its size. */
static int32_t grow(const struct sg_forest_recipe *recipe, struct sg_random *random,
                    struct node *nodes)
{
    int32_t count = 1;

    nodes[0] = (struct node){.of[PARENT] = NO_PARENT};
    for (int32_t id = 0; id < count; id++) {
        struct node *node = &nodes[id];

        if (node->level == recipe->depth ||
            (id + 1 < count && sg_random_unit(random) >= recipe->split_chance)) {
            node->of[LEFT] = node->of[RIGHT] = -1;
            node->condition = sg_random_unit(random) - 0.5;
            continue;
        }
        node->of[FEATURE] = (int32_t)sg_random_below(random, recipe->features);
        node->of[DEFAULT_LEFT] = (int32_t)sg_random_below(random, 2);
        node->condition = (double)sg_random_below(random, 2 * SG_RANDOM_FOREST_RANGE + 2) / 2 - 0.5;
        for (enum column side = LEFT; side <= RIGHT; side++) {
            node->of[side] = count;
            nodes[count++] = (struct node){.of[PARENT] = id, .level = node->level + 1};
        }
    }
    return count;
}

static void write_tree(FILE *out, const struct node *nodes, int32_t count, uint32_t features)
{
    static const char *const names[COLUMN_COUNT] = {"left_children", "right_children",
                                                    "parents",       "split_indices",
                                                    "default_left",  "split_type"};
    static const char *const statistics[] = {"base_weights", "loss_changes", "sum_hessian"};

    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        fprintf(out, "\"%s\":[", names[column]);
        for (int32_t id = 0; id < count; id++)
            fprintf(out, "%d%s", nodes[id].of[column], id + 1 < count ? "," : "],");
    }
    for (size_t i = 0; i < SG_COUNT(statistics); i++) {
        fprintf(out, "\"%s\":[", statistics[i]);
        for (int32_t id = 0; id < count; id++)
            fputs(id + 1 < count ? "1E0," : "1E0],", out);
    }
    fputs("\"split_conditions\":[", out);
    for (int32_t id = 0; id < count; id++)
        fprintf(out, "%ldE-6%s", (long)(nodes[id].condition * 1e6), id + 1 < count ? "," : "],");
    fprintf(out,
            "\"categories\":[],\"categories_nodes\":[],\"categories_segments\":[],"
            "\"categories_sizes\":[],\"tree_param\":{\"num_deleted\":\"0\",\"num_feature\":\"%u\","
            "\"num_nodes\":\"%d\",\"size_leaf_vector\":\"0\"}}",
            features, count);
}

void sg_random_forest_write(FILE *out, const struct sg_forest_recipe *recipe)
{
    size_t most_nodes = recipe->depth < 20 ? (size_t)2 << recipe->depth : (size_t)1 << 21;
    SG_AUTO(free) struct node *nodes = sg_alloc(most_nodes, sizeof(*nodes));
    struct sg_random random = {recipe->seed};

    fputs("{\"version\":[1,7,4],\"learner\":{\"attributes\":{},\"feature_types\":[],"
          "\"feature_names\":[",
          out);
    for (uint32_t i = 0; i < recipe->features; i++)
        fprintf(out, "%s\"f%u\"", i ? "," : "", i);
    fprintf(out,
            "],\"objective\":{\"name\":\"binary:logistic\",\"reg_loss_param\":{}},"
            "\"learner_model_param\":{\"base_score\":\"2.5E-1\",\"num_class\":\"0\","
            "\"num_feature\":\"%u\"},\"gradient_booster\":{\"name\":\"gbtree\",\"model\":{"
            "\"gbtree_model_param\":{\"num_parallel_tree\":\"1\",\"num_trees\":\"%u\"},"
            "\"tree_info\":[",
            recipe->features, recipe->trees);
    for (uint32_t i = 0; i < recipe->trees; i++)
        fputs(i ? ",0" : "0", out);
    fputs("],\"trees\":[", out);
    for (uint32_t i = 0; i < recipe->trees; i++) {
        fprintf(out, "%s{\"id\":%u,", i ? "," : "", i);
        write_tree(out, nodes, grow(recipe, &random, nodes), recipe->features);
    }
    fputs("]}}}}", out);
}

struct sg_ensemble *sg_random_forest(const struct sg_forest_recipe *recipe)
{
    SG_AUTO(sg_bytes) struct sg_bytes text = {0};
    struct sg_ensemble *ensemble = NULL;
    FILE *out = open_memstream(&text.data, &text.size);

    sg_random_forest_write(out, recipe);
    fclose(out);
    sg_ensemble_parse(text.data, text.size, &ensemble);
    return ensemble;
}
