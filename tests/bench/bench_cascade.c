/*
 * The daemon's whole cascade with the shipped model, on the events that the public captures raise.
 * The peer is the same code with its nets on ONNX Runtime and m-XGBoost on libxgboost 3: the linker
 * passes those three calls through this file.
 */
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <xgboost/c_api.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/random.h"
#include "capture/reader.h"
#include "cascade/cascade.h"
#include "cascade/policy.h"
#include "datapath/local.h"
#include "tests/bench/harness.h"
#include "tests/bench/onnx.h"

#define WORK "the daemon's whole cascade"
#define XGBOOST_PACKAGE "libxgboost=3.4.2=cpu*"
#define EVENTS (32 * SG_CASCADE_BATCH) /* a fair sample of all; a ring buffer holds as many */
#define PEER(function) ((__typeof__(&(function)))dlsym(xgboost, #function))

static struct sg_live_model *model;
static struct sg_event events[EVENTS];
static size_t raised;

static bool on_peer;
static struct sg_onnx *twin, *dnn;
static void *xgboost;
static BoosterHandle namer;
static __typeof__(XGBoosterPredictFromDense) *predict;

#define WRAPPED(function) __typeof__(function) __real_##function, __wrap_##function
WRAPPED(sg_net_run);
WRAPPED(sg_siamese_distances);
WRAPPED(sg_boost_predict);

void __wrap_sg_net_run(struct sg_net *net, const float *rows, size_t count, float *outputs)
{
    if (on_peer)
        sg_onnx_run(dnn, rows, count, outputs);
    else
        __real_sg_net_run(net, rows, count, outputs);
}

void __wrap_sg_siamese_distances(struct sg_siamese *siamese, const float *rows, size_t count,
                                 float *distances)
{
    static float *embeddings;

    if (!on_peer) {
        __real_sg_siamese_distances(siamese, rows, count, distances);
        return;
    }
    if (!embeddings)
        embeddings =
            sg_alloc(SG_CASCADE_BATCH * sg_net_outputs(sg_siamese_twin(siamese)), sizeof(float));
    sg_onnx_run(twin, rows, count, embeddings);
    sg_siamese_nearest(siamese, embeddings, count, distances);
}

static void require_peer(int result)
{
    sg_bench_require(result ? sg_fail(EIO, "libxgboost: %s", PEER(XGBGetLastError)()) : 0);
}

/* In place, which is libxgboost's fastest way. */
int __wrap_sg_boost_predict(struct sg_boost *boost, const float *rows, size_t count,
                            float *probabilities)
{
    const bst_ulong *shape;
    bst_ulong dimensions;
    const float *values;
    char array[128];

    if (!on_peer)
        return __real_sg_boost_predict(boost, rows, count, probabilities);
    snprintf(array, sizeof(array),
             "{\"data\":[%zu,true],\"shape\":[%zu,%d],\"typestr\":\"<f4\",\"version\":3}",
             (size_t)rows, count, SG_FEATURE_COUNT);
    require_peer(predict(namer, array,
                         "{\"type\":0,\"training\":false,\"iteration_begin\":0,\"iteration_end\":0,"
                         "\"strict_shape\":true,\"missing\":NaN}",
                         NULL, &shape, &dimensions, &values));
    for (size_t i = 0; i < count * shape[1]; i++)
        probabilities[i] = values[i];
    return 0;
}

static bool load_peer(void)
{
    SG_AUTO(free) char *prefix = sg_bench_conda(WORK, XGBOOST_PACKAGE);
    SG_AUTO(sg_bytes) struct sg_bytes json = {0};

    if (!prefix || !sg_onnx_available(WORK))
        return false;

    SG_AUTO(free) char *path = sg_format("%s/lib/libxgboost.so", prefix);

    /* In a namespace of its own, apart from Debian's library of the same name. */
    xgboost = dlmopen(LM_ID_NEWLM, path, RTLD_NOW);
    sg_bench_require(xgboost ? sg_boost_to_json(model->namer, &json)
                             : sg_fail(ENOENT, "%s", dlerror()));
    require_peer(PEER(XGBoosterCreate)(NULL, 0, &namer));
    require_peer(PEER(XGBoosterLoadModelFromBuffer)(namer, json.data, json.size));
    require_peer(PEER(XGBoosterSetParam)(namer, "nthread", "1"));
    predict = PEER(XGBoosterPredictFromDense);
    twin = sg_onnx_new(sg_siamese_twin(model->siamese));
    dnn = sg_onnx_new(model->dnn);
    return true;
}

/* Keeps each event with the same chance, in random order. */
static void sample(void *random, const struct sg_event *event)
{
    size_t place = sg_random_below(random, ++raised);

    if (raised <= EVENTS)
        events[raised - 1] = events[place];
    if (place < EVENTS)
        events[place] = *event;
}

/* The policy only sets the data path up. It handles no event, so that no attack is cut short. */
static void raise_events(const char *path, struct sg_random *random)
{
    SG_AUTO(sg_local) struct sg_local *local = sg_local_new(&sg_default_sizes, 1, sample, random);
    SG_AUTO(sg_policy)
    struct sg_policy *policy =
        sg_policy_new(sg_local_tables(local), model, &sg_default_policy, NULL, NULL);
    SG_AUTO(sg_capture) struct sg_capture *capture = NULL;
    struct sg_capture_packet captured;
    struct sg_packet packet;

    sg_bench_require(sg_capture_open(path, &capture));
    while (sg_capture_next(capture, &captured) > 0) {
        sg_local_parse(&captured.frame, &packet);
        if (sg_local_is_answer(local, &packet, captured.time_ns))
            sg_local_leave(local, &packet, captured.time_ns);
        else
            sg_local_arrive(local, &packet, captured.time_ns);
    }
}

struct side {
    bool peer;
    size_t batch;
    struct sg_verdict verdicts[EVENTS];
};

static double measure(void *context)
{
    struct side *side = context;
    uint64_t start = sg_clock_ns(CLOCK_THREAD_CPUTIME_ID);

    on_peer = side->peer;
    for (size_t first = 0; first < EVENTS; first += side->batch)
        sg_cascade_judge(model, SG_STAGE_DNN, events + first, side->batch, side->verdicts + first);
    return EVENTS * 1e6 / (double)(sg_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start);
}

static void compare(size_t batch)
{
    static struct side ours, peer = {.peer = true};
    size_t same = 0, attacks = 0;

    ours.batch = peer.batch = batch;
    measure(&ours);
    measure(&peer);
    for (size_t i = 0; i < EVENTS; i++) {
        same += ours.verdicts[i].class == peer.verdicts[i].class;
        attacks += ours.verdicts[i].class != SG_BENIGN;
    }
    if (same < EVENTS - EVENTS / 1000)
        sg_bench_require(sg_fail(EDOM, "only %zu of %d verdicts equal the peer's", same, EVENTS));

    SG_AUTO(free)
    char *work = sg_format(WORK ", batches of %zu, %zu%% attacks", batch, 100 * attacks / EVENTS);

    sg_bench_run(&(struct sg_bench_row){work,
                                        "thousand events a second",
                                        {NULL, measure, &ours},
                                        {"libxgboost 3.4 and ONNX Runtime", measure, &peer},
                                        .higher_is_better = true,
                                        .target = 2});
}

int main(void)
{
    SG_AUTO(free) char *pattern = sg_format("%s/captures/*/*.pcap*", getenv("DATA"));
    struct sg_random random = {1};
    glob_t captures = {0};

    sg_bench_require(sg_live_model_open(NULL, &model));
    glob(pattern, 0, NULL, &captures);
    for (size_t i = 0; i < captures.gl_pathc; i++)
        raise_events(captures.gl_pathv[i], &random);
    globfree(&captures);
    if (raised < EVENTS)
        sg_bench_skip(WORK, "the data folder has too few captures");
    else if (load_peer())
        for (size_t batch = 1; batch <= SG_CASCADE_BATCH; batch *= 16)
            compare(batch);
    return 0;
}
