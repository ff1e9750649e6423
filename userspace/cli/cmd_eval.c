/* siamgate eval: a model's metrics on a labelled table. */
#include "cli/command.h"
#include "evaluation/present.h"

enum {
    LABEL = 0x100,
    NORMAL,
    REPORT,
    JSON,
};

struct arguments {
    const char *model, *table, *label, *normal, *report;
    bool json;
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
    case ARGP_KEY_ARG:
        if (arguments->table)
            return ARGP_ERR_UNKNOWN;
        *(arguments->model ? &arguments->table : &arguments->model) = text;
        break;
    case ARGP_KEY_END:
        if (!arguments->table)
            argp_error(state, "name a model's folder and a table");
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
        {0},
    };
    static const struct argp argp = {
        .options = options,
        .parser = parse,
        .args_doc = "DIR TABLE",
        .doc = "Measures a model on a labelled table.",
    };
    struct arguments arguments = {0};

    argp_parse(&argp, argc, argv, 0, NULL, &arguments);
    return evaluate_on_table(&arguments);
}

SG_COMMAND(eval, SG_GROUP_MODELS, "Measure a model on labelled data", run);
