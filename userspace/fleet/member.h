/*
 * A gateway as a member of a fleet: what it tells the others, and what it does on their word. No
 * call waits for the network.
 */
#pragma once

#include "fleet/enforce.h"
#include "fleet/uplink.h"

/* A roster with more gateways than this is cut short. */
#define SG_FLEET_GATEWAYS_MAX 10000

struct sg_member {
    struct sg_fleet_settings settings;
    json_t *secrets;
    struct sg_enforcer gateway;
    struct sg_ledger *ledger;
    struct sg_uplink uplink;
    struct sg_prefixes pardons; /* sources whose evidence is still to be forgotten */

    bool online;
    bool informed;                      /* it has caught up once, so the ledger is whole */
    bool lists_changed, unsent_changed; /* the owner clears them */
    bool backlog;                       /* some of its own records are due */
    unsigned under_way;                 /* records that the uplink has not answered for */
    int64_t clock_gap_ms;               /* between the wall clock and the steady one */
    json_t *roster;                     /* while it arrives */
    bool roster_whole, roster_failed;   /* the owner takes the roster, and clears these */

    char *server, *fault, *last_refusal;
    uint64_t received[SG_FLEET_OUTCOME_COUNT];
    uint64_t denied, connections, published, withheld, alerts_published, alerts_lost;
};

int sg_member_new(const struct sg_fleet_settings *settings, json_t *secrets,
                  const struct sg_enforcer *gateway, struct sg_member **out);

/* Blocks that it has placed stay. */
void sg_member_free(struct sg_member *member);

/* Connects anew if anything differs, and starts a new ledger if that must. Or changes nothing. */
int sg_member_update(struct sg_member *member, const struct sg_fleet_settings *settings,
                     json_t *secrets);

/* Takes back what sg_unsent_text() gave. */
void sg_member_restore(struct sg_member *member, const char *unsent);

/* Takes what the uplink has brought, for about two milliseconds at most. */
void sg_member_run(struct sg_member *member);

/* Once a second. */
void sg_member_tick(struct sg_member *member);

/*
 * Shares the block that an alert tells of, if it does. It cuts the source off elsewhere only if it
 * rests on a handshake, is no mere rate limit, and is `enforced` here.
 */
void sg_member_alert(struct sg_member *member, const struct sg_alert *alert, bool enforced);

/* Offers a line of the EVE log to the stream, which takes only alerts. */
void sg_member_log(struct sg_member *member, const char *line, size_t size);

/* An operator's word. */
struct sg_decree {
    enum sg_fleet_kind kind;
    const struct sg_prefixes *prefixes;
    uint32_t seconds; /* 0: as long as the fleet lets it */
    const char *comment;
};

/* Fails unless the whole decree can be shared. */
int sg_member_check(const struct sg_member *member, const struct sg_decree *decree);

struct sg_decree_result {
    uint64_t voided, outlasted; /* records that it undid; its own earlier ones that stay */
};

/* Enters it in the ledger. Touches no table. */
struct sg_decree_result sg_member_decree(struct sg_member *member, const struct sg_decree *decree);
