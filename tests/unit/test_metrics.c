/* The status as Prometheus text, and its server on loopback. */
#include <netinet/in.h>
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "monitor/metrics.h"
#include "monitor/metrics_server.h"

#define PATIENCE_MS 30000

static json_t *example_status(void *context)
{
    (void)context;
    return json_pack("{ss sb si s{sI si} s{si} s[{ss sb}] s{s{si si}} s{s{si sf s[{sf si}]}}}",
                     "mode", "block", "paused", 0, "blocks_evicted", 9, "packets", "clean",
                     (json_int_t)123456789012345, "flood", 7, "counters", "dropped", 5,
                     "interfaces", "name", "a\"b\\\n", "attached", 1, "tables", "flows", "used", 3,
                     "capacity", 8, "latency", "queue", "count", 4, "sum_seconds", 0.5, "buckets",
                     "le_seconds", 0.001, "count", 2);
}

static void each_shape_of_value_is_exported(void **state)
{
    static const char *const lines[] = {
        "\nsiamgate_blocking 1\n",
        "\nsiamgate_paused 0\n",
        "\nsiamgate_blocks_evicted_total 9\n",
        "\nsiamgate_passed_packets_total{reason=\"clean\"} 123456789012345\n",
        "\nsiamgate_dropped_packets_total{reason=\"flood\"} 7\n",
        "\nsiamgate_enforced_drops_total 5\n",
        "\nsiamgate_interface_attached{interface=\"a\\\"b\\\\\\n\"} 1\n",
        "\nsiamgate_table_used_slots{table=\"flows\"} 3\n",
        "\nsiamgate_stage_seconds_bucket{stage=\"queue\",le=\"0.001\"} 2\n",
        "\nsiamgate_stage_seconds_bucket{stage=\"queue\",le=\"+Inf\"} 4\n",
        "\nsiamgate_stage_seconds_sum{stage=\"queue\"} 0.5\n",
    };
    json_auto_t *status = example_status(NULL);
    SG_AUTO(free) char *text = sg_metrics_format(status);

    (void)state;
    for (size_t i = 0; i < SG_COUNT(lines); i++)
        if (!strstr(text, lines[i]))
            fail_msg("no line%s", lines[i]);
    assert_null(strstr(text, "\nsiamgate_uptime_seconds"));
}

static int connect_to(const struct sockaddr_in *address, const char *request)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    assert_int_equal(connect(fd, address, sizeof(*address)), 0);
    assert_int_equal(write(fd, request, strlen(request)), strlen(request));
    return fd;
}

/* Runs the server only when its descriptor is readable, as the daemon does. */
static void expect_reply(struct sg_metrics_server *server, const struct sockaddr_in *address,
                         const char *request, const char *expected)
{
    SG_AUTO(close) int fd = connect_to(address, request);
    struct pollfd watched[] = {{sg_metrics_server_fd(server), POLLIN, 0}, {fd, POLLIN, 0}};
    char reply[16384] = "";

    for (size_t size = 0; !strstr(reply, expected);) {
        assert_true(poll(watched, SG_COUNT(watched), PATIENCE_MS) > 0);
        if (watched[0].revents)
            sg_metrics_server_run(server);
        if (!watched[1].revents)
            continue;

        ssize_t got = read(fd, reply + size, sizeof(reply) - 1 - size);

        assert_true(got > 0);
        size += got;
    }
}

static void a_stalled_client_holds_up_nobody(void **state)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    SG_AUTO(sg_metrics_server) struct sg_metrics_server *server = NULL;

    (void)state;
    assert_false(bind(listener, &address, sizeof(address)) || listen(listener, 8) ||
                 getsockname(listener, &address, &(socklen_t){sizeof(address)}));
    assert_int_equal(sg_metrics_server_start(listener, example_status, NULL, &server), 0);

    SG_AUTO(close) int stalled = connect_to(&address, "GET /met");

    expect_reply(server, &address, "GET /metrics HTTP/1.0\r\n\r\n", "\nsiamgate_blocking 1\n");
    expect_reply(server, &address, "GET /other HTTP/1.0\r\n\r\n", " 404 ");
    expect_reply(server, &address, "POST /metrics HTTP/1.0\r\n\r\n", " 405 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_shape_of_value_is_exported),
        cmocka_unit_test(a_stalled_client_holds_up_nobody),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
