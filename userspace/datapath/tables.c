#include "datapath/tables.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "bpf/gate.h"
#include "bpf/tours.h"

#define FILL_SAMPLE 4096
/* Fewer sessions than this say nothing about the path. */
#define ENOUGH_SESSIONS 8

const struct sg_sizes sg_default_sizes = {
#define X(name, type, slots) .name = (slots),
    SG_TABLES(X)
#undef X
};

size_t sg_tables_bytes(const struct sg_sizes *sizes)
{
    size_t bytes = 0;

#define X(name, type, slots) bytes += sizeof(type) * sizes->name;
    SG_TABLES(X)
#undef X
    return bytes;
}

void sg_tables_init(struct sg_tables *tables, const struct sg_sizes *sizes, const uint64_t *seed)
{
    struct sg_control *control = tables->control;
    struct sg_random random = {seed ? *seed : 0};

    *control = (struct sg_control){.layout = SG_LAYOUT_VERSION, .sizes = *sizes};
    for (size_t i = 0; i < sizeof(control->secret) / sizeof(control->secret[0]); i++)
        control->secret[i] = seed ? (__u32)sg_random_next(&random) : arc4random();
    control->bands[0] = (struct sg_bands){INT32_MAX, INT32_MAX};
}

void sg_tables_install(struct sg_tables *tables, const struct sg_live_forest *forest,
                       struct sg_bands bands)
{
    __u8 spare = !tables->control->forest;

    tables->forests[spare] = *forest;
    tables->control->bands[spare] = bands;
    __atomic_store_n(&tables->control->forest, spare, __ATOMIC_RELEASE);
}

bool sg_tables_listed(const struct sg_tables *tables, enum sg_list list,
                      const struct sg_address *address, uint64_t now_ns)
{
    return sg_listed(&(struct sg_work){.tables = tables, .now_ns = now_ns}, tables->control, list,
                     address);
}

struct sg_flow *sg_tables_flow(const struct sg_tables *tables, const struct sg_key *key)
{
    return sg_flow_find(&(struct sg_work){.tables = tables}, tables->control, key);
}

struct sg_host *sg_tables_source(const struct sg_tables *tables, const struct sg_key *key,
                                 bool pooled)
{
    return sg_source_find(&(struct sg_work){.tables = tables}, tables->control, key, pooled);
}

struct sg_host *sg_tables_target(const struct sg_tables *tables, const struct sg_key *key)
{
    return sg_target_find(&(struct sg_work){.tables = tables}, tables->control, key);
}

/* Ends a block but keeps its slot taken, since the search stops at an empty one. */
static void end_block(struct sg_block *block)
{
    __atomic_store_n(&block->expires_ns, 1, __ATOMIC_SEQ_CST);
}

void sg_tables_end_block(struct sg_tables *tables, struct sg_block *block)
{
    end_block(block);
    sg_expire_verdicts(tables->control);
}

static bool same_scope(const struct sg_block *a, const struct sg_block *b)
{
    return sg_address_equal(&a->address, &b->address) && a->protocol == b->protocol &&
           a->port == b->port && !((a->flags ^ b->flags) & ~SG_BLOCK_FLEET);
}

void sg_tables_block(struct sg_tables *tables, const struct sg_block *block)
{
    __u32 home = sg_block_home(tables->control, &block->address, block->flags & SG_BLOCK_POOL);
    struct sg_block *room = NULL, draft = *block;

    for (__u32 i = 0; i < SG_BLOCK_PROBES; i++) {
        struct sg_block *slot = &tables->blocks[(home + i) & (tables->control->sizes.blocks - 1)];

        if (sg_block_in_force(slot, block->since_ns) && same_scope(slot, block)) {
            slot->flags &= block->flags | ~SG_BLOCK_FLEET;
            if (slot->expires_ns < block->expires_ns)
                slot->expires_ns = block->expires_ns;
            return;
        }
        if (!room ||
            (sg_block_in_force(room, block->since_ns) && slot->expires_ns < room->expires_ns))
            room = slot;
        if (!slot->expires_ns)
            break;
    }
    tables->control->blocks_evicted += sg_block_in_force(room, block->since_ns);
    end_block(room);
    draft.expires_ns = 1;
    *room = draft;
    __atomic_store_n(&room->expires_ns, block->expires_ns, __ATOMIC_RELEASE);
    sg_expire_verdicts(tables->control);
}

bool sg_tables_condemn(struct sg_tables *tables, const struct sg_key *key, uint64_t now_ns)
{
    struct sg_flow *flow = sg_tables_flow(tables, key);

    if (!flow)
        return false;
    flow->condemned_until = (sg_ticks(now_ns) + SG_SECONDS(SG_CONDEMN_SECONDS)) | 1;
    sg_expire_verdicts(tables->control);
    return true;
}

bool sg_tables_declare_flood(struct sg_tables *tables, const struct sg_event *event)
{
    struct sg_host *target = sg_tables_target(tables, &event->key);

    if (target)
        sg_flood_declare(tables->control, target, event);
    return target;
}

static void clear_source(struct sg_host *source)
{
    source->tally[0] = source->tally[1] = source->rates = 0;
    memset(source->peers, 0, sizeof(source->peers));
    memset(source->ports, 0, sizeof(source->ports));
    source->strikes = 0;
    source->standing.watched_until = 0;
}

static void clear_pair(struct sg_pair *pair)
{
    pair->unfinished = 0;
    pair->sessions = pair->open = pair->ended = pair->served = pair->repeats = 0;
}

void sg_tables_clear_source(struct sg_tables *tables, const struct sg_key *key, bool pooled)
{
    struct sg_host *source = sg_tables_source(tables, key, pooled);
    const struct sg_work work = {.tables = tables};
    struct sg_pair *pair = sg_pair_find(&work, tables->control, key, pooled);
    struct sg_pair *tour =
        sg_record_find(&work, tables->control, SG_PAIRS, sg_tour_id(tables->control, key, pooled));

    if (source)
        clear_source(source);
    if (pair)
        clear_pair(pair);
    if (tour)
        clear_pair(tour);
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const __u32 *)a > *(const __u32 *)b) - (*(const __u32 *)a < *(const __u32 *)b);
}

static void pardon_counters(struct sg_tables *tables, const struct sg_prefix *prefix)
{
    const struct sg_sizes *sizes = &tables->control->sizes;
    SG_AUTO(free) __u32 *ids = sg_alloc(sizes->sources, sizeof(*ids));
    size_t count = 0;

    for (struct sg_host *source = tables->sources; source < tables->sources + sizes->sources;
         source++) {
        if (source->record.id &&
            sg_prefix_overlaps(prefix,
                               &(struct sg_prefix){source->address, source->pooled ? 64 : 128})) {
            clear_source(source);
            ids[count++] = (__u32)source->record.id;
        }
    }
    qsort(ids, count, sizeof(*ids), compare_ids);
    for (struct sg_pair *pair = tables->pairs; count && pair < tables->pairs + sizes->pairs; pair++)
        if (pair->record.id && bsearch(&pair->source_id, ids, count, sizeof(*ids), compare_ids))
            clear_pair(pair);
}

size_t sg_tables_pardon(struct sg_tables *tables, const struct sg_prefix *prefix, uint64_t now_ns)
{
    const struct sg_sizes *sizes = &tables->control->sizes;
    size_t lifted = 0;

    pardon_counters(tables, prefix);
    for (struct sg_flow *flow = tables->flows; flow < tables->flows + sizes->flows; flow++) {
        if ((flow->condemned_until || flow->strikes) &&
            sg_prefix_contains(prefix, &flow->key.source)) {
            flow->condemned_until = 0;
            flow->strikes = 0;
        }
    }
    for (struct sg_block *block = tables->blocks; block < tables->blocks + sizes->blocks; block++) {
        struct sg_prefix blocked = sg_block_prefix(block);

        if (sg_block_in_force(block, now_ns) && sg_prefix_overlaps(prefix, &blocked)) {
            end_block(block);
            lifted++;
        }
    }
    sg_expire_verdicts(tables->control);
    return lifted;
}

/* Does the search for a block in force pass through this slot? */
static bool leads_to_block(const struct sg_tables *tables, __u32 index, uint64_t now_ns)
{
    __u32 mask = tables->control->sizes.blocks - 1;

    for (__u32 i = 1; i < SG_BLOCK_PROBES; i++) {
        const struct sg_block *block = &tables->blocks[(index + i) & mask];

        if (!block->expires_ns)
            break;
        if (!sg_block_in_force(block, now_ns))
            continue;
        __u32 home = sg_block_home(tables->control, &block->address, block->flags & SG_BLOCK_POOL);

        if (((index + i - home) & mask) >= i)
            return true;
    }
    return false;
}

void sg_tables_sweep_blocks(struct sg_tables *tables, uint64_t now_ns)
{
    for (__u32 i = tables->control->sizes.blocks; i--;) {
        struct sg_block *block = &tables->blocks[i];

        if (block->expires_ns && !sg_block_in_force(block, now_ns) &&
            !leads_to_block(tables, i, now_ns))
            block->expires_ns = 0;
    }
}

static bool record_in_use(const struct sg_record *record, __u32 now)
{
    return record->id && sg_record_worth(record, now) + SG_SECONDS(60) >= 1U << 31;
}

struct sg_sizes sg_tables_fill(const struct sg_tables *tables, uint64_t now_ns)
{
    const struct sg_sizes *sizes = &tables->control->sizes;
    __u32 now = sg_ticks(now_ns);
    __u16 epoch = (now_ns >> SG_TICK_SHIFT) / SG_RETRY_EPOCH;
    struct sg_sizes used = {0};

    for (__u32 i = 0; i < FILL_SAMPLE; i++) {
        const struct sg_flow *flow = &tables->flows[i % sizes->flows];

        used.flows += flow->key.used && sg_distance(now, flow->seen) <= sg_flow_lifetime(flow);
        used.sources += record_in_use(&tables->sources[i % sizes->sources].record, now);
        used.targets += record_in_use(&tables->targets[i % sizes->targets].record, now);
        used.pairs += record_in_use(&tables->pairs[i % sizes->pairs].record, now);
        used.retries +=
            tables->retries[i % sizes->retries].words[(epoch - 1) & 3] >> 48 == (__u16)(epoch - 1);
        used.blocks += sg_block_in_force(&tables->blocks[i % sizes->blocks], now_ns);
    }
#define X(name, type, slots) used.name = (__u32)((uint64_t)used.name * sizes->name / FILL_SAMPLE);
    SG_TABLES(X)
#undef X
    return used;
}

bool sg_replies_missing(const struct sg_stats *stats)
{
    return stats->counters[SG_COUNT_ONE_WAY] >= ENOUGH_SESSIONS &&
           stats->counters[SG_COUNT_ONE_WAY] > stats->counters[SG_COUNT_HANDSHAKES];
}
