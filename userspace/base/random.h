/* A seeded generator (SplitMix64) for training and tests. Not for secrets. */
#pragma once

#include <stdint.h>

struct sg_random {
    uint64_t state; /* any seed */
};

static inline uint64_t sg_random_next(struct sg_random *random)
{
    uint64_t x = random->state += 0x9e3779b97f4a7c15;

    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

/* Uniform in [0, bound). */
static inline uint64_t sg_random_below(struct sg_random *random, uint64_t bound)
{
    return (uint64_t)(((unsigned __int128)sg_random_next(random) * bound) >> 64);
}

/* Uniform in [0, 1). */
static inline double sg_random_unit(struct sg_random *random)
{
    return (double)(sg_random_next(random) >> 11) * 0x1p-53;
}

static inline void sg_random_shuffle(struct sg_random *random, uint32_t *items, uint64_t count)
{
    for (; count > 1; count--) {
        uint64_t other = sg_random_below(random, count);
        uint32_t last = items[count - 1];

        items[count - 1] = items[other];
        items[other] = last;
    }
}
