/* An XGBoost model as checked trees, and the plain evaluator that all faster ones must match. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

/* These hold 100 full trees of depth 16, in JSON. */
#define SG_ENSEMBLE_MAX_BYTES (2U << 30)
#define SG_ENSEMBLE_MAX_NODES (1U << 24)
/* A pipe's size is known only once it is in memory. */
#define SG_ENSEMBLE_MAX_PIPED_BYTES (256U << 20)
#define SG_ENSEMBLE_MAX_TREES 100000
/* libxgboost recurses once a level. */
#define SG_ENSEMBLE_MAX_DEPTH 4096
/* libxgboost allocates by these numbers before it looks at a tree. */
#define SG_ENSEMBLE_MAX_FEATURES (1U << 20)
#define SG_ENSEMBLE_MAX_OUTPUTS 4096
/* Sets of categories become bit maps, there and here: 32 MiB for all of a model's together. */
#define SG_ENSEMBLE_MAX_CATEGORY_WORDS (1U << 23)

/* Nodes keep XGBoost's numbers. Those that pruning cut off are leaves that nothing leads to. */
struct sg_node {
    union {
        float threshold; /* a value under it goes left */
        float leaf;
        uint32_t set; /* if categorical: where its set starts in the ensemble's `sets` */
    };
    uint32_t left; /* 0 in a leaf; the right child is the next node */
    uint32_t feature : 30, categorical : 1, default_left : 1;
};

struct sg_tree {
    struct sg_node *nodes; /* the root is the first */
    uint32_t *order;       /* the nodes that the root leads to, breadth first */
    uint32_t node_count;   /* in `order` */
    uint32_t depth;        /* splits on the longest path */
    uint32_t output;       /* the class or target that it adds to */
    float weight;          /* of its leaves: 1, except under DART */
};

/* What a categorical feature's codes stand for. */
struct sg_categories {
    char **names; /* by code */
    uint32_t count;
};

struct sg_ensemble {
    struct sg_tree *trees;
    uint32_t tree_count, feature_count;
    uint32_t output_count; /* margins a row: 1 for a binary model, else classes or targets */
    uint32_t trees_per_round;
    uint32_t best_rounds; /* where early stopping found the best model; 0 if it was not used */
    float *base_margins;  /* one an output */
    const char *objective;
    char **feature_names; /* NULL if the model has none */
    /* One a feature, from a data frame since XGBoost 3.1; otherwise NULL. */
    struct sg_categories *categories;
    /* Each set of categories: a number of words, then those words, with a bit a category. */
    uint32_t *sets;
    size_t set_words;
    /* XGBoost before 3.1 takes such a base_score for 0.5, so never give this model to it. */
    bool listed_base_score;
};

/* Reads a model in JSON or UBJSON, and checks every index that an evaluator would follow. */
int sg_ensemble_parse(const void *data, size_t size, struct sg_ensemble **out);

/* The same from a file; a failure's message names it. */
int sg_ensemble_read(const char *path, struct sg_ensemble **out);

void sg_ensemble_free(struct sg_ensemble *ensemble);
SG_DEFINE_AUTO(sg_ensemble)

/* Drops the trees of all boosting rounds but the first `rounds`. */
void sg_ensemble_keep_rounds(struct sg_ensemble *ensemble, uint32_t rounds);

/* The number of the leaf that `row` reaches in one of the ensemble's trees. NaN is missing. */
uint32_t sg_ensemble_leaf(const struct sg_ensemble *ensemble, const struct sg_tree *tree,
                          const float *row);

/* Writes the row's output_count raw margins, summed in double precision. */
void sg_ensemble_margins(const struct sg_ensemble *ensemble, const float *row, double *margins);

/* What a leaf adds to the margin. */
static inline double sg_tree_leaf_value(const struct sg_tree *tree, uint32_t node)
{
    return (double)tree->nodes[node].leaf * tree->weight;
}

/* The least and the most that a tree can add to the margin. */
void sg_tree_range(const struct sg_tree *tree, double *least, double *most);
