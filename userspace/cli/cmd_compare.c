/* siamgate compare: cross-validates methods on the same folds, and ranks them. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "cli/table_options.h"
#include "evaluation/ranking.h"

#define DEFAULT_METHODS "siamgate,xgboost,rf"
#define DEFAULT_FOLDS 5

enum {
    METHODS = 0x100,
    METRIC,
    SCORES,
    JSON,
};

static const struct metric {
    const char *name, *path;
} metrics[] = {
    {"mcc", "binary.mcc"},
    {"accuracy", "binary.accuracy"},
    {"f1", "binary.f1"},
    {"auc", "binary.auc"},
    {"recall-at-1%", "binary.recall_at_1_in_100"},
    {"recall-at-0.1%", "binary.recall_at_1_in_1000"},
    {"class-accuracy", "multiclass.accuracy"},
    {"macro-f1", "multiclass.macro.f1"},
};

struct arguments {
    struct sg_table_arguments shared;
    struct sg_recipe recipes[SG_QUADE_MAX_METHODS];
    char **tables;
    size_t table_count, method_count;
    const char *methods, *scores;
    const struct metric *metric;
    bool json;
};

static void arguments_cleanup(struct arguments *arguments)
{
    sg_table_arguments_cleanup(&arguments->shared);
}

static void choose_methods(struct arguments *arguments, struct argp_state *state)
{
    SG_AUTO(free) char *copy = sg_format("%s", arguments->methods);
    const char *names[SG_QUADE_MAX_METHODS];
    char *rest = copy;
    size_t count = 0;

    if (!strcmp(copy, "all"))
        for (rest = NULL; sg_methods[count]; count++)
            names[count] = sg_methods[count]->name;
    while (rest && count < SG_QUADE_MAX_METHODS)
        names[count++] = strsep(&rest, ",");
    if (count < 2 || rest)
        argp_error(state, "--methods takes 2 to %d names, or 'all'", SG_QUADE_MAX_METHODS);
    sg_table_arguments_recipes(state, &arguments->shared, names, count, arguments->recipes);
    arguments->method_count = count;
}

static const struct metric *find_metric(const char *name, struct argp_state *state)
{
    for (size_t i = 0; i < SG_COUNT(metrics); i++)
        if (sg_same_name(metrics[i].name, name))
            return &metrics[i];
    argp_error(state, "there is no metric '%s'", name);
    return NULL;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct arguments *arguments = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->shared;
        break;
    case METHODS:
        arguments->methods = text;
        break;
    case METRIC:
        arguments->metric = find_metric(text, state);
        break;
    case SCORES:
        arguments->scores = text;
        break;
    case JSON:
        arguments->json = true;
        break;
    case ARGP_KEY_ARGS:
        arguments->tables = state->argv + state->next;
        arguments->table_count = state->argc - state->next;
        break;
    case ARGP_KEY_END:
        if (!arguments->table_count == !arguments->scores)
            argp_error(state, "name tables to train on, or a file of --scores");
        choose_methods(arguments, state);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

/* Fills one method's column in the blocks that one table's folds make. */
static int score_method(const struct arguments *arguments, const struct sg_table *table,
                        size_t method, size_t folds, struct sg_scores *scores)
{
    SG_AUTO(sg_trial) struct sg_trial trial = {0};
    int result = sg_trial_folds(&arguments->recipes[method], table, folds, &trial);

    for (size_t fold = 0; !result && fold < folds; fold++) {
        const json_t *results = json_array_get(trial.folds, fold);
        double value = sg_metric(results, arguments->metric->path);

        if (isnan(value))
            return sg_fail(EINVAL, "fold %zu lacks normal rows or attacks; use fewer folds",
                           fold + 1);
        scores->values[(scores->blocks + fold) * scores->methods + method] = value;
        scores->microseconds[method] +=
            sg_metric(results, "microseconds_a_row") / (double)(folds * arguments->table_count);
    }
    return result;
}

static int measure(const struct arguments *arguments, struct sg_scores *scores)
{
    size_t folds = arguments->shared.folds ?: DEFAULT_FOLDS;

    for (; scores->methods < arguments->method_count; scores->methods++)
        scores->names[scores->methods] =
            sg_format("%s", arguments->recipes[scores->methods].method->name);
    scores->values = sg_alloc(arguments->table_count * folds * scores->methods, sizeof(double));
    for (size_t i = 0; i < arguments->table_count; i++, scores->blocks += folds) {
        SG_AUTO(sg_table) struct sg_table table = {0};
        int result = sg_table_arguments_read(&arguments->shared, arguments->tables[i], &table);

        for (size_t method = 0; !result && method < scores->methods; method++)
            result = score_method(arguments, &table, method, folds, scores);
        if (result)
            return result;
    }
    return 0;
}

static int run(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"methods", METHODS, "NAMES",
         .doc = "Comma-separated, or 'all' (default: " DEFAULT_METHODS ")"},
        {"metric", METRIC, "NAME",
         .doc = "mcc (the default), accuracy, f1, auc, recall-at-1%, recall-at-0.1%, "
                "class-accuracy or macro-f1"},
        {"scores", SCORES, "CSV",
         .doc = "Rank given scores: a column of data sets' names, then a column a method"},
        {"json", JSON, .doc = "Print JSON"},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &sg_table_argp}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse,
        .args_doc = "TABLE...\n--scores CSV",
        .doc = "Cross-validates methods on the same folds (default: 5), and ranks them with the "
               "Quade test and its post-hoc test.",
        .children = children,
    };
    SG_AUTO(arguments) struct arguments arguments = {.methods = DEFAULT_METHODS, .metric = metrics};
    SG_AUTO(sg_scores) struct sg_scores scores = {0};

    argp_parse(&argp, argc, argv, 0, NULL, &arguments);

    int result =
        arguments.scores ? sg_scores_read(arguments.scores, &scores) : measure(&arguments, &scores);

    return result
               ?: sg_scores_present(&scores, arguments.scores ? "scores" : arguments.metric->name,
                                    arguments.json);
}

SG_COMMAND(compare, SG_GROUP_MODELS, "Rank methods on labelled tables", run);
