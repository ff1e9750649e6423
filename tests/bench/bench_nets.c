/*
 * The paper-size DNN and Siamese net against ONNX Runtime. They are trained on a fifth of KDDTrain+
 * and run on the rows of KDDTest+, whose labels play no part. Our time includes softmax, the
 * distances and the reruns of close calls; the peer's is the net's alone.
 */
#include "base/clock.h"
#include "methods/net_method.h"
#include "tables/table.h"
#include "tests/bench/harness.h"
#include "tests/bench/onnx.h"

#define WORK "paper-size nets"
#define CLASSES 2
#define BATCH 256
#define ROUND_ROWS 4096

struct subject {
    const char *name;
    struct sg_net *net;
    struct sg_siamese *siamese; /* of which `net` is the twin, or NULL */
    struct sg_onnx *peer;
    const struct sg_dataset *rows;
    size_t batch, next;
    float outputs[BATCH * SG_PAPER_EMBEDDING];
};

static void run_ours(struct subject *subject, const float *rows, size_t count)
{
    if (subject->siamese)
        sg_siamese_distances(subject->siamese, rows, count, subject->outputs);
    else
        sg_classifier_predict(subject->net, rows, count, subject->outputs);
}

static void run_peer(struct subject *subject, const float *rows, size_t count)
{
    sg_onnx_run(subject->peer, rows, count, subject->outputs);
}

/* Each round goes on through the table, in the thread's own CPU time. */
static double time_rows(struct subject *subject,
                        void (*run)(struct subject *, const float *, size_t))
{
    uint64_t start = sg_clock_ns(CLOCK_THREAD_CPUTIME_ID);

    for (size_t done = 0; done < ROUND_ROWS; done += subject->batch) {
        subject->next = (subject->next + subject->batch) % (subject->rows->rows - BATCH);
        run(subject, sg_dataset_row(subject->rows, subject->next), subject->batch);
    }
    return (double)(sg_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / 1000 / ROUND_ROWS;
}

static double time_ours(void *subject)
{
    return time_rows(subject, run_ours);
}

static double time_peer(void *subject)
{
    return time_rows(subject, run_peer);
}

static double agreement(void *context)
{
    struct subject *subject = context;
    const float *outputs = subject->outputs;
    size_t same = 0;

    for (size_t row = 0; row < subject->rows->rows; row++) {
        float peers[CLASSES];

        run_peer(subject, sg_dataset_row(subject->rows, row), 1);
        peers[0] = outputs[0];
        peers[1] = outputs[1];
        if (subject->siamese)
            sg_siamese_nearest(subject->siamese, outputs, 1, peers);
        run_ours(subject, sg_dataset_row(subject->rows, row), 1);
        same += (peers[0] < peers[1]) == (outputs[0] < outputs[1]);
    }
    return 100.0 * (double)same / (double)subject->rows->rows;
}

static void compare(struct subject *subject)
{
    SG_AUTO(sg_onnx) struct sg_onnx *peer = subject->peer = sg_onnx_new(subject->net);
    SG_AUTO(free)
    char *verdicts = sg_format("%s, verdicts that equal ONNX Runtime's", subject->name);

    sg_net_use_int8(subject->net, true);
    for (subject->batch = 1; subject->batch <= BATCH; subject->batch *= BATCH) {
        SG_AUTO(free) char *work = sg_format("%s, batches of %zu", subject->name, subject->batch);

        sg_bench_run(&(struct sg_bench_row){work,
                                            "us a row",
                                            {NULL, time_ours, subject},
                                            {"ONNX Runtime fp32", time_peer, subject},
                                            .target = 2});
    }
    sg_bench_report(&(struct sg_bench_row){verdicts, "%", .higher_is_better = true, .target = 99.9},
                    &(double){agreement(subject)}, NULL, 1);
}

static void encode(const struct sg_encoder *encoder, const struct sg_schema *schema,
                   struct sg_dataset *data)
{
    sg_encoder_recode(encoder, schema, data);

    float *encoded = sg_encoder_apply(encoder, data);

    free(data->x);
    data->x = encoded;
}

int main(void)
{
    SG_AUTO(free)
    char *train_path = sg_format("%s/tables/nsl-kdd/KDDTrain+_20Percent.txt.xz", getenv("DATA"));
    SG_AUTO(free) char *test_path = sg_format("%s/tables/nsl-kdd/KDDTest+.txt.xz", getenv("DATA"));
    SG_AUTO(sg_table) struct sg_table train = {0}, test = {0};

    if (access(train_path, R_OK) || access(test_path, R_OK)) {
        sg_bench_skip(WORK, "the data folder has no NSL-KDD");
        return 0;
    }
    if (!sg_onnx_available(WORK))
        return 0;
    sg_bench_require(sg_table_read(train_path, &(struct sg_table_options){.binary = true}, &train));

    SG_AUTO(sg_encoder)
    struct sg_encoder encoder = sg_encoder_fit(&train.data, &train.schema, SG_ENCODING_SCALED);

    sg_bench_require(sg_table_read(test_path, &(struct sg_table_options){.binary = true}, &test));
    encode(&encoder, &train.schema, &train.data);
    encode(&encoder, &test.schema, &test.data);

    const struct sg_samples samples = sg_method_samples(&train.data);
    const struct sg_schedule schedule = {.epochs = 2, .anneal = true};
    SG_AUTO(sg_siamese) struct sg_siamese *siamese = NULL;
    SG_AUTO(sg_net) struct sg_net *dnn = NULL;

    sg_bench_require(sg_classifier_new(samples.width, &sg_paper_dnn, CLASSES, 1, &dnn));
    sg_bench_require(sg_classifier_train(dnn, &samples, &schedule));
    compare(&(struct subject){"paper-size DNN", dnn, .rows = &test.data});
    sg_bench_require(
        sg_siamese_new(samples.width, &sg_paper_twin, SG_PAPER_EMBEDDING, 1, &siamese));
    sg_bench_require(sg_siamese_train(siamese, &samples, &schedule, 32));
    compare(&(struct subject){"paper-size Siamese net", sg_siamese_twin(siamese), siamese,
                              .rows = &test.data});
    return 0;
}
