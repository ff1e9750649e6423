#include "fleet/report.h"

#include <inttypes.h>
#include <string.h>

#include "control/protocol.h"

static json_int_t count_blocks(const struct sg_ledger *ledger)
{
    return (json_int_t)ledger->shelves[SG_FLEET_BLOCK].count +
           (json_int_t)ledger->shelves[SG_FLEET_DENY].count;
}

static json_int_t count_waiting(const struct sg_ledger *ledger)
{
    json_int_t waiting = 0;

    for (size_t kind = 0; kind < SG_FLEET_KIND_COUNT; kind++)
        for (size_t i = 0; i < ledger->shelves[kind].count; i++)
            waiting += ledger->shelves[kind].entries[i]->delivery != SG_DELIVERY_DONE;
    return waiting;
}

json_t *sg_member_describe(const struct sg_member *member, json_t *warnings)
{
#define X(constant, name) name,
    static const char *const outcomes[] = {SG_FLEET_OUTCOMES(X)};
#undef X
    const struct sg_ledger *ledger = member->ledger;
    json_t *received = json_object();
    json_t *refused = json_pack("{s:I}", "credentials", (json_int_t)member->denied);

    for (enum sg_fleet_outcome each = 0; each < SG_FLEET_OUTCOME_COUNT; each++)
        json_object_set_new(sg_fleet_refused(each) ? refused : received, outcomes[each],
                            json_integer((json_int_t)member->received[each]));
    if (member->fault)
        json_array_append_new(warnings, json_sprintf("the fleet is out of reach (%s); local "
                                                     "protection goes on",
                                                     member->fault));
    return json_pack(
        "{s:s, s:b, s:s?, s:I, s:{s:I, s:I, s:I}, s:{s:I, s:I, s:I}, s:o, s:o, s:s?, s:{s:I, s:I}}",
        "name", member->settings.name, "online", member->online, "server",
        member->online ? member->server : NULL, "connections", (json_int_t)member->connections,
        "held", "blocks", count_blocks(ledger), "suspects",
        (json_int_t)ledger->shelves[SG_FLEET_SUSPECT].count, "allowed",
        (json_int_t)ledger->shelves[SG_FLEET_ALLOW].count, "sent", "published",
        (json_int_t)member->published, "waiting", count_waiting(ledger), "withheld",
        (json_int_t)member->withheld, "received", received, "refused", refused, "last_refusal",
        member->last_refusal, "alerts", "published", (json_int_t)member->alerts_published, "lost",
        (json_int_t)member->alerts_lost);
}

#define COPY(field, string)                                                                        \
    sg_fleet_copy_text(field, sizeof(field), json_string_value(string) ?: "")

void sg_member_report(const struct sg_member *member, const json_t *status)
{
    struct sg_uplink_message message = {SG_UPLINK_HEALTH,
                                        .health.blocks = count_blocks(member->ledger)};
    struct sg_fleet_health *health = &message.health;

    COPY(health->version, json_object_get(status, "version"));
    COPY(health->model, json_object_get(json_object_get(status, "model"), "digest"));
    COPY(health->mode, json_object_get(status, "mode"));
    COPY(health->warning, json_array_get(json_object_get(status, "warnings"), 0));
    if (json_is_true(json_object_get(status, "paused")))
        sg_fleet_copy_text(health->mode, sizeof(health->mode), "paused");
    sg_uplink_send(&member->uplink, &message);
}

void sg_member_explain(const struct sg_member *member, const struct sg_block *block,
                       json_t *description)
{
    const struct sg_ledger_entry *entry =
        sg_ledger_find(member->ledger, &(struct sg_fleet_record){.kind = SG_FLEET_BLOCK,
                                                                 .source = sg_block_prefix(block),
                                                                 .protocol = block->protocol,
                                                                 .port = block->port});

    if (!entry) {
        json_object_set_new(description, "why", json_string("from the fleet"));
        return;
    }
    const struct sg_fleet_record *record = &entry->record;

    json_object_update_new(
        description, json_pack("{s:s, s:o, s:I}", "origin", record->origin, "why",
                               json_sprintf("from %s: %s", record->origin, record->why), "delay_ms",
                               (json_int_t)(entry->learned_ms - record->since_ms)));
}

char *sg_member_list(const struct sg_member *member, enum sg_fleet_kind kind)
{
    const struct sg_shelf *shelf = &member->ledger->shelves[kind];
    char *text, address[SG_ADDRESS_TEXT];
    size_t size;
    FILE *lines = sg_memory_stream(&text, &size);

    for (size_t i = 0; i < shelf->count; i++) {
        const struct sg_fleet_record *record = &shelf->entries[i]->record;
        int64_t seconds = (record->expires_ms - record->since_ms) / 1000;

        seconds = record->expires_ms == SG_FLEET_NEVER || seconds > SG_CONTROL_SECONDS_MAX ? 0
                  : seconds < 1                                                            ? 1
                                : seconds;
        fprintf(lines, "%s %" PRId64 " %" PRId64 " from %s%s%s\n",
                sg_prefix_text(&record->source, address), record->since_ms / 1000, seconds,
                record->origin, *record->why ? ": " : "", record->why);
    }
    fclose(lines);
    return text;
}
