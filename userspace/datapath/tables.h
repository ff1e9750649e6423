/* What userspace does to the data path's tables, the kernel's or its own. */
#pragma once

#include <stdint.h>

#include "base/address.h"
#include "bpf/host.h"

/* About 205 MB. */
extern const struct sg_sizes sg_default_sizes;

/* The bytes that tables of these sizes take. */
size_t sg_tables_bytes(const struct sg_sizes *sizes);

/* Sets up the control block of new tables. `seed` is for tests and replay; NULL draws a secret. */
void sg_tables_init(struct sg_tables *tables, const struct sg_sizes *sizes, const uint64_t *seed);

/* Writes the spare slot and then switches to it, so that no packet meets half a forest. */
void sg_tables_install(struct sg_tables *tables, const struct sg_live_forest *forest,
                       struct sg_bands bands);

bool sg_tables_listed(const struct sg_tables *tables, enum sg_list list,
                      const struct sg_address *address, uint64_t now_ns);

/* The stored flow, source and target of a key, or NULL. */
struct sg_flow *sg_tables_flow(const struct sg_tables *tables, const struct sg_key *key);
struct sg_host *sg_tables_source(const struct sg_tables *tables, const struct sg_key *key,
                                 bool pooled);
struct sg_host *sg_tables_target(const struct sg_tables *tables, const struct sg_key *key);

static inline bool sg_block_in_force(const struct sg_block *block, uint64_t now_ns)
{
    return block->expires_ns > now_ns;
}

static inline struct sg_prefix sg_block_prefix(const struct sg_block *block)
{
    return (struct sg_prefix){block->address, block->flags & SG_BLOCK_POOL ? 64 : 128};
}

/*
 * Places a block, in the place of one with the same source and scope if there is one. When its
 * slots are all taken, the block that would end first gives way, and is counted. `since_ns` is now.
 */
void sg_tables_block(struct sg_tables *tables, const struct sg_block *block);

/* Ends one block at once. */
void sg_tables_end_block(struct sg_tables *tables, struct sg_block *block);

/* Drops the flow's further packets for SG_CONDEMN_SECONDS. False if it is not stored. */
bool sg_tables_condemn(struct sg_tables *tables, const struct sg_key *key, uint64_t now_ns);

/* Declares or renews the flood that the event is part of. False if its target is not stored. */
bool sg_tables_declare_flood(struct sg_tables *tables, const struct sg_event *event);

/* Clears what the counters hold against the key's source, so that it starts afresh. */
void sg_tables_clear_source(struct sg_tables *tables, const struct sg_key *key, bool pooled);

/*
 * Lifts the automatic blocks that overlap the prefix, and clears its sources' counters and cached
 * verdicts. Known clients stay known. Returns how many blocks were in force.
 */
size_t sg_tables_pardon(struct sg_tables *tables, const struct sg_prefix *prefix, uint64_t now_ns);

/* Frees the slots of blocks that have ended, which keeps the kernel's search short. */
void sg_tables_sweep_blocks(struct sg_tables *tables, uint64_t now_ns);

/* Slots in live use, estimated from the first few thousand of each table. */
struct sg_sizes sg_tables_fill(const struct sg_tables *tables, uint64_t now_ns);

/* Most TCP sessions so far came without their replies. */
bool sg_replies_missing(const struct sg_stats *stats);
