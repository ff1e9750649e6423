/* A fleet's records, limits and ledger, and what they do to a gateway's tables. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <string.h>
#include <sys/socket.h>

#include "base/random.h"
#include "datapath/local.h"
#include "fleet/member.h"
#include "fleet/unsent.h"

#define NOW 1800000000000
#define MINUTE 60000LL

static struct sg_prefix prefix(const char *text)
{
    struct sg_prefix parsed;

    assert_int_equal(sg_prefix_parse(text, &parsed), 0);
    return parsed;
}

static struct sg_fleet_record record_of(enum sg_fleet_kind kind, const char *origin,
                                        const char *source, int64_t since_ms)
{
    struct sg_fleet_record record = {.kind = kind,
                                     .source = prefix(source),
                                     .since_ms = since_ms,
                                     .expires_ms = sg_fleet_voids(kind) ? SG_FLEET_NEVER
                                                                        : since_ms + 10 * MINUTE,
                                     .class = "bruteforce"};

    sg_fleet_copy_text(record.origin, sizeof(record.origin), origin);
    return record;
}

static enum sg_fleet_outcome take(struct sg_ledger *ledger, enum sg_fleet_kind kind,
                                  const char *origin, const char *source, int64_t since_ms)
{
    struct sg_fleet_record record = record_of(kind, origin, source, since_ms);

    return sg_ledger_take(ledger, &record, NOW);
}

static void the_longest_record_fits_and_reads_back(void **state)
{
    struct sg_fleet_record record =
        record_of(SG_FLEET_SUSPECT, "", "1111:2222:3333:4444:5555:6666:7777:8888", NOW);
    struct sg_fleet_record read;
    char key[SG_FLEET_KEY_SIZE];

    (void)state;
    memset(record.origin, 'g', sizeof(record.origin) - 1);
    memset(record.why, '"', sizeof(record.why) - 1);
    record.protocol = 255;
    record.port = 65535;
    SG_AUTO(free) char *value = sg_fleet_encode(&record);

    assert_int_equal(sg_fleet_decode(sg_fleet_key(&record, key), value, strlen(value), &read), 0);
    assert_non_null(strstr(key, "_8888.255.65535"));
    assert_memory_equal(&read.source, &record.source, sizeof(read.source));
    assert_string_equal(read.why, record.why);
    assert_int_equal(read.expires_ms, record.expires_ms);
    key[0] = 'h'; /* another gateway's key */
    assert_true(sg_fleet_decode(key, value, strlen(value), &read) < 0);
}

static void each_damaged_field_is_refused(void **state)
{
    static const char *const damage[][2] = {
        {"format", "2"},          {"kind", "\"ban\""},     {"kind", "null"},
        {"origin", "\"a.b\""},    {"source", "\"192.0\""}, {"protocol", "256"},
        {"port", "22"},           {"since_ms", "-1"},      {"since_ms", "9223372036854775807"},
        {"expires_ms", "\"1h\""}, {"class", "\"<b>\""},    {"why", "[]"}};
    struct sg_fleet_record record = record_of(SG_FLEET_BLOCK, "a", "192.0.2.7", NOW);
    SG_AUTO(free) char *good = sg_fleet_encode(&record);
    char deep[SG_FLEET_VALUE_MAX];

    (void)state;
    for (size_t i = 0; i <= SG_COUNT(damage); i++) {
        json_auto_t *object = json_loads(good, 0, NULL);
        bool harmless = i == SG_COUNT(damage);

        json_object_set_new(object, harmless ? "of_a_later_version" : damage[i][0],
                            json_loads(harmless ? "1" : damage[i][1], JSON_DECODE_ANY, NULL));
        SG_AUTO(free) char *value = json_dumps(object, 0);

        assert_int_equal(!sg_fleet_decode("a.block.192-0-2-7", value, strlen(value), &record),
                         harmless);
    }
    memset(deep, '[', sizeof(deep));
    assert_true(sg_fleet_decode("a", deep, sizeof(deep), &record) < 0);
}

static void a_peers_text_stays_text(void **state)
{
    char text[8];

    (void)state;
    sg_fleet_copy_text(text, sizeof(text), "\x1b[2J\n\xc2\x9b");
    assert_string_equal(text, "?[2J???");
    sg_fleet_copy_text(text, sizeof(text), "abcdef\xc3\xa9");
    assert_string_equal(text, "abcdef");
    sg_fleet_copy_text(text, sizeof(text), "a\xff");
    assert_string_equal(text, "a?");
}

static void width_range_and_time_are_capped(void **state)
{
    static const struct {
        enum sg_fleet_kind kind;
        enum sg_fleet_outcome outcome;
        const char *source;
    } cases[] = {
        {SG_FLEET_DENY, SG_FLEET_TOO_WIDE, "0.0.0.0/0"},
        {SG_FLEET_DENY, SG_FLEET_TOO_WIDE, "::/0"},
        {SG_FLEET_DENY, SG_FLEET_TOO_WIDE, "::ffff:0:0/96"},
        {SG_FLEET_ALLOW, SG_FLEET_TOO_WIDE, "198.18.0.0/23"},
        {SG_FLEET_DENY, SG_FLEET_ACCEPTED, "198.18.0.0/24"},
        {SG_FLEET_DENY, SG_FLEET_TOO_WIDE, "2001:db8::/47"},
        {SG_FLEET_BLOCK, SG_FLEET_TOO_WIDE, "198.18.0.0/31"},
        {SG_FLEET_BLOCK, SG_FLEET_TOO_WIDE, "2001:db8::/63"},
        {SG_FLEET_BLOCK, SG_FLEET_ACCEPTED, "2001:db8::/64"},
        {SG_FLEET_BLOCK, SG_FLEET_PRIVATE, "192.168.1.5"},
        {SG_FLEET_SUSPECT, SG_FLEET_PRIVATE, "172.31.255.255"},
        {SG_FLEET_BLOCK, SG_FLEET_ACCEPTED, "172.32.0.0"},
        {SG_FLEET_ALLOW, SG_FLEET_PRIVATE, "100.64.0.1"},
        {SG_FLEET_BLOCK, SG_FLEET_PRIVATE, "fd00::1"},
        {SG_FLEET_BLOCK, SG_FLEET_PRIVATE, "fe80::/64"},
        {SG_FLEET_BLOCK, SG_FLEET_PRIVATE, "::/64"},
        {SG_FLEET_BLOCK, SG_FLEET_PRIVATE, "10.21.0.1"},
        {SG_FLEET_BLOCK, SG_FLEET_ACCEPTED, "10.20.0.1"},
        {SG_FLEET_LIFT, SG_FLEET_ACCEPTED, "0.0.0.0/0"},
    };
    struct sg_fleet_limits limits = sg_default_fleet_limits;
    struct sg_fleet_record record;

    (void)state;
    assert_int_equal(sg_fleet_add_ranges(&limits, "10.20.0.0/16"), 0);
    for (size_t i = 0; i < SG_COUNT(cases); i++) {
        record = record_of(cases[i].kind, "b", cases[i].source, NOW);
        if (sg_fleet_admit(&limits, &record, NOW) != cases[i].outcome)
            fail_msg("%s", cases[i].source);
    }
    record = record_of(SG_FLEET_BLOCK, "b", "192.0.2.7", NOW);
    record.expires_ms = SG_FLEET_NEVER;
    assert_int_equal(sg_fleet_admit(&limits, &record, NOW - 6 * MINUTE), SG_FLEET_FUTURE);
    assert_int_equal(sg_fleet_admit(&limits, &record, NOW), SG_FLEET_ACCEPTED);
    assert_int_equal(record.expires_ms, NOW + 60 * MINUTE);
    assert_int_equal(sg_fleet_admit(&limits, &record, NOW + 60 * MINUTE), SG_FLEET_EXPIRED);
}

static void a_peer_has_a_rate_and_the_ledger_a_size(void **state)
{
    SG_AUTO(sg_ledger) struct sg_ledger *ledger = sg_ledger_new("a", &sg_default_fleet_limits);
    size_t outcomes[SG_FLEET_OUTCOME_COUNT] = {0};

    (void)state;
    for (unsigned i = 0; i < 60000; i++) {
        SG_AUTO(free) char *origin = sg_format("gw%u", i / 100);
        SG_AUTO(free) char *source = sg_format("2001:db8::%x", i);

        outcomes[take(ledger, SG_FLEET_SUSPECT, origin, source, NOW)]++;
        if (i == 99)
            assert_int_equal(outcomes[SG_FLEET_TOO_FAST], 40);
    }
    assert_int_equal(outcomes[SG_FLEET_ACCEPTED], SG_LEDGER_AUTOMATIC_MAX);
    assert_true(outcomes[SG_FLEET_NO_ROOM]);
    /* Evidence that can be forged uses up neither the rate nor the room of the other kind. */
    assert_int_equal(take(ledger, SG_FLEET_BLOCK, "gw0", "192.0.2.7", NOW), SG_FLEET_ACCEPTED);
    sg_ledger_sweep(ledger, NOW + 62 * MINUTE);
    assert_int_equal(ledger->shelves[SG_FLEET_SUSPECT].count, 0);
    assert_int_equal(json_object_size(ledger->rates), 0);
}

static void a_lift_voids_what_came_before_it(void **state)
{
    SG_AUTO(sg_ledger) struct sg_ledger *ledger = sg_ledger_new("a", &sg_default_fleet_limits);
    struct sg_fleet_record own = record_of(SG_FLEET_BLOCK, "", "192.0.2.7", 0);

    (void)state;
    assert_int_equal(take(ledger, SG_FLEET_LIFT, "b", "192.0.2.0/24", NOW), SG_FLEET_ACCEPTED);
    assert_int_equal(take(ledger, SG_FLEET_BLOCK, "c", "192.0.2.7", NOW - 1), SG_FLEET_VOID);
    assert_int_equal(take(ledger, SG_FLEET_ALLOW, "c", "192.0.2.7", NOW - 1), SG_FLEET_ACCEPTED);
    /* Our clock is slow, but we saw the lift first. */
    sg_ledger_sign(ledger, &own, NOW - MINUTE);
    own.expires_ms = NOW + MINUTE;
    assert_int_equal(sg_ledger_take(ledger, &own, NOW), SG_FLEET_ACCEPTED);
    /* Only our own pardon counts here. */
    take(ledger, SG_FLEET_PARDON, "b", "192.0.2.7", NOW + 5);
    assert_non_null(sg_ledger_find(ledger, &own));
    take(ledger, SG_FLEET_PARDON, "a", "192.0.2.7", NOW + 5);
    assert_null(sg_ledger_find(ledger, &own));
}

static void a_shelf_finds_exactly_what_overlaps(void **state)
{
    SG_AUTO(sg_shelf) struct sg_shelf shelf = {0};
    struct sg_random random = {4};

    (void)state;
    for (int round = 0; round < 1000; round++) {
        unsigned bits = (unsigned)sg_random_below(&random, 256);
        SG_AUTO(free)
        char *text = round % 2 ? sg_format("%u.0.0.%u/%u", bits >> 4, bits & 15, round / 2 % 33)
                               : sg_format("%x::%x/%u", bits >> 4, bits & 15, round / 2 % 129);
        struct sg_ledger_entry entry = {.record = record_of(SG_FLEET_DENY, "a", text, NOW)};
        const struct sg_prefix *source = &entry.record.source;
        size_t found = 0, expected = 0;

        sg_shelf_put(&shelf, &entry);
        for (size_t i = 0; i < shelf.count; i++)
            expected += sg_prefix_overlaps(source, &shelf.entries[i]->record.source);
        for (struct sg_span span = {0}; sg_shelf_next_span(&shelf, source, &span);)
            for (size_t i = span.begin; i < span.end; i++, found++)
                assert_true(sg_prefix_overlaps(source, &shelf.entries[i]->record.source));
        assert_int_equal(found, expected);
    }
}

static void any_order_of_arrival_gives_the_same_ledger(void **state)
{
    static const char *const sources[] = {"192.0.2.1",   "192.0.2.2",     "192.0.2.0/24",
                                          "2001:db8::1", "2001:db8::/64", "2001:db8::/48"};
    static const char *const origins[] = {"a", "b", "c"};
    struct sg_random random = {9};
    struct sg_fleet_record records[24];
    uint32_t order[2 * SG_COUNT(records)];
    size_t held = 0;

    (void)state;
    for (int round = 0; round < 300; round++) {
        SG_AUTO(sg_ledger) struct sg_ledger *one = sg_ledger_new("a", &sg_default_fleet_limits);
        SG_AUTO(sg_ledger) struct sg_ledger *other = sg_ledger_new("a", &sg_default_fleet_limits);

        for (size_t i = 0; i < SG_COUNT(records); i++) {
            records[i] = record_of(sg_random_below(&random, SG_FLEET_KIND_COUNT),
                                   origins[sg_random_below(&random, SG_COUNT(origins))],
                                   sources[sg_random_below(&random, SG_COUNT(sources))],
                                   NOW - (int64_t)sg_random_below(&random, 15 * MINUTE));
            order[2 * i] = order[2 * i + 1] = i;
            sg_ledger_take(one, &records[i], NOW);
        }
        sg_random_shuffle(&random, order, SG_COUNT(order));
        for (size_t i = 0; i < SG_COUNT(order); i++)
            sg_ledger_take(other, &records[order[i]], NOW);
        for (size_t i = 0; i < SG_COUNT(records); i++) {
            const struct sg_ledger_entry *a = sg_ledger_find(one, &records[i]);
            const struct sg_ledger_entry *b = sg_ledger_find(other, &records[i]);

            assert_int_equal(a ? a->record.since_ms : 0, b ? b->record.since_ms : 0);
            held += a != NULL;
        }
    }
    assert_true(held > 1000);
}

struct gateway {
    struct sg_local *local;
    struct sg_live_model *model;
    struct sg_enforcer enforcer;
};

static uint64_t steady_now(void)
{
    return 1000 * SG_NS_PER_SECOND;
}

static void ignore_event(void *context, const struct sg_event *event)
{
    (void)context, (void)event;
}

static int make_gateway(void **state)
{
    static const struct sg_sizes sizes = {1024, 1024, 1024, 1024, 1024, 1024};
    struct sg_policy_settings settings = sg_default_policy;
    struct gateway *gateway = *state = sg_alloc(1, sizeof(*gateway));

    settings.classes[settings.class_count++] =
        (struct sg_class_policy){"pingscan", SG_ACTION_ALERT, 60};
    gateway->local = sg_local_new(&sizes, 1, ignore_event, NULL);
    if (sg_live_model_open(NULL, &gateway->model))
        return -1;
    struct sg_tables *tables = sg_local_tables(gateway->local);

    gateway->enforcer = (struct sg_enforcer){
        tables, sg_policy_new(tables, gateway->model, &settings, NULL, NULL), steady_now};
    return 0;
}

static int free_gateway(void **state)
{
    struct gateway *gateway = *state;

    sg_policy_free(gateway->enforcer.policy);
    sg_live_model_free(gateway->model);
    sg_local_free(gateway->local);
    free(gateway);
    return 0;
}

static enum sg_reason knock(struct gateway *gateway, const char *source, uint16_t port)
{
    static uint8_t source_port;
    uint8_t syn[40] = {0x45, [3] = 40,      [8] = 64,  6,           [16] = 198,  19,   0,    10,
                       0x80, ++source_port, port >> 8, port & 0xff, [32] = 0x50, 0x02, 0xff, 0xff};
    struct sg_packet packet;

    memcpy(syn + 12, prefix(source).address.bytes + 12, 4);
    sg_local_parse(
        &(struct sg_frame){.kind = SG_FRAME_IP, .data = syn, .captured = 40, .length = 40},
        &packet);
    return sg_local_arrive(gateway->local, &packet, steady_now());
}

static void enforce(struct gateway *gateway, enum sg_fleet_kind kind, const char *source,
                    uint16_t port, const char *class)
{
    struct sg_fleet_record record = record_of(kind, "b", source, NOW);

    record.protocol = port ? 6 : 0;
    record.port = port;
    sg_fleet_copy_text(record.class, sizeof(record.class), class);
    sg_enforce(&gateway->enforcer, &record, NOW);
}

static const struct sg_block *block_of(const struct gateway *gateway, const char *source)
{
    const struct sg_tables *tables = gateway->enforcer.tables;
    struct sg_prefix wanted = prefix(source);

    for (size_t i = 0; i < tables->control->sizes.blocks; i++)
        if (sg_block_in_force(&tables->blocks[i], steady_now()) &&
            sg_prefix_contains(&wanted, &tables->blocks[i].address))
            return &tables->blocks[i];
    return NULL;
}

static void the_local_rules_win(void **state)
{
    struct gateway *gateway = *state;
    struct sg_prefix allowed = prefix("192.0.2.2"), guarded = prefix("192.0.2.3");
    struct sg_prefix shared = prefix("192.0.2.4");

    sg_local_list(gateway->local, SG_LIST_ALLOW, &allowed);
    sg_local_list(gateway->local, SG_LIST_PROTECTED, &guarded);
    sg_local_list(gateway->local, SG_LIST_SHARED, &shared);
    for (int host = 1; host <= 5; host++) {
        SG_AUTO(free) char *source = sg_format("192.0.2.%d", host);

        enforce(gateway, SG_FLEET_BLOCK, source, 22, host == 5 ? "pingscan" : "bruteforce");
    }
    assert_true(sg_reason_drops(knock(gateway, "192.0.2.1", 22)));
    assert_false(sg_reason_drops(knock(gateway, "192.0.2.1", 443)));
    assert_false(sg_reason_drops(knock(gateway, "192.0.2.2", 22)));
    assert_null(block_of(gateway, "192.0.2.3"));
    assert_true(block_of(gateway, "192.0.2.4")->flags & SG_BLOCK_LIMIT);
    assert_null(block_of(gateway, "192.0.2.5"));
}

static void a_suspect_is_watched_and_not_blocked(void **state)
{
    SG_AUTO(sg_ledger) struct sg_ledger *ledger = sg_ledger_new("a", &sg_default_fleet_limits);
    struct gateway *gateway = *state;
    struct sg_key key = {.source = prefix("192.0.2.1").address};

    take(ledger, SG_FLEET_SUSPECT, "b", "192.0.2.1", NOW);
    enforce(gateway, SG_FLEET_SUSPECT, "192.0.2.1", 0, "portscan");
    assert_false(sg_reason_drops(knock(gateway, "192.0.2.1", 22)));
    const struct sg_host *source = sg_tables_source(gateway->enforcer.tables, &key, false);

    assert_int_equal(source->standing.watched_until, 0);
    sg_enforce_suspicion(&gateway->enforcer, ledger);
    assert_true(sg_pending(source->standing.watched_until, sg_ticks(steady_now()),
                           SG_SECONDS(SG_WATCH_SECONDS)));
}

static void no_peer_can_push_out_a_local_block(void **state)
{
    struct gateway *gateway = *state;

    enforce(gateway, SG_FLEET_BLOCK, "192.0.2.2", 0, "portscan");
    struct sg_block confirmed = *block_of(gateway, "192.0.2.2");

    confirmed.flags &= ~SG_BLOCK_FLEET;
    sg_tables_block(gateway->enforcer.tables, &confirmed);
    sg_tables_block(gateway->enforcer.tables,
                    &(struct sg_block){.address = prefix("192.0.2.1").address,
                                       .since_ns = steady_now(),
                                       .expires_ns = steady_now() + 1});
    for (unsigned i = 0; i < 20000; i++) {
        SG_AUTO(free) char *source = sg_format("2001:db8::%x", i);

        enforce(gateway, SG_FLEET_BLOCK, source, 0, "portscan");
    }
    assert_non_null(block_of(gateway, "192.0.2.1"));
    assert_non_null(block_of(gateway, "2001:db8::/32"));
    sg_enforce_nothing(&gateway->enforcer);
    assert_non_null(block_of(gateway, "192.0.2.1"));
    assert_non_null(block_of(gateway, "192.0.2.2"));
    assert_null(block_of(gateway, "2001:db8::/32"));
}

static void only_an_enforced_verified_block_is_shared_as_one(void **state)
{
    static const struct {
        enum sg_response response;
        bool verified, enforced;
        size_t blocks, suspects;
    } cases[] = {
        {SG_RESPONSE_BLOCK_SERVICE, true, true, 1, 0},
        {SG_RESPONSE_BLOCK_SOURCE, true, true, 1, 0},
        {SG_RESPONSE_BLOCK_SOURCE, false, true, 0, 1},
        {SG_RESPONSE_LIMIT_SOURCE, true, true, 0, 1},
        {SG_RESPONSE_BLOCK_SERVICE, true, false, 0, 1},
        {SG_RESPONSE_SHED_FLOOD, true, true, 0, 0},
        {SG_RESPONSE_NONE, true, true, 0, 0},
    };

    for (size_t i = 0; i < SG_COUNT(cases); i++) {
        SG_AUTO(sg_ledger) struct sg_ledger *ledger = sg_ledger_new("a", &sg_default_fleet_limits);
        struct sg_member member = {.gateway = ((struct gateway *)*state)->enforcer,
                                   .ledger = ledger};
        struct sg_event event = {.time_ns = steady_now()};

        sg_member_alert(&member,
                        &(struct sg_alert){.event = &event,
                                           .class = "bruteforce",
                                           .verified = cases[i].verified,
                                           .first = true,
                                           .response = cases[i].response,
                                           .source = prefix("192.0.2.1"),
                                           .seconds = 600},
                        cases[i].enforced);
        assert_int_equal(ledger->shelves[SG_FLEET_BLOCK].count, cases[i].blocks);
        assert_int_equal(ledger->shelves[SG_FLEET_SUSPECT].count, cases[i].suspects);
    }
}

static struct sg_decree_result decree(struct sg_member *member, enum sg_fleet_kind kind,
                                      const char *source, uint32_t seconds)
{
    struct sg_prefix parsed = prefix(source);

    return sg_member_decree(member, &(struct sg_decree){kind, &(struct sg_prefixes){&parsed, 1, 1},
                                                        seconds, "an office"});
}

static void unsent_records_are_carried_over(void **state)
{
    SG_AUTO(sg_ledger) struct sg_ledger *ledger = sg_ledger_new("a", &sg_default_fleet_limits);
    SG_AUTO(sg_ledger) struct sg_ledger *next = sg_ledger_new("a", &sg_default_fleet_limits);
    struct sg_member member = {.ledger = ledger};
    struct sg_fleet_record earlier =
        record_of(SG_FLEET_DENY, "b", "192.0.2.1", sg_fleet_now() - MINUTE);

    (void)state;
    decree(&member, SG_FLEET_PARDON, "192.0.2.1", 0);
    decree(&member, SG_FLEET_DENY, "192.0.2.2", 600);
    decree(&member, SG_FLEET_ALLOW, "2001:db8::/48", 0);
    assert_int_equal(decree(&member, SG_FLEET_ALLOW, "2001:db8::/48", 2).outlasted, 1);
    SG_AUTO(free) char *text = sg_unsent_text(ledger);

    sg_unsent_restore(next, "192.0.2.3 0 0 block 1 9\n192.0.2.4\nx 0 0 lift 1 9\n", 0);
    sg_unsent_restore(next, text, 0); /* with a clock that is not yet set */
    SG_AUTO(free) char *again = sg_unsent_text(next);

    assert_string_equal(again, text);
    assert_non_null(strstr(text, "9223372036854775807 an office\n"));
    assert_int_equal(next->shelves[SG_FLEET_DENY].count, 1);
    assert_int_equal(sg_ledger_take(next, &earlier, sg_fleet_now()), SG_FLEET_VOID);
}

static void alerts_that_cannot_leave_are_counted_and_not_kept(void **state)
{
    static const char alert[] = "{\"event_type\":\"alert\"}\n",
                      flow[] = "{\"event_type\":\"flow\"}\n";
    struct sg_member member = {.settings.publish_alerts = true};
    int ends[2];

    (void)state;
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    member.uplink.alerts = ends[0];
    for (int i = 0; i < 100000; i++)
        sg_member_log(&member, flow, strlen(flow));
    assert_int_equal(member.alerts_lost, 0);
    for (int i = 0; i < 100000; i++)
        sg_member_log(&member, alert, strlen(alert));
    assert_in_range(member.alerts_lost, 1, 99999);
    close(ends[0]);
    close(ends[1]);
}

#define AT_A_GATEWAY(test) cmocka_unit_test_setup_teardown(test, make_gateway, free_gateway)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_longest_record_fits_and_reads_back),
        cmocka_unit_test(each_damaged_field_is_refused),
        cmocka_unit_test(a_peers_text_stays_text),
        cmocka_unit_test(width_range_and_time_are_capped),
        cmocka_unit_test(a_peer_has_a_rate_and_the_ledger_a_size),
        cmocka_unit_test(a_lift_voids_what_came_before_it),
        cmocka_unit_test(a_shelf_finds_exactly_what_overlaps),
        cmocka_unit_test(any_order_of_arrival_gives_the_same_ledger),
        cmocka_unit_test(unsent_records_are_carried_over),
        cmocka_unit_test(alerts_that_cannot_leave_are_counted_and_not_kept),
        AT_A_GATEWAY(the_local_rules_win),
        AT_A_GATEWAY(a_suspect_is_watched_and_not_blocked),
        AT_A_GATEWAY(no_peer_can_push_out_a_local_block),
        AT_A_GATEWAY(only_an_enforced_verified_block_is_shared_as_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
