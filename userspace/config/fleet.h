/* The [fleet] section. docs/fleet.md explains it. */
#pragma once

#include <jansson.h>
#include <limits.h>
#include <stdint.h>

#include "config/prefixes.h"

/* JetStream keeps at most five replicas; a few more servers may only relay. */
#define SG_FLEET_SERVERS_MAX 8
#define SG_FLEET_REPLICAS_MAX 5
#define SG_FLEET_RANGES_MAX 32
#define SG_FLEET_NAME_SIZE 64
#define SG_FLEET_HOST_SIZE 256
/* No gateway holds a peer's block for longer, so a lift can be forgotten after this. */
#define SG_FLEET_SECONDS_MAX (366 * 86400)

struct sg_fleet_server {
    char host[SG_FLEET_HOST_SIZE]; /* an IPv6 address has no brackets */
    uint16_t port;
    bool tls;
};

/* What a gateway takes from its peers, and so also what it offers them. */
struct sg_fleet_limits {
    uint32_t block_seconds, list_seconds; /* of an automatic block, and of an operator's */
    uint32_t widest_ipv4, widest_ipv6;    /* prefix lengths, as they are written */
    uint32_t block_rate, list_rate;       /* for each peer, a minute */
    uint32_t range_count;
    struct sg_prefix ranges[SG_FLEET_RANGES_MAX]; /* private, but the same hosts at every site */
};

/* It holds no pointer, and can be compared as bytes. */
struct sg_fleet_settings {
    struct sg_fleet_server servers[SG_FLEET_SERVERS_MAX];
    unsigned server_count; /* 0: no fleet */
    char name[SG_FLEET_NAME_SIZE], bucket[SG_FLEET_NAME_SIZE], user[SG_FLEET_NAME_SIZE];
    char password_file[PATH_MAX], ca_file[PATH_MAX], cert_file[PATH_MAX], key_file[PATH_MAX];
    uint32_t replicas;
    bool publish_alerts;
    struct sg_fleet_limits limits;
};

extern const struct sg_fleet_limits sg_default_fleet_limits;

/* Whether it can be part of a NATS subject and of a stream's name: letters, digits, '-' and '_'. */
bool sg_fleet_name_valid(const char *name);

/* Appends the servers of a list such as "tls://a.example:4222, tls://b.example". */
int sg_fleet_add_servers(struct sg_fleet_settings *settings, const char *text);

/* Appends the networks of a list. */
int sg_fleet_add_ranges(struct sg_fleet_limits *limits, const char *text);

/* Fills in the defaults, and refuses a server off loopback without TLS and credentials. */
int sg_fleet_settle(struct sg_fleet_settings *settings);

/* Appends the servers that are named by address. Blocked, they could deliver no lift. */
void sg_fleet_protect_servers(const struct sg_fleet_settings *settings, struct sg_prefixes *list);

/* Reads the files that the settings name, into the strings "password", "ca", "cert" and "key". */
int sg_fleet_read_secrets(const struct sg_fleet_settings *settings, json_t **out);
