#include "fleet/shelf.h"

#include <string.h>

#include "base/memory.h"
#include "config/prefixes.h"

#define SLOT sizeof(struct sg_ledger_entry *)

void sg_shelf_cleanup(struct sg_shelf *shelf)
{
    for (size_t i = 0; i < shelf->count; i++)
        free(shelf->entries[i]);
    free(shelf->entries);
}

static int compare_keys(const struct sg_fleet_record *wanted, const struct sg_fleet_record *held)
{
    return sg_prefix_compare(&wanted->source, &held->source)
               ?: wanted->protocol - held->protocol
               ?: wanted->port - held->port
               ?: (*wanted->origin ? strcmp(wanted->origin, held->origin) : 0);
}

static size_t count_before(const struct sg_shelf *shelf, const struct sg_fleet_record *record)
{
    size_t before = 0;

    for (size_t left = shelf->count; left;) {
        size_t half = left / 2;
        bool later = compare_keys(record, &shelf->entries[before + half]->record) > 0;

        before += later ? half + 1 : 0;
        left = later ? left - half - 1 : half;
    }
    return before;
}

struct sg_ledger_entry *sg_shelf_find(const struct sg_shelf *shelf,
                                      const struct sg_fleet_record *record)
{
    size_t place = count_before(shelf, record);

    return place < shelf->count && !compare_keys(record, &shelf->entries[place]->record)
               ? shelf->entries[place]
               : NULL;
}

void sg_shelf_put(struct sg_shelf *shelf, const struct sg_ledger_entry *entry)
{
    struct sg_ledger_entry *held = sg_shelf_find(shelf, &entry->record);

    if (!held) {
        size_t place = count_before(shelf, &entry->record);

        shelf->entries = sg_grow(shelf->entries, &shelf->capacity, shelf->count + 1, SLOT);
        memmove(shelf->entries + place + 1, shelf->entries + place,
                (shelf->count++ - place) * SLOT);
        held = shelf->entries[place] = sg_alloc(1, sizeof(*held));
        shelf->lengths[entry->record.source.length] = true;
    }
    *held = *entry;
}

/* Each wider prefix around it is one span, and all that lies within it is the last. */
bool sg_shelf_next_span(const struct sg_shelf *shelf, const struct sg_prefix *prefix,
                        struct sg_span *span)
{
    unsigned length = span->next_length ?: sg_prefix_shortest(prefix);

    while (length < prefix->length && !shelf->lengths[length])
        length++;
    if (length > prefix->length)
        return false;
    struct sg_fleet_record first = {.source = sg_prefix_of(&prefix->address, length)};

    span->next_length = length + 1;
    span->begin = count_before(shelf, &first);
    for (span->end = span->begin; span->end < shelf->count; span->end++) {
        const struct sg_prefix *source = &shelf->entries[span->end]->record.source;

        if (!sg_prefix_covers(&first.source, source) ||
            (length < prefix->length && source->length != length))
            break;
    }
    return true;
}

void sg_shelf_expire(struct sg_shelf *shelf, struct sg_span span, int64_t now_ms)
{
    size_t kept = span.begin;

    for (size_t i = span.begin; i < span.end; i++) {
        if (shelf->entries[i]->record.expires_ms > now_ms)
            shelf->entries[kept++] = shelf->entries[i];
        else
            free(shelf->entries[i]);
    }
    if (kept == span.end)
        return;
    memmove(shelf->entries + kept, shelf->entries + span.end, (shelf->count - span.end) * SLOT);
    shelf->count -= span.end - kept;
}
