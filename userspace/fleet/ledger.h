/*
 * A gateway's copy of what the fleet knows, in bounded memory. Below its limits, the content
 * depends only on which records it was given, and not on their order or on repeats. So gateways
 * agree once they have seen the same records, and nothing that was lifted can come back.
 */
#pragma once

#include "base/memory.h"
#include "fleet/limits.h"
#include "fleet/shelf.h"

/* For each kind of automatic record: half of the kernel's default table of blocks. */
#define SG_LEDGER_AUTOMATIC_MAX 32768
/* For each kind of operator's record. Longer lists belong in list files. */
#define SG_LEDGER_OPERATOR_MAX 16384

struct sg_ledger {
    struct sg_fleet_limits limits;
    char name[SG_FLEET_NAME_SIZE]; /* this gateway's */
    struct sg_shelf shelves[SG_FLEET_KIND_COUNT];
    json_t *rates; /* how many records each origin has dated in each minute, by kind */
    int64_t swept_minute;
    uint64_t voided, own_voided; /* records so far, and this gateway's automatic ones */
};

struct sg_ledger *sg_ledger_new(const char *name, const struct sg_fleet_limits *limits);
void sg_ledger_free(struct sg_ledger *ledger);
SG_DEFINE_AUTO(sg_ledger)

/*
 * Adds a record, with its time cut to the cap, or says why not. A lift that finds no room still
 * voids what is there. A refusal leaves a message.
 */
enum sg_fleet_outcome sg_ledger_take(struct sg_ledger *ledger, struct sg_fleet_record *record,
                                     int64_t now_ms);

/* How many more records of a kind this gateway may date `now_ms`. */
size_t sg_ledger_room(const struct sg_ledger *ledger, enum sg_fleet_kind kind, int64_t now_ms);

/* Whether, dates aside, the record would void one in the ledger or be voided by one. */
bool sg_ledger_opposes(const struct sg_ledger *ledger, const struct sg_fleet_record *record);

/*
 * Makes it this gateway's record, dated `now_ms` or just after the known records that it
 * contradicts. What was decided later thus wins, even if the gateways' clocks differ.
 */
void sg_ledger_sign(const struct sg_ledger *ledger, struct sg_fleet_record *record, int64_t now_ms);

/* The entry under the record's key, or NULL. An empty origin matches any. */
struct sg_ledger_entry *sg_ledger_find(const struct sg_ledger *ledger,
                                       const struct sg_fleet_record *record);

/* Forgets what has expired. */
void sg_ledger_sweep(struct sg_ledger *ledger, int64_t now_ms);
