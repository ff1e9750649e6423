/* What a member of a fleet says about itself and its ledger. */
#pragma once

#include "fleet/member.h"

/* Its state and counters, for `status`. Adds what is amiss to `warnings`. */
json_t *sg_member_describe(const struct sg_member *member, json_t *warnings);

/* Publishes its health, taken from the daemon's `status`. */
void sg_member_report(const struct sg_member *member, const json_t *status);

/* Gives an adopted block's description in `blocks` its origin and reason. */
void sg_member_explain(const struct sg_member *member, const struct sg_block *block,
                       json_t *description);

/* The operators' blocks or allowlist, as the lines of daemon/manual.h. The caller frees it. */
char *sg_member_list(const struct sg_member *member, enum sg_fleet_kind kind);
