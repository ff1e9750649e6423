#include "nets/pairs.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "nets/loss.h"

/* Like pairs for each row of a batch, and as many unlike. A pair is far cheaper than a row. */
#define PARTNERS 2

struct sg_pairs {
    const struct sg_samples *samples;
    float margin;
    size_t *starts;    /* of each class in `members`, and the end of the last */
    uint32_t *members; /* rows with weight, by class */
    double *reach;     /* each member's weight, with those before it in its class */
    uint32_t *present; /* the classes that have members */
    size_t present_count;
    struct sg_pair batch[2 * PARTNERS * SG_MAX_BATCH];
    size_t pair_count;
};

static float weight_of(const struct sg_samples *samples, size_t row)
{
    return samples->weights ? samples->weights[row] : 1;
}

static void sort_by_class(struct sg_pairs *pairs)
{
    const struct sg_samples *samples = pairs->samples;
    SG_AUTO(free) size_t *filled = sg_alloc(samples->classes, sizeof(*filled));

    for (size_t row = 0; row < samples->count; row++)
        pairs->starts[samples->labels[row] + 1] += weight_of(samples, row) > 0;
    for (unsigned label = 0; label < samples->classes; label++) {
        if (pairs->starts[label + 1])
            pairs->present[pairs->present_count++] = label;
        pairs->starts[label + 1] += pairs->starts[label];
    }
    for (size_t row = 0; row < samples->count; row++) {
        uint32_t label = samples->labels[row];
        size_t place = pairs->starts[label] + filled[label];

        if (weight_of(samples, row) <= 0)
            continue;
        pairs->members[place] = (uint32_t)row;
        pairs->reach[place] =
            weight_of(samples, row) + (filled[label] ? pairs->reach[place - 1] : 0);
        filled[label]++;
    }
}

int sg_pairs_new(const struct sg_samples *samples, struct sg_pairs **out)
{
    SG_AUTO(sg_pairs) struct sg_pairs *pairs = sg_alloc(1, sizeof(*pairs));

    pairs->samples = samples;
    pairs->starts = sg_alloc(samples->classes + 1, sizeof(*pairs->starts));
    pairs->members = sg_alloc(samples->count, sizeof(*pairs->members));
    pairs->reach = sg_alloc(samples->count, sizeof(*pairs->reach));
    pairs->present = sg_alloc(samples->classes, sizeof(*pairs->present));
    sort_by_class(pairs);
    if (pairs->present_count < 2)
        return sg_fail(EINVAL, "the training rows have one class; add rows of another");
    *out = SG_TAKE(pairs);
    return 0;
}

void sg_pairs_free(struct sg_pairs *pairs)
{
    free(pairs->starts);
    free(pairs->members);
    free(pairs->reach);
    free(pairs->present);
    free(pairs);
}

static uint32_t draw_member(const struct sg_pairs *pairs, unsigned label, struct sg_random *random)
{
    size_t low = pairs->starts[label], length = pairs->starts[label + 1] - low;

    if (!pairs->samples->weights)
        return pairs->members[low + sg_random_below(random, length)];

    double target = sg_random_unit(random) * pairs->reach[low + length - 1];

    for (; length > 1; length -= length / 2)
        low += pairs->reach[low + length / 2 - 1] <= target ? length / 2 : 0;
    return pairs->members[low];
}

size_t sg_pairs_sample(const struct sg_pairs *pairs, unsigned label, size_t most,
                       struct sg_random *random, uint32_t *picks)
{
    size_t size = pairs->starts[label + 1] - pairs->starts[label];

    if (size <= most) {
        memcpy(picks, pairs->members + pairs->starts[label], size * sizeof(*picks));
        return size;
    }
    for (size_t i = 0; i < most; i++)
        picks[i] = draw_member(pairs, label, random);
    return most;
}

/*
 * Row i of a batch has the (i mod classes)th class; a small batch takes only some of the classes.
 */
static void draw(void *context, size_t done, size_t count, struct sg_random *random,
                 uint32_t *picks)
{
    struct sg_pairs *pairs = context;
    size_t room = count / 2 > 2 ? count / 2 : 2;
    size_t classes = pairs->present_count < room ? pairs->present_count : room;

    (void)done;
    sg_random_shuffle(random, pairs->present, pairs->present_count);
    pairs->pair_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        picks[i] = draw_member(pairs, pairs->present[i % classes], random);
        for (unsigned k = 1; k <= PARTNERS; k++) {
            size_t like = i + k * classes;
            size_t unlike = i + (k - 1) * classes + 1 + sg_random_below(random, classes - 1);

            if (like < count)
                pairs->batch[pairs->pair_count++] = (struct sg_pair){i, like, true};
            if (unlike < count)
                pairs->batch[pairs->pair_count++] = (struct sg_pair){i, unlike, false};
        }
    }
}

static double loss(void *context, size_t count, size_t width, const float *outputs, float *gradient)
{
    const struct sg_pairs *pairs = context;

    return sg_contrastive_loss(outputs, count, width, pairs->batch, pairs->pair_count,
                               pairs->margin, gradient);
}

struct sg_objective sg_pairs_objective(struct sg_pairs *pairs, float margin)
{
    pairs->margin = margin;
    return (struct sg_objective){pairs, draw, loss};
}
