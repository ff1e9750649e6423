#include "cascade/why.h"

#include <math.h>
#include <string.h>

#include "bpf/ticks.h"
#include "cascade/cascade.h"
#include "cascade/features.h"

#define MAX_REASONS 3
#define PHRASE_SIZE 64
/*
 * A source's small filters take some new hosts and ports for old ones, by chance. Flows that are
 * all to new ones show about the first share, and never as little as the second.
 */
#define ALL_NEW_SHARE 80
#define VARIED_SHARE 40

/* The words before and after a feature's value. Those without words are in the opening phrase. */
static const char *const phrases[SG_FEATURE_COUNT][2] = {
    [SG_F_BYTES] = {"", " bytes sent"},
    [SG_F_REPLY_BYTES] = {"", " bytes in reply"},
    [SG_F_TURNS] = {"", " requests"},
    [SG_F_LAST_REPLY] = {"a last reply of ", " bytes"},
    [SG_F_SAME_REPLIES] = {"", " like replies in a row"},
    [SG_F_REPLY_WAIT] = {"a reply held back for ", ""},
    [SG_F_RATE] = {"", " packets a second"},
    [SG_F_SIZE] = {"", " bytes a packet"},
    [SG_F_SAME_SIZE] = {"", " of one size"},
    [SG_F_REPLIED] = {"", " replied to"},
    [SG_F_SOURCE_NEW_HOST] = {"", " to another host"},
    [SG_F_SOURCE_NEW_PORT] = {"", " to another port"},
    [SG_F_SOURCE_NEW_SERVICE] = {"", " never tried before"},
    [SG_F_SOURCE_NEAR_HOST] = {"", " to a neighbouring address"},
    [SG_F_SOURCE_IN_ORDER] = {"", " in numerical order"},
    [SG_F_SOURCE_EMPTY] = {"", " without data"},
    [SG_F_SOURCE_SAME_SIZE] = {"", " of one size"},
    [SG_F_SOURCE_ANSWERED] = {"", " answered"},
    [SG_F_SOURCE_REFUSED] = {"", " refused"},
    [SG_F_SOURCE_CONTINUED] = {"", " went on"},
    [SG_F_TARGET_NEW_HOST] = {"", " from another source"},
    [SG_F_TARGET_NEW_SERVICE] = {"", " from strangers"},
    [SG_F_TARGET_EMPTY] = {"", " without data"},
    [SG_F_TARGET_REPLY] = {"", " unasked-for replies"},
    [SG_F_TARGET_ANSWERED] = {"", " answered"},
    [SG_F_TARGET_REFUSED] = {"", " refused"},
    [SG_F_TARGET_CONTINUED] = {"", " went on"},
    [SG_F_PORT_HOSTS] = {"", " hosts on this port"},
    [SG_F_PORT_REACHED] = {"", " reached on this port"},
    [SG_F_PAIR_UNFINISHED] = {"", " unfinished attempts"},
    [SG_F_PAIR_OPEN] = {"", " open at once"},
    [SG_F_PAIR_SERVED] = {"", " got a reply"},
    [SG_F_PAIR_TRIES] = {"", " like attempts"},
    [SG_F_PAIR_WAIT] = {"replies held back for ", ""},
    [SG_F_PAIR_DURATION] = {"each lasting ", ""},
    [SG_F_PAIR_SPREAD] = {"alike within ", " bytes"},
    [SG_F_PAIR_REPLY_SPREAD] = {"replies alike within ", " bytes"},
};

static const char *time_text(double ticks, char text[PHRASE_SIZE])
{
    double seconds = ticks / SG_SECONDS(1);

    if (seconds < 1)
        snprintf(text, PHRASE_SIZE, "%.0f ms", fmax(1, seconds * 1000));
    else if (seconds < 120)
        snprintf(text, PHRASE_SIZE, "%.0f s", seconds);
    else
        snprintf(text, PHRASE_SIZE, "%.0f min", seconds / 60);
    return text;
}

static void open_phrase(const __u32 *row, enum sg_subject subject, char why[SG_WHY_SIZE])
{
    char time[PHRASE_SIZE];
    __u32 count = row[SG_F_PACKETS];
    double ticks = row[SG_F_DURATION];
    const char *what = "packets in one flow";

    if (subject == SG_SUBJECT_SOURCE) {
        __u32 hosts = row[SG_F_SOURCE_NEW_HOST], ports = row[SG_F_SOURCE_NEW_PORT];
        __u32 varied = sg_max(hosts, ports);

        count = sg_max(row[SG_F_SOURCE_FLOWS], row[SG_F_SOURCE_SUSTAINED]);
        ticks = (double)row[SG_F_SOURCE_GAP] * count;
        what = "flows";
        if (varied >= VARIED_SHARE) {
            what = hosts > ports ? "hosts" : "ports";
            count = count * sg_min(varied, ALL_NEW_SHARE) / ALL_NEW_SHARE;
        }
    } else if (subject == SG_SUBJECT_VICTIM) {
        count = row[SG_F_TARGET_RECENT];
        ticks = SG_SECONDS(2);
        what = "flows to one host";
    } else if (subject == SG_SUBJECT_SERVICE) {
        count = row[SG_F_PAIR_SESSIONS];
        ticks = fmax(ticks, (double)row[SG_F_PAIR_GAP] * count);
        what = count == 1 ? "connection" : "connections to one service";
    }
    snprintf(why, SG_WHY_SIZE, "%u %s %s %s", count, what,
             subject == SG_SUBJECT_VICTIM ? "within" : "in", time_text(ticks, time));
}

/* How much the trees' and the DNN's log-odds fall when one feature takes its typical value. */
static void weigh(struct sg_live_model *model, const __u32 *features, float pull[SG_FEATURE_COUNT])
{
    float rows[SG_FEATURE_COUNT + 1][SG_FEATURE_COUNT], odds[SG_FEATURE_COUNT + 1];
    struct sg_scores scores[SG_FEATURE_COUNT + 1];

    for (int i = 0; i <= SG_FEATURE_COUNT; i++) {
        sg_features_for_trees(features, rows[i]);
        if (i < SG_FEATURE_COUNT)
            rows[i][i] = model->typical[i];
    }
    sg_cascade_score(model, (const float *)rows, SG_FEATURE_COUNT + 1, scores);
    for (int i = 0; i <= SG_FEATURE_COUNT; i++)
        odds[i] = sg_live_model_margin(model, rows[i]) + scores[i].stages[SG_STAGE_DNN];
    for (int i = 0; i < SG_FEATURE_COUNT; i++)
        pull[i] = odds[SG_FEATURE_COUNT] - odds[i];
}

/* A feature that the event's view leaves at 0 says nothing, nor does one about the other host. */
static bool speaks_of(enum sg_feature feature, __u32 value, enum sg_subject subject)
{
    bool trait = (feature >= SG_F_SOURCE_NEW_HOST && feature < SG_F_SOURCE_ANSWERED) ||
                 (feature >= SG_F_TARGET_NEW_HOST && feature < SG_F_TARGET_ANSWERED);

    /* That few flows had a trait is true, and tells a reader nothing. */
    if (!phrases[feature][0] || (trait && value < 50) || (feature == SG_F_PORT_HOSTS && value < 2))
        return false;
    if (feature < SG_F_SOURCE_FLOWS)
        return subject == SG_SUBJECT_FLOW || (subject == SG_SUBJECT_SERVICE && feature < SG_F_RATE);
    if (feature < SG_F_TARGET_BURST || feature == SG_F_PORT_HOSTS || feature == SG_F_PORT_REACHED)
        return subject == SG_SUBJECT_SOURCE;
    if (feature <= SG_F_PAIR_UNFINISHED)
        return subject == SG_SUBJECT_VICTIM;
    return subject == SG_SUBJECT_SERVICE;
}

void sg_explain(struct sg_live_model *model, const struct sg_event *event, enum sg_subject subject,
                char why[SG_WHY_SIZE])
{
    float pull[SG_FEATURE_COUNT];

    open_phrase(event->features, subject, why);
    weigh(model, event->features, pull);
    for (int reason = 0; reason < MAX_REASONS; reason++) {
        char value[PHRASE_SIZE];
        int best = -1;

        for (int i = 0; i < SG_FEATURE_COUNT; i++)
            if (speaks_of(i, event->features[i], subject) && pull[i] > (best < 0 ? 0 : pull[best]))
                best = i;
        if (best < 0)
            return;
        pull[best] = 0;
        if (sg_feature_units[best] == SG_UNIT_TICKS)
            time_text(event->features[best], value);
        else
            snprintf(value, sizeof(value), "%u%s", event->features[best],
                     sg_feature_units[best] == SG_UNIT_SHARE ? "%" : "");

        size_t used = strlen(why);

        snprintf(why + used, SG_WHY_SIZE - used, ", %s%s%s", phrases[best][0], value,
                 phrases[best][1]);
    }
}
