/*
 * The benign day's hosts and transports, as the site's uplink sees them: TCP with slow start,
 * delayed acknowledgements and retransmissions; datagrams; echoes. Times are in seconds.
 */
#pragma once

#include <netinet/in.h>

#include "base/random.h"
#include "day_wire.h"

/* Hosts are numbered within a group. Those of the first three groups are the site's own. */
enum sg_day_group {
    SG_DAY_SERVERS,
    SG_DAY_DESKS,
    SG_DAY_GUEST_NAT,
    SG_DAY_HOMES,
    SG_DAY_PHONES,
    SG_DAY_CARRIER_NAT,
    SG_DAY_CDN,
    SG_DAY_CLOUD,
    SG_DAY_PARTNERS,
    SG_DAY_NAME_SERVERS,
    SG_DAY_PEERS,
    SG_DAY_BRANCHES,
};

enum sg_day_side {
    SG_DAY_CLIENT,
    SG_DAY_SERVER
};

struct sg_day_host {
    uint32_t id;      /* the group and the number */
    bool has_ipv6;    /* a flow uses IPv6 if both its hosts have it */
    double rtt;       /* from the uplink to the host and back */
    double loss;      /* on that path */
    double byte_time; /* of its access link */
};

struct sg_day {
    struct sg_day_wire wire;
    struct sg_random random;
    uint64_t seed, flows;
    uint16_t next_port[4096]; /* shared by the hosts of one hash */
};

struct sg_day_flow {
    struct sg_day *day;
    struct sg_day_host hosts[2];
    struct sg_day_address addresses[2];
    uint16_t ports[2];
    uint32_t sequences[2];
    uint8_t protocol;
    enum sg_day_side last; /* who sent last */
    bool owes_ack;         /* the other side has yet to acknowledge that */
    double time;
};

/* Uniform; as likely in each decade; log-normal around a median, and cut at `most`. */
double sg_day_between(struct sg_day *day, double low, double high);
double sg_day_around(struct sg_day *day, double low, double high);
double sg_day_skewed(struct sg_day *day, double median, double most);
bool sg_day_chance(struct sg_day *day, double probability);

/* The same group and number always give the same host. */
struct sg_day_host sg_day_host(const struct sg_day *day, enum sg_day_group group, uint32_t number);

/* One of a group's first `count` hosts; low numbers come up far more often. */
struct sg_day_host sg_day_popular(struct sg_day *day, enum sg_day_group group, uint32_t count);

/* A new flow from a fresh port. Nothing is sent yet. */
struct sg_day_flow sg_day_flow(struct sg_day *day, double time, uint8_t protocol,
                               struct sg_day_host client, struct sg_day_host server, uint16_t port);

/* A new TCP flow, after its handshake. */
struct sg_day_flow sg_day_connect(struct sg_day *day, double time, struct sg_day_host client,
                                  struct sg_day_host server, uint16_t port);

/* Sends a message on any transport, once the sender has heard what the other side sent last. */
void sg_day_send(struct sg_day_flow *flow, enum sg_day_side side, double bytes);

/* A request, the server's thinking time, and the answer. */
void sg_day_ask(struct sg_day_flow *flow, double request, double thinking, double answer);

/* One datagram now, whatever the other side does. It may be lost on its way to the uplink. */
void sg_day_stream(struct sg_day_flow *flow, enum sg_day_side side, double bytes);

void sg_day_wait(struct sg_day_flow *flow, double seconds);

/* Waits, while the client sends a TCP keep-alive probe at each `interval`. */
void sg_day_idle(struct sg_day_flow *flow, double seconds, double interval);

/* Ends a TCP flow: mostly in good order, at times with a reset or with a peer that has gone. */
void sg_day_close(struct sg_day_flow *flow, enum sg_day_side first);

/* The first packet `tries` times, at doubling intervals, with no answer. */
void sg_day_unanswered(struct sg_day_flow *flow, int tries, double bytes);

/* The first packet, and a reset or a port-unreachable error. */
void sg_day_refused(struct sg_day_flow *flow, double bytes);

/* A datagram, and a router's time-exceeded error. */
void sg_day_expired(struct sg_day_flow *flow, struct sg_day_host router);

/* Echo requests on an ICMP flow. */
void sg_day_ping(struct sg_day_flow *flow, int count, double interval, bool answered);
