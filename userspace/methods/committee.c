/*
 * Govindarajan's five methods: an RBF network or an SVM alone, each bagged, and the two joined by
 * arcing. Members vote with the weight of their accuracy on the training rows.
 */
#include <math.h>

#include "base/error.h"
#include "base/order.h"
#include "base/progress.h"
#include "base/random.h"
#include "methods/machine.h"

#define COMMITTEE_FILE "machines.safetensors"
#define MAX_MEMBERS 50

/* All five have the same settings, so that one `compare` can set them for all. */
enum {
    MEMBERS,
    CENTRES,
    COST,
    GAMMA,
    MAX_ROWS
};

enum style {
    RBF = 1,
    SVM = 2,
    ARCING = RBF | SVM, /* in turn */
};

struct committee {
    size_t count;
    struct sg_machine members[MAX_MEMBERS];
    float weights[MAX_MEMBERS];
};

static void committee_free(void *model)
{
    struct committee *committee = model;

    for (size_t i = 0; i < MAX_MEMBERS; i++)
        sg_machine_cleanup(&committee->members[i]);
    free(committee);
}
SG_DEFINE_AUTO(committee)

static bool is_svm(enum style style, size_t member)
{
    return style == ARCING ? member % 2 : style == SVM;
}

/* Breiman's arc-x4: a row that m members got wrong is drawn 1 + m^4 times as often. */
static struct sg_dataset resample(const struct sg_dataset *data, const uint8_t *misses,
                                  struct sg_random *random)
{
    SG_AUTO(free) uint32_t *rows = sg_alloc(data->rows, sizeof(*rows));
    SG_AUTO(free) float *before = sg_alloc(data->rows, sizeof(*before));
    double total = 0;

    for (size_t row = 0; row < data->rows; row++) {
        before[row] = (float)total;
        total += 1 + (misses ? pow(misses[row], 4) : 0);
    }
    for (size_t i = 0; i < data->rows; i++)
        rows[i] =
            sg_count_below(before + 1, data->rows - 1, (float)(sg_random_unit(random) * total));
    return sg_dataset_select(data, rows, data->rows);
}

static int train_member(const struct sg_training *training, const struct sg_dataset *data, bool svm,
                        uint64_t seed, struct sg_machine *machine)
{
    const double *settings = training->settings;

    if (!svm)
        return sg_rbf_train(data, (size_t)settings[CENTRES], seed, machine);

    SG_AUTO(sg_dataset)
    struct sg_dataset rows = sg_dataset_sample(data, (size_t)settings[MAX_ROWS], seed);

    return sg_svm_train(&rows, settings[COST], settings[GAMMA], machine);
}

/* Gives the member's accuracy, and counts its misses. */
static float examine(const struct sg_machine *machine, const struct sg_dataset *data,
                     uint8_t *misses)
{
    SG_AUTO(free) float *votes = sg_alloc(data->rows * data->classes, sizeof(*votes));
    size_t wrong = 0;

    sg_machine_vote(machine, data, 1, votes);
    for (size_t row = 0; row < data->rows; row++) {
        bool missed =
            sg_prediction_of(votes + row * data->classes, data->classes).label != data->label[row];

        misses[row] += missed;
        wrong += missed;
    }
    return 1 - (float)wrong / (float)(data->rows + 1);
}

static int train(const struct sg_training *training, enum style style, void **model)
{
    const struct sg_dataset *data = training->data;
    SG_AUTO(committee) struct committee *committee = sg_alloc(1, sizeof(*committee));
    SG_AUTO(free) uint8_t *misses = sg_alloc(data->rows, sizeof(*misses));
    struct sg_random random = {training->seed};
    const size_t count = committee->count = (size_t)training->settings[MEMBERS];
    struct sg_progress progress = sg_progress_start("kernel machines", count);

    if (style & SVM && data->rows > training->settings[MAX_ROWS])
        sg_note("an SVM trains on %.0f of the rows; --set max-rows=N changes that",
                training->settings[MAX_ROWS]);
    for (size_t i = 0; i < count; i++) {
        SG_AUTO(sg_dataset) struct sg_dataset drawn = {0};

        if (count > 1)
            drawn = resample(data, style == ARCING ? misses : NULL, &random);

        int result = train_member(training, count > 1 ? &drawn : data, is_svm(style, i),
                                  sg_random_next(&random), &committee->members[i]);

        if (result)
            return result;
        committee->weights[i] = count > 1 ? examine(&committee->members[i], data, misses) : 1;
        sg_progress_update(&progress, i + 1);
    }
    *model = SG_TAKE(committee);
    return 0;
}

static int predict(void *model, const struct sg_dataset *data, bool every_stage,
                   struct sg_prediction *out)
{
    const struct committee *committee = model;
    SG_AUTO(free) float *votes = sg_alloc(data->rows * data->classes, sizeof(*votes));
    float total = 0;

    (void)every_stage;
    for (size_t i = 0; i < committee->count; i++)
        total += committee->weights[i];
    for (size_t i = 0; i < committee->count; i++)
        sg_machine_vote(&committee->members[i], data, committee->weights[i] / total, votes);
    for (size_t row = 0; row < data->rows; row++)
        out[row] = sg_prediction_of(votes + row * data->classes, data->classes);
    return 0;
}

static int save(const void *model, const struct sg_stored *stored)
{
    const struct committee *committee = model;
    SG_AUTO(sg_tensors) struct sg_tensors tensors = {0};

    sg_tensors_add(&tensors, "votes", committee->weights, committee->count, 0);
    for (size_t i = 0; i < committee->count; i++)
        sg_machine_save(&committee->members[i], i, &tensors);
    return sg_tensors_save(&tensors, stored->folder, COMMITTEE_FILE);
}

static int load(const struct sg_stored *stored, enum style style, void **model)
{
    SG_AUTO(committee) struct committee *committee = sg_alloc(1, sizeof(*committee));
    SG_AUTO(sg_tensors) struct sg_tensors tensors = {0};
    struct sg_blob file;

    committee->count = (size_t)stored->settings[MEMBERS];

    int result = sg_folder_get(stored->folder, COMMITTEE_FILE, &file)
                     ?: sg_tensors_parse(&file, &tensors)
                     ?: sg_tensors_read(&tensors, "votes", committee->count, committee->weights);

    for (size_t i = 0; !result && i < committee->count; i++) {
        committee->members[i] = (struct sg_machine){
            .width = stored->columns, .classes = stored->classes, .pairwise = is_svm(style, i)};
        result = sg_machine_load(&tensors, i, &committee->members[i]);
    }
    if (!result)
        *model = SG_TAKE(committee);
    return result;
}

#define COMMITTEE(symbol, name_, style, members, summary_)                                         \
    static int train_##symbol(const struct sg_training *training, void **model)                    \
    {                                                                                              \
        return train(training, style, model);                                                      \
    }                                                                                              \
    static int load_##symbol(const struct sg_stored *stored, void **model)                         \
    {                                                                                              \
        return load(stored, style, model);                                                         \
    }                                                                                              \
    const struct sg_method sg_##symbol##_method = {                                                \
        .name = (name_),                                                                           \
        .summary = (summary_),                                                                     \
        .encoding = SG_ENCODING_ONE_HOT,                                                           \
        .settings = {{"members", members, 1, MAX_MEMBERS, "that vote", .whole = true},             \
                     {"centres", 256, 2, 2048, "of an RBF network", .whole = true},                \
                     {"cost", 10, 1e-3, 1e5, .help = "an SVM's C"},                                \
                     {"gamma", 0, 0, 1e4, .help = "an SVM's; 0 derives it from the variance"},     \
                     {"max-rows", 20000, 100, 1e6, "that an SVM trains on", .whole = true}},       \
        .train = train_##symbol,                                                                   \
        .predict = predict,                                                                        \
        .save = save,                                                                              \
        .load = load_##symbol,                                                                     \
        .free = committee_free,                                                                    \
    }

COMMITTEE(rbf, "rbf", RBF, 1, "a radial basis function network");
COMMITTEE(svm, "svm", SVM, 1, "a support vector machine with a Gaussian kernel");
COMMITTEE(bagged_rbf, "bagged-rbf", RBF, 2, "RBF networks on bootstrap samples");
COMMITTEE(bagged_svm, "bagged-svm", SVM, 2, "SVMs on bootstrap samples");
COMMITTEE(rbf_svm, "rbf-svm", ARCING, 2,
          "RBF networks and SVMs in turn, each on the others' misses");
