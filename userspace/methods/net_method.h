/* What the methods built on nets share. */
#pragma once

#include "boost/boost.h"
#include "methods/method.h"
#include "nets/classifier.h"
#include "nets/siamese.h"

/*
 * Each of these methods starts its settings with SG_NET_SETTINGS, and numbers its own after them.
 */
enum {
    SG_SET_EPOCHS,
    SG_SET_BATCH,
    SG_SET_RATE,
    SG_SET_OWN
};

// clang-format off
#define SG_NET_SETTINGS(rate)                                                                      \
    {"epochs", 0, 0, 10000, "0 means 5, or up to 100 on a small table", .whole = true},            \
    {"batch", 128, SG_SIAMESE_MIN_BATCH, 16384, "rows a step", .whole = true},                     \
    {"rate", rate, 1e-6, 1, .help = "Adam's first learning rate, which falls to zero"}

#define SG_EXAMPLES_SETTING {"examples", 256, 1, 256, "stored of each class", .whole = true}
// clang-format on

/* The nets of the I-SiamIDS paper. */
#define SG_PAPER_EMBEDDING 64
extern const struct sg_dense_stack sg_paper_dnn, sg_paper_twin;

struct sg_samples sg_method_samples(const struct sg_dataset *data);

/* The schedule that the first settings stand for. */
struct sg_schedule sg_method_schedule(const struct sg_training *training, const char *title);

/* Trains a new net of this plan by focal loss, and records its curve under `title`. */
int sg_method_train_net(const struct sg_training *training, const char *title,
                        const struct sg_net_plan *plan, const struct sg_samples *samples,
                        float gamma, struct sg_net **out);

/* The same for the paper's Siamese net. */
int sg_method_train_siamese(const struct sg_training *training, const struct sg_samples *samples,
                            unsigned examples, struct sg_siamese **out);

/* And for trees, with the training's seed and threads. */
int sg_method_train_trees(const struct sg_training *training, const struct sg_samples *samples,
                          struct sg_boosting settings, struct sg_boost **out);

void sg_method_record_losses(const struct sg_training *training, const char *title,
                             const struct sg_net *net);

/* These refuse a member that does not read `inputs` values and tell `classes` apart. */
int sg_method_load_net(const struct sg_stored *stored, const char *name, size_t inputs,
                       size_t classes, struct sg_net **out);
int sg_method_load_siamese(const struct sg_stored *stored, size_t classes, struct sg_siamese **out);
int sg_method_load_trees(const struct sg_stored *stored, const char *name, size_t inputs,
                         size_t classes, struct sg_boost **out);

/* A copy of the attack rows, to train a namer on: its class i is the table's i + 1. */
struct sg_dataset sg_method_attacks(const struct sg_dataset *data);

/* The table's class for a row that is an attack. A table with one attack class has no namer. */
uint16_t sg_method_name_attack(struct sg_boost *namer, const float *row);

/*
 * The nearest class. The score is the distance to normal's share of that and the nearest attack's.
 */
struct sg_prediction sg_prediction_by_distance(const float *distances, size_t classes);

/*
 * The papers give no threshold on the score. This one is 0.5, lowered until it flags the share
 * `false_alarms` of these normal rows' scores, which it sorts.
 */
float sg_method_threshold(float *scores, size_t count, double false_alarms);
void sg_method_save_threshold(const struct sg_stored *stored, float threshold);
int sg_method_load_threshold(const struct sg_stored *stored, float *out);

#define SG_NET_FILE "net.safetensors"
#define SG_SIAMESE_FILE "siamese.safetensors"

/* The operations of a method whose model is one struct sg_net. */
int sg_one_net_predict(void *model, const struct sg_dataset *data, bool every_stage,
                       struct sg_prediction *out);
int sg_one_net_save(const void *model, const struct sg_stored *stored);
int sg_one_net_load(const struct sg_stored *stored, void **model);
void sg_one_net_free(void *model);
