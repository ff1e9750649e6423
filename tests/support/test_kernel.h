/*
 * The kernel's data path for test runs: loaded with a test clock, attached nowhere, and with the
 * policy on its events as in the daemon. It needs root.
 */
#pragma once

#include "cascade/policy.h"
#include "daemon/lists.h"
#include "datapath/kernel.h"

struct sg_test_kernel {
    struct sg_kernel *kernel;
    struct sg_tables *tables;
    struct sg_programs *programs;
    struct sg_lists lists;
    struct ring_buffer *ring;
    struct sg_policy *policy;                 /* set by the caller, if at all; freed with this */
    struct sg_event events[SG_CASCADE_BATCH]; /* the latest batch */
    size_t event_count;
};

/* Blocking is on. */
int sg_test_kernel_new(const struct sg_sizes *sizes, uint64_t seed, struct sg_test_kernel **out);
void sg_test_kernel_free(struct sg_test_kernel *test);
SG_DEFINE_AUTO(sg_test_kernel)

/* Loads one more pair of programs on its maps. */
int sg_test_kernel_load(const struct sg_test_kernel *test, struct sg_program_options options,
                        struct sg_programs **out);

/* Adds a prefix to a list, for good. */
int sg_test_kernel_list(struct sg_test_kernel *test, enum sg_list list, struct sg_prefix prefix);

/* Empties the ring buffer, into the policy if there is one. Gives the number of events. */
size_t sg_test_kernel_drain(struct sg_test_kernel *test);

/* Runs a program on a frame `repeat` times. Gives its last result, or a negative errno. */
int sg_test_run(const struct bpf_program *program, const void *frame, size_t size, int repeat);

/* Keeps this thread on the nth CPU that the process began with. False if there are fewer. */
bool sg_test_pin(int nth);

/* For sg_policy_new(). */
void sg_test_ignore_alert(void *context, const struct sg_alert *alert);
