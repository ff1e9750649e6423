/* What an operator has blocked or allowed by command. It is kept in a file, across reboots. */
#pragma once

#include <stdint.h>

#include "config/prefixes.h"

struct sg_manual_entry {
    struct sg_prefix prefix;
    uint32_t seconds;    /* its whole length; 0 is without an end */
    int64_t since;       /* seconds since 1970 */
    uint64_t expires_ns; /* on the data path's clock, so that setting the time does not move it */
    char *comment;       /* or NULL */
    bool forced;         /* a block that holds also for a protected address */
};

struct sg_manual {
    char *folder, *path;
    struct sg_manual_entry *entries; /* in the order of sg_prefix_compare() */
    size_t count;
    bool unsaved;
};

void sg_manual_cleanup(struct sg_manual *manual);

/* Reads the file `name` of the state folder. Neither need exist. */
int sg_manual_load(const char *folder, const char *name, uint64_t now_ns, struct sg_manual *out);

/* The lines of the file, without its heading, for the caller to free. */
char *sg_manual_text(const struct sg_manual *manual);

/* Replaces the file atomically, if there is anything new to save. */
int sg_manual_save(struct sg_manual *manual);

#define SG_MANUAL_OUTLASTED                                                                        \
    "%d of these already had a longer entry, which stays; to shorten one, remove it first"

struct sg_manual_terms {
    uint32_t seconds;
    const char *comment;
    bool forced;
};

/*
 * Adds entries, or renews those that exist. One that would last longer stays, and the number of
 * those is returned; or a negative errno. `prefixes` is sorted.
 */
int sg_manual_add(struct sg_manual *manual, const struct sg_prefixes *prefixes,
                  struct sg_manual_terms terms, uint64_t now_ns);

/* The entry for exactly this prefix, or NULL. */
const struct sg_manual_entry *sg_manual_find(const struct sg_manual *manual,
                                             const struct sg_prefix *prefix);

/* Replaces all entries by those of `text`, which has the lines of the file. */
int sg_manual_replace(struct sg_manual *manual, const char *text, uint64_t now_ns);

/* Removes each entry that lies within one of the sorted `prefixes`, and gives their number. */
size_t sg_manual_remove(struct sg_manual *manual, const struct sg_prefixes *prefixes);

/* Removes the entries that have run out, and gives their number. */
size_t sg_manual_expire(struct sg_manual *manual, uint64_t now_ns);
