/*
 * The control protocol. A connection carries one request and one reply, each a JSON object on one
 * line. A request is {"command": NAME, ...}; a reply is the result, or {"error": "cause; remedy"}.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "config/prefixes.h"

/* Holds a list of a million IPv4 networks. */
#define SG_CONTROL_REQUEST_MAX (32 << 20)
/* Brackets and commas in a request. Parsed, each costs far more memory than its text. */
#define SG_CONTROL_VALUES_MAX 4096
/* A comment is shown in one table cell. */
#define SG_CONTROL_COMMENT_MAX 120
/* Entries in one reply. Each takes the daemon about a kilobyte while it is built. */
#define SG_CONTROL_ENTRIES_MAX 100000
/* Ten years. A longer block is one without an end. */
#define SG_CONTROL_SECONDS_MAX (3650 * 86400)

enum sg_control_command {
    SG_CONTROL_STATUS,
    SG_CONTROL_BLOCKS,
    SG_CONTROL_BLOCK,
    SG_CONTROL_UNBLOCK,
    SG_CONTROL_ALLOWED,
    SG_CONTROL_ALLOW,
    SG_CONTROL_DISALLOW,
    SG_CONTROL_EXPLAIN,
    SG_CONTROL_RELOAD,
    SG_CONTROL_PAUSE,
    SG_CONTROL_RESUME,
    SG_CONTROL_DETACH,
    SG_CONTROL_FLEET,
    /* From here on, from the worker alone: `addresses` has the lines of daemon/manual.h. */
    SG_CONTROL_FLEET_BLOCKED,
    SG_CONTROL_FLEET_ALLOWED,
    SG_CONTROL_FLEET_UNSENT,
};

/* A checked request. Its strings point into the JSON object, and are empty when left out. */
struct sg_control_request {
    enum sg_control_command command;
    const char *addresses; /* the text of a list file */
    const char *comment;
    uint32_t seconds; /* 0: without an end */
    uint32_t limit;   /* of the entries in a reply; 0: the most there may be */
    bool all, force, fleet;
};

/* Parses one message within the limits above. */
int sg_control_parse(const char *text, size_t size, json_t **out);

/* Checks a request's command and the names, types and ranges of its fields. */
int sg_control_decode(json_t *message, struct sg_control_request *out);

/* The request's addresses, sorted. For `all`, both families whole; for `explain`, exactly one. */
int sg_control_prefixes(const struct sg_control_request *request, struct sg_prefixes *out);

/* The most entries that the reply may list. */
static inline uint32_t sg_control_limit(const struct sg_control_request *request)
{
    return request->limit ? sg_min(request->limit, SG_CONTROL_ENTRIES_MAX) : SG_CONTROL_ENTRIES_MAX;
}

/* The message for a request; NULL if one of its strings is not UTF-8. */
json_t *sg_control_encode(const struct sg_control_request *request);

/* A JSON string of any text; if that is not UTF-8, its bytes outside ASCII become '?'. */
json_t *sg_control_text(const char *text);

/* The reply that carries this thread's last failure. */
json_t *sg_control_failure(void);

/* 0 for a result; for an error reply, a failure with its message. */
int sg_control_check(const json_t *reply);
