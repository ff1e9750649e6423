/*
 * Stacked DNNs: five nets of three hidden layers, each with its own learning parameters. Boosted
 * trees learn from the probabilities that they give to rows which they did not train on.
 */
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/progress.h"
#include "methods/net_method.h"

#define NETS 5
#define META_FILE "meta.json"

enum {
    FOLDS = SG_SET_OWN,
    FALSE_ALARMS
};

/* The paper's own table of parameters is not in its text. */
static const struct recipe {
    const char *title, *file;
    struct sg_dense_stack hidden;
    float pace; /* times the learning rate */
    float decay;
} recipes[NETS] = {
    {"DNN 1", "dnn1.safetensors", {.widths = {128, 64, 32}}, 1, 0},
    {"DNN 2", "dnn2.safetensors", {{64, 64, 64}, .tanh = true}, 1, 0},
    {"DNN 3", "dnn3.safetensors", {{96, 96, 48}, .dropout = 0.3f, .input_dropout = 0.1f}, 1, 0},
    {"DNN 4", "dnn4.safetensors", {{64, 32, 16}, .tanh = true, .dropout = 0.1f}, 2, 0.05f},
    {"DNN 5", "dnn5.safetensors", {{32, 32, 32}, .input_dropout = 0.2f}, 0.5f, 0.01f},
};

struct stack {
    struct sg_net *nets[NETS];
    struct sg_boost *meta;
    float threshold; /* a score above it is an attack */
};

static void stack_free(void *model)
{
    struct stack *stack = model;

    for (size_t i = 0; i < NETS; i++)
        sg_net_free(stack->nets[i]);
    sg_boost_free(stack->meta);
    free(stack);
}
SG_DEFINE_AUTO(stack)

static int train_nets(const struct sg_training *training, const struct sg_dataset *data,
                      struct sg_progress *progress, size_t done, struct stack *stack)
{
    const struct sg_samples samples = sg_method_samples(data);
    int result = 0;

    for (size_t i = 0; !result && i < NETS; i++) {
        struct sg_schedule schedule = sg_method_schedule(training, NULL);

        schedule.rate *= recipes[i].pace;
        schedule.decay = recipes[i].decay;
        schedule.seed = training->seed * NETS + i;
        result = sg_classifier_new(samples.width, &recipes[i].hidden, samples.classes,
                                   schedule.seed, &stack->nets[i]);
        result = result ?: sg_classifier_train(stack->nets[i], &samples, &schedule);
        sg_progress_update(progress, done + i + 1);
    }
    return result;
}

/* The meta-learner's rows: each net's probabilities, side by side. For the caller to free. */
static float *opinions_of(struct stack *stack, const struct sg_dataset *data)
{
    const size_t classes = sg_net_outputs(stack->nets[0]);
    SG_AUTO(free) float *own = sg_alloc(data->rows * classes, sizeof(*own));
    float *all = sg_alloc(data->rows * NETS * classes, sizeof(*all));

    for (size_t i = 0; i < NETS; i++) {
        sg_classifier_predict(stack->nets[i], data->x, data->rows, own);
        for (size_t row = 0; row < data->rows; row++)
            memcpy(all + (row * NETS + i) * classes, own + row * classes, classes * sizeof(*own));
    }
    return all;
}

/* Fills in the opinions of one fold's rows, from nets that trained on the others. */
static int hold_out(const struct sg_training *training, const uint32_t *folds, uint32_t fold,
                    struct sg_progress *progress, float *opinions)
{
    const struct sg_dataset *data = training->data;
    const size_t width = NETS * data->classes;
    SG_AUTO(sg_dataset) struct sg_dataset held = sg_dataset_where(data, folds, fold, true);
    SG_AUTO(sg_dataset) struct sg_dataset rest = sg_dataset_where(data, folds, fold, false);
    SG_AUTO(stack) struct stack *stack = sg_alloc(1, sizeof(*stack));

    if (!rest.rows)
        return sg_fail(
            EINVAL,
            "the rows are all alike or of one group, and cannot be split into folds; add others");

    int result = held.rows ? train_nets(training, &rest, progress, fold * NETS, stack) : 0;

    if (result || !held.rows)
        return result;

    SG_AUTO(free) float *own = opinions_of(stack, &held);

    for (size_t row = 0, next = 0; row < data->rows; row++)
        if (folds[row] == fold)
            memcpy(opinions + row * width, own + next++ * width, width * sizeof(*own));
    return 0;
}

static void decide(struct stack *stack, const float *opinions, size_t count,
                   struct sg_prediction *out)
{
    const size_t classes = sg_boost_classes(stack->meta);
    SG_AUTO(free) float *probabilities = sg_alloc(count * classes, sizeof(float));

    sg_boost_predict(stack->meta, opinions, count, probabilities);
    for (size_t row = 0; row < count; row++) {
        const float *own = probabilities + row * classes;

        out[row] = sg_prediction_of(own, classes);
        out[row].label = out[row].score > stack->threshold
                             ? 1 + sg_prediction_of(own + 1, classes - 1).label
                             : SG_NORMAL;
    }
}

static float threshold_for(struct stack *stack, const struct sg_samples *opinions, double share)
{
    SG_AUTO(free) struct sg_prediction *scored = sg_alloc(opinions->count, sizeof(*scored));
    SG_AUTO(free) float *scores = sg_alloc(opinions->count, sizeof(*scores));
    size_t normal = 0;

    decide(stack, opinions->rows, opinions->count, scored);
    for (size_t row = 0; row < opinions->count; row++)
        if (opinions->labels[row] == SG_NORMAL)
            scores[normal++] = scored[row].score;
    return sg_method_threshold(scores, normal, share);
}

static int train_meta(const struct sg_training *training, const float *opinions,
                      struct stack *stack)
{
    struct sg_samples samples = sg_method_samples(training->data);

    samples.rows = opinions;
    samples.width = NETS * samples.classes;

    int result = sg_method_train_trees(training, &samples,
                                       (struct sg_boosting){50, 3, 0.2f, .title = "meta-learner"},
                                       &stack->meta);

    if (!result)
        stack->threshold = threshold_for(stack, &samples, training->settings[FALSE_ALARMS]);
    return result;
}

static int train(const struct sg_training *training, void **model)
{
    const struct sg_dataset *data = training->data;
    const size_t count = (size_t)training->settings[FOLDS];
    SG_AUTO(free) uint32_t *folds = sg_dataset_folds(data, count, training->seed);
    SG_AUTO(free) float *opinions = sg_alloc(data->rows * NETS * data->classes, sizeof(float));
    SG_AUTO(stack) struct stack *stack = sg_alloc(1, sizeof(*stack));
    struct sg_progress progress = sg_progress_start("base DNNs", (count + 1) * NETS);
    int result = 0;

    for (uint32_t fold = 0; !result && fold < count; fold++)
        result = hold_out(training, folds, fold, &progress, opinions);
    result = result ?: train_nets(training, data, &progress, count * NETS, stack);
    result = result ?: train_meta(training, opinions, stack);
    if (result)
        return result;
    for (size_t i = 0; i < NETS; i++)
        sg_method_record_losses(training, recipes[i].title, stack->nets[i]);
    *model = SG_TAKE(stack);
    return 0;
}

static int predict(void *model, const struct sg_dataset *data, bool every_stage,
                   struct sg_prediction *out)
{
    SG_AUTO(free) float *opinions = opinions_of(model, data);

    (void)every_stage;
    decide(model, opinions, data->rows, out);
    return 0;
}

static int save(const void *model, const struct sg_stored *stored)
{
    const struct stack *stack = model;
    int result = sg_boost_save(stack->meta, stored->folder, META_FILE);

    for (size_t i = 0; !result && i < NETS; i++)
        result = sg_net_save(stack->nets[i], stored->folder, recipes[i].file);
    sg_method_save_threshold(stored, stack->threshold);
    return result;
}

static int load(const struct sg_stored *stored, void **model)
{
    SG_AUTO(stack) struct stack *stack = sg_alloc(1, sizeof(*stack));
    int result = sg_method_load_trees(stored, META_FILE, NETS * stored->classes, stored->classes,
                                      &stack->meta);

    for (size_t i = 0; !result && i < NETS; i++)
        result = sg_method_load_net(stored, recipes[i].file, stored->columns, stored->classes,
                                    &stack->nets[i]);
    result = result ?: sg_method_load_threshold(stored, &stack->threshold);
    if (!result)
        *model = SG_TAKE(stack);
    return result;
}

const struct sg_method sg_stacked_dnn_method = {
    .name = "stacked-dnn",
    .summary = "five DNNs, whose out-of-fold predictions train boosted trees",
    .encoding = SG_ENCODING_LOG,
    .settings = {SG_NET_SETTINGS(0.003),
                 {"folds", 5, 2, 20, "for the predictions that the trees learn from",
                  .whole = true},
                 {"false-alarms", 0.01, 0, 0.5,
                  .help =
                      "the share of held-out normal rows to flag; 0 keeps the threshold at 0.5"}},
    .train = train,
    .predict = predict,
    .save = save,
    .load = load,
    .free = stack_free,
};
