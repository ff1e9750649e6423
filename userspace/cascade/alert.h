/* What the policy tells the outside world. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/address.h"
#include "bpf/event.h"

#define SG_CLASS_NAME_SIZE 16
#define SG_WHY_SIZE 160

/* What was done about it. While only alerting, what would have been. */
enum sg_response {
    SG_RESPONSE_NONE,
    SG_RESPONSE_DROP_FLOW,
    SG_RESPONSE_SHED_FLOOD,    /* at key.destination */
    SG_RESPONSE_LIMIT_SOURCE,  /* a shared address */
    SG_RESPONSE_BLOCK_SERVICE, /* `source`, for key.protocol and key.destination_port */
    SG_RESPONSE_BLOCK_SOURCE,
    SG_RESPONSE_SUSPEND, /* automatic blocks were suspended; `why` says so */
    SG_RESPONSE_COUNT
};

/* The stage of the cascade that called it an attack. */
enum sg_stage {
    SG_STAGE_NONE,
    SG_STAGE_TREES,
    SG_STAGE_SIAMESE,
    SG_STAGE_DNN,
    SG_STAGE_COUNT
};

/*
 * One flagged checkpoint of an attack whose evidence has passed the alert level. An attack makes
 * many; they have the same `incident`, and consumers fold them.
 */
struct sg_alert {
    const struct sg_event *event; /* the flow, link, features, and time on the data path's clock */
    uint64_t incident;            /* one for each class and source, or for each flood's victim */
    char class[SG_CLASS_NAME_SIZE];
    enum sg_stage stage;
    float confidence; /* m-XGBoost's probability of the class */
    float evidence;
    bool verified;     /* the source completed a handshake, so it is not forged */
    bool many_sources; /* the incident is a flood, told by its victim */
    bool first;        /* of its incident, or of a new response: never to be folded away */
    enum sg_response response;
    struct sg_prefix source; /* the event's source, or its /64 */
    uint32_t seconds;        /* for which the response holds */
    char why[SG_WHY_SIZE];   /* in plain words: "212 ports in 3 s, 2% answered" */
};

/* The alert is valid during the call only. */
typedef void sg_alert_handler(void *context, const struct sg_alert *alert);

/* "none", "drop_flow", "shed_flood", "limit_source", "block_service", "block_source", "suspend" */
static inline const char *sg_response_name(enum sg_response response)
{
    static const char *const names[SG_RESPONSE_COUNT] = {
        "none",          "drop_flow",    "shed_flood", "limit_source",
        "block_service", "block_source", "suspend"};

    return names[response];
}

static inline const char *sg_stage_name(enum sg_stage stage)
{
    static const char *const names[SG_STAGE_COUNT] = {"none", "trees", "siamese", "dnn"};

    return names[stage];
}
