/* Single records of Suricata's EVE JSON. docs/monitoring.md lists the fields. */
#pragma once

#include <jansson.h>

#include "bpf/state.h"
#include "cascade/alert.h"

/* What an alert does not know about itself. */
struct sg_eve_origin {
    uint64_t time_ns;      /* since 1970 */
    const char *interface; /* NULL in a capture */
    bool blocking;         /* its response takes effect: not alert-only, and not paused */
};

/* Each gives a new object. `host` may be NULL. */

/* `count` flagged checkpoints, the first at `since_ns`, of which `alert` is the last. */
json_t *sg_record_alert(const char *host, const struct sg_alert *alert,
                        const struct sg_eve_origin *origin, uint64_t count, uint64_t since_ns);

/* `now` is `now_ns` on the data path's clock, in ticks. */
json_t *sg_record_flow(const char *host, const struct sg_flow *flow, uint64_t now_ns, uint32_t now);

json_t *sg_record_stats(const char *host, const json_t *counters, uint64_t now_ns);

/* "2027-01-02T10:20:21.000000+0000" */
json_t *sg_record_time(uint64_t time_ns);

/* "Port scan" for "portscan". A class of another model is its own title. */
const char *sg_class_title(const char *class);

/* "TCP", "IPv6-ICMP", or the number in three digits. It may be written to `text`. */
const char *sg_protocol_name(uint8_t protocol, char text[4]);
