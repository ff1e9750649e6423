/* What to do about an incident whose evidence is enough, within the blocking rules. */
#pragma once

#include "cascade/policy.h"

/* What a source must show to count as shared: clean verified sessions, over some time. */
#define SG_SHARED_SESSIONS 100
#define SG_SHARED_SECONDS 30

/* Acts on the tables, and fills the alert's `response`, `source` and `seconds`. */
void sg_respond(struct sg_tables *tables, const struct sg_policy_settings *settings,
                const struct sg_incident *incident, struct sg_alert *alert);

/* Places another gateway's block as far as the rules here let it, and tells whether they do. */
bool sg_adopt(struct sg_tables *tables, const struct sg_policy_settings *settings,
              struct sg_block block);

/* What the present settings and lists leave of an earlier response that blocked or limited a
 * source. */
enum sg_response sg_reconsider(const struct sg_tables *tables,
                               const struct sg_policy_settings *settings, const char *class,
                               const struct sg_address *source, enum sg_response response,
                               uint64_t now_ns);

/* For an incident that has been answered: keeps up what its further events call for. */
void sg_follow_up(struct sg_tables *tables, const struct sg_incident *incident,
                  const struct sg_event *event);

/* It has completed a handshake, on any link. */
bool sg_is_known_client(const struct sg_tables *tables, const struct sg_address *address);

struct sg_census {
    size_t known, blocked; /* known clients, and those under a block; of these, a /64 is one */
};

/* `known` is counted only when at least `least` are blocked, since that reads a whole table. */
struct sg_census sg_take_census(const struct sg_tables *tables, size_t least, uint64_t now_ns);
