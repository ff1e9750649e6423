/* Siam-IDS: a Siamese net alone. A row takes the class of the nearest stored example. */
#include "methods/net_method.h"

enum {
    EXAMPLES = SG_SET_OWN
};

static int train(const struct sg_training *training, void **model)
{
    struct sg_samples samples = sg_method_samples(training->data);

    return sg_method_train_siamese(training, &samples, (unsigned)training->settings[EXAMPLES],
                                   (struct sg_siamese **)model);
}

static int predict(void *model, const struct sg_dataset *data, bool every_stage,
                   struct sg_prediction *out)
{
    const size_t classes = sg_siamese_classes(model);
    SG_AUTO(free) float *distances = sg_alloc(data->rows * classes, sizeof(float));

    (void)every_stage;
    sg_siamese_distances(model, data->x, data->rows, distances);
    for (size_t row = 0; row < data->rows; row++)
        out[row] = sg_prediction_by_distance(distances + row * classes, classes);
    return 0;
}

static int save(const void *model, const struct sg_stored *stored)
{
    return sg_siamese_save(model, stored->folder, SG_SIAMESE_FILE);
}

static int load(const struct sg_stored *stored, void **model)
{
    return sg_method_load_siamese(stored, stored->classes, (struct sg_siamese **)model);
}

static void release(void *model)
{
    sg_siamese_free(model);
}

const struct sg_method sg_siam_ids_method = {
    .name = "siam-ids",
    .summary = "a Siamese net; the nearest stored example names the class",
    .encoding = SG_ENCODING_SCALED,
    .settings = {SG_NET_SETTINGS(0.001), SG_EXAMPLES_SETTING},
    .train = train,
    .predict = predict,
    .save = save,
    .load = load,
    .free = release,
};
