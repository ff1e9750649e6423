#include "daemon/lists.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "bpf/work.h"

/* Each prefix of a nest has another length. */
#define NESTING_MAX 129

void sg_listings_add(struct sg_listings *listings, struct sg_prefix prefix, uint64_t expires_ns)
{
    listings->items = sg_grow(listings->items, &listings->capacity, listings->count + 1,
                              sizeof(*listings->items));
    listings->items[listings->count++] = (struct sg_listing){prefix, expires_ns};
}

void sg_listings_extend(struct sg_listings *listings, const struct sg_prefixes *prefixes)
{
    for (size_t i = 0; i < prefixes->count; i++)
        sg_listings_add(listings, prefixes->items[i], 0);
}

/* The index of the first listing that does not sort before `prefix`. */
static size_t lower_bound(const struct sg_listings *listings, const struct sg_prefix *prefix)
{
    size_t low = 0, high = listings->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (sg_prefix_compare(&listings->items[middle], prefix) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static unsigned common_bits(const struct sg_address *a, const struct sg_address *b)
{
    for (unsigned i = 0; i < sizeof(a->bytes); i++)
        if (a->bytes[i] != b->bytes[i])
            return 8 * i + (unsigned)__builtin_clz(a->bytes[i] ^ b->bytes[i]) - 24;
    return 128;
}

/* What covers the prefix sorts before it, and also covers every listing between the two. */
const struct sg_listing *sg_listings_covering(const struct sg_listings *listings,
                                              const struct sg_prefix *prefix)
{
    for (struct sg_prefix around = *prefix;;) {
        size_t next = lower_bound(listings, &around);

        next += next < listings->count && !sg_prefix_compare(&listings->items[next], &around);
        if (!next)
            return NULL;
        const struct sg_listing *before = &listings->items[next - 1];

        if (sg_prefix_covers(&before->prefix, prefix))
            return before->expires_ns == SG_HOLE_NS ? NULL : before;
        if (sg_prefix_shortest(&before->prefix) != sg_prefix_shortest(prefix))
            return NULL;
        around =
            sg_prefix_of(&prefix->address, common_bits(&before->prefix.address, &prefix->address));
    }
}

const struct sg_listing *sg_listings_within(const struct sg_listings *listings,
                                            const struct sg_prefix *prefix)
{
    for (size_t i = lower_bound(listings, prefix);
         i < listings->count && sg_prefix_covers(prefix, &listings->items[i].prefix); i++)
        if (listings->items[i].expires_ns != SG_HOLE_NS)
            return &listings->items[i];
    return NULL;
}

static size_t count_entries(const struct sg_listings *listings)
{
    size_t count = 0;

    for (size_t i = 0; i < listings->count; i++)
        count += listings->items[i].expires_ns != SG_HOLE_NS;
    return count;
}

static struct sg_list_key key_of(enum sg_list list, const struct sg_prefix *prefix)
{
    return (struct sg_list_key){SG_LIST_KEY_BITS + prefix->length, list,
                                sg_address_is_ipv4(&prefix->address), prefix->address, 0};
}

static void sort(struct sg_listings *listings)
{
    if (listings->count)
        qsort(listings->items, listings->count, sizeof(*listings->items), sg_prefix_compare);
}

int sg_lists_open(int trie, struct sg_control *control, struct sg_lists *out)
{
    struct sg_list_key key;
    struct sg_list_entry entry;
    int result;

    *out = (struct sg_lists){.trie = trie, .control = control};
    for (const void *previous = NULL; !(result = bpf_map_get_next_key(trie, previous, &key));
         previous = &key)
        if (key.list < SG_LIST_COUNT && !bpf_map_lookup_elem(trie, &key, &entry))
            sg_listings_add(&out->held[key.list],
                            (struct sg_prefix){key.address, key.bits - SG_LIST_KEY_BITS},
                            entry.expires_ns);
    for (size_t list = 0; list < SG_LIST_COUNT; list++)
        sort(&out->held[list]);
    /* Each step allocates and may fail. An entry that is not found now would never be removed. */
    return result == -ENOENT
               ? 0
               : sg_fail(-result, "cannot read the kernel's lists: %s; free some memory",
                         strerror(-result));
}

void sg_lists_cleanup(struct sg_lists *lists)
{
    for (size_t list = 0; list < SG_LIST_COUNT; list++)
        free(lists->held[list].items);
}

static uint64_t later(uint64_t a, uint64_t b)
{
    return !a || !b ? 0 : a > b ? a : b;
}

/*
 * Sorts and merges repeats. The kernel sees only the longest match, so an entry must last as long
 * as any around it, or it would become a hole in that one.
 */
static void normalise(struct sg_listings *listings)
{
    struct sg_listing *around[NESTING_MAX];
    size_t depth = 0, kept = 0;

    sort(listings);
    for (size_t i = 0; i < listings->count; i++) {
        struct sg_listing listing = listings->items[i];

        while (depth && !sg_prefix_covers(&around[depth - 1]->prefix, &listing.prefix))
            depth--;
        if (depth)
            listing.expires_ns = later(listing.expires_ns, around[depth - 1]->expires_ns);
        if (!depth || around[depth - 1]->prefix.length != listing.prefix.length)
            around[depth++] = &listings->items[kept++];
        *around[depth - 1] = listing;
    }
    listings->count = kept;
}

static void cut_holes(struct sg_listings *listings, const struct sg_listings *exceptions)
{
    SG_AUTO(sg_prefixes) struct sg_prefixes holes = {0};

    for (size_t i = 0; i < exceptions->count; i++) {
        const struct sg_prefix *exception = &exceptions->items[i].prefix;
        const struct sg_listing *around = sg_listings_covering(listings, exception);

        if (around && around->prefix.length < exception->length)
            sg_prefixes_add(&holes, *exception);
    }
    for (size_t i = 0; i < holes.count; i++)
        sg_listings_add(listings, holes.items[i], SG_HOLE_NS);
    if (holes.count)
        sort(listings);
}

/* Advances `*position` through sorted listings, and tells whether it stops at `prefix`. */
static bool seek(const struct sg_listings *listings, size_t *position,
                 const struct sg_prefix *prefix)
{
    for (; *position < listings->count; ++*position) {
        int order = sg_prefix_compare(&listings->items[*position], prefix);

        if (order >= 0)
            return !order;
    }
    return false;
}

static int store(const struct sg_lists *lists, enum sg_list list, const struct sg_listing *listing,
                 bool exists)
{
    struct sg_list_key key = key_of(list, &listing->prefix);
    struct sg_list_entry entry = {listing->expires_ns,
                                  exists ? sg_lists_dropped(lists, &listing->prefix) : 0};

    return bpf_map_update_elem(lists->trie, &key, &entry, BPF_ANY)
               ? sg_fail(errno, "the kernel refused a list entry: %m; shorten the lists, or free "
                                "some memory")
               : 0;
}

/* Deletes the entries of `listings` that are not in `others`, and tells whether there were any. */
static bool delete_rest(const struct sg_lists *lists, enum sg_list list,
                        const struct sg_listings *listings, const struct sg_listings *others)
{
    size_t position = 0;
    bool any = false;

    for (size_t i = 0; i < listings->count; i++) {
        struct sg_list_key key = key_of(list, &listings->items[i].prefix);

        if (!seek(others, &position, &listings->items[i].prefix))
            any |= !bpf_map_delete_elem(lists->trie, &key);
    }
    return any;
}

int sg_lists_set(struct sg_lists *lists, enum sg_list list, struct sg_listings *wanted,
                 const struct sg_listings *exceptions)
{
    struct sg_listings *held = &lists->held[list];
    size_t position = 0;
    int result = 0;

    normalise(wanted);
    if (exceptions)
        cut_holes(wanted, exceptions);
    /* A crash may have come between a change and its announcement. */
    bool changed = !lists->versions[list];

    for (size_t i = 0; i < wanted->count && !result; i++) {
        bool exists = seek(held, &position, &wanted->items[i].prefix);

        if (!exists || held->items[position].expires_ns != wanted->items[i].expires_ns) {
            result = store(lists, list, &wanted->items[i], exists);
            changed = true;
        }
    }
    /* After a failure, what was added goes again. */
    changed |=
        result ? delete_rest(lists, list, wanted, held) : delete_rest(lists, list, held, wanted);
    free(result ? wanted->items : held->items);
    if (!result)
        *held = *wanted;
    *wanted = (struct sg_listings){0};
    lists->control->listed[list] = (uint32_t)held->count;
    lists->sizes[list] = count_entries(held);
    if (changed)
        sg_expire_verdicts(lists->control);
    lists->versions[list] += changed;
    return result;
}

uint64_t sg_lists_dropped(const struct sg_lists *lists, const struct sg_prefix *prefix)
{
    struct sg_list_key key = key_of(SG_LIST_BLOCK, prefix);
    struct sg_list_entry entry;

    return bpf_map_lookup_elem(lists->trie, &key, &entry) ? 0 : entry.dropped;
}
