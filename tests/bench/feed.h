/* The frames that feed.bpf.c hands to the program under test, one after another. */
#pragma once

#include <linux/types.h>

/* 128 MB, so that no row's packets stay in a cache, or repeat often enough to be predicted. */
#define FEED_FRAMES (1 << 20)
#define FEED_WORDS 14
/* No XDP action, since xdp-filter uses XDP_ABORTED for what it cannot parse. */
#define FEED_FAILED 99

struct feed_frame {
    __u64 headers[FEED_WORDS];
    __u64 time_ns; /* 0 leaves the clock as it is */
    __u64 leaving;
};

/* The test run's one buffer. It lasts from one repetition to the next. */
struct feed_buffer {
    __u64 headers[FEED_WORDS];
    __u32 next; /* in the frames */
    __u32 subject;
};

/* Each has two programs: for arriving frames, and then for leaving ones. */
enum feed_subject {
    FEED_EMPTY,
    FEED_SIAMGATE,
    FEED_LRU,
    FEED_XDP_FILTER,
    FEED_SUBJECTS
};
