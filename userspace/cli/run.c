/* `run`: the daemon, in the foreground. */
#include <errno.h>
#include <libgen.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "cli/command.h"
#include "daemon/hooks.h"
#include "daemon/log.h"
#include "daemon/privileges.h"
#include "daemon/supervisor.h"

enum {
    OPTION_BLOCK = 0x100,
    OPTION_EVE,
    OPTION_MODEL,
    OPTION_SET,
    OPTION_CHECK,
    OPTION_RUN_DIR,
    OPTION_STATE_DIR,
};

static const struct argp_option options[] = {
    {"interface", 'i', "IFACE[:inside]", 0,
     "Guard this interface; repeat it for more. It faces outside unless marked", 0},
    {"block", OPTION_BLOCK, NULL, 0, "Drop attacks. Without it, only alert", 0},
    {"eve", OPTION_EVE, "FILE", 0, "Write alerts to a file, to `syslog`, or to `-` (the default)",
     0},
    {"model", OPTION_MODEL, "DIR", 0, "Use this model instead of the shipped one", 0},
    {"config", 'c', "FILE", 0, "The configuration (default: " SG_CONFIG_DEFAULT_PATH ", if any)",
     0},
    {"set", OPTION_SET, "SECTION.KEY=VALUE", 0, "Override a key of the configuration", 0},
    {"check", OPTION_CHECK, NULL, 0, "Only check the configuration, its lists and the model", 0},
    {"run-dir", OPTION_RUN_DIR, "DIR", 0, "Where the control socket goes ($SIAMGATE_RUN_DIR)", 0},
    {"state-dir", OPTION_STATE_DIR, "DIR", 0,
     "Where manual blocks and allowlist entries are kept ($SIAMGATE_STATE_DIR)", 0},
    {"verbose", 'v', NULL, 0, "Show what libbpf and libxdp do", 0},
    {0},
};

struct arguments {
    struct sg_run_options run;
    size_t capacity;
    bool check, verbose, after_interface;
};

static void override(struct arguments *arguments, char *assignment)
{
    struct sg_config_source *source = &arguments->run.source;

    source->overrides = sg_grow(source->overrides, &arguments->capacity, source->override_count + 1,
                                sizeof(*source->overrides));
    source->overrides[source->override_count++] = assignment;
}

static void add_interface(struct arguments *arguments, const char *text, struct argp_state *state)
{
    const char *colon = strchrnul(text, ':'), *role = *colon ? colon + 1 : "outside";

    if (colon == text || (strcmp(role, "outside") != 0 && strcmp(role, "inside") != 0))
        argp_error(state, "-i takes IFACE, IFACE:outside or IFACE:inside, not '%s'", text);
    override(arguments, sg_format("interfaces.%s=%.*s", role, (int)(colon - text), text));
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct arguments *arguments = state->input;

    if (key == ARGP_KEY_ARG && arguments->after_interface)
        key = 'i'; /* -i eth0 eth1 */
    arguments->after_interface = key == 'i';
    switch (key) {
    case 'i':
        add_interface(arguments, argument, state);
        return 0;
    case OPTION_BLOCK:
        override(arguments, sg_format("policy.mode=block"));
        return 0;
    case OPTION_EVE:
        override(arguments, sg_format("log.eve=%s", argument));
        return 0;
    case OPTION_MODEL:
        override(arguments, sg_format("policy.model=%s", argument));
        return 0;
    case OPTION_STATE_DIR:
        override(arguments, sg_format("daemon.state_dir=%s", argument));
        return 0;
    case OPTION_SET:
        override(arguments, sg_format("%s", argument));
        return 0;
    case 'c':
        arguments->run.source.path = argument;
        return 0;
    case OPTION_RUN_DIR:
        arguments->run.run_folder = argument;
        return 0;
    case OPTION_CHECK:
        arguments->check = true;
        return 0;
    case 'v':
        arguments->verbose = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* Needs no root, and may run on another machine, so a missing interface is only mentioned. */
static int check(const struct sg_config_source *source)
{
    SG_AUTO(sg_config) struct sg_config *config = NULL;
    SG_AUTO(sg_live_model) struct sg_live_model *model = NULL;
    struct sg_account account;
    int result = sg_config_load(source, &config)
                     ?: sg_live_model_open(config->settings.model, &model)
                     ?: sg_config_check_classes(&config->settings, model)
                     ?: sg_account_find(config->settings.user, &account)
                     ?: sg_group_find(config->settings.group, &account.group);

    if (result)
        return result;
    const struct sg_settings *settings = &config->settings;

    if (!settings->interface_count)
        sg_note("no interface is named; `run` will need -i IFACE");
    for (unsigned i = 0; i < settings->interface_count; i++)
        if (!if_nametoindex(settings->interfaces[i].name))
            sg_note("there is no interface '%s' at present", settings->interfaces[i].name);
    SG_AUTO(free) char *log = sg_format("%s", settings->eve);

    if (access(dirname(log), F_OK) && errno == ENOENT)
        sg_note("the folder of the log %s does not exist at present", settings->eve);
    printf("The configuration is valid: mode %s, interfaces %u, allowed %zu, blocked %zu, tables "
           "%zu MiB.\n",
           settings->blocking ? "block" : "alert", settings->interface_count,
           config->lists[SG_LIST_ALLOW].count, config->lists[SG_LIST_BLOCK].count,
           sg_tables_bytes(&settings->sizes) >> 20);
    return 0;
}

static int run(int argc, char **argv)
{
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .doc = "Guards interfaces until SIGTERM, which detaches. SIGHUP reloads."};
    struct arguments arguments = {0};
    struct sg_config_source *source = &arguments.run.source;

    argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &arguments);
    if (!source->path && !access(SG_CONFIG_DEFAULT_PATH, F_OK))
        source->path = SG_CONFIG_DEFAULT_PATH;
    sg_hooks_set_verbose(arguments.verbose);
    if (!arguments.verbose) /* a verifier's log is more than a pipe takes at once */
        sg_log_unblock_stderr();
    int result = arguments.check ? check(source) : sg_supervisor_run(&arguments.run);

    for (size_t i = 0; i < source->override_count; i++)
        free(source->overrides[i]);
    free(source->overrides);
    return result;
}

SG_COMMAND(run, SG_GROUP_PROTECT, "Guard interfaces: alert, and with --block drop attacks", run);
