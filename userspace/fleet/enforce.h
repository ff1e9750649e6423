/* Brings the fleet's automatic records into the data path's tables, under the local rules. */
#pragma once

#include "cascade/policy.h"
#include "config/prefixes.h"
#include "fleet/ledger.h"

/* The gateway that a fleet's member acts on. It is borrowed. */
struct sg_enforcer {
    struct sg_tables *tables;
    struct sg_policy *policy;
    uint64_t (*now_ns)(void); /* the data path's clock */
};

/* Places a block if the local rules let it, or else has the nets watch its source. */
void sg_enforce(const struct sg_enforcer *gateway, const struct sg_fleet_record *record,
                int64_t now_ms);

/* Places the peers' blocks again, which a change of the local rules may now let in. */
void sg_enforce_peers(const struct sg_enforcer *gateway, const struct sg_ledger *ledger);

/* Keeps the nets on each source of the ledger, also those that turn up later. Once a second. */
void sg_enforce_suspicion(const struct sg_enforcer *gateway, const struct sg_ledger *ledger);

/*
 * Ends the blocks that a lift voids, once the ledger has taken it. `own` says that it voided a
 * record of this gateway. Appends the sources whose evidence is still to be forgotten.
 */
void sg_enforce_lift(const struct sg_enforcer *gateway, const struct sg_ledger *ledger,
                     const struct sg_fleet_record *lift, bool own, struct sg_prefixes *pardons);

/* Forgets the evidence against a source, and keeps its newer blocks. Reads all tables, so slow. */
void sg_enforce_pardon(const struct sg_enforcer *gateway, const struct sg_ledger *ledger,
                       const struct sg_prefix *source);

/* Ends every block that rests on the fleet's word. */
void sg_enforce_nothing(const struct sg_enforcer *gateway);
