/* Makes a clock that never goes back out of a capture's times, which may. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* Queues and CPUs reorder packets by less than this. A larger step back is a new recording. */
#define SG_REPLAY_REORDER_NS SG_NS_PER_SECOND
/* Everything has expired after this, and the data path's ticks cannot wrap within it. */
#define SG_REPLAY_LONGEST_GAP_NS (SG_NS_PER_SECOND * 7 * 86400)
/* A longer silence is between recordings, and would flatten the timeline. */
#define SG_REPLAY_LONGEST_PAUSE_NS (SG_NS_PER_SECOND * 3600)

struct sg_replay_clock {
    uint64_t capture_ns; /* the latest time of the current recording */
    uint64_t gateway_ns; /* for the data path */
    uint64_t played_ns;  /* since the start, without the long pauses */
    uint64_t steps_back;
};

/* Whether a capture that starts at this time carries on from the last, like a rotated file. */
static inline bool sg_replay_clock_continues(const struct sg_replay_clock *clock, uint64_t time_ns)
{
    return time_ns >= clock->capture_ns ? time_ns - clock->capture_ns < SG_REPLAY_LONGEST_GAP_NS
                                        : clock->capture_ns - time_ns <= SG_REPLAY_REORDER_NS;
}

/* For a new gateway. Its clock is the capture's, kept clear of 0 and of overflow. */
static inline void sg_replay_clock_restart(struct sg_replay_clock *clock, uint64_t time_ns)
{
    clock->capture_ns = time_ns;
    clock->gateway_ns = time_ns % (1ULL << 62);
    if (clock->gateway_ns < SG_REPLAY_LONGEST_GAP_NS)
        clock->gateway_ns += SG_REPLAY_LONGEST_GAP_NS;
}

static inline void sg_replay_clock_advance(struct sg_replay_clock *clock, uint64_t time_ns)
{
    if (time_ns >= clock->capture_ns) {
        uint64_t gap_ns = time_ns - clock->capture_ns;

        clock->gateway_ns += gap_ns < SG_REPLAY_LONGEST_GAP_NS ? gap_ns : SG_REPLAY_LONGEST_GAP_NS;
        clock->played_ns += gap_ns < SG_REPLAY_LONGEST_PAUSE_NS ? gap_ns : 0;
        clock->capture_ns = time_ns;
    } else if (clock->capture_ns - time_ns > SG_REPLAY_REORDER_NS) {
        /* Holding the clock still instead would make a flood of all that follows. */
        clock->capture_ns = time_ns;
        clock->steps_back++;
    }
}
