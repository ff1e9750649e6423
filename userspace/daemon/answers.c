/* The control commands. Those that change lists or interfaces go on to the supervisor. */
#include "base/error.h"
#include "daemon/fleet.h"
#include "daemon/lists.h"
#include "daemon/now.h"
#include "daemon/worker_parts.h"
#include "reports/units.h"

/* A few seconds of searching the default tables. */
#define THOROUGH_PARDONS_MAX 100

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
    case SG_CONTROL_DISALLOW:
        set_message(reply, sg_format("Took %s entr%s off the allowlist.",
                                     sg_label_count(count).text, count == 1 ? "y" : "ies"));
        break;
    default:
        break;
    }
}

/* The worker's half of `unblock`. Each prefix is a search of all tables, so events run between. */
struct pardon {
    struct sg_worker *worker;
    struct sg_client *client;
    json_t *reply;
    struct sg_prefixes prefixes;
    uint64_t lifted;
};

static void pardon_next(void *context, int result)
{
    struct pardon *pardon = context;
    struct sg_prefixes *left = &pardon->prefixes;

    (void)result;
    if (left->count)
        pardon->lifted += sg_policy_forget(pardon->worker->policy, &left->items[--left->count],
                                           sg_datapath_now());
    if (left->count) {
        sg_loop_after(pardon->worker->loop, 0, pardon_next, pardon);
        return;
    }
    json_object_set_new(pardon->reply, "count", json_integer((json_int_t)pardon->lifted));
    set_message(pardon->reply,
                sg_format("Lifted %s block%s, and cleared the evidence.",
                          sg_label_count(pardon->lifted).text, pardon->lifted == 1 ? "" : "s"));
    sg_server_reply(pardon->client, pardon->reply);
    sg_prefixes_cleanup(left);
    free(pardon);
}

/* Of a long list, only what has an automatic block is worth the search. */
static struct sg_prefixes worth_pardoning(const struct sg_tables *tables,
                                          const struct sg_prefixes *prefixes)
{
    struct sg_listings named = {0};
    struct sg_prefixes chosen = {0};
    uint64_t now_ns = sg_datapath_now();

    for (size_t i = 0; prefixes->count <= THOROUGH_PARDONS_MAX && i < prefixes->count; i++)
        sg_prefixes_add(&chosen, prefixes->items[i]);
    sg_listings_extend(&named, prefixes);
    for (size_t i = 0; named.count > THOROUGH_PARDONS_MAX && i < tables->control->sizes.blocks;
         i++) {
        struct sg_prefix source = sg_block_prefix(&tables->blocks[i]);
        const struct sg_listing *found = sg_block_in_force(&tables->blocks[i], now_ns)
                                             ? sg_listings_overlap(&named, &source)
                                             : NULL;

        if (found)
            sg_prefixes_add(&chosen, found->prefix);
    }
    free(named.items);
    sg_prefixes_sort(&chosen);
    return chosen;
}

static void on_reply(struct sg_worker *worker, void *client, json_t *message, json_t *reply)
{
    SG_AUTO(sg_prefixes) struct sg_prefixes prefixes = {0};
    struct sg_control_request request;

    if (sg_control_check(reply) || sg_control_decode(message, &request) ||
        sg_control_prefixes(&request, &prefixes)) {
        sg_server_reply(client, reply);
        return;
    }
    sg_fleet_complete(worker, &request, &prefixes, reply);
    if (request.command == SG_CONTROL_UNBLOCK) {
        struct pardon *pardon = sg_alloc(1, sizeof(*pardon));

        *pardon = (struct pardon){worker, client, reply, worth_pardoning(worker->tables, &prefixes),
                                  (uint64_t)json_integer_value(json_object_get(reply, "count"))};
        pardon_next(pardon, 0);
    } else {
        complete(worker, &request, &prefixes, reply);
        sg_server_reply(client, reply);
    }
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
    else if (!sg_fleet_answer(worker, client, &request))
        sg_worker_ask(worker, message, on_reply, client);
}
