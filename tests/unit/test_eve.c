/* EVE records, their folding, and Community ID against the specification's examples. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "alerts/community.h"
#include "alerts/eve.h"
#include "base/clock.h"
#include "base/random.h"

#define START_NS (1798885221 * SG_NS_PER_SECOND)

static struct sg_key key_of(uint8_t protocol, const char *source, uint16_t source_port,
                            const char *destination, uint16_t destination_port)
{
    struct sg_key key = {.protocol = protocol,
                         .source_port = source_port,
                         .destination_port = destination_port,
                         .used = 1};
    struct sg_prefix prefix;

    assert_int_equal(sg_prefix_parse(source, &prefix), 0);
    key.source = prefix.address;
    assert_int_equal(sg_prefix_parse(destination, &prefix), 0);
    key.destination = prefix.address;
    return key;
}

static void expect_id(struct sg_key key, uint8_t type, uint8_t reply_type, const char *expected)
{
    assert_string_equal(sg_community_id(&key, type, 0).text, expected);
    sg_key_reverse(&key);
    assert_string_equal(sg_community_id(&key, reply_type, 0).text, expected);
    assert_true(sg_community_id(&key, reply_type, 0).number < 1ULL << 51);
}

static void community_ids_match_the_specification(void **state)
{
    (void)state;
    expect_id(key_of(SG_TCP, "128.232.110.120", 34855, "66.35.250.204", 80), 0, 0,
              "1:LQU9qZlK+B5F3KDmev6m5PMibrg=");
    expect_id(key_of(SG_UDP, "192.168.1.52", 54585, "8.8.8.8", 53), 0, 0,
              "1:d/FP5EW3wiY1vCndhwleRRKHowQ=");
    expect_id(key_of(SG_ICMP, "192.168.0.89", 77, "192.168.0.1", 0), 8, 0,
              "1:X0snYXpgwiv9TZtqg64sgzUn6Dk=");
    expect_id(key_of(SG_ICMPV6, "fe80::200:86ff:fe05:80da", 0, "fe80::260:97ff:fe07:69ea", 0), 135,
              136, "1:dGHyGvjMfljg6Bppwm3bg0LO8TY=");
}

static void collect(void *records, const char *line, size_t size)
{
    assert_ptr_equal(memchr(line, '\n', size), line + size - 1);
    assert_int_equal(json_array_append_new(records, json_loadb(line, size, 0, NULL)), 0);
}

static const char *metadata(json_t *records, size_t index, const char *key)
{
    const char *value = "";

    assert_int_equal(json_unpack(json_array_get(records, index), "{s{s{s[s!]}}}", "alert",
                                 "metadata", key, &value),
                     0);
    return value;
}

static long total_count(json_t *records)
{
    long total = 0;

    for (size_t i = 0; i < json_array_size(records); i++)
        total += strtol(metadata(records, i, "count"), NULL, 10);
    return total;
}

static void an_alert_has_the_fields_that_consumers_read(void **state)
{
    json_auto_t *records = json_array();
    SG_AUTO(sg_eve) struct sg_eve *eve = sg_eve_new("gate\"\n\xff", collect, records);
    struct sg_event event = {.key = key_of(SG_TCP, "2001:db8::1", 4000, "2001:db8::2", 22)};
    struct sg_alert alert = {.event = &event,
                             .class = "bruteforce",
                             .first = true,
                             .response = SG_RESPONSE_BLOCK_SERVICE,
                             .why = "40 sessions",
                             .source = sg_prefix_of(&event.key.source, 64)};

    (void)state;
    for (int blocking = 0; blocking < 2; blocking++) {
        const char *time, *source, *protocol, *interface, *action;
        int port, id, severity;

        sg_eve_alert(eve, &alert, &(struct sg_eve_origin){START_NS + 7000, "eth0", blocking});
        assert_int_equal(json_unpack(json_array_get(records, blocking),
                                     "{ss ss ss ss si s{ss si si}}", "timestamp", &time, "src_ip",
                                     &source, "proto", &protocol, "in_iface", &interface,
                                     "dest_port", &port, "alert", "action", &action, "signature_id",
                                     &id, "severity", &severity),
                         0);
        assert_string_equal(time, "2027-01-02T10:20:21.000007+0000");
        assert_string_equal(source, "2001:db8::1");
        assert_string_equal(protocol, "TCP");
        assert_string_equal(interface, "eth0");
        assert_string_equal(action, blocking ? "blocked" : "allowed");
        assert_true(port == 22 && id == 1970004 && severity == 2);
    }
    assert_string_equal(metadata(records, 0, "class"), "bruteforce");
    assert_string_equal(metadata(records, 0, "source"), "2001:db8::/64");
}

static void an_hour_of_flood_is_a_few_alerts(void **state)
{
    json_auto_t *records = json_array();
    SG_AUTO(sg_eve) struct sg_eve *eve = sg_eve_new(NULL, collect, records);
    struct sg_alert alert = {.event = &(struct sg_event){.link = 0}, .class = "dos", .incident = 1};
    struct sg_eve_origin origin = {START_NS, NULL, true};

    (void)state;
    for (int i = 0; i < 36000; i++, origin.time_ns += SG_NS_PER_SECOND / 10) {
        alert.first = !i;
        sg_eve_alert(eve, &alert, &origin);
        sg_eve_tick(eve, origin.time_ns);
        if (i <= 101)
            assert_int_equal(json_array_size(records), i == 101 ? 2 : 1);
    }
    sg_eve_tick(eve, START_NS); /* the clock was set back */
    assert_in_range(json_array_size(records), 15, 18);
    assert_int_equal(total_count(records), 36000);
}

static void counts_add_up_with_more_incidents_than_places(void **state)
{
    json_auto_t *records = json_array();
    SG_AUTO(sg_eve) struct sg_eve *eve = sg_eve_new(NULL, collect, records);
    struct sg_alert alert = {.event = &(struct sg_event){.link = 0}, .class = "other"};
    struct sg_random random = {1};

    (void)state;
    for (uint64_t i = 0; i < 8000; i++) {
        alert.incident = sg_random_below(&random, 3000);
        alert.first = !sg_random_below(&random, 20);
        sg_eve_alert(eve, &alert, &(struct sg_eve_origin){START_NS + i, NULL, false});
    }
    sg_eve_flush(eve);
    assert_int_equal(total_count(records), 8000);
}

static void each_flow_is_written_once_when_idle(void **state)
{
    static struct sg_flow flows[100];
    json_auto_t *records = json_array();
    SG_AUTO(sg_eve) struct sg_eve *eve = sg_eve_new(NULL, collect, records);
    struct sg_eve_sweep sweep = {flows, SG_COUNT(flows), .limit = SIZE_MAX};
    int port = 0, packets = 0;

    (void)state;
    for (uint64_t second = 0; second < SG_COUNT(flows); second++) {
        sweep.now_ns = sweep.clock_ns = START_NS + second * SG_NS_PER_SECOND;
        flows[second] = (struct sg_flow){.key = key_of(SG_UDP, "192.0.2.1", 53, "192.0.2.2", 999),
                                         .out = SG_OUT_OWN,
                                         .traffic = 2,
                                         .reply_traffic = 3,
                                         .seen = sg_ticks(sweep.clock_ns)};
        assert_int_equal(sg_eve_flows(eve, &sweep), 0);
        assert_true(second >= SG_EVE_FLOW_IDLE_SECONDS || !json_array_size(records));
    }
    sweep.final = true;
    sweep.limit = 5;

    size_t left_out = sg_eve_flows(eve, &sweep);

    assert_in_range(left_out, 1, SG_EVE_FLOW_IDLE_SECONDS + SG_EVE_FLOW_PARTS);
    assert_int_equal(json_array_size(records) + left_out, SG_COUNT(flows));
    json_unpack(json_array_get(records, 0), "{si s{si}}", "dest_port", &port, "flow",
                "pkts_toserver", &packets);
    assert_true(port == 53 && packets == 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(community_ids_match_the_specification),
        cmocka_unit_test(an_alert_has_the_fields_that_consumers_read),
        cmocka_unit_test(an_hour_of_flood_is_a_few_alerts),
        cmocka_unit_test(counts_add_up_with_more_incidents_than_places),
        cmocka_unit_test(each_flow_is_written_once_when_idle),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
