/* The control commands. Those that change lists or interfaces go on to the supervisor. */
#include "base/error.h"
#include "daemon/worker_parts.h"
#include "reports/units.h"

static void set_message(json_t *reply, char *text)
{
    json_object_set_new(reply, "message", json_string(text));
    free(text);
}

static void warn_of_inaction(const struct sg_worker *worker, json_t *reply)
{
    const char *inaction = sg_report_inaction(worker);

    json_object_set_new(reply, "enforced", json_boolean(!inaction));
    if (inaction && !json_object_get(reply, "warnings"))
        json_object_set_new(reply, "warnings", json_array());
    if (inaction)
        json_array_append_new(json_object_get(reply, "warnings"), json_string(inaction));
}

static void confirm(const struct sg_control_request *request, const struct sg_prefixes *prefixes,
                    const char *verb, json_t *reply)
{
    char text[SG_ADDRESS_TEXT];
    bool one = prefixes->count == 1;

    set_message(reply, sg_format("%s %s%s%s%s.", verb,
                                 one ? sg_prefix_text(prefixes->items, text)
                                     : sg_label_count(prefixes->count).text,
                                 one ? "" : " entries", request->seconds ? " for " : "",
                                 request->seconds ? sg_label_duration(request->seconds).text : ""));
}

static void complete(struct sg_worker *worker, const struct sg_control_request *request,
                     const struct sg_prefixes *prefixes, json_t *reply)
{
    uint64_t count = (uint64_t)json_integer_value(json_object_get(reply, "count"));

    switch (request->command) {
    case SG_CONTROL_BLOCKS:
        sg_report_blocks(worker, NULL, sg_control_limit(request), reply);
        warn_of_inaction(worker, reply);
        break;
    case SG_CONTROL_EXPLAIN:
        sg_report_address(worker, prefixes->items, sg_control_limit(request), reply);
        warn_of_inaction(worker, reply);
        break;
    case SG_CONTROL_BLOCK:
        confirm(request, prefixes, "Blocked", reply);
        warn_of_inaction(worker, reply);
        break;
    case SG_CONTROL_ALLOW:
        confirm(request, prefixes, "Allowed", reply);
        break;
    case SG_CONTROL_UNBLOCK:
        count += sg_events_forget(worker, prefixes);
        json_object_set_new(reply, "count", json_integer((json_int_t)count));
        set_message(reply, sg_format("Lifted %s block%s, and cleared the evidence.",
                                     sg_label_count(count).text, count == 1 ? "" : "s"));
        break;
    case SG_CONTROL_DISALLOW:
        set_message(reply, sg_format("Took %s entr%s off the allowlist.",
                                     sg_label_count(count).text, count == 1 ? "y" : "ies"));
        break;
    default:
        break;
    }
}

static void on_reply(struct sg_worker *worker, void *client, json_t *message, json_t *reply)
{
    SG_AUTO(sg_prefixes) struct sg_prefixes prefixes = {0};
    struct sg_control_request request;

    if (!sg_control_check(reply) && !sg_control_decode(message, &request) &&
        !sg_control_prefixes(&request, &prefixes))
        complete(worker, &request, &prefixes, reply);
    sg_server_reply(client, reply);
}

static json_t *set_paused(struct sg_worker *worker, bool paused)
{
    json_t *reply =
        json_pack("{s:s}", "message",
                  paused ? "Paused: nothing is dropped until `siamgate resume`." : "Resumed.");

    worker->tables->control->paused = paused;
    if (!paused)
        warn_of_inaction(worker, reply);
    return reply;
}

void sg_answer(void *context, struct sg_client *client, json_t *message)
{
    struct sg_worker *worker = context;
    struct sg_control_request request;

    if (sg_control_decode(message, &request))
        sg_server_reply(client, sg_control_failure());
    else if (request.command == SG_CONTROL_STATUS)
        sg_server_reply(client, sg_report_status(worker));
    else if (request.command == SG_CONTROL_PAUSE || request.command == SG_CONTROL_RESUME)
        sg_server_reply(client, set_paused(worker, request.command == SG_CONTROL_PAUSE));
    else
        sg_worker_ask(worker, message, on_reply, client);
}
