/* siamgate compile: an XGBoost model as C for BPF, and rows scored by that code in the kernel. */
#include <bpf/libbpf.h>
#include <errno.h>
#include <jansson.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/outputs.h"
#include "compiler/emit.h"
#include "reports/units.h"
#include "scoring/rows.h"
#include "scoring/scorer.h"
#include "scoring/scratch.h"

#define BEST_ROUNDS (-1)

struct options {
    const char *model, *output, *rows, *name, *clang;
    long rounds; /* 0 for all */
    bool leaves, json, verbose;
};

/* What the command has made so far. */
struct job {
    struct options options;
    struct sg_ensemble *ensemble;
    struct sg_layout layout;
    struct sg_rows rows;
    struct sg_scorer *scorer;
};

enum {
    OPTION_SCORE = 256,
    OPTION_LEAVES,
    OPTION_NAME,
    OPTION_ROUNDS,
    OPTION_CLANG,
    OPTION_JSON
};

static const struct argp_option option_list[] = {
    {"output", 'o', "OUT.c", 0, "Write the C here ('-' for standard output)", 0},
    {"name", OPTION_NAME, "NAME", 0, "Start the names in the C with NAME (model)", 0},
    {"rounds", OPTION_ROUNDS, "N|best", 0,
     "Use only the first N boosting rounds, or those up to early stopping's best (all)", 0},
    {"score", OPTION_SCORE, "ROWS.csv", 0,
     "Load the code into the kernel and print each row's raw margins; needs root and clang", 0},
    {"leaves", OPTION_LEAVES, NULL, 0, "With --score: print the leaf reached in each tree", 0},
    {"clang", OPTION_CLANG, "PROGRAM", 0, "With --score: the compiler to use (clang)", 0},
    {"json", OPTION_JSON, NULL, 0, "Print the results as JSON", 0},
    {"verbose", 'v', NULL, 0, "Show libbpf's and the verifier's complaints", 0},
    {0},
};

static bool writes_to_stdout(const struct options *options)
{
    return options->output &&
           (!strcmp(options->output, "-") || !strcmp(options->output, "/dev/stdout"));
}

static void check_options(struct argp_state *state, const struct options *options)
{
    if (!options->model)
        argp_error(state, "name an XGBoost model");
    if (!options->output && !options->rows)
        argp_error(state, "give -o OUT.c, --score ROWS.csv or both");
    if (options->leaves && !options->rows)
        argp_error(state, "--leaves goes with --score");
    if (writes_to_stdout(options) && (options->rows || options->json))
        argp_error(state, "the C and the results cannot share standard output; give -o a file");
    if (sg_same_file(options->output, options->model) ||
        sg_same_file(options->output, options->rows))
        argp_error(state, "-o would overwrite an input; name another file");
    if (options->output && !writes_to_stdout(options))
        sg_output_check(state, SG_OUTPUT_SOURCE, options->output);
    if (!sg_emit_is_name(options->name))
        argp_error(state, "--name takes a letter, then letters, digits or '_', %d at most",
                   SG_EMIT_MAX_NAME);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct options *options = state->input;

    switch (key) {
    case 'o':
        options->output = text;
        break;
    case 'v':
        options->verbose = true;
        break;
    case OPTION_NAME:
        options->name = text;
        break;
    case OPTION_ROUNDS:
        options->rounds = !strcmp(text, "best") ? BEST_ROUNDS
                                                : sg_option_integer(state, "--rounds", text, 1,
                                                                    SG_ENSEMBLE_MAX_TREES);
        break;
    case OPTION_SCORE:
        options->rows = text;
        break;
    case OPTION_LEAVES:
        options->leaves = true;
        break;
    case OPTION_CLANG:
        options->clang = text;
        break;
    case OPTION_JSON:
        options->json = true;
        break;
    case ARGP_KEY_ARG:
        if (options->model)
            return ARGP_ERR_UNKNOWN;
        options->model = text;
        break;
    case ARGP_KEY_END:
        check_options(state, options);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void job_cleanup(struct job *job)
{
    sg_scorer_cleanup(&job->scorer);
    sg_rows_cleanup(&job->rows);
    sg_ensemble_cleanup(&job->ensemble);
}

/* XGBoost's Booster.predict() uses all rounds; its scikit-learn classes stop at the best. */
static int choose_rounds(struct sg_ensemble *ensemble, long wanted)
{
    uint32_t all = ensemble->tree_count / ensemble->trees_per_round, best = ensemble->best_rounds;

    if (wanted == BEST_ROUNDS && !best)
        return sg_fail(EINVAL, "the model names no best iteration; give --rounds a number");
    if (wanted > all)
        return sg_fail(EINVAL, "the model has only %u rounds; give --rounds no more", all);
    if (wanted)
        sg_ensemble_keep_rounds(ensemble, wanted == BEST_ROUNDS ? best : wanted);
    else if (best && best < all)
        sg_note("using all %u rounds; '--rounds best' stops after %u, as scikit-learn's predict() "
                "does",
                all, best);
    return 0;
}

static int prepare_scoring(struct job *job)
{
    int result = sg_rows_read(job->options.rows, job->ensemble, &job->rows);

    if (!job->options.verbose)
        libbpf_set_print(NULL);
    if (!result && job->rows.empty)
        sg_note("%zu of the %zu rows have every feature missing, and are scored as such",
                job->rows.empty, job->rows.count);
    return result ?: sg_scorer_new(job->ensemble, &job->layout, job->options.clang, &job->scorer);
}

static int write_source(const struct job *job)
{
    SG_AUTO(sg_scratch) struct sg_scratch source = {0};

    if (writes_to_stdout(&job->options)) {
        sg_emit(stdout, job->ensemble, &job->layout, job->options.name);
        return 0;
    }
    int result = sg_scratch_open(&source);

    if (result)
        return result;
    sg_emit(source.file, job->ensemble, &job->layout, job->options.name);
    return sg_scratch_finish(&source)
               ?: sg_file_replace(job->options.output, source.data, source.size, 0666);
}

static void print_summary(FILE *out, const struct job *job)
{
    const struct sg_ensemble *ensemble = job->ensemble;
    const struct sg_layout *layout = &job->layout;

    fprintf(out, "objective       %s\n", ensemble->objective);
    fprintf(out, "features        %u\n", ensemble->feature_count);
    fprintf(out, "outputs         %u\n", ensemble->output_count);
    fprintf(out, "trees           %u, of depth %u at most\n", ensemble->tree_count, layout->depth);
    fprintf(out, "nodes           %s\n", sg_label_count(layout->nodes).text);
    fprintf(out, "encoding        %s\n", layout->padded ? "padded" : "linked");
    fprintf(out, "table size      %s bytes\n", sg_label_count(layout->table_bytes).text);
    fprintf(out, "rounding error  at most %.2g from the exact margin\n", layout->rounding_bound);
    fprintf(out, "float32 bound   XGBoost's own summation is off by at most %.3g\n",
            layout->summation_bound);
    if (job->scorer)
        fprintf(out, "verifier        %s instructions\n",
                sg_label_count(sg_scorer_verified(job->scorer)).text);
}

/* Prints a line of margins or of leaves for each row; in JSON, as an array of arrays. */
static int print_rows(const struct job *job, bool leaves)
{
    const struct sg_ensemble *ensemble = job->ensemble;
    uint32_t width = leaves ? ensemble->tree_count : ensemble->output_count;
    SG_AUTO(free) double *numbers = sg_alloc(width, sizeof(*numbers));
    bool json = job->options.json;

    if (json)
        printf(", \"%s\": [\n", leaves ? "leaves" : "margins");
    for (size_t i = 0; i < job->rows.count; i++) {
        const float *row = job->rows.values + i * ensemble->feature_count;
        int result = (leaves ? sg_scorer_leaves : sg_scorer_margins)(job->scorer, row, numbers);

        if (result)
            return result;
        fputs(json ? "[" : "", stdout);
        for (uint32_t column = 0; column < width; column++)
            printf("%s%.12g", column ? "," : "", numbers[column]);
        puts(!json ? "" : i + 1 < job->rows.count ? "]," : "]");
    }
    fputs(json ? "]" : "", stdout);
    return 0;
}

/* The rows are printed as they are scored, since a tree of JSON values would dwarf them. */
static int print_json(const struct job *job)
{
    const struct sg_ensemble *ensemble = job->ensemble;
    const struct sg_layout *layout = &job->layout;
    json_t *summary = json_pack(
        "{ss si si si si si ss sI sf sf}", "objective", ensemble->objective, "features",
        ensemble->feature_count, "outputs", ensemble->output_count, "trees", ensemble->tree_count,
        "depth", layout->depth, "nodes", layout->nodes, "encoding",
        layout->padded ? "padded" : "linked", "table_bytes", (json_int_t)layout->table_bytes,
        "rounding_bound", layout->rounding_bound, "float32_bound", layout->summation_bound);
    int result = 0;

    putchar('{');
    json_dumpf(summary, stdout, JSON_EMBED | JSON_REAL_PRECISION(6));
    json_decref(summary);
    if (job->scorer) {
        printf(", \"verified_instructions\": %u", sg_scorer_verified(job->scorer));
        result = print_rows(job, false) ?: job->options.leaves ? print_rows(job, true) : 0;
    }
    puts("}");
    return result;
}

static int run(int argc, char **argv)
{
    static const struct argp argp = {
        .options = option_list,
        .parser = parse_option,
        .args_doc = "MODEL -o OUT.c\nMODEL --score ROWS.csv",
        .doc = "Turns an XGBoost model (JSON or UBJSON) into C that the BPF verifier accepts.\v"
               "ROWS.csv has a header line and the model's features in order; an empty cell is "
               "missing.",
    };
    SG_AUTO(job) struct job job = {.options = {.name = SG_EMIT_DEFAULT_NAME, .clang = "clang"}};
    const struct options *options = &job.options;

    argp_parse(&argp, argc, argv, 0, NULL, &job.options);

    int result = sg_ensemble_read(options->model, &job.ensemble);

    result = result ?: choose_rounds(job.ensemble, options->rounds);
    result = result ?: sg_layout_choose(job.ensemble, &job.layout);
    if (!result && options->rows)
        result = prepare_scoring(&job);
    if (!result && options->output)
        result = write_source(&job);
    if (result || options->json)
        return result ?: print_json(&job);
    print_summary(job.scorer || writes_to_stdout(options) ? stderr : stdout, &job);
    return job.scorer ? print_rows(&job, options->leaves) : 0;
}

SG_COMMAND(compile, SG_GROUP_MODELS, "Turn an XGBoost model into C for BPF", run);
