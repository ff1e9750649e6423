/* `block`, `unblock` and `allow`: an operator's word about addresses. */
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "cli/command.h"
#include "cli/remote.h"
#include "config/prefixes.h"
#include "config/values.h"
#include "reports/units.h"

enum {
    OPTION_FOR = 0x100,
    OPTION_COMMENT,
    OPTION_FORCE,
    OPTION_ALL,
    OPTION_REMOVE,
    OPTION_FLEET,
};

#define FILE_OPTION                                                                                \
    {                                                                                              \
        "file", 'f', "LIST", 0, "Also the addresses in a list file", 0                             \
    }
#define FOR_OPTION                                                                                 \
    {                                                                                              \
        "for", OPTION_FOR, "TIME", 0, "For this long, such as 10m or 7d (default: no end)", 0      \
    }
#define COMMENT_OPTION                                                                             \
    {                                                                                              \
        "comment", OPTION_COMMENT, "TEXT", 0, "A note to keep with the entries", 0                 \
    }
#define FLEET_OPTION                                                                               \
    {                                                                                              \
        "fleet", OPTION_FLEET, NULL, 0, "On every gateway of the fleet", 0                         \
    }

struct edit {
    struct sg_remote remote;
    struct sg_control_request request;
    struct sg_prefixes prefixes;
    bool named; /* an address or a file, which may be empty */
    int result; /* of reading the files */
};

static void check_usage(struct edit *edit, struct argp_state *state)
{
    struct sg_control_request *request = &edit->request;

    if (request->all && edit->named)
        argp_error(state, "--all takes no addresses");
    if (request->command == SG_CONTROL_ALLOW && !edit->named && !request->seconds &&
        !request->comment)
        request->command = SG_CONTROL_ALLOWED;
    else if (!request->all && !edit->named)
        argp_error(state, "name an address, a network or a --file");
}

static error_t parse_edit(int key, char *argument, struct argp_state *state)
{
    struct edit *edit = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &edit->remote;
        return 0;
    case ARGP_KEY_ARG:
        edit->named = true;
        if (!argument[strspn(argument, " \t\n")])
            argp_error(state, "an argument is empty; name an address or a network");
        if (sg_prefixes_parse(&edit->prefixes, argument))
            argp_error(state, "%s%s", sg_error_message(),
                       access(argument, F_OK) ? "" : ", or pass a list with --file");
        return 0;
    case 'f':
        edit->named = true;
        edit->result = edit->result ?: sg_prefixes_read(&edit->prefixes, argument);
        return 0;
    case OPTION_FOR:
        if (sg_parse_duration(argument, 1, SG_CONTROL_SECONDS_MAX, &edit->request.seconds))
            argp_error(state, "--for: %s", sg_error_message());
        return 0;
    case OPTION_COMMENT:
        edit->request.comment = argument;
        return 0;
    case OPTION_FORCE:
        edit->request.force = true;
        return 0;
    case OPTION_FLEET:
        edit->request.fleet = true;
        return 0;
    case OPTION_ALL:
        edit->request.all = true;
        return 0;
    case OPTION_REMOVE:
        edit->request.command = SG_CONTROL_DISALLOW;
        return 0;
    case ARGP_KEY_END:
        check_usage(edit, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* A manual block cuts open connections too, the operator's own among them. */
static int spare_own_login(const struct sg_prefixes *prefixes)
{
    const char *connection = getenv("SSH_CONNECTION") ?: "";
    SG_AUTO(free) char *client = sg_format("%.*s", (int)strcspn(connection, " %"), connection);
    struct sg_prefix own;

    for (size_t i = 0; i < prefixes->count && (i || !sg_prefix_parse(client, &own)); i++)
        if (sg_prefix_covers(&prefixes->items[i], &own))
            return sg_fail(EPERM,
                           "you are logged in from %s, so this would lock you out; add "
                           "--force if you mean it",
                           client);
    return 0;
}

static char *list_text(const struct sg_prefixes *prefixes)
{
    char *text = sg_alloc(prefixes->count + 1, SG_ADDRESS_TEXT), *end = text;

    for (size_t i = 0; i < prefixes->count; i++) {
        end += strlen(sg_prefix_text(&prefixes->items[i], end));
        *end++ = '\n';
    }
    return text;
}

static void print_allowed(json_t *reply)
{
    json_t *entry;
    size_t i;

    json_array_foreach (json_object_get(reply, "allowed"), i, entry) {
        const json_t *left = json_object_get(entry, "seconds_left");

        printf("%-20s", sg_member_text(entry, "source"));
        if (!json_is_null(left))
            printf(" # %s left", sg_label_duration(json_number_value(left)).text);
        printf("%s%s\n", *sg_member_text(entry, "why") ? " # " : "", sg_member_text(entry, "why"));
    }
    if (sg_member_count(reply, "total") > SG_CONTROL_ENTRIES_MAX)
        puts("# these are the newest; the file `allowed` in the state folder has all");
    printf("# %s allowed by command, and %s by the configuration\n",
           sg_label_count(sg_member_count(reply, "total")).text,
           sg_label_count(sg_member_count(reply, "configured")).text);
}

static int run_edit(enum sg_control_command command, const struct argp_option *options,
                    const char *description, int argc, char **argv)
{
    const struct argp parser = {
        options, parse_edit, "[ADDRESS|NETWORK...]", description, sg_remote_options, NULL, NULL};
    struct edit edit = {.request.command = command};

    argp_parse(&parser, argc, argv, 0, NULL, &edit);
    SG_AUTO(sg_prefixes) struct sg_prefixes prefixes = edit.prefixes;
    SG_AUTO(free) char *addresses = list_text(&prefixes);

    edit.request.addresses = addresses;
    if (!edit.result && command == SG_CONTROL_BLOCK && !edit.request.force)
        edit.result = spare_own_login(&prefixes);
    return edit.result
               ?: sg_remote_run(&edit.remote, &edit.request,
                                edit.request.command == SG_CONTROL_ALLOWED
                                    ? print_allowed
                                    : sg_remote_print_message);
}

static int run_block(int argc, char **argv)
{
    static const struct argp_option options[] = {
        FILE_OPTION,
        FOR_OPTION,
        COMMENT_OPTION,
        FLEET_OPTION,
        {"force", OPTION_FORCE, NULL, 0,
         "Even if it is everyone, your own login, the gateway, its router or a resolver", 0},
        {0}};

    return run_edit(SG_CONTROL_BLOCK, options,
                    "Drops what these sources send. The block outlasts a restart and a reboot.",
                    argc, argv);
}

static int run_unblock(int argc, char **argv)
{
    static const struct argp_option options[] = {
        FILE_OPTION, FLEET_OPTION, {"all", OPTION_ALL, NULL, 0, "Every source", 0}, {0}};

    return run_edit(SG_CONTROL_UNBLOCK, options,
                    "Lifts the manual and automatic blocks within these addresses, and forgets the "
                    "evidence against them.",
                    argc, argv);
}

static int run_allow(int argc, char **argv)
{
    static const struct argp_option options[] = {
        FILE_OPTION,
        FOR_OPTION,
        COMMENT_OPTION,
        FLEET_OPTION,
        {"remove", OPTION_REMOVE, NULL, 0, "Take them off the allowlist", 0},
        {0}};

    return run_edit(SG_CONTROL_ALLOW, options,
                    "Never drops what these sources send, from now on and after a reboot. Without "
                    "addresses, prints the allowlist.",
                    argc, argv);
}

SG_COMMAND(block, SG_GROUP_OPERATE, "Block addresses or networks", run_block);
SG_COMMAND(unblock, SG_GROUP_OPERATE, "Lift blocks, and forget the evidence", run_unblock);
SG_COMMAND(allow, SG_GROUP_OPERATE, "Put addresses on the allowlist, or list it", run_allow);
