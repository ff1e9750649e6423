#include "learning/validate.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/progress.h"

/* Log-odds. Even where no benign capture came near, an attack must be this much more likely. */
#define LEAST_ALERT 0.25f
#define LEAST_BLIND_LEAD 0.5f
static const float least_block[SG_SUBJECT_COUNT] = {
    [SG_SUBJECT_SOURCE] = 3.5f,
    [SG_SUBJECT_VICTIM] = 2.5f,
    [SG_SUBJECT_SERVICE] = 3,
    [SG_SUBJECT_FLOW] = 3,
};

/* Of the unseen captures. The very highest peaks differ by a whole log-odds from seed to seed. */
#define UNBLOCKED 0.997
#define HEADROOM 0.25f
#define NO_FOLD SG_MAX_CAPTURE_FOLDS

void sg_study_cleanup(struct sg_study *study)
{
    sg_live_rows_cleanup(&study->rows);
    free(study->rates);
    free(study->folds);
    for (unsigned i = 0; i < SG_MAX_CAPTURE_FOLDS; i++)
        sg_fitted_cleanup(&study->fitted[i]);
}

static const char *bundle_of(const struct sg_label *label, bool by_kind)
{
    return by_kind && label->class != SG_BENIGN ? label->kind : label->group;
}

/* Each bundle goes to the fold that has the fewest captures of the bundle's own classes. */
static void deal(struct sg_study *study, bool by_kind)
{
    const struct sg_labels *labels = study->labels;
    size_t load[SG_MAX_CAPTURE_FOLDS][SG_MAX_CLASSES] = {0};

    for (size_t i = 0; i < labels->count; i++)
        study->folds[i] = NO_FOLD;
    for (size_t i = 0; i < labels->count; i++) {
        const char *bundle = bundle_of(&labels->items[i], by_kind);
        size_t costs[SG_MAX_CAPTURE_FOLDS] = {0};
        unsigned best = 0;

        if (study->folds[i] != NO_FOLD)
            continue;
        for (size_t j = i; j < labels->count; j++)
            if (!strcmp(bundle, bundle_of(&labels->items[j], by_kind)))
                for (unsigned fold = 0; fold < study->fold_count; fold++)
                    costs[fold] += load[fold][labels->items[j].class];
        for (unsigned fold = 1; fold < study->fold_count; fold++)
            if (costs[fold] < costs[best])
                best = fold;
        for (size_t j = i; j < labels->count; j++) {
            if (!strcmp(bundle, bundle_of(&labels->items[j], by_kind))) {
                study->folds[j] = best;
                load[best][labels->items[j].class]++;
            }
        }
    }
}

/* Without any one fold, benign and attack rows are left. */
static bool folds_can_be_spared(const struct sg_study *study)
{
    unsigned seen[2] = {0};

    for (size_t i = 0; i < study->rows.count; i++)
        seen[study->rows.classes[i] != SG_BENIGN] |= 1U << study->folds[study->rows.captures[i]];
    return __builtin_popcount(seen[0]) > 1 && __builtin_popcount(seen[1]) > 1;
}

int sg_study_begin(struct sg_study *study, unsigned folds, bool by_kind)
{
    const struct sg_labels *labels = study->labels;
    SG_AUTO(free) bool *used = sg_alloc(labels->count, sizeof(*used));

    study->rates = sg_alloc(labels->count * SG_RATE_COUNT, sizeof(float));
    study->folds = sg_alloc(labels->count, sizeof(*study->folds));
    study->fold_count = folds;

    deal(study, by_kind);

    int result =
        sg_live_rows_collect(labels, study->folds, study->seed, &study->rows, study->rates);

    if (result)
        return result;
    if (!folds_can_be_spared(study)) {
        sg_note("too few groups to leave any out: the thresholds come from the training captures "
                "themselves, so check the model on others before you let it block");
        study->fold_count = 1;
        deal(study, by_kind);
    }
    for (unsigned fold = 0; fold < study->fold_count && !result; fold++) {
        for (size_t i = 0; i < labels->count; i++)
            used[i] = study->folds[i] != fold || study->fold_count == 1;
        sg_note("fold %u of %u", fold + 1, study->fold_count);
        result = sg_fit_cascade(labels, &study->rows, used, study->seed, &study->fitted[fold]);
    }
    return result;
}

/* `folds` picks each capture's model; NULL means the first for all. */
static int play_all(const struct sg_labels *labels, const struct sg_fitted *fitted,
                    const unsigned *folds, enum sg_stage last, bool benign_only,
                    struct sg_attempt *attempts)
{
    struct sg_progress progress =
        sg_progress_start(benign_only ? "Setting levels" : "Testing", labels->count);
    struct sg_policy_settings settings = sg_default_policy;

    settings.last_stage = last;
    for (size_t i = 0; i < labels->count; i++) {
        SG_AUTO(sg_trace) struct sg_trace trace = {0};
        const struct sg_label *label = &labels->items[i];

        if (!benign_only || label->class == SG_BENIGN) {
            int result = sg_trace_load(label, &trace);

            if (result)
                return result;
            sg_attempt_capture(fitted[folds ? folds[i] : 0].model, &settings, label, &trace,
                               &attempts[i]);
        }
        sg_progress_update(&progress, i + 1);
    }
    return 0;
}

int sg_test_model(const struct sg_labels *labels, struct sg_live_model *model,
                  struct sg_attempt *attempts)
{
    return play_all(labels, &(struct sg_fitted){.model = model}, NULL, SG_STAGE_DNN, false,
                    attempts);
}

/*
 * With levels that nothing reaches, each benign capture shows the most evidence that it can give.
 */
static int survey(const struct sg_labels *labels, const struct sg_fitted *fitted,
                  const unsigned *folds, enum sg_stage last, struct sg_attempt *surveys)
{
    for (size_t i = 0; i < labels->count; i++) {
        struct sg_live_model *model = fitted[folds ? folds[i] : 0].model;

        model->thresholds.drop = INFINITY;
        for (unsigned j = 0; j < SG_MAX_CLASSES * SG_SUBJECT_COUNT; j++)
            model->classes[j / SG_SUBJECT_COUNT].levels[j % SG_SUBJECT_COUNT] =
                SG_LEVELS(INFINITY, INFINITY);
    }
    return play_all(labels, fitted, folds, last, true, surveys);
}

static bool is_witness(const struct sg_study *study, size_t capture, unsigned without_fold)
{
    return study->labels->items[capture].class == SG_BENIGN &&
           study->folds[capture] != without_fold;
}

/* One level for all classes and subjects, so that the budget holds for them together. */
static float alert_level(const struct sg_study *study, const struct sg_attempt *unseen,
                         unsigned without_fold)
{
    SG_AUTO(free) float *peaks = sg_alloc(study->labels->count, sizeof(*peaks));
    size_t count = 0;

    for (size_t i = 0; i < study->labels->count; i++)
        if (is_witness(study, i, without_fold))
            peaks[count++] = unseen[i].whole_peak;
    return fmaxf(LEAST_ALERT, sg_quantile(peaks, count, 1 - study->false_alarms));
}

static struct sg_levels levels_from(const struct sg_study *study, const struct sg_attempt *unseen,
                                    const struct sg_attempt *own, unsigned without_fold,
                                    unsigned class, int subject)
{
    SG_AUTO(free) float *peaks = sg_alloc(study->labels->count, sizeof(*peaks));
    struct sg_levels levels = {.alert = alert_level(study, unseen, without_fold)};

    for (int footing = 0; footing < SG_FOOTING_COUNT; footing++) {
        float most = fmaxf(least_block[subject], levels.alert) +
                     (footing & SG_FOOTING_BLIND ? LEAST_BLIND_LEAD : 0);
        size_t count = 0;

        for (size_t i = 0; i < study->labels->count; i++) {
            if (!is_witness(study, i, without_fold))
                continue;
            most = fmaxf(most, own[i].peaks[class][subject][footing]);
            peaks[count++] = unseen[i].peaks[class][subject][footing];
        }
        most = fmaxf(most, sg_quantile(peaks, count, UNBLOCKED));
        levels.block[footing] = most + HEADROOM;
    }
    return levels;
}

/*
 * Alerts keep within the budget on captures that their scoring model had not seen (`unseen`).
 * Hardly any of those is blocked, and none that this model was trained on.
 */
static int set_levels(const struct sg_study *study, const struct sg_attempt *unseen,
                      unsigned without_fold, enum sg_stage last, const struct sg_fitted *fitted)
{
    SG_AUTO(free) struct sg_attempt *own = sg_alloc(study->labels->count, sizeof(*own));
    struct sg_live_model *model = fitted->model;
    int result = survey(study->labels, fitted, NULL, last, own);

    model->thresholds.drop = 0;
    for (unsigned class = 0; class < model->class_count && !result; class ++) {
        for (int subject = 0; subject < SG_SUBJECT_COUNT; subject++) {
            struct sg_levels levels = levels_from(study, unseen, own, without_fold, class, subject);

            model->classes[class].levels[subject] = levels;
            for (int footing = 0; footing < SG_FOOTING_COUNT && subject != SG_SUBJECT_SERVICE;
                 footing++)
                model->thresholds.drop = fmaxf(model->thresholds.drop, levels.block[footing] + 1);
        }
    }
    return result;
}

int sg_study_test(struct sg_study *study, enum sg_stage last, struct sg_attempt *attempts)
{
    int result = survey(study->labels, study->fitted, study->folds, last, attempts);

    for (unsigned fold = 0; fold < study->fold_count && !result; fold++)
        result = set_levels(study, attempts, fold, last, &study->fitted[fold]);
    return result ?: play_all(study->labels, study->fitted, study->folds, last, false, attempts);
}

int sg_study_conclude(struct sg_study *study, struct sg_fitted *out)
{
    SG_AUTO(free) struct sg_attempt *unseen = sg_alloc(study->labels->count, sizeof(*unseen));

    return survey(study->labels, study->fitted, study->folds, SG_STAGE_DNN, unseen)
               ?: sg_fit_cascade(study->labels, &study->rows, NULL, study->seed, out)
               ?: set_levels(study, unseen, NO_FOLD, SG_STAGE_DNN, out);
}
