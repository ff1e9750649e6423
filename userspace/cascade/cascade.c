#include "cascade/cascade.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "cascade/features.h"

/* A row belongs to a taught class when any other is this many times as far off. */
#define TAUGHT_LEAD 1.5f

static void ask_lessons(struct sg_live_model *model, const float *scaled, size_t count,
                        struct sg_scores *scores)
{
    float distances[SG_CASCADE_BATCH * SG_MAX_CLASSES];

    sg_siamese_distances(model->lessons, scaled, count, distances);
    for (size_t i = 0; i < count; i++) {
        const float *distance = distances + i * model->class_count;
        unsigned nearest = 0;
        float next = INFINITY;

        for (unsigned j = 1; j < model->class_count; j++) {
            next = MIN(next, MAX(distance[j], distance[nearest]));
            nearest = distance[j] < distance[nearest] ? j : nearest;
        }
        if (nearest >= sg_boost_classes(model->namer) && next >= TAUGHT_LEAD * distance[nearest]) {
            scores[i].taught = nearest;
            scores[i].taught_score =
                SG_SCORE_LIMIT *
                MIN(2 * (distance[SG_BENIGN] - distance[nearest]) / SG_SIAMESE_MARGIN, 1);
        }
    }
}

void sg_cascade_score(struct sg_live_model *model, const float *rows, size_t count,
                      struct sg_scores *scores)
{
    static _Thread_local float scaled[SG_CASCADE_BATCH * SG_FEATURE_COUNT];
    float distances[SG_CASCADE_BATCH * 2], logits[SG_CASCADE_BATCH * 2];

    for (size_t i = 0; i < count; i++)
        sg_features_for_nets(rows + i * SG_FEATURE_COUNT, scaled + i * SG_FEATURE_COUNT);
    sg_siamese_distances(model->siamese, scaled, count, distances);
    sg_net_run(model->dnn, scaled, count, logits);
    for (size_t i = 0; i < count; i++) {
        scores[i].taught = SG_BENIGN;
        scores[i].stages[SG_STAGE_SIAMESE] =
            (distances[2 * i] - distances[2 * i + 1]) * model->thresholds.siamese_scale +
            model->thresholds.siamese_offset;
        scores[i].stages[SG_STAGE_DNN] = logits[2 * i + 1] - logits[2 * i];
    }
    if (model->lessons)
        ask_lessons(model, scaled, count, scores);
}

/* Layer 1. */
static struct sg_verdict weigh(const struct sg_scores *scores, enum sg_stage last)
{
    /* The nets see alike and err alike, so together they count little more than the trees. */
    static const float weights[SG_STAGE_COUNT] = {
        [SG_STAGE_TREES] = 3, [SG_STAGE_SIAMESE] = 2, [SG_STAGE_DNN] = 2};
    struct sg_verdict verdict = {0};
    float total = 0;

    for (enum sg_stage stage = last; stage > SG_STAGE_NONE; stage--) {
        float score = scores->stages[stage];

        verdict.score += weights[stage] * MAX(MIN(score, SG_SCORE_LIMIT), -SG_SCORE_LIMIT);
        total += weights[stage];
        if (score > 0)
            verdict.stage = stage;
    }
    verdict.score /= total;
    return verdict;
}

/* Layer 2, for `count` rows and their verdicts. */
static void name(struct sg_live_model *model, const float *rows, size_t count,
                 struct sg_verdict *const *verdicts)
{
    const unsigned classes = sg_boost_classes(model->namer);
    float all[SG_CASCADE_BATCH * SG_MAX_CLASSES];

    if (!count || sg_boost_predict(model->namer, rows, count, all))
        return;
    for (size_t row = 0; row < count; row++) {
        const float *shares = all + row * classes;
        unsigned best = 1;

        for (unsigned i = 2; i < classes; i++)
            best = shares[i] > shares[best] ? i : best;
        verdicts[row]->class = best;
        verdicts[row]->confidence = shares[best];
    }
}

void sg_cascade_judge(struct sg_live_model *model, enum sg_stage last,
                      const struct sg_event *events, size_t count, struct sg_verdict *verdicts)
{
    static _Thread_local float rows[SG_CASCADE_BATCH * SG_FEATURE_COUNT];
    struct sg_scores scores[SG_CASCADE_BATCH];
    struct sg_verdict *attacks[SG_CASCADE_BATCH]; /* their rows move to the front */
    size_t attack_count = 0;
    int site = sg_live_model_class(model, SG_SITE_CLASS);

    for (size_t i = 0; i < count; i++)
        sg_features_for_trees(events[i].features, rows + i * SG_FEATURE_COUNT);
    sg_cascade_score(model, rows, count, scores);
    for (size_t i = 0; i < count; i++) {
        scores[i].stages[SG_STAGE_TREES] = (float)events[i].margin / SG_MARGIN_ONE;
        verdicts[i] = weigh(&scores[i], last);
        if (scores[i].taught) {
            /* A few examples weigh no more than the whole cascade. */
            float score = (scores[i].taught_score + MAX(verdicts[i].score, 0)) / 2;

            verdicts[i] = (int)scores[i].taught == site
                              ? (struct sg_verdict){.score = -SG_SCORE_LIMIT}
                              : (struct sg_verdict){score, scores[i].taught, SG_STAGE_SIAMESE,
                                                    1 / (1 + expf(-score))};
            continue;
        }
        if (verdicts[i].score > 0) {
            memmove(rows + attack_count * SG_FEATURE_COUNT, rows + i * SG_FEATURE_COUNT,
                    SG_FEATURE_COUNT * sizeof(*rows));
            attacks[attack_count++] = &verdicts[i];
        }
    }
    name(model, rows, attack_count, attacks);
}
