#include "nets/examples.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "nets/blas.h"
#include "nets/loss.h"
#include "nets/siamese.h"

/* The centres only guide the choice of points; they need not converge. */
#define KMEANS_ROUNDS 4
/* Products of points with examples at a time, to stay in the L2 cache. */
#define PRODUCT_VALUES 65536

void sg_examples_cleanup(struct sg_examples *examples)
{
    free(examples->ends);
    free(examples->points);
    free(examples->norms);
    free(examples->products);
    sg_narrow_cleanup(&examples->narrow);
    *examples = (struct sg_examples){.width = examples->width};
}

/* Opens a gap of `added` items at `place` in an array of `count`. */
static float *widen(float *items, size_t *capacity, size_t count, size_t place, size_t added)
{
    items = sg_grow(items, capacity, count + added + 1, sizeof(*items));
    memmove(items + place + added, items + place, (count - place) * sizeof(*items));
    return items;
}

int sg_examples_add(struct sg_examples *examples, unsigned label, const float *points, size_t count)
{
    const size_t width = examples->width;

    if (label > examples->classes || label >= SG_SIAMESE_MAX_CLASSES ||
        count > SG_SIAMESE_MAX_EXAMPLES - examples->count)
        return sg_fail(EINVAL,
                       "a Siamese net holds up to %d examples of up to %d classes, "
                       "numbered in order; store fewer",
                       SG_SIAMESE_MAX_EXAMPLES, SG_SIAMESE_MAX_CLASSES);
    if (label == examples->classes) {
        examples->ends =
            sg_grow(examples->ends, &examples->end_capacity, label + 1, sizeof(size_t));
        examples->ends[examples->classes++] = examples->count;
    }

    size_t place = examples->ends[label];

    examples->points = widen(examples->points, &examples->point_capacity, examples->count * width,
                             place * width, count * width);
    examples->norms =
        widen(examples->norms, &examples->norm_capacity, examples->count, place, count);
    memcpy(examples->points + place * width, points, count * width * sizeof(*points));
    for (size_t i = 0; i < count; i++)
        examples->norms[place + i] = sg_squared_length(points + i * width, width);
    for (unsigned later = label; later < examples->classes; later++)
        examples->ends[later] += count;
    examples->count += count;
    sg_narrow_cleanup(&examples->narrow);
    return 0;
}

static size_t nearest(const float *point, const float *others, size_t count, size_t width)
{
    float least = INFINITY;
    size_t best = 0;

    for (size_t i = 0; i < count; i++) {
        float distance = sg_squared_distance(point, others + i * width, width);

        if (distance < least) {
            least = distance;
            best = i;
        }
    }
    return best;
}

static void move_centres(const float *points, size_t count, size_t width, float *centres, size_t k)
{
    SG_AUTO(free) float *sums = sg_alloc(k * width, sizeof(*sums));
    SG_AUTO(free) size_t *sizes = sg_alloc(k, sizeof(*sizes));

    for (const float *point = points; point < points + count * width; point += width) {
        size_t centre = nearest(point, centres, k, width);

        sizes[centre]++;
        for (size_t i = 0; i < width; i++)
            sums[centre * width + i] += point[i];
    }
    for (size_t centre = 0; centre < k; centre++)
        for (size_t i = centre * width; sizes[centre] && i < (centre + 1) * width; i++)
            centres[i] = sums[i] / (float)sizes[centre];
}

static void swap_points(float *a, float *b, size_t width)
{
    for (size_t i = 0; i < width; i++) {
        float first = a[i];

        a[i] = b[i];
        b[i] = first;
    }
}

size_t sg_examples_choose(float *points, size_t count, size_t width, size_t most,
                          struct sg_random *random)
{
    if (count <= most)
        return count;

    SG_AUTO(free) float *centres = sg_alloc(most * width, sizeof(*centres));

    for (size_t i = 0; i < most; i++)
        swap_points(points + i * width, points + (i + sg_random_below(random, count - i)) * width,
                    width);
    memcpy(centres, points, most * width * sizeof(*centres));
    for (unsigned round = 0; round < KMEANS_ROUNDS; round++)
        move_centres(points, count, width, centres, most);
    for (size_t i = 0; i < most; i++) {
        float *rest = points + i * width;

        swap_points(rest, rest + nearest(centres + i * width, rest, count - i, width) * width,
                    width);
    }
    return most;
}

static void multiply(struct sg_examples *examples, const float *points, size_t count)
{
    examples->products = sg_grow(examples->products, &examples->product_capacity,
                                 count * examples->count + 1, sizeof(float));
    if (!examples->narrow)
        examples->narrow = sg_narrow_new(examples->points, NULL, examples->count, examples->width);
    if (examples->narrow)
        sg_narrow_forward(examples->narrow, count, points, examples->products);
    else if (examples->count)
        sg_product(SG_TRANSPOSE_B, count, examples->count, examples->width, points,
                   examples->points, examples->products);
}

/* |p - e|^2 = |p|^2 + |e|^2 - 2 p.e. */
SG_VECTORISED static void reduce_products(const struct sg_examples *examples, const float *point,
                                          const float *products, float *distances)
{
    const float length = sg_squared_length(point, examples->width), *norms = examples->norms;

    for (size_t label = 0, begin = 0; label < examples->classes; begin = examples->ends[label++]) {
        const size_t end = examples->ends[label];
        float least = INFINITY;

#pragma omp simd reduction(min : least)
        for (size_t i = begin; i < end; i++) {
            float square = norms[i] - 2 * products[i];

            least = square < least ? square : least;
        }
        distances[label] = sqrtf(length + least > 0 ? length + least : 0);
    }
}

void sg_examples_distances(struct sg_examples *examples, const float *points, size_t count,
                           float *distances)
{
    const size_t width = examples->width, most = PRODUCT_VALUES / (examples->count + 1);

    for (size_t first = 0; first < count; first += most) {
        size_t part = count - first < most ? count - first : most;

        multiply(examples, points + first * width, part);
        for (size_t i = 0; i < part; i++)
            reduce_products(examples, points + (first + i) * width,
                            examples->products + i * examples->count,
                            distances + (first + i) * examples->classes);
    }
}

void sg_examples_pack(const struct sg_examples *examples, struct sg_tensors *tensors)
{
    for (size_t label = 0, begin = 0; label < examples->classes; begin = examples->ends[label++]) {
        SG_AUTO(free) char *name = sg_format("examples.%zu", label);

        sg_tensors_add(tensors, name, examples->points + begin * examples->width,
                       examples->ends[label] - begin, examples->width);
    }
}

int sg_examples_unpack(const struct sg_tensors *tensors, struct sg_examples *examples)
{
    for (unsigned label = 0;; label++) {
        SG_AUTO(free) char *name = sg_format("examples.%u", label);
        size_t values;
        int result = sg_tensors_count(tensors, name, &values);

        if (result)
            return result == -ENOENT ? 0 : result;

        SG_AUTO(free) float *points = sg_alloc(values, sizeof(*points));
        size_t count = values / examples->width;

        /* Tensors may overlap, so only this bounds the examples by the file's size. */
        if ((examples->count + count) * examples->width * sizeof(float) > tensors->size)
            return sg_fail(EINVAL, "the stored examples overlap; copy or train the model again");
        result = sg_tensors_read(tensors, name, count * examples->width, points)
                     ?: sg_examples_add(examples, label, points, count);
        if (result)
            return result;
    }
}
