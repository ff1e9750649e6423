#include "daemon/server.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/memory.h"
#include "control/folders.h"
#include "control/protocol.h"

/* Ticks in which a client may neither send nor read before its place goes to another. */
#define STALL_TICKS 5
/* One read for each turn of the loop keeps a large request from delaying events. */
#define READ_SIZE (256 << 10)
#define BACKLOG 128

struct sg_client {
    struct sg_server *server;
    int fd;          /* -1: this place is free */
    uint64_t ticket; /* 0 while the handler has the request */
    unsigned stalled_ticks;
    char *text; /* the request so far, later the reply */
    size_t size, capacity, sent;
};

struct sg_server {
    struct sg_loop *loop;
    int listener;
    bool accepting;
    sg_server_handler *handler;
    void *context;
    struct sg_client clients[SG_SERVER_CLIENTS_MAX];
};

int sg_server_listen(int run_folder, gid_t group)
{
    struct sockaddr_un address = sg_control_address(run_folder);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    unlink(address.sun_path);
    mode_t usual = umask(0117);
    bool bound = fd >= 0 && !bind(fd, (struct sockaddr *)&address, sizeof(address));

    umask(usual);
    if (bound && !lchown(address.sun_path, (uid_t)-1, group) && !listen(fd, BACKLOG))
        return fd;
    int result = sg_fail(errno, "cannot make the control socket: %m; choose another --run-dir");

    close_cleanup(&fd);
    return result;
}

static void on_connection(void *context, int events);

static void accept_more(struct sg_server *server)
{
    if (!server->accepting)
        sg_loop_poll(server->loop, server->listener, POLLIN, on_connection, server);
    server->accepting = true;
}

static void hang_up(struct sg_client *client)
{
    close(client->fd);
    free(client->text);
    *client = (struct sg_client){.server = client->server, .fd = -1};
    accept_more(client->server);
}

static void wait_for(struct sg_client *client, unsigned events, sg_loop_callback *callback)
{
    client->stalled_ticks = 0;
    client->ticket = sg_loop_poll(client->server->loop, client->fd, events, callback, client);
}

static void on_writable(void *context, int events)
{
    struct sg_client *client = context;
    ssize_t sent = events < 0 ? 0
                              : send(client->fd, client->text + client->sent,
                                     client->size - client->sent, MSG_NOSIGNAL);

    client->sent += sent > 0 ? (size_t)sent : 0;
    if (client->sent < client->size && (sent > 0 || (sent < 0 && errno == EAGAIN)))
        wait_for(client, POLLOUT, on_writable);
    else
        hang_up(client);
}

void sg_server_reply(struct sg_client *client, json_t *reply)
{
    free(client->text);
    client->text = json_dumps(reply, JSON_COMPACT | JSON_REAL_PRECISION(9))
                       ?: sg_format("{\"error\":\"the reply cannot be written; report this\"}");
    json_decref(reply);
    client->size = strlen(client->text) + 1;
    client->text[client->size - 1] = '\n';
    on_writable(client, POLLOUT);
}

static void dispatch(struct sg_client *client)
{
    json_auto_t *request = NULL;

    if (sg_control_parse(client->text, client->size, &request))
        sg_server_reply(client, sg_control_failure());
    else
        client->server->handler(client->server->context, client, request);
}

static void on_readable(void *context, int events)
{
    struct sg_client *client = context;

    client->ticket = 0;
    client->text = sg_grow(client->text, &client->capacity, client->size + READ_SIZE, 1);
    char *fresh = client->text + client->size;
    ssize_t got = events < 0 ? -1 : read(client->fd, fresh, READ_SIZE);

    client->size += got > 0 ? (size_t)got : 0;
    if (events < 0 || (got < 0 && errno != EAGAIN) || (!got && !client->size))
        hang_up(client);
    else if (!got || client->size > SG_CONTROL_REQUEST_MAX ||
             (got > 0 && memchr(fresh, '\n', (size_t)got)))
        dispatch(client);
    else
        wait_for(client, POLLIN, on_readable);
}

static void on_connection(void *context, int events)
{
    struct sg_server *server = context;

    (void)events;
    server->accepting = false;
    for (size_t i = 0; i < SG_SERVER_CLIENTS_MAX; i++) {
        struct sg_client *client = &server->clients[i];

        if (client->fd >= 0)
            continue;
        client->fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (client->fd >= 0)
            wait_for(client, POLLIN, on_readable);
        if (client->fd >= 0 || errno == EAGAIN)
            accept_more(server); /* after any other error the next tick does, so as not to spin */
        return;
    }
}

struct sg_server *sg_server_new(struct sg_loop *loop, int listener, sg_server_handler *handler,
                                void *context)
{
    struct sg_server *server = sg_alloc(1, sizeof(*server));

    *server = (struct sg_server){
        .loop = loop, .listener = listener, .handler = handler, .context = context};
    for (size_t i = 0; i < SG_SERVER_CLIENTS_MAX; i++)
        server->clients[i] = (struct sg_client){.server = server, .fd = -1};
    accept_more(server);
    return server;
}

void sg_server_free(struct sg_server *server)
{
    for (size_t i = 0; i < SG_SERVER_CLIENTS_MAX; i++) {
        close_cleanup(&server->clients[i].fd);
        free(server->clients[i].text);
    }
    free(server);
}

void sg_server_tick(struct sg_server *server)
{
    for (size_t i = 0; i < SG_SERVER_CLIENTS_MAX; i++) {
        struct sg_client *client = &server->clients[i];

        if (client->ticket && ++client->stalled_ticks > STALL_TICKS)
            sg_loop_cancel(server->loop, client->ticket);
    }
    accept_more(server);
}
