/* siamgate eval: a model's metrics on a labelled table, or on labelled captures. */
#include "cli/command.h"
#include "cli/outputs.h"
#include "evaluation/present.h"
#include "learning/commands.h"

enum {
    LABEL = 0x100,
    NORMAL,
    REPORT,
    JSON,
    CAPTURES,
};

struct arguments {
    const char *model, *table, *label, *normal, *report;
    bool json, captures;
    char **inputs;
    size_t input_count;
};

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct arguments *arguments = state->input;

    switch (key) {
    case LABEL:
        arguments->label = text;
        break;
    case NORMAL:
        arguments->normal = text;
        break;
    case REPORT:
        arguments->report = text;
        break;
    case JSON:
        arguments->json = true;
        break;
    case CAPTURES:
        arguments->captures = true;
        break;
    case ARGP_KEY_ARGS:
        arguments->model = state->argv[state->next];
        arguments->inputs = state->argv + state->next + 1;
        arguments->input_count = state->argc - state->next - 1;
        arguments->table = arguments->inputs[0];
        break;
    case ARGP_KEY_END:
        if (!arguments->input_count || (arguments->input_count > 1 && !arguments->captures))
            argp_error(state, "name a model's folder, and a table or --captures LABELS.tsv");
        if (arguments->captures && (arguments->label || arguments->normal))
            argp_error(state, "--label and --normal are for tables, not for --captures");
        sg_output_check_report(state, arguments->report, NULL);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static int evaluate_on_table(const struct arguments *arguments)
{
    SG_AUTO(sg_trial) struct sg_trial trial = {0};

    return sg_table_model_load(arguments->model, &trial.model)
               ?: sg_trial_test(arguments->table, arguments->label, arguments->normal, &trial)
               ?: sg_present(&trial, arguments->table, arguments->json, arguments->report);
}

static int run(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"label", LABEL, "COLUMN", .doc = "The column of labels (default: as in training)"},
        {"normal", NORMAL, "LABEL", .doc = "The label of normal rows (default: as in training)"},
        {"report", REPORT, "OUT.html", .doc = "Write a page of charts"},
        {"json", JSON, .doc = "Print JSON"},
        {"captures", CAPTURES,
         .doc = "Replay labelled captures on a live model ('shipped' for the built-in one)"},
        {0},
    };
    static const struct argp argp = {
        .options = options,
        .parser = parse,
        .args_doc = "DIR TABLE\nDIR --captures LABELS.tsv...",
        .doc = "Measures a model on a labelled table, or on labelled captures.",
    };
    struct arguments arguments = {0};

    argp_parse(&argp, argc, argv, 0, NULL, &arguments);
    if (arguments.captures)
        return sg_evaluate_on_captures(&(struct sg_capture_job){.lists = arguments.inputs,
                                                                .list_count = arguments.input_count,
                                                                .model = arguments.model,
                                                                .report = arguments.report,
                                                                .json = arguments.json});
    return evaluate_on_table(&arguments);
}

SG_COMMAND(eval, SG_GROUP_MODELS, "Measure a model on labelled data", run);
