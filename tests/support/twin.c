#include "twin.h"

#include <bpf/bpf.h>
#include <linux/if_ether.h>
#include <netinet/ip_icmp.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"

#define SEED 7
/* Small, so that tests fill them, and clear and compare them quickly. */
#define SLOTS 4096
#define START_NS (1000 * SG_NS_PER_SECOND)
#define TC_UNSPEC 0xff

#define REQUIRE(condition, what)                                                                   \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("%s, packet %zu: %s", sg_twin.scene, sg_twin.packets, what);                  \
    } while (0)

struct sg_twin sg_twin;

static const struct sg_sizes sizes = {
#define X(name, type, slots) .name = SLOTS,
    SG_TABLES(X)
#undef X
};

static void take_event(void *context, const struct sg_event *event)
{
    (void)context;
    sg_twin.event = *event;
    sg_twin.events++;
}

static void take_alert(void *count, const struct sg_alert *alert)
{
    ++*(size_t *)count;
    sg_twin.alert = *alert;
}

int sg_twin_open(void **state)
{
    (void)state;
    if (geteuid()) {
        print_message("ok - the kernel's side # SKIP needs root\n");
        return 0;
    }
    /* Each CPU draws its own samples, and the host has one. */
    sg_test_pin(0);
    if (sg_test_kernel_new(&sizes, SEED, &sg_twin.kernel) ||
        sg_test_kernel_load(sg_twin.kernel, (struct sg_program_options){.raw_ip = true},
                            &sg_twin.raw_programs))
        fail_msg("%s", sg_error_message());
    return 0;
}

static void release(void)
{
    for (int side = 0; side < 2; side++)
        sg_policy_cleanup(&sg_twin.policies[side]);
    sg_local_cleanup(&sg_twin.local);
    sg_live_model_cleanup(&sg_twin.model);
    if (sg_twin.kernel)
        sg_twin.kernel->policy = NULL;
}

int sg_twin_close(void **state)
{
    (void)state;
    release();
    sg_programs_cleanup(&sg_twin.raw_programs);
    sg_test_kernel_cleanup(&sg_twin.kernel);
    return 0;
}

static void reset_kernel(struct sg_test_kernel *test)
{
    SG_AUTO(free) struct sg_cpu *cpus = sg_alloc(libbpf_num_possible_cpus(), sizeof(*cpus));

    sg_test_kernel_drain(test);
    for (enum sg_list list = 0; list < SG_LIST_COUNT; list++)
        assert_int_equal(sg_lists_set(&test->lists, list, &(struct sg_listings){0}, NULL), 0);
    assert_int_equal(bpf_map_update_elem(test->kernel->fds.cpus, &(__u32){0}, cpus, BPF_ANY), 0);
#define X(name, type, slots) memset(test->tables->name, 0, SLOTS * sizeof(type));
    SG_TABLES(X)
#undef X
    memset(test->tables->forests, 0, 2 * sizeof(*test->tables->forests));
    sg_tables_init(test->tables, &sizes, &(uint64_t){SEED});
}

int sg_twin_reset(void **state)
{
    (void)state;
    release();
    sg_twin = (struct sg_twin){.local = sg_local_new(&sizes, SEED, take_event, NULL),
                               .kernel = sg_twin.kernel,
                               .raw_programs = sg_twin.raw_programs,
                               .now_ns = START_NS,
                               .scene = "this test"};
    sg_twin.tables[0] = sg_local_tables(sg_twin.local);
    if (sg_twin.kernel) {
        reset_kernel(sg_twin.kernel);
        sg_twin.tables[1] = sg_twin.kernel->tables;
    }
    SG_ON_BOTH (tables)
        tables->control->blocking = true;
    REQUIRE(!sg_live_model_open(NULL, &sg_twin.model), sg_error_message());
    return 0;
}

void sg_twin_judge(const struct sg_policy_settings *settings)
{
    for (int side = 0; sg_twin.tables[side]; side++)
        sg_twin.policies[side] =
            sg_policy_new(sg_twin.tables[side], sg_twin.model, settings ?: &sg_default_policy,
                          take_alert, &sg_twin.alerts[side]);
    if (sg_twin.kernel)
        sg_twin.kernel->policy = sg_twin.policies[1];
}

void sg_twin_wait(double seconds)
{
    sg_twin.now_ns += (int64_t)(seconds * SG_NS_PER_SECOND);
    for (int side = 0; side < 2 && sg_twin.policies[side]; side++)
        sg_policy_tick(sg_twin.policies[side], sg_twin.now_ns);
}

struct sg_prefix sg_twin_prefix(const char *text)
{
    struct sg_prefix prefix;

    assert_int_equal(sg_prefix_parse(text, &prefix), 0);
    return prefix;
}

void sg_twin_list(enum sg_list list, const char *text)
{
    struct sg_prefix prefix = sg_twin_prefix(text);

    sg_local_list(sg_twin.local, list, &prefix);
    if (sg_twin.kernel)
        assert_int_equal(sg_test_kernel_list(sg_twin.kernel, list, prefix), 0);
}

void sg_twin_block(const char *address, uint8_t flags, double seconds)
{
    struct sg_block block = {.address = sg_twin_prefix(address).address,
                             .since_ns = sg_twin.now_ns,
                             .expires_ns = sg_twin.now_ns + (uint64_t)(seconds * SG_NS_PER_SECOND),
                             .protocol = flags & SG_BLOCK_SERVICE ? SG_TCP : 0,
                             .port = flags & SG_BLOCK_SERVICE ? 22 : 0,
                             .flags = flags};

    SG_ON_BOTH (tables)
        sg_tables_block(tables, &block);
}

static void run_in_kernel(const struct sg_frame *frame, bool leaving, bool dropped, size_t events)
{
    struct sg_test_kernel *test = sg_twin.kernel;
    const struct sg_programs *programs =
        frame->kind == SG_FRAME_IP ? sg_twin.raw_programs : test->programs;
    struct sg_stats stats;

    test->tables->control->test_clock_ns = sg_twin.now_ns;

    int action = sg_test_run(leaving ? sg_programs_tc(programs) : sg_programs_xdp(programs),
                             frame->data, frame->captured, 1);

    REQUIRE(action >= 0 && !sg_kernel_stats(test->kernel, &stats), sg_error_message());
    REQUIRE(action == (leaving ? TC_UNSPEC : dropped ? XDP_DROP : XDP_PASS), "the action differs");
    REQUIRE(!memcmp(&stats, &sg_twin.tables[0]->cpus->stats, sizeof(stats)),
            "the reason or a counter differs");
    REQUIRE(sg_test_kernel_drain(test) == events, "the number of events differs");
    REQUIRE(!events || !memcmp(test->events, &sg_twin.event, sizeof(sg_twin.event)),
            "the event's features or margin differ");
    REQUIRE(sg_twin.alerts[0] == sg_twin.alerts[1], "the number of alerts differs");
}

enum sg_reason sg_twin_frame(struct sg_frame frame, bool leaving)
{
    const __u64 *dropped = &sg_twin.tables[0]->cpus->stats.counters[SG_COUNT_DROPPED];
    uint64_t dropped_before = *dropped, events_before = sg_twin.events;
    enum sg_reason reason = SG_PASS_CLEAN;
    uint8_t bytes[ETH_FRAME_LEN] = {0};
    struct sg_packet packet;

    /* A test run refuses shorter frames, and splits longer ones. Both sides get the same bytes. */
    frame.data = memcpy(bytes, frame.data, sg_min(frame.captured, sizeof(bytes)));
    frame.captured = frame.length =
        sg_max(sg_min(frame.captured, sizeof(bytes)), leaving ? ETH_ZLEN : ETH_HLEN);
    sg_twin.packets++;
    sg_local_parse(&frame, &packet);
    if (leaving)
        sg_local_leave(sg_twin.local, &packet, sg_twin.now_ns);
    else
        reason = sg_local_arrive(sg_twin.local, &packet, sg_twin.now_ns);
    if (sg_twin.policies[0] && sg_twin.events > events_before)
        sg_policy_handle(sg_twin.policies[0], &sg_twin.event, 1);
    if (sg_twin.kernel)
        run_in_kernel(&frame, leaving, *dropped > dropped_before, sg_twin.events - events_before);
    return reason;
}

static struct sg_frame frame_of(const struct sg_day_packet *packet, uint8_t *bytes)
{
    uint32_t size = sg_day_headers(packet, bytes);

    return (struct sg_frame){SG_FRAME_ETHERNET, bytes, size, size};
}

enum sg_reason sg_twin_in(struct sg_day_packet packet)
{
    return sg_twin_frame(frame_of(&packet, (uint8_t[SG_DAY_MAX_HEADERS]){0}), false);
}

void sg_twin_out(struct sg_day_packet packet)
{
    sg_twin_frame(frame_of(&packet, (uint8_t[SG_DAY_MAX_HEADERS]){0}), true);
}

void sg_twin_compare_tables(void)
{
    if (!sg_twin.kernel)
        return;
#define X(name, type, slots)                                                                       \
    REQUIRE(!memcmp((void *)sg_twin.tables[0]->name, (void *)sg_twin.tables[1]->name,              \
                    SLOTS * sizeof(type)),                                                         \
            "the table of " #name " differs");
    SG_TABLES(X)
#undef X
}

static struct sg_day_address address_of(const char *text)
{
    struct sg_address parsed = sg_twin_prefix(text).address;
    struct sg_day_address address = {.is_ipv6 = !sg_address_is_ipv4(&parsed)};

    memcpy(address.bytes, parsed.bytes + (address.is_ipv6 ? 0 : 12), address.is_ipv6 ? 16 : 4);
    return address;
}

struct sg_day_packet sg_twin_packet(uint8_t protocol, const char *from, const char *to,
                                    uint16_t port)
{
    static uint32_t made;

    made++;
    return (struct sg_day_packet){.from = address_of(from),
                                  .to = address_of(to),
                                  .protocol = protocol,
                                  .flags = protocol == IPPROTO_ICMP ? ICMP_ECHO : SG_SYN,
                                  .from_port = 32768 + made * 7919 % 28229,
                                  .to_port = port,
                                  .payload = protocol == IPPROTO_TCP ? 0 : 56,
                                  .sequence = made * 0x9e3779b9,
                                  .acknowledged = made * 0x85ebca6b};
}

struct sg_key sg_twin_key(struct sg_day_packet packet)
{
    struct sg_frame frame = frame_of(&packet, (uint8_t[SG_DAY_MAX_HEADERS]){0});
    struct sg_packet parsed;

    sg_local_parse(&frame, &parsed);
    return parsed.key;
}

struct sg_day_packet sg_twin_connect(const char *from, const char *to, uint16_t port)
{
    struct sg_day_packet ours = sg_twin_packet(IPPROTO_TCP, from, to, port), theirs;

    assert_false(sg_reason_drops(sg_twin_in(ours)));
    sg_twin_out(theirs = sg_day_answer(&ours, SG_SYN | SG_ACK, 0));
    assert_false(sg_reason_drops(sg_twin_in(sg_day_answer(&theirs, SG_ACK, 0))));
    assert_false(sg_reason_drops(sg_twin_in(ours = sg_day_answer(&theirs, SG_ACK, 517))));
    sg_twin_out(theirs = sg_day_answer(&ours, SG_ACK, 1400));
    return sg_day_answer(&theirs, SG_ACK, 0);
}
