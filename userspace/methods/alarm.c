#include "methods/alarm.h"

#include <errno.h>
#include <math.h>

#include "base/error.h"
#include "base/order.h"

#define KNOT_STEP 0.25F
/* Left to itself, the method never flags more of the normal rows than this. */
#define MAX_CHOSEN_FALSE_ALARMS 0.05
/* In place of a turn: the trees that saw every kind. */
#define ALL_KINDS SG_KIND_TURNS

/* Past the last knot, a margin is a log-odds and so counts one for one. */
static float surprise_of(const struct sg_surprise *scale, float margin)
{
    size_t below = sg_count_below(scale->knots, scale->count, margin);

    if (!below)
        return 0;

    float beyond = margin - scale->knots[below - 1];

    if (below < scale->count)
        beyond *= KNOT_STEP / (scale->knots[below] - scale->knots[below - 1]);
    return KNOT_STEP * (float)(below - 1) + beyond;
}

static float evidence(const struct sg_alarm *alarm, float known, float oddity)
{
    return surprise_of(&alarm->known, known) +
           (float)alarm->oddity_weight * surprise_of(&alarm->oddity, oddity);
}

float sg_alarm_excess(const struct sg_alarm *alarm, float known, float oddity)
{
    return evidence(alarm, known, oddity) - (float)alarm->threshold;
}

static float known_margin(const struct sg_rehearsed *row, size_t turn)
{
    return turn == ALL_KINDS ? row->known : row->blind[turn];
}

/* Of one value a row, those of the normal rows, in ascending order, for the caller to free. */
static float *sorted_normal(const struct sg_rehearsal *rehearsal, const float *values)
{
    float *normal = sg_alloc(rehearsal->normal, sizeof(*normal));

    for (size_t row = 0, count = 0; row < rehearsal->count; row++)
        if (!rehearsal->rows[row].attack)
            normal[count++] = values[row];
    qsort(normal, rehearsal->normal, sizeof(*normal), sg_compare_floats);
    return normal;
}

static struct sg_surprise fit_surprise(const struct sg_rehearsal *rehearsal, const float *margins)
{
    SG_AUTO(free) float *normal = sorted_normal(rehearsal, margins);
    struct sg_surprise scale = {0};

    for (; scale.count < SG_SURPRISE_KNOTS; scale.count++) {
        size_t reaching = (size_t)(rehearsal->normal * exp(-KNOT_STEP * (double)scale.count));

        if (!reaching)
            break;
        scale.knots[scale.count] = normal[rehearsal->normal - reaching];
    }
    return scale;
}

/*
 * Fits the alarm's scales to one turn's trees, and gives each row's evidence, for the caller to
 * free.
 */
static float *weigh(const struct sg_rehearsal *rehearsal, size_t turn, struct sg_alarm *alarm)
{
    float *values = sg_alloc(rehearsal->count, sizeof(*values));

    for (size_t row = 0; row < rehearsal->count; row++)
        values[row] = rehearsal->rows[row].oddity;
    alarm->oddity = fit_surprise(rehearsal, values);
    for (size_t row = 0; row < rehearsal->count; row++)
        values[row] = known_margin(&rehearsal->rows[row], turn);
    alarm->known = fit_surprise(rehearsal, values);
    for (size_t row = 0; row < rehearsal->count; row++)
        values[row] = evidence(alarm, values[row], rehearsal->rows[row].oddity);
    return values;
}

/* Adds the turn's attacks to gains[n], where n false alarms are the price of catching one. */
static void add_gains(const struct sg_rehearsal *rehearsal, size_t turn, double oddity_weight,
                      double *gains)
{
    SG_AUTO(free)
    float *values = weigh(rehearsal, turn, &(struct sg_alarm){.oddity_weight = oddity_weight});
    SG_AUTO(free) float *normal = sorted_normal(rehearsal, values);

    for (size_t i = 0; i < rehearsal->count; i++) {
        const struct sg_rehearsed *row = &rehearsal->rows[i];

        if (row->attack && (turn == ALL_KINDS || turn == row->turn))
            gains[rehearsal->normal - sg_count_below(normal, rehearsal->normal, values[i])] +=
                turn == ALL_KINDS ? 1 : row->weight;
    }
}

/* Recall at each number of false alarms, for the caller to free. NaN if there are no turns. */
static double *recalls(const struct sg_rehearsal *rehearsal, size_t first_turn, size_t turns,
                       double oddity_weight)
{
    double *recall = sg_alloc(rehearsal->normal + 1, sizeof(*recall));

    for (size_t turn = first_turn; turn < first_turn + turns; turn++)
        add_gains(rehearsal, turn, oddity_weight, recall);
    for (size_t i = 1; i <= rehearsal->normal; i++)
        recall[i] += recall[i - 1];
    for (size_t i = 0; i <= rehearsal->normal; i++)
        recall[i] /= recall[rehearsal->normal];
    return recall;
}

/* Halfway between the highest normal row that passes, and the next row above it. */
static void set_threshold(const struct sg_rehearsal *rehearsal, size_t alarms,
                          struct sg_alarm *alarm)
{
    SG_AUTO(free) float *values = weigh(rehearsal, ALL_KINDS, alarm);
    SG_AUTO(free) float *normal = sorted_normal(rehearsal, values);
    float passing = normal[rehearsal->normal - 1 - alarms], next = INFINITY;

    for (size_t row = 0; row < rehearsal->count; row++)
        if (values[row] > passing)
            next = fminf(next, values[row]);
    alarm->threshold = isfinite(next) ? (passing + next) / 2 : passing;
}

struct sg_alarm sg_alarm_choose(const struct sg_rehearsal *rehearsal, double false_alarms,
                                double new_attacks)
{
    /*
     * Below 1, since oddity suffers more when normal traffic drifts, and the rehearsal has no
     * drift.
     */
    static const double weights[] = {0.75, 0.5, 0.25, 0};
    const double normal = (double)rehearsal->normal, attacks = rehearsal->count - normal;
    /* A new normal row is above all but n of them with the chance (n + 1) / (normal + 1). */
    const size_t most =
        (size_t)fmax((false_alarms ?: MAX_CHOSEN_FALSE_ALARMS) * (normal + 1) - 1, 0);
    struct sg_alarm best = {0};
    double fewest_errors = INFINITY;
    size_t best_alarms = 0;

    for (const double *weight = weights; weight < weights + SG_COUNT(weights); weight++) {
        SG_AUTO(free) double *known = recalls(rehearsal, ALL_KINDS, 1, *weight);
        SG_AUTO(free) double *new = recalls(rehearsal, 0, rehearsal->turns, *weight);

        for (size_t alarms = false_alarms > 0 ? most : 0; alarms <= most; alarms++) {
            double loss = rehearsal->turns ? new_attacks * (known[alarms] - new[alarms]) : 0;
            double errors = alarms + attacks * (1 - known[alarms] + loss);

            if (errors >= fewest_errors)
                continue;
            fewest_errors = errors;
            best_alarms = alarms;
            best = (struct sg_alarm){.oddity_weight = *weight,
                                     .false_alarms = alarms / normal,
                                     .known_recall = known[alarms],
                                     .new_recall = new[alarms]};
        }
    }
    set_threshold(rehearsal, best_alarms, &best);
    return best;
}

static json_t *knots_json(const struct sg_surprise *scale)
{
    json_t *knots = json_array();

    for (size_t i = 0; i < scale->count; i++)
        json_array_append_new(knots, json_real(scale->knots[i]));
    return knots;
}

void sg_alarm_save(const struct sg_alarm *alarm, json_t *object)
{
    json_object_update_new(
        object,
        json_pack("{so so sf sf s{sf sf so?}}", "known_knots", knots_json(&alarm->known),
                  "oddity_knots", knots_json(&alarm->oddity), "oddity_weight", alarm->oddity_weight,
                  "threshold", alarm->threshold, "held_out", "false_alarms", alarm->false_alarms,
                  "known_recall", alarm->known_recall, "new_recall", json_real(alarm->new_recall)));
}

static bool load_knots(const json_t *knots, struct sg_surprise *scale)
{
    scale->count = json_array_size(knots);
    if (!scale->count || scale->count > SG_SURPRISE_KNOTS)
        return false;
    for (size_t i = 0; i < scale->count; i++) {
        scale->knots[i] = (float)json_number_value(json_array_get(knots, i));
        if (!isfinite(scale->knots[i]) || (i && scale->knots[i] < scale->knots[i - 1]))
            return false;
    }
    return true;
}

int sg_alarm_load(json_t *object, struct sg_alarm *out)
{
    struct sg_alarm alarm = {0};
    json_t *known, *oddity;

    if (json_unpack(object, "{so so sF sF}", "known_knots", &known, "oddity_knots", &oddity,
                    "oddity_weight", &alarm.oddity_weight, "threshold", &alarm.threshold) ||
        !load_knots(known, &alarm.known) || !load_knots(oddity, &alarm.oddity))
        return sg_fail(EINVAL, "its thresholds are damaged; train it again");
    *out = alarm;
    return 0;
}
