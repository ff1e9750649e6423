/* The configuration file, its values and list files. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/file.h"
#include "config/config.h"
#include "config/values.h"
#include "tests/support/text_file.h"

static int load(const char *text, char **overrides, struct sg_config **out)
{
    struct sg_config_source source = {sg_text_file(text, strlen(text)), overrides, 0};

    while (overrides && overrides[source.override_count])
        source.override_count++;
    return sg_config_load(&source, out);
}

static struct sg_config *valid(const char *text, char **overrides)
{
    struct sg_config *config;

    if (load(text, overrides, &config))
        fail_msg("%s", sg_error_message());
    return config;
}

static void assert_said(const char *part)
{
    if (!strstr(sg_error_message(), part))
        fail_msg("'%s' lacks '%s'", sg_error_message(), part);
}

static void defaults_are_safe(void **state)
{
    SG_AUTO(sg_config) struct sg_config *config = valid("", NULL);
    const struct sg_settings *settings = &config->settings;

    (void)state;
    assert_false(settings->blocking || settings->policy.block_inside);
    assert_true(settings->protect_network);
    assert_int_equal(settings->metrics.ss_family, AF_UNSPEC);
    assert_memory_equal(&settings->sizes, &sg_default_sizes, sizeof(sg_default_sizes));
}

static void file_as_people_save_it(void **state)
{
    SG_AUTO(sg_config)
    struct sg_config *config =
        valid("\xef\xbb\xbf[ Interfaces ]\r\n  Outside = a, b\r\n\tinside: c\r\n"
              "group = b a\r\n\r\n[portscan]\r\nBlock-Time = 1 h ; long\r\n"
              "[class DoS]\naction=drop\n[policy]\nmode = \"Block\" # now\n"
              "action = alert\n[lists]\nallow = 10.0.0.9/8\nallow=::1,10.0.0.0/8",
              NULL);
    const struct sg_settings *settings = &config->settings;
    const struct sg_class_policy *classes = settings->policy.classes;

    (void)state;
    assert_int_equal(settings->interface_count, 3);
    assert_true(settings->blocking && settings->interfaces[2].inside &&
                !settings->interfaces[2].group);
    assert_true(settings->interfaces[0].group &&
                settings->interfaces[0].group == settings->interfaces[1].group);
    assert_true(classes[0].seconds == 3600 && classes[0].action == SG_ACTION_ALERT);
    assert_true(classes[1].seconds == 600 && classes[1].action == SG_ACTION_DROP);
    assert_string_equal(classes[1].class, "dos");
    assert_int_equal(config->lists[SG_LIST_ALLOW].count, 2);
}

static void flags_override(void **state)
{
    SG_AUTO(sg_config)
    struct sg_config *config =
        valid("[interfaces]\noutside = a b\ngroup = a b\n[policy]\nmode = alert\nmodel = m\n"
              "[tables]\nflows = 4k\n",
              (char *[]){"policy.mode=block", "interfaces.inside=c", "interfaces.outside=d",
                         "tables.size=small", "log.eve=x=y", NULL});
    const struct sg_settings *settings = &config->settings;

    (void)state;
    assert_true(settings->blocking);
    assert_int_equal(settings->interface_count, 2);
    assert_string_equal(settings->interfaces[0].name, "c");
    assert_string_equal(settings->model, "/proc/self/fd/m");
    assert_string_equal(settings->eve, "x=y");
    assert_int_equal(settings->sizes.flows, 4096);
    assert_int_equal(settings->sizes.pairs, sg_default_sizes.pairs / 8);
}

static void mistakes_name_their_line_and_the_fix(void **state)
{
    static const char *const cases[][2] = {
        {"[policy]\n\n# x\nblok_time = 1m",
         "line 4: there is no key 'blok_time'; did you mean 'block_time'?"},
        {"[polcy]\nmode = block", "line 2: there is no section [polcy]; did you mean [policy]?"},
        {"[bruteforse]\naction = drop", "did you mean [bruteforce]?"},
        {"[log]\nmode = block", "put it under [policy]"},
        {"mode = block", "line 1: 'mode' is in the wrong section"},
        {"[metrics]\nzzz = 1", "this section has listen"},
        {"[policy]\nmode = drop",
         "line 2: mode: 'drop' is not a choice here; write alert or block"},
        {"[policy]\nmode = block\nmode = alert", "line 3: 'mode' is already set on line 2"},
        {"[policy]\nblock\nmode = x", "line 2: this is neither"},
        {"[dos]\nblock_time = 1.5h", "line 2: block_time: '1.5h' is not a time"},
        {"[tables]\nflows = 100000", "power of two"},
        {"[lists]\nallow = 10.0.0.1, example.org",
         "line 2: allow: 'example.org' is not an address"},
        {"[lists]\nblock_file = /nonexistent", "line 2: block_file: cannot read /nonexistent"},
        {"[interfaces]\ngroup = a b\noutside = a", "line 2: group: b is no uplink"},
        {"[interfaces]\noutside = a\ninside = a", "line 3: inside: the interface a is named twice"},
    };
    struct sg_config *config = NULL;

    (void)state;
    for (size_t i = 0; i < SG_COUNT(cases); i++) {
        assert_true(load(cases[i][0], NULL, &config) < 0 && !config);
        assert_said(cases[i][1]);
    }
}

static void long_lines_are_whole_or_refused(void **state)
{
    SG_AUTO(free) char *fits = sg_format("[lists]\nallow = ::1%*s", SG_CONFIG_LINE_MAX - 11, "::2");
    SG_AUTO(free) char *over = sg_format("%s2", fits);
    SG_AUTO(sg_config) struct sg_config *config = valid(fits, NULL);

    (void)state;
    assert_int_equal(config->lists[SG_LIST_ALLOW].count, 2);
    assert_int_equal(load(over, NULL, &config), -E2BIG);
}

/* With its commented keys switched on, it must still be valid, and what it calls defaults must be.
 */
static void example_is_true(void **state)
{
    SG_AUTO(sg_bytes) struct sg_bytes file = {0};
    SG_AUTO(sg_config) struct sg_config *plain = valid("", NULL);
    bool example = false;

    (void)state;
    assert_int_equal(sg_file_read("etc/siamgate.conf", SG_CONFIG_FILE_MAX, &file), 0);
    for (char *line = file.data; *line; line = strchr(line, '\n') + 1) {
        if (!strncmp(line, "# ", 2))
            example = !strncmp(strchr(line, '\n') - 8, "example:", 8);
        else if (*line == '#' && !example)
            *line = ' ';
    }
    SG_AUTO(sg_config) struct sg_config *config = valid(file.data, NULL);

    assert_memory_equal(&config->settings, &plain->settings, offsetof(struct sg_settings, eve));
}

/*
 * A reload compares settings as bytes, and lifts the fleet's blocks if they differ. `make memcheck`
 * sees a byte that was never set even when the two happen to agree.
 */
static void one_file_gives_the_same_bytes(void **state)
{
    static const char text[] = "[fleet]\nservers = nats://localhost\nname = a\n"
                               "share_private = 10.1.0.0/16, fd00::/48\n";
    SG_AUTO(sg_config) struct sg_config *first = valid(text, NULL);
    SG_AUTO(sg_config) struct sg_config *second = valid(text, NULL);

    (void)state;
    assert_int_equal(first->settings.fleet.limits.range_count, 2);
    assert_memory_equal(&first->settings, &second->settings, sizeof(first->settings));
}

static void durations(void **state)
{
    static const struct {
        const char *text;
        uint32_t seconds; /* 0: refused */
    } cases[] = {{"90", 90},
                 {"10m", 600},
                 {"10 Minutes", 600},
                 {"1h30m", 5400},
                 {"1 d 1 s", 86401},
                 {"", 0},
                 {"m", 0},
                 {"5ms", 0},
                 {"1h30", 0},
                 {"-1", 0},
                 {"1month", 0},
                 {"0", 0},
                 {"2w", 0},
                 {"18446744073709551617", 0}};

    (void)state;
    for (size_t i = 0; i < SG_COUNT(cases); i++) {
        uint32_t seconds = 0;

        sg_parse_duration(cases[i].text, 1, 604800, &seconds);
        assert_int_equal(seconds, cases[i].seconds);
    }
}

static void metrics_stay_on_loopback_unless_told(void **state)
{
    static const char *const bad[] = {"0",       "65536", "::1:80", "host:80",
                                      "1.2.3.4", "[::1]", "[:80"};
    struct sockaddr_storage address;

    (void)state;
    assert_int_equal(sg_parse_endpoint(":9464", &address), 0);
    assert_memory_equal((char *)&address + 2, "\x24\xf8\x7f\0\0\1", 6);
    assert_int_equal(sg_parse_endpoint("[::]:9464", &address), 0);
    assert_int_equal(address.ss_family, AF_INET6);
    for (size_t i = 0; i < SG_COUNT(bad); i++)
        assert_int_equal(sg_parse_endpoint(bad[i], &address), -EINVAL);
}

static void list_files(void **state)
{
    static const char good[] =
        "\xef\xbb\xbf; 9.9.9.9 is a comment\r\n2001:DB8::/32 # x\r\n\r\n"
        " 192.0.2.0/24 ; SBL1\r\"10.0.0.1\";\"10.0.0.2\",,\n#10.0.0.3\n10.0.0.1";
    static const char bad[] = "10.0.0.7\n\n10.0.0.256\n";
    static const char *const expected[] = {"10.0.0.1", "10.0.0.2", "192.0.2.0/24", "2001:db8::/32"};
    SG_AUTO(sg_prefixes) struct sg_prefixes list = {0};
    char text[SG_ADDRESS_TEXT];

    (void)state;
    assert_int_equal(sg_prefixes_read(&list, sg_text_file("", 0)), 0);
    assert_int_equal(sg_prefixes_read(&list, sg_text_file(good, strlen(good))), 0);
    assert_int_equal(sg_prefixes_read(&list, sg_text_file(bad, strlen(bad))), -EINVAL);
    assert_said("line 3: '10.0.0.256'");
    sg_prefixes_sort(&list);
    assert_int_equal(list.count, SG_COUNT(expected));
    for (size_t i = 0; i < SG_COUNT(expected); i++)
        assert_string_equal(sg_prefix_text(&list.items[i], text), expected[i]);
}

static void no_entry_is_lost_or_misread(void **state)
{
    static const struct {
        const char *text;
        size_t count; /* 0: refused */
    } cases[] = {{"::1; ::2", 2},
                 {"::1;;::2", 2},
                 {"::1;ssh;::2", 0},
                 {"::1;ssh;22", 1},
                 {"10.0.0.0 0.0.0.255", 0},
                 {"\"::1\"; \"::2\";;", 2},
                 {"::1; a printer", 1},
                 {"::1 ; ::2", 1},
                 {"::1; ::2 was the old one", 0},
                 {"10.0.0.0 255.255.255.0", 0},
                 {"10.0.0.0,255.0.0.0", 0},
                 {"10.0.0.1 255.255.255.255", 2},
                 {"255.255.255.0", 1},
                 {"10.0.0.1\n0.0.0.1", 2}};

    (void)state;
    for (size_t i = 0; i < SG_COUNT(cases); i++) {
        SG_AUTO(sg_prefixes) struct sg_prefixes list = {0};

        assert_int_equal(sg_prefixes_parse(&list, cases[i].text), cases[i].count ? 0 : -EINVAL);
        assert_int_equal(list.count, cases[i].count);
    }
}

static void no_setting_is_lost_or_misread(void **state)
{
    SG_AUTO(sg_config) struct sg_config *config = valid("[policy] # x\nmodel = shipped\n", NULL);
    struct sg_config *refused;

    (void)state;
    assert_string_equal(config->settings.model, "");
    assert_int_equal(load("[policy] mode = block\n", NULL, &refused), -EINVAL);
    assert_said("line 1: text follows");
}

static void lists_have_a_limit(void **state)
{
    SG_AUTO(sg_prefixes) struct sg_prefixes list = {0};

    (void)state;
    for (size_t i = 1; i < SG_PREFIXES_MAX; i++)
        sg_prefixes_add(&list, (struct sg_prefix){0});
    assert_int_equal(sg_prefixes_parse(&list, "::1 ::2"), -E2BIG);
    assert_int_equal(sg_prefixes_parse(&list, "::1"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_safe),
        cmocka_unit_test(file_as_people_save_it),
        cmocka_unit_test(flags_override),
        cmocka_unit_test(mistakes_name_their_line_and_the_fix),
        cmocka_unit_test(long_lines_are_whole_or_refused),
        cmocka_unit_test(example_is_true),
        cmocka_unit_test(one_file_gives_the_same_bytes),
        cmocka_unit_test(durations),
        cmocka_unit_test(metrics_stay_on_loopback_unless_told),
        cmocka_unit_test(list_files),
        cmocka_unit_test(no_entry_is_lost_or_misread),
        cmocka_unit_test(no_setting_is_lost_or_misread),
        cmocka_unit_test(lists_have_a_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
