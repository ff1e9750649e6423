/* siamgate learn: a model fitted to one site's normal traffic. */
#include <errno.h>
#include <pcap/pcap.h>
#include <poll.h>
#include <signal.h>

#include "base/clock.h"
#include "base/error.h"
#include "capture/link.h"
#include "capture/reader.h"
#include "cascade/model.h"
#include "cli/command.h"
#include "learning/site.h"
#include "model/folder.h"
#include "reports/json.h"

#define DEFAULT_SECONDS 3600
/* Room for the longest chain of headers that is usual. No payload is kept. */
#define SNAP_LENGTH 256

enum {
    DURATION = 0x100,
    HOME,
    NORMAL,
    MODEL,
    SEED,
    JSON
};

struct arguments {
    struct sg_site_options options;
    const char *interface, *output;
    char **captures;
    size_t capture_count;
    long seconds;
    bool json;
};

static volatile sig_atomic_t interrupted;

static void arguments_cleanup(struct arguments *arguments)
{
    sg_prefixes_cleanup(&arguments->options.home);
    sg_prefixes_cleanup(&arguments->options.trusted);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct arguments *arguments = state->input;

    switch (key) {
    case 'i':
        if (arguments->interface)
            argp_error(state, "name one interface; learn again with --model for the next");
        arguments->interface = text;
        break;
    case 'o':
        arguments->output = text;
        break;
    case DURATION:
        arguments->seconds = sg_option_integer(state, "--seconds", text, 1, 30L * 24 * 3600);
        break;
    case HOME:
    case NORMAL:
        if (sg_prefixes_parse(key == HOME ? &arguments->options.home : &arguments->options.trusted,
                              text))
            argp_error(state, "%s", sg_error_message());
        break;
    case MODEL:
        arguments->options.model = text;
        break;
    case SEED:
        arguments->options.seed = sg_option_integer(state, "--seed", text, 0, UINT32_MAX);
        break;
    case JSON:
        arguments->json = true;
        break;
    case ARGP_KEY_ARGS:
        arguments->captures = state->argv + state->next;
        arguments->capture_count = state->argc - state->next;
        break;
    case ARGP_KEY_END:
        if (!arguments->interface == !arguments->capture_count || !arguments->output)
            argp_error(state, "give either -i IFACE or captures, and -o DIR");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static int watch_capture(struct sg_site *site, const char *path)
{
    SG_AUTO(sg_capture) struct sg_capture *capture = NULL;
    struct sg_capture_packet packet;
    int result = sg_capture_open(path, &capture);

    if (result)
        return result;
    while ((result = sg_capture_next(capture, &packet)) > 0)
        sg_site_observe(site, &packet.frame, packet.time_ns);
    if (result == -ENODATA)
        sg_note("%s", sg_error_message());
    return result == -ENODATA ? 0 : result;
}

static void interrupt(int number)
{
    interrupted = number;
}

static void pcap_cleanup(pcap_t **pcap)
{
    if (*pcap)
        pcap_close(*pcap);
}

static int watch_interface(struct sg_site *site, const char *name, long seconds)
{
    char problem[PCAP_ERRBUF_SIZE];
    SG_AUTO(pcap) pcap_t *pcap = pcap_open_live(name, SNAP_LENGTH, false, 100, problem);
    uint64_t end_ns = sg_clock_ns(CLOCK_MONOTONIC) + seconds * SG_NS_PER_SECOND;

    if (!pcap || pcap_setnonblock(pcap, true, problem))
        return sg_fail(EIO,
                       "cannot listen on %s (%s); check its name with 'ip link', and run as root",
                       name, problem);
    signal(SIGINT, interrupt);
    signal(SIGTERM, interrupt);
    sg_note("listening on %s for %ld s; Ctrl-C ends it early and keeps what was seen", name,
            seconds);
    for (;;) {
        struct pcap_pkthdr *header;
        struct sg_capture_packet packet = {.link_type = pcap_datalink(pcap)};
        uint8_t scratch[SG_LINK_SCRATCH_SIZE];
        int result = pcap_next_ex(pcap, &header, &packet.data);

        if (result < 0)
            sg_note("%s: %s; learning from what was seen", name, pcap_geterr(pcap));
        if (result < 0 || interrupted || sg_clock_ns(CLOCK_MONOTONIC) > end_ns)
            return 0;
        if (!result) {
            poll(&(struct pollfd){pcap_get_selectable_fd(pcap), POLLIN, 0}, 1, 200);
            continue;
        }
        packet.captured = header->caplen;
        packet.length = header->len;
        packet.frame = sg_link_frame(&packet, scratch);
        sg_site_observe(site, &packet.frame,
                        header->ts.tv_sec * SG_NS_PER_SECOND + header->ts.tv_usec * 1000UL);
    }
}

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void print_habits(const json_t *habits, const char *heading)
{
    const json_t *habit;
    size_t index;

    if (json_array_size(habits))
        printf("\n%s\n", heading);
    json_array_foreach (habits, index, habit)
        printf("  %s %s %s: %s\n", text_of(habit, "class"),
               text_of(habit, "source") ? "from" : "on",
               text_of(habit, "source") ?: text_of(habit, "victim"), text_of(habit, "why"));
}

static void print_changes(const json_t *changes)
{
    const json_t *flagged = json_object_get(changes, "flagged"), *entry;
    json_int_t unkept = json_integer_value(json_object_get(changes, "unkept_checkpoints"));
    size_t index;

    printf("Watched %lld packets.\n", json_integer_value(json_object_get(changes, "packets")));
    if (unkept)
        printf("Too much was doubted: %lld checkpoints were left out.\n", unkept);
    print_habits(
        json_object_get(changes, "learned"),
        "These raised alerts and are now NORMAL. If one is an attack, do not use this model:");
    print_habits(json_object_get(changes, "not_learned"),
                 "These look like attacks and were NOT learned. If one is harmless, learn again "
                 "with --normal ADDRESS:");
    print_habits(json_object_get(changes, "not_told_apart"),
                 "These are too much like known attacks to be told apart. If they are harmless, "
                 "use 'siamgate allow':");
    if (!json_array_size(flagged)) {
        puts("\nThe model doubted nothing else, and is unchanged.");
        return;
    }
    puts("\nExamples called an attack    before   after");
    json_array_foreach (flagged, index, entry)
        printf("  %-24s %7.1f%% %6.1f%%\n", text_of(entry, "class"),
               100 * json_real_value(json_object_get(entry, "before")),
               100 * json_real_value(json_object_get(entry, "after")));
    puts("  ('site' is what the model doubted here; the others are from its training.)");
}

static int run(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"interface", 'i', "IFACE", .doc = "Listen here; nothing is attached or dropped"},
        {"output", 'o', "DIR", .doc = "The new model's folder"},
        {"seconds", DURATION, "N", .doc = "How long to listen (default: 3600)"},
        {"home", HOME, "CIDR",
         .doc = "The protected side. Without it, whoever starts a flow is judged"},
        {"normal", NORMAL, "CIDR", .doc = "Learn from these hosts even what looks like an attack"},
        {"model", MODEL, "DIR", .doc = "Start from this model instead of the shipped one"},
        {"seed", SEED, "N", .doc = "For all random choices (default: 1)"},
        {"json", JSON, .doc = "Print JSON"},
        {0},
    };
    static const struct argp argp = {
        .options = options,
        .parser = parse,
        .args_doc = "-i IFACE -o DIR\nCAPTURE... -o DIR",
        .doc = "Fits the model to a site's normal traffic, and shows what changed.",
    };
    SG_AUTO(arguments) struct arguments arguments = {.options.seed = 1, .seconds = DEFAULT_SECONDS};
    SG_AUTO(sg_site) struct sg_site *site = NULL;
    json_auto_t *changes = NULL;

    argp_parse(&argp, argc, argv, 0, NULL, &arguments);

    int result = sg_folder_check_target(arguments.output, SG_LIVE_KIND)
                     ?: sg_site_new(&arguments.options, &site);

    if (!result && arguments.interface)
        result = watch_interface(site, arguments.interface, arguments.seconds);
    for (size_t i = 0; i < arguments.capture_count && !result; i++)
        result = watch_capture(site, arguments.captures[i]);
    result = result ?: sg_site_learn(site, arguments.output, &changes);
    if (result)
        return result;
    if (arguments.json)
        sg_print_json(changes, 4);
    else
        print_changes(changes);
    return 0;
}

SG_COMMAND(learn, SG_GROUP_MODELS, "Fit the model to a site's normal traffic", run);
