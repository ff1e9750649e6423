/* The table of automatic blocks. A source's blocks lie together, whatever service they cover. */
#pragma once

#include "bpf/work.h"

#define SG_BLOCK_PROBES 16

SG_INLINE __u32 sg_block_home(const struct sg_control *control, const struct sg_address *source,
                              bool pooled)
{
    return sg_hash_finish(sg_hash_address(control->secret, source, pooled));
}

/* Headers that were too long to read to their end may hide any service. */
SG_INLINE bool sg_block_covers(const struct sg_block *block, const struct sg_key *key)
{
    return block->address.words[0] == key->source.words[0] &&
           (block->flags & SG_BLOCK_POOL || block->address.words[1] == key->source.words[1]) &&
           (!(block->flags & SG_BLOCK_SERVICE) || sg_is_ipv6_extension(key->protocol) ||
            (block->protocol == key->protocol && block->port == sg_key_service(key)));
}

/*
 * The slot of a block in force on the packet's source, or on its /64; or -1. One with verified
 * evidence is preferred, since it leaves the source less.
 */
SG_INLINE int sg_block_find(const struct sg_work *work, const struct sg_control *control,
                            int pooled)
{
    __u32 home = sg_block_home(control, &work->packet.key.source, pooled);
    int found = -1;

    for (__u32 i = 0; i < SG_BLOCK_PROBES; i++) {
        __u32 index = (home + i) & (control->sizes.blocks - 1);
        const struct sg_block *block = SG_SLOT(work, blocks, index);

        if (!block || !SG_READ(block->expires_ns))
            break;
        if (block->expires_ns > work->now_ns && sg_block_covers(block, &work->packet.key)) {
            found = (int)index;
            if (block->flags & SG_BLOCK_VERIFIED)
                break;
        }
    }
    return found;
}
