/*
 * What supervisor.c (its life and loop) and reload.c (what it tells the worker and the kernel)
 * share.
 */
#pragma once

#include "daemon/child.h"
#include "daemon/links.h"
#include "daemon/registry.h"
#include "daemon/supervisor.h"

struct sg_supervisor {
    const struct sg_run_options *options;
    struct sg_config *config;
    int setup; /* what the worker has been given */
    struct sg_links links;
    struct sg_registry registry;
    struct sg_network_watch *watch;
    struct sg_worker_start start;
    struct sg_child child;
    int signals, timer, state_claim;
    char *run_folder;

    uint64_t started_ns, ticks, reloads, refusals, restarts;
    unsigned changes;  /* in the network, not yet followed */
    json_t *published; /* the worker's copy of sg_supervisor_site() */
    char *refusal;     /* why the last reload failed */
    char *needs_restart;
    bool log_missing; /* the worker has no log, or one that should have been reopened */
    bool stopping;
};

/* The part of `status` that only the supervisor knows. */
json_t *sg_supervisor_site(const struct sg_supervisor *self);

/* Sends that to the worker, if it has changed. */
void sg_supervisor_publish(struct sg_supervisor *self);

/* Starts a worker, and gives it the log and the setup. */
int sg_supervisor_start_worker(struct sg_supervisor *self);

/* Opens the log anew for the worker. After a failure `log_missing` is set. */
void sg_supervisor_reopen_log(struct sg_supervisor *self);

/* Makes the kernel's side follow the configuration. Only maps change on attached interfaces. */
int sg_supervisor_apply(struct sg_supervisor *self);

/* Attaches wherever a program is missing, and notes what is new. */
void sg_supervisor_follow_links(struct sg_supervisor *self);

/* Changes to the configuration, lists and model that are on disk now, or keeps all of the old. */
int sg_supervisor_reload(struct sg_supervisor *self);

/* Whether it drops, in words. */
const char *sg_supervisor_mode(const struct sg_supervisor *self);
