#include "monitor/metrics_server.h"

#include <errno.h>
#include <microhttpd.h>
#include <string.h>

#include "base/error.h"
#include "monitor/metrics.h"

/* Enough for a few scrapers; more would only let a stranger hold the daemon's memory. */
#define MAX_CONNECTIONS 16
#define IDLE_SECONDS 10
/* A busy client must not keep the caller's loop from its events. */
#define MAX_ROUNDS 8

struct sg_metrics_server {
    struct MHD_Daemon *daemon;
    sg_status_source *source;
    void *context;
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned code, const char *text)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);

    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");

    enum MHD_Result result = MHD_queue_response(connection, code, response);

    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
{
    const struct sg_metrics_server *server = context;

    (void)version, (void)upload, (void)upload_size, (void)request;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET is served.\n");
    if (strcmp(url, "/metrics") != 0)
        return respond(connection, MHD_HTTP_NOT_FOUND, "The metrics are at /metrics.\n");

    json_auto_t *status = server->source(server->context);
    SG_AUTO(free) char *text = sg_metrics_format(status);

    return respond(connection, MHD_HTTP_OK, text);
}

int sg_metrics_server_start(int listener, sg_status_source *source, void *context,
                            struct sg_metrics_server **out)
{
    SG_AUTO(free) struct sg_metrics_server *server = sg_alloc(1, sizeof(*server));

    server->source = source;
    server->context = context;
    server->daemon =
        MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, handle, server, MHD_OPTION_LISTEN_SOCKET,
                         listener, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
                         MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (!server->daemon)
        return sg_fail(EIO, "cannot start the metrics server: %m; check the limit on open files");
    *out = SG_TAKE(server);
    return 0;
}

void sg_metrics_server_free(struct sg_metrics_server *server)
{
    MHD_stop_daemon(server->daemon);
    free(server);
}

int sg_metrics_server_fd(const struct sg_metrics_server *server)
{
    return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

void sg_metrics_server_run(struct sg_metrics_server *server)
{
    MHD_UNSIGNED_LONG_LONG wait_ms;
    int rounds = 0;

    do
        MHD_run(server->daemon);
    while (++rounds < MAX_ROUNDS && MHD_get_timeout(server->daemon, &wait_ms) && !wait_ms);
}
