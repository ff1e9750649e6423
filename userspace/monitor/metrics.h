/* The daemon's status in Prometheus's text format. docs/monitoring.md lists the metrics. */
#pragma once

#include <jansson.h>

/* Text for the caller to free. What the status lacks is left out. Never NULL. */
char *sg_metrics_format(json_t *status);
