/* The DNN of the I-SiamIDS paper on its own, with an output a class. */
#include "methods/net_method.h"

static const char *const shapes[] = {"paper", "narrow", NULL};
static const struct sg_dense_stack narrow = {.widths = {64, 32}, .dropout = 0.15f};

static int train(const struct sg_training *training, void **model)
{
    struct sg_samples samples = sg_method_samples(training->data);
    const struct sg_dense_stack *stack = training->settings[SG_SET_OWN] ? &narrow : &sg_paper_dnn;
    struct sg_net_plan plan = sg_net_plan_dense(samples.width, stack, samples.classes);

    return sg_method_train_net(training, "DNN", &plan, &samples, 0, (struct sg_net **)model);
}

const struct sg_method sg_dnn_method = {
    .name = "dnn",
    .summary = "five dense tanh layers, 1024 to 64 wide",
    .encoding = SG_ENCODING_SCALED,
    .settings = {SG_NET_SETTINGS(0.001),
                 {"shape", 0, 0, 1, "paper, or narrow: 64-32 with ReLU, as in the daemon", true,
                  shapes}},
    .train = train,
    .predict = sg_one_net_predict,
    .save = sg_one_net_save,
    .load = sg_one_net_load,
    .free = sg_one_net_free,
};
