#include "fleet/enforce.h"

#include <string.h>

#include "bpf/blocks.h"

#define NS_PER_MS 1000000
/* Of the slots in which a source's blocks may lie, these are left to the gateway's own. */
#define SLOTS_SPARED 4
/* Renewed each second, so that a lift soon ends it. */
#define WATCH_SECONDS 5
/* A lift may be dated a millisecond after our block, and the data path's clock is coarser. */
#define CLOCK_SLACK_MS 1000

static bool is_pool(const struct sg_fleet_record *record)
{
    return record->source.length != 128;
}

static void watch(const struct sg_enforcer *gateway, const struct sg_fleet_record *record,
                  uint64_t groups)
{
    __u32 now = sg_ticks(gateway->now_ns());

    for (; groups; groups &= groups - 1) {
        struct sg_key key = {.source = record->source.address, .group = __builtin_ctzll(groups)};
        struct sg_host *source = sg_tables_source(gateway->tables, &key, is_pool(record));

        if (source && !sg_pending(source->standing.watched_until, now + SG_SECONDS(WATCH_SECONDS),
                                  SG_SECONDS(SG_WATCH_SECONDS)))
            source->standing.watched_until = (now + SG_SECONDS(WATCH_SECONDS)) | 1;
    }
}

/* A bit for each group of links. */
static uint64_t groups_of(const struct sg_control *control)
{
    uint64_t groups = 0;

    for (size_t link = 0; link < SG_MAX_LINKS; link++)
        groups |= 1ULL << control->links[link].group % SG_MAX_LINKS;
    return groups;
}

/* A full neighbourhood gives up its earliest block, which may be one of the gateway's own. */
static bool has_room(const struct sg_tables *tables, const struct sg_block *block)
{
    __u32 home = sg_block_home(tables->control, &block->address, block->flags & SG_BLOCK_POOL);
    unsigned vacant = 0;

    for (__u32 i = 0; i < SG_BLOCK_PROBES; i++)
        vacant += !sg_block_in_force(
            &tables->blocks[(home + i) & (tables->control->sizes.blocks - 1)], block->since_ns);
    return vacant > SLOTS_SPARED;
}

void sg_enforce(const struct sg_enforcer *gateway, const struct sg_fleet_record *record,
                int64_t now_ms)
{
    uint64_t now_ns = gateway->now_ns();
    struct sg_block block = {
        .address = record->source.address,
        .since_ns = now_ns,
        .expires_ns = now_ns + (uint64_t)(record->expires_ms - now_ms) * NS_PER_MS,
        .protocol = record->protocol,
        .port = record->port,
        .flags = SG_BLOCK_FLEET | SG_BLOCK_VERIFIED | (record->protocol ? SG_BLOCK_SERVICE : 0) |
                 (is_pool(record) ? SG_BLOCK_POOL : 0),
    };

    memcpy(block.class, record->class, sizeof(block.class));
    if (record->expires_ms <= now_ms)
        return;
    if (record->kind == SG_FLEET_BLOCK && has_room(gateway->tables, &block))
        sg_policy_adopt(gateway->policy, block);
    watch(gateway, record, groups_of(gateway->tables->control));
}

void sg_enforce_peers(const struct sg_enforcer *gateway, const struct sg_ledger *ledger)
{
    const struct sg_shelf *blocks = &ledger->shelves[SG_FLEET_BLOCK];

    for (size_t i = 0; i < blocks->count; i++)
        if (strcmp(blocks->entries[i]->record.origin, ledger->name) != 0)
            sg_enforce(gateway, &blocks->entries[i]->record, sg_fleet_now());
}

void sg_enforce_suspicion(const struct sg_enforcer *gateway, const struct sg_ledger *ledger)
{
    uint64_t groups = groups_of(gateway->tables->control);

    for (enum sg_fleet_kind kind = 0; sg_fleet_is_automatic(kind); kind++)
        for (size_t i = 0; i < ledger->shelves[kind].count; i++)
            watch(gateway, &ledger->shelves[kind].entries[i]->record, groups);
}

static void restore(const struct sg_enforcer *gateway, const struct sg_ledger *ledger,
                    const struct sg_prefix *within)
{
    const struct sg_shelf *blocks = &ledger->shelves[SG_FLEET_BLOCK];

    for (struct sg_span span = {0}; sg_shelf_next_span(blocks, within, &span);)
        for (size_t i = span.begin; i < span.end; i++)
            sg_enforce(gateway, &blocks->entries[i]->record, sg_fleet_now());
}

void sg_enforce_lift(const struct sg_enforcer *gateway, const struct sg_ledger *ledger,
                     const struct sg_fleet_record *lift, bool own, struct sg_prefixes *pardons)
{
    struct sg_tables *tables = gateway->tables;
    uint64_t now_ns = gateway->now_ns();
    int64_t age_ms = sg_fleet_now() - lift->since_ms - (own ? CLOCK_SLACK_MS : 0);

    for (size_t i = 0; i < tables->control->sizes.blocks; i++) {
        struct sg_block *block = &tables->blocks[i];
        struct sg_prefix source = sg_block_prefix(block);
        bool adopted = block->flags & SG_BLOCK_FLEET;

        if (!sg_block_in_force(block, now_ns) || !sg_prefix_overlaps(&lift->source, &source))
            continue;
        bool older = (int64_t)(now_ns - block->since_ns) / NS_PER_MS >= age_ms;

        if (!adopted && !(older && sg_fleet_is_common(&ledger->limits, &source)))
            continue;
        sg_tables_end_block(tables, block);
        if (!adopted)
            sg_prefixes_add(pardons, source);
    }
    restore(gateway, ledger, &lift->source);
}

void sg_enforce_pardon(const struct sg_enforcer *gateway, const struct sg_ledger *ledger,
                       const struct sg_prefix *source)
{
    sg_policy_forget(gateway->policy, source, gateway->now_ns());
    restore(gateway, ledger, source);
}

void sg_enforce_nothing(const struct sg_enforcer *gateway)
{
    struct sg_tables *tables = gateway->tables;
    uint64_t now_ns = gateway->now_ns();

    for (size_t i = 0; i < tables->control->sizes.blocks; i++)
        if (sg_block_in_force(&tables->blocks[i], now_ns) &&
            tables->blocks[i].flags & SG_BLOCK_FLEET)
            sg_tables_end_block(tables, &tables->blocks[i]);
}
