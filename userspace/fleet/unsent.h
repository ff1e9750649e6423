/*
 * An operator's records that the fleet has not confirmed. Only this gateway has them, so they are
 * carried over a restart and into a new ledger.
 */
#pragma once

#include "fleet/ledger.h"

/* As the lines of daemon/manual.h, with "KIND SINCE_MS EXPIRES_MS WHY" for a comment. To be freed.
 */
char *sg_unsent_text(const struct sg_ledger *ledger);

/* Enters such lines as the ledger's own records, due for delivery. Skips any that are damaged. */
void sg_unsent_restore(struct sg_ledger *ledger, const char *text, int64_t now_ms);
