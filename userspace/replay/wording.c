#include "replay/wording.h"

#include "alerts/community.h"
#include "alerts/record.h"
#include "reports/units.h"

static void describe_target(const struct sg_attack *attack, char *text, size_t size)
{
    char address[SG_ADDRESS_TEXT], number[4], service[24];
    const char *protocol = sg_protocol_name(attack->key.protocol, number);

    if (attack->many_ports)
        snprintf(service, sizeof(service), "several ports");
    else if (sg_key_has_ports(&attack->key))
        snprintf(service, sizeof(service), "%s %u", protocol, attack->key.destination_port);
    else
        snprintf(service, sizeof(service), "%s", protocol);
    snprintf(text, size, "%s%s, %s", sg_address_text(&attack->key.destination, address),
             attack->many_targets ? " and others" : "", service);
}

struct sg_attack_words sg_attack_words(const struct sg_attack *attack)
{
    static const char *const responses[SG_RESPONSE_COUNT] = {
        [SG_RESPONSE_NONE] = "alert only",
        [SG_RESPONSE_DROP_FLOW] = "flow dropped",
        [SG_RESPONSE_SHED_FLOOD] = "flood shed",
        [SG_RESPONSE_LIMIT_SOURCE] = "source rate-limited",
        [SG_RESPONSE_BLOCK_SERVICE] = "source blocked from this service",
        [SG_RESPONSE_BLOCK_SOURCE] = "source blocked",
        [SG_RESPONSE_SUSPEND] = "automatic blocks suspended",
    };
    const struct sg_alert *alert = &attack->alert;
    bool timed = alert->seconds && alert->response > SG_RESPONSE_SHED_FLOOD;
    struct sg_attack_words words = {
        .title = sg_class_title(alert->class),
        .source = "many sources",
        .verified = alert->verified ? "source verified" : "source not verified",
    };

    if (!alert->many_sources)
        sg_prefix_text(&alert->source, words.source);
    describe_target(attack, words.target, sizeof(words.target));
    snprintf(words.response, sizeof(words.response), "%s%s%s", responses[alert->response],
             timed ? " for " : "", timed ? sg_label_duration(alert->seconds).text : "");
    return words;
}

static const struct {
    const char *name, *meaning;
} unjudged[SG_FATE_COUNT] = {
    [SG_FATE_OUTGOING] = {"outgoing", "sent by the protected side, so not judged"},
    [SG_FATE_INTERNAL] = {"internal", "between two home hosts, so not judged"},
    [SG_FATE_UNSENT] = {"unsent", "answers a dropped packet, so would not have existed"},
};

const char *sg_fate_name(enum sg_fate fate)
{
    return unjudged[fate].name ?: sg_reason_name((enum sg_reason)fate);
}

const char *sg_fate_meaning(enum sg_fate fate)
{
    return unjudged[fate].meaning ?: sg_reason_meaning((enum sg_reason)fate);
}

size_t sg_summary_caveats(const struct sg_summary *summary, char *caveats[SG_SUMMARY_MAX_CAVEATS])
{
    size_t count = 0;

    if (summary->unsupported)
        caveats[count++] =
            sg_format("Packets of link types that siamgate cannot read, such as "
                      "number %u, were not judged: %s.",
                      summary->unsupported_type, sg_label_count(summary->unsupported).text);
    if (summary->steps_back)
        caveats[count++] = sg_format("Jumps back in time: %s. Packets were played in the order of "
                                     "the file; reordercap sorts it.",
                                     sg_label_count(summary->steps_back).text);
    if (summary->unlisted_alerts)
        caveats[count++] = sg_format("Only the first %s attacks are counted; --eve writes all.",
                                     sg_label_count(SG_SUMMARY_ATTACKS).text);
    return count;
}

double sg_summary_dropped_share(const struct sg_summary *summary)
{
    return summary->packets ? 100.0 * (double)summary->dropped / (double)summary->packets : 0;
}
