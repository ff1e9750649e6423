/*
 * The default method. Some trees know the attacks of the training rows, others know what normal
 * rows look like, and their joint evidence raises the alarm. Further trees name the attack.
 */
#include <math.h>

#include "base/error.h"
#include "methods/alarm.h"
#include "methods/net_method.h"

/* Evidence above the threshold that takes the score from 1/2 to 3/4. */
#define SCORE_SCALE 2.0F

static const char *const files[SG_OPINIONS] = {
    [SG_KNOWN_ATTACK] = "known-attacks.json",
    [SG_KNOWN_FOREST] = "known-attacks-forest.json",
    [SG_ODDITY] = "oddity.json",
    [SG_ATTACK_CLASS] = "attack-classes.json",
};

struct cascade {
    struct sg_boost *trees[SG_OPINIONS]; /* NULL where is_needed() says no */
    struct sg_alarm alarm;
};

static void cascade_free(void *model)
{
    struct cascade *cascade = model;

    for (size_t i = 0; i < SG_OPINIONS; i++)
        sg_boost_free(cascade->trees[i]);
    free(cascade);
}
SG_DEFINE_AUTO(cascade)

static bool is_needed(const struct cascade *cascade, enum sg_opinion opinion, size_t classes)
{
    if (opinion == SG_ODDITY)
        return cascade->alarm.oddity_weight > 0;
    return opinion != SG_ATTACK_CLASS || classes > 2;
}

static int choose_alarm(const struct sg_training *training, struct cascade *cascade)
{
    struct sg_alarm *alarm = &cascade->alarm;
    SG_AUTO(sg_rehearsal) struct sg_rehearsal rehearsal = {0};
    const double false_alarms = training->settings[SG_SET_FALSE_ALARMS];
    int result = sg_rehearse(training, &rehearsal, cascade->trees);

    if (result)
        return result;
    *alarm = sg_alarm_choose(&rehearsal, false_alarms, training->settings[SG_SET_NEW_ATTACKS]);

    SG_AUTO(free)
    char *unseen = sg_format(", and %.1f%% when their kind was hidden", 100 * alarm->new_recall);

    sg_note("on held-out training rows: %.2f%% false alarms; %.1f%% of attacks found%s",
            100 * alarm->false_alarms, 100 * alarm->known_recall, rehearsal.turns ? unseen : "");
    if (false_alarms > 0 && false_alarms * (double)(rehearsal.normal + 1) < 1)
        sg_note("%zu normal rows cannot vouch for so few false alarms; expect up to %.2g%%",
                rehearsal.normal, 100.0 / (double)(rehearsal.normal + 1));
    return 0;
}

static int train(const struct sg_training *training, void **model)
{
    SG_AUTO(cascade) struct cascade *cascade = sg_alloc(1, sizeof(*cascade));
    int result = choose_alarm(training, cascade);

    for (enum sg_opinion i = 0; !result && i < SG_OPINIONS; i++) {
        if (!is_needed(cascade, i, training->data->classes))
            sg_boost_free(SG_TAKE(cascade->trees[i]));
        else if (!cascade->trees[i])
            result = sg_opinion_train(i, training, training->data, true, &cascade->trees[i]);
    }
    if (!result)
        *model = SG_TAKE(cascade);
    return result;
}

static int predict(void *model, const struct sg_dataset *data, bool every_stage,
                   struct sg_prediction *out)
{
    struct cascade *cascade = model;
    SG_AUTO(free) float *known = sg_alloc(2 * data->rows, sizeof(*known));
    float *oddity = known + data->rows;
    int result = sg_known_margins(cascade->trees, data, known);

    (void)every_stage;
    if (!result && cascade->trees[SG_ODDITY])
        result = sg_boost_margins(cascade->trees[SG_ODDITY], data->x, data->rows, oddity);
    for (size_t row = 0; !result && row < data->rows; row++) {
        float excess = sg_alarm_excess(&cascade->alarm, known[row], oddity[row]);

        /* Unlike a logistic curve, this keeps large values apart in a float. */
        out[row].score = (1 + excess / (SCORE_SCALE + fabsf(excess))) / 2;
        if (excess > 0)
            out[row].label =
                sg_method_name_attack(cascade->trees[SG_ATTACK_CLASS], sg_dataset_row(data, row));
    }
    return result;
}

static int save(const void *model, const struct sg_stored *stored)
{
    const struct cascade *cascade = model;
    int result = 0;

    sg_alarm_save(&cascade->alarm, stored->details);
    for (size_t i = 0; !result && i < SG_OPINIONS; i++)
        if (cascade->trees[i])
            result = sg_boost_save(cascade->trees[i], stored->folder, files[i]);
    return result;
}

static int load(const struct sg_stored *stored, void **model)
{
    SG_AUTO(cascade) struct cascade *cascade = sg_alloc(1, sizeof(*cascade));
    int result = sg_alarm_load(stored->details, &cascade->alarm);

    for (enum sg_opinion i = 0; !result && i < SG_OPINIONS; i++)
        if (is_needed(cascade, i, stored->classes))
            result = sg_method_load_trees(stored, files[i], stored->columns,
                                          i == SG_ATTACK_CLASS ? stored->classes - 1 : 2,
                                          &cascade->trees[i]);
    if (!result)
        *model = SG_TAKE(cascade);
    return result;
}

const struct sg_method sg_siamgate_method = {
    .name = "siamgate",
    .summary = "trees for known attacks and for odd rows, with a threshold from held-out rows",
    .encoding = SG_ENCODING_RAW,
    .settings =
        {
            [SG_SET_FALSE_ALARMS] = {"false-alarms", 0, 0, 0.5,
                                     .help = "the rate to aim at; 0 chooses one of at most 5%"},
            [SG_SET_NEW_ATTACKS] = {"new-attacks", 0.1, 0, 1,
                                    .help = "the share of attacks expected to be of unseen kinds"},
            [SG_SET_ROUNDS] = {"rounds", 100, 1, 3000, "of boosting", .whole = true},
        },
    .train = train,
    .predict = predict,
    .save = save,
    .load = load,
    .free = cascade_free,
};
