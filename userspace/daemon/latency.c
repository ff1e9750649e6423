#include "daemon/latency.h"

static const uint64_t bounds_us[SG_LATENCY_BUCKETS] = {
    10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 25000, 100000, 250000, 1000000};

void sg_latency_add(struct sg_latency *latency, uint64_t ns)
{
    size_t bucket = 0;

    while (bucket < SG_LATENCY_BUCKETS && ns > bounds_us[bucket] * 1000)
        bucket++;
    if (bucket < SG_LATENCY_BUCKETS)
        latency->buckets[bucket]++;
    latency->count++;
    latency->sum_ns += ns;
}

json_t *sg_latency_describe(const struct sg_latency *latency)
{
    json_t *buckets = json_array();
    uint64_t count = 0;

    for (size_t i = 0; i < SG_LATENCY_BUCKETS; i++) {
        count += latency->buckets[i];
        json_array_append_new(buckets,
                              json_pack("{s:f, s:I}", "le_seconds", (double)bounds_us[i] / 1e6,
                                        "count", (json_int_t)count));
    }
    return json_pack("{s:I, s:f, s:o}", "count", (json_int_t)latency->count, "sum_seconds",
                     (double)latency->sum_ns / 1e9, "buckets", buckets);
}
