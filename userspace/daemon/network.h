/* The gateway's own addresses, routers, resolvers and networks, and news of changes to them. */
#pragma once

#include "config/prefixes.h"

struct sg_network {
    struct sg_prefixes own;     /* the addresses of all interfaces */
    struct sg_prefixes needed;  /* default routers, point-to-point peers and resolvers */
    struct sg_prefixes on_link; /* the networks that are reached without a router */
};

struct sg_network_watch;

enum sg_network_change {
    SG_CHANGED_LINKS = 1,
    SG_CHANGED_ADDRESSES = 2, /* anything in struct sg_network */
};

/* For SG_AUTO(sg_network) struct sg_network network = {0}; */
void sg_network_cleanup(struct sg_network *network);

/* Replaces `*network` with what this network namespace has now. */
int sg_network_read(struct sg_network *network);

/* Whether the interface has the old `ingress` qdisc, which takes the place that clsact needs. */
bool sg_network_has_ingress_qdisc(int ifindex);

int sg_network_watch_new(struct sg_network_watch **out);
void sg_network_watch_free(struct sg_network_watch *watch);

/* Readable when the kernel has news. Resolvers are files and give none, so also ask each second. */
int sg_network_watch_fd(const struct sg_network_watch *watch);

/* What has changed since the last call, as bits of enum sg_network_change. Does not block. */
unsigned sg_network_changes(struct sg_network_watch *watch);
