#include "methods/opinions.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "methods/net_method.h"

/*
 * A tree that sees only some columns has to find other evidence than the easiest, and that carries
 * over to new attacks. It still needs a few columns to combine.
 */
#define ATTACK_COLUMN_SHARE 0.3
#define ODDITY_COLUMN_SHARE 0.6
#define MIN_TREE_COLUMNS 8.0
#define ATTACK_RATE 0.2F
#define FOREST_DEPTH 14
/* A forest's margins lie within 2 of zero, and boosted ones spread several times as far. */
#define FOREST_FACTOR 3
#define ODDITY_DEPTH 8
#define ODDITY_ROUNDS_FACTOR 1.5
/* More normal rows than this hardly sharpen the picture of normal. */
#define ODDITY_MAX_ROWS 60000
/* Of a scrambled row's cells: those that come from other rows, and those that lie beyond all. */
#define SWAPPED_CELLS 0.3
#define EXTREME_CELLS 0.01
#define EXTREME 2e30F
/* In a smaller table, XGBoost's least weight of a leaf would end the learning in a few rounds. */
#define SMALL_TABLE_ROWS 1000

uint32_t *sg_kind_sizes(const struct sg_dataset *data)
{
    uint32_t *sizes = sg_alloc(SG_MAX_CATEGORIES, sizeof(*sizes));

    for (size_t row = 0; row < data->rows; row++)
        sizes[sg_kind_of(data, row)] += data->label[row] != SG_NORMAL;
    return sizes;
}

float *sg_kind_weights(const struct sg_dataset *data, double total)
{
    SG_AUTO(free) uint32_t *sizes = sg_kind_sizes(data);
    float *weights = sg_alloc(data->rows, sizeof(*weights));
    double roots = 0;

    for (size_t kind = 0; kind < SG_MAX_CATEGORIES; kind++)
        roots += sqrt(sizes[kind]);
    for (size_t row = 0; row < data->rows; row++)
        weights[row] = data->label[row] == SG_NORMAL
                           ? 1
                           : (float)(total / roots / sqrt(sizes[sg_kind_of(data, row)]));
    return weights;
}

struct job {
    const struct sg_training *training;
    struct sg_boosting boosting;
    struct sg_samples samples;
    double column_share;
    bool final;
};

static int boost(struct job job, struct sg_boost **out)
{
    SG_AUTO(free)
    char *share = sg_format(
        "%f", fmin(1, fmax(job.column_share, (MIN_TREE_COLUMNS + 0.5) / job.samples.width)));
    const char *extra[] = {"colsample_bytree", share, "min_child_weight",
                           job.samples.count < SMALL_TABLE_ROWS ? "0.1" : "1", NULL};

    job.boosting.extra = job.boosting.forest ? NULL : extra;
    if (job.final)
        return sg_method_train_trees(job.training, &job.samples, job.boosting, out);
    job.boosting.title = NULL;
    job.boosting.seed = job.training->seed;
    job.boosting.threads = job.training->threads;
    return sg_boost_train(&job.samples, &job.boosting, out);
}

static int train_known_attack(struct job job, const struct sg_dataset *data, struct sg_boost **out)
{
    SG_AUTO(free) uint32_t *attack = sg_alloc(data->rows, sizeof(*attack));
    size_t normal = 0;

    for (size_t row = 0; row < data->rows; row++) {
        attack[row] = data->label[row] != SG_NORMAL;
        normal += !attack[row];
    }

    SG_AUTO(free) float *weights = sg_kind_weights(data, (double)normal);

    job.samples = (struct sg_samples){data->x, data->rows, data->columns, attack, 2, weights};
    job.boosting.title = job.boosting.forest ? "known attacks, forest" : "known attacks";
    return boost(job, out);
}

static int train_attack_class(struct job job, const struct sg_dataset *data, struct sg_boost **out)
{
    SG_AUTO(sg_dataset)
    struct sg_dataset attacks = sg_method_attacks(data);
    SG_AUTO(free) float *weights = sg_kind_weights(data, (double)attacks.rows);

    for (size_t row = 0, kept = 0; row < data->rows; row++)
        if (data->label[row] != SG_NORMAL)
            weights[kept++] = weights[row];
    job.samples = sg_method_samples(&attacks);
    job.samples.weights = weights;
    job.boosting.title = "attack classes";
    return boost(job, out);
}

/* Each value stays plausible, but no longer fits the others in its row. */
static void scramble(const struct sg_dataset *normal, uint64_t seed, float *out)
{
    struct sg_random random = {seed};

    for (size_t cell = 0; cell < normal->rows * normal->columns; cell++) {
        const float *other = sg_dataset_row(normal, sg_random_below(&random, normal->rows));
        double chance = sg_random_unit(&random);

        if (chance < EXTREME_CELLS)
            out[cell] = chance < EXTREME_CELLS / 2 ? -EXTREME : EXTREME;
        else
            out[cell] = chance < SWAPPED_CELLS ? other[cell % normal->columns] : normal->x[cell];
    }
}

static int train_oddity(struct job job, const struct sg_dataset *data, struct sg_boost **out)
{
    SG_AUTO(sg_dataset)
    struct sg_dataset all = sg_dataset_where(data, data->label, SG_NORMAL, true);
    SG_AUTO(sg_dataset)
    struct sg_dataset normal = sg_dataset_sample(&all, ODDITY_MAX_ROWS, job.training->seed);
    const size_t cells = normal.rows * normal.columns;
    SG_AUTO(free) float *rows = sg_alloc(2 * cells, sizeof(*rows));
    SG_AUTO(free) uint32_t *scrambled = sg_alloc(2 * normal.rows, sizeof(*scrambled));

    memcpy(rows, normal.x, cells * sizeof(*rows));
    scramble(&normal, ~job.training->seed, rows + cells);
    for (size_t row = 0; row < normal.rows; row++)
        scrambled[normal.rows + row] = 1;
    job.samples = (struct sg_samples){rows, 2 * normal.rows, normal.columns, scrambled, 2, NULL};
    job.boosting =
        (struct sg_boosting){.rounds = (unsigned)(job.boosting.rounds * ODDITY_ROUNDS_FACTOR),
                             .depth = ODDITY_DEPTH,
                             .title = "normal rows"};
    job.column_share = ODDITY_COLUMN_SHARE;
    return boost(job, out);
}

int sg_opinion_train(enum sg_opinion opinion, const struct sg_training *training,
                     const struct sg_dataset *data, bool final, struct sg_boost **out)
{
    struct job job = {
        .training = training,
        .boosting = {.rounds = (unsigned)training->settings[SG_SET_ROUNDS], .rate = ATTACK_RATE},
        .column_share = ATTACK_COLUMN_SHARE,
        .final = final,
    };

    if (opinion == SG_KNOWN_FOREST)
        job.boosting = (struct sg_boosting){job.boosting.rounds, FOREST_DEPTH, .forest = true};
    if (opinion == SG_KNOWN_ATTACK || opinion == SG_KNOWN_FOREST)
        return train_known_attack(job, data, out);
    return opinion == SG_ODDITY ? train_oddity(job, data, out) : train_attack_class(job, data, out);
}

int sg_known_margins(struct sg_boost *const trees[SG_OPINIONS], const struct sg_dataset *data,
                     float *margins)
{
    SG_AUTO(free) float *forest = sg_alloc(data->rows, sizeof(*forest));
    int result = sg_boost_margins(trees[SG_KNOWN_ATTACK], data->x, data->rows, margins)
                     ?: sg_boost_margins(trees[SG_KNOWN_FOREST], data->x, data->rows, forest);

    for (size_t row = 0; !result && row < data->rows; row++)
        margins[row] += FOREST_FACTOR * forest[row];
    return result;
}
