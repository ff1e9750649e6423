/* The tables when they are full, when keys collide, and when two CPUs write at once. */
#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "bpf/checkpoint.h"
#include "tests/support/twin.h"

#define SERVER "198.19.0.10"

/* A SYN from a source that has not been seen before. */
static struct sg_day_packet forged_syn(uint32_t number)
{
    struct sg_day_packet syn = sg_twin_packet(IPPROTO_TCP, "2001:db8::1", "2001:db8:1::99", 80);

    number |= 1U << 31;
    memcpy(syn.from.bytes + 4, &number, sizeof(number));
    return syn;
}

SG_TEST(forged_flows_displace_neither_a_connection_nor_a_known_client)
{
    struct sg_day_packet segment = sg_twin_connect("198.18.0.10", SERVER, 80);

    for (uint32_t i = 0; i < 10 * sg_twin.tables[0]->control->sizes.flows; i++) {
        sg_twin_in(forged_syn(i));
        sg_twin_wait(0.0001);
    }
    sg_twin_block("198.18.0.10", 0, 600);
    assert_int_equal(sg_twin_in(segment), SG_PASS_ESTABLISHED);
    assert_int_equal(sg_twin_in(sg_twin_packet(IPPROTO_TCP, "198.18.0.10", SERVER, 80)),
                     SG_PASS_KNOWN_CLIENT);
    sg_twin_compare_tables();
}

static uint64_t counted(enum sg_counter counter)
{
    return sg_twin.tables[0]->cpus->stats.counters[counter];
}

static void block_strangers(uint32_t first, uint32_t count)
{
    for (uint32_t i = first; i < first + count; i++)
        sg_tables_block(sg_twin.tables[0],
                        &(struct sg_block){.address = sg_twin_key(forged_syn(i)).source,
                                           .since_ns = sg_twin.now_ns,
                                           .expires_ns = sg_twin.now_ns + 600 * SG_NS_PER_SECOND});
}

SG_TEST(each_block_is_in_force_or_counted_as_evicted)
{
    const struct sg_tables *tables = sg_twin.tables[0];
    const uint32_t slots = tables->control->sizes.blocks, placed = 2 * slots;
    uint32_t in_force = 0;

    block_strangers(0, 10);
    block_strangers(0, 10);
    assert_int_equal(tables->control->blocks_evicted, 0);
    block_strangers(10, placed - 10);
    for (uint32_t i = 0; i < slots; i++)
        in_force += sg_block_in_force(&tables->blocks[i], sg_twin.now_ns);
    assert_int_equal(tables->control->blocks_evicted, placed - in_force);

    /* One that has ended is no loss. */
    sg_twin_wait(601);
    block_strangers(placed, 10);
    assert_int_equal(tables->control->blocks_evicted, placed - in_force);
}

SG_TEST(a_host_that_loses_its_history_is_counted)
{
    const uint32_t sources = 2 * sg_twin.tables[0]->control->sizes.sources;

    /* A source of one flow has none to lose. */
    for (uint32_t i = 0; i < sources; i++)
        sg_twin_in(forged_syn(i));
    assert_int_equal(counted(SG_COUNT_RECORDS_EVICTED), 0);
    for (uint32_t i = 0; i < 2 * sources; i++)
        sg_twin_in(forged_syn(sources + i / 2));
    /* Each has a record as a source and one as a pair, and at most half of either kind fit. */
    assert_in_range(counted(SG_COUNT_RECORDS_EVICTED), sources, 4 * sources);
}

SG_TEST(an_idle_connection_that_loses_its_slot_is_counted)
{
    struct sg_key idle = sg_twin_key(sg_twin_connect("198.18.0.10", SERVER, 80));

    sg_twin_wait(4 * 3600);
    sg_twin_connect("198.18.0.11", SERVER, 80);
    for (uint32_t i = 0; i < 4 * sg_twin.tables[0]->control->sizes.flows; i++)
        sg_twin_in(forged_syn(i));
    assert_null(sg_tables_flow(sg_twin.tables[0], &idle));
    assert_int_equal(counted(SG_COUNT_FLOWS_EVICTED), 1);
}

/* Without the kernel, whose test runs would take a minute. */
SG_TEST(a_scan_is_caught_among_ten_million_forged_flows)
{
    const uint32_t flows = 10000000, probes = 100;
    struct sg_day_packet segment;
    struct sg_packet forged = {.kind = SG_PACKET_FLOW, .tcp_flags = SG_SYN};
    uint32_t passed = 0;

    sg_twin_judge(NULL);
    segment = sg_twin_connect("198.18.0.10", SERVER, 443);
    forged.key = sg_twin_key(sg_twin_packet(IPPROTO_TCP, "198.18.0.1", "198.19.0.99", 80));

    struct sg_test_kernel *kernel = SG_TAKE(sg_twin.kernel);

    for (uint32_t i = 0; i < flows; i++) {
        size_t events = sg_twin.events;

        forged.key.source = sg_address_from_ipv4(i * 0x9e3779b1);
        forged.sequence = i;
        sg_local_arrive(sg_twin.local, &forged, sg_twin.now_ns += 50000);
        if (sg_twin.events > events)
            sg_policy_handle(sg_twin.policies[0], &sg_twin.event, 1);
        /* The scan comes when the tables have long been full. */
        if (i > flows / 2 && i % 200 == 0 && i <= flows / 2 + 200 * probes) {
            struct sg_day_packet probe =
                sg_twin_packet(IPPROTO_TCP, "198.18.0.66", SERVER, 1 + i * 7919ULL % 9973);

            if (!sg_reason_drops(sg_twin_in(probe))) {
                passed++;
                sg_twin_out(sg_day_answer(&probe, SG_RST | SG_ACK, 0));
            }
        }
    }

    enum sg_reason reason = sg_twin_in(segment);

    sg_twin.kernel = kernel;
    print_message("# %u of %u probes passed\n", passed, probes);
    assert_in_range(passed, 1, probes / 2);
    assert_int_equal(reason, SG_PASS_ESTABLISHED);
}

SG_TEST(a_collision_never_gives_one_flow_anothers_drop)
{
    const struct sg_control *control = sg_twin.tables[0]->control;
    struct sg_day_packet bad = sg_twin_connect("198.18.0.66", SERVER, 80), other = bad;
    struct sg_key key = sg_twin_key(bad), other_key;
    int collisions = 0;

    SG_ON_BOTH (tables)
        sg_tables_condemn(tables, &key, sg_twin.now_ns);
    for (other.from_port = 1; other.from_port; other.from_port++) {
        other_key = sg_twin_key(other);
        if (other.from_port == bad.from_port ||
            (sg_flow_home(control, &key) ^ sg_flow_home(control, &other_key)) %
                control->sizes.flows)
            continue;
        collisions++;
        for (int i = 0; i < 3; i++) {
            assert_false(sg_reason_drops(sg_twin_in(other)));
            sg_twin_out(sg_day_answer(&other, SG_ACK, 100));
        }
        assert_int_equal(sg_twin_in(bad), SG_DROP_FLOW);
    }
    assert_true(collisions > 2 * SG_FLOW_PROBES);
    assert_true(counted(SG_COUNT_FLOWS_UNSTORED) > 0);
}

SG_TEST(keys_that_collide_under_one_secret_do_not_under_another)
{
    struct sg_control ours = *sg_twin.tables[0]->control, theirs;
    struct sg_key key = sg_twin_key(forged_syn(0));
    int collisions = 0, both = 0;

    sg_tables_init(&(struct sg_tables){.control = &theirs}, &ours.sizes, &(uint64_t){8});
    for (uint32_t i = 0; i < 1 << 20; i++) {
        key.source.words[1] = (uint64_t)i << 40;
        if (sg_flow_home(&ours, &key) % 256)
            continue;
        collisions++;
        both += sg_flow_home(&theirs, &key) % 256 == 0;
    }
    assert_in_range(collisions, 3500, 4700);
    assert_in_range(both, 0, 48);
}

SG_TEST(one_noisy_source_leaves_the_others_their_events)
{
    SG_ON_BOTH (tables)
        tables->control->all_events = true;
    for (int i = 0; i < 20000; i++)
        sg_twin_in(sg_twin_packet(IPPROTO_TCP, "198.18.0.66", SERVER, i));
    assert_in_range(sg_twin.events, 1, 200);

    size_t before = sg_twin.events;

    sg_twin_in(sg_twin_packet(IPPROTO_TCP, "198.18.0.10", SERVER, 80));
    assert_int_equal(sg_twin.events, before + 1);
}

/* Opens this many flows of one source, with the clock at rest. Gives the events that they drew. */
static size_t events_of_flows(int flows)
{
    size_t before = sg_twin.events;

    for (int i = 0; i < flows; i++)
        sg_twin_in(sg_twin_packet(IPPROTO_TCP, "198.18.0.66", SERVER, 1 + i));
    return sg_twin.events - before;
}

SG_TEST(a_hosts_events_thin_out_through_the_second_and_keep_to_its_limit)
{
    const int limit = SG_EVENTS_OF_SOURCE;

    SG_ON_BOTH (tables)
        tables->control->all_events = true;
    /* Its first few are charged to their target. */
    events_of_flows(SG_CROWD_FLOWS);
    for (int second = 0; second < 2; second++) {
        sg_twin_wait(1.1);
        assert_int_equal(events_of_flows(limit / 2), limit / 2);
        assert_int_equal(events_of_flows(limit), limit / 4);
        assert_int_equal(events_of_flows(4 * limit), limit / 8);
        assert_int_equal(events_of_flows(4 * limit), limit / 8);
        assert_int_equal(events_of_flows(10 * limit), 0);
    }
}

SG_TEST(no_number_of_checkpoints_wraps_a_ration)
{
    struct sg_ration ration = {0};
    int allowed = 0;

    for (int i = 0; i < 1 << 18; i++)
        allowed += sg_ration_allows(sg_ration_count(&ration, 0), SG_EVENTS_OF_TARGET);
    assert_int_equal(allowed, SG_EVENTS_OF_TARGET);
}

#define REPEATS 200000
#define PAYLOAD 100

struct runner {
    int cpu, action;
    const struct bpf_program *program;
    struct sg_day_packet packet;
};

static void *run(void *context)
{
    struct runner *runner = context;
    uint8_t bytes[SG_DAY_MAX_HEADERS];

    sg_test_pin(runner->cpu);
    runner->action =
        sg_test_run(runner->program, bytes, sg_day_headers(&runner->packet, bytes), REPEATS);
    return NULL;
}

/* Both CPUs count one flow at once: arrivals on both, and then one direction on each. */
SG_TEST(two_cpus_lose_no_count)
{
    if (!sg_twin.kernel || !sg_test_pin(1) || !sg_test_pin(0))
        skip();

    struct sg_day_packet segment = sg_twin_connect("198.18.0.10", SERVER, 80);
    struct sg_key key = sg_twin_key(segment);
    const struct sg_flow *flow = sg_tables_flow(sg_twin.tables[1], &key), before = *flow;
    const struct sg_programs *programs = sg_twin.kernel->programs;

    segment.payload = PAYLOAD;
    for (int round = 0; round < 2; round++) {
        struct runner first = {0, 0, sg_programs_xdp(programs), segment}, second = first;
        pthread_t thread;

        second.cpu = 1;
        if (round) {
            second.program = sg_programs_tc(programs);
            second.packet = sg_day_answer(&segment, SG_ACK, PAYLOAD);
        }
        assert_int_equal(pthread_create(&thread, NULL, run, &second), 0);
        run(&first);
        pthread_join(thread, NULL);
        assert_true(first.action == XDP_PASS && second.action >= 0);
    }
    assert_int_equal(sg_traffic_packets(flow->traffic - before.traffic), 3 * REPEATS);
    assert_int_equal(sg_traffic_bytes(flow->traffic - before.traffic), 3 * REPEATS * PAYLOAD);
    assert_int_equal(sg_traffic_packets(flow->reply_traffic - before.reply_traffic), REPEATS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SG_TWIN_TEST(forged_flows_displace_neither_a_connection_nor_a_known_client),
        SG_TWIN_TEST(each_block_is_in_force_or_counted_as_evicted),
        SG_TWIN_TEST(a_host_that_loses_its_history_is_counted),
        SG_TWIN_TEST(an_idle_connection_that_loses_its_slot_is_counted),
        SG_TWIN_TEST(a_scan_is_caught_among_ten_million_forged_flows),
        SG_TWIN_TEST(a_collision_never_gives_one_flow_anothers_drop),
        SG_TWIN_TEST(keys_that_collide_under_one_secret_do_not_under_another),
        SG_TWIN_TEST(one_noisy_source_leaves_the_others_their_events),
        SG_TWIN_TEST(a_hosts_events_thin_out_through_the_second_and_keep_to_its_limit),
        SG_TWIN_TEST(no_number_of_checkpoints_wraps_a_ration),
        SG_TWIN_TEST(two_cpus_lose_no_count),
    };

    return cmocka_run_group_tests(tests, sg_twin_open, sg_twin_close);
}
