/*
 * Which level a block takes, and which sessions end with it. As in test_policy.c, the scores are
 * chosen, and nothing depends on what the shipped model has learnt.
 */
#include "tests/support/twin.h"

#define SOURCE "198.18.0.66"
#define SERVER "198.19.0.10"
#define CERTAIN 9
/* More events than any window of evidence holds. */
#define MANY 32
#define NO_FEATURE SG_FEATURE_COUNT
/* Of every session's event, so that all have one row, and so one class. */
#define AGE_SECONDS 120

static const struct sg_levels levels = {
    .alert = 1,
    .block = {[0] = 2,
              [SG_FOOTING_BLIND] = 3,
              [SG_FOOTING_NOT_TCP] = 4,
              [SG_FOOTING_NOT_TCP | SG_FOOTING_BLIND] = 5},
};

/* `flood` is the class that is to be the floods', or SG_BENIGN for none. */
static void start(unsigned flood)
{
    struct sg_policy_settings settings = sg_default_policy;
    struct sg_live_model *model = sg_twin.model;

    settings.last_stage = SG_STAGE_TREES;
    model->forest = (struct sg_live_forest){.base_margin = -20 * SG_MARGIN_ONE};
    for (unsigned i = 1; i < model->class_count; i++) {
        snprintf(model->classes[i].name, SG_CLASS_NAME_SIZE, "attack%u", i % 100);
        for (int subject = 0; subject < SG_SUBJECT_COUNT; subject++)
            model->classes[i].levels[subject] = levels;
    }
    if (flood != SG_BENIGN)
        snprintf(model->classes[flood].name, SG_CLASS_NAME_SIZE, SG_FLOOD_CLASS);
    sg_twin_judge(&settings);
}

static void report(struct sg_event event, double score)
{
    event.margin = (__s32)(score * SG_MARGIN_ONE);
    event.time_ns = sg_twin.now_ns;
    for (int side = 0; sg_twin.tables[side]; side++)
        sg_policy_handle(sg_twin.policies[side], &event, 1);
}

/* Reports the event until it draws a response, which it gives. */
static enum sg_response accuse(struct sg_event event, double score)
{
    sg_twin.alert.response = SG_RESPONSE_NONE;
    for (int i = 0; i < MANY && !sg_twin.alert.response; i++)
        report(event, score);
    return sg_twin.alert.response;
}

SG_TEST(a_block_takes_the_level_of_its_footing)
{
    static const struct {
        const char *what;
        uint8_t protocol, flags;
        int feature, footing;
    } cases[] = {
        {"TCP in sight", IPPROTO_TCP, SG_EVENT_SIGHTED, NO_FEATURE, 0},
        {"TCP, blind", IPPROTO_TCP, 0, NO_FEATURE, SG_FOOTING_BLIND},
        {"an answered source", IPPROTO_TCP, 0, SG_F_SOURCE_ANSWERED, 0},
        {"a refused source", IPPROTO_TCP, 0, SG_F_SOURCE_REFUSED, 0},
        {"only others answered", IPPROTO_TCP, 0, SG_F_TARGET_ANSWERED, SG_FOOTING_BLIND},
        {"UDP in sight", IPPROTO_UDP, SG_EVENT_SIGHTED, NO_FEATURE, SG_FOOTING_NOT_TCP},
        {"ICMP, blind", IPPROTO_ICMP, 0, NO_FEATURE, SG_FOOTING_NOT_TCP | SG_FOOTING_BLIND},
        {"a verified session", IPPROTO_TCP, SG_EVENT_VERIFIED, SG_F_SESSION, 0},
        {"a one-way session", IPPROTO_TCP, SG_EVENT_SIGHTED, SG_F_SESSION, SG_FOOTING_BLIND},
    };

    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        bool session = cases[i].feature == SG_F_SESSION;
        double level = levels.block[cases[i].footing];
        struct sg_event event = {
            .key = sg_twin_key(sg_twin_packet(cases[i].protocol, SOURCE, SERVER, 22)),
            .view = session ? SG_VIEW_SESSION : SG_VIEW_OPENING,
            .flags = cases[i].flags};

        if (cases[i].feature != NO_FEATURE)
            event.features[cases[i].feature] = 1;
        sg_twin_reset(NULL);
        start(SG_BENIGN);
        if (accuse(event, level - 0.25) != SG_RESPONSE_NONE || !sg_twin.alerts[0])
            fail_msg("%s: a score under the level must only alert", cases[i].what);
        if (accuse(event, level + 0.25) !=
            (session ? SG_RESPONSE_BLOCK_SERVICE : SG_RESPONSE_BLOCK_SOURCE))
            fail_msg("%s: a score over the level must block", cases[i].what);
    }
}

static bool replies_are_in_sight(void)
{
    sg_twin_in(sg_twin_packet(IPPROTO_TCP, SOURCE, SERVER, 81));
    return sg_twin.event.flags & SG_EVENT_SIGHTED;
}

SG_TEST(replies_are_in_sight_while_the_latest_handshakes_were_seen)
{
    SG_ON_BOTH (tables)
        tables->control->all_events = true;
    assert_false(replies_are_in_sight());
    for (int i = 0; i < 8; i++)
        sg_twin_connect("198.18.0.10", SERVER, 80);
    assert_true(replies_are_in_sight());
    for (int i = 0; i < 8; i++) {
        struct sg_day_packet segment = sg_twin_packet(IPPROTO_TCP, "198.18.0.11", SERVER, 80);

        sg_twin_in(segment);
        segment.flags = SG_ACK;
        sg_twin_in(segment);
    }
    assert_false(replies_are_in_sight());
}

static struct sg_event session_event(struct sg_day_packet segment)
{
    return (struct sg_event){
        .key = sg_twin_key(segment),
        .view = SG_VIEW_SESSION,
        .flags = SG_EVENT_VERIFIED,
        .margin = CERTAIN * SG_MARGIN_ONE,
        .features = {[SG_F_SESSION] = 1, [SG_F_DURATION] = SG_SECONDS(AGE_SECONDS)}};
}

/*
 * The source's sessions with port 80 draw a block, as a flood or as another attack. Gives the fate
 * of one more, with `port`, that opened `earlier` seconds before and is then given `score`.
 */
static enum sg_reason fate_of_session(bool flood, uint16_t port, double earlier, double score)
{
    struct sg_verdict verdict;

    sg_twin_reset(NULL);

    struct sg_day_packet segment = sg_twin_connect(SOURCE, SERVER, port);
    struct sg_event attack = session_event(sg_twin_connect(SOURCE, SERVER, 80));

    sg_cascade_judge(sg_twin.model, SG_STAGE_TREES, &attack, 1, &verdict);
    start(flood ? verdict.class : SG_BENIGN);
    assert_int_equal(accuse(attack, CERTAIN), SG_RESPONSE_BLOCK_SERVICE);
    sg_twin_wait(AGE_SECONDS - earlier);
    report(session_event(segment), score);
    return sg_twin_in(segment);
}

SG_TEST(sessions_that_opened_with_a_blocked_flood_are_ended)
{
    assert_int_equal(fate_of_session(true, 80, 0.5, -CERTAIN), SG_DROP_FLOW);
    assert_int_equal(fate_of_session(true, 80, 29, CERTAIN), SG_DROP_FLOW);
}

SG_TEST(older_ones_and_those_of_another_service_go_on)
{
    assert_int_equal(fate_of_session(true, 80, 1.5, -CERTAIN), SG_PASS_ESTABLISHED);
    assert_int_equal(fate_of_session(true, 80, 31, CERTAIN), SG_PASS_ESTABLISHED);
    assert_int_equal(fate_of_session(true, 443, 0, CERTAIN), SG_PASS_ESTABLISHED);
}

SG_TEST(so_do_a_guessers)
{
    assert_int_equal(fate_of_session(false, 80, 0, -CERTAIN), SG_PASS_ESTABLISHED);
    assert_int_equal(fate_of_session(false, 80, 0, CERTAIN), SG_PASS_ESTABLISHED);
}

SG_TEST(one_tcp_score_does_not_lower_the_level_of_udp_evidence)
{
    struct sg_event event = {.key = sg_twin_key(sg_twin_packet(IPPROTO_UDP, SOURCE, SERVER, 53)),
                             .flags = SG_EVENT_SIGHTED};

    start(SG_BENIGN);
    assert_int_equal(accuse(event, 3), SG_RESPONSE_NONE);
    event.key.protocol = SG_TCP;
    report(event, 0.1);
    assert_int_equal(sg_twin.alert.response, SG_RESPONSE_NONE);
}

SG_TEST(a_long_flow_does_not_keep_a_services_evidence_alive)
{
    struct sg_event session = session_event(sg_twin_connect(SOURCE, SERVER, 22)), stream = session;

    stream.view = SG_VIEW_STREAM;
    start(SG_BENIGN);
    for (int day = 0; day < MANY; day++) {
        report(session, CERTAIN);
        for (int i = 0; i < 144; i++, sg_twin_wait(600))
            report(stream, -CERTAIN);
    }
    assert_int_equal(sg_twin.alert.response, SG_RESPONSE_NONE);
}

SG_TEST(no_session_is_ended_while_blocks_are_suspended)
{
    struct sg_event attack = session_event(sg_twin_connect(SOURCE, SERVER, 80));
    struct sg_verdict verdict;

    sg_cascade_judge(sg_twin.model, SG_STAGE_TREES, &attack, 1, &verdict);
    start(verdict.class);
    assert_int_equal(accuse(attack, CERTAIN), SG_RESPONSE_BLOCK_SERVICE);
    SG_ON_BOTH (tables)
        tables->control->suspended = true;

    struct sg_day_packet later = sg_twin_connect(SOURCE, SERVER, 80);

    sg_twin.now_ns += AGE_SECONDS * 1000000000ULL;
    report(session_event(later), -CERTAIN);
    assert_int_equal(sg_twin_in(later), SG_PASS_ESTABLISHED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SG_TWIN_TEST(a_block_takes_the_level_of_its_footing),
        SG_TWIN_TEST(replies_are_in_sight_while_the_latest_handshakes_were_seen),
        SG_TWIN_TEST(sessions_that_opened_with_a_blocked_flood_are_ended),
        SG_TWIN_TEST(older_ones_and_those_of_another_service_go_on),
        SG_TWIN_TEST(so_do_a_guessers),
        SG_TWIN_TEST(one_tcp_score_does_not_lower_the_level_of_udp_evidence),
        SG_TWIN_TEST(a_long_flow_does_not_keep_a_services_evidence_alive),
        SG_TWIN_TEST(no_session_is_ended_while_blocks_are_suspended),
    };

    return cmocka_run_group_tests(tests, sg_twin_open, sg_twin_close);
}
