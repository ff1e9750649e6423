#include "cli/table_options.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

#include "base/error.h"
#include "reports/units.h"

/* Tables of this size gain nothing from more. */
#define DEFAULT_MAX_THREADS 8
#define MAX_THREADS 256

enum {
    IGNORE = 0x200,
    KEEP,
    CATEGORICAL,
    LABEL,
    NORMAL,
    GROUP,
    BINARY,
    PROTOCOL,
    SAMPLE,
    FOLDS,
    SET,
    FALSE_ALARMS,
    SEED,
    THREADS,
};

static const struct argp_option options[] = {
    {.doc = "Reading a table:"},
    {"label", LABEL, "COLUMN", .doc = "The column of labels"},
    {"normal", NORMAL, "LABEL",
     .doc = "The label of normal rows (default: normal, benign, 0, ...)"},
    {"binary", BINARY, .doc = "Make one class of all attacks"},
    {"ignore", IGNORE, "COLUMNS", .doc = "Leave these out (comma-separated)"},
    {"keep", KEEP, "COLUMNS", .doc = "Use these although they seem to give the label away"},
    {"categorical", CATEGORICAL, "COLUMNS", .doc = "Read these as categories, not as numbers"},
    {"group", GROUP, "COLUMN", .doc = "Keep rows with one value here on one side of every split"},
    {"sample", SAMPLE, "ROWS", .doc = "Use about so many rows, drawn from each class"},
    {"protocol", PROTOCOL, "strict|paper",
     .doc = "'paper' keeps the papers' columns and lets splits part duplicate rows"},
    {.doc = "Training:"},
    {"folds", FOLDS, "N", .doc = "Cross-validate in N stratified folds"},
    {"set", SET, "NAME=VALUE", .doc = "Change a setting of the method"},
    {"false-alarms", FALSE_ALARMS, "RATE",
     .doc = "The share of normal rows that the method siamgate may flag, or of benign captures "
            "that may raise an alert, as 0.01 or 1%"},
    {"seed", SEED, "N", .doc = "For all random choices (default: 1)"},
    {"threads", THREADS, "N", .doc = "(default: one a processor, at most 8)"},
    {0},
};

void sg_table_arguments_cleanup(struct sg_table_arguments *arguments)
{
    for (size_t i = 0; i < SG_COUNT(arguments->lists); i++)
        free(arguments->lists[i]);
    for (size_t i = 0; i < arguments->setting_count; i++)
        free(arguments->settings[i]);
    free(arguments->settings);
}

static const char *extend(char **list, const char *columns)
{
    SG_AUTO(free) char *before = *list;

    return *list = sg_format("%s,%s", before ?: "", columns);
}

static void add_setting(struct sg_table_arguments *arguments, char *setting)
{
    arguments->settings = sg_grow(arguments->settings, &arguments->setting_capacity,
                                  arguments->setting_count + 1, sizeof(char *));
    arguments->settings[arguments->setting_count++] = setting;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct sg_table_arguments *arguments = state->input;
    struct sg_table_options *table = &arguments->table;

    for (const struct argp_option *option = options; option->doc; option++)
        if (option->name && option->key == key && key < SEED && key != FOLDS &&
            key != FALSE_ALARMS && !arguments->first_option)
            arguments->first_option = option->name;
    switch (key) {
    case ARGP_KEY_INIT:
        arguments->seed = 1;
        break;
    case IGNORE:
        table->ignore = extend(&arguments->lists[0], text);
        break;
    case KEEP:
        table->keep = extend(&arguments->lists[1], text);
        break;
    case CATEGORICAL:
        table->categorical = extend(&arguments->lists[2], text);
        break;
    case LABEL:
        table->label = text;
        break;
    case NORMAL:
        table->normal = text;
        break;
    case GROUP:
        table->group = text;
        break;
    case BINARY:
        table->binary = true;
        break;
    case PROTOCOL:
        table->paper = !strcmp(text, "paper");
        if (!table->paper && strcmp(text, "strict") != 0)
            argp_error(state, "--protocol takes strict or paper, not '%s'", text);
        break;
    case SAMPLE:
        arguments->sample = sg_option_integer(state, "--sample", text, 1, INT32_MAX);
        break;
    case FOLDS:
        arguments->folds = sg_option_integer(state, "--folds", text, 2, SG_MAX_FOLDS);
        break;
    case SET:
        if (!strchr(text, '='))
            argp_error(state, "--set takes NAME=VALUE, not '%s'", text);
        add_setting(arguments, sg_format("%s", text));
        break;
    case FALSE_ALARMS:
        /* The setting's 0 means "choose", and the option's means "none". */
        arguments->false_alarms = sg_option_real(state, "--false-alarms", text, 0, 0.5) ?: 1e-12;
        add_setting(arguments, sg_format("false-alarms=%.10e", arguments->false_alarms));
        break;
    case SEED:
        arguments->seed = sg_option_integer(state, "--seed", text, 0, UINT32_MAX);
        break;
    case THREADS:
        arguments->threads = sg_option_integer(state, "--threads", text, 1, MAX_THREADS);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp sg_table_argp = {.options = options, .parser = parse};

static unsigned default_threads(void)
{
    cpu_set_t allowed;
    int count = sched_getaffinity(0, sizeof(allowed), &allowed) ? 1 : CPU_COUNT(&allowed);

    return count < DEFAULT_MAX_THREADS ? count : DEFAULT_MAX_THREADS;
}

static int apply_setting(const char *setting, struct sg_recipe *recipes, size_t count)
{
    const char *value = strchr(setting, '=') + 1;
    SG_AUTO(free) char *name = sg_format("%.*s", (int)(value - 1 - setting), setting);
    bool used = false;

    for (size_t i = 0; i < count; i++) {
        int result = sg_recipe_set(&recipes[i], name, value);

        if (result && result != -ENOENT)
            return result;
        used |= !result;
    }
    return used ? 0 : -ENOENT;
}

void sg_table_arguments_recipes(struct argp_state *state,
                                const struct sg_table_arguments *arguments,
                                const char *const *methods, size_t count, struct sg_recipe *out)
{
    int result = 0;

    for (size_t i = 0; !result && i < count; i++) {
        result = sg_recipe_start(methods[i], &out[i]);
        out[i].seed = arguments->seed;
        out[i].threads = arguments->threads ?: default_threads();
    }
    for (size_t i = 0; !result && i < arguments->setting_count; i++)
        result = apply_setting(arguments->settings[i], out, count);
    if (result)
        argp_failure(state, argp_err_exit_status, 0, "%s", sg_error_message());
}

static void describe(const char *path, const struct sg_table *table)
{
    size_t counts[SG_MAX_TABLE_CLASSES];
    SG_AUTO(free) char *classes = NULL;
    const char *column;
    json_t *reason;

    sg_dataset_count(&table->data, counts);
    for (size_t i = 0; i < table->data.classes; i++) {
        SG_AUTO(free) char *before = classes;

        classes = sg_format("%s%s%s %s", before ?: "", i ? ", " : "", table->schema.classes[i],
                            sg_label_count(counts[i]).text);
    }
    sg_note("%s: %s, %s rows of %zu features (%s)", path, table->layout,
            sg_label_count(table->data.rows).text, table->data.columns, classes);
    for (size_t i = 0; i < table->schema.count; i++)
        if (table->schema.columns[i].codes)
            sg_note("reading '%s' as %zu categories", table->schema.columns[i].name,
                    json_object_size(table->schema.columns[i].codes));
    json_object_foreach (table->left_out, column, reason)
        sg_note("leaving out '%s': %s", column, json_string_value(reason));
}

int sg_table_arguments_read(const struct sg_table_arguments *arguments, const char *path,
                            struct sg_table *out)
{
    int result = sg_table_read(path, &arguments->table, out);

    if (result)
        return result;
    if (arguments->sample && arguments->sample < out->data.rows) {
        SG_AUTO(sg_dataset) struct sg_dataset all = out->data;

        out->data = sg_dataset_sample(&all, arguments->sample, arguments->seed);
    }
    if (arguments->table.paper && !arguments->table.group)
        sg_dataset_ungroup(&out->data);
    describe(path, out);
    return 0;
}
