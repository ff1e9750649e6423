#include "learning/site.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "cascade/engine.h"
#include "cascade/features.h"
#include "cascade/why.h"
#include "learning/lesson.h"

/* Doubted habits, and the rows kept of each. A site with more has an attack or a wrong model. */
#define MAX_HABITS 2048
#define HABIT_ROWS 128
#define CLEAN_ROWS 512
/* A habit with more of its rows flagged after the lesson may still raise alerts. */
#define STILL_FLAGGED 0.15

/* What one source, service or victim did that the model doubted. */
struct habit {
    struct sg_incident_key key;
    unsigned class;
    float evidence; /* the highest */
    bool alerted, attack, tainted;
    size_t count;
    char why[SG_WHY_SIZE];
    float rows[HABIT_ROWS][SG_FEATURE_COUNT];
};

struct sg_site {
    const struct sg_site_options *options;
    struct sg_pupil pupil;
    struct sg_engine *engine;
    struct sg_random random;
    struct habit *habits; /* MAX_HABITS slots, hashed */
    size_t packets, unkept, clean_count;
    float clean[CLEAN_ROWS][SG_FEATURE_COUNT];
};

/*
 * Keeps the first rows, on which a block is decided, and of the later ones each with equal chance.
 */
static void keep(struct sg_site *site, const struct sg_event *event,
                 float (*rows)[SG_FEATURE_COUNT], size_t room, size_t *offered)
{
    size_t place = *offered < room ? *offered : sg_random_below(&site->random, *offered + 1);

    ++*offered;
    if (place < room && (*offered <= room || place >= room / 2))
        sg_features_for_trees(event->features, rows[place]);
}

static struct habit *find_habit(struct sg_site *site, const struct sg_incident_key *key)
{
    const struct sg_incidents hashing = {
        .secret = sg_local_tables(sg_engine_local(site->engine))->control->secret};
    uint64_t home = sg_incident_id(&hashing, key);

    for (size_t i = 0; i < 64; i++) {
        struct habit *habit = &site->habits[(home + i) % MAX_HABITS];

        if (!habit->count)
            *habit = (struct habit){.key = *key, .evidence = -INFINITY};
        if (!memcmp(&habit->key, key, sizeof(*key)))
            return habit;
    }
    return NULL;
}

static void observe(void *context, const struct sg_event *event, const struct sg_verdict *verdict,
                    const struct sg_incident *incident)
{
    struct sg_site *site = context;

    if (verdict->class == SG_BENIGN) {
        if (event->band == SG_BAND_CLEAN && !incident)
            keep(site, event, site->clean, CLEAN_ROWS, &site->clean_count);
        return;
    }

    struct habit *habit = find_habit(site, &incident->key);
    const struct sg_levels *levels =
        &site->pupil.model->classes[incident->class].levels[incident->key.subject];

    if (!habit) {
        site->unkept++;
        return;
    }
    keep(site, event, habit->rows, HABIT_ROWS, &habit->count);
    habit->attack |= sg_incident_is_proven(incident, levels);
    if (incident->evidence <= habit->evidence)
        return;
    habit->evidence = incident->evidence;
    habit->class = incident->class;
    habit->alerted |= incident->evidence >= levels->alert;
    if (habit->alerted)
        sg_explain(site->pupil.model, event, incident->key.subject, habit->why);
}

static void ignore_alert(void *context, const struct sg_alert *alert)
{
    (void)context;
    (void)alert;
}

int sg_site_new(const struct sg_site_options *options, struct sg_site **out)
{
    SG_AUTO(sg_site) struct sg_site *site = sg_alloc(1, sizeof(*site));
    struct sg_policy_settings settings = sg_default_policy;
    int result = sg_pupil_open(options->model, &site->pupil);

    if (result)
        return result;
    settings.all.action = SG_ACTION_ALERT;
    site->options = options;
    site->random.state = options->seed;
    site->habits = sg_alloc(MAX_HABITS, sizeof(*site->habits));
    site->engine = sg_engine_new(&(struct sg_engine_options){.model = site->pupil.model,
                                                             .settings = &settings,
                                                             .home = options->home.items,
                                                             .home_count = options->home.count,
                                                             .seed = options->seed,
                                                             .handler = ignore_alert,
                                                             .context = site});
    sg_policy_observe(sg_engine_policy(site->engine), observe);
    *out = SG_TAKE(site);
    return 0;
}

void sg_site_free(struct sg_site *site)
{
    sg_engine_cleanup(&site->engine);
    sg_pupil_cleanup(&site->pupil);
    free(site->habits);
    free(site);
}

void sg_site_observe(struct sg_site *site, const struct sg_frame *frame, uint64_t time_ns)
{
    struct sg_packet packet;

    sg_local_parse(frame, &packet);
    site->packets += packet.key.used;
    sg_engine_handle(site->engine, &packet, time_ns);
}

/* The source of the habit, or the victim of a flood. */
static struct sg_prefix host_of(const struct habit *habit)
{
    const struct sg_incident_key *key = &habit->key;

    return (struct sg_prefix){key->subject == SG_SUBJECT_VICTIM ? key->key.destination
                                                                : key->key.source,
                              key->pooled ? 64 : 128};
}

static bool is_trusted(const struct sg_site *site, const struct habit *habit)
{
    struct sg_prefix host = host_of(habit);

    for (size_t i = 0; i < site->options->trusted.count; i++)
        if (sg_prefix_overlaps(&site->options->trusted.items[i], &host))
            return true;
    return false;
}

/* Nothing is learned of a host that attacked, or of the sources of a flood on it. */
static bool is_tainted(const struct sg_site *site, const struct habit *habit)
{
    struct sg_prefix host = host_of(habit);

    for (const struct habit *other = site->habits; other < site->habits + MAX_HABITS; other++) {
        struct sg_prefix attacked = host_of(other);

        if (other->attack && !is_trusted(site, other) &&
            (sg_prefix_overlaps(&attacked, &host) ||
             (other->key.subject == SG_SUBJECT_VICTIM &&
              sg_prefix_contains(&attacked, &habit->key.key.destination))))
            return true;
    }
    return false;
}

static json_t *habit_json(const struct sg_site *site, const struct habit *habit)
{
    struct sg_prefix host = host_of(habit);
    char text[SG_ADDRESS_TEXT];

    return json_pack("{s:s,s:s,s:s}", habit->key.subject == SG_SUBJECT_VICTIM ? "victim" : "source",
                     sg_prefix_text(&host, text), "class",
                     site->pupil.model->classes[habit->class].name, "why", habit->why);
}

static void add_rows(const struct habit *habit, unsigned class, struct sg_live_rows *rows)
{
    for (size_t i = 0; i < sg_min(habit->count, HABIT_ROWS); i++)
        sg_live_rows_add(rows, habit->rows[i], class, 0);
}

/*
 * Attacks go into the lesson under their own class, so that the site's class does not cover them.
 */
static void gather(struct sg_site *site, unsigned site_class, struct sg_live_rows *rows)
{
    struct sg_live_model *model = site->pupil.model;

    for (struct habit *habit = site->habits; habit < site->habits + MAX_HABITS; habit++) {
        habit->tainted = habit->count && is_tainted(site, habit);
        if (!habit->tainted || habit->attack)
            add_rows(habit, habit->tainted ? habit->class : site_class, rows);
    }
    /* The trees know nothing of the lesson, so they must not drop these by themselves. */
    for (size_t i = 0; i < rows->count; i++)
        if (rows->classes[i] == site_class)
            model->thresholds.drop =
                fmaxf(model->thresholds.drop,
                      sg_live_model_margin(model, rows->values + i * SG_FEATURE_COUNT) + 1);
    for (size_t i = 0; i < sg_min(site->clean_count, CLEAN_ROWS); i++)
        sg_live_rows_add(rows, site->clean[i], SG_BENIGN, 0);
}

static void list_habits(struct sg_site *site, json_t *report)
{
    for (const struct habit *habit = site->habits; habit < site->habits + MAX_HABITS; habit++) {
        SG_AUTO(sg_live_rows) struct sg_live_rows rows = {0};

        if (!habit->alerted)
            continue;
        add_rows(habit, SG_BENIGN, &rows);

        const char *list = habit->tainted ? "not_learned"
                           : sg_pupil_flags(&site->pupil, &rows, SG_BENIGN) > STILL_FLAGGED
                               ? "not_told_apart"
                               : "learned";

        json_array_append_new(json_object_get(report, list), habit_json(site, habit));
    }
}

/*
 * Teaches the site's rows, if there are any, and lists each class's share of flags before and
 * after.
 */
static int teach(struct sg_site *site, json_t *flagged)
{
    struct sg_pupil *pupil = &site->pupil;
    SG_AUTO(sg_live_rows) struct sg_live_rows rows = {0};
    int known = sg_live_model_class(pupil->model, SG_SITE_CLASS);
    unsigned site_class = known < 0 ? pupil->model->class_count : (unsigned)known;
    double before[SG_MAX_CLASSES + 1];

    gather(site, site_class, &rows);
    for (unsigned i = 0; i <= SG_MAX_CLASSES; i++)
        before[i] = sg_pupil_flags(pupil, i == site_class ? &rows : &pupil->memory, i);
    if (isnan(before[site_class]))
        return 0;

    int result = sg_pupil_class(pupil, SG_SITE_CLASS);

    result = result < 0 ? result : sg_pupil_teach(pupil, &rows, site->options->seed);
    for (unsigned i = 0; i < pupil->model->class_count && !result; i++)
        if (!isnan(before[i]))
            json_array_append_new(
                flagged,
                json_pack("{s:s,s:f,s:f}", "class", pupil->model->classes[i].name, "before",
                          before[i], "after",
                          sg_pupil_flags(pupil, i == site_class ? &rows : &pupil->memory, i)));
    return result;
}

int sg_site_learn(struct sg_site *site, const char *path, json_t **changes)
{
    json_auto_t *report = json_pack(
        "{s:I,s:I,s:[],s:[],s:[],s:[]}", "packets", (json_int_t)site->packets, "unkept_checkpoints",
        (json_int_t)site->unkept, "learned", "not_learned", "not_told_apart", "flagged");

    if (!site->packets)
        return sg_fail(ENODATA,
                       "there was no IP traffic to learn from; check the interface or captures");

    int result =
        teach(site, json_object_get(report, "flagged")) ?: sg_pupil_save(&site->pupil, path);

    if (result)
        return result;
    list_habits(site, report);
    *changes = json_incref(report);
    return 0;
}
