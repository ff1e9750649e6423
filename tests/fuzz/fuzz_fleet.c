/* A fleet's messages: lines of "KEY VALUE", through the parsers and into a ledger. */
#include <string.h>

#include "fleet/unsent.h"

#define NOW_MS 1800000000000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What was accepted must fit a bucket when it is published again, and must read the same. */
static void check_round_trip(const struct sg_fleet_record *record, const char *key)
{
    SG_AUTO(free) char *value = sg_fleet_encode(record);
    struct sg_fleet_record again;

    if (!value || sg_fleet_decode(key, value, strlen(value), &again) ||
        strcmp(again.why, record->why) != 0 || again.expires_ms != record->expires_ms)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SG_AUTO(sg_ledger) struct sg_ledger *ledger = sg_ledger_new("a", &sg_default_fleet_limits);
    SG_AUTO(free) char *text = memcpy(sg_alloc(size + 1, 1), data, size);

    sg_unsent_restore(ledger, text, NOW_MS);
    for (char *rest = text, *value; (value = strsep(&rest, "\n"));) {
        const char *key = strsep(&value, " ");
        struct sg_fleet_record record;
        struct sg_fleet_health health;

        if (!value)
            continue;
        sg_fleet_decode_health(key, value, strlen(value), &health);
        if (sg_fleet_decode(key, value, strlen(value), &record))
            continue;
        check_round_trip(&record, key);
        sg_ledger_take(ledger, &record, NOW_MS);
    }
    sg_ledger_sweep(ledger, NOW_MS + 600000);
    return 0;
}
