/* `fleet status`: this gateway's link to the others, and each one's model and health. */
#include <string.h>

#include "base/memory.h"
#include "cli/command.h"
#include "cli/remote.h"
#include "reports/units.h"

/* A clock that is off by less does no harm. */
#define CLOCK_TOLERANCE_MS 5000

static int by_name(const void *a, const void *b)
{
    return strverscmp(sg_member_text(*(json_t *const *)a, "name"),
                      sg_member_text(*(json_t *const *)b, "name"));
}

static void print_gateway(const json_t *gateway, int width)
{
    json_int_t offset_ms = json_integer_value(json_object_get(gateway, "clock_offset_ms"));
    const char *warning = sg_member_text(gateway, "warning");

    printf("%-*s  %-7s  %-6s  %-12.12s  %-8s  %8s  %6s ago", width, sg_member_text(gateway, "name"),
           sg_member_text(gateway, "health"), sg_member_text(gateway, "mode"),
           sg_member_text(gateway, "model"), sg_member_text(gateway, "version"),
           sg_label_count(sg_member_count(gateway, "blocks")).text,
           sg_label_duration((double)sg_member_count(gateway, "silent_seconds")).text);
    if (llabs(offset_ms) > CLOCK_TOLERANCE_MS)
        printf("  its clock is %s %s", sg_label_duration((double)llabs(offset_ms) / 1000).text,
               offset_ms < 0 ? "behind" : "ahead");
    printf("%s%s\n", *warning ? "  " : "", warning);
}

static void print_gateways(const json_t *list)
{
    size_t count = json_array_size(list), width = strlen("GATEWAY");
    SG_AUTO(free) json_t **gateways = sg_alloc(count + 1, sizeof(json_t *));

    for (size_t i = 0; i < count; i++) {
        gateways[i] = json_array_get(list, i);
        if (strlen(sg_member_text(gateways[i], "name")) > width)
            width = strlen(sg_member_text(gateways[i], "name"));
    }
    qsort(gateways, count, sizeof(json_t *), by_name);
    if (count)
        printf("\n%-*s  HEALTH   MODE    MODEL         VERSION     BLOCKS       HEARD\n",
               (int)width, "GATEWAY");
    for (size_t i = 0; i < count; i++)
        print_gateway(gateways[i], (int)width);
}

static void print_fleet(json_t *fleet)
{
    printf("%s: %s%s\n", sg_member_text(fleet, "name"),
           sg_member_true(fleet, "online") ? "in step with the fleet, through " : "not connected",
           sg_member_text(fleet, "server"));
    sg_remote_print_counts("Held", json_object_get(fleet, "held"));
    sg_remote_print_counts("Sent", json_object_get(fleet, "sent"));
    sg_remote_print_counts("Received", json_object_get(fleet, "received"));
    sg_remote_print_counts("Refused", json_object_get(fleet, "refused"));
    if (*sg_member_text(fleet, "last_refusal"))
        printf(SG_REMOTE_LABEL "%s\n", "The last", sg_member_text(fleet, "last_refusal"));
    sg_remote_print_counts("Alerts", json_object_get(fleet, "alerts"));
    print_gateways(json_object_get(fleet, "gateways"));
}

static error_t parse_fleet(int key, char *argument, struct argp_state *state)
{
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = state->input;
    else if (key != ARGP_KEY_ARG || state->arg_num)
        return ARGP_ERR_UNKNOWN;
    else if (strcmp(argument, "status") != 0)
        argp_error(state, "there is only `fleet status`; block, unblock and allow take --fleet");
    return 0;
}

static int run_fleet(int argc, char **argv)
{
    static const struct argp parser = {
        .parser = parse_fleet,
        .args_doc = "[status]",
        .doc = "Shows what this gateway shares, and each gateway's model and health.",
        .children = sg_remote_options};
    struct sg_remote remote = {0};

    argp_parse(&parser, argc, argv, 0, NULL, &remote);
    return sg_remote_run(&remote, &(struct sg_control_request){.command = SG_CONTROL_FLEET},
                         print_fleet);
}

SG_COMMAND(fleet, SG_GROUP_OPERATE, "List the gateways that share their blocks", run_fleet);
