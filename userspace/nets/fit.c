#include "nets/fit.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/progress.h"
#include "nets/blas.h"
#include "nets/layer.h"

/* Adam's constants, as its authors give them. */
#define MEAN_DECAY 0.9f
#define SQUARE_DECAY 0.999f
#define EPSILON 1e-8f
/* Stops an idle weight's averages from sinking into subnormal numbers, which are slow. */
#define FLOOR 1e-25f

/* A smaller net's products are over before another thread has joined in. */
#define THREADED_WEIGHTS 100000

struct run {
    struct sg_net *net;
    const struct sg_samples *samples;
    const struct sg_objective *objective;
    struct sg_schedule settings;
    struct sg_random random;
    struct sg_progress progress;
    size_t batches, step; /* in an epoch; done so far */
    uint32_t *picks;
    float *rows, *output_gradient;
    float *gradients, *means, *squares; /* a value a weight */
};

static void run_cleanup(struct run *run)
{
    free(run->picks);
    free(run->rows);
    free(run->output_gradient);
    free(run->gradients);
    free(run->means);
    free(run->squares);
}

SG_VECTORISED static void adam_step(struct run *run, float rate)
{
    const float size = rate / (1 - powf(MEAN_DECAY, (float)run->step));
    const float correction = 1 / (1 - powf(SQUARE_DECAY, (float)run->step));
    const float keep = 1 - rate * run->settings.decay, *gradients = run->gradients;
    float *weights = run->net->weights, *means = run->means, *squares = run->squares;
    const size_t count = run->net->weight_count;

#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        means[i] += (1 - MEAN_DECAY) * (gradients[i] - means[i]) + FLOOR;
        squares[i] += (1 - SQUARE_DECAY) * (gradients[i] * gradients[i] - squares[i]) + FLOOR;
        weights[i] =
            keep * weights[i] - size * means[i] / (sqrtf(squares[i] * correction) + EPSILON);
    }
}

static double train_batch(struct run *run, size_t done, size_t count)
{
    const struct sg_objective *objective = run->objective;
    const size_t width = run->samples->width;
    double share = (double)run->step++ / (double)run->progress.total;

    objective->draw(objective->context, done, count, &run->random, run->picks);
    for (size_t i = 0; i < count; i++)
        memcpy(run->rows + i * width, run->samples->rows + run->picks[i] * width,
               width * sizeof(float));

    const float *outputs = sg_net_forward(run->net, run->rows, count, &run->random);
    double loss = objective->loss(objective->context, count, sg_net_outputs(run->net), outputs,
                                  run->output_gradient);

    sg_net_backward(run->net, count, run->output_gradient, run->gradients);
    adam_step(run, run->settings.rate * (run->settings.anneal ? (1 + cos(M_PI * share)) / 2 : 1));
    if (run->settings.title)
        sg_progress_update(&run->progress, run->step);
    return loss;
}

static int train_epoch(struct run *run)
{
    struct sg_net *net = run->net;
    double loss = 0, weights = 0;

    for (size_t batch = 0, done = 0; batch < run->batches; batch++) {
        size_t count = (run->samples->count - done) / (run->batches - batch);

        loss += train_batch(run, done, count) / (double)run->batches;
        done += count;
    }
    for (size_t i = 0; i < net->weight_count; i++)
        weights += net->weights[i];
    if (!isfinite((float)loss) || !isfinite(weights))
        return sg_fail(EDOM,
                       "training diverged in epoch %zu; lower the learning rate, and check "
                       "that the rows are finite",
                       net->epochs + 1);
    net->losses = sg_grow(net->losses, &net->loss_capacity, net->epochs + 1, sizeof(float));
    net->losses[net->epochs++] = (float)loss;
    return 0;
}

int sg_fit_check(const struct sg_net *net, const struct sg_samples *samples)
{
    if (samples->width != sg_net_inputs(net))
        return sg_fail(EINVAL, "the net reads %zu features and the rows have %zu; train a new net",
                       sg_net_inputs(net), samples->width);
    return sg_samples_check(samples);
}

int sg_fit(struct sg_net *net, const struct sg_samples *samples, const struct sg_schedule *schedule,
           const struct sg_objective *objective)
{
    const size_t batch = schedule->batch ?: 256, epochs = schedule->epochs ?: 10;
    int result = 0;

    if (batch > SG_MAX_BATCH)
        return sg_fail(EINVAL, "a batch cannot have %zu rows; choose up to %d", batch,
                       SG_MAX_BATCH);

    SG_AUTO(run)
    struct run run = {
        .net = net,
        .samples = samples,
        .objective = objective,
        .settings = *schedule,
        .random = {~schedule->seed}, /* apart from the stream that drew the first weights */
        .batches = (samples->count + batch - 1) / batch,
        .picks = sg_alloc(batch, sizeof(uint32_t)),
        .rows = sg_alloc(batch * samples->width, sizeof(float)),
        .output_gradient = sg_alloc(batch * sg_net_outputs(net), sizeof(float)),
        .gradients = sg_alloc(net->weight_count, sizeof(float)),
        .means = sg_alloc(net->weight_count, sizeof(float)),
        .squares = sg_alloc(net->weight_count, sizeof(float)),
    };

    run.settings.rate = schedule->rate > 0 ? schedule->rate : 0.001f;
    run.progress = sg_progress_start(schedule->title, epochs * run.batches);
    sg_net_use_int8(net, false);
    sg_blas_set_threads(net->weight_count < THREADED_WEIGHTS ? 1 : schedule->threads ?: 1);
    for (size_t epoch = 0; !result && epoch < epochs; epoch++)
        result = train_epoch(&run);
    sg_blas_set_threads(1);
    return result;
}
