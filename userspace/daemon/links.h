/* The guarded interfaces: attaches to them, takes over after a crash, and follows them by name. */
#pragma once

#include <jansson.h>

#include "config/config.h"
#include "daemon/hooks.h"
#include "datapath/kernel.h"

#define SG_PROBLEM_SIZE 512

struct sg_guarded {
    struct sg_interface interface; /* its name is empty where the link number is free */
    int claim;
    int ifindex;            /* where its programs are; 0 if nowhere */
    bool adopted, has_news; /* since sg_links_announce() */
    struct sg_hooks hooks;
    char problem[SG_PROBLEM_SIZE]; /* why it is not attached */
};

struct sg_links {
    struct sg_kernel *kernel; /* owned */
    enum sg_xdp_mode mode;
    struct sg_guarded guarded[SG_MAX_LINKS]; /* by link number */
};

/*
 * Claims the interfaces, and gets the state: the one that a killed daemon has left on them, or else
 * a new one. Attaches nothing.
 */
int sg_links_open(const struct sg_settings *settings, struct sg_links *out);

/* Leaves the programs where they are. */
void sg_links_cleanup(struct sg_links *links);

/* Whether sg_links_configure() would find every new interface fit. `links` may be NULL. */
int sg_links_check(const struct sg_links *links, const struct sg_settings *settings);

/* Sets the roles, claims new interfaces and leaves those that are gone from the settings. */
int sg_links_configure(struct sg_links *links, const struct sg_settings *settings);

/* Attaches wherever a program is missing. Tries every interface, and gives the first failure. */
int sg_links_attach(struct sg_links *links);

/* Notes each interface that was attached, or met a problem, since the last call. */
void sg_links_announce(struct sg_links *links);

/* Detaches from all, or only from those that were not taken over. */
int sg_links_detach(struct sg_links *links, bool all);

/* For `status`: an array of the interfaces. Adds their problems to `warnings`. */
json_t *sg_links_describe(const struct sg_links *links, json_t *warnings);
