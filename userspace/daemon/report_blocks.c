/* The replies to `blocks` and `explain`. */
#include <string.h>

#include "bpf/floods.h"
#include "daemon/fleet.h"
#include "daemon/now.h"
#include "daemon/worker_parts.h"

/* More victims than this at once are one flood on a network. */
#define FLOODS_SHOWN 100

static json_t *describe_block(const struct sg_worker *worker, const struct sg_block *block,
                              uint64_t now_ns)
{
    struct sg_prefix source = sg_block_prefix(block);
    bool service = block->flags & SG_BLOCK_SERVICE;
    char text[SG_ADDRESS_TEXT], protocol[4];
    const char *why = sg_policy_why(worker->policy, block);

    json_t *description = json_pack(
        "{s:s, s:s, s:s, s:o, s:b, s:s*, s:o*, s:I, s:I, s:I}", "source",
        sg_prefix_text(&source, text), "kind",
        block->flags & SG_BLOCK_LIMIT ? "limit"
        : service                     ? "service"
                                      : "source",
        "class", block->class, "why", sg_control_text(*why ? why : "see its alert in the log"),
        "verified", block->flags & SG_BLOCK_VERIFIED, "protocol",
        service ? sg_protocol_name(block->protocol, protocol) : NULL, "port",
        service ? json_integer(block->port) : NULL, "age_seconds",
        (json_int_t)((now_ns - block->since_ns) / SG_NS_PER_SECOND), "seconds_left",
        (json_int_t)((block->expires_ns - now_ns + SG_NS_PER_SECOND - 1) / SG_NS_PER_SECOND),
        "dropped", (json_int_t)block->dropped);

    return sg_fleet_explain(worker, block, description);
}

static json_t *describe_floods(const struct sg_tables *tables, const struct sg_prefix *about,
                               uint64_t now_ns)
{
    json_t *floods = json_array();
    char text[SG_ADDRESS_TEXT];

    for (size_t i = 0; i < tables->control->sizes.targets && json_array_size(floods) < FLOODS_SHOWN;
         i++) {
        const struct sg_host *target = &tables->targets[i];

        if (target->record.id && sg_flood_active(&target->flood, sg_ticks(now_ns)) &&
            (!about || sg_prefix_contains(about, &target->address)))
            json_array_append_new(
                floods,
                json_pack("{s:s, s:o*}", "target", sg_address_text(&target->address, text), "port",
                          target->flood.port ? json_integer(target->flood.port) : NULL));
    }
    return floods;
}

static int newest_first(const void *a, const void *b)
{
    const struct sg_block *left = a, *right = b;

    return (left->since_ns < right->since_ns) - (left->since_ns > right->since_ns);
}

static json_int_t number(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

void sg_report_blocks(struct sg_worker *worker, const struct sg_prefix *about, uint32_t limit,
                      json_t *reply)
{
    const struct sg_tables *tables = worker->tables;
    SG_AUTO(free) struct sg_block *chosen = NULL;
    json_t *manual = json_object_get(reply, "blocks"), *merged = json_array();
    size_t count = 0, capacity = 0, next = 0, next_manual = 0;
    uint64_t now_ns = sg_datapath_now();

    for (size_t i = 0; i < tables->control->sizes.blocks; i++) {
        struct sg_prefix source = sg_block_prefix(&tables->blocks[i]);

        if (sg_block_in_force(&tables->blocks[i], now_ns) &&
            (!about || sg_prefix_overlaps(about, &source))) {
            chosen = sg_grow(chosen, &capacity, count + 1, sizeof(*chosen));
            chosen[count++] = tables->blocks[i];
        }
    }
    if (count)
        qsort(chosen, count, sizeof(*chosen), newest_first);
    while (next + next_manual < limit && (next < count || next_manual < json_array_size(manual))) {
        json_t *other = json_array_get(manual, next_manual);

        if (next < count &&
            (!other || (json_int_t)((now_ns - chosen[next].since_ns) / SG_NS_PER_SECOND) <=
                           number(other, "age_seconds")))
            json_array_append_new(merged, describe_block(worker, &chosen[next++], now_ns));
        else
            json_array_append(merged, json_array_get(manual, next_manual++));
    }
    json_object_set_new(reply, "blocks", merged);
    json_object_set_new(reply, "total", json_integer(number(reply, "total") + (json_int_t)count));
    json_object_set_new(reply, "floods", describe_floods(tables, about, now_ns));
}

static void add_list_facts(json_t *lists, json_t *facts)
{
    static const struct {
        const char *list, *meaning;
    } meanings[] = {
        {"allow", "is on the allowlist, which beats every block"},
        {"block", "is blocked by an operator's command or list"},
        {"gateway", "is an address of this gateway"},
        {"protected", "is protected: only `block --force` on it blocks it"},
        {"shared", "is listed as shared: it is rate-limited, and never blocked whole"},
        {"on_link", "is a network that this gateway is on"},
    };

    for (size_t i = 0; i < SG_COUNT(meanings); i++) {
        const char *entry = json_string_value(json_object_get(lists, meanings[i].list));

        if (entry)
            json_array_append_new(facts, json_sprintf("%s %s.", entry, meanings[i].meaning));
    }
}

static void add_evidence_facts(json_t *suspects, json_t *facts)
{
    json_t *each;
    size_t i;

    json_array_foreach (suspects, i, each) {
        const char *why = json_string_value(json_object_get(each, "why"));

        json_array_append_new(
            facts,
            json_sprintf("Evidence of %s from %lld events, %.0f%% of what a block takes; %s%s%s.",
                         json_string_value(json_object_get(each, "class")), number(each, "events"),
                         100 * json_number_value(json_object_get(each, "score")),
                         json_is_true(json_object_get(each, "verified"))
                             ? "the address is verified by a handshake"
                             : "the address may be forged",
                         *why ? ": " : "", why));
    }
}

/* What the kernel's tables hold about the sources within the prefix. */
static void add_traffic_facts(const struct sg_tables *tables, const struct sg_prefix *prefix,
                              json_t *reply, json_t *facts)
{
    const struct sg_sizes *sizes = &tables->control->sizes;
    __u32 now = sg_ticks(sg_datapath_now()), idle = UINT32_MAX;
    size_t condemned = 0;
    bool known = false;

    for (const struct sg_host *source = tables->sources; source < tables->sources + sizes->sources;
         source++) {
        if (source->record.id && !source->pooled && sg_prefix_contains(prefix, &source->address)) {
            idle = sg_min(idle, sg_distance(now, source->record.seen));
            known |= source->standing.known;
        }
    }
    for (const struct sg_flow *flow = tables->flows; flow < tables->flows + sizes->flows; flow++)
        condemned += sg_pending(flow->condemned_until, now, SG_SECONDS(SG_CONDEMN_SECONDS)) &&
                     sg_prefix_contains(prefix, &flow->key.source);
    if (idle != UINT32_MAX)
        json_array_append_new(
            facts, json_sprintf("It last opened a flow %u s ago.", idle / SG_SECONDS(1)));
    if (known)
        json_array_append_new(
            facts, json_string("It is a known client: evidence that could be forged does "
                               "not cut it off from the services that it uses."));
    if (condemned)
        json_array_append_new(facts,
                              json_sprintf("%zu of its flows are dropped as attacks.", condemned));
    json_object_set_new(reply, "known_client", json_boolean(known));
    json_object_set_new(reply, "attack_flows", json_integer((json_int_t)condemned));
}

static bool is_covered(const struct sg_prefix *prefix, const json_t *blocks)
{
    struct sg_prefix source;
    json_t *block;
    size_t i;

    json_array_foreach (blocks, i, block)
        if (!sg_prefix_parse(json_string_value(json_object_get(block, "source")), &source) &&
            sg_prefix_covers(&source, prefix))
            return true;
    return false;
}

static const char *summarise(const struct sg_worker *worker, const struct sg_prefix *prefix,
                             const json_t *reply)
{
    const json_t *lists = json_object_get(reply, "lists");

    if (json_object_get(lists, "allow"))
        return "allowed";
    if (json_object_get(lists, "block") ||
        (number(reply, "total") && !worker->tables->control->suspended &&
         !json_object_get(lists, "protected"))) {
        if (!json_object_get(lists, "block") &&
            !is_covered(prefix, json_object_get(reply, "blocks")))
            return sg_report_inaction(worker) ? "would be partly blocked" : "partly blocked";
        return sg_report_inaction(worker) ? "would be blocked" : "blocked";
    }
    return json_array_size(json_object_get(reply, "evidence")) || number(reply, "attack_flows")
               ? "suspected, but not blocked"
               : "not blocked";
}

void sg_report_address(struct sg_worker *worker, const struct sg_prefix *prefix, uint32_t limit,
                       json_t *reply)
{
    json_t *facts = json_array(), *suspects = sg_report_suspects(worker, prefix);
    char text[SG_ADDRESS_TEXT];

    sg_report_blocks(worker, prefix, limit, reply);
    add_list_facts(json_object_get(reply, "lists"), facts);
    add_evidence_facts(suspects, facts);
    add_traffic_facts(worker->tables, prefix, reply, facts);
    if (json_array_size(json_object_get(reply, "floods")))
        json_array_append_new(facts,
                              json_string("It is the victim of a flood, which is being shed."));
    if (!json_array_size(facts) && !number(reply, "total"))
        json_array_append_new(facts,
                              json_string("It is on no list, and nothing is known against it."));
    json_object_set_new(reply, "address", json_string(sg_prefix_text(prefix, text)));
    json_object_set_new(reply, "evidence", suspects);
    json_object_set_new(reply, "facts", facts);
    json_object_set_new(reply, "summary", json_string(summarise(worker, prefix, reply)));
}
