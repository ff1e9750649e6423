#include "alerts/record.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <string.h>

#include "alerts/community.h"
#include "base/clock.h"
#include "base/memory.h"
#include "control/protocol.h"

/* Within the range that rule sets leave to local use. */
#define FIRST_SIGNATURE 1970000
#define OTHER_SIGNATURES 1971000
#define OTHER_SIGNATURE_COUNT 9000

struct signature {
    const char *class, *title, *category; /* the categories are Suricata's */
    int id, severity;                     /* never 1: CrowdSec bans on one such alert */
};

static const struct signature signatures[] = {
    {"dos", "Denial of service", "Attempted Denial of Service", FIRST_SIGNATURE + 1, 2},
    {"portscan", "Port scan", "Detection of a Network Scan", FIRST_SIGNATURE + 2, 3},
    {"pingscan", "Ping sweep", "Detection of a Network Scan", FIRST_SIGNATURE + 3, 3},
    {"bruteforce", "Password guessing", "Attempted User Privilege Gain", FIRST_SIGNATURE + 4, 2},
};

static const struct signature suspension = {"", "Automatic blocks suspended", "Misc activity",
                                            FIRST_SIGNATURE + 100, 2};

static struct signature signature_of(const char *class)
{
    uint32_t hash = 0;

    for (size_t i = 0; i < SG_COUNT(signatures); i++)
        if (!strcmp(signatures[i].class, class))
            return signatures[i];
    for (const char *c = class; *c; c++)
        hash = hash * 31 + (uint8_t)*c;
    return (struct signature){class, class, "Potentially Bad Traffic",
                              OTHER_SIGNATURES + (int)(hash % OTHER_SIGNATURE_COUNT), 3};
}

const char *sg_class_title(const char *class)
{
    return signature_of(class).title;
}

const char *sg_protocol_name(uint8_t protocol, char text[4])
{
    static const char *const names[256] = {
        [SG_ICMP] = "ICMP",  [SG_IGMP] = "IGMP",    [SG_TCP] = "TCP",
        [SG_UDP] = "UDP",    [IPPROTO_GRE] = "GRE", [IPPROTO_ESP] = "ESP",
        [IPPROTO_AH] = "AH", [SG_SCTP] = "SCTP",    [SG_ICMPV6] = "IPv6-ICMP",
    };

    snprintf(text, 4, "%03u", protocol);
    return names[protocol] ? names[protocol] : text;
}

json_t *sg_record_time(uint64_t time_ns)
{
    time_t seconds = (time_t)(time_ns / SG_NS_PER_SECOND);
    struct tm parts;
    char text[32];

    strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &parts));
    return json_sprintf("%s.%06u+0000", text, (unsigned)(time_ns % SG_NS_PER_SECOND / 1000));
}

static json_t *start_record(const char *type, const char *host, uint64_t time_ns)
{
    return json_pack("{so ss so*}", "timestamp", sg_record_time(time_ns), "event_type", type,
                     "host", host ? sg_control_text(host) : NULL);
}

static void add_flow(json_t *record, const struct sg_key *key, uint8_t icmp_type, uint8_t icmp_code)
{
    struct sg_community_id id = sg_community_id(key, icmp_type, icmp_code);
    char source[SG_ADDRESS_TEXT], destination[SG_ADDRESS_TEXT], protocol[4];

    json_object_update_new(
        record, json_pack("{sI ss ss ss ss}", "flow_id", (json_int_t)id.number, "src_ip",
                          sg_address_text(&key->source, source), "dest_ip",
                          sg_address_text(&key->destination, destination), "proto",
                          sg_protocol_name(key->protocol, protocol), "community_id", id.text));
    if (sg_key_has_ports(key))
        json_object_update_new(record, json_pack("{si si}", "src_port", key->source_port,
                                                 "dest_port", key->destination_port));
    if (sg_key_is_icmp(key))
        json_object_update_new(
            record, json_pack("{si si}", "icmp_type", icmp_type, "icmp_code", icmp_code));
}

/* Only `metadata` may hold keys of our own, and its values are lists of strings. */
static void note(json_t *metadata, const char *key, json_t *text)
{
    json_object_set_new(metadata, key, json_pack("[o]", text));
}

static json_t *metadata_of(const struct sg_alert *alert, uint64_t count, uint64_t since_ns)
{
    json_t *metadata = json_object();
    char source[SG_ADDRESS_TEXT];

    note(metadata, "class", sg_control_text(alert->class));
    note(metadata, "reason", sg_control_text(alert->why));
    note(metadata, "response", json_string(sg_response_name(alert->response)));
    if (alert->seconds)
        note(metadata, "response_seconds", json_sprintf("%" PRIu32, alert->seconds));
    note(metadata, "source",
         json_string(alert->many_sources ? "many" : sg_prefix_text(&alert->source, source)));
    note(metadata, "source_verified", json_string(alert->verified ? "true" : "false"));
    note(metadata, "stage", json_string(sg_stage_name(alert->stage)));
    note(metadata, "confidence", json_sprintf("%.3f", alert->confidence));
    note(metadata, "incident", json_sprintf("%" PRIu64, alert->incident));
    note(metadata, "count", json_sprintf("%" PRIu64, count));
    note(metadata, "since", sg_record_time(since_ns));
    return metadata;
}

json_t *sg_record_alert(const char *host, const struct sg_alert *alert,
                        const struct sg_eve_origin *origin, uint64_t count, uint64_t since_ns)
{
    bool suspends = alert->response == SG_RESPONSE_SUSPEND;
    bool blocked = origin->blocking && !suspends && alert->response != SG_RESPONSE_NONE;
    struct signature signature = suspends ? suspension : signature_of(alert->class);
    SG_AUTO(free) char *title = sg_format("SIAMGATE %s", signature.title);
    json_t *record = start_record("alert", host, origin->time_ns);

    if (origin->interface)
        json_object_set_new(record, "in_iface", sg_control_text(origin->interface));
    add_flow(record, &alert->event->key, alert->event->icmp_type, alert->event->icmp_code);
    json_object_set_new(record, "alert",
                        json_pack("{ss si si si so ss si so}", "action",
                                  blocked ? "blocked" : "allowed", "gid", 1, "signature_id",
                                  signature.id, "rev", 1, "signature", sg_control_text(title),
                                  "category", signature.category, "severity", signature.severity,
                                  "metadata", metadata_of(alert, count, since_ns)));
    return record;
}

static const char *state_of(const struct sg_flow *flow)
{
    if (flow->in & SG_IN_ENDED || flow->out & (SG_OUT_CLOSED | SG_OUT_REFUSED))
        return "closed";
    return flow->traffic && flow->reply_traffic ? "established" : "new";
}

static uint64_t time_at(uint32_t then, uint64_t now_ns, uint32_t now)
{
    int64_t age_ns = (int64_t)(int32_t)(now - then) * (1 << SG_TICK_SHIFT);

    return age_ns > (int64_t)now_ns ? 0 : now_ns - age_ns;
}

json_t *sg_record_flow(const char *host, const struct sg_flow *flow, uint64_t now_ns, uint32_t now)
{
    const uint8_t echo = flow->key.protocol == SG_ICMP ? 8 : 128; /* the table keeps no type */
    bool own = flow->out & SG_OUT_OWN;
    uint64_t to_server = own ? flow->reply_traffic : flow->traffic;
    uint64_t to_client = own ? flow->traffic : flow->reply_traffic;
    uint64_t start_ns = time_at(flow->started, now_ns, now);
    uint64_t end_ns = time_at(flow->seen, now_ns, now);
    json_t *record = start_record("flow", host, now_ns);
    struct sg_key key = flow->key;

    if (own)
        sg_key_reverse(&key);
    if (end_ns < start_ns)
        end_ns = start_ns;
    add_flow(record, &key, echo, 0);
    json_object_set_new(record, "flow",
                        json_pack("{sI sI sI sI so so sI ss ss ss}", "pkts_toserver",
                                  (json_int_t)sg_traffic_packets(to_server), "pkts_toclient",
                                  (json_int_t)sg_traffic_packets(to_client), "bytes_toserver",
                                  (json_int_t)sg_traffic_bytes(to_server), "bytes_toclient",
                                  (json_int_t)sg_traffic_bytes(to_client), "start",
                                  sg_record_time(start_ns), "end", sg_record_time(end_ns), "age",
                                  (json_int_t)((end_ns - start_ns) / SG_NS_PER_SECOND), "state",
                                  state_of(flow), "reason", "timeout", "action",
                                  sg_reason_drops(flow->reason) ? "drop" : "pass"));
    return record;
}

json_t *sg_record_stats(const char *host, const json_t *counters, uint64_t now_ns)
{
    json_t *record = start_record("stats", host, now_ns);

    json_object_set(record, "stats", (json_t *)counters);
    return record;
}
