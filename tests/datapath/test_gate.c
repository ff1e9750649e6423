/* The blocking rules, packet by packet, with blocks and floods placed by hand and no model. */
#include <bpf/bpf.h>
#include <errno.h>
#include <netinet/ip_icmp.h>

#include "base/clock.h"
#include "tests/support/twin.h"

#define SOURCE "198.18.0.66"
#define OTHER "198.18.0.10"
#define SERVER "198.19.0.10"
#define SERVER6 "2001:db8:1::10"
#define TICK_WRAP_NS (1ULL << (32 + SG_TICK_SHIFT))

#define EXPECT(packet, reason) assert_int_equal(sg_twin_in(packet), reason)

static struct sg_day_packet syn(const char *from, uint16_t port)
{
    return sg_twin_packet(IPPROTO_TCP, from, SERVER, port);
}

static struct sg_day_packet query(const char *from)
{
    return sg_twin_packet(IPPROTO_UDP, from, SERVER, 53);
}

/* Declares a flood of packets like this one. */
static void declare_flood(struct sg_day_packet packet)
{
    struct sg_event event = {.key = sg_twin_key(packet), .time_ns = sg_twin.now_ns};

    sg_twin_in(packet);
    SG_ON_BOTH (tables)
        assert_true(sg_tables_declare_flood(tables, &event));
}

static void condemn(struct sg_day_packet packet)
{
    struct sg_key key = sg_twin_key(packet);

    SG_ON_BOTH (tables)
        assert_true(sg_tables_condemn(tables, &key, sg_twin.now_ns));
}

static uint64_t dropped(void)
{
    return sg_twin.tables[0]->cpus->stats.counters[SG_COUNT_DROPPED];
}

SG_TEST(alerting_and_pausing_name_the_reason_and_drop_nothing)
{
    sg_twin_block(SOURCE, 0, 600);
    for (int mode = 0; mode < 3; mode++) {
        SG_ON_BOTH (tables) {
            tables->control->blocking = mode > 0;
            tables->control->paused = mode == 1;
        }
        EXPECT(syn(SOURCE, 80), SG_DROP_BLOCK);
        assert_int_equal(dropped(), mode == 2);
    }
}

SG_TEST(an_inside_host_keeps_the_gateway)
{
    sg_twin_list(SG_LIST_GATEWAY, "198.19.0.1");
    sg_twin_block(SOURCE, 0, 600);
    SG_ON_BOTH (tables)
        tables->control->links[0] = (struct sg_link){.inside = true, .alert_only = true};
    EXPECT(syn(SOURCE, 80), SG_PASS_CLEAN);
    SG_ON_BOTH (tables)
        tables->control->links[0].alert_only = false;
    EXPECT(syn(SOURCE, 80), SG_DROP_BLOCK);
    EXPECT(sg_twin_packet(IPPROTO_TCP, SOURCE, "198.19.0.1", 22), SG_PASS_SPARED);
}

SG_TEST(the_allowlist_beats_blocks_floods_and_a_cached_drop_at_once)
{
    struct sg_day_packet segment = sg_twin_connect(SOURCE, SERVER, 80);

    condemn(segment);
    declare_flood(syn(OTHER, 80));
    sg_twin_block(SOURCE, SG_BLOCK_VERIFIED, 600);
    EXPECT(segment, SG_DROP_FLOW);
    sg_twin_list(SG_LIST_BLOCK, SOURCE);
    EXPECT(segment, SG_DROP_MANUAL);
    sg_twin_list(SG_LIST_ALLOW, "198.18.0.0/24");
    EXPECT(segment, SG_PASS_ALLOWLIST);
    EXPECT(syn(SOURCE, 80), SG_PASS_ALLOWLIST);
}

SG_TEST(a_list_of_one_family_does_not_cover_the_other)
{
    sg_twin_list(SG_LIST_BLOCK, "::/0");
    EXPECT(syn(SOURCE, 80), SG_PASS_CLEAN);
    EXPECT(sg_twin_packet(IPPROTO_TCP, "2001:db8:a::1", SERVER6, 80), SG_DROP_MANUAL);
}

SG_TEST(an_icmp_error_passes_only_if_it_is_about_a_known_flow)
{
    struct sg_day_packet sent = sg_twin_packet(IPPROTO_UDP, SERVER, OTHER, 53);
    struct sg_day_packet error = sg_day_answer(&sent, ICMP_TIME_EXCEEDED, 56), astray;

    error.protocol = IPPROTO_ICMP;
    error.from = syn(SOURCE, 0).from;
    sg_twin_block(SOURCE, 0, 600);
    EXPECT(error, SG_DROP_BLOCK);
    sg_twin_out(sent);
    EXPECT(error, SG_PASS_CONTROL);
    astray = error;
    astray.to_port++;
    EXPECT(astray, SG_DROP_BLOCK);
}

SG_TEST(a_block_spares_replies_to_our_own_flows)
{
    struct sg_day_packet asked = sg_twin_packet(IPPROTO_UDP, SERVER, SOURCE, 53);
    struct sg_day_packet pinged = sg_twin_packet(IPPROTO_ICMP, SERVER, SOURCE, 0);
    struct sg_day_packet called = sg_twin_packet(IPPROTO_TCP, SERVER, SOURCE, 443);

    sg_twin_block(SOURCE, SG_BLOCK_VERIFIED, 600);
    sg_twin_out(asked);
    sg_twin_out(pinged);
    sg_twin_out(called);
    EXPECT(sg_day_answer(&asked, 0, 200), SG_PASS_OWN_FLOW);
    EXPECT(sg_day_answer(&pinged, ICMP_ECHOREPLY, 56), SG_PASS_OWN_FLOW);
    EXPECT(sg_day_answer(&called, SG_SYN | SG_ACK, 0), SG_PASS_OWN_FLOW);
}

SG_TEST(a_block_spares_an_established_flow_but_not_its_successor)
{
    struct sg_day_packet segment = sg_twin_connect(SOURCE, SERVER, 80);

    sg_twin_block(SOURCE, SG_BLOCK_VERIFIED, 600);
    EXPECT(segment, SG_PASS_ESTABLISHED);
    segment.flags = SG_FIN | SG_ACK;
    EXPECT(segment, SG_PASS_ESTABLISHED);
    segment.flags = SG_SYN;
    EXPECT(segment, SG_DROP_BLOCK);
}

SG_TEST(forgeable_evidence_spares_a_known_client_its_own_service_only)
{
    sg_twin_connect(SOURCE, SERVER, 80);
    sg_twin_block(SOURCE, 0, 600);
    EXPECT(syn(SOURCE, 80), SG_PASS_KNOWN_CLIENT);
    EXPECT(syn(SOURCE, 81), SG_DROP_BLOCK);
}

SG_TEST(a_handshake_counts_only_with_the_right_acknowledgement)
{
    struct sg_day_packet first = syn(SOURCE, 80),
                         answer = sg_day_answer(&first, SG_SYN | SG_ACK, 0);
    struct sg_day_packet guessed = sg_day_answer(&answer, SG_ACK, 0);

    sg_twin_in(first);
    sg_twin_out(answer);
    guessed.acknowledged++;
    sg_twin_in(guessed);
    sg_twin_block(SOURCE, 0, 600);
    EXPECT(guessed, SG_DROP_BLOCK);
    EXPECT(syn(SOURCE, 80), SG_DROP_BLOCK);
}

SG_TEST(a_datagram_flow_is_established_by_an_answer_and_not_by_an_error)
{
    struct sg_day_packet answered = query(SOURCE), refused = query(OTHER);
    struct sg_day_packet error = sg_day_answer(&refused, ICMP_DEST_UNREACH, 56);

    error.protocol = IPPROTO_ICMP;
    sg_twin_in(answered);
    sg_twin_out(sg_day_answer(&answered, 0, 100));
    sg_twin_in(refused);
    sg_twin_out(error);
    sg_twin_block(SOURCE, 0, 600);
    sg_twin_block(OTHER, 0, 600);
    EXPECT(answered, SG_PASS_ESTABLISHED);
    EXPECT(refused, SG_DROP_BLOCK);
}

SG_TEST(a_block_of_one_service_leaves_the_others)
{
    sg_twin_connect(SOURCE, SERVER, 22);
    sg_twin_block(SOURCE, SG_BLOCK_SERVICE | SG_BLOCK_VERIFIED, 600);
    EXPECT(syn(SOURCE, 22), SG_DROP_BLOCK);
    EXPECT(syn(SOURCE, 443), SG_PASS_CLEAN);
    EXPECT(sg_twin_packet(IPPROTO_UDP, SOURCE, SERVER, 22), SG_PASS_CLEAN);
}

SG_TEST(a_block_of_a_64_ends_at_its_edge)
{
    sg_twin_block("2001:db8:a:2::", SG_BLOCK_POOL, 600);
    EXPECT(sg_twin_packet(IPPROTO_TCP, "2001:db8:a:2:ffff::9", SERVER6, 80), SG_DROP_BLOCK);
    EXPECT(sg_twin_packet(IPPROTO_TCP, "2001:db8:a:3::9", SERVER6, 80), SG_PASS_CLEAN);
}

SG_TEST(a_protected_address_is_never_blocked)
{
    sg_twin_list(SG_LIST_PROTECTED, SOURCE);
    sg_twin_block(SOURCE, SG_BLOCK_VERIFIED, 600);
    EXPECT(syn(SOURCE, 80), SG_PASS_SPARED);
}

SG_TEST(a_rate_limit_admits_a_few_and_whoever_retries)
{
    struct sg_day_packet last;
    int admitted = 0;

    sg_twin_block(SOURCE, SG_BLOCK_LIMIT, 600);
    for (int i = 0; i < 200; i++)
        admitted += sg_twin_in(last = syn(SOURCE, 80)) == SG_PASS_BUDGET;
    assert_in_range(admitted, 1, 20);
    sg_twin_wait(1);
    while (sg_twin_in(syn(SOURCE, 80)) == SG_PASS_BUDGET)
        continue;
    EXPECT(last, SG_PASS_RETRY);
}

SG_TEST(a_syn_flood_is_shed_but_clients_get_through)
{
    struct sg_day_packet open = sg_twin_connect(OTHER, SERVER, 80);
    struct sg_day_packet patient = syn(SOURCE, 80), late = syn("198.18.0.67", 80);

    declare_flood(syn("198.18.200.1", 80));
    EXPECT(open, SG_PASS_ESTABLISHED);
    EXPECT(syn(OTHER, 80), SG_PASS_KNOWN_CLIENT);
    EXPECT(syn(SOURCE, 443), SG_PASS_CLEAN);
    EXPECT(sg_twin_packet(IPPROTO_TCP, SOURCE, "198.19.0.11", 80), SG_PASS_CLEAN);
    EXPECT(patient, SG_DROP_FLOOD);
    EXPECT(late, SG_DROP_FLOOD);
    sg_twin_wait(1);
    EXPECT(patient, SG_PASS_RETRY);
    sg_twin_wait(5);
    EXPECT(late, SG_DROP_FLOOD);
    sg_twin_wait(SG_FLOOD_SECONDS);
    EXPECT(syn("198.18.0.68", 80), SG_PASS_CLEAN);
}

SG_TEST(a_udp_flood_spares_known_clients_and_lets_under_a_hundredth_pass)
{
    struct sg_day_packet asked = query(OTHER), forged = query("198.18.192.0");
    int passed = 0;

    sg_twin_in(asked);
    sg_twin_out(sg_day_answer(&asked, 0, 100));
    declare_flood(forged);
    for (int i = 1; i <= 5000; i++) {
        forged.from.bytes[2] = 192 + i / 256;
        forged.from.bytes[3] = i;
        passed += !sg_reason_drops(sg_twin_in(forged));
    }
    assert_in_range(passed, 1, 50);
    EXPECT(query(OTHER), SG_PASS_KNOWN_CLIENT);
}

/* A second of a UDP flood from the same 4,000 addresses each time. */
static void flood_for_a_second(void)
{
    for (int i = 0; i < 4000; i++) {
        struct sg_day_packet forged = query("198.18.128.0");

        forged.from.bytes[2] += i / 256;
        forged.from.bytes[3] = i;
        sg_twin_in(forged);
        sg_twin_wait(1.0 / 4000);
    }
}

SG_TEST(a_resolver_that_retries_from_a_new_port_is_admitted)
{
    declare_flood(query("198.18.192.0"));
    EXPECT(query(SOURCE), SG_DROP_FLOOD);
    flood_for_a_second();
    EXPECT(query(SOURCE), SG_PASS_BUDGET);
    /* But once only, or one source could flood on the budget. */
    EXPECT(query(SOURCE), SG_DROP_FLOOD);
}

SG_TEST(a_flood_whose_sources_return_leaves_room_for_those_who_retry)
{
    struct sg_day_packet patient = query(SOURCE);

    declare_flood(query("198.18.192.0"));
    flood_for_a_second();
    EXPECT(patient, SG_DROP_FLOOD);
    flood_for_a_second();
    EXPECT(patient, SG_PASS_BUDGET);
}

SG_TEST(a_source_that_is_answered_during_a_flood_does_not_become_known)
{
    struct sg_day_packet lucky = query(SOURCE);

    declare_flood(query("198.18.192.0"));
    EXPECT(lucky, SG_DROP_FLOOD);
    sg_twin_wait(1);
    EXPECT(lucky, SG_PASS_BUDGET);
    sg_twin_out(sg_day_answer(&lucky, 0, 100));
    EXPECT(lucky, SG_PASS_ESTABLISHED);
    EXPECT(query(SOURCE), SG_DROP_FLOOD);
}

SG_TEST(a_flow_that_finds_no_slot_counts_as_one_flow)
{
    struct sg_day_packet segment = syn(SOURCE, 80);
    struct sg_key key = sg_twin_key(segment);

    SG_ON_BOTH (tables)
        for (__u32 i = 0; i < tables->control->sizes.flows; i++)
            tables->flows[i].key.used = 2;
    segment.flags = SG_ACK;
    for (int i = 0; i < 40; i++)
        EXPECT(segment, SG_PASS_CLEAN);
    assert_null(sg_tables_flow(sg_twin.tables[0], &key));
    assert_int_equal(sg_tables_source(sg_twin.tables[0], &key, false)->lanes[SG_LANE_FLOWS], 1);
}

/* Dropped retries prolong nothing. */
static void drops_end_by_themselves(void)
{
    struct sg_day_packet segment = sg_twin_connect(OTHER, SERVER, 80);

    condemn(segment);
    sg_twin_block(SOURCE, 0, SG_CONDEMN_SECONDS);
    for (int second = 0; second < SG_CONDEMN_SECONDS; second += 10, sg_twin_wait(10)) {
        EXPECT(syn(SOURCE, 80), SG_DROP_BLOCK);
        EXPECT(segment, SG_DROP_FLOW);
    }
    sg_twin_wait(0.001);
    EXPECT(syn(SOURCE, 80), SG_PASS_CLEAN);
    /* A cached verdict is looked at again about once a minute. */
    sg_twin_wait(70);
    EXPECT(segment, SG_PASS_ESTABLISHED);
}

SG_TEST(blocks_and_cached_drops_expire_in_the_kernel)
{
    drops_end_by_themselves();
}

SG_TEST(they_also_do_while_the_clock_wraps)
{
    sg_twin.now_ns = TICK_WRAP_NS - 300 * SG_NS_PER_SECOND;
    drops_end_by_themselves();
}

SG_TEST(a_flood_ends_and_retries_pass_while_the_clock_wraps)
{
    struct sg_day_packet patient = syn(SOURCE, 80);

    sg_twin.now_ns = TICK_WRAP_NS - SG_NS_PER_SECOND / 2;
    declare_flood(syn(OTHER, 80));
    EXPECT(patient, SG_DROP_FLOOD);
    sg_twin_wait(1);
    EXPECT(patient, SG_PASS_RETRY);
    EXPECT(syn(SOURCE, 80), SG_DROP_FLOOD);
    sg_twin_wait(SG_FLOOD_SECONDS + 1);
    EXPECT(syn(SOURCE, 80), SG_PASS_CLEAN);
}

SG_TEST(a_pardon_lifts_blocks_and_cached_drops)
{
    struct sg_day_packet segment = sg_twin_connect(SOURCE, SERVER, 80);
    struct sg_prefix prefix = sg_twin_prefix("198.18.0.64/28");

    condemn(segment);
    sg_twin_block(SOURCE, SG_BLOCK_VERIFIED, 600);
    sg_twin_block(OTHER, 0, 600);
    EXPECT(segment, SG_DROP_FLOW);
    SG_ON_BOTH (tables)
        assert_int_equal(sg_tables_pardon(tables, &prefix, sg_twin.now_ns), 1);
    EXPECT(segment, SG_PASS_ESTABLISHED);
    EXPECT(syn(SOURCE, 81), SG_PASS_CLEAN);
    EXPECT(syn(OTHER, 81), SG_DROP_BLOCK);
}

SG_TEST(a_flow_met_in_mid_stream_is_established_unless_it_is_reset)
{
    struct sg_day_packet open = syn(SOURCE, 80), stray = syn(SOURCE, 81);

    open.flags = stray.flags = SG_ACK;
    EXPECT(open, SG_PASS_CLEAN);
    sg_twin_out(sg_day_answer(&open, SG_ACK, 100));
    EXPECT(stray, SG_PASS_CLEAN);
    sg_twin_out(sg_day_answer(&stray, SG_RST, 0));
    sg_twin_block(SOURCE, SG_BLOCK_VERIFIED, 600);
    EXPECT(open, SG_PASS_ESTABLISHED);
    EXPECT(stray, SG_DROP_BLOCK);
}

SG_TEST(a_connection_that_was_not_seen_to_end_lets_no_new_one_past_a_block)
{
    struct sg_day_packet next = sg_twin_connect(SOURCE, SERVER, 22), again = next;

    again.flags = SG_SYN;
    again.payload = 0;
    sg_twin_block(SOURCE, SG_BLOCK_VERIFIED | SG_BLOCK_SERVICE, 600);
    EXPECT(again, SG_DROP_BLOCK);
    EXPECT(next, SG_PASS_ESTABLISHED);
}

SG_TEST(a_challenge_ack_establishes_nothing)
{
    struct sg_day_packet forged = syn(SOURCE, 80);

    sg_twin_in(forged);
    sg_twin_out(sg_day_answer(&forged, SG_SYN | SG_ACK, 0));
    forged.flags = SG_ACK;
    forged.acknowledged = 12345;
    sg_twin_in(forged);
    sg_twin_out(sg_day_answer(&forged, SG_ACK, 0));
    sg_twin_block(SOURCE, 0, 600);
    EXPECT(forged, SG_DROP_BLOCK);
}

SG_TEST(errors_about_one_flow_cannot_flood)
{
    struct sg_day_packet sent = sg_twin_packet(IPPROTO_UDP, SERVER, SOURCE, 53);
    struct sg_day_packet error = sg_day_answer(&sent, ICMP_TIME_EXCEEDED, 56);
    int passed = 0;

    error.protocol = IPPROTO_ICMP;
    sg_twin_out(sent);
    sg_twin_block(SOURCE, 0, 600);
    for (int i = 0; i < 100; i++)
        passed += sg_twin_in(error) == SG_PASS_CONTROL;
    assert_in_range(passed, 1, 9);
}

SG_TEST(old_drops_do_not_return_when_the_clock_comes_round)
{
    struct sg_day_packet next = sg_twin_connect(SOURCE, SERVER, 443);
    const int steps = 32;

    condemn(next);
    declare_flood(syn(OTHER, 80));
    for (int i = 0; i < steps; i++) {
        sg_twin.now_ns += TICK_WRAP_NS / steps;
        EXPECT(next, SG_PASS_ESTABLISHED);
        EXPECT(syn(OTHER, 80), SG_PASS_CLEAN);
    }
}

/* Gives tc a packet of which a program can read only `linear` bytes until it pulls in more. */
static int leave_in_pieces(struct sg_day_packet packet, uint32_t linear)
{
    uint8_t bytes[SG_DAY_MAX_HEADERS];
    struct __sk_buff context = {.data_end = linear};
    uint32_t size = sg_day_headers(&packet, bytes);
    LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = bytes, .data_size_in = size, .ctx_in = &context,
                .ctx_size_in = sizeof(context));

    return bpf_prog_test_run_opts(bpf_program__fd(sg_programs_tc(sg_twin.kernel->programs)), &run);
}

SG_TEST(a_short_reply_is_read_wherever_its_buffer_is_split)
{
    if (!sg_twin.kernel)
        skip();
    /* From the end of the IP header to the end of TCP's. */
    for (uint32_t linear = 34; linear < 54; linear++) {
        struct sg_day_packet first = syn(OTHER, 80);
        struct sg_day_packet answer = sg_day_answer(&first, SG_SYN | SG_ACK, 0);
        struct sg_key key = sg_twin_key(first);
        int result = leave_in_pieces(answer, linear);

        if (result == -EINVAL) /* only recent kernels split a test run's packet */
            skip();
        assert_int_equal(result, 0);

        const struct sg_flow *flow = sg_tables_flow(sg_twin.tables[1], &key);

        assert_true(flow && !(flow->out & SG_OUT_OWN));
        assert_int_equal(flow->handshake_ack, answer.sequence + 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SG_TWIN_TEST(alerting_and_pausing_name_the_reason_and_drop_nothing),
        SG_TWIN_TEST(an_inside_host_keeps_the_gateway),
        SG_TWIN_TEST(the_allowlist_beats_blocks_floods_and_a_cached_drop_at_once),
        SG_TWIN_TEST(a_list_of_one_family_does_not_cover_the_other),
        SG_TWIN_TEST(an_icmp_error_passes_only_if_it_is_about_a_known_flow),
        SG_TWIN_TEST(a_block_spares_replies_to_our_own_flows),
        SG_TWIN_TEST(a_block_spares_an_established_flow_but_not_its_successor),
        SG_TWIN_TEST(forgeable_evidence_spares_a_known_client_its_own_service_only),
        SG_TWIN_TEST(a_handshake_counts_only_with_the_right_acknowledgement),
        SG_TWIN_TEST(a_datagram_flow_is_established_by_an_answer_and_not_by_an_error),
        SG_TWIN_TEST(a_block_of_one_service_leaves_the_others),
        SG_TWIN_TEST(a_block_of_a_64_ends_at_its_edge),
        SG_TWIN_TEST(a_protected_address_is_never_blocked),
        SG_TWIN_TEST(a_rate_limit_admits_a_few_and_whoever_retries),
        SG_TWIN_TEST(a_syn_flood_is_shed_but_clients_get_through),
        SG_TWIN_TEST(a_udp_flood_spares_known_clients_and_lets_under_a_hundredth_pass),
        SG_TWIN_TEST(a_resolver_that_retries_from_a_new_port_is_admitted),
        SG_TWIN_TEST(a_flood_whose_sources_return_leaves_room_for_those_who_retry),
        SG_TWIN_TEST(a_source_that_is_answered_during_a_flood_does_not_become_known),
        SG_TWIN_TEST(a_flow_that_finds_no_slot_counts_as_one_flow),
        SG_TWIN_TEST(blocks_and_cached_drops_expire_in_the_kernel),
        SG_TWIN_TEST(they_also_do_while_the_clock_wraps),
        SG_TWIN_TEST(a_flood_ends_and_retries_pass_while_the_clock_wraps),
        SG_TWIN_TEST(a_pardon_lifts_blocks_and_cached_drops),
        SG_TWIN_TEST(a_flow_met_in_mid_stream_is_established_unless_it_is_reset),
        SG_TWIN_TEST(a_connection_that_was_not_seen_to_end_lets_no_new_one_past_a_block),
        SG_TWIN_TEST(a_challenge_ack_establishes_nothing),
        SG_TWIN_TEST(errors_about_one_flow_cannot_flood),
        SG_TWIN_TEST(old_drops_do_not_return_when_the_clock_comes_round),
        SG_TWIN_TEST(a_short_reply_is_read_wherever_its_buffer_is_split),
    };

    return cmocka_run_group_tests(tests, sg_twin_open, sg_twin_close);
}
