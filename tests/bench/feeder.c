#include "tests/bench/feeder.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <glob.h>
#include <net/if.h>
#include <sched.h>
#include <sys/mman.h>
#include <tests/bench/feed.skel.h>

#include "base/clock.h"
#include "base/error.h"
#include "tests/bench/harness.h"

/* What `xdp-filter load` attaches by default, and its flag for a source address. */
#define XDP_FILTER_OBJECT "/usr/lib/*/bpf/xdpfilt_alw_all.o"
#define XDP_FILTER_SOURCE 1

static void require(bool done, const char *what)
{
    sg_bench_require(done ? 0 : sg_fail(errno, "cannot %s: %m", what));
}

static struct bpf_program *load_xdp_filter(struct feeder *feeder)
{
    struct bpf_map *map;
    glob_t found;

    errno = ENOENT;
    require(!glob(XDP_FILTER_OBJECT, 0, NULL, &found), "find xdp-filter's program");
    feeder->xdp_filter = bpf_object__open(found.gl_pathv[0]);
    globfree(&found);
    require(feeder->xdp_filter, "open xdp-filter's program");

    struct bpf_program *program = bpf_object__next_program(feeder->xdp_filter, NULL);

    for (map = NULL; (map = bpf_object__next_map(feeder->xdp_filter, map));)
        bpf_map__set_pin_path(map, NULL);
    /* Programs that jump to each other must agree on this. */
    bpf_program__set_flags(program, BPF_F_XDP_HAS_FRAGS);
    require(!bpf_object__load(feeder->xdp_filter), "load xdp-filter's program");
    return program;
}

static void enter(struct feeder *feeder, enum feed_subject subject,
                  const struct bpf_program *arriving, const struct bpf_program *leaving)
{
    for (__u32 way = 0; way < 2; way++)
        require(!bpf_map_update_elem(bpf_map__fd(feeder->feed->maps.subjects),
                                     &(__u32){2 * subject + way},
                                     &(int){bpf_program__fd(way ? leaving : arriving)}, BPF_ANY),
                "jump to a program");
}

static void load_feed(struct feeder *feeder)
{
    const struct sg_map_fds *fds = &feeder->siamgate->kernel->fds;
    struct feed_bpf *feed = feeder->feed = feed_bpf__open();

    require(feed, "open the feeder");
#define X(name, type, slots) bpf_map__reuse_fd(feed->maps.sg_##name, fds->name);
    SG_TABLES(X)
    SG_OTHER_MAPS(X)
#undef X
    require(!feed_bpf__load(feed), "load the feeder");
    feeder->frames = mmap(NULL, FEED_FRAMES * sizeof(struct feed_frame), PROT_READ | PROT_WRITE,
                          MAP_SHARED, bpf_map__fd(feed->maps.frames), 0);
    require(feeder->frames != MAP_FAILED, "map the frames");
}

/*
 * A repeated test run enters its program in the kernel's XDP dispatcher and removes it again, and
 * sleeps for each, unless the program is attached somewhere. So it gets the loopback device, which
 * is down, of a new and empty namespace.
 */
static void keep_dispatched(const struct bpf_program *program)
{
    require(!unshare(CLONE_NEWNET) &&
                !bpf_xdp_attach((int)if_nametoindex("lo"), bpf_program__fd(program), 0, NULL),
            "attach the feeder in a namespace of its own");
}

struct feeder *feeder_new(void)
{
    struct feeder *feeder = sg_alloc(1, sizeof(*feeder));
    struct sg_prefix router;

    libbpf_set_print(NULL);
    sg_bench_require(sg_test_kernel_new(&sg_default_sizes, 1, &feeder->siamgate));
    sg_bench_require(sg_live_model_open(NULL, &feeder->model));
    /* A gateway always protects some addresses, and pays for looking them up. */
    sg_bench_require(sg_prefix_parse("198.18.0.1", &router)
                         ?: sg_test_kernel_list(feeder->siamgate, SG_LIST_PROTECTED, router));
    feeder->siamgate->tables->control->test_clock_ns = SG_NS_PER_SECOND;
    load_feed(feeder);
    keep_dispatched(feeder->feed->progs.feed);

    const struct bpf_program *filter = load_xdp_filter(feeder);
    const struct feed_bpf *feed = feeder->feed;

    enter(feeder, FEED_EMPTY, feed->progs.empty, feed->progs.empty);
    enter(feeder, FEED_SIAMGATE, sg_programs_xdp(feeder->siamgate->programs), feed->progs.leave);
    enter(feeder, FEED_LRU, feed->progs.count_in_lru, feed->progs.count_in_lru);
    enter(feeder, FEED_XDP_FILTER, filter, filter);
    return feeder;
}

void feeder_free(struct feeder *feeder)
{
    munmap(feeder->frames, FEED_FRAMES * sizeof(struct feed_frame));
    feed_bpf__destroy(feeder->feed);
    bpf_object__close(feeder->xdp_filter);
    sg_test_kernel_free(feeder->siamgate);
    sg_live_model_free(feeder->model);
    free(feeder);
}

void feeder_judge(struct feeder *feeder)
{
    sg_test_kernel_drain(feeder->siamgate);
    feeder->siamgate->policy = sg_policy_new(feeder->siamgate->tables, feeder->model,
                                             &sg_default_policy, sg_test_ignore_alert, NULL);
}

void feeder_filter(struct feeder *feeder, const uint8_t address[4])
{
    int cpus = libbpf_num_possible_cpus();
    SG_AUTO(free) __u64 *flags = sg_alloc(cpus, sizeof(*flags));

    for (int cpu = 0; cpu < cpus; cpu++)
        flags[cpu] = XDP_FILTER_SOURCE;
    require(!bpf_map_update_elem(bpf_object__find_map_fd_by_name(feeder->xdp_filter, "filter_ipv4"),
                                 address, flags, BPF_ANY),
            "fill xdp-filter's list");
}

double feeder_run(const struct feeder *feeder, enum feed_subject subject, uint32_t first,
                  uint32_t count)
{
    struct feed_buffer buffer = {.next = first, .subject = subject};
    uint64_t started = sg_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int action = sg_test_run(feeder->feed->progs.feed, &buffer, sizeof(buffer), (int)count);

    sg_bench_require(action == FEED_FAILED ? sg_fail(EIO, "the feeder's jump failed") : action);
    return (double)(sg_clock_ns(CLOCK_THREAD_CPUTIME_ID) - started);
}

double feeder_drain(struct feeder *feeder)
{
    uint64_t started = sg_clock_ns(CLOCK_THREAD_CPUTIME_ID);

    sg_test_kernel_drain(feeder->siamgate);
    sg_policy_tick(feeder->siamgate->policy, feeder->siamgate->tables->control->test_clock_ns);
    return (double)(sg_clock_ns(CLOCK_THREAD_CPUTIME_ID) - started);
}
