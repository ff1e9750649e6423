/* Trains an RBF network. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/order.h"
#include "methods/machine.h"
#include "nets/blas.h"

/* The centres only have to cover the rows; more rounds barely move them. */
#define KMEANS_ROUNDS 8
/* Rows a centre that k-means looks at. */
#define KMEANS_ROWS 64
/*
 * A bump falls to 1/e at this multiple of the mean squared distance to the nearest other centres.
 */
#define OVERLAP 4
#define NEIGHBOURS 4
/* Bounds gamma where centres coincide. Columns span 0 to 1. */
#define MIN_SQUARED_WIDTH 0.01F
/* Of the diagonal: above the rounding errors of products in single precision. */
#define RIDGE 1e-5

static void move_centres(struct sg_machine *part, const struct sg_dataset *rows)
{
    SG_AUTO(free) float *distances = sg_alloc(SG_MACHINE_BLOCK * part->centres, sizeof(float));
    SG_AUTO(free) float *sums = sg_alloc(part->centres * part->width, sizeof(float));
    SG_AUTO(free) size_t *members = sg_alloc(part->centres, sizeof(*members));

    for (size_t row = 0; row < rows->rows; row++) {
        const float *from = distances + row % SG_MACHINE_BLOCK * part->centres;
        size_t nearest = 0;

        if (row % SG_MACHINE_BLOCK == 0)
            sg_machine_distances(part, sg_dataset_row(rows, row),
                                 MIN(rows->rows - row, SG_MACHINE_BLOCK), distances);
        for (size_t i = 1; i < part->centres; i++)
            nearest = from[i] < from[nearest] ? i : nearest;
        members[nearest]++;
        for (size_t i = 0; i < part->width; i++)
            sums[nearest * part->width + i] += sg_dataset_row(rows, row)[i];
    }
    for (size_t centre = 0; centre < part->centres; centre++)
        for (size_t i = centre * part->width; members[centre] && i < (centre + 1) * part->width;
             i++)
            part->centre[i] = sums[i] / (float)members[centre];
}

/* `part` borrows some of a machine's centres. */
static void cluster_class(const struct sg_dataset *data, uint32_t label, uint64_t seed,
                          struct sg_machine part)
{
    SG_AUTO(sg_dataset) struct sg_dataset all = sg_dataset_where(data, data->label, label, true);
    SG_AUTO(sg_dataset)
    struct sg_dataset rows = sg_dataset_sample(&all, part.centres * KMEANS_ROWS, seed);

    memcpy(part.centre, rows.x, part.centres * part.width * sizeof(float));
    for (int round = 0; round < KMEANS_ROUNDS; round++)
        move_centres(&part, &rows);
}

/* Shares centres by the square root of each class's rows, and gives their sum. */
static size_t share_centres(const struct sg_dataset *data, size_t centres, size_t *shares)
{
    double roots = 0;
    size_t total = 0;

    sg_dataset_count(data, shares);
    for (size_t i = 0; i < data->classes; i++)
        roots += sqrt((double)shares[i]);
    for (size_t i = 0; i < data->classes; i++) {
        shares[i] = MIN(shares[i], (size_t)ceil(centres * sqrt((double)shares[i]) / roots));
        total += shares[i];
    }
    return total;
}

static void set_widths(struct sg_machine *machine)
{
    const size_t count = machine->centres, neighbours = MIN(count - 1, NEIGHBOURS);
    SG_AUTO(free) float *distances = sg_alloc(count * count, sizeof(*distances));

    sg_machine_distances(machine, machine->centre, count, distances);
    for (size_t i = 0; i < count; i++) {
        float *from = distances + i * count, sum = 0;

        qsort(from, count, sizeof(*from), sg_compare_floats);
        for (size_t j = 1; j <= neighbours; j++)
            sum += from[j] / (float)neighbours;
        machine->gamma[i] = 1 / fmaxf(OVERLAP * sum, MIN_SQUARED_WIDTH);
    }
}

/* Sums the normal equations: `gram` is centres x centres, `targets` classes x centres. */
static void sum_equations(const struct sg_machine *machine, const struct sg_dataset *data,
                          double *gram, double *targets)
{
    const size_t size = machine->centres;
    SG_AUTO(free) float *bumps = sg_alloc(SG_MACHINE_BLOCK * size, sizeof(*bumps));
    SG_AUTO(free) float *products = sg_alloc(size * size, sizeof(*products));

    for (size_t first = 0; first < data->rows; first += SG_MACHINE_BLOCK) {
        size_t count = MIN(data->rows - first, SG_MACHINE_BLOCK);

        sg_machine_bumps(machine, sg_dataset_row(data, first), count, bumps);
        sg_product(SG_TRANSPOSE_A, size, size, count, bumps, bumps, products);
        for (size_t i = 0; i < size * size; i++)
            gram[i] += products[i];
        for (size_t row = 0; row < count; row++)
            for (size_t i = 0; i < size; i++)
                targets[data->label[first + row] * size + i] += bumps[row * size + i];
    }
}

/* Adds the ridge, and leaves the Cholesky factor in the lower triangle. */
static void factorise(double *gram, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        double ridge = RIDGE * (gram[i * size + i] + 1);

        for (size_t j = 0; j <= i; j++) {
            double rest = gram[i * size + j];

            for (size_t k = 0; k < j; k++)
                rest -= gram[i * size + k] * gram[j * size + k];
            gram[i * size + j] = j < i ? rest / gram[j * size + j] : sqrt(fmax(rest, 0) + ridge);
        }
    }
}

static void solve(const double *factor, size_t size, double *values)
{
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j < i; j++)
            values[i] -= factor[i * size + j] * values[j];
        values[i] /= factor[i * size + i];
    }
    for (size_t i = size; i-- > 0;) {
        for (size_t j = i + 1; j < size; j++)
            values[i] -= factor[j * size + i] * values[j];
        values[i] /= factor[i * size + i];
    }
}

static void fit_weights(struct sg_machine *machine, const struct sg_dataset *data)
{
    const size_t size = machine->centres;
    SG_AUTO(free) double *gram = sg_alloc(size * size, sizeof(*gram));
    SG_AUTO(free) double *targets = sg_alloc(data->classes * size, sizeof(*targets));

    sum_equations(machine, data, gram, targets);
    factorise(gram, size);
    for (size_t label = 0; label < data->classes; label++) {
        solve(gram, size, targets + label * size);
        for (size_t i = 0; i < size; i++)
            machine->weight[i * data->classes + label] = (float)targets[label * size + i];
    }
}

int sg_rbf_train(const struct sg_dataset *data, size_t centres, uint64_t seed,
                 struct sg_machine *machine)
{
    size_t shares[SG_MAX_TABLE_CLASSES];

    *machine = (struct sg_machine){.centres = share_centres(data, centres, shares),
                                   .width = data->columns,
                                   .classes = data->classes};

    int result = sg_machine_allocate(machine);
    struct sg_machine part = *machine;

    if (result)
        return result;
    for (size_t label = 0; label < data->classes; label++) {
        part.centres = shares[label];
        if (part.centres)
            cluster_class(data, label, seed, part);
        part.centre += part.centres * part.width;
    }
    set_widths(machine);
    fit_weights(machine, data);
    return 0;
}
