/*
 * A neural net: layers in order, their weights, and its loss in each epoch so far. Rows must be
 * finite and scaled to about [0, 1] or [-1, 1]. One thread at a time may use a net.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/folder.h"

/* Three residual blocks take 30 layers. */
#define SG_NET_MAX_LAYERS 96
/* Values a row in any one layer. The papers' widest holds 12,544. */
#define SG_NET_MAX_WIDTH 65536
/* 64 MB of weights; the papers' nets have under a million. */
#define SG_NET_MAX_WEIGHTS (16UL << 20)
/* The papers stack five dense layers. */
#define SG_MAX_HIDDEN 12

enum sg_layer_kind {
    SG_LAYER_DENSE,
    SG_LAYER_RELU,
    SG_LAYER_TANH,
    SG_LAYER_DROPOUT,
    SG_LAYER_CONV, /* 3 x 3 (1 x 3 on an image of one line), stride 1, zero padding */
    SG_LAYER_BATCH_NORM,
    SG_LAYER_ADD,          /* closes a residual block */
    SG_LAYER_MAX_POOL,     /* 2 x 2, stride 2 */
    SG_LAYER_AVERAGE_POOL, /* over the whole image */
    SG_LAYER_KINDS
};

struct sg_layer_plan {
    enum sg_layer_kind kind;
    unsigned size; /* dense: outputs; conv: channels; add: the layers that its shortcut skips */
    float rate;    /* dropout: the share dropped */
};

/* A row as an image, channels innermost. A plain row is 1 x 1 x its length. */
struct sg_shape {
    unsigned height, width, channels;
};

struct sg_net_plan {
    struct sg_shape input;
    unsigned count; /* may pass the limit; sg_net_new() then refuses the plan */
    struct sg_layer_plan layers[SG_NET_MAX_LAYERS];
};

/* A stack of dense layers, each followed by an activation and dropout. */
struct sg_dense_stack {
    unsigned widths[SG_MAX_HIDDEN]; /* up to the first zero */
    bool tanh;                      /* else ReLU */
    float dropout;
    float input_dropout; /* on the row itself */
};

/* Adam's settings. Members left at zero take the default in brackets. */
struct sg_schedule {
    unsigned epochs; /* [10] */
    unsigned batch;  /* [256] */
    float rate;      /* [0.001] */
    float decay;     /* decoupled weight decay */
    bool anneal;     /* the rate falls to zero along half a cosine */
    uint64_t seed;
    unsigned threads;  /* [1]; a small net always takes one */
    const char *title; /* of the progress bar [none] */
};

struct sg_net;

void sg_net_plan_add(struct sg_net_plan *plan, struct sg_layer_plan layer);

/* The plan of a dense stack with a last, linear layer of `outputs` values. */
struct sg_net_plan sg_net_plan_dense(size_t inputs, const struct sg_dense_stack *hidden,
                                     unsigned outputs);

/* A net with random weights. */
int sg_net_new(const struct sg_net_plan *plan, uint64_t seed, struct sg_net **out);
void sg_net_free(struct sg_net *net);
SG_DEFINE_AUTO(sg_net)

size_t sg_net_inputs(const struct sg_net *net);
size_t sg_net_outputs(const struct sg_net *net);

/* The mean loss of each epoch that the net has trained. Saved with it. */
const float *sg_net_losses(const struct sg_net *net, size_t *epochs);

/* Fills count x outputs values of the last layer, in fp32. Only a larger batch allocates. */
void sg_net_run(struct sg_net *net, const float *rows, size_t count, float *outputs);

/*
 * Lets sg_classifier_predict() and sg_siamese_distances() run wide dense layers in 8-bit integers,
 * where the CPU has AVX2. That is over twice as fast. Scores move slightly; rows with two classes
 * nearly level are run again in fp32, so verdicts rarely do. Training turns it off.
 */
void sg_net_use_int8(struct sg_net *net, bool wanted);

/* The net as a safetensors file of a model folder, its plan in the metadata. */
int sg_net_save(const struct sg_net *net, struct sg_folder *folder, const char *name);
int sg_net_load(const struct sg_folder *folder, const char *name, struct sg_net **out);
