/*
 * Plays both ends of scripted TCP and UDP conversations over real sockets: the clients in the lab
 * host where it runs, and the servers in another.
 *
 *   talk server=NAMESPACE_FILE from=POOL to=POOL [dead=POOL] sessions=N [parallel=N] [gap=MS]
 *        [ramp=MS] [patience=MS] [seed=N] SCRIPT...
 *
 * Each of `parallel` clients waits `ramp`, then plays random scripts with `gap` between them.
 * A script is "tcp:PORT" or "udp:PORT[:SOURCE_PORT]", and then words. Any number may be a range.
 *
 *   dead, closed  (first) the peer is in the dead pool, or nothing listens there
 *   >N  <N        the client or the server sends N bytes, and the other waits for them
 *   }N  {N        the same, and nobody waits
 *   wN            a pause of N milliseconds
 *   ( ... )N      N times
 *   hangup, reset (last) the server closes first, or the client resets; else the client closes
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include <netinet/tcp.h>

#include "base/memory.h"
#include "settings.h"

#define PORTS 65536
/* Sessions take distinct ports from Linux's ephemeral range, and are told apart by them. */
#define FIRST_PORT 32768
#define MAX_SESSIONS 28229
#define MAX_WORDS 128
/* A TCP peer that is silent for this long has gone; a datagram that is this late is lost. */
#define TCP_PATIENCE_MS 20000
#define UDP_PATIENCE_MS 700
/* Another thread may accept our connection, so the listener alone is not enough to wait for. */
#define ACCEPT_POLL_MS 10

enum side {
    CLIENT,
    SERVER
};

struct stage {
    char **argv, **scripts;
    size_t script_count;
    struct pool from, to, dead;
    int namespaces[2];
    uint32_t sessions, seed;
    atomic_uint next_session, next_client;
    pthread_mutex_t lock;
    int listeners[PORTS]; /* by the server's port; 0 for none */
    int accepted[PORTS];  /* by the client's port */
};

struct session {
    struct stage *stage;
    struct sg_random random;
    char *words[MAX_WORDS + 1];
    int type, fds[2];
    bool server_has_heard;
    size_t unread[2]; /* bytes on their way from each side */
};

/* A socket of one side, bound to its address. */
static int open_socket(const struct session *session, enum side side, const union endpoint *address)
{
    if (setns(session->stage->namespaces[side], CLONE_NEWNET))
        err(1, "server=");

    int fd = socket(address->any.sa_family, session->type | SOCK_NONBLOCK, 0);

    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (bind(fd, &address->any, sizeof(*address)))
        warn("port %d", ntohs(address->v4.sin_port));
    return fd;
}

static bool await(int fd, short events, int timeout_ms)
{
    struct pollfd wanted = {.fd = fd, .events = events};

    return poll(&wanted, 1, timeout_ms) == 1 && !(wanted.revents & POLLERR);
}

static int listener_for(const struct session *session, const union endpoint *server)
{
    union endpoint any = {.v6 = {server->any.sa_family, server->v4.sin_port}};
    int *listener = &session->stage->listeners[ntohs(server->v4.sin_port)];

    pthread_mutex_lock(&session->stage->lock);
    if (!*listener) {
        *listener = open_socket(session, SERVER, &any);
        listen(*listener, SOMAXCONN);
    }
    pthread_mutex_unlock(&session->stage->lock);
    return *listener;
}

static int accept_from(struct stage *stage, int listener, uint16_t client_port)
{
    for (int waited = 0; waited < TCP_PATIENCE_MS; waited += ACCEPT_POLL_MS) {
        union endpoint peer = {0};
        int fd;

        await(listener, POLLIN, ACCEPT_POLL_MS);
        pthread_mutex_lock(&stage->lock);
        while ((fd = accept4(listener, &peer.any, &(socklen_t){sizeof(peer)}, SOCK_NONBLOCK)) > 0)
            stage->accepted[ntohs(peer.v4.sin_port)] = fd;
        fd = stage->accepted[client_port];
        pthread_mutex_unlock(&stage->lock);
        if (fd)
            return fd;
    }
    return -1;
}

/* Opens both ends. False if a TCP connection does not come about. */
static bool dial(struct session *session, uint16_t client_port)
{
    struct stage *stage = session->stage;
    struct sg_random *random = &session->random;
    char protocol[4] = "", ports[16] = "", source_ports[16] = "";
    const char *fate = session->words[1] ? session->words[1] : "";
    bool dead = !strcmp(fate, "dead"), served = !dead && strcmp(fate, "closed") != 0;

    sscanf(session->words[0], "%3[a-z]:%15[^:]:%15s", protocol, ports, source_ports);
    session->type = strcmp(protocol, "udp") ? SOCK_STREAM : SOCK_DGRAM;
    if (*source_ports)
        client_port = draw(random, source_ports);

    uint16_t port = draw(random, ports);
    union endpoint client = pool_endpoint(&stage->from, sg_random_next(random), client_port);
    union endpoint server =
        pool_endpoint(dead ? &stage->dead : &stage->to, sg_random_next(random), port);
    int listener = served && session->type == SOCK_STREAM ? listener_for(session, &server) : -1;

    session->fds[CLIENT] = open_socket(session, CLIENT, &client);
    (void)connect(session->fds[CLIENT], &server.any, sizeof(server));
    if (session->type == SOCK_DGRAM) {
        if (served) {
            session->fds[SERVER] = open_socket(session, SERVER, &server);
            (void)connect(session->fds[SERVER], &client.any, sizeof(client));
        }
        return true;
    }
    if (await(session->fds[CLIENT], POLLOUT,
              draw(random, setting(stage->argv, "patience", "8000"))))
        session->fds[SERVER] = served ? accept_from(stage, listener, client_port) : -1;
    return session->fds[SERVER] >= 0;
}

static const char filler[65536];

static ssize_t discard(int fd)
{
    char sink[sizeof(filler)];

    return recv(fd, sink, sizeof(sink), 0);
}

static void send_datagram(struct session *session, enum side side, size_t size, bool wait)
{
    int reader = session->fds[!side];

    while (discard(session->fds[SERVER]) > 0)
        session->server_has_heard = true;
    while (discard(session->fds[CLIENT]) > 0)
        continue;
    /* A server knows of no client before a datagram arrives, so it never starts the flow. */
    if (side == CLIENT || session->server_has_heard)
        send(session->fds[side], filler, size % sizeof(filler), 0);
    if (wait)
        await(reader, POLLIN, UDP_PATIENCE_MS);
}

/* Writes on one side while reading on the other. False if the connection breaks. */
static bool send_stream(struct session *session, enum side side, size_t size, bool wait)
{
    session->unread[side] += size;
    while (size || (wait && session->unread[side])) {
        struct pollfd ends[] = {{.fd = session->fds[side], .events = size ? POLLOUT : 0},
                                {.fd = session->fds[!side], .events = POLLIN}};
        ssize_t written = 0, got = 0;

        if (poll(ends, 2, TCP_PATIENCE_MS) < 1)
            return false;
        if (ends[0].revents)
            written = send(ends[0].fd, filler, size < sizeof(filler) ? size : sizeof(filler),
                           MSG_NOSIGNAL);
        if (written < 0 || (ends[1].revents && (got = discard(ends[1].fd)) <= 0))
            return false;
        size -= written;
        session->unread[side] -= got;
    }
    return true;
}

static bool play_word(struct session *session, const char *word)
{
    enum side side = strchr(">}", *word) ? CLIENT : SERVER;
    bool wait = strchr("<>", *word);

    if (*word == 'w')
        pause_ms(draw(&session->random, word + 1));
    else if (strchr("<>{}", *word) && session->type == SOCK_STREAM)
        return send_stream(session, side, draw(&session->random, word + 1), wait);
    else if (strchr("<>{}", *word))
        send_datagram(session, side, draw(&session->random, word + 1), wait);
    return true;
}

static char **closing_bracket(char **word)
{
    for (int depth = 0; *word; word++) {
        depth += (**word == '(') - (**word == ')');
        if (!depth)
            return word;
    }
    errx(2, "a script lacks a ')'");
}

/* Plays up to the end of the script or of the bracket. */
static bool play(struct session *session, char **word)
{
    for (; *word && **word != ')'; word++) {
        if (**word != '(') {
            if (!play_word(session, *word))
                return false;
            continue;
        }

        char **end = closing_bracket(word);

        for (uint32_t left = draw(&session->random, *end + 1); left; left--)
            if (!play(session, word + 1))
                return false;
        word = end;
    }
    return true;
}

static void part(struct session *session, const char *last_word)
{
    enum side first = strcmp(last_word, "hangup") ? CLIENT : SERVER;

    if (session->type == SOCK_DGRAM) {
        /* Datagrams still on their way would draw ICMP errors from a closed port. */
        if (session->fds[SERVER] >= 0)
            pause_ms(UDP_PATIENCE_MS);
        return;
    }
    send_stream(session, CLIENT, 0, true);
    send_stream(session, SERVER, 0, true);
    if (!strcmp(last_word, "reset"))
        setsockopt(session->fds[CLIENT], SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                   sizeof(struct linger));
    close(session->fds[first]);
    session->fds[first] = -1;
    await(session->fds[!first], POLLIN, TCP_PATIENCE_MS);
}

static void converse(struct stage *stage, uint32_t index)
{
    struct session session = {
        .stage = stage, .random = {(uint64_t)stage->seed << 32 | index}, .fds = {-1, -1}};
    SG_AUTO(free)
    char *script =
        sg_format("%s", stage->scripts[sg_random_below(&session.random, stage->script_count)]);
    char *rest = script;
    size_t count = 0;

    while (count < MAX_WORDS && (session.words[count] = strtok_r(rest, " \n", &rest)))
        count++;
    /* MAX_SESSIONS is prime, so any stride visits each port once. */
    if (dial(&session,
             FIRST_PORT + (stage->seed + index * (2ULL + stage->seed % 2 * 7919)) % MAX_SESSIONS) &&
        play(&session, session.words + 1))
        part(&session, session.words[count - 1]);
    close_cleanup(&session.fds[CLIENT]);
    close_cleanup(&session.fds[SERVER]);
}

static void *run_client(void *argument)
{
    struct stage *stage = argument;
    struct sg_random random = {~((uint64_t)stage->seed << 32 | stage->next_client++)};
    uint32_t index;

    pause_ms(draw(&random, setting(stage->argv, "ramp", "0")));
    while ((index = stage->next_session++) < stage->sessions) {
        converse(stage, index);
        pause_ms(draw(&random, setting(stage->argv, "gap", "0")));
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static struct stage stage = {.lock = PTHREAD_MUTEX_INITIALIZER};
    size_t parallel = setting_number(argv, "parallel", "1");
    SG_AUTO(free) pthread_t *clients = sg_alloc(parallel, sizeof(*clients));

    stage.argv = argv;
    stage.scripts = argv + argc;
    for (; stage.scripts > argv + 1 && !strchr(stage.scripts[-1], '='); stage.scripts--)
        stage.script_count++;
    stage.from = setting_pool(argv, "from", NULL);
    stage.to = setting_pool(argv, "to", NULL);
    stage.dead = setting_pool(argv, "dead", setting(argv, "to", NULL));
    stage.sessions = setting_number(argv, "sessions", NULL);
    stage.seed = setting_number(argv, "seed", "1");
    stage.namespaces[CLIENT] = open("/proc/self/ns/net", O_RDONLY);
    stage.namespaces[SERVER] = open(setting(argv, "server", NULL), O_RDONLY);
    if (!stage.script_count || stage.sessions > MAX_SESSIONS)
        errx(2, "give at least one script, and at most %d sessions", MAX_SESSIONS);
    for (size_t i = 0; i < parallel; i++)
        if (pthread_create(&clients[i], NULL, run_client, &stage))
            errx(1, "cannot start %zu clients; lower parallel=", parallel);
    for (size_t i = 0; i < parallel; i++)
        pthread_join(clients[i], NULL);
    return 0;
}
