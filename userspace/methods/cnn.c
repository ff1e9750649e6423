/*
 * The CNN that the I-SiamIDS paper compares with but does not describe: a plain one along the row.
 */
#include "methods/net_method.h"

enum {
    FILTERS = SG_SET_OWN
};

static int train(const struct sg_training *training, void **model)
{
    const unsigned filters = (unsigned)training->settings[FILTERS];
    struct sg_samples samples = sg_method_samples(training->data);
    struct sg_net_plan plan = {.input = {1, samples.width, 1}};

    for (unsigned stage = 1; stage <= 2; stage++) {
        sg_net_plan_add(&plan, (struct sg_layer_plan){SG_LAYER_CONV, .size = stage * filters});
        sg_net_plan_add(&plan, (struct sg_layer_plan){.kind = SG_LAYER_MAX_POOL});
        sg_net_plan_add(&plan, (struct sg_layer_plan){.kind = SG_LAYER_RELU});
    }
    sg_net_plan_add(&plan, (struct sg_layer_plan){SG_LAYER_DENSE, .size = 4 * filters});
    sg_net_plan_add(&plan, (struct sg_layer_plan){.kind = SG_LAYER_RELU});
    sg_net_plan_add(&plan, (struct sg_layer_plan){SG_LAYER_DENSE, .size = samples.classes});
    return sg_method_train_net(training, "CNN", &plan, &samples, 0, (struct sg_net **)model);
}

const struct sg_method sg_cnn_method = {
    .name = "cnn",
    .summary = "two convolutions with pooling along the row, then a dense layer",
    .encoding = SG_ENCODING_SCALED,
    .settings = {SG_NET_SETTINGS(0.003),
                 {"filters", 16, 1, 256, "of the first convolution; the second has twice as many",
                  .whole = true}},
    .train = train,
    .predict = sg_one_net_predict,
    .save = sg_one_net_save,
    .load = sg_one_net_load,
    .free = sg_one_net_free,
};
