/* The benign day's site: what its visitors, partners, staff and machines do, and when. */
#pragma once

#include "day_flow.h"

#define SG_DAY_HOUR 3600.0

enum sg_day_server {
    SG_DAY_WEB,
    SG_DAY_API,
    SG_DAY_MAIL,
    SG_DAY_SHELL,
    SG_DAY_DNS,
    SG_DAY_VPN,
    SG_DAY_RESOLVER,
    SG_DAY_MONITOR,
    SG_DAY_RETIRED, /* switched off, but not forgotten by its clients */
};

enum sg_day_rhythm {
    SG_DAY_CLOCKWORK, /* each actor at a fixed interval */
    SG_DAY_STEADY,    /* the rest are random arrivals */
    SG_DAY_PUBLIC,    /* busy from morning to late evening */
    SG_DAY_OFFICE,
    SG_DAY_EVENING,
    SG_DAY_NIGHT,
    SG_DAY_NEWSFLASH, /* a quarter of an hour at noon */
};

struct sg_day_habit {
    const char *name; /* NULL ends a list */
    /* Puts one visit by one actor on the wire, no part of it before `time`. */
    void (*visit)(struct sg_day *day, double time, uint32_t actor);
    enum sg_day_rhythm rhythm;
    uint32_t actors;
    double visits; /* by each actor in a day */
};

extern const struct sg_day_habit sg_day_inbound[], sg_day_outbound[];

/* A TCP connection after its TLS handshake, full or resumed. */
struct sg_day_flow sg_day_tls(struct sg_day *day, double time, struct sg_day_host client,
                              struct sg_day_host server, uint16_t port);

/* A browser's connection, over TLS or QUIC, that fetches this many objects and lingers. */
void sg_day_fetch(struct sg_day *day, double time, struct sg_day_host client,
                  struct sg_day_host server, int objects);

/* A DNS question, with its retries and its fallback to TCP. */
void sg_day_lookup(struct sg_day *day, double time, struct sg_day_host client,
                   struct sg_day_host server);

/* One message from one mail server to another. */
void sg_day_deliver(struct sg_day *day, double time, struct sg_day_host client,
                    struct sg_day_host server);

/* A whole number from `low` to `high`; small ones are the more likely. */
int sg_day_few(struct sg_day *day, int low, int high);
