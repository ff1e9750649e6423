/* What an attack might try to get out from under a drop. Drops are placed by hand. */
#include "bpf/floods.h"
#include "tests/support/twin.h"

#define SOURCE "198.18.0.66"
#define CLIENT "198.18.0.10"
#define SERVER "198.19.0.10"

static struct sg_day_packet query(const char *from)
{
    return sg_twin_packet(IPPROTO_UDP, from, SERVER, 53);
}

/* A query in a flow of its own, which is answered if it passes. */
static enum sg_reason resolve(const char *from)
{
    struct sg_day_packet packet = query(from);
    enum sg_reason reason = sg_twin_in(packet);

    if (!sg_reason_drops(reason))
        sg_twin_out(sg_day_answer(&packet, 0, 100));
    return reason;
}

static void declare_flood(void)
{
    struct sg_day_packet packet = query("198.18.192.1");
    struct sg_event event = {.key = sg_twin_key(packet), .time_ns = sg_twin.now_ns};

    sg_twin_in(packet);
    SG_ON_BOTH (tables)
        assert_true(sg_tables_declare_flood(tables, &event));
}

static struct sg_day_packet with_flags(struct sg_day_packet segment, uint8_t flags)
{
    segment.flags = flags;
    return segment;
}

SG_TEST(a_condemned_flow_cannot_start_afresh_with_a_reset)
{
    struct sg_day_packet bad = sg_twin_connect(SOURCE, SERVER, 80);
    struct sg_day_packet good = sg_twin_connect(SOURCE, SERVER, 80);
    struct sg_key key = sg_twin_key(bad);

    SG_ON_BOTH (tables)
        assert_true(sg_tables_condemn(tables, &key, sg_twin.now_ns));
    assert_int_equal(sg_twin_in(with_flags(bad, SG_RST)), SG_DROP_FLOW);
    assert_int_equal(sg_twin_in(with_flags(bad, SG_SYN)), SG_DROP_FLOW);
    assert_int_equal(sg_twin_in(bad), SG_DROP_FLOW);

    /* Any other flow can. */
    key = sg_twin_key(good);
    assert_int_equal(sg_twin_in(with_flags(good, SG_RST)), SG_PASS_ESTABLISHED);
    assert_int_equal(sg_twin_in(with_flags(good, SG_SYN)), SG_PASS_CLEAN);
    assert_int_equal(sg_traffic_packets(sg_tables_flow(sg_twin.tables[0], &key)->traffic), 1);
}

SG_TEST(an_answered_flood_does_not_become_a_known_client_by_going_on)
{
    int admitted = 0;

    resolve(CLIENT);
    sg_twin_wait(60);
    for (int i = 0; i < 100; i++, sg_twin_wait(0.001))
        assert_int_equal(resolve(SOURCE), SG_PASS_CLEAN);
    declare_flood();
    for (int i = 0; i < 6000; i++, sg_twin_wait(0.001)) {
        enum sg_reason reason = resolve(SOURCE);

        assert_true(reason == SG_DROP_FLOOD || reason == SG_PASS_BUDGET);
        /* Each of these is answered, and so a chance to become known. */
        admitted += reason == SG_PASS_BUDGET && i > 2000;
        /* The client, too, is busy enough to be taken for a flood if it were new. */
        if (i % 20 == 0)
            assert_int_equal(resolve(CLIENT), SG_PASS_KNOWN_CLIENT);
    }
    assert_true(admitted > 0);
}

SG_TEST(an_admitted_flow_has_only_a_few_packets_to_get_an_answer)
{
    struct sg_day_packet packet = query(SOURCE);
    int passed = 1;

    declare_flood();
    assert_int_equal(sg_twin_in(packet), SG_DROP_FLOOD);
    sg_twin_wait(1);
    assert_int_equal(sg_twin_in(packet), SG_PASS_BUDGET);
    for (int i = 0; i < 100; i++, packet.payload++)
        passed += !sg_reason_drops(sg_twin_in(packet));
    assert_int_equal(passed, SG_ADMITTED_PACKETS);
    sg_twin_out(sg_day_answer(&packet, 0, 100));
    assert_int_equal(sg_twin_in(packet), SG_PASS_ESTABLISHED);
}

SG_TEST(a_flow_starts_afresh_once_its_drop_has_ended)
{
    struct sg_day_packet segment = sg_twin_connect(SOURCE, SERVER, 80);
    struct sg_key key = sg_twin_key(segment);

    SG_ON_BOTH (tables)
        assert_true(sg_tables_condemn(tables, &key, sg_twin.now_ns));
    sg_twin_wait(SG_CONDEMN_SECONDS - 10);
    sg_twin_in(with_flags(segment, SG_RST));
    sg_twin_wait(20);
    sg_twin_in(with_flags(segment, SG_SYN));
    assert_int_equal(sg_traffic_packets(sg_tables_flow(sg_twin.tables[0], &key)->traffic), 1);
}

SG_TEST(a_client_that_began_with_a_burst_stays_known)
{
    for (int i = 0; i < 2 * SG_PAIR_HOT; i++)
        resolve(CLIENT);
    sg_twin_wait(50);
    declare_flood();
    assert_int_equal(resolve(CLIENT), SG_PASS_KNOWN_CLIENT);
}

SG_TEST(a_crowd_over_many_targets_does_not_silence_a_scanner)
{
    SG_ON_BOTH (tables)
        tables->control->all_events = true;
    for (int i = 0; i < 9000; i++) {
        struct sg_day_packet syn = sg_twin_packet(IPPROTO_TCP, "198.18.128.0", "198.19.1.0", 80);

        syn.from.bytes[2] += i / 256;
        syn.from.bytes[3] = syn.to.bytes[3] = i;
        sg_twin_in(syn);
    }

    size_t before = sg_twin.events;

    for (int port = 1; port <= 20; port++)
        sg_twin_in(sg_twin_packet(IPPROTO_TCP, SOURCE, SERVER, port));
    assert_true(sg_twin.events > before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SG_TWIN_TEST(a_condemned_flow_cannot_start_afresh_with_a_reset),
        SG_TWIN_TEST(an_answered_flood_does_not_become_a_known_client_by_going_on),
        SG_TWIN_TEST(an_admitted_flow_has_only_a_few_packets_to_get_an_answer),
        SG_TWIN_TEST(a_flow_starts_afresh_once_its_drop_has_ended),
        SG_TWIN_TEST(a_client_that_began_with_a_burst_stays_known),
        SG_TWIN_TEST(a_crowd_over_many_targets_does_not_silence_a_scanner),
    };

    return cmocka_run_group_tests(tests, sg_twin_open, sg_twin_close);
}
