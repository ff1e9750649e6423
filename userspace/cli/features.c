/* siamgate features: the live features of captures, as CSV. */
#include "cascade/features.h"
#include "cli/command.h"
#include "learning/rows.h"
#include "text/quote.h"

enum {
    CAPTURES = 0x100
};

struct arguments {
    char **inputs;
    size_t count;
    bool labelled;
};

struct sheet {
    const struct sg_labels *labels;
    const struct sg_label *label;
    char *lead; /* the cells that all rows of a capture start with */
    bool labelled;
};

static error_t parse(int key, __attribute__((unused)) char *text, struct argp_state *state)
{
    struct arguments *arguments = state->input;

    if (key == CAPTURES) {
        arguments->labelled = true;
    } else if (key == ARGP_KEY_ARGS) {
        arguments->inputs = state->argv + state->next;
        arguments->count = state->argc - state->next;
    } else if (key == ARGP_KEY_NO_ARGS) {
        argp_error(state, "name a capture, or --captures LABELS.tsv");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void print_row(void *context, const struct sg_event *event, const struct sg_played *played)
{
    const struct sheet *sheet = context;
    int class = sg_class_of_checkpoint(sheet->labels, sheet->label, event, played);
    char source[SG_ADDRESS_TEXT], destination[SG_ADDRESS_TEXT];

    if (class < 0 || class & SG_TOO_EARLY)
        return;
    fputs(sheet->lead, stdout);
    if (!sheet->labelled)
        printf(",%.6f,%s,%u,%s,%u,%u", (double)event->time_ns / 1e9,
               sg_address_text(&event->key.source, source), event->key.source_port,
               sg_address_text(&event->key.destination, destination), event->key.destination_port,
               event->key.protocol);
    for (int i = 0; i < SG_FEATURE_COUNT; i++)
        printf(",%u", event->features[i]);
    printf("%s%s\n", sheet->labelled ? "," : "",
           sheet->labelled ? sheet->labels->classes[class] : "");
}

static int print_capture(const struct sg_labels *labels, const struct sg_label *label,
                         bool labelled)
{
    SG_AUTO(sg_trace) struct sg_trace trace = {0};
    SG_AUTO(free) char *group = sg_csv_quote(label->group);
    SG_AUTO(free) char *file = sg_csv_quote(label->name);
    SG_AUTO(free) char *kind = sg_csv_quote(label->kind);
    SG_AUTO(free) char *lead = sg_format("%s,%s,%s", group, file, kind);
    int result = sg_trace_load(label, &trace);

    if (!result)
        sg_checkpoints_of(&trace, &(struct sg_variant){0}, print_row,
                          &(struct sheet){labels, label, labelled ? lead : file, labelled});
    return result;
}

static int run(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"captures", CAPTURES,
         .doc = "The arguments are lists of labelled captures: add the class, and leave out "
                "addresses and rows without a label"},
        {0},
    };
    static const struct argp argp = {
        .options = options,
        .parser = parse,
        .args_doc = "CAPTURE...\n--captures LABELS.tsv...",
        .doc = "Prints the features of each checkpoint as CSV, with nothing dropped.",
    };
    struct arguments arguments = {0};
    SG_AUTO(sg_labels) struct sg_labels labels = {0};

    argp_parse(&argp, argc, argv, 0, NULL, &arguments);

    int result =
        arguments.labelled ? sg_labels_read(arguments.inputs, arguments.count, &labels) : 0;

    for (size_t i = 0; !arguments.labelled && i < arguments.count && !result; i++)
        result = sg_labels_add(
            &labels, &(struct sg_label){arguments.inputs[i], arguments.inputs[i], "", "", "", 0},
            "benign");
    if (result)
        return result;
    fputs(arguments.labelled ? "group,file,kind"
                             : "file,time,source,source_port,destination,destination_port,protocol",
          stdout);
    for (int i = 0; i < SG_FEATURE_COUNT; i++)
        printf(",%s", sg_feature_names[i]);
    puts(arguments.labelled ? ",class" : "");
    for (size_t i = 0; i < labels.count && !result; i++)
        result = print_capture(&labels, &labels.items[i], arguments.labelled);
    return result;
}

SG_COMMAND(features, SG_GROUP_MODELS, "Export the live features of captures as CSV", run);
