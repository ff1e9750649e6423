/* A kernel machine must decide as the libsvm model that it was copied from. */
#include <libsvm/svm.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/random.h"
#include "methods/machine.h"

#define ROWS 300
#define COLUMNS 3
#define CLASSES 5
#define COST 5
#define GAMMA 4

static void test_svm_agrees_with_libsvm(void **state)
{
    /* Not in ascending order, and one class has no rows. */
    static const uint32_t present[] = {3, 0, 4, 1};
    static struct svm_node nodes[ROWS][COLUMNS + 1], *rows[ROWS];
    static float x[ROWS * COLUMNS], votes[ROWS * CLASSES];
    static uint32_t labels[ROWS];
    static double y[ROWS];
    struct sg_random random = {3};

    (void)state;
    for (int row = 0; row < ROWS; row++) {
        y[row] = labels[row] = present[row % 4];
        for (int i = 0; i < COLUMNS; i++) {
            x[row * COLUMNS + i] = (float)sg_random_unit(&random) + (i == row % 4 ? 0.5F : 0);
            nodes[row][i] = (struct svm_node){i + 1, x[row * COLUMNS + i]};
        }
        nodes[row][COLUMNS].index = -1;
        rows[row] = nodes[row];
    }

    const struct sg_dataset data = {
        .rows = ROWS, .columns = COLUMNS, .x = x, .classes = CLASSES, .label = labels};
    SG_AUTO(sg_machine) struct sg_machine machine = {0};
    size_t differences = 0;

    assert_int_equal(sg_svm_train(&data, COST, GAMMA, &machine), 0);
    sg_machine_vote(&machine, &data, 1, votes);

    struct svm_model *model =
        svm_train(&(struct svm_problem){ROWS, y, rows}, &(struct svm_parameter){.kernel_type = RBF,
                                                                                .gamma = GAMMA,
                                                                                .cache_size = 1,
                                                                                .eps = 1e-3,
                                                                                .C = COST,
                                                                                .shrinking = 1});

    for (size_t row = 0; row < ROWS; row++)
        differences +=
            sg_prediction_of(votes + row * CLASSES, CLASSES).label != svm_predict(model, rows[row]);
    svm_free_and_destroy_model(&model);
    /* Where duels go round in a circle, libsvm takes the first class and we the least beaten. */
    assert_in_range(differences, 0, ROWS / 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_svm_agrees_with_libsvm)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
