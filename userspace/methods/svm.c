/* Trains with libsvm, and copies the result into a kernel machine. */
#include <libsvm/svm.h>
#include <string.h>

#include "methods/machine.h"

/* libsvm's own defaults. */
#define CACHE_MEGABYTES 100
#define TOLERANCE 1e-3
/* The margin by which a class without rows loses its duels. */
#define WALKOVER 1000

static void say_nothing(const char *text)
{
    (void)text;
}

static double default_gamma(const struct sg_dataset *data)
{
    double count = (double)(data->rows * data->columns), sum = 0, squares = 0;

    for (size_t i = 0; i < data->rows * data->columns; i++) {
        sum += data->x[i];
        squares += data->x[i] * data->x[i];
    }

    double variance = squares / count - sum / count * sum / count;

    return variance > 0 ? 1 / (data->columns * variance) : 1;
}

/* Sparse rows, each ended by the index -1. The caller frees the result after the problem. */
static struct svm_node *fill_problem(const struct sg_dataset *data, struct svm_problem *problem)
{
    size_t count = data->rows;

    for (size_t i = 0; i < data->rows * data->columns; i++)
        count += data->x[i] != 0;

    struct svm_node *nodes = sg_alloc(count, sizeof(*nodes)), *node = nodes;

    for (size_t row = 0; row < data->rows; row++) {
        problem->x[row] = node;
        problem->y[row] = data->label[row];
        for (size_t i = 0; i < data->columns; i++)
            if (sg_dataset_row(data, row)[i] != 0)
                *node++ = (struct svm_node){(int)i + 1, sg_dataset_row(data, row)[i]};
        *node++ = (struct svm_node){.index = -1};
    }
    return nodes;
}

/* The output for two different classes. It is positive where the lower one wins. */
static size_t duel_of(size_t a, size_t b, size_t classes)
{
    size_t low = a < b ? a : b, high = a + b - low;

    return low * classes - low * (low + 1) / 2 + high - low - 1;
}

/* libsvm numbers only the classes that have rows, in the order in which it met them. */
static void copy_biases(const struct svm_model *model, struct sg_machine *machine)
{
    const double *rho = model->rho;

    for (int i = 0; i < model->nr_class; i++) {
        size_t own = model->label[i];

        for (size_t other = 0; other < machine->classes; other++)
            if (other != own)
                machine->bias[duel_of(own, other, machine->classes)] =
                    own < other ? WALKOVER : -WALKOVER;
    }
    for (int i = 0; i < model->nr_class; i++)
        for (int j = i + 1; j < model->nr_class; j++, rho++)
            machine->bias[duel_of(model->label[i], model->label[j], machine->classes)] =
                (float)(model->label[i] < model->label[j] ? -*rho : *rho);
}

/* A support vector of class i has a coefficient against each other class j, in row j or j - 1. */
static void copy_vectors(const struct svm_model *model, const struct sg_dataset *data,
                         struct sg_machine *machine)
{
    const size_t outputs = sg_machine_outputs(machine);

    for (int i = 0, vector = 0; i < model->nr_class; i++) {
        for (int end = vector + model->nSV[i]; vector < end; vector++) {
            memcpy(machine->centre + vector * machine->width,
                   sg_dataset_row(data, model->sv_indices[vector] - 1),
                   machine->width * sizeof(float));
            machine->gamma[vector] = (float)model->param.gamma;
            for (int row = 0; row < model->nr_class - 1; row++) {
                int j = row + (row >= i);
                bool same_order = (i < j) == (model->label[i] < model->label[j]);
                size_t duel = duel_of(model->label[i], model->label[j], machine->classes);

                machine->weight[vector * outputs + duel] =
                    (float)model->sv_coef[row][vector] * (same_order ? 1.0F : -1.0F);
            }
        }
    }
}

int sg_svm_train(const struct sg_dataset *data, double cost, double gamma,
                 struct sg_machine *machine)
{
    SG_AUTO(free) double *labels = sg_alloc(data->rows, sizeof(*labels));
    SG_AUTO(free) struct svm_node **rows = sg_alloc(data->rows, sizeof(struct svm_node *));
    struct svm_problem problem = {(int)data->rows, labels, rows};
    SG_AUTO(free) struct svm_node *nodes = fill_problem(data, &problem);
    const struct svm_parameter parameters = {.svm_type = C_SVC,
                                             .kernel_type = RBF,
                                             .gamma = gamma > 0 ? gamma : default_gamma(data),
                                             .cache_size = CACHE_MEGABYTES,
                                             .eps = TOLERANCE,
                                             .C = cost,
                                             .shrinking = 1};

    svm_set_print_string_function(say_nothing);

    struct svm_model *model = svm_train(&problem, &parameters);

    /* Rows of one class give no support vector; one idle centre stands in. */
    *machine = (struct sg_machine){.centres = model->l ?: 1,
                                   .width = data->columns,
                                   .classes = data->classes,
                                   .pairwise = true};

    int result = sg_machine_allocate(machine);

    if (!result) {
        copy_biases(model, machine);
        copy_vectors(model, data, machine);
    }
    svm_free_and_destroy_model(&model);
    return result;
}
