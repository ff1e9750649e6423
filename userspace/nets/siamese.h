/*
 * A Siamese net: one twin that embeds rows, so that rows of one class lie together and others at
 * least SG_SIAMESE_MARGIN apart, and the embeddings of stored examples of each class.
 */
#pragma once

#include "model/samples.h"
#include "nets/net.h"

#define SG_SIAMESE_MARGIN 1.0f
/* Every row is compared with every stored example. */
#define SG_SIAMESE_MAX_EXAMPLES 16384
/* The published tables have at most 40 kinds of attack. */
#define SG_SIAMESE_MAX_CLASSES 1024
/* Two rows of each of two classes. */
#define SG_SIAMESE_MIN_BATCH 4

struct sg_siamese;

/* A twin with random weights and no examples. `embedding` is the width of its last layer. */
int sg_siamese_new(size_t inputs, const struct sg_dense_stack *hidden, unsigned embedding,
                   uint64_t seed, struct sg_siamese **out);
void sg_siamese_free(struct sg_siamese *siamese);
SG_DEFINE_AUTO(sg_siamese)

/* The twin, for its sizes and losses; sg_net_run() on it embeds rows. */
struct sg_net *sg_siamese_twin(const struct sg_siamese *siamese);
unsigned sg_siamese_classes(const struct sg_siamese *siamese);

/*
 * Trains on from the present weights by contrastive loss, on as many like pairs as unlike ones.
 * Classes are drawn equally often, and their rows by weight. Then replaces all stored examples with
 * up to `examples` typical ones of each class.
 */
int sg_siamese_train(struct sg_siamese *siamese, const struct sg_samples *samples,
                     const struct sg_schedule *schedule, unsigned examples);

/*
 * Stores up to `examples` typical ones of these rows as further examples of class `label`, without
 * training. The label sg_siamese_classes() makes a new class.
 */
int sg_siamese_add(struct sg_siamese *siamese, unsigned label, const float *rows, size_t count,
                   unsigned examples);

/* Fills count x classes distances to each class's nearest example; INFINITY if it has none. */
void sg_siamese_distances(struct sg_siamese *siamese, const float *rows, size_t count,
                          float *distances);

/* The same for rows that are already embedded. */
void sg_siamese_nearest(struct sg_siamese *siamese, const float *embeddings, size_t count,
                        float *distances);

/* The twin and its examples as one safetensors file of a model folder. */
int sg_siamese_save(const struct sg_siamese *siamese, struct sg_folder *folder, const char *name);
int sg_siamese_load(const struct sg_folder *folder, const char *name, struct sg_siamese **out);
