#include "methods/rehearsal.h"

#include <errno.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/progress.h"

#define FOLDS 4
/*
 * With so many rows in a fold, one fold is enough: it fixes a rate of 1% within a sixth of itself.
 */
#define ENOUGH_NORMAL_ROWS 4000
#define ENOUGH_ATTACK_ROWS 500
/* The trees that lack some kinds only serve an estimate. */
#define BLIND_MAX_ROWS 25000

struct stage {
    const struct sg_training *training;
    uint32_t *fold_of;
    uint8_t *turn_of; /* by kind */
    float *weights;
    struct sg_boost **kept; /* NULL unless the one fold's trees become the model */
    struct sg_progress progress;
    size_t steps;
};

static void stage_cleanup(struct stage *stage)
{
    free(stage->fold_of);
    free(stage->turn_of);
    free(stage->weights);
}

void sg_rehearsal_cleanup(struct sg_rehearsal *rehearsal)
{
    free(rehearsal->rows);
}

static int largest_first(const void *a, const void *b, void *context)
{
    const uint32_t *sizes = context, left = *(const uint32_t *)a, right = *(const uint32_t *)b;

    if (sizes[left] != sizes[right])
        return sizes[left] > sizes[right] ? -1 : 1;
    return left < right ? -1 : 1;
}

/* Deals the kinds out by size, and gives the number of turns. */
static size_t deal_kinds(const struct sg_dataset *data, uint8_t *turn_of)
{
    SG_AUTO(free) uint32_t *sizes = sg_kind_sizes(data);
    SG_AUTO(free) uint32_t *kinds = sg_alloc(SG_MAX_CATEGORIES, sizeof(*kinds));
    size_t count = 0;

    for (uint32_t kind = 0; kind < SG_MAX_CATEGORIES; kind++)
        if (sizes[kind])
            kinds[count++] = kind;
    qsort_r(kinds, count, sizeof(*kinds), largest_first, sizes);
    for (size_t i = 0; i < count; i++)
        turn_of[kinds[i]] = i % SG_KIND_TURNS;
    return count > 1 ? MIN(count, SG_KIND_TURNS) : 0;
}

/* The folds that have to be held out; 0 if one would take all normal rows or all attacks along. */
static size_t folds_needed(const struct sg_dataset *data, const uint32_t *fold_of)
{
    size_t rows[FOLDS][2] = {0}, all[2] = {0};

    for (size_t row = 0; row < data->rows; row++) {
        rows[fold_of[row]][data->label[row] != SG_NORMAL]++;
        all[data->label[row] != SG_NORMAL]++;
    }
    for (size_t fold = 0; fold < FOLDS; fold++)
        if (rows[fold][0] == all[0] || rows[fold][1] == all[1])
            return 0;
    /* Origins differ, so a table with groups needs them all. */
    return data->group || rows[0][0] < ENOUGH_NORMAL_ROWS || rows[0][1] < ENOUGH_ATTACK_ROWS ? FOLDS
                                                                                             : 1;
}

/* Keeps groups or duplicates together where that can be done. */
static size_t deal_rows(struct stage *stage)
{
    const struct sg_dataset *data = stage->training->data;
    struct sg_dataset single = *data;

    stage->fold_of = sg_dataset_folds(data, FOLDS, stage->training->seed);
    if (folds_needed(data, stage->fold_of))
        return folds_needed(data, stage->fold_of);
    single.group = NULL;
    sg_dataset_ungroup(&single);
    free(stage->fold_of);
    stage->fold_of = sg_dataset_folds(&single, FOLDS, stage->training->seed);
    free(single.group);
    return folds_needed(data, stage->fold_of);
}

/* Trains on `shown`, and gives the margins of `held`. `oddity` may be NULL. */
static int try_trees(struct stage *stage, const struct sg_dataset *shown,
                     const struct sg_dataset *held, float *known, float *oddity)
{
    const bool final = oddity && stage->kept;
    struct sg_boost *passing[SG_OPINIONS] = {0}, **trees = final ? stage->kept : passing;
    int result = 0;

    for (enum sg_opinion i = 0; !result && i <= (oddity ? SG_ODDITY : SG_KNOWN_FOREST); i++)
        result = sg_opinion_train(i, stage->training, shown, final, &trees[i]);
    result = result ?: sg_known_margins(trees, held, known);
    if (!result && oddity)
        result = sg_boost_margins(trees[SG_ODDITY], held->x, held->rows, oddity);
    if (!final)
        sg_progress_update(&stage->progress, ++stage->steps);
    for (size_t i = 0; i < SG_OPINIONS; i++)
        sg_boost_free(passing[i]);
    return result;
}

static int try_blind(struct stage *stage, size_t turn, const struct sg_dataset *shown,
                     const struct sg_dataset *held, float *margins)
{
    SG_AUTO(free) uint32_t *hidden = sg_alloc(shown->rows, sizeof(*hidden));

    for (size_t row = 0; row < shown->rows; row++)
        hidden[row] =
            shown->label[row] != SG_NORMAL && stage->turn_of[sg_kind_of(shown, row)] == turn;

    SG_AUTO(sg_dataset) struct sg_dataset rest = sg_dataset_where(shown, hidden, true, false);
    SG_AUTO(sg_dataset)
    struct sg_dataset sample = sg_dataset_sample(&rest, BLIND_MAX_ROWS, stage->training->seed);

    return try_trees(stage, &sample, held, margins, NULL);
}

static int try_fold(struct stage *stage, uint32_t fold, struct sg_rehearsal *rehearsal)
{
    const struct sg_dataset *data = stage->training->data;
    SG_AUTO(sg_dataset) struct sg_dataset held = sg_dataset_where(data, stage->fold_of, fold, true);
    SG_AUTO(sg_dataset)
    struct sg_dataset shown = sg_dataset_where(data, stage->fold_of, fold, false);
    SG_AUTO(free) float *known = sg_alloc((2 + SG_KIND_TURNS) * held.rows, sizeof(*known));
    float *oddity = known + held.rows, *blind = oddity + held.rows;
    int result = try_trees(stage, &shown, &held, known, oddity);

    for (size_t turn = 0; !result && turn < rehearsal->turns; turn++)
        result = try_blind(stage, turn, &shown, &held, blind + turn * held.rows);
    for (size_t row = 0, i = 0; !result && row < data->rows; row++) {
        if (stage->fold_of[row] != fold)
            continue;
        struct sg_rehearsed *out = &rehearsal->rows[rehearsal->count++];

        *out = (struct sg_rehearsed){.known = known[i],
                                     .oddity = oddity[i],
                                     .weight = stage->weights[row],
                                     .turn = stage->turn_of[sg_kind_of(data, row)],
                                     .attack = data->label[row] != SG_NORMAL};
        for (size_t turn = 0; turn < rehearsal->turns; turn++)
            out->blind[turn] = blind[turn * held.rows + i];
        rehearsal->normal += !out->attack;
        i++;
    }
    return result;
}

int sg_rehearse(const struct sg_training *training, struct sg_rehearsal *rehearsal,
                struct sg_boost *trees[SG_OPINIONS])
{
    SG_AUTO(stage)
    struct stage stage = {.training = training,
                          .turn_of = sg_alloc(SG_MAX_CATEGORIES, sizeof(*stage.turn_of)),
                          .weights = sg_kind_weights(training->data, 1)};
    size_t folds = deal_rows(&stage);
    int result = 0;

    if (!folds)
        return sg_fail(EINVAL,
                       "the method siamgate needs at least two normal rows and two attacks; "
                       "add rows, or use --method xgboost");
    rehearsal->rows = sg_alloc(training->data->rows, sizeof(*rehearsal->rows));
    rehearsal->turns = deal_kinds(training->data, stage.turn_of);
    stage.kept = folds == 1 ? trees : NULL;
    stage.progress =
        sg_progress_start("trying held-out rows", folds * (rehearsal->turns + !stage.kept));
    for (uint32_t fold = 0; !result && fold < folds; fold++)
        result = try_fold(&stage, fold, rehearsal);
    return result;
}
