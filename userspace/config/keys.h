/* Between config.c, which reads the file, and keys.c, which knows what each key means. */
#pragma once

#include "config/config.h"

/* More than there are keys. */
#define SG_KEYS_MAX 64

/* A configuration while it is being read. */
struct sg_draft {
    struct sg_config *config;
    const char *folder; /* against which relative paths count; NULL for the current one */
    size_t line;        /* 0 for an override */
    size_t set_on_line[1 + SG_MAX_CLASSES][SG_KEYS_MAX]; /* outside any class, and for each */
    struct sg_sizes explicit_sizes;                      /* 0 where the preset counts */
    unsigned preset;
    bool interfaces_overridden;
    struct {
        char name[IF_NAMESIZE];
        unsigned group;
        size_t line;
    } members[SG_MAX_LINKS];
    unsigned member_count;
};

/* Gives the draft's configuration its defaults. */
void sg_draft_begin(struct sg_draft *draft);

int sg_draft_assign(struct sg_draft *draft, const char *section, const char *name,
                    const char *value);

/* `value` is a list of names. The first override replaces the file's interfaces. */
int sg_draft_add_interfaces(struct sg_draft *draft, bool inside, const char *value);

/* A group may stand before its interfaces, so it is checked and applied only when settled. */
int sg_draft_add_group(struct sg_draft *draft, const char *value);
int sg_draft_settle_groups(struct sg_draft *draft);

/* Settles what depends on several keys. After a failure, `line` is the one to blame. */
int sg_draft_finish(struct sg_draft *draft);

/* Whether a class has a section of its plain name. */
bool sg_is_shipped_class(const char *name);
