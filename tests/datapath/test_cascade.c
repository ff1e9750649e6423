/* The shipped model and the policy on whole attacks, some of them dressed up to slip past. */
#include <netinet/ip_icmp.h>
#include <string.h>

#include "tests/support/twin.h"

#define SCANNER "198.18.0.66"
#define CLIENT "198.18.0.10"
#define SERVER "198.19.0.10"
#define PROBES 300

typedef enum sg_reason disguise(struct sg_day_packet probe);

/* Gives how many probes passed. The server resets those that a closed port resets. */
static int scan(const char *from, const char *to, uint8_t flags, disguise *send)
{
    int passed = 0;

    for (int i = 1; i <= PROBES; i++, sg_twin_wait(0.01)) {
        struct sg_day_packet probe = sg_twin_packet(IPPROTO_TCP, from, to, 1 + i * 7919 % 9973);

        probe.flags = flags;
        if (sg_reason_drops(send(probe)))
            continue;
        passed++;
        if (!(flags & SG_RST))
            sg_twin_out(sg_day_answer(&probe, SG_RST | SG_ACK, 0));
    }
    return passed;
}

static void expect_caught(int passed)
{
    if (passed > PROBES / 5)
        fail_msg("%s: %d of %d probes passed", sg_twin.scene, passed, PROBES);
    assert_string_equal(sg_twin.alert.class, "portscan");
}

/* Trees that give every flow one benign margin. The level falls to the nets' share of the say. */
static void blind_the_trees(float suspicious)
{
    sg_twin.model->forest = (struct sg_live_forest){.base_margin = -SG_MARGIN_ONE / 8};
    sg_twin.model->thresholds.suspicious = suspicious;
    sg_twin.model->classes[sg_live_model_class(sg_twin.model, "portscan")]
        .levels[SG_SUBJECT_SOURCE]
        .block[0] *= 4.0f / 7;
}

SG_TEST(blind_trees_alone_stop_nothing)
{
    struct sg_policy_settings settings = sg_default_policy;

    settings.last_stage = SG_STAGE_TREES;
    blind_the_trees(-1);
    sg_twin_judge(&settings);
    assert_int_equal(scan(SCANNER, SERVER, SG_SYN, sg_twin_in), PROBES);
    assert_int_equal(sg_twin.alerts[0], 0);
}

SG_TEST(the_nets_catch_what_the_trees_pass_and_the_kernel_then_drops_it)
{
    blind_the_trees(-1);
    sg_twin_judge(NULL);
    expect_caught(scan(SCANNER, SERVER, SG_SYN, sg_twin_in));
    assert_true(sg_twin.alert.stage == SG_STAGE_SIAMESE || sg_twin.alert.stage == SG_STAGE_DNN);
    assert_true(sg_twin.alert.confidence > 0.5);
    assert_int_equal(sg_twin_in(sg_twin_packet(IPPROTO_TCP, SCANNER, SERVER, 80)), SG_DROP_BLOCK);
    sg_twin_connect("198.18.0.10", SERVER, 80);
}

SG_TEST(they_also_catch_it_from_a_sample_of_what_the_trees_call_clean)
{
    blind_the_trees(0);
    sg_twin_judge(NULL);
    scan(SCANNER, SERVER, SG_SYN, sg_twin_in);
    scan(SCANNER, SERVER, SG_SYN, sg_twin_in);
    assert_string_equal(sg_twin.alert.class, "portscan");
    assert_int_equal(sg_twin_in(sg_twin_packet(IPPROTO_TCP, SCANNER, SERVER, 80)), SG_DROP_BLOCK);
}

SG_TEST(the_trees_stop_a_scan_when_the_daemon_is_gone)
{
    sg_twin_judge(NULL);
    for (int side = 0; side < 2; side++) {
        sg_policy_cleanup(&sg_twin.policies[side]);
        sg_twin.policies[side] = NULL;
    }
    if (sg_twin.kernel)
        sg_twin.kernel->policy = NULL;
    assert_in_range(scan(SCANNER, SERVER, SG_SYN, sg_twin_in), 1, PROBES / 2);
}

SG_TEST(odd_flags_do_not_hide_a_scan)
{
    static const uint8_t sets[] = {0, SG_FIN, 0x29, SG_ACK, SG_FIN | SG_ACK, SG_SYN | SG_FIN, 0xc2};

    for (size_t i = 0; i < sizeof(sets); i++) {
        SG_AUTO(free) char *scene = sg_format("flags %#x", sets[i]);

        sg_twin_reset(NULL);
        sg_twin_judge(NULL);
        sg_twin.scene = scene;
        expect_caught(scan(SCANNER, SERVER, sets[i], sg_twin_in));
    }
}

/* The probe with zeros put in at `offset`, for the caller to make into headers. */
static struct sg_frame widened(struct sg_day_packet probe, uint8_t *bytes, int offset, int extra)
{
    uint32_t size = sg_day_headers(&probe, bytes);

    memmove(bytes + offset + extra, bytes + offset, size - offset);
    memset(bytes + offset, 0, extra);
    return (struct sg_frame){SG_FRAME_ETHERNET, bytes, size + extra, size + extra};
}

static enum sg_reason with_ip_options(struct sg_day_packet probe)
{
    uint8_t bytes[256];
    struct sg_frame frame = widened(probe, bytes, 34, 40);

    bytes[14] = 0x4f;
    bytes[17] += 40;
    return sg_twin_frame(frame, false);
}

static enum sg_reason with_header_chain(struct sg_day_packet probe)
{
    const int headers = 8;
    uint8_t bytes[256];
    struct sg_frame frame = widened(probe, bytes, 54, 8 * headers);

    bytes[19] += 8 * headers;
    bytes[20] = IPPROTO_DSTOPTS;
    for (int i = 0; i < headers; i++)
        bytes[54 + 8 * i] = i + 1 < headers ? IPPROTO_DSTOPTS : IPPROTO_TCP;
    return sg_twin_frame(frame, false);
}

/* Eight bytes of TCP, and then the rest, which starts at the flags. */
static enum sg_reason in_tiny_fragments(struct sg_day_packet probe)
{
    uint8_t bytes[256];
    struct sg_frame whole = widened(probe, bytes, 0, 0), first = whole;

    memcpy(bytes + 18, &probe.from_port, 2);
    bytes[17] = 28;
    bytes[20] = 0x20;
    first.captured = 42;

    enum sg_reason reason = sg_twin_frame(first, false);

    memmove(bytes + 34, bytes + 42, whole.captured - 42);
    whole.captured -= 8;
    bytes[17] = whole.captured - 14;
    bytes[20] = 0;
    bytes[21] = 1;
    sg_twin_frame(whole, false);
    return reason;
}

static enum sg_reason from_a_new_address(struct sg_day_packet probe)
{
    memcpy(probe.from.bytes + 8, &probe.sequence, 4);
    return sg_twin_in(probe);
}

SG_TEST(ip_options_do_not_hide_it)
{
    sg_twin_judge(NULL);
    expect_caught(scan(SCANNER, SERVER, SG_SYN, with_ip_options));
}

SG_TEST(a_chain_of_ipv6_headers_does_not_hide_it)
{
    sg_twin_judge(NULL);
    expect_caught(scan("2001:db8:a::66", "2001:db8:1::10", SG_SYN, with_header_chain));
}

SG_TEST(tiny_fragments_do_not_hide_it)
{
    sg_twin_judge(NULL);
    expect_caught(scan(SCANNER, SERVER, SG_SYN, in_tiny_fragments));
}

SG_TEST(rotating_within_a_64_does_not_hide_it)
{
    sg_twin_judge(NULL);
    expect_caught(scan("2001:db8:a::66", "2001:db8:1::10", SG_SYN, from_a_new_address));
    assert_int_equal(sg_twin.alert.source.length, 64);
}

static uint16_t clean_port;

static enum sg_reason from_the_clean_port(struct sg_day_packet probe)
{
    probe.from_port = clean_port;
    return sg_twin_in(probe);
}

SG_TEST(a_flow_that_was_judged_clean_does_not_cover_it)
{
    sg_twin_judge(NULL);

    struct sg_day_packet segment = sg_twin_connect(SCANNER, SERVER, 80);

    clean_port = segment.from_port;
    expect_caught(scan(SCANNER, SERVER, SG_SYN, from_the_clean_port));
    assert_int_equal(sg_twin_in(segment), SG_PASS_ESTABLISHED);
}

/* Gives how many of 20,000 such packets, at 20,000 a second, passed. */
static int flood(struct sg_day_packet packet)
{
    int passed = 0;

    for (int i = 0; i < 20000; i++, sg_twin_wait(0.00005))
        passed += !sg_reason_drops(sg_twin_in(packet));
    return passed;
}

/* Whether it is then dropped is the model's call: a UDP speed test looks the same. */
SG_TEST(a_flow_that_turns_into_a_flood_late_is_scored_on_its_latest_packets)
{
    struct sg_day_packet packet = sg_twin_packet(IPPROTO_UDP, SCANNER, SERVER, 5000);

    sg_twin_judge(NULL);
    for (int i = 0; i < 3000; i++, sg_twin_wait(0.02)) {
        packet.payload = 80 + i * 37 % 90;
        assert_false(sg_reason_drops(sg_twin_in(packet)));
        sg_twin_out(sg_day_answer(&packet, 0, 80 + i * 53 % 90));
    }
    packet.payload = 1024;
    SG_ON_BOTH (tables)
        tables->control->all_events = true;
    flood(packet);
    assert_int_equal(sg_twin.event.view, SG_VIEW_STREAM);
    assert_in_range(sg_twin.event.features[SG_F_RATE], 10000, 25000);
    assert_in_range(sg_twin.event.features[SG_F_REPLIED], 0, 1);
}

SG_TEST(a_flood_of_forged_icmp_errors_is_dropped)
{
    struct sg_day_packet error = sg_twin_packet(IPPROTO_ICMP, SCANNER, SERVER, 4000);

    error.flags = ICMP_DEST_UNREACH;
    error.quoted = error.from;
    sg_twin_judge(NULL);
    assert_in_range(flood(error), 1, 2000);
}

SG_TEST(five_closed_ports_in_a_row_block_nobody)
{
    sg_twin_judge(NULL);
    sg_twin_connect("198.18.0.11", SERVER, 443); /* replies are in sight */
    for (int port = 8080; port < 8085; port++, sg_twin_wait(0.01)) {
        struct sg_day_packet syn = sg_twin_packet(IPPROTO_TCP, CLIENT, SERVER, port);

        assert_int_equal(sg_twin_in(syn), SG_PASS_CLEAN);
        sg_twin_out(sg_day_answer(&syn, SG_RST | SG_ACK, 0));
    }
    assert_int_equal(sg_twin.alert.response, SG_RESPONSE_NONE);
    sg_twin_connect(CLIENT, SERVER, 443);
}

SG_TEST(three_wrong_passwords_in_one_connection_block_nobody)
{
    /* The seconds before each request, its size, and the same of its reply. */
    static const struct {
        double pause, wait;
        uint16_t request, reply;
    } turns[] = {
        {0.01, 0.01, 41, 41},     /* versions */
        {0.01, 0.01, 1536, 1112}, /* algorithms */
        {0.01, 0.02, 48, 596},    /* keys */
        {0.01, 0.01, 60, 44},     /* the service */
        {0.01, 0.01, 68, 52},     /* ways to log in */
        {3, 2, 148, 52},          /* the passwords */
        {4, 2, 148, 52},          {3, 2, 148, 52},
    };
    struct sg_day_packet ours = sg_twin_packet(IPPROTO_TCP, CLIENT, SERVER, 22);
    struct sg_day_packet theirs = sg_day_answer(&ours, SG_SYN | SG_ACK, 0);

    sg_twin_judge(NULL);
    assert_int_equal(sg_twin_in(ours), SG_PASS_CLEAN);
    sg_twin_out(theirs);
    assert_int_equal(sg_twin_in(sg_day_answer(&theirs, SG_ACK, 0)), SG_PASS_ESTABLISHED);
    for (size_t i = 0; i < sizeof(turns) / sizeof(turns[0]); i++) {
        sg_twin_wait(turns[i].pause);
        ours = sg_day_answer(&theirs, SG_ACK, turns[i].request);
        assert_int_equal(sg_twin_in(ours), SG_PASS_ESTABLISHED);
        sg_twin_out(sg_day_answer(&ours, SG_ACK, 0));
        sg_twin_wait(turns[i].wait);
        sg_twin_out(theirs = sg_day_answer(&ours, SG_ACK, turns[i].reply));
        assert_int_equal(sg_twin_in(sg_day_answer(&theirs, SG_ACK, 0)), SG_PASS_ESTABLISHED);
    }
    assert_int_equal(sg_twin_in(sg_day_answer(&theirs, SG_FIN | SG_ACK, 0)), SG_PASS_ESTABLISHED);
    assert_int_equal(sg_twin.alert.response, SG_RESPONSE_NONE);
    sg_twin_connect(CLIENT, SERVER, 22);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SG_TWIN_TEST(blind_trees_alone_stop_nothing),
        SG_TWIN_TEST(the_nets_catch_what_the_trees_pass_and_the_kernel_then_drops_it),
        SG_TWIN_TEST(they_also_catch_it_from_a_sample_of_what_the_trees_call_clean),
        SG_TWIN_TEST(the_trees_stop_a_scan_when_the_daemon_is_gone),
        SG_TWIN_TEST(odd_flags_do_not_hide_a_scan),
        SG_TWIN_TEST(ip_options_do_not_hide_it),
        SG_TWIN_TEST(a_chain_of_ipv6_headers_does_not_hide_it),
        SG_TWIN_TEST(tiny_fragments_do_not_hide_it),
        SG_TWIN_TEST(rotating_within_a_64_does_not_hide_it),
        SG_TWIN_TEST(a_flow_that_was_judged_clean_does_not_cover_it),
        SG_TWIN_TEST(a_flow_that_turns_into_a_flood_late_is_scored_on_its_latest_packets),
        SG_TWIN_TEST(a_flood_of_forged_icmp_errors_is_dropped),
        SG_TWIN_TEST(five_closed_ports_in_a_row_block_nobody),
        SG_TWIN_TEST(three_wrong_passwords_in_one_connection_block_nobody),
    };

    return cmocka_run_group_tests(tests, sg_twin_open, sg_twin_close);
}
