/*
 * Remembers shed packets for three to four seconds, in fixed memory, so that a retransmission can
 * be told from a flood's next packet. It is a Bloom filter: overloaded, it admits too much.
 */
#pragma once

#include "bpf/work.h"

/* Just under TCP's first retransmission time-out, so that a retry always falls in a later epoch. */
#define SG_RETRY_EPOCH 940

#define SG_RETRY_NOW 1     /* it was seen in this epoch */
#define SG_RETRY_EARLIER 2 /* ...in one of the three before */

/* A word has 48 bits of filter under the low 16 bits of its epoch's number. */
SG_INLINE __u64 sg_retry_bits(__u64 hash)
{
    __u64 bits = 0;

    for (int i = 0; i < 5; i++)
        bits |= 1ULL << (((hash >> (24 + 8 * i)) & 0xff) * 48 >> 8);
    return bits;
}

/* Tells when the packet's addresses were last seen with this word, and records them if `record`. */
SG_INLINE int sg_retry_seen(const struct sg_work *work, const struct sg_control *control,
                            __u64 word, int record)
{
    __u64 hash = sg_hash_key(control, &work->packet.key, false, word), bits = sg_retry_bits(hash);
    struct sg_retry_slot *slot = SG_SLOT(work, retries, hash & (control->sizes.retries - 1));
    __u64 epoch = (work->now_ns >> SG_TICK_SHIFT) / SG_RETRY_EPOCH;
    int seen = 0;

    if (!slot)
        return 0;
    for (__u32 age = 0; age < 4; age++) {
        __u64 stored = slot->words[(epoch - age) & 3];

        if ((stored & (bits | ~0ULL << 48)) == (bits | (epoch - age) << 48))
            seen |= age ? SG_RETRY_EARLIER : SG_RETRY_NOW;
    }
    /*
     * A word so full that it also has a pattern which nobody put there says nothing of this epoch.
     */
    __u64 decoy = sg_retry_bits(~hash);

    if (seen == (SG_RETRY_NOW | SG_RETRY_EARLIER) && (slot->words[epoch & 3] & decoy) == decoy)
        seen = SG_RETRY_EARLIER;
    if (record) {
        __u64 *current = &slot->words[epoch & 3];

        *current = (*current >> 48 == (__u16)epoch ? *current : epoch << 48) | bits;
    }
    return seen;
}

/* A retransmission repeats the ports and, for TCP, the sequence number. */
SG_INLINE __u64 sg_retry_word(const struct sg_packet *packet)
{
    return (__u64)(packet->sequence + packet->key.protocol) << 32 | (__u32)packet->key.rest;
}

/*
 * Is this a timely repeat of a packet that was shed? A repeat within the same epoch is a flood's.
 */
SG_INLINE bool sg_is_retry(const struct sg_work *work, const struct sg_control *control)
{
    return sg_retry_seen(work, control, sg_retry_word(&work->packet), true) == SG_RETRY_EARLIER;
}

/* The same from any source port: a recursive resolver takes a new one for each try. */
SG_INLINE bool sg_has_returned(const struct sg_work *work, const struct sg_control *control)
{
    return sg_retry_seen(work, control, ~(__u64)sg_service_word(&work->packet.key), true) ==
           SG_RETRY_EARLIER;
}

/* The same filter lets the later fragments of a packet follow the first, which has the ports. */
SG_INLINE __u64 sg_fragment_word(const struct sg_packet *packet)
{
    return (__u64)packet->fragment_id << 32 | 0xffffff00;
}
