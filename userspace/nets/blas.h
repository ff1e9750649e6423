/* Matrix products on OpenBLAS, and the mark for loops that are compiled for several CPUs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* clang 14, which only lints and fuzzes, does not know these levels. */
#if defined(__x86_64__) && !defined(__clang__)
#define SG_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define SG_VECTORISED
#endif

enum sg_product_flags {
    SG_TRANSPOSE_A = 1,
    SG_TRANSPOSE_B = 2,
    SG_ACCUMULATE = 4,
};

/* Loads OpenBLAS, on one thread. Must have succeeded before the functions below are called. */
int sg_blas_load(void);

/* For the whole process. */
void sg_blas_set_threads(unsigned threads);

/* c = a b, or c += a b. After any transposing, a is m x k and b is k x n. All are row-major. */
void sg_product(unsigned flags, size_t m, size_t n, size_t k, const float *a, const float *b,
                float *c);
