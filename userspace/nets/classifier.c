#include "nets/classifier.h"

#include <errno.h>

#include "base/error.h"
#include "model/softmax.h"
#include "nets/fit.h"
#include "nets/layer.h"
#include "nets/loss.h"

/* Logits this close are computed again in fp32: about the most that int8 moves them by. */
#define CLOSE_LOGITS 0.04f

struct lesson {
    const struct sg_samples *samples;
    float gamma;
    float weight_scale; /* makes the mean weight 1 */
    uint32_t *order;
    uint32_t labels[SG_MAX_BATCH];
    float weights[SG_MAX_BATCH];
};

int sg_classifier_new(size_t inputs, const struct sg_dense_stack *hidden, unsigned classes,
                      uint64_t seed, struct sg_net **out)
{
    struct sg_net_plan plan = sg_net_plan_dense(inputs, hidden, classes);

    return sg_net_new(&plan, seed, out);
}

static void draw(void *context, size_t done, size_t count, struct sg_random *random,
                 uint32_t *picks)
{
    struct lesson *lesson = context;
    const struct sg_samples *samples = lesson->samples;

    if (!done)
        sg_random_shuffle(random, lesson->order, samples->count);
    for (size_t i = 0; i < count; i++) {
        picks[i] = lesson->order[done + i];
        lesson->labels[i] = samples->labels[picks[i]];
        lesson->weights[i] =
            samples->weights ? samples->weights[picks[i]] * lesson->weight_scale : 1;
    }
}

static double loss(void *context, size_t count, size_t width, const float *outputs, float *gradient)
{
    const struct lesson *lesson = context;

    return sg_focal_loss(outputs, count, width, lesson->labels, lesson->weights, lesson->gamma,
                         gradient);
}

int sg_classifier_train_focal(struct sg_net *net, const struct sg_samples *samples,
                              const struct sg_schedule *schedule, float gamma)
{
    int result = sg_fit_check(net, samples);
    double total = 0;

    if (result)
        return result;
    if (samples->classes != sg_net_outputs(net))
        return sg_fail(EINVAL,
                       "the net tells %zu classes apart and the rows have %u; train a new "
                       "net",
                       sg_net_outputs(net), samples->classes);

    SG_AUTO(free) struct lesson *lesson = sg_alloc(1, sizeof(*lesson));
    SG_AUTO(free) uint32_t *order = sg_alloc(samples->count, sizeof(*order));

    for (size_t row = 0; row < samples->count; row++) {
        order[row] = (uint32_t)row;
        total += samples->weights ? samples->weights[row] : 1;
    }
    lesson->samples = samples;
    lesson->gamma = gamma;
    lesson->weight_scale = (float)((double)samples->count / total);
    lesson->order = order;
    return sg_fit(net, samples, schedule, &(struct sg_objective){lesson, draw, loss});
}

int sg_classifier_train(struct sg_net *net, const struct sg_samples *samples,
                        const struct sg_schedule *schedule)
{
    return sg_classifier_train_focal(net, samples, schedule, 0);
}

void sg_classifier_predict(struct sg_net *net, const float *rows, size_t count,
                           float *probabilities)
{
    size_t classes = sg_net_outputs(net);

    sg_net_run_quick(net, rows, count, probabilities);
    for (size_t row = 0; row < count; row++, probabilities += classes) {
        if (sg_net_close_call(net, probabilities, classes, 1, CLOSE_LOGITS))
            sg_net_run(net, rows + row * sg_net_inputs(net), 1, probabilities);
        sg_softmax(probabilities, classes);
    }
}
