/* An epoch of the paper's DNN against PyTorch, on all the cores allowed, with random rows. */
#include <math.h>
#include <sched.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/random.h"
#include "methods/net_method.h"
#include "tests/bench/harness.h"

#define PACKAGE "pytorch=2.14.1=cpu_mkl*"
#define ROWS 25600 /* a fifth of KDDTrain+ */
#define FEATURES 41
#define BATCH 256

struct lesson {
    float rows[ROWS * FEATURES];
    uint32_t labels[ROWS];
    unsigned threads;
};

static double time_ours(void *context)
{
    const struct lesson *lesson = context;
    const struct sg_samples samples = {lesson->rows, ROWS, FEATURES, lesson->labels, 2, NULL};
    SG_AUTO(sg_net) struct sg_net *net = NULL;

    sg_bench_require(sg_classifier_new(FEATURES, &sg_paper_dnn, 2, 1, &net));

    uint64_t start = sg_clock_ns(CLOCK_MONOTONIC);

    sg_bench_require(sg_classifier_train(
        net, &samples, &(struct sg_schedule){1, BATCH, .threads = lesson->threads}));
    return (double)(sg_clock_ns(CLOCK_MONOTONIC) - start) / SG_NS_PER_SECOND;
}

static double time_peer(void *context)
{
    const struct lesson *lesson = context;
    SG_AUTO(free)
    char *command = sg_format("\"$PEER_PREFIX/bin/python\" tests/bench/torch_epoch.py %d %d %d %u",
                              ROWS, FEATURES, BATCH, lesson->threads);
    FILE *output = popen(command, "r");
    char line[64];
    bool answered = output && fgets(line, sizeof(line), output);

    if ((output && pclose(output)) || !answered) {
        sg_error_set("PyTorch failed; see its message above");
        return NAN;
    }
    return strtod(line, NULL);
}

int main(void)
{
    static struct lesson lesson;
    struct sg_random random = {1};
    cpu_set_t cores;

    lesson.threads = sched_getaffinity(0, sizeof(cores), &cores) ? 1 : CPU_COUNT(&cores);

    SG_AUTO(free)
    char *work = sg_format("an epoch of the paper's DNN, %d rows, cores: %u", ROWS, lesson.threads);
    SG_AUTO(free) char *prefix = sg_bench_conda(work, PACKAGE);

    if (!prefix)
        return 0;
    setenv("PEER_PREFIX", prefix, 1);
    for (size_t i = 0; i < SG_COUNT(lesson.rows); i++)
        lesson.rows[i] = (float)sg_random_unit(&random);
    for (size_t row = 0; row < ROWS; row++)
        lesson.labels[row] = lesson.rows[row * FEATURES] > 0.5f;
    sg_bench_run(&(struct sg_bench_row){work,
                                        "s",
                                        {NULL, time_ours, &lesson},
                                        {"PyTorch", time_peer, &lesson},
                                        .target = 1,
                                        .rounds = 5,
                                        .cold = true});
    return 0;
}
