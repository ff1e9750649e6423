/* A histogram of durations, for `status` and Prometheus. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#define SG_LATENCY_BUCKETS 14

struct sg_latency {
    uint64_t count, sum_ns;
    uint64_t buckets[SG_LATENCY_BUCKETS];
};

void sg_latency_add(struct sg_latency *latency, uint64_t ns);

/* {count, sum_seconds, buckets: [{le_seconds, count}]}, with cumulative counts. */
json_t *sg_latency_describe(const struct sg_latency *latency);
