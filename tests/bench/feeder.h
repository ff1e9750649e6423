/* siamgate, with the shipped model and default settings, and its peers behind feed.bpf.c. */
#pragma once

#include "tests/bench/feed.h"
#include "tests/support/test_kernel.h"

struct feeder {
    struct sg_test_kernel *siamgate;
    struct sg_live_model *model;
    struct feed_bpf *feed;
    struct bpf_object *xdp_filter;
    struct feed_frame *frames; /* FEED_FRAMES, for the caller to fill */
};

/* With empty tables, and no model until feeder_judge(). A failure here or below ends the program.
 */
struct feeder *feeder_new(void);
void feeder_free(struct feeder *feeder);
SG_DEFINE_AUTO(feeder)

/* Installs the model, and starts the policy. */
void feeder_judge(struct feeder *feeder);

/* Has xdp-filter drop this IPv4 source. */
void feeder_filter(struct feeder *feeder, const uint8_t address[4]);

/* Runs these frames through a subject. Gives the nanoseconds of this thread's CPU time. */
double feeder_run(const struct feeder *feeder, enum feed_subject subject, uint32_t first,
                  uint32_t count);

/* Lets the policy handle the waiting events, and gives the same. */
double feeder_drain(struct feeder *feeder);
