/* Which records may cross between gateways, and for how long they hold. */
#pragma once

#include "fleet/record.h"

/* A record from further in the future is refused: it would outlast its cap, and resist a lift. */
#define SG_FLEET_SKEW_MS 300000

/* X(constant, name): what becomes of a record. */
#define SG_FLEET_OUTCOMES(X)                                                                       \
    X(ACCEPTED, "accepted")                                                                        \
    X(KNOWN, "known")                                                                              \
    X(EXPIRED, "expired")                                                                          \
    X(VOID, "lifted")                                                                              \
    X(MALFORMED, "malformed")                                                                      \
    X(TOO_WIDE, "too_wide")                                                                        \
    X(PRIVATE, "private")                                                                          \
    X(FUTURE, "future")                                                                            \
    X(TOO_FAST, "over_rate")                                                                       \
    X(NO_ROOM, "no_room")

enum sg_fleet_outcome {
#define X(constant, name) SG_FLEET_##constant,
    SG_FLEET_OUTCOMES(X)
#undef X
    SG_FLEET_OUTCOME_COUNT
};

static inline bool sg_fleet_refused(enum sg_fleet_outcome outcome)
{
    return outcome >= SG_FLEET_MALFORMED;
}

/* Whether all its addresses mean the same hosts at every site. */
bool sg_fleet_is_common(const struct sg_fleet_limits *limits, const struct sg_prefix *prefix);

/* Judges a record by itself, and cuts its time to the cap. A refusal leaves a message. */
enum sg_fleet_outcome sg_fleet_admit(const struct sg_fleet_limits *limits,
                                     struct sg_fleet_record *record, int64_t now_ms);
