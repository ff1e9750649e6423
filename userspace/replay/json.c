#include "alerts/community.h"
#include "alerts/record.h"
#include "base/clock.h"
#include "control/protocol.h"
#include "replay/output.h"
#include "replay/wording.h"

static json_t *capture_json(const struct sg_played_capture *capture)
{
    return json_pack("{so sI sI so* so* so*}", "file", sg_control_text(capture->path), "packets",
                     (json_int_t)capture->packets, "dropped", (json_int_t)capture->dropped, "first",
                     capture->packets ? sg_record_time(capture->first_ns) : NULL, "last",
                     capture->packets ? sg_record_time(capture->last_ns) : NULL, "error",
                     capture->error ? sg_control_text(capture->error) : NULL);
}

static json_t *attack_json(const struct sg_attack *attack)
{
    const struct sg_alert *alert = &attack->alert;
    bool one_port = !attack->many_ports && sg_key_has_ports(&attack->key);
    char source[SG_ADDRESS_TEXT], target[SG_ADDRESS_TEXT], protocol[4];

    return json_pack(
        "{so ss? sb ss sb ss so? so so sI ss si ss sf so}", "class", sg_control_text(alert->class),
        "source", alert->many_sources ? NULL : sg_prefix_text(&alert->source, source),
        "source_verified", alert->verified, "target",
        sg_address_text(&attack->key.destination, target), "other_targets", attack->many_targets,
        "protocol", sg_protocol_name(attack->key.protocol, protocol), "port",
        one_port ? json_integer(attack->key.destination_port) : NULL, "first",
        sg_record_time(attack->first_ns), "last", sg_record_time(attack->last_ns), "alerts",
        (json_int_t)attack->alerts, "response", sg_response_name(alert->response),
        "response_seconds", (int)alert->seconds, "stage", sg_stage_name(alert->stage), "confidence",
        (double)alert->confidence, "reason", sg_control_text(alert->why));
}

json_t *sg_summary_json(const struct sg_summary *summary)
{
    json_t *captures = json_array(), *attacks = json_array(), *warnings = json_array();
    json_t *reasons[2] = {json_object(), json_object()};
    char *caveats[SG_SUMMARY_MAX_CAVEATS];
    size_t caveat_count = sg_summary_caveats(summary, caveats);

    for (size_t i = 0; i < summary->capture_count; i++)
        json_array_append_new(captures, capture_json(&summary->captures[i]));
    for (size_t i = 0; i < summary->attack_count; i++)
        json_array_append_new(attacks, attack_json(&summary->attacks[i]));
    for (enum sg_fate fate = 0; fate < SG_FATE_COUNT; fate++)
        json_object_set_new(reasons[sg_fate_drops(fate)], sg_fate_name(fate),
                            json_integer((json_int_t)summary->fates[fate]));
    for (size_t i = 0; i < caveat_count; i++) {
        json_array_append_new(warnings, json_string(caveats[i]));
        free(caveats[i]);
    }
    return json_pack("{sI sI sI sI sI sf so so so so so}", "packets", (json_int_t)summary->packets,
                     "passed", (json_int_t)(summary->packets - summary->dropped), "dropped",
                     (json_int_t)summary->dropped, "bytes", (json_int_t)summary->bytes, "flows",
                     (json_int_t)summary->flows, "seconds",
                     (double)summary->played_ns / SG_NS_PER_SECOND, "passed_by_reason", reasons[0],
                     "dropped_by_reason", reasons[1], "attacks", attacks, "captures", captures,
                     "warnings", warnings);
}
