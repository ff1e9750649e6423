/* `status`, `blocks` and `explain`: what the daemon is doing. */
#include <string.h>

#include "base/address.h"
#include "base/error.h"
#include "base/reasons.h"
#include "cli/command.h"
#include "cli/remote.h"
#include "reports/units.h"

/* A screenful many times over; more is for scripts, which say so. */
#define DEFAULT_LIMIT 1000
#define LABEL SG_REMOTE_LABEL

#define COUNT(object, name) sg_label_count(sg_member_count(object, name)).text

static void print_interfaces(const json_t *status)
{
    json_t *link;
    size_t i;

    json_array_foreach (json_object_get(status, "interfaces"), i, link) {
        printf(LABEL "%s: %s, ", i ? "" : "Interfaces", sg_member_text(link, "name"),
               sg_member_text(link, "role"));
        if (sg_member_true(link, "attached"))
            printf("%s XDP%s%s\n", sg_member_text(link, "xdp_mode"),
                   sg_member_true(link, "dispatcher") ? " through the dispatcher" : "",
                   sg_member_true(link, "up") ? "" : ", down");
        else
            puts("NOT ATTACHED");
    }
}

static void print_packets(const json_t *status)
{
    json_auto_t *passed = json_object(), *dropped = json_object();

    for (unsigned reason = 0; reason < SG_REASON_COUNT; reason++)
        json_object_set(
            sg_reason_drops(reason) ? dropped : passed, sg_reason_name(reason),
            json_object_get(json_object_get(status, "packets"), sg_reason_name(reason)));
    sg_remote_print_counts("Passed", passed);
    sg_remote_print_counts("To drop", dropped);
    printf(LABEL "%s\n", "Dropped", COUNT(json_object_get(status, "counters"), "dropped"));
}

static void print_tables(const json_t *status)
{
    const char *name, *separator = "";
    json_t *table;

    printf(LABEL, "Tables");
    json_object_foreach (json_object_get(status, "tables"), name, table) {
        printf("%s%s %.1f%%", separator, name,
               100.0 * (double)sg_member_count(table, "used") /
                   (double)sg_member_count(table, "capacity"));
        separator = ", ";
    }
    putchar('\n');
}

static void print_status(json_t *status)
{
    const json_t *counters = json_object_get(status, "counters");
    const json_t *fleet = json_object_get(status, "fleet");
    const json_t *log = json_object_get(status, "log"), *model = json_object_get(status, "model");

    printf("siamgate %s, process %u, running for %s\n", sg_member_text(status, "version"),
           (unsigned)sg_member_count(status, "pid"),
           sg_label_duration((double)sg_member_count(status, "uptime_seconds")).text);
    printf(LABEL "%s\n", "Mode", sg_remote_mode_text(status));
    printf(LABEL "%s (%.12s)\n", "Model", sg_member_text(model, "name"),
           sg_member_text(model, "digest"));
    print_interfaces(status);
    print_packets(status);
    sg_remote_print_counts("Alerts", json_object_get(status, "alerts"));
    sg_remote_print_counts("Blocks", json_object_get(status, "blocks"));
    sg_remote_print_counts("Lists", json_object_get(status, "lists"));
    print_tables(status);
    printf(LABEL "%s blocks, %s hosts and pairs, %s idle connections, %s suspects\n", "Evicted",
           COUNT(status, "blocks_evicted"), COUNT(counters, "records_evicted"),
           COUNT(counters, "flows_evicted"), COUNT(status, "evidence_evicted"));
    printf(LABEL "%s begun, %s found no room\n", "Flows", COUNT(counters, "flows"),
           COUNT(counters, "flows_unstored"));
    printf(LABEL "%s handled, %s over budget, %s lost\n", "Events", COUNT(status, "events_handled"),
           COUNT(counters, "events_limited"), COUNT(counters, "events_lost"));
    printf(LABEL "%s lines written, %s lost\n", "Log", COUNT(log, "written"), COUNT(log, "lost"));
    if (fleet)
        printf(LABEL "%s; see `siamgate fleet status`\n", "Fleet",
               sg_member_true(fleet, "online") ? "in step" : "not connected");
    sg_remote_print_counts("Reloads", json_object_get(status, "reloads"));
}

static int run_status(int argc, char **argv)
{
    struct sg_remote remote =
        sg_remote_parse(argc, argv, "Shows the daemon's mode, interfaces, counters and losses.");

    return sg_remote_run(&remote, &(struct sg_control_request){.command = SG_CONTROL_STATUS},
                         print_status);
}

struct query {
    struct sg_remote remote;
    struct sg_control_request request;
};

static error_t parse_query(int key, char *argument, struct argp_state *state)
{
    struct query *query = state->input;
    bool explains = query->request.command == SG_CONTROL_EXPLAIN;
    struct sg_prefix prefix;

    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &query->remote;
    } else if (key == 'n') {
        query->request.limit = sg_option_integer(state, "--limit", argument, 0, INT32_MAX);
    } else if (key == ARGP_KEY_ARG && explains && !state->arg_num) {
        if (sg_prefix_parse(argument, &prefix))
            argp_error(state, "%s", sg_error_message());
        query->request.addresses = argument;
    } else if (key == ARGP_KEY_NO_ARGS && explains) {
        argp_error(state, "name the address to explain");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void print_floods(const json_t *reply)
{
    json_t *flood;
    size_t i;

    json_array_foreach (json_object_get(reply, "floods"), i, flood)
        printf("A flood at %s is being shed.\n", sg_member_text(flood, "target"));
}

static void print_blocks(json_t *reply)
{
    uint64_t shown = json_array_size(json_object_get(reply, "blocks"));

    sg_remote_print_blocks(reply);
    if (sg_member_count(reply, "total") > shown)
        printf("These are the newest of %s; --limit shows more.\n", COUNT(reply, "total"));
    if (sg_member_count(reply, "configured"))
        printf("The configuration's block lists hold %s more.\n", COUNT(reply, "configured"));
    else if (!shown)
        puts("No source is blocked.");
    print_floods(reply);
}

static int run_blocks(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"limit", 'n', "N", 0, "Show the newest N (default 1000; 0 for the most, 100,000)", 0},
        {0}};
    static const struct argp parser = {
        .options = options,
        .parser = parse_query,
        .doc = "Lists the blocked sources, newest first: who, why, time left and packets dropped.",
        .children = sg_remote_options};
    struct query query = {.request = {.command = SG_CONTROL_BLOCKS, .limit = DEFAULT_LIMIT}};

    argp_parse(&parser, argc, argv, 0, NULL, &query);
    return sg_remote_run(&query.remote, &query.request, print_blocks);
}

static void print_explanation(json_t *reply)
{
    json_t *fact;
    size_t i;

    printf("%s: %s\n", sg_member_text(reply, "address"), sg_member_text(reply, "summary"));
    json_array_foreach (json_object_get(reply, "facts"), i, fact)
        printf("  - %s\n", json_string_value(fact));
    if (json_array_size(json_object_get(reply, "blocks")))
        putchar('\n');
    sg_remote_print_blocks(reply);
}

static int run_explain(int argc, char **argv)
{
    static const struct argp parser = {
        .parser = parse_query,
        .args_doc = "ADDRESS",
        .doc = "Tells what happens to an address's packets, and why: lists, blocks and evidence.",
        .children = sg_remote_options};
    struct query query = {.request = {.command = SG_CONTROL_EXPLAIN, .limit = DEFAULT_LIMIT}};

    argp_parse(&parser, argc, argv, 0, NULL, &query);
    return sg_remote_run(&query.remote, &query.request, print_explanation);
}

SG_COMMAND(status, SG_GROUP_OPERATE, "Show what the daemon is doing", run_status);
SG_COMMAND(blocks, SG_GROUP_OPERATE, "List the blocked sources", run_blocks);
SG_COMMAND(explain, SG_GROUP_OPERATE, "Tell what happens to an address, and why", run_explain);
