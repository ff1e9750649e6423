#include "methods/net_method.h"

#include <errno.h>
#include <math.h>

#include "base/error.h"
#include "base/order.h"

const struct sg_dense_stack sg_paper_dnn = {
    {1024, 512, 256, 128, 64}, .tanh = true, .dropout = 0.1f};
/* The paper puts dropout "before every hidden layer", and so on the features too. */
const struct sg_dense_stack sg_paper_twin = {
    {1024, 512, 256, 128}, .dropout = 0.5f, .input_dropout = 0.5f};

struct sg_samples sg_method_samples(const struct sg_dataset *data)
{
    return (struct sg_samples){data->x,     data->rows,    data->columns,
                               data->label, data->classes, NULL};
}

/* Five epochs of a small table would be too few steps to learn anything. */
static unsigned default_epochs(const struct sg_training *training)
{
    const double steps = 1000, least = 5, most = 100;
    double epoch = ceil((double)training->data->rows / training->settings[SG_SET_BATCH]);

    return (unsigned)fmin(fmax(ceil(steps / epoch), least), most);
}

struct sg_schedule sg_method_schedule(const struct sg_training *training, const char *title)
{
    return (struct sg_schedule){
        .epochs = (unsigned)training->settings[SG_SET_EPOCHS] ?: default_epochs(training),
        .batch = (unsigned)training->settings[SG_SET_BATCH],
        .rate = (float)training->settings[SG_SET_RATE],
        .anneal = true,
        .seed = training->seed,
        .threads = training->threads,
        .title = title,
    };
}

void sg_method_record_losses(const struct sg_training *training, const char *title,
                             const struct sg_net *net)
{
    size_t epochs;
    const float *losses = sg_net_losses(net, &epochs);

    sg_training_curve(training, title, losses, epochs);
}

int sg_method_train_net(const struct sg_training *training, const char *title,
                        const struct sg_net_plan *plan, const struct sg_samples *samples,
                        float gamma, struct sg_net **out)
{
    SG_AUTO(sg_net) struct sg_net *net = NULL;
    struct sg_schedule schedule = sg_method_schedule(training, title);
    int result = sg_net_new(plan, training->seed, &net);

    result = result ?: sg_classifier_train_focal(net, samples, &schedule, gamma);
    if (result)
        return result;
    sg_method_record_losses(training, title, net);
    sg_net_use_int8(net, true);
    *out = SG_TAKE(net);
    return 0;
}

int sg_method_train_siamese(const struct sg_training *training, const struct sg_samples *samples,
                            unsigned examples, struct sg_siamese **out)
{
    SG_AUTO(sg_siamese) struct sg_siamese *siamese = NULL;
    struct sg_schedule schedule = sg_method_schedule(training, "Siamese net");
    int result = sg_siamese_new(samples->width, &sg_paper_twin, SG_PAPER_EMBEDDING,
                                training->seed + 1, &siamese);

    result = result ?: sg_siamese_train(siamese, samples, &schedule, examples);
    if (result)
        return result;
    sg_method_record_losses(training, schedule.title, sg_siamese_twin(siamese));
    sg_net_use_int8(sg_siamese_twin(siamese), true);
    *out = SG_TAKE(siamese);
    return 0;
}

int sg_method_train_trees(const struct sg_training *training, const struct sg_samples *samples,
                          struct sg_boosting settings, struct sg_boost **out)
{
    SG_AUTO(free) float *losses = sg_alloc(sg_boost_rounds(&settings), sizeof(*losses));

    settings.seed = training->seed;
    settings.threads = training->threads;
    settings.losses = losses;

    int result = sg_boost_train(samples, &settings, out);

    if (!result)
        sg_training_curve(training, settings.title, losses, sg_boost_rounds(&settings));
    return result;
}

static int misfit(const char *name)
{
    return sg_fail(EINVAL, "%s does not fit the model's columns and classes; train the model again",
                   name);
}

int sg_method_load_net(const struct sg_stored *stored, const char *name, size_t inputs,
                       size_t classes, struct sg_net **out)
{
    SG_AUTO(sg_net) struct sg_net *net = NULL;
    int result = sg_net_load(stored->folder, name, &net);

    if (result || sg_net_inputs(net) != inputs || sg_net_outputs(net) != classes)
        return result ?: misfit(name);
    sg_net_use_int8(net, true);
    *out = SG_TAKE(net);
    return 0;
}

int sg_method_load_siamese(const struct sg_stored *stored, size_t classes, struct sg_siamese **out)
{
    SG_AUTO(sg_siamese) struct sg_siamese *siamese = NULL;
    int result = sg_siamese_load(stored->folder, SG_SIAMESE_FILE, &siamese);

    if (result || sg_net_inputs(sg_siamese_twin(siamese)) != stored->columns ||
        sg_siamese_classes(siamese) != classes)
        return result ?: misfit(SG_SIAMESE_FILE);
    sg_net_use_int8(sg_siamese_twin(siamese), true);
    *out = SG_TAKE(siamese);
    return 0;
}

int sg_method_load_trees(const struct sg_stored *stored, const char *name, size_t inputs,
                         size_t classes, struct sg_boost **out)
{
    SG_AUTO(sg_boost) struct sg_boost *trees = NULL;
    int result = sg_boost_load(stored->folder, name, &trees);

    if (result || sg_boost_width(trees) != inputs || sg_boost_classes(trees) != classes)
        return result ?: misfit(name);
    *out = SG_TAKE(trees);
    return 0;
}

struct sg_dataset sg_method_attacks(const struct sg_dataset *data)
{
    struct sg_dataset attacks = sg_dataset_where(data, data->label, SG_NORMAL, false);

    attacks.classes--;
    for (size_t row = 0; row < attacks.rows; row++)
        attacks.label[row]--;
    return attacks;
}

uint16_t sg_method_name_attack(struct sg_boost *namer, const float *row)
{
    float probabilities[SG_MAX_TABLE_CLASSES];

    if (!namer)
        return 1;
    sg_boost_predict(namer, row, 1, probabilities);
    return 1 + sg_prediction_of(probabilities, sg_boost_classes(namer)).label;
}

struct sg_prediction sg_prediction_by_distance(const float *distances, size_t classes)
{
    size_t attack = SG_NORMAL + 1;

    for (size_t label = attack + 1; label < classes; label++)
        attack = distances[label] < distances[attack] ? label : attack;

    float score = distances[SG_NORMAL] / (distances[SG_NORMAL] + distances[attack]);

    return (struct sg_prediction){.score = isnan(score) ? 0.5f : score,
                                  .label = score > 0.5f ? attack : SG_NORMAL};
}

float sg_method_threshold(float *scores, size_t count, double false_alarms)
{
    const size_t flagged = (size_t)(false_alarms * (double)count);

    qsort(scores, count, sizeof(*scores), sg_compare_floats);
    return flagged ? fminf(scores[count - 1 - flagged], 0.5f) : 0.5f;
}

void sg_method_save_threshold(const struct sg_stored *stored, float threshold)
{
    json_object_set_new(stored->details, "threshold", json_real(threshold));
}

int sg_method_load_threshold(const struct sg_stored *stored, float *out)
{
    double threshold;

    if (json_unpack(stored->details, "{sF}", "threshold", &threshold) || threshold < 0 ||
        threshold > 1)
        return sg_fail(EINVAL, "the manifest has no threshold from 0 to 1; train the model again");
    *out = (float)threshold;
    return 0;
}

int sg_one_net_predict(void *model, const struct sg_dataset *data, bool every_stage,
                       struct sg_prediction *out)
{
    const size_t classes = sg_net_outputs(model);
    SG_AUTO(free) float *probabilities = sg_alloc(data->rows * classes, sizeof(float));

    (void)every_stage;
    sg_classifier_predict(model, data->x, data->rows, probabilities);
    for (size_t row = 0; row < data->rows; row++)
        out[row] = sg_prediction_of(probabilities + row * classes, classes);
    return 0;
}

int sg_one_net_save(const void *model, const struct sg_stored *stored)
{
    return sg_net_save(model, stored->folder, SG_NET_FILE);
}

int sg_one_net_load(const struct sg_stored *stored, void **model)
{
    return sg_method_load_net(stored, SG_NET_FILE, stored->columns, stored->classes,
                              (struct sg_net **)model);
}

void sg_one_net_free(void *model)
{
    sg_net_free(model);
}
