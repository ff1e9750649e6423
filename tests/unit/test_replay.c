/* The replay's clock and its summary of fixed size. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/random.h"
#include "replay/clock.h"
#include "replay/summary.h"

#define SECOND SG_NS_PER_SECOND

static void reordering_costs_no_time_and_a_jump_back_keeps_the_pace(void **state)
{
    const uint64_t start = 1800000000 * SECOND;
    const uint64_t times[] = {start + 10, start + 5, start + 20, 7, 7 + SECOND};
    const uint64_t played[] = {10, 10, 20, 20, 20 + SECOND};
    struct sg_replay_clock clock = {0};

    (void)state;
    sg_replay_clock_restart(&clock, start);
    for (size_t i = 0; i < SG_COUNT(times); i++) {
        sg_replay_clock_advance(&clock, times[i]);
        assert_int_equal(clock.played_ns, played[i]);
        assert_int_equal(clock.gateway_ns, start + played[i]);
    }
    assert_int_equal(clock.steps_back, 1);
}

static void any_times_give_a_steady_clock_and_a_whole_timeline(void **state)
{
    SG_AUTO(sg_summary) struct sg_summary *summary = sg_summary_new(NULL, 0);
    struct sg_replay_clock clock = {0};
    struct sg_random random = {1};
    uint64_t totals[2] = {0};

    (void)state;
    sg_replay_clock_restart(&clock, UINT64_MAX);
    for (int i = 0; i < 10000; i++) {
        uint64_t before = clock.gateway_ns;

        sg_replay_clock_advance(&clock, sg_random_next(&random) >> sg_random_below(&random, 64));
        assert_in_range(clock.gateway_ns, before, before + SG_REPLAY_LONGEST_GAP_NS);
        sg_summary_packet(summary, clock.played_ns, 60, i % SG_FATE_COUNT);
    }
    for (size_t i = 0; i <= summary->played_ns >> summary->step_shift; i++)
        totals[0] += summary->steps[0][i], totals[1] += summary->steps[1][i];
    assert_int_equal(totals[0] + totals[1], 10000);
    assert_int_equal(totals[1], summary->dropped);
}

static void attacks_past_the_limit_are_counted(void **state)
{
    SG_AUTO(sg_summary) struct sg_summary *summary = sg_summary_new(NULL, 0);
    struct sg_alert alert = {.event = &(struct sg_event){.link = 0}, .class = "dos"};
    const struct sg_attack *largest[2];

    (void)state;
    for (alert.incident = 0; alert.incident < SG_SUMMARY_ATTACKS + 5; alert.incident++)
        sg_summary_alert(summary, &alert, 0, 0);
    alert.incident = 77;
    alert.response = SG_RESPONSE_BLOCK_SOURCE;
    sg_summary_alert(summary, &alert, 9, 9);
    assert_int_equal(summary->unlisted_alerts, 5);
    assert_int_equal(sg_summary_largest(summary, largest, 2), 2);
    assert_int_equal(largest[0]->alert.incident, 0);
    assert_int_equal(largest[1]->alert.response, SG_RESPONSE_BLOCK_SOURCE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reordering_costs_no_time_and_a_jump_back_keeps_the_pace),
        cmocka_unit_test(any_times_give_a_steady_clock_and_a_whole_timeline),
        cmocka_unit_test(attacks_past_the_limit_are_counted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
