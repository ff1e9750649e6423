/* The work on one packet. Everything that the data path's result depends on comes in through it. */
#pragma once

#ifdef __bpf__
#include "bpf/maps.h"
#else
#include "bpf/host.h"
#endif

struct sg_work {
    struct sg_packet packet;
    __u64 now_ns;
    __u32 now; /* in ticks */
    __u8 link;
    __u8 flooded;    /* the packet is of the kind that a declared flood is made of */
    __u8 checkpoint; /* its flow is to be scored */
    __u8 inside, alert_only;
#ifndef __bpf__
    const struct sg_tables *tables;
#endif
};

/* Call after parsing. */
SG_INLINE void sg_work_begin(struct sg_work *work, const struct sg_control *control, __u32 link,
                             __u64 now_ns)
{
    const struct sg_link *settings = &control->links[link % SG_MAX_LINKS];

    work->now_ns = now_ns;
    work->now = sg_ticks(now_ns);
    work->link = link;
    work->inside = settings->inside;
    work->alert_only = settings->alert_only;
    work->packet.key.group = settings->group;
}

SG_INLINE void sg_count(const struct sg_work *work, enum sg_counter counter)
{
    struct sg_cpu *cpu = SG_SLOT(work, cpus, 0);

    if (cpu)
        cpu->stats.counters[counter]++;
}

/*
 * Hashes are NH, the universal hash of UMAC, under the secret. Without the secret nobody can make
 * two keys collide, and each word costs one multiplication.
 */
SG_INLINE __u64 sg_hash_word(const __u32 *secret, __u64 word)
{
    return (__u64)((__u32)word + secret[0]) * (__u32)((__u32)(word >> 32) + secret[1]);
}

SG_INLINE __u64 sg_hash_finish(__u64 sum)
{
    sum = (sum ^ sum >> 32) * 0x9e3779b97f4a7c15;
    return sum ^ sum >> 32;
}

/* Of an address, or of its /64. Not finished. */
SG_INLINE __u64 sg_hash_address(const __u32 *secret, const struct sg_address *address, bool pooled)
{
    return sg_hash_word(secret, address->words[0]) +
           sg_hash_word(secret + 2, pooled ? ~0ULL : address->words[1]);
}

/* Of a key's two addresses and one more word. */
SG_INLINE __u64 sg_hash_key(const struct sg_control *control, const struct sg_key *key, bool pooled,
                            __u64 word)
{
    return sg_hash_finish(sg_hash_address(control->secret, &key->source, pooled) +
                          sg_hash_address(control->secret + 4, &key->destination, false) +
                          sg_hash_word(control->secret + 8, word));
}

/* True once in `odds` calls, a power of two, and unpredictably. */
SG_INLINE bool sg_draw(const struct sg_work *work, const struct sg_control *control, __u32 odds)
{
    struct sg_cpu *cpu = SG_SLOT(work, cpus, 0);

    if (!cpu)
        return false;
    cpu->draws += 0x9e3779b97f4a7c15;
    return !(sg_hash_finish(sg_hash_word(control->secret + 10, cpu->draws)) & (odds - 1));
}

/* The list's entry for an address, unless it has none or that has expired. */
SG_INLINE struct sg_list_entry *sg_listed(const struct sg_work *work,
                                          const struct sg_control *control, enum sg_list list,
                                          const struct sg_address *address)
{
    if (!control->listed[list])
        return NULL;
    struct sg_list_key key = {SG_LIST_KEY_BITS + 128, list, sg_address_is_ipv4(address), *address,
                              0};
    struct sg_list_entry *entry = SG_LIST_LOOKUP(work, &key);

    return entry && (!entry->expires_ns || entry->expires_ns > work->now_ns) ? entry : NULL;
}

/* Makes each flow look again at lists, blocks and floods. Call after changing one of them. */
SG_INLINE void sg_expire_verdicts(struct sg_control *control)
{
    __sync_fetch_and_add(&control->generation, 2);
}

/* Always odd, so that a flow's 0 never matches. */
SG_INLINE __u16 sg_generation(const struct sg_control *control)
{
    return SG_READ(control->generation) | 1;
}
