/* A ledger's records of one kind, sorted by source, so that a prefix finds those it overlaps. */
#pragma once

#include "fleet/record.h"

enum sg_delivery {
    SG_DELIVERY_DONE,
    SG_DELIVERY_DUE, /* our own record, which the bucket may lack */
    SG_DELIVERY_UNDER_WAY,
};

struct sg_ledger_entry {
    struct sg_fleet_record record;
    enum sg_delivery delivery;
    int64_t learned_ms;
};

/* It starts zeroed. */
struct sg_shelf {
    struct sg_ledger_entry **entries;
    size_t count, capacity;
    bool lengths[129]; /* the prefix lengths that it has held */
};

/* Neighbours on a shelf. */
struct sg_span {
    size_t begin, end;
    unsigned next_length;
};

void sg_shelf_cleanup(struct sg_shelf *shelf);

/* The entry under the record's key, or NULL. An empty origin matches any. */
struct sg_ledger_entry *sg_shelf_find(const struct sg_shelf *shelf,
                                      const struct sg_fleet_record *record);

/* Adds a copy, in the place of the entry under the same key if there is one. */
void sg_shelf_put(struct sg_shelf *shelf, const struct sg_ledger_entry *entry);

/* From a zeroed span, steps through all entries that overlap the prefix. False after the last. */
bool sg_shelf_next_span(const struct sg_shelf *shelf, const struct sg_prefix *prefix,
                        struct sg_span *span);

/* Removes the span's entries that have ended by `now_ms`. Stepping may go on afterwards. */
void sg_shelf_expire(struct sg_shelf *shelf, struct sg_span span, int64_t now_ms);
