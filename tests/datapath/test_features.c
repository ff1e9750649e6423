/* The exact values of features, and when a session is scored. Every checkpoint is an event. */
#include "bpf/flows.h"
#include "bpf/tours.h"
#include "tests/support/twin.h"

#define SOURCE "198.18.0.66"
#define SERVER "198.19.0.10"
#define REQUEST 84
#define REFUSAL 52

#define EXPECT_FEATURE(name, value) assert_int_equal(sg_twin.event.features[SG_F_##name], value)
#define FEATURE_TEST(test) cmocka_unit_test_setup(test, report_everything)

static int report_everything(void **state)
{
    sg_twin_reset(state);
    SG_ON_BOTH (tables)
        tables->control->all_events = tables->control->no_budget = true;
    return 0;
}

static bool is_scored(struct sg_day_packet packet)
{
    size_t before = sg_twin.events;

    assert_false(sg_reason_drops(sg_twin_in(packet)));
    return sg_twin.events > before;
}

static void wait_ticks(uint32_t ticks)
{
    sg_twin.now_ns += (uint64_t)ticks << SG_TICK_SHIFT;
}

/* A SYN to one of many hosts, which answers with these flags, or with none not at all. */
static void probe(int host, uint16_t port, uint8_t answer)
{
    struct sg_day_packet syn = sg_twin_packet(IPPROTO_TCP, SOURCE, "198.19.4.0", port);

    syn.to.bytes[2] += host / 256;
    syn.to.bytes[3] = host;
    assert_true(is_scored(syn));
    if (answer)
        sg_twin_out(sg_day_answer(&syn, answer, 0));
}

/* A source's very first flow is in no tour, so that is another. */
static void sweep(int hosts, uint8_t answer)
{
    probe(0, 443, 0);
    for (int host = 1; host <= hosts; host++)
        probe(host, 22, answer);
}

SG_TEST(a_first_flow_begins_no_tour)
{
    probe(1, 22, 0);
    EXPECT_FEATURE(PORT_HOSTS, 0);
    probe(2, 22, 0);
    EXPECT_FEATURE(PORT_HOSTS, 1);
}

SG_TEST(a_host_is_reached_by_an_answer_and_not_by_a_refusal)
{
    sweep(3, SG_SYN | SG_ACK);
    probe(4, 22, SG_RST | SG_ACK);
    EXPECT_FEATURE(PORT_HOSTS, 4);
    EXPECT_FEATURE(PORT_REACHED, 75);
    probe(5, 22, 0);
    probe(6, 22, 0);
    EXPECT_FEATURE(PORT_HOSTS, 6);
    EXPECT_FEATURE(PORT_REACHED, 50);
}

SG_TEST(a_host_is_also_reached_if_its_replies_take_another_path)
{
    struct sg_day_packet segment = sg_twin_packet(IPPROTO_TCP, SOURCE, SERVER, 22);

    sweep(0, 0);
    sg_twin_in(segment);
    segment.flags = SG_ACK;
    sg_twin_in(segment);
    probe(1, 22, 0);
    EXPECT_FEATURE(PORT_HOSTS, 2);
    EXPECT_FEATURE(PORT_REACHED, 50);
}

SG_TEST(other_traffic_and_second_tries_leave_a_tour_as_it_is)
{
    sweep(0, 0);
    for (int host = 1; host <= 12; host++) {
        for (int i = 0; i < 10; i++)
            probe(100 + 10 * host + i, 443, SG_SYN | SG_ACK);
        sg_twin_in(sg_twin_packet(IPPROTO_UDP, SOURCE, SERVER, 22));
        probe(1, 22, 0);
        if (host == 1)
            continue;
        probe(host, 22, 0);
        EXPECT_FEATURE(PORT_HOSTS, host);
        EXPECT_FEATURE(PORT_REACHED, 0);
    }
}

SG_TEST(a_long_tour_keeps_its_share_when_it_is_halved)
{
    sweep(SG_TOUR_HOSTS + 1, SG_SYN | SG_ACK);
    EXPECT_FEATURE(PORT_HOSTS, SG_TOUR_HOSTS / 2);
    EXPECT_FEATURE(PORT_REACHED, 99);
}

SG_TEST(unblocking_clears_a_tour)
{
    struct sg_prefix source = sg_twin_prefix(SOURCE);

    sweep(20, SG_SYN | SG_ACK);
    EXPECT_FEATURE(PORT_HOSTS, 20);
    SG_ON_BOTH (tables)
        sg_tables_pardon(tables, &source, sg_twin.now_ns);
    probe(0, 80, 0);
    probe(21, 22, 0);
    EXPECT_FEATURE(PORT_HOSTS, 1);
    EXPECT_FEATURE(PORT_REACHED, 0);
}

SG_TEST(a_block_clears_the_tour_that_led_to_it)
{
    sweep(20, 0);
    SG_ON_BOTH (tables)
        sg_tables_clear_source(tables, &sg_twin.event.key, false);
    probe(0, 80, 0);
    probe(21, 22, 0);
    EXPECT_FEATURE(PORT_HOSTS, 1);
}

/* A handshake and no more. Gives the client's next segment. */
static struct sg_day_packet open_session(void)
{
    struct sg_day_packet syn = sg_twin_packet(IPPROTO_TCP, SOURCE, SERVER, 22);
    struct sg_day_packet answer = sg_day_answer(&syn, SG_SYN | SG_ACK, 0);
    struct sg_day_packet next = sg_day_answer(&answer, SG_ACK, 0);

    sg_twin_in(syn);
    sg_twin_out(answer);
    sg_twin_in(next);
    return next;
}

/*
 * A request, a bare ACK halfway through the wait, the reply, and the client's ACK. Tells whether
 * that last one was scored.
 */
static bool ask(struct sg_day_packet *next, uint16_t request, uint32_t wait, uint16_t size)
{
    next->payload = request;
    sg_twin_in(*next);

    struct sg_day_packet reply = sg_day_answer(next, SG_ACK, size);

    wait_ticks(wait / 2);
    sg_twin_out(sg_day_answer(next, SG_ACK, 0));
    wait_ticks(wait - wait / 2);
    sg_twin_out(reply);
    *next = sg_day_answer(&reply, SG_ACK, 0);
    return is_scored(*next);
}

static void end_session(struct sg_day_packet next)
{
    next.flags |= SG_FIN;
    assert_true(is_scored(next));
    EXPECT_FEATURE(ENDED, 1);
}

SG_TEST(the_longest_wait_counts_and_a_bare_ack_does_not_end_it)
{
    struct sg_day_packet next = open_session();

    ask(&next, REQUEST, 100, 300);
    ask(&next, REQUEST, 600, 400);
    wait_ticks(5000); /* the client's own pause */
    ask(&next, REQUEST, 200, 500);
    end_session(next);
    EXPECT_FEATURE(REPLY_WAIT, 600);
    EXPECT_FEATURE(TURNS, 3);
}

SG_TEST(a_wait_of_minutes_does_not_wrap)
{
    struct sg_day_packet next = open_session();

    ask(&next, REQUEST, 0x10000 + 5, REFUSAL);
    end_session(next);
    EXPECT_FEATURE(REPLY_WAIT, 0xffff);
}

SG_TEST(a_pairs_wait_is_the_moving_average_of_its_sessions)
{
    static const uint32_t waits[] = {2000, 400, 0}, averages[] = {2000, 1600, 1200};

    for (int i = 0; i < 3; i++) {
        struct sg_day_packet next = open_session();

        ask(&next, REQUEST, waits[i], REFUSAL);
        end_session(next);
        EXPECT_FEATURE(PAIR_WAIT, averages[i]);
    }
}

SG_TEST(like_replies_are_counted_while_they_last)
{
    static const struct {
        const char *what;
        uint16_t sizes[8];
        uint32_t run;
    } cases[] = {
        {"one refusal", {52, 52, 52, 52}, 3},
        {"two by turns", {52, 30, 52, 30, 52}, 3},
        {"three by turns", {52, 30, 200, 52, 30, 200, 52}, 4},
        {"four by turns", {52, 30, 200, 300, 52, 30, 200}, 0},
        {"a byte apart", {52, 53, 52, 51}, 3},
        {"two bytes apart", {52, 54, 56, 58}, 0},
        {"another reply at last", {52, 52, 52, 400}, 0},
        {"echoes", {REQUEST, REQUEST, REQUEST, REQUEST}, 0},
        {"an echo among refusals", {52, 52, REQUEST, 52}, 2},
    };

    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        struct sg_day_packet next = open_session();

        for (const uint16_t *size = cases[i].sizes; *size; size++)
            ask(&next, REQUEST, 0, *size);
        end_session(next);
        if (sg_twin.event.features[SG_F_SAME_REPLIES] != cases[i].run)
            fail_msg("%s: a run of %u", cases[i].what, sg_twin.event.features[SG_F_SAME_REPLIES]);
    }
}

SG_TEST(each_try_counts_once_in_whichever_session_it_is_made)
{
    for (int tries = 0; tries < 15;) {
        struct sg_day_packet next = open_session();

        for (int i = 0; i < 5; i++) {
            assert_true(ask(&next, REQUEST, SG_TELLING_WAIT, REFUSAL));
            EXPECT_FEATURE(PAIR_TRIES, ++tries);
        }
        end_session(next);
        EXPECT_FEATURE(PAIR_TRIES, tries);
    }
    EXPECT_FEATURE(PAIR_SESSIONS, 3);
}

SG_TEST(unblocking_clears_the_tries_and_the_served_sessions)
{
    struct sg_day_packet next = open_session();
    struct sg_prefix source = sg_twin_prefix(SOURCE);

    for (int i = 0; i < 5; i++)
        ask(&next, REQUEST, 0, REFUSAL);
    end_session(next);
    SG_ON_BOTH (tables)
        sg_tables_pardon(tables, &source, sg_twin.now_ns);
    end_session(open_session());
    EXPECT_FEATURE(PAIR_TRIES, 1);
    EXPECT_FEATURE(PAIR_SERVED, 0);
}

SG_TEST(a_session_is_served_once_and_only_by_a_reply_to_a_request)
{
    struct sg_day_packet next = open_session();

    ask(&next, REQUEST, 0, 300);
    ask(&next, REQUEST, 0, 400);
    end_session(next);
    EXPECT_FEATURE(PAIR_SERVED, 100);

    next = open_session();
    sg_twin_out(sg_day_answer(&next, SG_ACK, 40)); /* a greeting */
    end_session(next);
    EXPECT_FEATURE(PAIR_SERVED, 50);

    next = open_session();
    ask(&next, REQUEST, 0, 0);
    end_session(next);
    EXPECT_FEATURE(PAIR_SERVED, 33);
}

SG_TEST(a_held_back_reply_has_the_next_packet_scored)
{
    struct sg_day_packet next = open_session();

    assert_false(ask(&next, REQUEST, SG_TELLING_WAIT - 1, 300));
    assert_true(ask(&next, REQUEST, SG_TELLING_WAIT, 400));
    EXPECT_FEATURE(REPLY_WAIT, SG_TELLING_WAIT);
    assert_false(ask(&next, REQUEST, 0, 500));
}

SG_TEST(so_do_the_fourth_and_the_eighth_like_reply_unless_they_are_long)
{
    struct sg_day_packet refused = open_session(), served = open_session();

    for (int run = 0; run <= 12; run++) {
        bool telling = run == 4 || run == 8;

        assert_int_equal(ask(&refused, REQUEST, 0, REFUSAL), telling);
        if (telling)
            EXPECT_FEATURE(SAME_REPLIES, run);
        assert_false(ask(&served, REQUEST, 0, SG_FULL_PACKET));
    }
}

/* Of a stream whose numbers move by these steps. They wrap between its 32nd and 64th packet. */
static uint32_t progress_of(uint32_t sequence_step, uint32_t acknowledged_step)
{
    struct sg_day_packet segment = sg_twin_packet(IPPROTO_TCP, SOURCE, SERVER, 443);

    segment.flags = SG_ACK;
    segment.payload = 1000;
    segment.sequence = 0 - 48 * sequence_step;
    segment.acknowledged = 0 - 48 * acknowledged_step;
    for (int i = 1; i < 64; i++) {
        sg_twin_in(segment);
        segment.sequence += sequence_step;
        segment.acknowledged += acknowledged_step;
    }
    assert_true(is_scored(segment));
    assert_int_equal(sg_twin.event.view, SG_VIEW_STREAM);
    return sg_twin.event.features[SG_F_PROGRESS];
}

SG_TEST(progress_is_how_far_the_numbers_move_for_each_packet)
{
    assert_int_equal(progress_of(1000, 0), 1000);
    assert_int_equal(progress_of(0, 2920), 2920);
    assert_int_equal(progress_of(1000, 200), 1200);
    assert_int_equal(progress_of(0, 0), 0);
    assert_int_equal(progress_of(0x12345678, 0), SG_FEATURE_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FEATURE_TEST(a_first_flow_begins_no_tour),
        FEATURE_TEST(a_host_is_reached_by_an_answer_and_not_by_a_refusal),
        FEATURE_TEST(a_host_is_also_reached_if_its_replies_take_another_path),
        FEATURE_TEST(other_traffic_and_second_tries_leave_a_tour_as_it_is),
        FEATURE_TEST(a_long_tour_keeps_its_share_when_it_is_halved),
        FEATURE_TEST(unblocking_clears_a_tour),
        FEATURE_TEST(a_block_clears_the_tour_that_led_to_it),
        FEATURE_TEST(the_longest_wait_counts_and_a_bare_ack_does_not_end_it),
        FEATURE_TEST(a_wait_of_minutes_does_not_wrap),
        FEATURE_TEST(a_pairs_wait_is_the_moving_average_of_its_sessions),
        FEATURE_TEST(like_replies_are_counted_while_they_last),
        FEATURE_TEST(each_try_counts_once_in_whichever_session_it_is_made),
        FEATURE_TEST(unblocking_clears_the_tries_and_the_served_sessions),
        FEATURE_TEST(a_session_is_served_once_and_only_by_a_reply_to_a_request),
        FEATURE_TEST(a_held_back_reply_has_the_next_packet_scored),
        FEATURE_TEST(so_do_the_fourth_and_the_eighth_like_reply_unless_they_are_long),
        FEATURE_TEST(progress_is_how_far_the_numbers_move_for_each_packet),
    };

    return cmocka_run_group_tests(tests, sg_twin_open, sg_twin_close);
}
