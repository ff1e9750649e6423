#include "fleet/unsent.h"

#include <inttypes.h>
#include <string.h>

char *sg_unsent_text(const struct sg_ledger *ledger)
{
    char *text, address[SG_ADDRESS_TEXT];
    size_t size;
    FILE *lines = sg_memory_stream(&text, &size);

    for (enum sg_fleet_kind kind = SG_FLEET_DENY; kind < SG_FLEET_KIND_COUNT; kind++) {
        for (size_t i = 0; i < ledger->shelves[kind].count; i++) {
            const struct sg_ledger_entry *entry = ledger->shelves[kind].entries[i];
            const struct sg_fleet_record *record = &entry->record;

            if (entry->delivery != SG_DELIVERY_DONE)
                fprintf(lines, "%s 0 0 %s %" PRId64 " %" PRId64 " %s\n",
                        sg_prefix_text(&record->source, address), sg_fleet_kind_names[kind],
                        record->since_ms, record->expires_ms, record->why);
        }
    }
    fclose(lines);
    return text;
}

static bool parse_line(char *line, struct sg_fleet_record *record)
{
    enum {
        SOURCE,
        KIND = 3,
        SINCE,
        EXPIRES,
        FIELDS
    };
    const char *fields[FIELDS];

    for (size_t i = 0; i < FIELDS; i++)
        fields[i] = strsep(&line, " ") ?: "";
    record->kind = sg_fleet_kind_of(fields[KIND]);
    record->since_ms = strtoll(fields[SINCE], NULL, 10);
    record->expires_ms = strtoll(fields[EXPIRES], NULL, 10);
    sg_fleet_copy_text(record->why, sizeof(record->why), line ?: "");
    return record->kind >= SG_FLEET_DENY && record->kind < SG_FLEET_KIND_COUNT &&
           record->since_ms > 0 && record->since_ms <= SG_FLEET_TIME_MAX_MS &&
           !sg_prefix_parse(fields[SOURCE], &record->source);
}

void sg_unsent_restore(struct sg_ledger *ledger, const char *text, int64_t now_ms)
{
    SG_AUTO(free) char *copy = sg_format("%s", text);

    for (char *rest = copy, *line; (line = strtok_r(rest, "\n", &rest));) {
        struct sg_fleet_record record = {0};

        memcpy(record.origin, ledger->name, sizeof(record.origin));
        /* After a boot in 1970, the record must not count as one from the future. */
        if (parse_line(line, &record) &&
            sg_ledger_take(ledger, &record, now_ms > record.since_ms ? now_ms : record.since_ms) ==
                SG_FLEET_ACCEPTED)
            sg_ledger_find(ledger, &record)->delivery = SG_DELIVERY_DUE;
    }
}
