/* The unprivileged process: judges the kernel's events, writes the log, and serves the sockets. */
#pragma once

#include "daemon/privileges.h"
#include "datapath/kernel.h"

struct sg_worker_start {
    struct sg_kernel *kernel;
    struct sg_account account;
    int control_listener, metrics_listener; /* the latter may be -1 */
    int run_folder;                         /* held open, so that the claim lasts until it ends */

    pid_t supervisor;
    /*
     * The supervisor's orders: "configure" (with a setup; answered), "log" (with a descriptor) and
     * "site" (its part of the status). The worker ends when this channel is closed.
     */
    int orders;
    int requests; /* control requests to the supervisor, which replies to each in turn */
    _Atomic uint64_t *heartbeat; /* raised each second */
};

/* The whole life of a freshly forked worker. */
int sg_worker_main(const struct sg_worker_start *start);
