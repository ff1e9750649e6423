/*
 * The policy on events with chosen scores: only the trees' margin counts, every class has the same
 * levels, and none is a flood. So nothing here depends on what the shipped model has learnt.
 */
#include <string.h>

#include "base/clock.h"
#include "bpf/blocks.h"
#include "cascade/response.h"
#include "cascade/why.h"
#include "tests/support/twin.h"

#define SOURCE "198.18.0.66"
#define SERVER "198.19.0.10"
#define DOUBTFUL 1
#define ALERTING 3
#define CERTAIN 9
/* More events than any window of evidence holds. */
#define MANY 32
#define LONGEST_SECONDS 20000

static void start(enum sg_action action)
{
    struct sg_policy_settings settings = sg_default_policy;
    struct sg_live_model *model = sg_twin.model;

    settings.all.action = action;
    settings.longest_seconds = LONGEST_SECONDS;
    settings.last_stage = SG_STAGE_TREES;
    model->forest = (struct sg_live_forest){.base_margin = -20 * SG_MARGIN_ONE};
    for (unsigned class = 1; class < model->class_count; class ++) {
        snprintf(model->classes[class].name, SG_CLASS_NAME_SIZE, "attack%u", class % 100);
        for (int subject = 0; subject < SG_SUBJECT_COUNT; subject++)
            model->classes[class].levels[subject] = SG_LEVELS(2, 4);
    }
    sg_twin_judge(&settings);
}

static struct sg_day_packet syn(const char *from, uint16_t port)
{
    return sg_twin_packet(IPPROTO_TCP, from, strchr(from, ':') ? "2001:db8:1::10" : SERVER, port);
}

/* Reports events until one draws a response, which it gives. */
static enum sg_response accuse(const char *from, int score, int count, uint8_t flags)
{
    struct sg_event event = {.key = sg_twin_key(syn(from, 22)),
                             .margin = score * SG_MARGIN_ONE,
                             .view = flags & SG_EVENT_VERIFIED ? SG_VIEW_SESSION : SG_VIEW_OPENING,
                             .band = SG_BAND_SUSPICIOUS,
                             .flags = flags};

    event.features[SG_F_SESSION] = event.view == SG_VIEW_SESSION;
    for (sg_twin.alert.response = SG_RESPONSE_NONE; count-- && !sg_twin.alert.response;) {
        event.time_ns = sg_twin.now_ns += SG_NS_PER_SECOND / 100;
        for (int side = 0; sg_twin.tables[side]; side++)
            sg_policy_handle(sg_twin.policies[side], &event, 1);
    }
    return sg_twin.alert.response;
}

static void forget(const char *text)
{
    struct sg_prefix prefix = sg_twin_prefix(text);

    for (int side = 0; sg_twin.tables[side]; side++)
        sg_policy_forget(sg_twin.policies[side], &prefix, sg_twin.now_ns);
}

static uint32_t next_block_seconds(void)
{
    assert_int_equal(accuse(SOURCE, CERTAIN, MANY, 0), SG_RESPONSE_BLOCK_SOURCE);
    return sg_twin.alert.seconds;
}

SG_TEST(one_certain_score_blocks_nobody_but_several_do)
{
    start(SG_ACTION_BLOCK);
    assert_int_equal(accuse(SOURCE, CERTAIN, 1, 0), SG_RESPONSE_NONE);
    assert_int_equal(sg_twin_in(syn(SOURCE, 80)), SG_PASS_CLEAN);
    assert_int_equal(next_block_seconds(), 600);
    assert_true(*sg_twin.alert.why && !sg_twin.alert.verified);
    assert_int_equal(sg_twin_in(syn(SOURCE, 80)), SG_DROP_BLOCK);
}

SG_TEST(doubtful_scores_never_add_up)
{
    start(SG_ACTION_BLOCK);
    accuse(SOURCE, DOUBTFUL, 1000, 0);
    assert_int_equal(sg_twin.alerts[0], 0);
    assert_int_equal(accuse(SOURCE, ALERTING, 1000, 0), SG_RESPONSE_NONE);
    assert_true(sg_twin.alerts[0] > 0);
}

SG_TEST(the_action_alert_places_no_block)
{
    start(SG_ACTION_ALERT);
    assert_int_equal(accuse(SOURCE, CERTAIN, MANY, 0), SG_RESPONSE_NONE);
    assert_true(sg_twin.alerts[0] > 0);
    assert_int_equal(sg_twin_in(syn(SOURCE, 80)), SG_PASS_CLEAN);
}

SG_TEST(repeat_offences_last_longer_up_to_a_limit_and_then_fade)
{
    uint32_t longest = 0;

    start(SG_ACTION_BLOCK);
    for (int offence = 0; offence < 8; offence++) {
        uint32_t seconds = next_block_seconds();

        assert_in_range(seconds, offence ? 601 : 600, LONGEST_SECONDS);
        longest = sg_max(longest, seconds);
        sg_twin_wait(seconds + 1);
        assert_int_equal(sg_twin_in(syn(SOURCE, 80)), SG_PASS_CLEAN);
    }
    assert_int_equal(longest, LONGEST_SECONDS);
    sg_twin_wait(14 * 24 * 3600);
    assert_int_equal(next_block_seconds(), 600);
}

/* Reports a crowd's SYNs, of which one in `clean_every` (if not 0) scores clean. */
static enum sg_response report_crowd(uint16_t port, int count, int clean_every)
{
    struct sg_day_packet packet = syn(SOURCE, port);
    struct sg_event event = {.key = sg_twin_key(packet), .time_ns = sg_twin.now_ns};

    sg_twin_in(packet);
    event.features[SG_F_TCP] = event.features[SG_F_PACKETS] = event.features[SG_F_SOURCE_FLOWS] = 1;
    event.features[SG_F_TARGET_RECENT] = event.features[SG_F_TARGET_SUSTAINED] = 5000;
    for (int i = 1; i <= count; i++) {
        event.margin = (clean_every && i % clean_every == 0 ? -CERTAIN : CERTAIN) * SG_MARGIN_ONE;
        for (int side = 0; sg_twin.tables[side]; side++)
            sg_policy_handle(sg_twin.policies[side], &event, 1);
    }
    return sg_twin.alert.response;
}

/* Floods need the shipped model's name for them. */
static void start_with_floods(void)
{
    struct sg_policy_settings settings = sg_default_policy;

    settings.last_stage = SG_STAGE_TREES;
    sg_twin_judge(&settings);
    sg_twin.alert.response = SG_RESPONSE_NONE;
}

SG_TEST(a_crowd_is_no_flood_while_some_of_it_scores_clean)
{
    start_with_floods();
    assert_int_equal(report_crowd(80, 10 * MANY, 4), SG_RESPONSE_NONE);
    assert_int_equal(report_crowd(80, 10 * MANY, 0), SG_RESPONSE_SHED_FLOOD);
}

SG_TEST(a_few_probes_do_not_widen_a_flood_but_a_second_flood_does)
{
    start_with_floods();
    assert_int_equal(report_crowd(80, MANY, 0), SG_RESPONSE_SHED_FLOOD);
    report_crowd(81, 3, 0);
    assert_int_equal(sg_twin_in(syn("198.18.64.1", 443)), SG_PASS_CLEAN);
    report_crowd(81, MANY, 0);
    assert_int_equal(sg_twin_in(syn("198.18.64.2", 443)), SG_DROP_FLOOD);
}

SG_TEST(a_suspect_has_come_the_whole_way_only_when_it_is_blocked)
{
    struct sg_suspect suspect;

    start(SG_ACTION_BLOCK);
    assert_int_equal(accuse(SOURCE, CERTAIN, 2, SG_EVENT_VERIFIED), SG_RESPONSE_NONE);
    assert_int_equal(sg_policy_suspects(sg_twin.policies[0], NULL, sg_twin.now_ns, &suspect, 1), 1);
    assert_true(suspect.score < 1);
    assert_int_equal(accuse(SOURCE, CERTAIN, MANY, SG_EVENT_VERIFIED), SG_RESPONSE_BLOCK_SERVICE);
    assert_int_equal(sg_policy_suspects(sg_twin.policies[0], NULL, sg_twin.now_ns, &suspect, 1), 1);
    assert_true(suspect.score == 1);
}

SG_TEST(evidence_that_finds_the_table_full_is_counted)
{
    size_t room = sg_max(sg_twin.tables[0]->control->sizes.sources / 8, 256);
    char source[SG_ADDRESS_TEXT];

    start(SG_ACTION_BLOCK);
    accuse(SOURCE, DOUBTFUL, MANY, 0);
    assert_int_equal(sg_policy_evicted(sg_twin.policies[0]), 0);
    for (size_t i = 0; i < 2 * room; i++) {
        snprintf(source, sizeof(source), "2001:db8:b:%zx::1", i & 0xffff);
        accuse(source, DOUBTFUL, 1, 0);
    }
    assert_in_range(sg_policy_evicted(sg_twin.policies[0]), room, 2 * room);
}

/* The opening of what is said about a source's flows, of which these shares looked new. */
static const char *opening(__u32 flows, __u32 new_hosts, __u32 new_ports)
{
    static char why[SG_WHY_SIZE];
    struct sg_event event = {.features = {[SG_F_SOURCE_FLOWS] = flows,
                                          [SG_F_SOURCE_NEW_HOST] = new_hosts,
                                          [SG_F_SOURCE_NEW_PORT] = new_ports}};

    sg_explain(sg_twin.model, &event, SG_SUBJECT_SOURCE, why);
    *strstr(why, " in ") = 0;
    return why;
}

SG_TEST(a_scan_is_told_as_ports_or_hosts_also_when_some_looked_old)
{
    assert_string_equal(opening(14, 7, 100), "14 ports");
    assert_string_equal(opening(14, 7, 71), "12 ports");
    assert_string_equal(opening(60, 80, 2), "60 hosts");
    assert_string_equal(opening(60, 60, 2), "45 hosts");
    assert_string_equal(opening(60, 10, 10), "60 flows");
}

SG_TEST(unblocking_clears_the_evidence_and_the_offences)
{
    start(SG_ACTION_BLOCK);
    sg_twin_wait(next_block_seconds() + 1);
    next_block_seconds();
    forget(SOURCE);
    assert_int_equal(sg_twin_in(syn(SOURCE, 80)), SG_PASS_CLEAN);
    assert_int_equal(accuse(SOURCE, CERTAIN, 1, 0), SG_RESPONSE_NONE);
    assert_int_equal(next_block_seconds(), 600);
}

SG_TEST(evidence_from_sessions_blocks_that_service_only)
{
    start(SG_ACTION_BLOCK);
    sg_twin_connect(SOURCE, SERVER, 22);
    assert_int_equal(accuse(SOURCE, CERTAIN, MANY, SG_EVENT_VERIFIED), SG_RESPONSE_BLOCK_SERVICE);
    assert_true(sg_twin.alert.verified);
    assert_int_equal(sg_twin_in(syn(SOURCE, 22)), SG_DROP_BLOCK);
    assert_int_equal(sg_twin_in(syn(SOURCE, 443)), SG_PASS_CLEAN);
}

SG_TEST(a_protected_address_only_raises_alerts)
{
    start(SG_ACTION_BLOCK);
    sg_twin_list(SG_LIST_PROTECTED, SOURCE);
    assert_int_equal(accuse(SOURCE, CERTAIN, MANY, 0), SG_RESPONSE_NONE);
    assert_true(sg_twin.alerts[0] > 0);
}

SG_TEST(a_listed_shared_address_and_an_on_link_64_are_only_limited)
{
    start(SG_ACTION_BLOCK);
    sg_twin_list(SG_LIST_SHARED, SOURCE);
    sg_twin_list(SG_LIST_ON_LINK, "2001:db8:f::/64");
    assert_int_equal(accuse(SOURCE, CERTAIN, MANY, 0), SG_RESPONSE_LIMIT_SOURCE);
    assert_int_equal(accuse("2001:db8:f::66", CERTAIN, MANY, SG_EVENT_POOLED),
                     SG_RESPONSE_LIMIT_SOURCE);
    assert_int_equal(accuse("2001:db8:a::66", CERTAIN, MANY, SG_EVENT_POOLED),
                     SG_RESPONSE_BLOCK_SOURCE);
    assert_false(sg_reason_drops(sg_twin_in(syn("2001:db8:f::10", 80))));
    assert_int_equal(sg_twin_in(syn("2001:db8:a::10", 80)), SG_DROP_BLOCK);
}

SG_TEST(sustained_good_traffic_makes_an_address_shared)
{
    start(SG_ACTION_BLOCK);
    for (int i = 0; i <= SG_SHARED_SESSIONS; i++) {
        struct sg_day_packet last = sg_twin_connect(SOURCE, SERVER, 443);

        last.flags |= SG_FIN;
        sg_twin_in(last);
        sg_twin_wait(2.0 * SG_SHARED_SECONDS / SG_SHARED_SESSIONS);
    }
    assert_int_equal(accuse(SOURCE, CERTAIN, MANY, 0), SG_RESPONSE_LIMIT_SOURCE);
}

SG_TEST(blocks_that_reach_many_known_clients_are_suspended_until_they_do_not)
{
    char client[SG_ADDRESS_TEXT];

    start(SG_ACTION_BLOCK);
    for (int i = 1; i <= 60; i++) {
        snprintf(client, sizeof(client), "198.18.64.%d", i);
        sg_twin_connect(client, SERVER, 443);
        if (i > 50)
            accuse(client, CERTAIN, MANY, 0);
    }
    assert_int_equal(sg_twin_in(syn("198.18.64.51", 80)), SG_DROP_BLOCK);
    sg_twin_wait(60);
    assert_int_equal(sg_twin.alert.response, SG_RESPONSE_SUSPEND);
    assert_int_equal(sg_twin_in(syn("198.18.64.51", 80)), SG_PASS_CLEAN);
    forget("198.18.64.52/30");
    forget("198.18.64.56/29");
    sg_twin_wait(60);
    assert_int_equal(sg_twin_in(syn("198.18.64.51", 81)), SG_DROP_BLOCK);
}

SG_TEST(one_party_cannot_suspend_the_blocks_of_all)
{
    char client[SG_ADDRESS_TEXT];

    start(SG_ACTION_BLOCK);
    for (int i = 1; i <= 60; i++) {
        snprintf(client, sizeof(client), "2001:db8:a::%d", i);
        sg_twin_connect(client, "2001:db8:1::10", 443);
        sg_twin_block(client, 0, 600);
    }
    sg_twin_connect(SOURCE, SERVER, 443);
    accuse(SOURCE, CERTAIN, MANY, 0);
    sg_twin_wait(60);
    assert_int_equal(sg_twin_in(syn(SOURCE, 80)), SG_DROP_BLOCK);
}

SG_TEST(a_table_that_was_full_is_swept_and_keeps_the_blocks_in_force)
{
    struct sg_tables *tables = sg_twin.tables[0];
    size_t slots = tables->control->sizes.blocks, taken = 0;
    char source[SG_ADDRESS_TEXT];

    for (size_t i = 0; i < 2 * slots; i++) {
        snprintf(source, sizeof(source), "2001:db8:b:%zx::%zx", i >> 16, i & 0xffff);
        sg_twin_block(source, 0, 1);
    }
    for (int i = 1; i <= MANY; i++) {
        snprintf(source, sizeof(source), "198.18.128.%d", i);
        sg_twin_block(source, 0, 600);
    }
    sg_twin_wait(2);
    SG_ON_BOTH (each)
        sg_tables_sweep_blocks(each, sg_twin.now_ns);
    for (size_t i = 0; i < slots; i++)
        taken += !!tables->blocks[i].expires_ns;
    assert_in_range(taken, MANY, MANY * SG_BLOCK_PROBES);
    for (int i = 1; i <= MANY; i++) {
        snprintf(source, sizeof(source), "198.18.128.%d", i);
        assert_int_equal(sg_twin_in(syn(source, 80)), SG_DROP_BLOCK);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SG_TWIN_TEST(one_certain_score_blocks_nobody_but_several_do),
        SG_TWIN_TEST(doubtful_scores_never_add_up),
        SG_TWIN_TEST(the_action_alert_places_no_block),
        SG_TWIN_TEST(repeat_offences_last_longer_up_to_a_limit_and_then_fade),
        SG_TWIN_TEST(a_crowd_is_no_flood_while_some_of_it_scores_clean),
        SG_TWIN_TEST(a_few_probes_do_not_widen_a_flood_but_a_second_flood_does),
        SG_TWIN_TEST(a_suspect_has_come_the_whole_way_only_when_it_is_blocked),
        SG_TWIN_TEST(evidence_that_finds_the_table_full_is_counted),
        SG_TWIN_TEST(a_scan_is_told_as_ports_or_hosts_also_when_some_looked_old),
        SG_TWIN_TEST(unblocking_clears_the_evidence_and_the_offences),
        SG_TWIN_TEST(evidence_from_sessions_blocks_that_service_only),
        SG_TWIN_TEST(a_protected_address_only_raises_alerts),
        SG_TWIN_TEST(a_listed_shared_address_and_an_on_link_64_are_only_limited),
        SG_TWIN_TEST(sustained_good_traffic_makes_an_address_shared),
        SG_TWIN_TEST(blocks_that_reach_many_known_clients_are_suspended_until_they_do_not),
        SG_TWIN_TEST(one_party_cannot_suspend_the_blocks_of_all),
        SG_TWIN_TEST(a_table_that_was_full_is_swept_and_keeps_the_blocks_in_force),
    };

    return cmocka_run_group_tests(tests, sg_twin_open, sg_twin_close);
}
