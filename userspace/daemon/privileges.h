/* What the supervisor needs, and what the worker gives up. */
#pragma once

#include <sys/types.h>

struct sg_account {
    uid_t user;
    gid_t group;
};

/* Fails with the remedy unless this process may load, find and attach BPF programs. */
int sg_privileges_check(void);

/* Looks a user up. An empty name means `siamgate`, or `nobody` where there is none. */
int sg_account_find(const char *name, struct sg_account *out);

/* Looks a group up. An empty name means `siamgate`, or our own group where there is none. */
int sg_group_find(const char *name, gid_t *out);

/*
 * Becomes `account`, with no capabilities and no way to regain any. Capabilities belong to threads,
 * so call it while the process has only one.
 */
int sg_privileges_drop(const struct sg_account *account);
