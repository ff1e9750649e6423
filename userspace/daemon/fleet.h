/* The worker's part in a fleet. On a gateway without one, each of these does nothing. */
#pragma once

#include "daemon/worker_parts.h"

/* Fails if the setup needs libnats, and that is missing. Changes nothing. */
int sg_fleet_prepare(const struct sg_setup *setup);

/* Joins, leaves or reconnects, as the setup says. */
int sg_fleet_configure(struct sg_worker *worker, const struct sg_setup *setup);

/* Takes what an earlier worker could not yet tell the fleet. */
void sg_fleet_restore(struct sg_worker *worker, const char *unsent);

/* After a change of the local rules. */
void sg_fleet_review(struct sg_worker *worker);

/* Once a second. */
void sg_fleet_tick(struct sg_worker *worker);

/* For each alert of the policy, and each line of the log. */
void sg_fleet_alert(struct sg_worker *worker, const struct sg_alert *alert, bool enforced);
void sg_fleet_log(struct sg_worker *worker, const char *line, size_t size);

/* Takes `fleet status`, and refuses what cannot be shared. True if the client is seen to. */
bool sg_fleet_answer(struct sg_worker *worker, struct sg_client *client,
                     const struct sg_control_request *request);

/* Shares a command that has been carried out here, and says so in its reply. */
void sg_fleet_complete(struct sg_worker *worker, const struct sg_control_request *request,
                       const struct sg_prefixes *prefixes, json_t *reply);

/* Add the fleet's part to `status`, and to a block's description, which is returned. */
void sg_fleet_describe(const struct sg_worker *worker, json_t *status);
json_t *sg_fleet_explain(const struct sg_worker *worker, const struct sg_block *block,
                         json_t *description);
