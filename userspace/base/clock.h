#pragma once

#include <stdint.h>
#include <time.h>

#define SG_NS_PER_SECOND 1000000000ULL

/* The given clock, in nanoseconds. */
static inline uint64_t sg_clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SG_NS_PER_SECOND + (uint64_t)now.tv_nsec;
}
