/*
 * OpenBLAS configures itself from the environment as it is loaded. Linked the usual way, it would
 * start a thread before main(), which keeps the daemon's capabilities and takes its signals.
 */
#include "nets/blas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/error.h"

#define LIBRARY "libopenblas.so.0"

static __typeof__(cblas_sgemm) *sgemm;
static __typeof__(cblas_sgemv) *sgemv;
static __typeof__(openblas_set_num_threads) *set_threads;

/* OpenBLAS goes by model number, and gives a CPU newer than itself kernels from 2004. */
static void choose_kernels(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
        setenv("OPENBLAS_CORETYPE", "SkylakeX", 0);
    else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        setenv("OPENBLAS_CORETYPE", "Haswell", 0);
#endif
}

static void load(void)
{
    choose_kernels();
    setenv("OPENBLAS_NUM_THREADS", "1", 1);

    void *library = dlopen(LIBRARY, RTLD_LAZY);

    if (!library)
        return;
    sgemm = dlsym(library, "cblas_sgemm");
    sgemv = dlsym(library, "cblas_sgemv");
    set_threads = dlsym(library, "openblas_set_num_threads");
}

int sg_blas_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    if (!sgemm || !sgemv || !set_threads)
        return sg_fail(ELIBACC, "cannot load " LIBRARY "; install the package libopenblas0");
    return 0;
}

void sg_blas_set_threads(unsigned threads)
{
    set_threads((int)threads);
}

void sg_product(unsigned flags, size_t m, size_t n, size_t k, const float *a, const float *b,
                float *c)
{
    bool turn_a = flags & SG_TRANSPOSE_A, turn_b = flags & SG_TRANSPOSE_B;
    float keep = flags & SG_ACCUMULATE ? 1 : 0;

    /* sgemm would copy all of b to multiply one row by it. */
    if (m == 1 && turn_b)
        sgemv(CblasRowMajor, CblasNoTrans, n, k, 1, b, k, a, 1, keep, c, 1);
    else
        sgemm(CblasRowMajor, turn_a ? CblasTrans : CblasNoTrans, turn_b ? CblasTrans : CblasNoTrans,
              m, n, k, 1, a, turn_a ? m : k, b, turn_b ? k : n, keep, c, n);
}
