/* `replay`: what `run --block` would have done to captured traffic. */
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/outputs.h"
#include "replay/output.h"
#include "replay/replay.h"
#include "reports/json.h"

enum {
    OPTION_EVE = 0x100,
    OPTION_DROPPED = OPTION_EVE + SG_OUTPUT_CAPTURE,
    OPTION_REPORT = OPTION_EVE + SG_OUTPUT_PAGE,
    OPTION_HOME,
    OPTION_MODEL,
    OPTION_SET,
    OPTION_JSON,
};

static const struct argp_option options[] = {
    {"eve", OPTION_EVE, "FILE", 0, "Write the alerts as EVE JSON", 0},
    {"dropped", OPTION_DROPPED, "OUT.pcap", 0,
     "Write the dropped packets, payloads included, readable only by you", 0},
    {"report", OPTION_REPORT, "OUT.html", 0, "Write a page with a timeline and the attacks", 0},
    {"home", OPTION_HOME, "CIDR", 0,
     "The protected side; repeat it or use commas. Without it, whoever starts a flow is judged", 0},
    {"model", OPTION_MODEL, "DIR", 0, "Use this model instead of the shipped one", 0},
    {"config", 'c', "FILE", 0, "Take the policy, lists and model from a gateway's configuration",
     0},
    {"set", OPTION_SET, "SECTION.KEY=VALUE", 0, "Override a key of the configuration", 0},
    {"json", OPTION_JSON, NULL, 0, "Print the summary as JSON", 0},
    {0},
};

struct arguments {
    char **captures;
    size_t capture_count;
    const char *outputs[OPTION_REPORT - OPTION_EVE + 1], *model;
    struct sg_config_source source;
    struct sg_prefixes home;
    bool json, stdout_taken;
};

#define OUTPUT(arguments, option) (arguments)->outputs[(option)-OPTION_EVE]

static volatile sig_atomic_t interrupted;

static void arguments_cleanup(struct arguments *arguments)
{
    free(arguments->source.overrides);
    sg_prefixes_cleanup(&arguments->home);
}

static void check_outputs(struct arguments *arguments, struct argp_state *state)
{
    for (size_t i = 0; i < SG_COUNT(arguments->outputs); i++) {
        const char *output = arguments->outputs[i];

        if (!output)
            continue;
        for (size_t j = 0; j < arguments->capture_count; j++)
            if (sg_same_file(output, strcmp(arguments->captures[j], "-") ? arguments->captures[j]
                                                                         : "/dev/stdin"))
                argp_error(state, "%s is a capture to read; name another file to write", output);
        for (size_t j = 0; j < i; j++)
            if (sg_same_file(output, arguments->outputs[j]))
                argp_error(state, "two outputs go to %s; give each its own file", output);
        if (!strcmp(output, SG_STANDARD_OUTPUT))
            arguments->stdout_taken = true;
        else
            sg_output_check(state, (enum sg_output_kind)i, output);
    }
    if (arguments->json && arguments->stdout_taken)
        argp_error(state, "--json needs standard output; give the other output a file");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct arguments *arguments = state->input;

    switch (key) {
    case OPTION_EVE:
    case OPTION_DROPPED:
    case OPTION_REPORT:
        OUTPUT(arguments, key) = strcmp(argument, "-") ? argument : SG_STANDARD_OUTPUT;
        return 0;
    case OPTION_HOME:
        if (sg_prefixes_parse(&arguments->home, argument))
            argp_error(state, "--home: %s", sg_error_message());
        if (!arguments->home.count)
            argp_error(state, "--home takes a network, such as 192.0.2.0/24");
        return 0;
    case OPTION_MODEL:
        arguments->model = argument;
        return 0;
    case 'c':
        arguments->source.path = argument;
        return 0;
    case OPTION_SET:
        arguments->source.overrides[arguments->source.override_count++] = argument;
        return 0;
    case OPTION_JSON:
        arguments->json = true;
        return 0;
    case ARGP_KEY_ARGS:
        arguments->captures = state->argv + state->next;
        arguments->capture_count = state->argc - state->next;
        check_outputs(arguments, state);
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "name a capture to replay, or - for standard input");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void interrupt(int signal)
{
    (void)signal;
    interrupted = 1;
}

static int show(const struct arguments *arguments, const struct sg_summary *summary)
{
    const char *report = OUTPUT(arguments, OPTION_REPORT);

    if (arguments->json) {
        json_auto_t *json = sg_summary_json(summary);

        sg_print_json(json, 6);
    } else {
        sg_summary_print(summary, arguments->stdout_taken ? stderr : stdout);
    }
    fflush(stdout);
    return report ? sg_summary_report(summary, report) : 0;
}

/* Shows what was played, if anything, and then what went wrong. */
static int conclude(const struct arguments *arguments, const struct sg_summary *summary)
{
    bool opened = false, failed = false;

    for (size_t i = 0; i < summary->capture_count; i++)
        opened |= summary->captures[i].opened;

    int result = opened ? show(arguments, summary) : 0;

    for (size_t i = 0; i < summary->capture_count; i++) {
        if (summary->captures[i].error) {
            sg_note("%s", summary->captures[i].error);
            failed = true;
        }
    }
    return result ? result : failed;
}

static int replay(int argc, char **argv)
{
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "CAPTURE...",
        .doc = "Shows what `run --block` would have done to captured traffic, in the capture's own "
               "time. It needs no root and sends nothing.\vA capture is pcap or pcapng, and may be "
               "compressed. A file named - is standard input or output.",
    };
    SG_AUTO(arguments)
    struct arguments arguments = {.source.overrides = sg_alloc(argc, sizeof(char *))};
    SG_AUTO(sg_config) struct sg_config *config = NULL;
    SG_AUTO(sg_live_model) struct sg_live_model *model = NULL;
    int result;

    argp_parse(&parser, argc, argv, 0, NULL, &arguments);
    if ((result = sg_config_load(&arguments.source, &config)) ||
        (result = sg_live_model_open(arguments.model ?: config->settings.model, &model)) ||
        (result = sg_config_check_classes(&config->settings, model)))
        return result;

    SG_AUTO(sg_summary)
    struct sg_summary *summary = sg_summary_new(arguments.captures, arguments.capture_count);

    /* The first Ctrl-C ends the reading and keeps the results; a second ends the program. */
    sigaction(SIGINT,
              &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESETHAND | SA_RESTART},
              NULL);
    result = sg_replay(
        &(struct sg_replay_options){config, model, &arguments.home, OUTPUT(&arguments, OPTION_EVE),
                                    OUTPUT(&arguments, OPTION_DROPPED), &interrupted},
        summary);
    return result ? result : conclude(&arguments, summary);
}

SG_COMMAND(replay, SG_GROUP_PROTECT, "Show what would have been blocked in a capture", replay);
