#include "nets/int8_kernels.h"

#ifdef __x86_64__

#include <immintrin.h>
#include <string.h>

#define TILE_ROWS 4 /* that share each load of weights */
#define BLOCKS (SG_INT8_PANEL / SG_INT8_BLOCK)
#define HALVES 2 /* of a block, in AVX2's registers */

#define AVX2 __attribute__((target("avx2")))
#define VNNI __attribute__((target("avx512f,avx512vnni")))
/* Inlined with a constant number of rows and unrolled, a tile's arrays become registers. */
#define TILE static inline __attribute__((always_inline))
#define EACH(index, count)                                                                         \
    _Pragma("GCC unroll 4") for (size_t index = 0; (index) < (count); (index)++)

static inline int32_t quad_at(const uint8_t *inputs)
{
    int32_t quad;

    memcpy(&quad, inputs, sizeof(quad));
    return quad;
}

AVX2 TILE void avx2_span(const uint8_t *inputs, size_t rows, size_t depth, const __m256i *weights,
                         __m256i *sums)
{
    __m256i shorts[TILE_ROWS][HALVES] = {0};
    const uint8_t *starts[TILE_ROWS];

    EACH (row, rows) {
        starts[row] = inputs + row * depth;
        /* Or gcc keeps an offset for each quad of each row, on the stack. */
        __asm__("" : "+r"(starts[row]));
    }
#pragma GCC unroll 8
    for (size_t k = 0; k < SG_INT8_SPAN; k += SG_INT8_QUAD, weights += HALVES) {
        EACH (row, rows) {
            /* On Zen, only the float broadcast leaves the arithmetic units free. */
            __m256i quad = (__m256i)_mm256_broadcast_ss((const float *)(starts[row] + k));

            EACH (half, HALVES) {
                shorts[row][half] = _mm256_add_epi16(
                    shorts[row][half],
                    _mm256_maddubs_epi16(quad, _mm256_loadu_si256(weights + half)));
                /* Or gcc reorders the additions, and runs out of registers. */
                __asm__("" : "+x"(shorts[row][half]));
            }
        }
    }
    EACH (row, rows) {
        EACH (half, HALVES) {
            __m256i *sum = sums + row * BLOCKS * HALVES + half;
            __m256i widened = _mm256_madd_epi16(shorts[row][half], _mm256_set1_epi16(1));

            _mm256_storeu_si256(sum, _mm256_add_epi32(_mm256_loadu_si256(sum), widened));
        }
    }
}

AVX2 TILE void avx2_tile(const uint8_t *inputs, size_t rows, size_t depth, const int8_t *block,
                         int32_t *sums)
{
    for (size_t k = 0; k < depth; k += SG_INT8_SPAN)
        avx2_span(inputs + k, rows, depth, (const __m256i *)(block + k * SG_INT8_BLOCK),
                  (__m256i *)sums);
}

AVX2 static void avx2_multiply(const uint8_t *inputs, size_t count, size_t depth,
                               const int8_t *panel, int32_t *sums)
{
    memset(sums, 0, count * SG_INT8_PANEL * sizeof(*sums));
    for (size_t first = 0; first < SG_INT8_PANEL; first += SG_INT8_BLOCK) {
        const int8_t *block = panel + first * depth;
        size_t row = 0;

        for (; row + TILE_ROWS <= count; row += TILE_ROWS)
            avx2_tile(inputs + row * depth, TILE_ROWS, depth, block,
                      sums + row * SG_INT8_PANEL + first);
        for (; row < count; row++)
            avx2_tile(inputs + row * depth, 1, depth, block, sums + row * SG_INT8_PANEL + first);
    }
}

VNNI TILE void vnni_tile(const uint8_t *inputs, size_t rows, size_t depth, const int8_t *panel,
                         int32_t *sums)
{
    __m512i totals[TILE_ROWS][BLOCKS] = {0};

    for (size_t k = 0; k < depth; k += SG_INT8_QUAD) {
        EACH (row, rows) {
            __m512i quad = _mm512_set1_epi32(quad_at(inputs + row * depth + k));

            EACH (block, BLOCKS) {
                __m512i weights = _mm512_loadu_si512(panel + (block * depth + k) * SG_INT8_BLOCK);

                totals[row][block] = _mm512_dpbusd_epi32(totals[row][block], quad, weights);
            }
        }
    }
    EACH (row, rows) {
        EACH (block, BLOCKS)
            _mm512_storeu_si512(sums + row * SG_INT8_PANEL + block * SG_INT8_BLOCK,
                                totals[row][block]);
    }
}

VNNI static void vnni_multiply(const uint8_t *inputs, size_t count, size_t depth,
                               const int8_t *panel, int32_t *sums)
{
    size_t row = 0;

    for (; row + TILE_ROWS <= count; row += TILE_ROWS)
        vnni_tile(inputs + row * depth, TILE_ROWS, depth, panel, sums + row * SG_INT8_PANEL);
    for (; row < count; row++)
        vnni_tile(inputs + row * depth, 1, depth, panel, sums + row * SG_INT8_PANEL);
}

static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2");
}

static bool has_vnni(void)
{
    return __builtin_cpu_supports("avx512vnni");
}

const struct sg_int8_kernel sg_int8_kernels[] = {
    {"AVX-512 VNNI", has_vnni, vnni_multiply},
    {"AVX2", has_avx2, avx2_multiply},
    {0},
};

#else

const struct sg_int8_kernel sg_int8_kernels[] = {{0}};

#endif
