#include "control/protocol.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/controls.h"
#include "base/error.h"
#include "base/json.h"
#include "base/memory.h"

#define REMEDY "; use the siamgate program of the daemon's own version"

static const char *const command_names[] = {
    [SG_CONTROL_STATUS] = "status",
    [SG_CONTROL_BLOCKS] = "blocks",
    [SG_CONTROL_BLOCK] = "block",
    [SG_CONTROL_UNBLOCK] = "unblock",
    [SG_CONTROL_ALLOWED] = "allowed",
    [SG_CONTROL_ALLOW] = "allow",
    [SG_CONTROL_DISALLOW] = "disallow",
    [SG_CONTROL_EXPLAIN] = "explain",
    [SG_CONTROL_RELOAD] = "reload",
    [SG_CONTROL_PAUSE] = "pause",
    [SG_CONTROL_RESUME] = "resume",
    [SG_CONTROL_DETACH] = "detach",
    [SG_CONTROL_FLEET] = "fleet",
    [SG_CONTROL_FLEET_BLOCKED] = "fleet_blocked",
    [SG_CONTROL_FLEET_ALLOWED] = "fleet_allowed",
    [SG_CONTROL_FLEET_UNSENT] = "fleet_unsent",
};

int sg_control_parse(const char *text, size_t size, json_t **out)
{
    json_error_t error;

    if (size > SG_CONTROL_REQUEST_MAX)
        return sg_fail(EFBIG, "the request is over the limit of %d bytes; send it in parts",
                       SG_CONTROL_REQUEST_MAX);
    if (sg_json_values_bound(text, size) > SG_CONTROL_VALUES_MAX)
        return sg_fail(E2BIG, "the request has over %d values" REMEDY, SG_CONTROL_VALUES_MAX);
    json_auto_t *message = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);

    if (!json_is_object(message))
        return sg_fail(EINVAL, "the request is not a JSON object (%s)" REMEDY,
                       message ? "it is an array" : error.text);
    *out = json_incref(message);
    return 0;
}

static int check_comment(const char *comment)
{
    SG_AUTO(free) char *copy = sg_format("%s", comment);
    bool plain = strlen(comment) <= SG_CONTROL_COMMENT_MAX && !sg_blank_controls(copy);

    return plain ? 0
                 : sg_fail(EINVAL,
                           "a comment is one line of plain text, of at most %d bytes; "
                           "shorten it",
                           SG_CONTROL_COMMENT_MAX);
}

int sg_control_decode(json_t *message, struct sg_control_request *out)
{
    const char *name, *addresses = "", *comment = "";
    json_int_t seconds = 0, limit = 0;
    int all = 0, force = 0, fleet = 0;
    json_error_t error;

    if (json_unpack_ex(message, &error, JSON_STRICT, "{s:s, s?s, s?s, s?I, s?I, s?b, s?b, s?b}",
                       "command", &name, "addresses", &addresses, "comment", &comment, "seconds",
                       &seconds, "limit", &limit, "all", &all, "force", &force, "fleet", &fleet))
        return sg_fail(EINVAL, "the request is malformed (%s)" REMEDY, error.text);
    if (seconds < 0 || seconds > SG_CONTROL_SECONDS_MAX)
        return sg_fail(ERANGE, "a block lasts at most ten years; leave the time out for no end");
    if (limit < 0 || limit > UINT32_MAX)
        return sg_fail(ERANGE, "the limit is out of range; leave it out to get every entry");
    if (check_comment(comment))
        return -EINVAL;
    for (size_t i = 0; i < SG_COUNT(command_names); i++) {
        if (!strcmp(name, command_names[i])) {
            *out = (struct sg_control_request){
                i, addresses, comment, (uint32_t)seconds, (uint32_t)limit, all, force, fleet};
            return 0;
        }
    }
    return sg_fail(EINVAL, "the daemon has no command '%.40s'" REMEDY, name);
}

int sg_control_prefixes(const struct sg_control_request *request, struct sg_prefixes *out)
{
    bool all = request->all && request->command == SG_CONTROL_UNBLOCK;
    struct sg_prefixes prefixes = {0};
    int result = sg_prefixes_parse(&prefixes, all ? "0.0.0.0/0 ::/0" : request->addresses);

    if (!result && request->command == SG_CONTROL_EXPLAIN && prefixes.count != 1)
        result = sg_fail(EINVAL, "`explain` is about one address; name exactly one");
    if (result) {
        sg_prefixes_cleanup(&prefixes);
        return result;
    }
    sg_prefixes_sort(&prefixes);
    *out = prefixes;
    return 0;
}

json_t *sg_control_encode(const struct sg_control_request *request)
{
    return json_pack("{s:s, s:s, s:s, s:I, s:I, s:b, s:b, s:b}", "command",
                     command_names[request->command], "addresses", request->addresses ?: "",
                     "comment", request->comment ?: "", "seconds", (json_int_t)request->seconds,
                     "limit", (json_int_t)request->limit, "all", request->all, "force",
                     request->force, "fleet", request->fleet);
}

json_t *sg_control_text(const char *text)
{
    json_t *string = json_string(text);

    if (string)
        return string;
    SG_AUTO(free) char *ascii = sg_format("%s", text);

    for (char *c = ascii; *c; c++)
        if (!isascii(*c))
            *c = '?';
    return json_string(ascii);
}

json_t *sg_control_failure(void)
{
    return json_pack("{s:o}", "error", sg_control_text(sg_error_message()));
}

int sg_control_check(const json_t *reply)
{
    const char *error = json_string_value(json_object_get(reply, "error"));

    return error ? sg_fail(EREMOTEIO, "%s", error) : 0;
}
