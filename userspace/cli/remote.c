#include "cli/remote.h"

#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "reports/json.h"
#include "reports/units.h"

enum {
    OPTION_RUN_DIR = 0x200,
    OPTION_JSON,
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct sg_remote *remote = state->input;

    if (key == OPTION_RUN_DIR)
        remote->run_folder = argument;
    else if (key == OPTION_JSON)
        remote->json = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp_option options[] = {
    {"run-dir", OPTION_RUN_DIR, "DIR", 0,
     "The daemon's run folder (default: $SIAMGATE_RUN_DIR, or this network namespace's)", 0},
    {"json", OPTION_JSON, NULL, 0, "Print the result as JSON", 0},
    {0},
};
static const struct argp parser = {.options = options, .parser = parse_option};

const struct argp_child sg_remote_options[] = {{.argp = &parser}, {0}};

struct sg_remote sg_remote_parse(int argc, char **argv, const char *description)
{
    const struct argp plain = {.options = options, .parser = parse_option, .doc = description};
    struct sg_remote remote = {0};

    argp_parse(&plain, argc, argv, 0, NULL, &remote);
    return remote;
}

const char *sg_member_text(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name)) ?: "";
}

uint64_t sg_member_count(const json_t *object, const char *name)
{
    return (uint64_t)json_integer_value(json_object_get(object, name));
}

bool sg_member_true(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

void sg_remote_show(const struct sg_remote *remote, json_t *reply, void (*print)(json_t *reply))
{
    json_t *warning;
    size_t i;

    if (remote->json) {
        sg_print_json(reply, 9);
        return;
    }
    print(reply);
    fflush(stdout);
    json_array_foreach (json_object_get(reply, "warnings"), i, warning)
        sg_note("%s", json_string_value(warning));
}

int sg_remote_run(const struct sg_remote *remote, const struct sg_control_request *request,
                  void (*print)(json_t *reply))
{
    json_auto_t *reply = NULL;
    int result = sg_control_ask(remote->run_folder, request, &reply);

    if (!result)
        sg_remote_show(remote, reply, print);
    return result;
}

const char *sg_remote_mode_text(const json_t *status)
{
    if (sg_member_true(status, "paused"))
        return "paused: nothing is dropped until `siamgate resume`";
    if (strcmp(sg_member_text(status, "mode"), "block") != 0)
        return "alert only: nothing is dropped";
    return sg_member_true(status, "suspended") ? "block, but automatic blocks are suspended"
                                               : "block";
}

void sg_remote_print_message(json_t *reply)
{
    puts(sg_member_text(reply, "message"));
    if (*sg_member_text(reply, "fleet"))
        puts(sg_member_text(reply, "fleet"));
}

void sg_remote_print_counts(const char *label, json_t *counts)
{
    const char *name, *separator = "";
    json_t *count;

    printf(SG_REMOTE_LABEL, label);
    json_object_foreach (counts, name, count) {
        if (json_integer_value(count)) {
            printf("%s%s %s", separator, name, sg_label_count(sg_member_count(counts, name)).text);
            separator = ", ";
        }
    }
    puts(*separator ? "" : "none");
}

static char *scope_of(const json_t *block)
{
    const char *kind = sg_member_text(block, "kind");

    if (!strcmp(kind, "service"))
        return sg_format("%s port %u", sg_member_text(block, "protocol"),
                         (unsigned)sg_member_count(block, "port"));
    return sg_format("%s", strcmp(kind, "limit") ? "everything" : "rate limit");
}

void sg_remote_print_blocks(json_t *reply)
{
    json_t *blocks = json_object_get(reply, "blocks"), *block;
    size_t width = strlen("SOURCE"), i;

    json_array_foreach (blocks, i, block)
        if (strlen(sg_member_text(block, "source")) > width)
            width = strlen(sg_member_text(block, "source"));
    if (json_array_size(blocks))
        printf("%-*s  %-14s  %-10s  %-11s  %11s  WHY\n", (int)width, "SOURCE", "BLOCKED", "CLASS",
               "TIME LEFT", "DROPPED");
    json_array_foreach (blocks, i, block) {
        SG_AUTO(free) char *scope = scope_of(block);
        const json_t *left = json_object_get(block, "seconds_left");

        printf("%-*s  %-14s  %-10s  %-11s  %11s  %s\n", (int)width, sg_member_text(block, "source"),
               scope, sg_member_text(block, "class"),
               json_is_null(left) ? "no end" : sg_label_duration(json_number_value(left)).text,
               sg_label_count(sg_member_count(block, "dropped")).text,
               sg_member_text(block, "why"));
    }
}
