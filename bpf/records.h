/* Finding and replacing slots in the tables of sources, targets and pairs. */
#pragma once

#include "bpf/work.h"

#define SG_RECORD_PROBES 4
#define SG_KEEP_LONGEST SG_SECONDS(24 * 3600)

enum sg_record_table {
    SG_SOURCES,
    SG_TARGETS,
    SG_PAIRS
};

SG_INLINE __u64 sg_host_id(const struct sg_control *control, const struct sg_address *address,
                           __u8 group, bool pooled)
{
    return sg_hash_finish(sg_hash_address(control->secret, address, pooled) + group) ?: 1;
}

SG_INLINE __u64 sg_service_word(const struct sg_key *key)
{
    return (__u64)sg_key_service(key) << 16 | key->protocol << 8 | key->group;
}

SG_INLINE __u64 sg_pair_id(const struct sg_control *control, const struct sg_key *key, bool pooled)
{
    return sg_hash_key(control, key, pooled, sg_service_word(key)) ?: 1;
}

SG_INLINE struct sg_record *sg_record_slot(const struct sg_work *work,
                                           const struct sg_control *control,
                                           enum sg_record_table table, __u32 index)
{
    if (table == SG_SOURCES)
        return SG_SLOT(work, sources, index & (control->sizes.sources - 1));
    if (table == SG_TARGETS)
        return SG_SLOT(work, targets, index & (control->sizes.targets - 1));
    return SG_SLOT(work, pairs, index & (control->sizes.pairs - 1));
}

SG_INLINE void *sg_record_find(const struct sg_work *work, const struct sg_control *control,
                               enum sg_record_table table, __u64 id)
{
    for (__u32 i = 0; i < SG_RECORD_PROBES; i++) {
        struct sg_record *record = sg_record_slot(work, control, table, (id >> 32) + i);

        if (!record || !record->id)
            break;
        if (record->id == id)
            return record;
    }
    return NULL;
}

SG_INLINE void sg_host_fetch(const struct sg_work *work, const struct sg_control *control,
                             enum sg_record_table table, __u64 id)
{
    const struct sg_host *host = (void *)sg_record_slot(work, control, table, id >> 32);

    if (host) {
        sg_fetch(host);
        sg_fetch(host->tally);
    }
}

/* Larger for a record that should be kept longer. */
SG_INLINE __u32 sg_record_worth(const struct sg_record *record, __u32 now)
{
    __u32 worth = record->keep_until - now + (1U << 31);

    return worth > (1U << 31) + 2 * SG_KEEP_LONGEST ? 0 : worth;
}

/*
 * Finds the record, or makes an empty one in the place of the least worthy. Newcomers are worth
 * least, so a storm of forged sources churns one slot in four and leaves the others. NULL only when
 * another CPU takes the slot first.
 */
SG_INLINE void *sg_record_claim(const struct sg_work *work, const struct sg_control *control,
                                enum sg_record_table table, __u64 id)
{
    __u32 least = ~0U, room = 0;
    __u64 old = 0;

    for (__u32 i = 0; i < SG_RECORD_PROBES; i++) {
        struct sg_record *record = sg_record_slot(work, control, table, (id >> 32) + i);

        if (!record || record->id == id)
            return record;
        if (!record->id || sg_record_worth(record, work->now) < least) {
            least = sg_record_worth(record, work->now);
            room = (id >> 32) + i;
            old = record->id;
            if (!old)
                break;
        }
    }

    struct sg_record *record = sg_record_slot(work, control, table, room);

    if (!record || __sync_val_compare_and_swap(&record->id, old, id) != old)
        return NULL;
    if (old && least > (1U << 31) + SG_SECONDS(1)) /* two CPUs' clocks may differ a little */
        sg_count(work, SG_COUNT_RECORDS_EVICTED);
    __builtin_memset(record + 1, 0,
                     (table == SG_PAIRS ? sizeof(struct sg_pair) : sizeof(struct sg_host)) -
                         sizeof(*record));
    record->seen = record->keep_until = work->now;
    return record;
}

/* Keeps the record at least `ticks` longer, if the table has the room. */
SG_INLINE void sg_record_keep(struct sg_record *record, __u32 now, __u32 ticks)
{
    if (sg_record_worth(record, now) < (1U << 31) + ticks)
        record->keep_until = now + ticks;
}

SG_INLINE struct sg_host *sg_source_find(const struct sg_work *work,
                                         const struct sg_control *control, const struct sg_key *key,
                                         bool pooled)
{
    return sg_record_find(work, control, SG_SOURCES,
                          sg_host_id(control, &key->source, key->group, pooled));
}

SG_INLINE struct sg_host *sg_target_find(const struct sg_work *work,
                                         const struct sg_control *control, const struct sg_key *key)
{
    return sg_record_find(work, control, SG_TARGETS,
                          sg_host_id(control, &key->destination, key->group, false));
}

SG_INLINE struct sg_pair *sg_pair_find(const struct sg_work *work, const struct sg_control *control,
                                       const struct sg_key *key, bool pooled)
{
    return sg_record_find(work, control, SG_PAIRS, sg_pair_id(control, key, pooled));
}
