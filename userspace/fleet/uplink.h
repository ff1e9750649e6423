/*
 * The thread that talks to NATS: it connects, catches up, publishes, and tries again. Its owner
 * reaches it through sockets of fixed capacity, and so never waits for the network.
 */
#pragma once

#include "fleet/record.h"

/* How often a gateway reports on itself, and asks whether it has missed anything. */
#define SG_FLEET_BEAT_SECONDS 10
/* Longer than any EVE alert. */
#define SG_FLEET_ALERT_MAX 8192

enum sg_uplink_type {
    /* Both ways. */
    SG_UPLINK_RECORD, /* to publish; or from a bucket, maybe not for the first time */
    SG_UPLINK_HEALTH, /* ours to publish; or anyone's, after SG_UPLINK_ROSTER */
    SG_UPLINK_ROSTER, /* asks for every gateway's health; or ends them, with any fault in `text` */
    SG_UPLINK_AFRESH, /* asks to read everything again; or says that this begins */
    /* From the thread. */
    SG_UPLINK_STORED, /* `record` was published */
    SG_UPLINK_UNSENT, /* `record` was not; the thread keeps nothing */
    SG_UPLINK_ALERT_STORED,
    SG_UPLINK_MALFORMED, /* `text` says how */
    SG_UPLINK_ONLINE,    /* it has caught up with the server in `text` */
    SG_UPLINK_OFFLINE,   /* `text` says why */
    SG_UPLINK_DENIED,    /* the same, for refused credentials */
};

struct sg_uplink_message {
    enum sg_uplink_type type;
    union {
        struct sg_fleet_record record;
        struct sg_fleet_health health;
        char text[320];
    };
};

struct sg_uplink {
    int messages; /* readable when sg_uplink_receive() has something */
    int alerts;
};

/* Copies the settings and secrets. Fails only for want of libnats, descriptors or threads. */
int sg_uplink_start(const struct sg_fleet_settings *settings, const json_t *secrets,
                    struct sg_uplink *out);

/* The thread ends by itself soon after. */
void sg_uplink_stop(struct sg_uplink *uplink);

/* Each gives false if there is no room, or nothing waits. Alerts wait until they are stored. */
bool sg_uplink_send(const struct sg_uplink *uplink, const struct sg_uplink_message *message);
bool sg_uplink_send_alert(const struct sg_uplink *uplink, const char *line, size_t size);
bool sg_uplink_receive(const struct sg_uplink *uplink, struct sg_uplink_message *out);
