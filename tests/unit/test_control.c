/* The control socket, its messages, and the entries that it leaves on disk. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "control/folders.h"
#include "control/protocol.h"
#include "daemon/manual.h"
#include "daemon/server.h"

static char folder[] = "/tmp/siamgate-test-XXXXXX";

static int decode(const char *text)
{
    json_auto_t *message = NULL;
    struct sg_control_request request;

    return sg_control_parse(text, strlen(text), &message) ?: sg_control_decode(message, &request);
}

static void bad_requests_are_refused(void **state)
{
    static const char *const bad[] = {"",
                                      "[]",
                                      "{}",
                                      "{\"command\":1}",
                                      "{\"command\":\"explode\"}",
                                      "{\"command\":\"block\",\"adresses\":\"::1\"}",
                                      "{\"command\":\"block\",\"seconds\":-1}",
                                      "{\"command\":\"block\",\"seconds\":4294967297}",
                                      "{\"command\":\"pause\",\"command\":\"pause\"}",
                                      "{\"command\":\"block\",\"comment\":\"x\\n0.0.0.0/0 0 0\"}",
                                      "{\"command\":\"block\",\"comment\":\"\\u009b2J\"}"};
    SG_AUTO(free) char *deep = sg_alloc(SG_CONTROL_VALUES_MAX + 2, 1);

    (void)state;
    assert_int_equal(decode("{\"command\":\"block\",\"comment\":\"caf\\u00e9\"}\n"), 0);
    for (size_t i = 0; i < SG_COUNT(bad); i++)
        assert_true(decode(bad[i]) < 0);
    assert_int_equal(decode(memset(deep, '[', SG_CONTROL_VALUES_MAX + 1)), -E2BIG);
}

static void echo(void *context, struct sg_client *client, json_t *request)
{
    ++*(int *)context;
    sg_server_reply(client, json_incref(request));
}

static int connect_to(int run_folder)
{
    struct sockaddr_un address = sg_control_address(run_folder);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);

    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
    return fd;
}

static void silent_clients_give_way(void **state)
{
    SG_AUTO(close) int run_folder = sg_folder_open(folder, 0700);
    SG_AUTO(close) int listener = sg_server_listen(run_folder, getegid());
    int silent[SG_SERVER_CLIENTS_MAX], answered = 0;
    struct sg_loop *loop;
    char reply[16] = "";

    (void)state;
    assert_int_equal(sg_loop_new(&loop), 0);
    struct sg_server *server = sg_server_new(loop, listener, echo, &answered);

    for (size_t i = 0; i < SG_COUNT(silent); i++) {
        silent[i] = connect_to(run_folder);
        assert_int_equal(sg_loop_turn(loop), 0);
    }
    SG_AUTO(close) int client = connect_to(run_folder);

    assert_int_equal(write(client, "{\"a\": 1}\n", 9), 9);
    for (int i = 0; i < 10; i++)
        sg_server_tick(server);
    while (!answered)
        assert_int_equal(sg_loop_turn(loop), 0);
    assert_int_equal(read(client, reply, sizeof(reply) - 1), 8);
    assert_string_equal(reply, "{\"a\":1}\n");
    sg_loop_free(loop);
    sg_server_free(server);
    for (size_t i = 0; i < SG_COUNT(silent); i++)
        close(silent[i]);
    unlink(sg_control_address(run_folder).sun_path);
}

static size_t edit(struct sg_manual *manual, const char *addresses, uint32_t seconds,
                   const char *comment)
{
    SG_AUTO(sg_prefixes) struct sg_prefixes prefixes = {0};

    assert_int_equal(sg_prefixes_parse(&prefixes, addresses), 0);
    sg_prefixes_sort(&prefixes);
    if (!comment)
        return sg_manual_remove(manual, &prefixes);
    assert_true(sg_manual_add(manual, &prefixes, (struct sg_manual_terms){seconds, comment, false},
                              0) >= 0);
    return manual->count;
}

static void manual_entries_are_renewed_removed_and_kept(void **state)
{
    SG_AUTO(sg_manual) struct sg_manual manual = {0}, again = {0};

    (void)state;
    assert_int_equal(sg_manual_load(folder, "entries", 0, &manual), 0);
    assert_int_equal(edit(&manual, "10.0.0.0/8 10.1.0.1 10.1.9.9 10.2.0.0/16 ::1", 0, "old"), 5);
    assert_int_equal(edit(&manual, "::1 9.0.0.1", 1000, "# new one"), 6);
    assert_int_equal(edit(&manual, "9.0.0.1", 2000, ""), 6);
    assert_int_equal(edit(&manual, "9.0.0.1", 10, "short"), 6);
    assert_int_equal(edit(&manual, "10.1.0.0/16 10.1.0.0/24 10.2.0.1 ::2", 0, NULL), 2);
    assert_int_equal(sg_manual_save(&manual), 0);
    assert_int_equal(sg_manual_load(folder, "entries", 0, &again), 0);
    assert_int_equal(again.count, 4);
    assert_string_equal(again.entries[0].comment, "# new one");
    assert_string_equal(again.entries[3].comment, "old");
    assert_int_equal(sg_manual_expire(&again, 1500 * SG_NS_PER_SECOND), 0);
    assert_int_equal(sg_manual_expire(&again, 2000 * SG_NS_PER_SECOND), 1);
    assert_int_equal(edit(&again, "::/0", 0, NULL), 1);
    assert_int_equal(edit(&again, "0.0.0.0/0", 0, NULL), 2);
    unlink(manual.path);
}

static void a_clock_in_the_past_prolongs_no_block(void **state)
{
    static const char text[] = "10.0.0.1 99999999999 60 \n10.0.0.2 1 60 over\n";
    SG_AUTO(free) char *path = sg_format("%s/entries", folder);
    SG_AUTO(sg_manual) struct sg_manual manual = {0};

    (void)state;
    assert_int_equal(sg_file_replace(path, text, strlen(text) - 8, 0600), 0);
    assert_int_equal(sg_manual_load(folder, "entries", 0, &manual), -EINVAL);
    assert_int_equal(sg_file_replace(path, text, strlen(text), 0600), 0);
    assert_int_equal(sg_manual_load(folder, "entries", 0, &manual), 0);
    assert_int_equal(manual.count, 1);
    assert_int_equal(manual.entries[0].expires_ns, 60 * SG_NS_PER_SECOND);
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_requests_are_refused),
        cmocka_unit_test(silent_clients_give_way),
        cmocka_unit_test(manual_entries_are_renewed_removed_and_kept),
        cmocka_unit_test(a_clock_in_the_past_prolongs_no_block),
    };
    int failed = !mkdtemp(folder) || cmocka_run_group_tests(tests, NULL, NULL);

    rmdir(folder);
    return failed;
}
