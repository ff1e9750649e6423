/*
 * The C API is a table of functions that only ever grows. Calling its entries by number spares the
 * build and the linter a header that exists only once the peer is installed.
 */
#include "tests/bench/onnx.h"

#include <dlfcn.h>
#include <errno.h>

#include "base/error.h"
#include "tests/bench/harness.h"

#define PACKAGE "onnxruntime-cpp=1.24.2=*cpu"
#define API_VERSION 16

/* Places in struct OrtApi, and values of enumerations, from onnxruntime_c_api.h. */
enum entry {
    GET_ERROR_MESSAGE = 2,
    CREATE_ENV = 3,
    DISABLE_TELEMETRY_EVENTS = 6,
    CREATE_SESSION_FROM_ARRAY = 8,
    RUN = 9,
    CREATE_SESSION_OPTIONS = 10,
    SET_INTRA_OP_NUM_THREADS = 24,
    CREATE_TENSOR_WITH_DATA = 49,
    CREATE_CPU_MEMORY_INFO = 69,
    RELEASE_SESSION = 95,
    RELEASE_VALUE = 96,
};
enum {
    LOG_ERRORS = 3,
    ARENA_ALLOCATOR = 1,
    DEFAULT_MEMORY = 0,
    FLOAT_ELEMENTS = 1
};

struct sg_onnx {
    void *session;
    size_t inputs, outputs;
};

static void *const *api;
static void *environment, *options, *memory;

/* Calls an entry with these parameter types. It returns a status, which is NULL for success. */
#define CALL(entry, types, ...) require(((void *(*)types)api[entry])(__VA_ARGS__))

static void require(const void *status)
{
    const char *(*message)(const void *) = api[GET_ERROR_MESSAGE];

    if (status)
        sg_bench_require(sg_fail(EIO, "ONNX Runtime failed: %s", message(status)));
}

static void release(enum entry entry, void *object)
{
    ((void (*)(void *))api[entry])(object);
}

bool sg_onnx_available(const char *work)
{
    if (api)
        return true;

    SG_AUTO(free) char *prefix = sg_bench_conda(work, PACKAGE);

    if (!prefix)
        return false;

    SG_AUTO(free) char *path = sg_format("%s/lib/libonnxruntime.so", prefix);
    /* In a namespace of its own: it needs a newer C++ library than libxgboost has brought in. */
    void *library = dlmopen(LM_ID_NEWLM, path, RTLD_NOW);

    if (!library) {
        sg_bench_skip(work, dlerror());
        return false;
    }

    const struct {
        void *const *(*get_api)(uint32_t version);
    } * (*get_base)(void) = dlsym(library, "OrtGetApiBase");

    api = get_base()->get_api(API_VERSION);
    CALL(CREATE_ENV, (int, const char *, void **), LOG_ERRORS, "bench", &environment);
    CALL(DISABLE_TELEMETRY_EVENTS, (void *), environment);
    CALL(CREATE_SESSION_OPTIONS, (void **), &options);
    CALL(SET_INTRA_OP_NUM_THREADS, (void *, int), options, 1);
    CALL(CREATE_CPU_MEMORY_INFO, (int, int, void **), ARENA_ALLOCATOR, DEFAULT_MEMORY, &memory);
    return true;
}

struct sg_onnx *sg_onnx_new(const struct sg_net *net)
{
    SG_AUTO(sg_bytes) struct sg_bytes model = sg_onnx_export(net);
    struct sg_onnx *onnx = sg_alloc(1, sizeof(*onnx));

    onnx->inputs = sg_net_inputs(net);
    onnx->outputs = sg_net_outputs(net);
    CALL(CREATE_SESSION_FROM_ARRAY, (void *, void *, size_t, void *, void **), environment,
         model.data, model.size, options, &onnx->session);
    return onnx;
}

void sg_onnx_free(struct sg_onnx *onnx)
{
    release(RELEASE_SESSION, onnx->session);
    free(onnx);
}

/* Wraps the values without copying them. */
static void *tensor(const float *values, size_t count, size_t width)
{
    int64_t shape[] = {(int64_t)count, (int64_t)width};
    void *value;

    CALL(CREATE_TENSOR_WITH_DATA, (void *, const void *, size_t, int64_t *, size_t, int, void **),
         memory, values, count * width * sizeof(*values), shape, SG_COUNT(shape), FLOAT_ELEMENTS,
         &value);
    return value;
}

void sg_onnx_run(struct sg_onnx *onnx, const float *rows, size_t count, float *outputs)
{
    void *input = tensor(rows, count, onnx->inputs),
         *output = tensor(outputs, count, onnx->outputs);
    const char *input_name = "rows", *output_name = "outputs";

    CALL(RUN, (void *, void *, const char **, void **, size_t, const char **, size_t, void **),
         onnx->session, NULL, &input_name, &input, 1, &output_name, 1, &output);
    release(RELEASE_VALUE, input);
    release(RELEASE_VALUE, output);
}
