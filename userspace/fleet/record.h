/* What gateways tell each other: the keys and JSON values of the fleet's buckets. */
#pragma once

#include "base/clock.h"
#include "cascade/alert.h"
#include "config/fleet.h"

/* Holds the longest record, even if each byte of its `why` is escaped. */
#define SG_FLEET_VALUE_MAX 1024
#define SG_FLEET_KEY_SIZE 160
#define SG_FLEET_NEVER INT64_MAX
/* The year 10000. Sums of times below it cannot overflow. */
#define SG_FLEET_TIME_MAX_MS 253402300800000

enum sg_fleet_kind {
    SG_FLEET_BLOCK,    /* automatic, on a completed handshake */
    SG_FLEET_SUSPECT,  /* automatic, on other evidence */
    SG_FLEET_DENY,     /* `block --fleet` */
    SG_FLEET_ALLOW,    /* `allow --fleet` */
    SG_FLEET_LIFT,     /* `unblock --fleet`: voids the first three kinds, up to its own time */
    SG_FLEET_PARDON,   /* `unblock`: the same, but only at its origin */
    SG_FLEET_DISALLOW, /* `allow --remove --fleet` */
    SG_FLEET_KIND_COUNT
};

extern const char *const sg_fleet_kind_names[SG_FLEET_KIND_COUNT];

/* SG_FLEET_KIND_COUNT if no kind has that name. */
enum sg_fleet_kind sg_fleet_kind_of(const char *name);

struct sg_fleet_record {
    int64_t since_ms, expires_ms; /* since 1970 */
    struct sg_prefix source;
    enum sg_fleet_kind kind;
    uint16_t port;
    uint8_t protocol; /* with `port`, the one service that is blocked; 0 for all */
    char origin[SG_FLEET_NAME_SIZE], class[SG_CLASS_NAME_SIZE], why[SG_WHY_SIZE];
};

/* A gateway's report on itself. Its key is its name. */
struct sg_fleet_health {
    char name[SG_FLEET_NAME_SIZE], version[32], model[72], mode[16];
    char warning[SG_WHY_SIZE];  /* the first of its `status`, or empty */
    int64_t blocks;             /* shared ones that it knows of */
    int64_t sent_ms, stored_ms; /* by its own clock, and by the server's */
};

static inline int64_t sg_fleet_now(void)
{
    return (int64_t)(sg_clock_ns(CLOCK_REALTIME) / 1000000);
}

static inline bool sg_fleet_is_automatic(enum sg_fleet_kind kind)
{
    return kind <= SG_FLEET_SUSPECT;
}

static inline bool sg_fleet_voids(enum sg_fleet_kind kind)
{
    return kind >= SG_FLEET_LIFT;
}

/* Copies as much as fits, as valid UTF-8 with '?' for each control character. */
void sg_fleet_copy_text(char *place, size_t size, const char *text);

/* "ORIGIN.KIND.ADDRESS", and ".PROTOCOL.PORT" for a service. Returns `key`. */
const char *sg_fleet_key(const struct sg_fleet_record *record, char key[SG_FLEET_KEY_SIZE]);

/* Both give a value for the caller to free. Their texts must be valid UTF-8. */
char *sg_fleet_encode(const struct sg_fleet_record *record);
char *sg_fleet_encode_health(const struct sg_fleet_health *health);

/*
 * Both refuse a value that does not belong under its key, so that the server's permissions on keys
 * decide who may speak for a gateway. Unknown fields are ignored.
 */
int sg_fleet_decode(const char *key, const char *value, size_t size, struct sg_fleet_record *out);
int sg_fleet_decode_health(const char *key, const char *value, size_t size,
                           struct sg_fleet_health *out);
