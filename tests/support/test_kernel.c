#include "test_kernel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sched.h>

#include "base/error.h"

static void hand_over(struct sg_test_kernel *test)
{
    if (test->policy && test->event_count)
        sg_policy_handle(test->policy, test->events, test->event_count);
}

static int take_event(void *context, void *event, size_t size)
{
    struct sg_test_kernel *test = context;

    if (test->event_count == SG_CASCADE_BATCH) {
        hand_over(test);
        test->event_count = 0;
    }
    test->events[test->event_count++] = *(const struct sg_event *)event;
    return size == sizeof(struct sg_event) ? 0 : -EPROTO;
}

int sg_test_kernel_load(const struct sg_test_kernel *test, struct sg_program_options options,
                        struct sg_programs **out)
{
    options.test_clock = true;
    return sg_programs_open(test->kernel, options, out) ?: sg_programs_load(*out);
}

int sg_test_kernel_new(const struct sg_sizes *sizes, uint64_t seed, struct sg_test_kernel **out)
{
    SG_AUTO(sg_test_kernel) struct sg_test_kernel *test = sg_alloc(1, sizeof(*test));
    int result = sg_kernel_create(sizes, &seed, &test->kernel)
                     ?: sg_test_kernel_load(test, (struct sg_program_options){0}, &test->programs);

    if (result)
        return result;
    test->tables = &test->kernel->tables;
    test->tables->control->blocking = true;
    result = sg_lists_open(test->kernel->fds.lists, test->tables->control, &test->lists);
    if (result)
        return result;
    test->ring = ring_buffer__new(test->kernel->fds.events, take_event, test, NULL);
    if (!test->ring)
        return sg_fail(errno, "cannot map the ring buffer: %m");
    *out = SG_TAKE(test);
    return 0;
}

void sg_test_kernel_free(struct sg_test_kernel *test)
{
    sg_policy_cleanup(&test->policy);
    ring_buffer__free(test->ring);
    sg_lists_cleanup(&test->lists);
    sg_programs_cleanup(&test->programs);
    sg_kernel_cleanup(&test->kernel);
    free(test);
}

int sg_test_kernel_list(struct sg_test_kernel *test, enum sg_list list, struct sg_prefix prefix)
{
    const struct sg_listings *held = &test->lists.held[list];
    struct sg_listings wanted = {0};

    for (size_t i = 0; i < held->count; i++)
        sg_listings_add(&wanted, held->items[i].prefix, 0);
    sg_listings_add(&wanted, prefix, 0);
    return sg_lists_set(&test->lists, list, &wanted, 0);
}

size_t sg_test_kernel_drain(struct sg_test_kernel *test)
{
    test->event_count = 0;

    int count = ring_buffer__consume(test->ring);

    hand_over(test);
    return count < 0 ? 0 : count;
}

int sg_test_run(const struct bpf_program *program, const void *frame, size_t size, int repeat)
{
    LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = frame, .data_size_in = size,
                .repeat = repeat);

    if (bpf_prog_test_run_opts(bpf_program__fd(program), &options))
        return sg_fail(errno, "the test run failed: %m");
    /* TC_ACT_UNSPEC is -1, which must not pass for a failure. */
    return (__u8)options.retval;
}

bool sg_test_pin(int nth)
{
    static cpu_set_t allowed;
    cpu_set_t one;

    if (!CPU_COUNT(&allowed))
        sched_getaffinity(0, sizeof(allowed), &allowed);
    CPU_ZERO(&one);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && !nth--)
            CPU_SET(cpu, &one);
    return !sched_setaffinity(0, sizeof(one), &one);
}

void sg_test_ignore_alert(void *context, const struct sg_alert *alert)
{
    (void)context;
    (void)alert;
}
