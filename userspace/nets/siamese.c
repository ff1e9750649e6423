#include "nets/siamese.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "nets/examples.h"
#include "nets/layer.h"
#include "nets/loss.h"
#include "nets/pairs.h"

/* Rows of a class among which its examples are chosen: ample for some hundred clusters. */
#define CANDIDATES 4096
#define EMBEDDED_ROWS 256
/* Distances this close, as a share of the lengths involved, are computed again in fp32. */
#define CLOSE_DISTANCES 0.005f

struct sg_siamese {
    struct sg_net *twin;
    struct sg_examples examples;
    float *embeddings; /* of EMBEDDED_ROWS rows */
};

static struct sg_siamese *wrap(struct sg_net *twin)
{
    struct sg_siamese *siamese = sg_alloc(1, sizeof(*siamese));

    siamese->twin = twin;
    siamese->examples.width = sg_net_outputs(twin);
    siamese->embeddings = sg_alloc(EMBEDDED_ROWS * sg_net_outputs(twin), sizeof(float));
    return siamese;
}

int sg_siamese_new(size_t inputs, const struct sg_dense_stack *hidden, unsigned embedding,
                   uint64_t seed, struct sg_siamese **out)
{
    struct sg_net_plan plan = sg_net_plan_dense(inputs, hidden, embedding);
    struct sg_net *twin;
    int result = sg_net_new(&plan, seed, &twin);

    if (!result)
        *out = wrap(twin);
    return result;
}

void sg_siamese_free(struct sg_siamese *siamese)
{
    if (!siamese)
        return;
    sg_net_free(siamese->twin);
    sg_examples_cleanup(&siamese->examples);
    free(siamese->embeddings);
    free(siamese);
}

struct sg_net *sg_siamese_twin(const struct sg_siamese *siamese)
{
    return siamese->twin;
}

unsigned sg_siamese_classes(const struct sg_siamese *siamese)
{
    return siamese->examples.classes;
}

int sg_siamese_add(struct sg_siamese *siamese, unsigned label, const float *rows, size_t count,
                   unsigned examples)
{
    const size_t width = siamese->examples.width;
    SG_AUTO(free) float *points = sg_alloc(count * width, sizeof(*points));
    struct sg_random random = {label};

    sg_net_run(siamese->twin, rows, count, points);
    return sg_examples_add(&siamese->examples, label, points,
                           sg_examples_choose(points, count, width, examples, &random));
}

static int store_examples(struct sg_siamese *siamese, const struct sg_samples *samples,
                          const struct sg_pairs *pairs, unsigned examples, uint64_t seed)
{
    const size_t width = samples->width, most = examples > CANDIDATES ? examples : CANDIDATES;
    SG_AUTO(free) uint32_t *picks = sg_alloc(most, sizeof(*picks));
    SG_AUTO(free) float *rows = sg_alloc(most * width, sizeof(*rows));
    struct sg_random random = {seed};
    int result = 0;

    sg_examples_cleanup(&siamese->examples);
    for (unsigned label = 0; !result && label < samples->classes; label++) {
        size_t count = sg_pairs_sample(pairs, label, most, &random, picks);

        for (size_t i = 0; i < count; i++)
            memcpy(rows + i * width, samples->rows + picks[i] * width, width * sizeof(*rows));
        result = sg_siamese_add(siamese, label, rows, count, examples);
    }
    return result;
}

int sg_siamese_train(struct sg_siamese *siamese, const struct sg_samples *samples,
                     const struct sg_schedule *schedule, unsigned examples)
{
    SG_AUTO(sg_pairs) struct sg_pairs *pairs = NULL;

    if (!examples || samples->classes > SG_SIAMESE_MAX_CLASSES ||
        (size_t)examples * samples->classes > SG_SIAMESE_MAX_EXAMPLES)
        return sg_fail(EINVAL,
                       "a Siamese net cannot store %u examples for each of %u classes; "
                       "choose up to %d examples in all, of up to %d classes",
                       examples, samples->classes, SG_SIAMESE_MAX_EXAMPLES, SG_SIAMESE_MAX_CLASSES);
    if (schedule->batch && schedule->batch < SG_SIAMESE_MIN_BATCH)
        return sg_fail(EINVAL,
                       "a batch of %u rows cannot hold like and unlike pairs; choose at "
                       "least %d",
                       schedule->batch, SG_SIAMESE_MIN_BATCH);

    int result = sg_fit_check(siamese->twin, samples) ?: sg_pairs_new(samples, &pairs);

    if (result)
        return result;

    struct sg_objective objective = sg_pairs_objective(pairs, SG_SIAMESE_MARGIN);

    return sg_fit(siamese->twin, samples, schedule, &objective)
               ?: store_examples(siamese, samples, pairs, examples, schedule->seed);
}

void sg_siamese_nearest(struct sg_siamese *siamese, const float *embeddings, size_t count,
                        float *distances)
{
    sg_examples_distances(&siamese->examples, embeddings, count, distances);
}

static void settle_close_calls(struct sg_siamese *siamese, const float *rows, size_t count,
                               float *distances)
{
    struct sg_net *twin = siamese->twin;
    const size_t width = sg_net_outputs(twin), classes = siamese->examples.classes;

    for (size_t row = 0; twin->quick && row < count; row++, distances += classes) {
        float *embedding = siamese->embeddings + row * width;
        float nearest = INFINITY;

        for (size_t label = 0; label < classes; label++)
            nearest = fminf(nearest, distances[label]);

        float length = sqrtf(sg_squared_length(embedding, width)) + nearest;

        if (sg_net_close_call(twin, distances, classes, -1, CLOSE_DISTANCES * length)) {
            sg_net_run(twin, rows + row * sg_net_inputs(twin), 1, embedding);
            sg_siamese_nearest(siamese, embedding, 1, distances);
        }
    }
}

void sg_siamese_distances(struct sg_siamese *siamese, const float *rows, size_t count,
                          float *distances)
{
    for (size_t part; count > 0; count -= part) {
        part = count < EMBEDDED_ROWS ? count : EMBEDDED_ROWS;
        sg_net_run_quick(siamese->twin, rows, part, siamese->embeddings);
        sg_siamese_nearest(siamese, siamese->embeddings, part, distances);
        settle_close_calls(siamese, rows, part, distances);
        rows += part * sg_net_inputs(siamese->twin);
        distances += part * siamese->examples.classes;
    }
}

int sg_siamese_save(const struct sg_siamese *siamese, struct sg_folder *folder, const char *name)
{
    SG_AUTO(sg_tensors) struct sg_tensors tensors = {0};

    sg_net_pack(siamese->twin, &tensors);
    sg_examples_pack(&siamese->examples, &tensors);
    return sg_tensors_save(&tensors, folder, name);
}

int sg_siamese_load(const struct sg_folder *folder, const char *name, struct sg_siamese **out)
{
    SG_AUTO(sg_tensors) struct sg_tensors tensors = {0};
    struct sg_net *twin;
    struct sg_blob file;
    int result = sg_folder_get(folder, name, &file);

    if (result)
        return result;
    result = sg_tensors_parse(&file, &tensors) ?: sg_net_unpack(&tensors, &twin);
    if (result)
        return sg_fail_in(result, "%s", name);

    SG_AUTO(sg_siamese) struct sg_siamese *siamese = wrap(twin);

    result = sg_examples_unpack(&tensors, &siamese->examples);
    if (result)
        return sg_fail_in(result, "%s", name);
    *out = SG_TAKE(siamese);
    return 0;
}
