/* The reply to `status`, which also feeds `top`, the metrics and the stats records. */
#include <string.h>

#include "base/reasons.h"
#include "daemon/fleet.h"
#include "daemon/now.h"
#include "daemon/worker_parts.h"

#define SUSPECTS_SHOWN 10

static json_t *count(uint64_t value)
{
    return json_integer((json_int_t)value);
}

static json_t *describe_packets(const struct sg_stats *stats)
{
    json_t *packets = json_object();

    for (unsigned reason = 0; reason < SG_REASON_COUNT; reason++)
        json_object_set_new(packets, sg_reason_name(reason), count(stats->packets[reason]));
    return packets;
}

static json_t *describe_counters(const struct sg_stats *stats)
{
    json_t *counters = json_object();

#define X(constant, name, meaning)                                                                 \
    json_object_set_new(counters, name, count(stats->counters[SG_COUNT_##constant]));
    SG_COUNTERS(X)
#undef X
    return counters;
}

static json_t *describe_tables(const struct sg_tables *tables, uint64_t now_ns)
{
    struct sg_sizes used = sg_tables_fill(tables, now_ns);
    json_t *all = json_object();

#define X(name, type, slots)                                                                       \
    json_object_set_new(all, #name,                                                                \
                        json_pack("{s:o, s:o}", "used", count(used.name), "capacity",              \
                                  count(tables->control->sizes.name)));
    SG_TABLES(X)
#undef X
    return all;
}

static uint64_t count_blocks(const struct sg_tables *tables, uint64_t now_ns)
{
    uint64_t blocks = 0;

    for (size_t i = 0; i < tables->control->sizes.blocks; i++)
        blocks += sg_block_in_force(&tables->blocks[i], now_ns);
    return blocks;
}

json_t *sg_report_suspects(const struct sg_worker *worker, const struct sg_prefix *within)
{
    struct sg_suspect suspects[SUSPECTS_SHOWN];
    size_t found =
        sg_policy_suspects(worker->policy, within, sg_datapath_now(), suspects, SUSPECTS_SHOWN);
    json_t *all = json_array();
    char text[SG_ADDRESS_TEXT];

    for (const struct sg_suspect *each = suspects; each < suspects + found; each++)
        json_array_append_new(all, json_pack("{s:s, s:s, s:f, s:o, s:b, s:o}", "address",
                                             sg_prefix_text(&each->source, text), "class",
                                             each->class, "score", (double)each->score, "events",
                                             count(each->events), "verified", each->verified, "why",
                                             sg_control_text(each->why)));
    return all;
}

static json_t *describe_warnings(const struct sg_worker *worker, const struct sg_stats *stats)
{
    json_t *warnings = json_copy(json_object_get(worker->site, "warnings"));
    struct sg_log_counts log = sg_log_counts(worker->log);

    if (log.error)
        json_array_append_new(warnings,
                              json_sprintf("the log cannot be written: %s; alerts wait, and "
                                           "are lost once its buffer is full",
                                           strerror(log.error)));
    else if (log.waiting_bytes > SG_LOG_BUFFER_SIZE / 2)
        json_array_append_new(warnings,
                              json_string("the log's reader is not keeping up; alerts are "
                                          "lost once its buffer is full"));
    if (sg_replies_missing(stats))
        json_array_append_new(warnings,
                              json_string("replies are missing: most TCP sessions are seen in one "
                                          "direction; guard all uplinks, as one `group`"));
    if (worker->tables->control->suspended)
        json_array_append_new(warnings,
                              json_string("automatic blocks are suspended, for they reach a tenth "
                                          "of the known clients; see `blocks`, then `unblock`"));
    return warnings;
}

const char *sg_report_inaction(const struct sg_worker *worker)
{
    if (worker->tables->control->paused)
        return "siamgate is paused, so nothing is dropped; `siamgate resume` ends that";
    return worker->tables->control->blocking ? NULL
                                             : "siamgate only alerts, so nothing is dropped; `run "
                                               "--block` or `mode = block` would";
}

json_t *sg_report_status(void *context)
{
    const struct sg_worker *worker = context;
    const struct sg_control *control = worker->tables->control;
    struct sg_log_counts log = sg_log_counts(worker->log);
    const json_t *site = worker->site;
    uint64_t started_ns = (uint64_t)json_integer_value(json_object_get(site, "started_ns"));
    uint64_t now_ns = sg_datapath_now();
    struct sg_stats stats = {0};
    json_t *status = json_object();

    sg_kernel_stats(worker->start->kernel, &stats);
#define SET(name, value) json_object_set_new(status, name, value)
#define COPY(name) json_object_set(status, name, json_object_get(site, name))
    SET("version", json_string(SG_VERSION));
    COPY("pid");
    SET("uptime_seconds", count((sg_clock_ns(CLOCK_BOOTTIME) - started_ns) / SG_NS_PER_SECOND));
    SET("mode", json_string(control->blocking ? "block" : "alert"));
    SET("paused", json_boolean(control->paused));
    SET("suspended", json_boolean(control->suspended));
    SET("replies_missing", json_boolean(sg_replies_missing(&stats)));
    SET("model",
        json_pack("{s:o, s:s}", "name",
                  sg_control_text(*worker->settings.model ? worker->settings.model : "shipped"),
                  "digest", worker->model->digest));
    COPY("interfaces");
    SET("packets", describe_packets(&stats));
    SET("counters", describe_counters(&stats));
    SET("alerts", json_deep_copy(worker->alerts));
    SET("events_handled", count(worker->events_handled));
    SET("blocks_evicted", count(control->blocks_evicted));
    SET("evidence_evicted", count(sg_policy_evicted(worker->policy)));
    SET("tables", describe_tables(worker->tables, now_ns));
    SET("blocks", json_pack("{s:o, s:O}", "automatic", count(count_blocks(worker->tables, now_ns)),
                            "manual", json_object_get(site, "manual_blocks")));
    COPY("lists");
    SET("log", json_pack("{s:o, s:o, s:o}", "written", count(log.written), "lost",
                         count(log.lost + worker->flow_records_lost), "waiting_bytes",
                         count(log.waiting_bytes)));
    COPY("reloads");
    COPY("worker_restarts");
    SET("latency",
        json_pack("{s:o, s:o, s:o}", "queue", sg_latency_describe(&worker->queue_latency),
                  "cascade", sg_latency_describe(&worker->cascade_latency), "block",
                  sg_latency_describe(&worker->block_latency)));
    SET("suspects", sg_report_suspects(worker, NULL));
    SET("warnings", describe_warnings(worker, &stats));
#undef COPY
#undef SET
    sg_fleet_describe(worker, status);
    return status;
}
