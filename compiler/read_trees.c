#include "compiler/read_trees.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"

/* From here on float32 cannot tell codes apart, and XGBoost takes them for unknown. */
#define CATEGORY_LIMIT (1U << 24)
/* Twice a full tree of depth 19. Its columns take 56 bytes a node while they are read. */
#define MAX_TREE_NODES (1U << 21)

enum column {
    LEFT,
    RIGHT,
    PARENT,
    FEATURE,
    CONDITION,
    DEFAULT_LEFT,
    SPLIT_TYPE,
    SET_NODE,
    SET_START,
    SET_SIZE,
    CATEGORY,
    COLUMN_COUNT
};

static const char *const column_names[COLUMN_COUNT] = {
    "left_children",       "right_children",   "parents",    "split_indices",
    "split_conditions",    "default_left",     "split_type", "categories_nodes",
    "categories_segments", "categories_sizes", "categories",
};

struct reader {
    struct sg_ensemble *ensemble;
    size_t set_capacity;
};

struct columns {
    double *of[COLUMN_COUNT];
    uint32_t nodes, sets, categories;
};

static void columns_cleanup(struct columns *columns)
{
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        free(columns->of[i]);
}

int sg_read_parameter(const struct sg_value *object, const char *path, uint32_t min, uint32_t max,
                      uint32_t *out)
{
    const struct sg_value *value;
    int result = sg_value_find(object, path, &value);
    uint64_t number = 0;

    if (result)
        return result;
    bool valid = value->kind == SG_VALUE_STRING && value->count > 0;

    for (uint32_t i = 0; valid && i < value->count && number <= max; i++) {
        valid = value->data[i] >= '0' && value->data[i] <= '9';
        number = number * 10 + (uint8_t)(value->data[i] - '0');
    }
    if (!valid || number < min)
        return sg_fail(EINVAL, "'%s' is not a whole number from %u up, in quotes", path, min);
    if (number > max)
        return sg_fail(E2BIG, "'%s' is past the limit of %u; use a smaller model", path, max);
    *out = number;
    return 0;
}

static int find_column(const struct sg_value *object, const char *path, uint32_t count,
                       const struct sg_value **out)
{
    int result = sg_value_find_array(object, path, out);

    if (!result && (*out)->count != count)
        return sg_fail(EINVAL, "'%s' has %u items instead of %u", path, (*out)->count, count);
    return result;
}

int sg_read_column(const struct sg_value *object, const char *path, uint32_t count, double **out)
{
    const struct sg_value *array;

    return find_column(object, path, count, &array) ?: sg_value_numbers(array, out);
}

static int count_items(const struct sg_value *source, enum column column, uint32_t limit,
                       uint32_t *out)
{
    const struct sg_value *array;
    int result = sg_value_find_array(source, column_names[column], &array);

    if (result)
        return result;
    if (array->count > limit)
        return sg_fail(E2BIG, "'%s' is longer than the limit of %u; use a smaller model",
                       column_names[column], limit);
    *out = array->count;
    return 0;
}

static int read_columns(const struct sg_value *source, struct columns *columns)
{
    /* Models from before 1.3 have no categorical splits, and none of their columns. */
    bool typed = sg_value_has(source, column_names[SPLIT_TYPE]);
    int result = 0;

    if (typed)
        result = count_items(source, SET_NODE, columns->nodes, &columns->sets)
                     ?: count_items(source, CATEGORY, CATEGORY_LIMIT, &columns->categories);
    for (enum column i = 0; !result && i < (typed ? COLUMN_COUNT : SPLIT_TYPE); i++) {
        uint32_t count = i == CATEGORY   ? columns->categories
                         : i >= SET_NODE ? columns->sets
                                         : columns->nodes;

        result = sg_read_column(source, column_names[i], count, &columns->of[i]);
    }
    return result;
}

static int read_node_count(const struct sg_value *source, uint32_t *out)
{
    return sg_read_parameter(source, "tree_param.num_nodes", 1, MAX_TREE_NODES, out);
}

static int check_header(const struct sg_value *source, uint32_t index)
{
    const struct sg_value *id;
    uint32_t leaf_size = 0;
    int result =
        sg_read_parameter(source, "tree_param.size_leaf_vector", 0, UINT32_MAX, &leaf_size);

    if (!result && leaf_size > 1)
        return sg_fail(ENOTSUP, "vector leaves are not supported; train with "
                                "multi_strategy=one_output_per_tree");
    result = result ?: sg_value_find(source, "id", &id);
    if (!result && (id->kind != SG_VALUE_NUMBER || id->number != index))
        return sg_fail(EINVAL, "its 'id' is not its position");
    return result;
}

static int read_split(const struct columns *columns, uint32_t feature_count, uint32_t id,
                      struct sg_node *node)
{
    double left = columns->of[LEFT][id], default_left = columns->of[DEFAULT_LEFT][id];
    double type = columns->of[SPLIT_TYPE] ? columns->of[SPLIT_TYPE][id] : 0;

    /* XGBoost's predictor adds 1 to the left child, whatever the file names as the right one. */
    if (left == 0 || !sg_is_index(left, columns->nodes - 1) || columns->of[RIGHT][id] != left + 1)
        return sg_fail(EINVAL, "node %u's children are not two neighbouring nodes", id);
    node->left = (uint32_t)left;
    /* With one parent a node, no walk can come back to where it was. */
    if (columns->of[PARENT][node->left] != id || columns->of[PARENT][node->left + 1] != id)
        return sg_fail(EINVAL, "node %u's children have another parent", id);
    if (!sg_is_index(columns->of[FEATURE][id], feature_count))
        return sg_fail(EINVAL, "node %u splits on a feature that the model does not have", id);
    if (!sg_is_index(default_left, 2) || !sg_is_index(type, 2))
        return sg_fail(EINVAL, "node %u has an unknown kind of split", id);
    node->feature = (uint32_t)columns->of[FEATURE][id];
    node->default_left = default_left == 1;
    node->categorical = type == 1;
    return 0;
}

static int read_nodes(const struct columns *columns, uint32_t feature_count, struct sg_tree *tree)
{
    uint32_t level_end = 1;

    /* libxgboost looks at the parents of pruned nodes too. */
    for (uint32_t id = 1; id < columns->nodes; id++)
        if (!sg_is_index(columns->of[PARENT][id], columns->nodes))
            return sg_fail(EINVAL, "node %u's parent does not exist", id);
    tree->nodes = sg_alloc(columns->nodes, sizeof(*tree->nodes));
    tree->order = sg_alloc(columns->nodes, sizeof(*tree->order));
    tree->node_count = 1;
    for (uint32_t i = 0; i < tree->node_count; i++) {
        uint32_t id = tree->order[i];
        struct sg_node *node = &tree->nodes[id];

        if (i == level_end) {
            level_end = tree->node_count;
            if (++tree->depth > SG_ENSEMBLE_MAX_DEPTH)
                return sg_fail(E2BIG, "it is deeper than the limit of %d; train with max_depth",
                               SG_ENSEMBLE_MAX_DEPTH);
        }
        node->threshold = (float)columns->of[CONDITION][id];
        if (columns->of[LEFT][id] == -1) {
            if (!isfinite(node->leaf))
                return sg_fail(EINVAL, "leaf %u is not a finite number", id);
            continue;
        }
        int result = read_split(columns, feature_count, id, node);

        if (result)
            return result;
        tree->order[tree->node_count++] = node->left;
        tree->order[tree->node_count++] = node->left + 1;
    }
    return 0;
}

/* Appends the bit map of `count` codes to the ensemble's sets. */
static int add_set(struct reader *reader, const double *codes, uint32_t count)
{
    struct sg_ensemble *ensemble = reader->ensemble;
    uint32_t words = 0;

    for (uint32_t i = 0; i < count; i++) {
        if (!sg_is_index(codes[i], CATEGORY_LIMIT))
            return sg_fail(EINVAL, "a category is not a whole number under %u", CATEGORY_LIMIT);
        if ((uint32_t)codes[i] / 32 >= words)
            words = (uint32_t)codes[i] / 32 + 1;
    }
    size_t end = ensemble->set_words + 1 + words;

    if (end > SG_ENSEMBLE_MAX_CATEGORY_WORDS)
        return sg_fail(E2BIG, "the sets of categories pass the limit of %u MiB; use smaller codes",
                       SG_ENSEMBLE_MAX_CATEGORY_WORDS >> 18);
    ensemble->sets = sg_grow(ensemble->sets, &reader->set_capacity, end, sizeof(uint32_t));

    uint32_t *set = ensemble->sets + ensemble->set_words;

    set[0] = words;
    memset(set + 1, 0, words * sizeof(*set));
    for (uint32_t i = 0; i < count; i++)
        set[1 + (uint32_t)codes[i] / 32] |= 1U << ((uint32_t)codes[i] % 32);
    ensemble->set_words = end;
    return 0;
}

/* The sets are listed in the order of their nodes, and their codes follow one another. */
static int read_sets(struct reader *reader, const struct columns *columns, struct sg_tree *tree)
{
    uint32_t set = 0, start = 0;

    for (uint32_t id = 0; id < columns->nodes; id++) {
        if (set == columns->sets || columns->of[SET_NODE][set] != id) {
            if (tree->nodes[id].categorical)
                return sg_fail(EINVAL, "node %u has no set of categories", id);
            continue;
        }
        double size = columns->of[SET_SIZE][set];

        if (columns->of[SET_START][set++] != start || size == 0 ||
            !sg_is_index(size, columns->categories - start + 1))
            return sg_fail(EINVAL, "node %u's set of categories is out of place", id);
        if (tree->nodes[id].categorical)
            tree->nodes[id].set = reader->ensemble->set_words;
        int result = add_set(reader, columns->of[CATEGORY] + start, (uint32_t)size);

        if (result)
            return result;
        start += (uint32_t)size;
    }
    return set == columns->sets ? 0 : sg_fail(EINVAL, "a set of categories has no node");
}

static int read_tree(struct reader *reader, const struct sg_value *source, uint32_t index)
{
    SG_AUTO(columns) struct columns columns = {0};
    struct sg_tree *tree = &reader->ensemble->trees[index];
    int result = check_header(source, index) ?: read_node_count(source, &columns.nodes);

    result = result ?: read_columns(source, &columns);
    result = result ?: read_nodes(&columns, reader->ensemble->feature_count, tree);
    result = result ?: read_sets(reader, &columns, tree);
    return result ? sg_fail_in(result, "tree %u", index) : 0;
}

/* Before any is read, so that too large a model is refused at once. */
static int check_node_total(const struct sg_value *trees)
{
    uint64_t total = 0;

    SG_EACH_ITEM (tree, trees) {
        uint32_t count = 0;

        total += read_node_count(tree, &count) ? 0 : count;
    }
    if (total > SG_ENSEMBLE_MAX_NODES)
        return sg_fail(E2BIG, "the model has more nodes than the limit of %u; use a smaller one",
                       SG_ENSEMBLE_MAX_NODES);
    return 0;
}

int sg_read_trees(const struct sg_value *model, struct sg_ensemble *ensemble)
{
    struct reader reader = {.ensemble = ensemble};
    const struct sg_value *trees;
    uint32_t count = 0, index = 0;
    int result =
        sg_read_parameter(model, "gbtree_model_param.num_trees", 0, SG_ENSEMBLE_MAX_TREES, &count)
            ?: sg_value_find_array(model, "trees", &trees);

    if (result)
        return result;
    if (trees->kind != SG_VALUE_ARRAY || trees->count != count)
        return sg_fail(EINVAL, "'trees' does not hold the %u trees of 'num_trees'", count);
    ensemble->trees = sg_alloc(count, sizeof(*ensemble->trees));
    ensemble->tree_count = count;
    result = check_node_total(trees);
    SG_EACH_ITEM (tree, trees)
        result = result ?: read_tree(&reader, tree, index++);
    return result;
}
