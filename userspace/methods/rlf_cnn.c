/* RLF-CNN: each row as a square image, residual blocks, global average pooling and focal loss. */
#include <string.h>

#include "methods/net_method.h"

#define FOCAL_GAMMA 2

enum {
    BLOCK = SG_SET_OWN,
    BLOCKS,
    LOSS,
    FILTERS
};

enum block {
    RESIDUAL,
    PLAIN
};

enum loss {
    FOCAL,
    WEIGHTED,
    CROSS_ENTROPY
};

static const char *const block_words[] = {"residual", "plain", NULL};
static const char *const loss_words[] = {"focal", "weighted", "cross-entropy", NULL};

static size_t image_side(size_t columns)
{
    size_t side = 1;

    while (side * side < columns)
        side++;
    return side;
}

/* The rows filled up with zeros, without labels. */
static struct sg_dataset images_of(const struct sg_dataset *data)
{
    const size_t size = image_side(data->columns) * image_side(data->columns);
    float *x = sg_alloc(data->rows * size, sizeof(*x));

    for (size_t row = 0; row < data->rows; row++)
        memcpy(x + row * size, sg_dataset_row(data, row), data->columns * sizeof(*x));
    return (struct sg_dataset){
        .rows = data->rows, .columns = size, .x = x, .classes = data->classes};
}

static void add(struct sg_net_plan *plan, enum sg_layer_kind kind, unsigned size)
{
    sg_net_plan_add(plan, (struct sg_layer_plan){kind, .size = size});
}

static struct sg_net_plan plan_of(const struct sg_dataset *data, const double *settings)
{
    const unsigned side = image_side(data->columns), filters = (unsigned)settings[FILTERS];
    struct sg_net_plan plan = {.input = {side, side, 1}};

    add(&plan, SG_LAYER_CONV, filters);
    add(&plan, SG_LAYER_BATCH_NORM, 0);
    add(&plan, SG_LAYER_MAX_POOL, 0);
    add(&plan, SG_LAYER_RELU, 0);
    for (unsigned block = 0; block < settings[BLOCKS]; block++) {
        unsigned start = plan.count;

        add(&plan, SG_LAYER_CONV, filters);
        add(&plan, SG_LAYER_BATCH_NORM, 0);
        add(&plan, SG_LAYER_RELU, 0);
        add(&plan, SG_LAYER_CONV, filters);
        add(&plan, SG_LAYER_BATCH_NORM, 0);
        if (settings[BLOCK] == RESIDUAL)
            add(&plan, SG_LAYER_ADD, plan.count - start);
        add(&plan, SG_LAYER_RELU, 0);
    }
    add(&plan, SG_LAYER_AVERAGE_POOL, 0);
    add(&plan, SG_LAYER_DENSE, data->classes);
    return plan;
}

/* One less its class's share of the rows, for each row. */
static float *class_weights(const struct sg_dataset *data)
{
    float *weights = sg_alloc(data->rows, sizeof(*weights));
    size_t counts[SG_MAX_TABLE_CLASSES];

    sg_dataset_count(data, counts);
    for (size_t row = 0; row < data->rows; row++)
        weights[row] = (float)(data->rows - counts[data->label[row]]) / (float)data->rows;
    return weights;
}

static int train(const struct sg_training *training, void **model)
{
    const enum loss loss = (enum loss)training->settings[LOSS];
    SG_AUTO(sg_dataset) struct sg_dataset images = images_of(training->data);
    SG_AUTO(free) float *weights = loss == CROSS_ENTROPY ? NULL : class_weights(training->data);
    struct sg_net_plan plan = plan_of(training->data, training->settings);
    struct sg_samples samples = sg_method_samples(&images);

    samples.labels = training->data->label;
    samples.weights = weights;
    return sg_method_train_net(training, "RLF-CNN", &plan, &samples,
                               loss == FOCAL ? FOCAL_GAMMA : 0, (struct sg_net **)model);
}

static int predict(void *model, const struct sg_dataset *data, bool every_stage,
                   struct sg_prediction *out)
{
    SG_AUTO(sg_dataset) struct sg_dataset images = images_of(data);

    return sg_one_net_predict(model, &images, every_stage, out);
}

static int load(const struct sg_stored *stored, void **model)
{
    const size_t side = image_side(stored->columns);

    return sg_method_load_net(stored, SG_NET_FILE, side * side, stored->classes,
                              (struct sg_net **)model);
}

const struct sg_method sg_rlf_cnn_method = {
    .name = "rlf-cnn",
    .summary = "rows as images through residual blocks, with focal loss",
    .encoding = SG_ENCODING_ONE_HOT,
    .settings = {SG_NET_SETTINGS(0.01),
                 {"block", RESIDUAL, RESIDUAL, PLAIN, "with or without a shortcut", true,
                  block_words},
                 {"blocks", 3, 1, 12, "of two convolutions each", .whole = true},
                 {"loss", FOCAL, FOCAL, CROSS_ENTROPY,
                  "focal and weighted give rare classes more weight", true, loss_words},
                 {"filters", 16, 1, 128, "of each convolution", .whole = true}},
    .train = train,
    .predict = predict,
    .save = sg_one_net_save,
    .load = load,
    .free = sg_one_net_free,
};
