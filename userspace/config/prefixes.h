/*
 * Lists of addresses and networks. In a list file they are separated by line ends, spaces or
 * commas, and '#' or ';' starts a comment.
 */
#pragma once

#include <stddef.h>

#include "base/address.h"

/* For each list. The largest public block lists have about a million entries. */
#define SG_PREFIXES_MAX 1000000
/* That many IPv6 networks, each with a comment. */
#define SG_LIST_FILE_MAX (128 << 20)

struct sg_prefixes {
    struct sg_prefix *items;
    size_t count, capacity;
};

/* For SG_AUTO(sg_prefixes) struct sg_prefixes list = {0}; */
void sg_prefixes_cleanup(struct sg_prefixes *list);

void sg_prefixes_add(struct sg_prefixes *list, struct sg_prefix prefix);

/* Appends the entries of a list's text. After a failure the list is as it was. */
int sg_prefixes_parse(struct sg_prefixes *list, const char *text);

/* The same for a file, which may be compressed. A failure names the line. */
int sg_prefixes_read(struct sg_prefixes *list, const char *path);

/* Sorts the list and removes repeats. */
void sg_prefixes_sort(struct sg_prefixes *list);

/* For qsort(): IPv4 first, then by address, and a network before what it contains. */
int sg_prefix_compare(const void *a, const void *b);

/* Whether every address of `inner` is in `outer`. */
bool sg_prefix_covers(const struct sg_prefix *outer, const struct sg_prefix *inner);

/* The length of the prefix that holds the whole of this one's family. */
static inline unsigned sg_prefix_shortest(const struct sg_prefix *prefix)
{
    return sg_address_is_ipv4(&prefix->address) ? 96 : 0;
}
