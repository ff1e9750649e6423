#include "fleet/ledger.h"

#include <string.h>

#include "base/error.h"
#include "config/prefixes.h"

#define MINUTE_MS 60000
/* A thousand gateways that each report two kinds in every minute of an hour. */
#define RATES_MAX 131072
#define RATE_KEY_SIZE (SG_FLEET_NAME_SIZE + 32)

struct sg_ledger *sg_ledger_new(const char *name, const struct sg_fleet_limits *limits)
{
    struct sg_ledger *ledger = sg_alloc(1, sizeof(*ledger));

    ledger->limits = *limits;
    ledger->rates = json_object();
    snprintf(ledger->name, sizeof(ledger->name), "%s", name);
    return ledger;
}

void sg_ledger_free(struct sg_ledger *ledger)
{
    for (size_t kind = 0; kind < SG_FLEET_KIND_COUNT; kind++)
        sg_shelf_cleanup(&ledger->shelves[kind]);
    json_decref(ledger->rates);
    free(ledger);
}

struct sg_ledger_entry *sg_ledger_find(const struct sg_ledger *ledger,
                                       const struct sg_fleet_record *record)
{
    return sg_shelf_find(&ledger->shelves[record->kind], record);
}

static bool kind_undoes(enum sg_fleet_kind lift, enum sg_fleet_kind kind)
{
    return sg_fleet_voids(lift) &&
           (lift == SG_FLEET_DISALLOW ? kind == SG_FLEET_ALLOW : kind <= SG_FLEET_DENY);
}

/* As on one gateway: an address lifts the automatic block of its /64, but no operator's network. */
static bool reaches(const struct sg_fleet_record *lift, const struct sg_fleet_record *record)
{
    return sg_fleet_is_automatic(record->kind) ? sg_prefix_overlaps(&lift->source, &record->source)
                                               : sg_prefix_covers(&lift->source, &record->source);
}

/* The date of the latest entry that the record would undo or be undone by; -1 if there is none. */
static int64_t latest_opponent(const struct sg_ledger *ledger, const struct sg_fleet_record *record)
{
    int64_t latest = -1;

    for (enum sg_fleet_kind kind = 0; kind < SG_FLEET_KIND_COUNT; kind++) {
        const struct sg_shelf *shelf = &ledger->shelves[kind];
        bool undoes = kind_undoes(record->kind, kind);

        if (!undoes && !kind_undoes(kind, record->kind))
            continue;
        for (struct sg_span span = {0}; sg_shelf_next_span(shelf, &record->source, &span);) {
            for (size_t i = span.begin; i < span.end; i++) {
                const struct sg_fleet_record *other = &shelf->entries[i]->record;

                if (other->since_ms > latest &&
                    (undoes ? reaches(record, other) : reaches(other, record)))
                    latest = other->since_ms;
            }
        }
    }
    return latest;
}

bool sg_ledger_opposes(const struct sg_ledger *ledger, const struct sg_fleet_record *record)
{
    return latest_opponent(ledger, record) >= 0;
}

void sg_ledger_sign(const struct sg_ledger *ledger, struct sg_fleet_record *record, int64_t now_ms)
{
    memcpy(record->origin, ledger->name, sizeof(record->origin));
    const struct sg_ledger_entry *earlier = sg_ledger_find(ledger, record);
    int64_t latest = latest_opponent(ledger, record);

    if (earlier && earlier->record.since_ms > latest)
        latest = earlier->record.since_ms;
    record->since_ms = now_ms > latest ? now_ms : latest + 1;
}

static void void_entries(struct sg_ledger *ledger, struct sg_shelf *shelf,
                         const struct sg_fleet_record *lift)
{
    for (struct sg_span span = {0}; sg_shelf_next_span(shelf, &lift->source, &span);) {
        for (size_t i = span.begin; i < span.end; i++) {
            struct sg_fleet_record *record = &shelf->entries[i]->record;

            if (record->since_ms > lift->since_ms || !reaches(lift, record))
                continue;
            record->expires_ms = 0;
            ledger->voided++;
            ledger->own_voided +=
                sg_fleet_is_automatic(record->kind) && !strcmp(record->origin, ledger->name);
        }
        sg_shelf_expire(shelf, span, 0);
    }
}

/*
 * Rates count by the records' own dates, so that catching up on an hour is not taken for a burst.
 */
static void rate_key(const char *origin, enum sg_fleet_kind kind, int64_t since_ms,
                     char key[RATE_KEY_SIZE])
{
    snprintf(key, RATE_KEY_SIZE, "%d %lld %s", kind, (long long)(since_ms / MINUTE_MS), origin);
}

static size_t rate_left(const struct sg_ledger *ledger, enum sg_fleet_kind kind, const char *key)
{
    const struct sg_fleet_limits *limits = &ledger->limits;

    if (sg_fleet_voids(kind))
        return SIZE_MAX;
    return (sg_fleet_is_automatic(kind) ? limits->block_rate : limits->list_rate) -
           (size_t)json_integer_value(json_object_get(ledger->rates, key));
}

static size_t shelf_left(const struct sg_ledger *ledger, enum sg_fleet_kind kind)
{
    return (sg_fleet_is_automatic(kind) ? SG_LEDGER_AUTOMATIC_MAX : SG_LEDGER_OPERATOR_MAX) -
           ledger->shelves[kind].count;
}

size_t sg_ledger_room(const struct sg_ledger *ledger, enum sg_fleet_kind kind, int64_t now_ms)
{
    char key[RATE_KEY_SIZE];

    rate_key(ledger->name, kind, now_ms, key);
    size_t by_rate = rate_left(ledger, kind, key), by_size = shelf_left(ledger, kind);

    return by_rate < by_size ? by_rate : by_size;
}

static enum sg_fleet_outcome spend(struct sg_ledger *ledger, const struct sg_fleet_record *record,
                                   bool new_key)
{
    char key[RATE_KEY_SIZE];

    rate_key(record->origin, record->kind, record->since_ms, key);
    json_t *spent = json_object_get(ledger->rates, key);
    bool counted = !sg_fleet_voids(record->kind);

    if (!rate_left(ledger, record->kind, key)) {
        sg_error_set("too many records in one minute; see `max_block_rate` and `max_list_rate` "
                     "under [fleet]");
        return SG_FLEET_TOO_FAST;
    }
    if ((new_key && !shelf_left(ledger, record->kind)) ||
        (counted && !spent && json_object_size(ledger->rates) >= RATES_MAX)) {
        sg_error_set("no room for more records of this kind; lift some, or shorten their time");
        return SG_FLEET_NO_ROOM;
    }
    if (counted)
        json_object_set_new(ledger->rates, key, json_integer(json_integer_value(spent) + 1));
    return SG_FLEET_ACCEPTED;
}

enum sg_fleet_outcome sg_ledger_take(struct sg_ledger *ledger, struct sg_fleet_record *record,
                                     int64_t now_ms)
{
    enum sg_fleet_outcome outcome = sg_fleet_admit(&ledger->limits, record, now_ms);
    struct sg_ledger_entry *entry = sg_ledger_find(ledger, record);

    /* A bucket holds one value a key, so an expired renewal is all that a late reader sees. */
    if (outcome == SG_FLEET_EXPIRED && entry && entry->record.since_ms < record->since_ms)
        entry->record = *record;
    if (outcome != SG_FLEET_ACCEPTED)
        return outcome;
    if ((entry && entry->record.since_ms >= record->since_ms) ||
        (record->kind == SG_FLEET_PARDON && strcmp(record->origin, ledger->name) != 0))
        return SG_FLEET_KNOWN;
    if (!sg_fleet_voids(record->kind) && latest_opponent(ledger, record) >= record->since_ms)
        return SG_FLEET_VOID;
    for (enum sg_fleet_kind kind = 0; kind < SG_FLEET_KIND_COUNT; kind++)
        if (kind_undoes(record->kind, kind))
            void_entries(ledger, &ledger->shelves[kind], record);
    outcome = spend(ledger, record, !entry);
    if (outcome == SG_FLEET_ACCEPTED)
        sg_shelf_put(&ledger->shelves[record->kind],
                     &(struct sg_ledger_entry){*record, SG_DELIVERY_DONE, now_ms});
    return outcome;
}

void sg_ledger_sweep(struct sg_ledger *ledger, int64_t now_ms)
{
    for (size_t kind = 0; kind < SG_FLEET_KIND_COUNT; kind++)
        sg_shelf_expire(&ledger->shelves[kind],
                        (struct sg_span){.end = ledger->shelves[kind].count}, now_ms);
    if (now_ms / MINUTE_MS == ledger->swept_minute)
        return;
    int64_t oldest = (now_ms - 1000LL * ledger->limits.block_seconds) / MINUTE_MS;
    const char *key;
    json_t *count;
    void *next;

    ledger->swept_minute = now_ms / MINUTE_MS;
    json_object_foreach_safe (ledger->rates, next, key, count) {
        if (strtoll(strchr(key, ' '), NULL, 10) < oldest)
            json_object_del(ledger->rates, key);
    }
}
