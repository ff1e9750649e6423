/* Serves /metrics for Prometheus from the caller's event loop. It starts no thread. */
#pragma once

#include <jansson.h>

#include "base/memory.h"

struct sg_metrics_server;

/* Gives a new reference to the daemon's status. */
typedef json_t *sg_status_source(void *context);

/* Takes over a listening TCP socket, also when it fails. */
int sg_metrics_server_start(int listener, sg_status_source *source, void *context,
                            struct sg_metrics_server **out);

void sg_metrics_server_free(struct sg_metrics_server *server);
SG_DEFINE_AUTO(sg_metrics_server)

/* A descriptor that is readable when there is work. */
int sg_metrics_server_fd(const struct sg_metrics_server *server);

/* Does the waiting work without blocking. Also call it once a second, to end idle connections. */
void sg_metrics_server_run(struct sg_metrics_server *server);
