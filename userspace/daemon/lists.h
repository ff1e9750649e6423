/* Keeps the kernel's trie of lists equal to what is wanted, by changing only the difference. */
#pragma once

#include <stdint.h>

#include "bpf/state.h"
#include "config/prefixes.h"

/* An entry that has always been expired. As the longest match, it hides those around it. */
#define SG_HOLE_NS 1

struct sg_listing {
    struct sg_prefix prefix;
    uint64_t expires_ns; /* 0 is never */
};

struct sg_listings {
    struct sg_listing *items;
    size_t count, capacity;
};

struct sg_lists {
    int trie;
    struct sg_control *control;
    struct sg_listings held[SG_LIST_COUNT]; /* what the trie has, sorted */
    size_t sizes[SG_LIST_COUNT];            /* without the holes */
    uint64_t versions[SG_LIST_COUNT];       /* raised with each change */
};

void sg_listings_add(struct sg_listings *listings, struct sg_prefix prefix, uint64_t expires_ns);

/* Adds each of `prefixes`, without an end. */
void sg_listings_extend(struct sg_listings *listings, const struct sg_prefixes *prefixes);

/*
 * In sorted listings: the longest that covers `prefix`, and the first within it. Holes give NULL.
 */
const struct sg_listing *sg_listings_covering(const struct sg_listings *listings,
                                              const struct sg_prefix *prefix);
const struct sg_listing *sg_listings_within(const struct sg_listings *listings,
                                            const struct sg_prefix *prefix);

static inline const struct sg_listing *sg_listings_overlap(const struct sg_listings *listings,
                                                           const struct sg_prefix *prefix)
{
    return sg_listings_covering(listings, prefix) ?: sg_listings_within(listings, prefix);
}

/*
 * Starts from what the trie holds, which is not nothing after a crash. Borrows both arguments.
 * `out` needs its cleanup after a failure too.
 */
int sg_lists_open(int trie, struct sg_control *control, struct sg_lists *out);
void sg_lists_cleanup(struct sg_lists *lists);

/*
 * Makes `wanted`, which it consumes, the content of one list. An address that is listed before and
 * after is listed at every moment between. `exceptions`, or NULL, are left out of wider entries.
 */
int sg_lists_set(struct sg_lists *lists, enum sg_list list, struct sg_listings *wanted,
                 const struct sg_listings *exceptions);

/* The packets dropped by exactly this entry of the operator's blocks. */
uint64_t sg_lists_dropped(const struct sg_lists *lists, const struct sg_prefix *prefix);
