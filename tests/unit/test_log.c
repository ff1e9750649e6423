/* The live log, on a disk that fills up and with readers that stall. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "daemon/log.h"
#include "tests/support/text_file.h"

#define LINE_SIZE 300
#define NOBODY 65534

static struct sg_loop *loop;
static struct sg_log *sink;

static int set_up(void **state)
{
    (void)state;
    int result = sg_loop_new(&loop);

    sink = sg_log_new(loop);
    return result;
}

static int tear_down(void **state)
{
    (void)state;
    sg_loop_free(loop);
    sg_log_free(sink);
    return 0;
}

static void write_line(int number)
{
    SG_AUTO(free) char *line = sg_format("{%*d}\n", LINE_SIZE - 3, number);

    sg_log_line(sink, line, LINE_SIZE);
}

static void write_lines(int count)
{
    for (int i = 0; i < count; i++)
        write_line(i);
}

static void settle(void)
{
    while (sg_log_busy(sink))
        assert_int_equal(sg_loop_turn(loop), 0);
}

static void assert_lines(const char *text, size_t size, int first)
{
    assert_int_equal(size % LINE_SIZE, 0);
    for (const char *line = text; line < text + size; line += LINE_SIZE) {
        assert_true(line[0] == '{' && line[LINE_SIZE - 1] == '\n');
        assert_int_equal(strtol(line + 1, NULL, 10), first++);
    }
}

static size_t lines_in(const char *path)
{
    SG_AUTO(sg_bytes) struct sg_bytes file = {0};

    assert_int_equal(sg_file_read(path, SG_LOG_BUFFER_SIZE, &file), 0);
    assert_lines(file.data, file.size, 0);
    return file.size / LINE_SIZE;
}

/* A limit on the file's size cuts a write short just as a full disk does. */
static void full_disk_tears_no_line_and_recovers(void **state)
{
    const char *path = sg_text_file("", 0);
    struct rlimit usual;

    (void)state;
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    sg_log_switch(sink, sg_log_open(path), false);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){10 * LINE_SIZE + 7, usual.rlim_max});
    write_lines(50);
    settle();
    sg_log_retry(sink);
    settle();
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(lines_in(path), 10);
    assert_int_not_equal(sg_log_counts(sink).error, 0);
    sg_log_retry(sink);
    settle();
    assert_int_equal(lines_in(path), 50);
    assert_int_equal(sg_log_counts(sink).error, 0);
}

static void stalled_reader_costs_whole_counted_lines(void **state)
{
    const int kept = SG_LOG_BUFFER_SIZE / LINE_SIZE;
    SG_AUTO(free) char *text = sg_alloc(SG_LOG_BUFFER_SIZE, 1);
    int ends[2], seen = 0;

    (void)state;
    assert_int_equal(pipe(ends), 0);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    sg_log_switch(sink, ends[1], false);
    write_lines(kept + 100);
    assert_int_equal(sg_log_counts(sink).lost, 100);
    while (seen < kept) {
        if (sg_log_busy(sink))
            assert_int_equal(sg_loop_turn(loop), 0);
        ssize_t size = read(ends[0], text, SG_LOG_BUFFER_SIZE);

        assert_lines(text, size > 0 ? (size_t)size : 0, seen);
        seen += size > 0 ? (int)size / LINE_SIZE : 0;
    }
    close(ends[0]);
}

static void on_tick(void *ticked, int result)
{
    (void)result;
    *(bool *)ticked = true;
}

static void tick(uint64_t delay_ns)
{
    bool ticked = false;

    sg_loop_after(loop, delay_ns, on_tick, &ticked);
    while (!ticked)
        assert_int_equal(sg_loop_turn(loop), 0);
    sg_log_retry(sink);
}

/* At many moments of the write's start, since a cancellation can miss it at one of them. */
static void reopening_leaves_a_stalled_reader(void **state)
{
    const char *path = sg_text_file("", 0);
    static const char filler[4096];
    const int rounds = 1000;
    int ends[2];

    (void)state;
    assert_int_equal(pipe(ends), 0);
    fcntl(ends[1], F_SETPIPE_SZ, sizeof(filler));
    for (int room = fcntl(ends[1], F_GETPIPE_SZ); room > 0; room -= sizeof(filler))
        assert_int_equal(write(ends[1], filler, sizeof(filler)), sizeof(filler));
    for (int round = 0; round < rounds; round++) {
        sg_log_switch(sink, dup(ends[1]), false);
        write_line(round);
        tick(200ULL * round);
        sg_log_switch(sink, sg_log_open(path), false);
        while (sg_log_busy(sink))
            tick(100000);
    }
    assert_int_equal(lines_in(path), rounds);
    assert_int_equal(sg_log_counts(sink).error, 0);
    close(ends[0]);
    close(ends[1]);
}

/* It must run first, while the kernel has no thread left from another test's writes. */
static void a_lack_of_threads_is_an_error_and_passes(void **state)
{
    const char *path = sg_text_file("", 0);
    bool root = !getuid();
    static bool still_trying;
    struct rlimit usual;

    (void)state;
    sg_log_switch(sink, sg_log_open(path), false);
    getrlimit(RLIMIT_NPROC, &usual);
    assert_false(root && setresuid(NOBODY, NOBODY, 0)); /* root knows no such limit */
    setrlimit(RLIMIT_NPROC, &(struct rlimit){0, usual.rlim_max});
    write_lines(5);
    sg_loop_after(loop, 5 * SG_NS_PER_SECOND, on_tick, &still_trying);
    int result = sg_loop_turn(loop);

    setrlimit(RLIMIT_NPROC, &usual);
    assert_false(result || (root && setresuid(0, 0, 0)));
    if (still_trying) { /* older kernels never give up */
        settle();
        skip();
    }
    assert_int_not_equal(sg_log_counts(sink).error, 0);
    sg_log_retry(sink);
    settle();
    assert_int_equal(lines_in(path), 5);
}

static void syslog_gets_a_message_a_line(void **state)
{
    char message[64] = "";
    int ends[2];

    (void)state;
    assert_int_equal(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), 0);
    sg_log_line(sink, "{1}\n", 4);
    sg_log_line(sink, "{2}\n", 4);
    sg_log_switch(sink, ends[1], true);
    settle();
    for (int i = 0; i < 2; i++)
        assert_int_equal(read(ends[0], message, sizeof(message) - 1), 18);
    assert_string_equal(message, "<173>siamgate: {2}");
    close(ends[0]);
}

static void only_our_own_half_record_is_removed(void **state)
{
    static const char *const cases[][2] = {{"{}\n{\"timestamp\":\"20", "{}\n"},
                                           {"{\"ti", ""},
                                           {"{}\n", "{}\n"},
                                           {"a note", "a note\n"}};

    (void)state;
    for (size_t i = 0; i < SG_COUNT(cases); i++) {
        const char *path = sg_text_file(cases[i][0], strlen(cases[i][0]));
        SG_AUTO(close) int fd = sg_log_open(path);
        SG_AUTO(sg_bytes) struct sg_bytes file = {0};

        sg_log_mend(fd);
        assert_int_equal(sg_file_read(path, LINE_SIZE, &file), 0);
        assert_string_equal(file.data, cases[i][1]);
    }
}

#define WITH_LOG(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_LOG(a_lack_of_threads_is_an_error_and_passes),
        WITH_LOG(full_disk_tears_no_line_and_recovers),
        WITH_LOG(stalled_reader_costs_whole_counted_lines),
        WITH_LOG(reopening_leaves_a_stalled_reader),
        WITH_LOG(syslog_gets_a_message_a_line),
        cmocka_unit_test(only_our_own_half_record_is_removed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
