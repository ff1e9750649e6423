/* Time in the tables: 32 bits of ticks of 2^20 ns, about a millisecond. It wraps every 52 days. */
#pragma once

#include "bpf/portable.h"

#define SG_TICK_SHIFT 20
#define SG_SECONDS(seconds) ((__u32)((seconds)*1000000000ULL >> SG_TICK_SHIFT))

/* Half-lives, as shifts of a tick. */
#define SG_HALF_BURST 6     /* 67 ms */
#define SG_HALF_SECOND 10   /* 1.07 s */
#define SG_HALF_MINUTE 16   /* 69 s */
#define SG_HALF_SESSIONS 20 /* 18 minutes */
#define SG_HALF_HOURS 23    /* 2.4 hours */

SG_INLINE __u32 sg_ticks(__u64 ns)
{
    return (__u32)(ns >> SG_TICK_SHIFT);
}

/*
 * A deadline is never set more than `longest` ahead, so one that seems further off is an old one
 * that the clock has wrapped around to. 0 is no deadline.
 */
SG_INLINE bool sg_pending(__u32 deadline, __u32 now, __u32 longest)
{
    return deadline && deadline - now <= longest + SG_SECONDS(1);
}

/* How often a count has halved since `then`. CPUs and captures both step back, so either way. */
SG_INLINE __u32 sg_halvings(__u32 then, __u32 now, __u32 half_life)
{
    __u32 start = ~0U << half_life;

    return sg_min(sg_distance(now & start, then & start) >> half_life, 31);
}
