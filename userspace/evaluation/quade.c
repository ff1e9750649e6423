/* After Conover, Practical Nonparametric Statistics, section 5.8. */
#include "evaluation/quade.h"

#include <errno.h>
#include <math.h>

#include "base/error.h"
#include "base/memory.h"

/* The continued fraction settles within about the square root of its larger parameter. */
#define FRACTION_TERMS 2000
/* Ranges that differ by less are equal but for rounding. */
#define TIE 1e-12

/* The regularised incomplete beta function, by the continued fraction of DLMF 8.17.22. */
static double incomplete_beta(double x, double a, double b)
{
    if (x <= 0)
        return 0;
    if (x > (a + 1) / (a + b + 2))
        return 1 - incomplete_beta(1 - x, b, a);

    double tail = 1;

    for (int term = FRACTION_TERMS; term > 0; term--) {
        double m = floor(term / 2.0);
        double top = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);

        tail = 1 + top * x / ((a + term - 1) * (a + term)) / tail;
    }
    return exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b)) / (a * tail);
}

/* P(F > value). With one degree above, it is also the two-sided tail of t, for value = t^2. */
static double f_tail(double value, double above, double below)
{
    return incomplete_beta(below / (below + above * value), below / 2, above / 2);
}

/* From 1, the smallest; ties share their mean rank. */
static double rank_of(const double *values, size_t count, size_t index)
{
    double rank = 0.5;

    for (size_t i = 0; i < count; i++)
        rank += fabs(values[i] - values[index]) < TIE ? 0.5 : values[i] < values[index];
    return rank;
}

static double range_of(const double *values, size_t count)
{
    double low = values[0], high = values[0];

    for (size_t i = 1; i < count; i++) {
        low = fmin(low, values[i]);
        high = fmax(high, values[i]);
    }
    return high - low;
}

static void correct_by_holm(struct sg_quade *test, size_t methods)
{
    double pairs[SG_QUADE_MAX_METHODS * SG_QUADE_MAX_METHODS / 2];
    size_t count = 0;

    for (size_t i = 0; i < methods; i++)
        for (size_t j = 0; j < i; j++)
            pairs[count++] = test->pair_p[i][j];
    for (size_t pair = 0; pair < count; pair++) {
        double remaining = 0;

        for (size_t other = 0; other < count; other++)
            remaining += pairs[other] >= pairs[pair];
        for (size_t i = 0; i < methods; i++)
            for (size_t j = 0; j < methods; j++)
                if (test->pair_p[i][j] >= pairs[pair])
                    test->holm_p[i][j] = fmax(test->holm_p[i][j], fmin(1, remaining * pairs[pair]));
    }
}

/* No difference is no evidence, even where there is no noise either. */
static double signal_to_noise(double signal, double noise)
{
    return signal > 0 ? signal / fmax(noise, 0) : 0;
}

int sg_quade_test(const double *scores, size_t blocks, size_t methods, struct sg_quade *out)
{
    if (blocks < 2 || blocks > SG_QUADE_MAX_BLOCKS || methods < 2 || methods > SG_QUADE_MAX_METHODS)
        return sg_fail(EINVAL,
                       "%zu methods in %zu blocks cannot be ranked; give 2 to %d methods and 2 to "
                       "%d blocks",
                       methods, blocks, SG_QUADE_MAX_METHODS, SG_QUADE_MAX_BLOCKS);

    SG_AUTO(free) double *ranges = sg_alloc(blocks, sizeof(*ranges));
    double sums[SG_QUADE_MAX_METHODS] = {0}, middle = (methods + 1) / 2.0, total = 0, between = 0;

    for (size_t block = 0; block < blocks; block++)
        ranges[block] = range_of(scores + block * methods, methods);
    for (size_t block = 0; block < blocks; block++) {
        double weight = rank_of(ranges, blocks, block);

        for (size_t i = 0; i < methods; i++) {
            double lead = weight * (rank_of(scores + block * methods, methods, i) - middle);

            sums[i] += lead;
            total += lead * lead;
        }
    }
    for (size_t i = 0; i < methods; i++)
        between += sums[i] * sums[i] / blocks;

    size_t degrees = (blocks - 1) * (methods - 1);
    double variance = 2 * blocks * (total - between) / degrees;

    *out = (struct sg_quade){.statistic = signal_to_noise((blocks - 1) * between, total - between),
                             .degrees = {methods - 1, degrees}};
    out->p = f_tail(out->statistic, methods - 1, degrees);
    for (size_t i = 0; i < methods; i++) {
        out->mean_rank[i] = middle - sums[i] / (blocks * (blocks + 1) / 2.0);
        for (size_t j = 0; j < methods; j++)
            out->pair_p[i][j] =
                f_tail(signal_to_noise(pow(sums[i] - sums[j], 2), variance), 1, degrees);
    }
    correct_by_holm(out, methods);
    return 0;
}
