#include "scoring/scorer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/if_ether.h>
#include <math.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/error.h"
#include "compiler/emit.h"
#include "scoring/scratch.h"

/* One run converts this many features, or finds this many leaves: the verifier unrolls loops. */
#define BATCH 256

/* The programs' variables, which we map. The row and the margins follow these. */
struct exchange {
    uint32_t first; /* feature or tree of the batch */
    uint32_t items[BATCH];
    int64_t margins[];
};

static const char probe[] =
    "struct {\n"
    "    unsigned int first, items[BATCH];\n"
    "    struct model_margins margins;\n"
    "    struct model_row row;\n"
    "} exchange;\n"
    "#define PROGRAM __attribute__((section(\"xdp\"))) int\n"
    "PROGRAM convert(void *context) {\n"
    "    for (int i = 0; i < BATCH && i < MODEL_FEATURES; i++) {\n"
    "        unsigned long long feature = *(volatile unsigned int *)&exchange.first + i;\n"
    "        MODEL_OPAQUE(feature);\n"
    "        if (feature >= MODEL_FEATURES)\n"
    "            break;\n"
    "        exchange.row.keys[feature] = model_key_of_float_bits(exchange.items[i]);\n"
    "    }\n"
    "    return 0;\n"
    "}\n"
    "PROGRAM score(void *context) {\n"
    "    return model_score(&exchange.row, &exchange.margins);\n"
    "}\n"
    "PROGRAM find_leaves(void *context) {\n"
    "    for (int i = 0; i < BATCH && i < MODEL_TREES; i++)\n"
    "        exchange.items[i] = model_leaf(&exchange.row, exchange.first + i);\n"
    "    return 0;\n"
    "}\n";

struct sg_scorer {
    const struct sg_ensemble *ensemble;
    int fraction_bits;
    struct bpf_object *object;
    int convert, score, find_leaves;
    struct exchange *exchange;
    size_t exchange_size;
};

void sg_scorer_free(struct sg_scorer *scorer)
{
    if (scorer->exchange)
        munmap(scorer->exchange, scorer->exchange_size);
    bpf_object__close(scorer->object);
    free(scorer);
}

static int run_clang(const char *clang, FILE *source, FILE *object)
{
    const char *const words[] = {clang, "-target", "bpf", "-mcpu=v3", "-O2", "-g", "-c",
                                 "-x",  "c",       "-",   "-o",       "-",   NULL};
    posix_spawn_file_actions_t actions;
    int status;
    pid_t child;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(source), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(object), STDOUT_FILENO);
    errno = posix_spawnp(&child, clang, &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (errno)
        return sg_fail(errno, "cannot run %s: %m; install clang, or name it with --clang", clang);
    if (waitpid(child, &status, 0) < 0 || status)
        return sg_fail(ENOEXEC,
                       "%s could not build the model; use clang 14 or later, with its BPF "
                       "target and enough memory",
                       clang);
    return 0;
}

static int build(const struct sg_ensemble *ensemble, const struct sg_layout *layout,
                 const char *clang, struct sg_scratch *object)
{
    SG_AUTO(sg_scratch) struct sg_scratch source = {0};
    int result = sg_scratch_open(&source) ?: sg_scratch_open(object);

    if (result)
        return result;
    sg_emit(source.file, ensemble, layout, SG_EMIT_DEFAULT_NAME);
    fprintf(source.file, "#define BATCH %d\n%s", BATCH, probe);
    result = sg_scratch_finish(&source) ?: run_clang(clang, source.file, object->file);
    return result ?: sg_scratch_finish(object);
}

static int program_fd(const struct sg_scorer *scorer, const char *name)
{
    return bpf_program__fd(bpf_object__find_program_by_name(scorer->object, name));
}

static int load(struct sg_scorer *scorer, const struct sg_scratch *object)
{
    scorer->object = bpf_object__open_mem(object->data, object->size, NULL);
    if (!scorer->object || bpf_object__load(scorer->object))
        return sg_fail(errno, "cannot load the model into the kernel: %m; %s",
                       errno == EPERM ? "run as root" : "--verbose shows why");
    scorer->convert = program_fd(scorer, "convert");
    scorer->score = program_fd(scorer, "score");
    scorer->find_leaves = program_fd(scorer, "find_leaves");

    const struct bpf_map *map = bpf_object__find_map_by_name(scorer->object, ".bss");

    scorer->exchange_size = bpf_map__value_size(map);

    void *exchange =
        mmap(NULL, scorer->exchange_size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

    if (exchange == MAP_FAILED)
        return sg_fail(errno, "cannot map the model's row: %m; allow the process more memory");
    scorer->exchange = exchange;
    return 0;
}

int sg_scorer_new(const struct sg_ensemble *ensemble, const struct sg_layout *layout,
                  const char *clang, struct sg_scorer **out)
{
    SG_AUTO(sg_scorer) struct sg_scorer *scorer = sg_alloc(1, sizeof(*scorer));
    SG_AUTO(sg_scratch) struct sg_scratch object = {0};
    int result = build(ensemble, layout, clang, &object) ?: load(scorer, &object);

    scorer->ensemble = ensemble;
    scorer->fraction_bits = layout->fraction_bits;
    if (!result)
        *out = SG_TAKE(scorer);
    return result;
}

uint32_t sg_scorer_verified(const struct sg_scorer *scorer)
{
    struct bpf_prog_info info = {0};
    uint32_t size = sizeof(info);

    bpf_obj_get_info_by_fd(scorer->score, &info, &size);
    return info.verified_insns;
}

static int run(int program)
{
    char frame[ETH_HLEN] = {0};
    LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = frame, .data_size_in = sizeof(frame));

    if (bpf_prog_test_run_opts(program, &options))
        return sg_fail(errno, "the kernel refuses a test run: %m; use Linux 6.1 or later");
    return 0;
}

static uint32_t batch_size(uint32_t first, uint32_t count)
{
    return count - first < BATCH ? count - first : BATCH;
}

static int set_row(struct sg_scorer *scorer, const float *row)
{
    uint32_t count = scorer->ensemble->feature_count;
    int result = 0;

    for (uint32_t first = 0; !result && first < count; first += BATCH) {
        scorer->exchange->first = first;
        memcpy(scorer->exchange->items, row + first, batch_size(first, count) * sizeof(*row));
        result = run(scorer->convert);
    }
    return result;
}

int sg_scorer_margins(struct sg_scorer *scorer, const float *row, double *margins)
{
    int result = set_row(scorer, row) ?: run(scorer->score);

    for (uint32_t i = 0; !result && i < scorer->ensemble->output_count; i++)
        margins[i] = ldexp((double)scorer->exchange->margins[i], -scorer->fraction_bits);
    return result;
}

int sg_scorer_leaves(struct sg_scorer *scorer, const float *row, double *leaves)
{
    uint32_t count = scorer->ensemble->tree_count;
    int result = set_row(scorer, row);

    for (uint32_t first = 0; !result && first < count; first += BATCH) {
        scorer->exchange->first = first;
        result = run(scorer->find_leaves);
        for (uint32_t i = 0; !result && i < batch_size(first, count); i++)
            leaves[first + i] = scorer->exchange->items[i];
    }
    return result;
}
