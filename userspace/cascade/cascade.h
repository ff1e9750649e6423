/*
 * I-SiamIDS on a batch of events: the trees, the Siamese net and the DNN judge, and m-XGBoost names
 * the attack. The paper lets any one stage call an attack, which adds up their false alarms. Here
 * their log-odds are averaged, so a stage that is sure can outweigh two that are not.
 */
#pragma once

#include "cascade/model.h"

#define SG_CASCADE_BATCH 256
/* No stage counts for more than these log-odds. */
#define SG_SCORE_LIMIT 10.0f

/* Each stage's log-odds of an attack. */
struct sg_scores {
    float stages[SG_STAGE_COUNT];
    unsigned taught; /* a taught class that the row clearly belongs to, or SG_BENIGN */
    float taught_score;
};

struct sg_verdict {
    float score;         /* log-odds of an attack */
    unsigned class;      /* SG_BENIGN unless the score is positive */
    enum sg_stage stage; /* the first whose own score is positive */
    float confidence;    /* in the class */
};

/* Fills the nets' scores for at most SG_CASCADE_BATCH rows of sg_features_for_trees(). */
void sg_cascade_score(struct sg_live_model *model, const float *rows, size_t count,
                      struct sg_scores *scores);

/* Judges at most SG_CASCADE_BATCH events, by the stages up to `last`. */
void sg_cascade_judge(struct sg_live_model *model, enum sg_stage last,
                      const struct sg_event *events, size_t count, struct sg_verdict *verdicts);
