#include "cascade/policy.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "bpf/checkpoint.h"
#include "cascade/response.h"
#include "cascade/why.h"

/* After this long without an alert, an incident is told as a new one. */
#define QUIET_NS (600 * SG_NS_PER_SECOND)
/* Blocks are suspended when they reach a tenth of at least this many known clients. */
#define MANY_CLIENTS 50
#define CENSUS_NS (2 * SG_NS_PER_SECOND)
#define SWEEP_NS (60 * SG_NS_PER_SECOND)
/* A source is itself flooding, and not one of a crowd, when it sends a quarter of the flood. */
#define FLOOD_SHARE 4
#define SECOND_FLOOD_EVENTS 16
/*
 * A flood is noticed after it began. Older connections than this are not part of it: the first for
 * one that scores as a flood itself, the second for any other.
 */
#define NOTICE_NS (30 * SG_NS_PER_SECOND)
#define BURST_NS SG_NS_PER_SECOND
/* In log-odds, and the clean sessions that earn about 0.7 of it. */
#define MOST_CREDIT 3.0f
#define CREDIT_SESSIONS 32

struct sg_policy {
    struct sg_tables *tables;
    struct sg_live_model *model;
    struct sg_policy_settings settings;
    struct sg_incidents incidents;
    char class_names[SG_MAX_CLASSES][SG_CLASS_NAME_SIZE];
    int flood_class;
    sg_alert_handler *handler;
    sg_policy_observer *observer;
    void *context;
    struct sg_event last_blocked; /* for the alert about a suspension */
    bool census_due;
    uint64_t census_ns, swept_ns, blocks_end_ns;
};

const struct sg_policy_settings sg_default_policy = {
    .all = {.action = SG_ACTION_BLOCK, .seconds = 600},
    .longest_seconds = 24 * 3600,
    .last_stage = SG_STAGE_DNN,
};

static __s32 fixed_point(float margin)
{
    return (__s32)fmaxf(-0x1p30f, fminf(0x1p30f, margin * SG_MARGIN_ONE));
}

void sg_policy_update(struct sg_policy *policy, struct sg_live_model *model,
                      const struct sg_policy_settings *settings)
{
    struct sg_control *control = policy->tables->control;
    bool trees_drop = settings->all.action == SG_ACTION_BLOCK, renamed = false;

    for (unsigned i = 0; i < SG_MAX_CLASSES; i++) {
        renamed |=
            *policy->class_names[i] && strcmp(policy->class_names[i], model->classes[i].name) != 0;
        memcpy(policy->class_names[i], model->classes[i].name, SG_CLASS_NAME_SIZE);
    }
    if (renamed)
        memset(policy->incidents.slots, 0, policy->incidents.count * sizeof(struct sg_incident));
    policy->model = model;
    policy->settings = *settings;
    policy->flood_class = sg_live_model_class(model, SG_FLOOD_CLASS);

    /* The trees do not know the class, so they drop by themselves only if every class may be. */
    for (unsigned i = 0; i < settings->class_count; i++)
        trees_drop &= settings->classes[i].action == SG_ACTION_BLOCK;
    control->trees_drop = trees_drop;
    control->all_events = settings->paper_cascade;
    sg_tables_install(policy->tables, &model->forest,
                      (struct sg_bands){fixed_point(model->thresholds.suspicious),
                                        fixed_point(model->thresholds.drop)});
}

struct sg_policy *sg_policy_new(struct sg_tables *tables, struct sg_live_model *model,
                                const struct sg_policy_settings *settings,
                                sg_alert_handler *handler, void *context)
{
    struct sg_policy *policy = sg_alloc(1, sizeof(*policy));
    size_t slots = sg_max(tables->control->sizes.sources / 8, 256);

    policy->tables = tables;
    policy->incidents = (struct sg_incidents){.slots = sg_alloc(slots, sizeof(struct sg_incident)),
                                              .count = slots,
                                              .secret = tables->control->secret};
    policy->handler = handler;
    policy->context = context;
    sg_policy_update(policy, model, settings);
    return policy;
}

void sg_policy_free(struct sg_policy *policy)
{
    free(policy->incidents.slots);
    free(policy);
}

void sg_policy_observe(struct sg_policy *policy, sg_policy_observer *observer)
{
    policy->observer = observer;
}

static const struct sg_levels *levels_of(const struct sg_policy *policy,
                                         const struct sg_incident *incident)
{
    return &policy->model->classes[incident->class].levels[incident->key.subject];
}

static bool blocks_source(enum sg_response response)
{
    return response >= SG_RESPONSE_LIMIT_SOURCE;
}

static void respond(struct sg_policy *policy, struct sg_incident *incident, struct sg_alert *alert)
{
    sg_respond(policy->tables, &policy->settings, incident, alert);
    if (!alert->response)
        return;
    alert->first |= alert->response != incident->response || blocks_source(alert->response);
    incident->response = alert->response;
    incident->strays = 0;
    /* A guesser's connections end by themselves. */
    incident->cuts_sessions =
        alert->response == SG_RESPONSE_BLOCK_SERVICE && incident->class == policy->flood_class;
    incident->answered_until_ns = alert->event->time_ns + alert->seconds * SG_NS_PER_SECOND;
    if (blocks_source(alert->response)) {
        incident->offences++;
        policy->last_blocked = *alert->event;
        policy->census_due |= sg_is_known_client(policy->tables, &alert->event->key.source);
        if (incident->answered_until_ns > policy->blocks_end_ns)
            policy->blocks_end_ns = incident->answered_until_ns;
    }
}

/* The event's target is flooded, but on another port or protocol. */
static bool is_beside_flood(const struct sg_policy *policy, const struct sg_event *event)
{
    const struct sg_host *target = sg_tables_target(policy->tables, &event->key);
    __u32 now = sg_ticks(event->time_ns);

    return target && sg_flood_active(&target->flood, now) &&
           !sg_flood_covers(&target->flood, &event->key, now);
}

/* A scanner's first probes must not widen a flood to all ports; it takes a second flood. */
static bool is_stray(const struct sg_policy *policy, struct sg_incident *victim,
                     const struct sg_event *event)
{
    if (is_beside_flood(policy, event))
        return ++victim->strays < SECOND_FLOOD_EVENTS;
    victim->strays -= victim->strays > 0;
    return false;
}

static void raise_alert(struct sg_policy *policy, struct sg_incident *incident,
                        const struct sg_event *event, const struct sg_verdict *verdict)
{
    uint64_t now_ns = event->time_ns;
    bool victim = incident->key.subject == SG_SUBJECT_VICTIM;
    struct sg_alert alert = {
        .event = event,
        .incident = sg_incident_id(&policy->incidents, &incident->key) + incident->class,
        .stage = verdict->stage,
        .confidence = verdict->confidence,
        .evidence = incident->evidence,
        .verified = incident->key.verified,
        .many_sources = victim,
        .first = !incident->alerted_ns ||
                 llabs((int64_t)(now_ns - incident->alerted_ns)) > (int64_t)QUIET_NS,
        .source = sg_prefix_of(&event->key.source, incident->key.pooled ? 64 : 128),
    };

    memcpy(alert.class, policy->class_names[incident->class], sizeof(alert.class));
    if (incident->answered_until_ns > now_ns) {
        if (!victim || !is_stray(policy, incident, event))
            sg_follow_up(policy->tables, incident, event);
        if (victim)
            incident->answered_until_ns = now_ns + SG_FLOOD_SECONDS * SG_NS_PER_SECOND;
        alert.response = incident->response;
        alert.seconds = (incident->answered_until_ns - now_ns) / SG_NS_PER_SECOND;
    } else if (sg_incident_is_proven(incident, levels_of(policy, incident))) {
        respond(policy, incident, &alert);
    }
    /* What a block stops is no evidence for the next one. */
    if (blocks_source(alert.response))
        sg_incident_clear(incident);
    if (alert.first)
        sg_explain(policy->model, event, incident->key.subject, incident->why);
    incident->alerted_ns = now_ns;
    memcpy(alert.why, incident->why, sizeof(alert.why));
    policy->handler(policy->context, &alert);
}

/* Would we have seen the subject's replies? */
static bool is_sighted(const struct sg_event *event, enum sg_subject subject)
{
    const __u32 *row = event->features;

    if (row[SG_F_SESSION])
        return event->flags & SG_EVENT_VERIFIED;
    if (event->flags & SG_EVENT_SIGHTED)
        return true;
    if (subject == SG_SUBJECT_SOURCE)
        return row[SG_F_SOURCE_ANSWERED] || row[SG_F_SOURCE_REFUSED];
    return row[SG_F_TARGET_ANSWERED] || row[SG_F_TARGET_REFUSED] || row[SG_F_REPLIED];
}

static const struct sg_incident *gather(struct sg_policy *policy, const struct sg_event *event,
                                        const struct sg_verdict *verdict, enum sg_subject subject)
{
    struct sg_incident_key key = sg_incident_key_of(event, subject);
    struct sg_incident *incident =
        sg_incidents_find(&policy->incidents, &key, event->time_ns, verdict->class != SG_BENIGN);

    if (!incident)
        return NULL;
    sg_incident_add(incident, verdict,
                    (is_sighted(event, subject) ? 0 : SG_FOOTING_BLIND) |
                        (event->key.protocol == SG_TCP ? 0 : SG_FOOTING_NOT_TCP));

    /* A block runs its time, but a flood must keep up its evidence to be renewed. */
    bool in_force = subject != SG_SUBJECT_VICTIM && incident->answered_until_ns > event->time_ns;

    if (verdict->class != SG_BENIGN &&
        (in_force || incident->evidence >= levels_of(policy, incident)->alert))
        raise_alert(policy, incident, event, verdict);
    return incident;
}

/* From now on the nets see all that the subject does, so that its clean flows count for it too. */
static void watch(struct sg_policy *policy, const struct sg_event *event, bool victim)
{
    struct sg_host *host =
        victim ? sg_tables_target(policy->tables, &event->key)
               : sg_tables_source(policy->tables, &event->key, event->flags & SG_EVENT_POOLED);
    __u32 now = sg_ticks(event->time_ns);

    if (host && victim)
        host->flood.watched_until = (now + SG_SECONDS(SG_FLOOD_SECONDS)) | 1;
    else if (host)
        host->standing.watched_until = (now + SG_SECONDS(SG_WATCH_SECONDS)) | 1;
}

/*
 * A busy source is scored thousands of times, and some of those scores run high by chance. Its
 * clean sessions therefore count in its favour, up to a limit.
 */
static float credit_of(const struct sg_policy *policy, const struct sg_event *event)
{
    const struct sg_host *source =
        sg_tables_source(policy->tables, &event->key, event->flags & SG_EVENT_POOLED);

    return source ? fminf(MOST_CREDIT, log1pf((float)source->standing.good / CREDIT_SESSIONS)) : 0;
}

/* Connections that exhaust a server are themselves the attack. */
static void end_with_flood(struct sg_policy *policy, const struct sg_event *event, bool alike)
{
    uint64_t opened_ns =
        event->time_ns - ((uint64_t)event->features[SG_F_DURATION] << SG_TICK_SHIFT);
    struct sg_incident_key key = sg_incident_key_of(event, SG_SUBJECT_SERVICE);
    const struct sg_incident *incident = sg_incidents_peek(&policy->incidents, &key);

    if (incident && incident->answered_until_ns > event->time_ns && incident->cuts_sessions &&
        !policy->tables->control->suspended &&
        opened_ns + (alike ? NOTICE_NS : BURST_NS) >= incident->began_ns)
        sg_tables_condemn(policy->tables, &event->key, event->time_ns);
}

static void consider(struct sg_policy *policy, const struct sg_event *event,
                     struct sg_verdict *verdict)
{
    static const enum sg_subject subjects[] = {[SG_VIEW_OPENING] = SG_SUBJECT_SOURCE,
                                               [SG_VIEW_SESSION] = SG_SUBJECT_SERVICE,
                                               [SG_VIEW_STREAM] = SG_SUBJECT_FLOW};
    enum sg_subject subject = subjects[sg_min(event->view, SG_VIEW_STREAM)];
    /* What one source sends beside a flood is its own doing. */
    bool flood = subject == SG_SUBJECT_SOURCE && (int)verdict->class == policy->flood_class &&
                 (sg_is_of_crowd(event) || !is_beside_flood(policy, event));

    if (event->features[SG_F_SESSION])
        end_with_flood(policy, event, (int)verdict->class == policy->flood_class);
    if (!flood && verdict->class != SG_BENIGN)
        verdict->score -= credit_of(policy, event);

    const struct sg_incident *incident =
        gather(policy, event, verdict, flood ? SG_SUBJECT_VICTIM : subject);

    if (policy->observer)
        policy->observer(policy->context, event, verdict, incident);
    if (verdict->class != SG_BENIGN)
        watch(policy, event, flood);
    /* Or the few flows in a hundred that a busy server has flagged by chance would make a flood. */
    else if (event->features[SG_F_TARGET_RECENT])
        gather(policy, event, verdict, SG_SUBJECT_VICTIM);
    if (flood && incident->answered_until_ns > event->time_ns &&
        event->features[SG_F_SOURCE_RECENT] * FLOOD_SHARE > event->features[SG_F_TARGET_RECENT] &&
        event->features[SG_F_SOURCE_FLOWS] >= 16)
        gather(policy, event, verdict, SG_SUBJECT_SOURCE);
}

void sg_policy_handle(struct sg_policy *policy, const struct sg_event *events, size_t count)
{
    struct sg_verdict verdicts[SG_CASCADE_BATCH];

    while (count) {
        size_t batch = count < SG_CASCADE_BATCH ? count : SG_CASCADE_BATCH;

        sg_cascade_judge(policy->model, policy->settings.last_stage, events, batch, verdicts);
        for (size_t i = 0; i < batch; i++)
            consider(policy, &events[i], &verdicts[i]);
        events += batch;
        count -= batch;
    }
}

static void check_reach(struct sg_policy *policy, uint64_t now_ns)
{
    struct sg_control *control = policy->tables->control;
    struct sg_census census = sg_take_census(policy->tables, MANY_CLIENTS / 10, now_ns);
    bool suspended = census.known >= MANY_CLIENTS && census.blocked * 10 >= census.known;

    policy->census_due = false;
    policy->census_ns = now_ns;
    if (suspended == control->suspended)
        return;
    control->suspended = suspended;
    sg_expire_verdicts(control);
    if (!suspended)
        return;

    struct sg_alert alert = {
        .event = &policy->last_blocked,
        .incident = now_ns,
        .class = "suspended",
        .first = true,
        .response = SG_RESPONSE_SUSPEND,
        .source = sg_prefix_of(&policy->last_blocked.key.source, 128),
    };

    policy->last_blocked.time_ns = now_ns;
    snprintf(alert.why, sizeof(alert.why),
             "automatic blocks reach %zu of %zu known clients, and are suspended until they reach "
             "less than a tenth",
             census.blocked, census.known);
    policy->handler(policy->context, &alert);
}

void sg_policy_tick(struct sg_policy *policy, uint64_t now_ns)
{
    if ((policy->census_due || policy->tables->control->suspended) &&
        now_ns - policy->census_ns >= CENSUS_NS)
        check_reach(policy, now_ns);
    if (policy->swept_ns < policy->blocks_end_ns && now_ns - policy->swept_ns >= SWEEP_NS) {
        sg_tables_sweep_blocks(policy->tables, now_ns);
        policy->swept_ns = now_ns;
    }
}

void sg_policy_review(struct sg_policy *policy, uint64_t now_ns)
{
    struct sg_tables *tables = policy->tables;

    for (__u32 i = 0; i < tables->control->sizes.blocks; i++) {
        struct sg_block *block = &tables->blocks[i];

        if (!sg_block_in_force(block, now_ns))
            continue;
        enum sg_response left = sg_reconsider(tables, &policy->settings, block->class,
                                              &block->address, SG_RESPONSE_BLOCK_SOURCE, now_ns);

        if (left == SG_RESPONSE_NONE)
            sg_tables_end_block(tables, block);
        else if (left == SG_RESPONSE_LIMIT_SOURCE)
            block->flags |= SG_BLOCK_LIMIT;
    }
    for (size_t i = 0; i < policy->incidents.count; i++) {
        struct sg_incident *incident = &policy->incidents.slots[i];

        if (incident->answered_until_ns <= now_ns || !blocks_source(incident->response))
            continue;
        incident->response =
            sg_reconsider(tables, &policy->settings, policy->class_names[incident->class],
                          &incident->key.key.source, incident->response, now_ns);
        incident->cuts_sessions &= incident->response == SG_RESPONSE_BLOCK_SERVICE;
        if (incident->response == SG_RESPONSE_NONE)
            incident->answered_until_ns = 0;
    }
}

void sg_policy_adopt(struct sg_policy *policy, struct sg_block block)
{
    if (!sg_adopt(policy->tables, &policy->settings, block))
        return;
    policy->last_blocked = (struct sg_event){.key.source = block.address};
    policy->census_due = true;
    if (block.expires_ns > policy->blocks_end_ns)
        policy->blocks_end_ns = block.expires_ns;
}

static bool is_about(const struct sg_incident *incident, const struct sg_prefix *prefix)
{
    struct sg_prefix source = sg_incident_source(incident);

    return incident->key.key.used && incident->key.subject != SG_SUBJECT_VICTIM &&
           (!prefix || sg_prefix_overlaps(prefix, &source));
}

size_t sg_policy_forget(struct sg_policy *policy, const struct sg_prefix *prefix, uint64_t now_ns)
{
    for (size_t i = 0; i < policy->incidents.count; i++)
        if (is_about(&policy->incidents.slots[i], prefix))
            policy->incidents.slots[i] = (struct sg_incident){0};
    return sg_tables_pardon(policy->tables, prefix, now_ns);
}

/* Evidence can reach a block's level before enough scores do, so that is not yet the whole way. */
static float progress_of(const struct sg_policy *policy, const struct sg_incident *incident,
                         uint64_t now_ns)
{
    const struct sg_levels *levels = levels_of(policy, incident);

    if (incident->answered_until_ns > now_ns)
        return 1;
    return fminf(sg_incident_is_proven(incident, levels) ? 1 : 0.99f,
                 sg_incident_evidence(incident, now_ns) / levels->block[incident->footing]);
}

size_t sg_policy_suspects(const struct sg_policy *policy, const struct sg_prefix *within,
                          uint64_t now_ns, struct sg_suspect *suspects, size_t room)
{
    size_t count = 0;

    for (size_t i = 0; i < policy->incidents.count; i++) {
        const struct sg_incident *incident = &policy->incidents.slots[i];

        if (!is_about(incident, within))
            continue;
        struct sg_suspect suspect = {
            .source = sg_incident_source(incident),
            .class = policy->class_names[incident->class],
            .why = incident->why,
            .evidence = sg_incident_evidence(incident, now_ns),
            .score = progress_of(policy, incident, now_ns),
            .events = incident->events,
            .verified = incident->key.verified,
        };
        size_t place = count;

        if (suspect.score < 0.01f)
            continue;
        for (count += count < room; place && suspects[place - 1].score < suspect.score; place--)
            if (place < room)
                suspects[place] = suspects[place - 1];
        if (place < room)
            suspects[place] = suspect;
    }
    return count;
}

uint64_t sg_policy_evicted(const struct sg_policy *policy)
{
    return policy->incidents.evicted;
}

const char *sg_policy_why(const struct sg_policy *policy, const struct sg_block *block)
{
    for (size_t i = 0; i < policy->incidents.count; i++) {
        const struct sg_incident *incident = &policy->incidents.slots[i];

        if (incident->answered_until_ns == block->expires_ns &&
            sg_address_equal(&incident->key.key.source, &block->address))
            return incident->why;
    }
    return "";
}
