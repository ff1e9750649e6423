#include "fleet/member.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "fleet/unsent.h"

#define NS_PER_MS 1000000
/* The kernel's events wait meanwhile. */
#define TURN_NS (2ULL * NS_PER_MS)
/* Well within what the uplink's socket holds, so that there is room for a report too. */
#define UNDER_WAY_MAX 64
/* Each reads all tables, which takes some milliseconds. */
#define PARDONS_A_TICK 4
/* A longer list, unblocked during an outage, would fill the ledger to no purpose. */
#define BLIND_PARDONS_MAX 100

static int64_t clock_gap_ms(void)
{
    return sg_fleet_now() - (int64_t)(sg_clock_ns(CLOCK_BOOTTIME) / NS_PER_MS);
}

static void replace(char **text, char *new_text)
{
    free(*text);
    *text = new_text;
}

int sg_member_new(const struct sg_fleet_settings *settings, json_t *secrets,
                  const struct sg_enforcer *gateway, struct sg_member **out)
{
    struct sg_member *member = sg_alloc(1, sizeof(*member));

    member->gateway = *gateway;
    member->uplink = (struct sg_uplink){-1, -1};
    member->clock_gap_ms = clock_gap_ms();
    int result = sg_member_update(member, settings, secrets);

    if (result)
        sg_member_free(member);
    else
        *out = member;
    return result;
}

void sg_member_free(struct sg_member *member)
{
    sg_uplink_stop(&member->uplink);
    sg_ledger_cleanup(&member->ledger);
    sg_prefixes_cleanup(&member->pardons);
    json_decref(member->secrets);
    json_decref(member->roster);
    free(member->server);
    free(member->fault);
    free(member->last_refusal);
    free(member);
}

/* Settings start zeroed, their padding too. */
static bool same_bytes(const void *a, const void *b, size_t size)
{
    return !memcmp(a, b, size);
}

void sg_member_restore(struct sg_member *member, const char *unsent)
{
    sg_unsent_restore(member->ledger, unsent, sg_fleet_now());
    member->backlog = true;
}

int sg_member_update(struct sg_member *member, const struct sg_fleet_settings *settings,
                     json_t *secrets)
{
    const struct sg_fleet_settings *old = &member->settings;
    struct sg_uplink uplink;

    if (same_bytes(old, settings, sizeof(*old)) && json_equal(member->secrets, secrets))
        return 0;
    int result = sg_uplink_start(settings, secrets, &uplink);

    if (result)
        return result;
    if (strcmp(old->name, settings->name) != 0 || strcmp(old->bucket, settings->bucket) != 0 ||
        !same_bytes(&old->limits, &settings->limits, sizeof(old->limits))) {
        SG_AUTO(free) char *unsent = member->ledger ? sg_unsent_text(member->ledger) : NULL;

        if (member->ledger)
            sg_enforce_nothing(&member->gateway);
        sg_ledger_cleanup(&member->ledger);
        member->ledger = sg_ledger_new(settings->name, &settings->limits);
        member->informed = false;
        sg_member_restore(member, unsent ?: "");
    }
    sg_uplink_stop(&member->uplink);
    json_decref(member->secrets);
    member->uplink = uplink;
    member->settings = *settings;
    member->secrets = json_incref(secrets);
    member->online = false;
    member->under_way = 0;
    replace(&member->fault, NULL);
    return 0;
}

static void deliver(struct sg_member *member, struct sg_ledger_entry *entry)
{
    bool sent =
        member->online && member->under_way < UNDER_WAY_MAX &&
        sg_uplink_send(&member->uplink,
                       &(struct sg_uplink_message){SG_UPLINK_RECORD, .record = entry->record});

    entry->delivery = sent ? SG_DELIVERY_UNDER_WAY : SG_DELIVERY_DUE;
    member->under_way += sent;
    member->backlog |= !sent;
}

/* Lifts go first. */
static void deliver_backlog(struct sg_member *member)
{
    if (!member->backlog || !member->online || member->under_way)
        return;
    member->backlog = false;
    for (size_t kind = SG_FLEET_KIND_COUNT; kind--;) {
        const struct sg_shelf *shelf = &member->ledger->shelves[kind];

        for (size_t i = 0; i < shelf->count && !member->backlog; i++)
            if (shelf->entries[i]->delivery == SG_DELIVERY_DUE)
                deliver(member, shelf->entries[i]);
    }
}

/* Each of its own records is due again, unless it turns up in the reading that follows. */
static void doubt_deliveries(struct sg_member *member)
{
    for (size_t kind = 0; kind < SG_FLEET_KIND_COUNT; kind++) {
        const struct sg_shelf *shelf = &member->ledger->shelves[kind];

        for (size_t i = 0; i < shelf->count; i++)
            if (!strcmp(shelf->entries[i]->record.origin, member->settings.name))
                shelf->entries[i]->delivery = SG_DELIVERY_DUE;
    }
    member->backlog = true;
    member->online = false;
}

static void settle_delivery(struct sg_member *member, const struct sg_fleet_record *record,
                            bool stored)
{
    struct sg_ledger_entry *entry = sg_ledger_find(member->ledger, record);

    if (!entry || entry->record.since_ms != record->since_ms)
        return;
    member->unsent_changed |=
        stored && entry->delivery != SG_DELIVERY_DONE && !sg_fleet_is_automatic(record->kind);
    entry->delivery = stored ? SG_DELIVERY_DONE : SG_DELIVERY_DUE;
    member->backlog |= !stored;
}

static void receive(struct sg_member *member, struct sg_fleet_record *record)
{
    struct sg_ledger *ledger = member->ledger;
    uint64_t voided = ledger->voided, own_voided = ledger->own_voided;
    int64_t now_ms = sg_fleet_now();
    enum sg_fleet_outcome outcome = sg_ledger_take(ledger, record, now_ms);
    bool accepted = outcome == SG_FLEET_ACCEPTED;

    member->received[outcome]++;
    if (sg_fleet_refused(outcome))
        replace(&member->last_refusal,
                sg_format("from %s: %s", record->origin, sg_error_message()));
    if (outcome == SG_FLEET_KNOWN)
        settle_delivery(member, record, true);
    if (sg_fleet_is_automatic(record->kind)) {
        if (accepted)
            sg_enforce(&member->gateway, record, now_ms);
        return;
    }
    member->lists_changed |=
        sg_fleet_voids(record->kind) ? ledger->voided != voided : !sg_fleet_refused(outcome);
    if ((record->kind == SG_FLEET_LIFT || record->kind == SG_FLEET_PARDON) &&
        (accepted || outcome == SG_FLEET_NO_ROOM))
        sg_enforce_lift(&member->gateway, ledger, record, ledger->own_voided != own_voided,
                        &member->pardons);
}

static void go_online(struct sg_member *member, const char *server)
{
    if (member->fault || !member->connections)
        sg_note("fleet: in step, through %s", server);
    replace(&member->server, sg_format("%s", server));
    replace(&member->fault, NULL);
    member->lists_changed |= !member->informed;
    member->unsent_changed = true;
    member->online = member->informed = true;
    member->connections++;
}

static void go_offline(struct sg_member *member, const char *fault)
{
    if (!member->fault)
        sg_note("fleet: %s; local protection goes on", fault);
    replace(&member->fault, sg_format("%s", fault));
    member->online = false;
}

static void add_to_roster(struct sg_member *member, const struct sg_fleet_health *health)
{
    int64_t silent_ms = sg_fleet_now() - health->stored_ms;
    const char *state = silent_ms > 3000LL * SG_FLEET_BEAT_SECONDS ? "silent"
                        : *health->warning                         ? "warning"
                                                                   : "ok";

    if (json_object_size(member->roster) < SG_FLEET_GATEWAYS_MAX)
        json_object_set_new(
            member->roster, health->name,
            json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:I, s:I, s:I}", "name", health->name,
                      "health", state, "warning", health->warning, "mode", health->mode, "model",
                      health->model, "version", health->version, "blocks",
                      (json_int_t)health->blocks, "silent_seconds",
                      (json_int_t)(silent_ms > 0 ? silent_ms / 1000 : 0), "clock_offset_ms",
                      (json_int_t)(health->sent_ms - health->stored_ms)));
}

static void take(struct sg_member *member, struct sg_uplink_message *message)
{
    switch (message->type) {
    case SG_UPLINK_RECORD:
        receive(member, &message->record);
        break;
    case SG_UPLINK_STORED:
    case SG_UPLINK_UNSENT:
        member->under_way--;
        member->published += message->type == SG_UPLINK_STORED;
        settle_delivery(member, &message->record, message->type == SG_UPLINK_STORED);
        break;
    case SG_UPLINK_HEALTH:
        add_to_roster(member, &message->health);
        break;
    case SG_UPLINK_ROSTER:
        member->roster_whole = !*message->text;
        member->roster_failed = *message->text;
        break;
    case SG_UPLINK_AFRESH:
        doubt_deliveries(member);
        break;
    case SG_UPLINK_ALERT_STORED:
        member->alerts_published++;
        break;
    case SG_UPLINK_MALFORMED:
        member->received[SG_FLEET_MALFORMED]++;
        replace(&member->last_refusal, sg_format("%s", message->text));
        break;
    case SG_UPLINK_ONLINE:
        go_online(member, message->text);
        break;
    case SG_UPLINK_DENIED:
    case SG_UPLINK_OFFLINE:
        member->denied += message->type == SG_UPLINK_DENIED;
        go_offline(member, message->text);
        break;
    }
}

static void pardon_next(struct sg_member *member)
{
    if (member->pardons.count)
        sg_enforce_pardon(&member->gateway, member->ledger,
                          &member->pardons.items[--member->pardons.count]);
}

void sg_member_run(struct sg_member *member)
{
    uint64_t end_ns = sg_clock_ns(CLOCK_MONOTONIC) + TURN_NS;
    bool pardoning = member->pardons.count;
    struct sg_uplink_message message;

    while (sg_uplink_receive(&member->uplink, &message)) {
        take(member, &message);
        if (sg_clock_ns(CLOCK_MONOTONIC) > end_ns)
            break;
    }
    if (!pardoning)
        pardon_next(member);
    deliver_backlog(member);
}

/* What was refused by the old time may hold by the new: many gateways boot in 1970. */
static void follow_clock(struct sg_member *member)
{
    int64_t gap_ms = clock_gap_ms();

    if (llabs(gap_ms - member->clock_gap_ms) > SG_FLEET_SKEW_MS &&
        sg_uplink_send(&member->uplink, &(struct sg_uplink_message){.type = SG_UPLINK_AFRESH}))
        member->clock_gap_ms = gap_ms;
}

void sg_member_tick(struct sg_member *member)
{
    follow_clock(member);
    sg_ledger_sweep(member->ledger, sg_fleet_now());
    sg_enforce_suspicion(&member->gateway, member->ledger);
    for (size_t i = 0; i < PARDONS_A_TICK; i++)
        pardon_next(member);
    deliver_backlog(member);
}

static void share(struct sg_member *member, struct sg_fleet_record *record, int64_t since_ms,
                  uint32_t seconds)
{
    sg_ledger_sign(member->ledger, record, since_ms);
    record->expires_ms = seconds ? since_ms + 1000LL * seconds : SG_FLEET_NEVER;
    if (sg_ledger_take(member->ledger, record, sg_fleet_now()) == SG_FLEET_ACCEPTED)
        deliver(member, sg_ledger_find(member->ledger, record));
    else
        member->withheld++;
}

void sg_member_alert(struct sg_member *member, const struct sg_alert *alert, bool enforced)
{
    const struct sg_event *event = alert->event;
    bool service = alert->response == SG_RESPONSE_BLOCK_SERVICE;
    bool blocks = service || alert->response == SG_RESPONSE_BLOCK_SOURCE;

    if (!alert->first || !alert->seconds ||
        !(blocks || alert->response == SG_RESPONSE_LIMIT_SOURCE))
        return;
    int64_t age_ms = (int64_t)(member->gateway.now_ns() - event->time_ns) / NS_PER_MS;
    struct sg_fleet_record record = {
        .kind = blocks && alert->verified && enforced ? SG_FLEET_BLOCK : SG_FLEET_SUSPECT,
        .source = alert->source,
        .protocol = service ? event->key.protocol : 0,
        .port = service ? event->key.destination_port : 0,
    };

    memcpy(record.class, alert->class, sizeof(record.class));
    sg_fleet_copy_text(record.why, sizeof(record.why), alert->why);
    share(member, &record, sg_fleet_now() - age_ms, alert->seconds);
}

/* A quotation mark inside a JSON string is escaped, so no other record can hold this text. */
void sg_member_log(struct sg_member *member, const char *line, size_t size)
{
    static const char mark[] = "\"event_type\":\"alert\"";

    if (member->settings.publish_alerts && memmem(line, size, mark, strlen(mark)))
        member->alerts_lost += !sg_uplink_send_alert(&member->uplink, line, size - 1);
}

int sg_member_check(const struct sg_member *member, const struct sg_decree *decree)
{
    int64_t now_ms = sg_fleet_now();
    size_t room = sg_ledger_room(member->ledger, decree->kind, now_ms);

    if (!member->informed)
        return sg_fail(ENOTCONN,
                       "this gateway has not yet reached the fleet (%s); try again, or leave out "
                       "--fleet",
                       member->fault ?: "it is connecting");
    if (decree->prefixes->count > room)
        return sg_fail(E2BIG,
                       "the fleet takes only %zu more such entries now; see `max_list_rate` under "
                       "[fleet], or use a list file",
                       room);
    for (size_t i = 0; i < decree->prefixes->count; i++) {
        struct sg_fleet_record record = {
            .kind = decree->kind, .source = decree->prefixes->items[i], .since_ms = now_ms};

        if (sg_fleet_refused(sg_fleet_admit(&member->settings.limits, &record, now_ms)))
            return -EPERM;
    }
    return 0;
}

/* Whether this gateway has listed the record's source already, and for longer than `seconds`. */
static bool is_outlasted(const struct sg_ledger *ledger, struct sg_fleet_record record,
                         uint32_t seconds, int64_t now_ms)
{
    memcpy(record.origin, ledger->name, sizeof(record.origin));
    const struct sg_ledger_entry *earlier = sg_ledger_find(ledger, &record);

    return seconds && !sg_fleet_voids(record.kind) && earlier &&
           earlier->record.expires_ms > now_ms + 1000LL * seconds;
}

struct sg_decree_result sg_member_decree(struct sg_member *member, const struct sg_decree *decree)
{
    uint64_t voided = member->ledger->voided, outlasted = 0;
    bool blind = !member->online && decree->prefixes->count <= BLIND_PARDONS_MAX;
    int64_t now_ms = sg_fleet_now();

    for (size_t i = 0; i < decree->prefixes->count; i++) {
        struct sg_fleet_record record = {.kind = decree->kind,
                                         .source = decree->prefixes->items[i]};

        /* A pardon is kept only to stop a block from coming back, which may be unknown yet. */
        if (record.kind == SG_FLEET_PARDON && !blind && !sg_ledger_opposes(member->ledger, &record))
            continue;
        if (is_outlasted(member->ledger, record, decree->seconds, now_ms)) {
            outlasted++;
            continue;
        }
        sg_fleet_copy_text(record.why, sizeof(record.why), decree->comment);
        share(member, &record, now_ms, sg_fleet_voids(record.kind) ? 0 : decree->seconds);
    }
    member->lists_changed = member->unsent_changed = true;
    return (struct sg_decree_result){member->ledger->voided - voided, outlasted};
}
