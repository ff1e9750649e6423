/*
 * I-SiamIDS on a batch of events. The trees, the Siamese net and the DNN each say attack or not,
 * and one is enough; then m-XGBoost names the attack, or calls it benign after all.
 */
#pragma once

#include "cascade/model.h"

#define SG_CASCADE_BATCH 256

/* Each stage's own score for a row; higher is more like an attack. */
struct sg_scores {
    float stages[SG_STAGE_COUNT];
    unsigned nearest; /* the Siamese net's class */
};

struct sg_verdict {
    unsigned class;      /* SG_BENIGN if it is no attack */
    enum sg_stage stage; /* the first that called it one */
    float confidence;    /* in the class */
    float weight;        /* as evidence, up to 1: the more stages agree, the higher */
};

/* Fills the nets' scores for at most SG_CASCADE_BATCH rows of sg_features_for_trees(). */
void sg_cascade_score(struct sg_live_model *model, const float *rows, size_t count,
                      struct sg_scores *scores);

/* Judges at most SG_CASCADE_BATCH events, by the stages up to `last`. */
void sg_cascade_judge(struct sg_live_model *model, enum sg_stage last,
                      const struct sg_event *events, size_t count, struct sg_verdict *verdicts);
