/* The supervisor's hold on its worker. */
#pragma once

#include <jansson.h>

#include "daemon/worker.h"

struct sg_child {
    pid_t pid; /* 0 while there is no worker */
    int orders, requests;
    _Atomic uint64_t *heartbeat;
    uint64_t last_heartbeat;
    unsigned silent_ticks;
};

/* Starts a worker with these resources; it fills in the channels and the heartbeat itself. */
int sg_child_start(struct sg_child *child, struct sg_worker_start start);

/* Sends {"order": name, "data": data} and maybe a descriptor. Takes the reference to `data`. */
int sg_child_tell(struct sg_child *child, const char *name, json_t *data, int fd);

/* The same, and waits for the worker's word that it was done. */
int sg_child_order(struct sg_child *child, const char *name, json_t *data, int fd);

/* Call it once a second. Kills a worker whose loop has stood still for too long. */
void sg_child_watch(struct sg_child *child);

/* Tells whether the worker has ended since the last call, and notes how. */
bool sg_child_reap(struct sg_child *child);

/* Lets the worker finish its log, and waits for it. */
void sg_child_stop(struct sg_child *child);
