/* siamgate train: a model from a labelled table, or a live one from labelled captures. */
#include <string.h>

#include "cli/outputs.h"
#include "cli/table_options.h"
#include "evaluation/present.h"
#include "learning/commands.h"

enum {
    METHOD = 0x100,
    METHODS,
    TEST_SPLIT,
    REPORT,
    JSON,
    CAPTURES,
    MODEL,
    BY_KIND,
};

struct arguments {
    struct sg_table_arguments shared;
    struct sg_recipe recipe;
    const char *table, *output, *method, *report;
    double test_split;
    bool json, captures;
    struct sg_capture_job job; /* its lists are the arguments, also for a table */
};

static void arguments_cleanup(struct arguments *arguments)
{
    sg_table_arguments_cleanup(&arguments->shared);
}

static void list_methods(void)
{
    for (const struct sg_method *const *method = sg_methods; *method; method++) {
        const struct sg_setting *settings = (*method)->settings;

        printf("%s: %s\n", (*method)->name, (*method)->summary);
        for (const struct sg_setting *at = settings; at < settings + SG_MAX_SETTINGS && at->name;
             at++) {
            SG_AUTO(free)
            char *shown = at->words ? sg_format("%s=%s", at->name, at->words[(size_t)at->value])
                                    : sg_format("%s=%g", at->name, at->value);

            printf("    %-20s %s\n", shown, at->help);
        }
    }
}

static void check_captures(struct arguments *arguments, struct argp_state *state)
{
    struct sg_capture_job *job = &arguments->job;

    if (!job->list_count)
        argp_error(state, "name a list of labelled captures");
    if (arguments->shared.first_option || arguments->test_split > 0 ||
        arguments->method != sg_methods[0]->name)
        argp_error(state, "--%s is for tables, not for --captures",
                   arguments->shared.first_option
                       ?: arguments->test_split > 0 ? "test-split"
                                                    : "method");
    if (!arguments->output && (!arguments->shared.folds || job->model))
        argp_error(state, "give -o DIR to keep the model, or --folds to test it");
    if (arguments->shared.folds > (job->model ? 0 : SG_MAX_CAPTURE_FOLDS))
        argp_error(state, "--captures takes at most %d folds, and none with --model",
                   SG_MAX_CAPTURE_FOLDS);
    job->output = arguments->output;
    job->report = arguments->report;
    job->seed = arguments->shared.seed;
    job->folds = arguments->shared.folds;
    job->false_alarms = arguments->shared.false_alarms;
    job->json = arguments->json;
}

static void check(struct arguments *arguments, struct argp_state *state)
{
    if (arguments->job.model || arguments->job.by_kind)
        argp_error(state, "--model and --by-kind go with --captures");
    if (arguments->job.list_count > 1)
        argp_error(state, "name one table; join several first, as with <(cat A B)");
    if (!arguments->table)
        argp_error(state, "name a table to train on");
    if (arguments->shared.folds && arguments->test_split > 0)
        argp_error(state, "give --folds or --test-split, not both");
    if (!arguments->output && !arguments->shared.folds && arguments->test_split == 0)
        argp_error(state, "give -o DIR to keep the model, or --test-split or --folds to test it");
    sg_table_arguments_recipes(state, &arguments->shared, &arguments->method, 1,
                               &arguments->recipe);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct arguments *arguments = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->shared;
        break;
    case 'o':
        arguments->output = text;
        break;
    case METHOD:
        arguments->method = text;
        break;
    case METHODS:
        list_methods();
        exit(0);
    case TEST_SPLIT:
        arguments->test_split = sg_option_real(state, "--test-split", text, 0.01, 0.99);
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
    case MODEL:
        arguments->job.model = text;
        break;
    case BY_KIND:
        arguments->job.by_kind = true;
        break;
    case ARGP_KEY_ARGS:
        arguments->job.lists = state->argv + state->next;
        arguments->job.list_count = state->argc - state->next;
        arguments->table = arguments->job.lists[0];
        break;
    case ARGP_KEY_END:
        (arguments->captures ? check_captures : check)(arguments, state);
        sg_output_check_report(state, arguments->report, arguments->output);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static int run_trial(const struct arguments *arguments, struct sg_table *table,
                     struct sg_trial *trial)
{
    const struct sg_recipe *recipe = &arguments->recipe;
    size_t folds = arguments->shared.folds;

    if (arguments->test_split > 0)
        return sg_trial_split(recipe, table, arguments->test_split, trial);

    int result = folds ? sg_trial_folds(recipe, table, folds, trial) : 0;

    return result || (folds && !arguments->output) ? result : sg_trial_train(recipe, table, trial);
}

/* What `eval` needs to read another table the same way, and what else shaped the model. */
static void record(const struct arguments *arguments, json_t *data)
{
    const struct sg_table_options *options = &arguments->shared.table;
    SG_AUTO(free) char *file = sg_printable(basename(arguments->table));
    SG_AUTO(free) char *label = options->label ? sg_printable(options->label) : NULL;
    SG_AUTO(free) char *normal = options->normal ? sg_printable(options->normal) : NULL;

    json_object_update_new(data, json_pack("{ss ss* ss* ss sb sf sI}", "file", file, "label", label,
                                           "normal", normal, "protocol",
                                           options->paper ? "paper" : "strict", "binary",
                                           options->binary, "test_split", arguments->test_split,
                                           "sample", (json_int_t)arguments->shared.sample));
}

static int train_on_table(const struct arguments *arguments)
{
    SG_AUTO(sg_table) struct sg_table table = {0};
    SG_AUTO(sg_trial) struct sg_trial trial = {0};
    int result =
        arguments->output ? sg_folder_check_target(arguments->output, SG_TABLE_MODEL_KIND) : 0;

    result = result ?: sg_table_arguments_read(&arguments->shared, arguments->table, &table);
    result = result ?: run_trial(arguments, &table, &trial);
    if (result)
        return result;
    record(arguments, trial.model->data);
    if (arguments->output)
        result = sg_table_model_save(trial.model, arguments->output);
    return result ?: sg_present(&trial, arguments->table, arguments->json, arguments->report);
}

static int run(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"output", 'o', "DIR", .doc = "The model's folder"},
        {"method", METHOD, "NAME", .doc = "(default: siamgate)"},
        {"list-methods", METHODS, .doc = "Print the methods and their settings"},
        {"test-split", TEST_SPLIT, "SHARE",
         .doc = "Hold out this share of the rows, and test on it"},
        {"report", REPORT, "OUT.html", .doc = "Write a page of charts"},
        {"json", JSON, .doc = "Print JSON"},
        {"captures", CAPTURES,
         .doc = "The arguments are lists of labelled captures: train a live model"},
        {"model", MODEL, "DIR",
         .doc = "With --captures: teach this live model ('shipped' for the built-in one) new "
                "classes from a few examples"},
        {"by-kind", BY_KIND,
         .doc = "With --captures and --folds: leave out kinds of attack, not groups"},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &sg_table_argp}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse,
        .args_doc = "TABLE -o DIR\n--captures LABELS.tsv... -o DIR",
        .doc = "Trains a model on NSL-KDD, UNSW-NB15, CIDDS-001, CICIDS2017 or any CSV with "
               "labels; or a live model on labelled captures.",
        .children = children,
    };
    SG_AUTO(arguments) struct arguments arguments = {.method = sg_methods[0]->name};

    argp_parse(&argp, argc, argv, 0, NULL, &arguments);
    return arguments.captures ? sg_train_on_captures(&arguments.job) : train_on_table(&arguments);
}

SG_COMMAND(train, SG_GROUP_MODELS, "Train a model on a labelled table or on labelled captures",
           run);
