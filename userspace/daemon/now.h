#pragma once

#include "base/clock.h"

/* The time on the data path's clock, which is bpf_ktime_get_coarse_ns(). */
static inline uint64_t sg_datapath_now(void)
{
    return sg_clock_ns(CLOCK_MONOTONIC_COARSE);
}
