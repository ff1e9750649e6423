#include "cascade/engine.h"

#include <string.h>

#include "base/clock.h"
#include "bpf/blocks.h"
#include "bpf/flows.h"
#include "bpf/records.h"
#include "bpf/retries.h"

/*
 * A capture still holds the answers to packets that we drop. Taken for new flows, they would make a
 * scanned server look like a scanner, so the dropped flows are remembered: in buckets, newest
 * first.
 */
#define DROPPED_BUCKETS (1 << 18)
#define DROPPED_WAYS 4

struct sg_engine {
    struct sg_engine_options options;
    struct sg_local *local;
    struct sg_tables *tables;
    struct sg_policy *policy;
    struct sg_event event;
    bool has_event, has_dropped;
    uint64_t ticked_ns;
    __u32 dropped[DROPPED_BUCKETS][DROPPED_WAYS];
};

static void take_event(void *context, const struct sg_event *event)
{
    struct sg_engine *engine = context;

    engine->event = *event;
    engine->has_event = true;
}

struct sg_engine *sg_engine_new(const struct sg_engine_options *options)
{
    struct sg_engine *engine = sg_alloc(1, sizeof(*engine));
    const struct sg_policy_settings *settings = options->settings ?: &sg_default_policy;

    engine->options = *options;
    engine->local =
        sg_local_new(options->sizes ?: &sg_default_sizes, options->seed, take_event, engine);
    engine->tables = sg_local_tables(engine->local);
    if (options->busy) {
        sg_prefer_huge_pages(engine->tables->flows,
                             sg_tables_bytes(&engine->tables->control->sizes));
        sg_prefer_huge_pages(engine->dropped, sizeof(engine->dropped));
    }
    engine->tables->control->blocking = true;
    engine->tables->control->no_budget = settings->paper_cascade;
    engine->policy =
        sg_policy_new(engine->tables, options->model, settings, options->handler, options->context);
    return engine;
}

void sg_engine_free(struct sg_engine *engine)
{
    sg_policy_free(engine->policy);
    sg_local_free(engine->local);
    free(engine);
}

struct sg_local *sg_engine_local(struct sg_engine *engine)
{
    return engine->local;
}

struct sg_policy *sg_engine_policy(struct sg_engine *engine)
{
    return engine->policy;
}

/* The way of the key's bucket that holds it, or NULL. With `add` it is put there. */
static __u32 *find_dropped(struct sg_engine *engine, const struct sg_key *key, bool add)
{
    __u64 hash = sg_hash_key(engine->tables->control, key, false, key->rest);
    __u32 *bucket = engine->dropped[hash % DROPPED_BUCKETS], mark = (__u32)(hash >> 32) | 1;

    for (int i = 0; i < DROPPED_WAYS; i++)
        if (bucket[i] == mark)
            return &bucket[i];
    if (!add)
        return NULL;
    memmove(bucket + 1, bucket, (DROPPED_WAYS - 1) * sizeof(*bucket));
    bucket[0] = mark;
    return bucket;
}

static bool answers_dropped(struct sg_engine *engine, const struct sg_packet *packet)
{
    struct sg_key asked = packet->key;

    if (packet->kind == SG_PACKET_ICMP_ERROR)
        asked = packet->quoted;
    else if (packet->kind == SG_PACKET_FLOW)
        sg_key_reverse(&asked);
    else
        return false;
    return find_dropped(engine, &asked, false) && !sg_tables_flow(engine->tables, &asked) &&
           !sg_tables_flow(engine->tables, &packet->key);
}

static bool at_home(const struct sg_engine *engine, const struct sg_address *address)
{
    for (size_t i = 0; i < engine->options.home_count; i++)
        if (sg_prefix_contains(&engine->options.home[i], address))
            return true;
    return false;
}

static enum sg_way way_of(struct sg_engine *engine, const struct sg_packet *packet,
                          uint64_t time_ns)
{
    if (engine->options.home_count && packet->key.used) {
        if (!at_home(engine, &packet->key.source))
            return SG_WAY_IN;
        if (at_home(engine, &packet->key.destination))
            return SG_WAY_PAST;
    } else if (!sg_local_is_answer(engine->local, packet, time_ns)) {
        return engine->has_dropped && answers_dropped(engine, packet) ? SG_WAY_UNSENT : SG_WAY_IN;
    }
    return engine->has_dropped && answers_dropped(engine, packet) ? SG_WAY_UNSENT : SG_WAY_OUT;
}

static void prefetch_slot(const void *slot)
{
    __builtin_prefetch(slot);
    __builtin_prefetch((const char *)slot + SG_CACHE_LINE);
}

void sg_engine_prefetch(const struct sg_engine *engine, const struct sg_packet *packet)
{
    const struct sg_tables *tables = engine->tables;
    const struct sg_control *control = tables->control;
    const struct sg_sizes *sizes = &control->sizes;
    struct sg_key keys[2] = {packet->key, packet->key};

    sg_key_reverse(&keys[1]);
    for (int i = 0; i < 2; i++) {
        __u32 home = sg_flow_home(control, &keys[i]);

        __builtin_prefetch(&tables->flows[home & (sizes->flows - 1)]);
        __builtin_prefetch(&tables->flows[(home + 1) & (sizes->flows - 1)]);
        __builtin_prefetch(engine->dropped[home % DROPPED_BUCKETS]);
    }
    if (sg_packet_is_ack(packet))
        return;

    __u32 source = sg_host_id(control, &keys->source, 0, false) >> 32;
    __u32 target = sg_host_id(control, &keys->destination, 0, false) >> 32;
    __u32 retry = sg_hash_key(control, keys, false, sg_retry_word(packet));

    __builtin_prefetch(&tables->retries[retry & (sizes->retries - 1)]);
    prefetch_slot(&tables->sources[source & (sizes->sources - 1)]);
    prefetch_slot(&tables->targets[target & (sizes->targets - 1)]);
    prefetch_slot(&tables->pairs[sg_pair_id(control, keys, false) >> 32 & (sizes->pairs - 1)]);
    __builtin_prefetch(
        &tables->blocks[sg_block_home(control, &keys->source, false) & (sizes->blocks - 1)]);
}

struct sg_outcome sg_engine_handle(struct sg_engine *engine, const struct sg_packet *packet,
                                   uint64_t time_ns)
{
    struct sg_outcome outcome = {way_of(engine, packet, time_ns), SG_PASS_CLEAN};

    if (outcome.way == SG_WAY_OUT)
        sg_local_leave(engine->local, packet, time_ns);
    if (outcome.way != SG_WAY_IN)
        return outcome;
    outcome.reason = sg_local_arrive(engine->local, packet, time_ns);
    if (sg_reason_drops(outcome.reason)) {
        engine->has_dropped = true;
        find_dropped(engine, &packet->key, true);
    }
    if (engine->has_event) {
        engine->has_event = false;
        sg_policy_handle(engine->policy, &engine->event, 1);
    }
    if (time_ns - engine->ticked_ns >= SG_NS_PER_SECOND) {
        engine->ticked_ns = time_ns;
        sg_policy_tick(engine->policy, time_ns);
    }
    return outcome;
}
