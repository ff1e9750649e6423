/* Gathers each list from the configuration, the operator's commands and the network. */
#pragma once

#include "config/config.h"
#include "control/protocol.h"
#include "daemon/lists.h"
#include "daemon/manual.h"
#include "daemon/network.h"
#include "datapath/kernel.h"

struct sg_registry {
    const struct sg_config *config;
    struct sg_lists lists;
    struct sg_manual blocked, allowed;
    struct sg_manual fleet[2]; /* the fleet's word, for SG_LIST_ALLOW and SG_LIST_BLOCK */
    struct sg_manual unsent;   /* kept for the worker; see fleet/unsent.h */
    struct sg_network network;
};

/* Reads the saved entries and the network. `*out` starts zeroed, and always needs its cleanup. */
int sg_registry_open(const struct sg_kernel *kernel, const struct sg_settings *settings,
                     struct sg_registry *out);
void sg_registry_cleanup(struct sg_registry *registry);

/* Brings every list in the kernel up to date with `config`, which it borrows. */
int sg_registry_configure(struct sg_registry *registry, const struct sg_config *config);

/* Reads the network again, and updates the lists that follow it. */
int sg_registry_follow_network(struct sg_registry *registry);

/* Removes expired entries, and saves what a full disk refused. Tells whether anything changed. */
bool sg_registry_tick(struct sg_registry *registry);

/* Carries out the supervisor's part of a command about addresses. Never NULL. */
json_t *sg_registry_answer(struct sg_registry *registry, const struct sg_control_request *request);

/* For `status`: the size of each list. Adds what is amiss to `warnings`. */
json_t *sg_registry_describe(const struct sg_registry *registry, json_t *warnings);
