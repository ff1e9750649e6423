#include "monitor/metrics.h"

#include <string.h>

#include "base/memory.h"
#include "base/reasons.h"

struct metric {
    const char *name, *type;
    /* The value is status[section][field]; with a label, status[section][each member][field]. */
    const char *section, *label, *field;
    const char *help;
};

static const struct metric metrics[] = {
    {"uptime_seconds", "gauge", NULL, NULL, "uptime_seconds", "Time since the daemon started."},
    {"paused", "gauge", NULL, NULL, "paused", "Whether all drops are paused."},
    {"suspended", "gauge", NULL, NULL, "suspended", "Whether automatic blocks are suspended."},
    {"replies_missing", "gauge", NULL, NULL, "replies_missing",
     "Whether replies take another path."},
    {"interface_attached", "gauge", "interfaces", "interface", "attached",
     "Whether it is guarded."},
    {"interface_up", "gauge", "interfaces", "interface", "up", "Whether its link is up."},
    {"alerts_total", "counter", "alerts", "class", NULL, "Alerts raised."},
    {"blocks", "gauge", "blocks", "origin", NULL, "Blocks in force."},
    {"blocks_evicted_total", "counter", NULL, NULL, "blocks_evicted",
     "Automatic blocks that gave way to others in a full table."},
    {"evidence_evicted_total", "counter", NULL, NULL, "evidence_evicted",
     "Suspects whose evidence gave way to others in a full table."},
    {"list_entries", "gauge", "lists", "list", NULL, "Entries of each address list."},
    {"table_slots", "gauge", "tables", "table", "capacity", "Size of each table."},
    {"table_used_slots", "gauge", "tables", "table", "used",
     "Slots in use, estimated from a sample."},
    {"events_handled_total", "counter", NULL, NULL, "events_handled", "Events the daemon judged."},
    {"log_lines_total", "counter", "log", NULL, "written", "EVE records written."},
    {"log_lost_lines_total", "counter", "log", NULL, "lost", "EVE records that were not written."},
    {"reloads_total", "counter", "reloads", NULL, "done", "Reloads that took effect."},
    {"reloads_refused_total", "counter", "reloads", NULL, "refused", "Reloads that were refused."},
    {"worker_restarts_total", "counter", NULL, NULL, "worker_restarts", "Restarts of the worker."},
#define X(constant, name, meaning)                                                                 \
    {SG_COUNT_##constant == SG_COUNT_DROPPED ? "enforced_drops_total" : name "_total",             \
     "counter",                                                                                    \
     "counters",                                                                                   \
     NULL,                                                                                         \
     name,                                                                                         \
     "The kernel's count of " meaning "."},
    SG_COUNTERS(X)
#undef X
};

/* Within the status's "fleet", on a gateway that has one. */
static const struct metric fleet_metrics[] = {
    {"fleet_online", "gauge", NULL, NULL, "online", "Whether it is in step with the fleet."},
    {"fleet_records", "gauge", "held", "kind", NULL, "Shared records in force."},
    {"fleet_waiting_records", "gauge", "sent", NULL, "waiting", "Own records not yet stored."},
    {"fleet_published_total", "counter", "sent", NULL, "published", "Own records stored."},
    {"fleet_withheld_total", "counter", "sent", NULL, "withheld", "Own records not shared."},
    {"fleet_refused_total", "counter", "refused", "reason", NULL, "Refused messages and logins."},
    {"fleet_alerts_total", "counter", "alerts", "outcome", NULL, "Alerts offered to the stream."},
};

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static void put_header(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP siamgate_%s %s\n# TYPE siamgate_%s %s\n", name, help, name, type);
}

/* `labels` holds names and values in turn, and ends at a NULL name. */
static void put_sample(FILE *out, const char *name, const char *const *labels, const json_t *value)
{
    if (!json_is_number(value) && !json_is_boolean(value))
        return;
    fprintf(out, "siamgate_%s", name);
    for (size_t i = 0; labels[i]; i += 2) {
        fprintf(out, "%c%s=\"", i ? ',' : '{', labels[i]);
        for (const char *c = labels[i + 1]; *c; c++) {
            if (*c == '"' || *c == '\\' || *c == '\n')
                fputc('\\', out);
            fputc(*c == '\n' ? 'n' : *c, out);
        }
        fputs(labels[i + 2] ? "\"" : "\"}", out);
    }
    fprintf(out, " %.15g\n", json_is_true(value) ? 1 : json_number_value(value));
}

#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void put_member(FILE *out, const struct metric *metric, const char *name,
                       const json_t *member)
{
    put_sample(out, metric->name, LABELS(metric->label, name),
               metric->field ? json_object_get(member, metric->field) : member);
}

static void put_metric(FILE *out, const struct metric *metric, json_t *status)
{
    json_t *section = metric->section ? json_object_get(status, metric->section) : status, *member;
    const char *key;
    size_t index;

    put_header(out, metric->name, metric->type, metric->help);
    if (!metric->label) {
        put_member(out, metric, NULL, section);
        return;
    }
    json_object_foreach (section, key, member)
        put_member(out, metric, key, member);
    json_array_foreach (section, index, member)
        put_member(out, metric, text_of(member, "name"), member);
}

static void put_identity(FILE *out, const json_t *status)
{
    const json_t *link;
    size_t index;

    put_header(out, "build_info", "gauge", "The program's version and its model's digest.");
    put_sample(out, "build_info",
               LABELS("version", text_of(status, "version"), "model",
                      text_of(json_object_get(status, "model"), "digest")),
               json_true());
    put_header(out, "blocking", "gauge", "Whether the mode is block, and not alert.");
    put_sample(out, "blocking", LABELS(NULL),
               json_boolean(!strcmp(text_of(status, "mode"), "block")));
    put_header(out, "interface_native", "gauge", "Whether XDP runs in the driver.");
    json_array_foreach (json_object_get(status, "interfaces"), index, link)
        put_sample(out, "interface_native", LABELS("interface", text_of(link, "name")),
                   json_boolean(!strcmp(text_of(link, "xdp_mode"), "native")));
}

static void put_packets(FILE *out, const json_t *packets, bool drops)
{
    const char *name = drops ? "dropped_packets_total" : "passed_packets_total";

    put_header(out, name, "counter",
               drops ? "Packets with a reason to drop them, also while only alerting."
                     : "Packets with a reason to pass them.");
    for (enum sg_reason reason = 0; reason < SG_REASON_COUNT; reason++)
        if (sg_reason_drops(reason) == drops)
            put_sample(out, name, LABELS("reason", sg_reason_name(reason)),
                       json_object_get(packets, sg_reason_name(reason)));
}

static void put_latency(FILE *out, json_t *stages)
{
    const json_t *histogram, *bucket;
    const char *stage;
    size_t index;

    put_header(out, "stage_seconds", "histogram", "Time that an event takes in each stage.");
    json_object_foreach (stages, stage, histogram) {
        const json_t *count = json_object_get(histogram, "count");

        json_array_foreach (json_object_get(histogram, "buckets"), index, bucket) {
            SG_AUTO(free)
            char *bound = sg_format("%g", json_number_value(json_object_get(bucket, "le_seconds")));

            put_sample(out, "stage_seconds_bucket", LABELS("stage", stage, "le", bound),
                       json_object_get(bucket, "count"));
        }
        put_sample(out, "stage_seconds_bucket", LABELS("stage", stage, "le", "+Inf"), count);
        put_sample(out, "stage_seconds_sum", LABELS("stage", stage),
                   json_object_get(histogram, "sum_seconds"));
        put_sample(out, "stage_seconds_count", LABELS("stage", stage), count);
    }
}

char *sg_metrics_format(json_t *status)
{
    char *text = NULL;
    size_t size;
    FILE *out = sg_memory_stream(&text, &size);

    put_identity(out, status);
    put_packets(out, json_object_get(status, "packets"), false);
    put_packets(out, json_object_get(status, "packets"), true);
    for (size_t i = 0; i < SG_COUNT(metrics); i++)
        put_metric(out, &metrics[i], status);
    for (size_t i = 0; i < SG_COUNT(fleet_metrics) && json_object_get(status, "fleet"); i++)
        put_metric(out, &fleet_metrics[i], json_object_get(status, "fleet"));
    put_latency(out, json_object_get(status, "latency"));
    fclose(out);
    return text;
}
