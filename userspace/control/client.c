#include "control/client.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/memory.h"
#include "control/folders.h"

/* A reload reads large lists and may attach programs, on a gateway that may be small and busy. */
#define PATIENT_SECONDS 120
/* Reports come straight from the worker's loop. */
#define REPORT_SECONDS 15
/* These commands have a way round the daemon, and whoever gives them is in a hurry. */
#define URGENT_SECONDS 1
#define DETACH_SECONDS 5
/* `blocks` with every table and list full is smaller. */
#define REPLY_MAX (512 << 20)
#define READ_SIZE 65536

static time_t patience(const json_t *request)
{
    const char *command = json_string_value(json_object_get(request, "command")) ?: "";

    if (!strcmp(command, "pause") || !strcmp(command, "resume"))
        return URGENT_SECONDS;
    if (!strcmp(command, "detach"))
        return DETACH_SECONDS;
    return strcmp(command, "status") ? PATIENT_SECONDS : REPORT_SECONDS;
}

static int unreachable(const char *folder)
{
    if (errno == EACCES)
        return sg_fail(EACCES,
                       "you may not use the control socket in %s; use sudo, or join the "
                       "daemon's group (siamgate)",
                       folder);
    if (errno == EAGAIN)
        return sg_fail(ETIMEDOUT, "the daemon does not answer; see whether it is stopped, or "
                                  "restart it (`pause` and `detach` work without it)");
    if (errno == ENOENT || errno == ECONNREFUSED)
        return sg_fail(ECONNREFUSED,
                       "no daemon is running in this network namespace (no socket "
                       "answers in %s); start `siamgate run`, or pass its --run-dir. What a killed "
                       "one left goes on dropping until `pause` or `detach`",
                       folder);
    return sg_fail(errno, "lost the connection to the daemon: %m; see its log, and try again");
}

static int send_line(int fd, const json_t *request)
{
    SG_AUTO(free) char *text = json_dumps(request, JSON_COMPACT);
    size_t size = strlen(text) + 1;

    text[size - 1] = '\n';
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(fd, text + done, size - done, MSG_NOSIGNAL);

        if (sent < 0 && errno != EINTR)
            return errno == EPIPE ? 0 : -1; /* a daemon that hangs up early has said why */
        done += sent > 0 ? (size_t)sent : 0;
    }
    return 0;
}

static json_t *receive_line(int fd)
{
    SG_AUTO(free) char *text = NULL;
    size_t size = 0, capacity = 0;

    while (size < REPLY_MAX && (!size || text[size - 1] != '\n')) {
        text = sg_grow(text, &capacity, size + READ_SIZE, 1);
        ssize_t got = read(fd, text + size, capacity - size);

        if (!got)
            errno = ECONNRESET;
        if (got <= 0 && errno != EINTR)
            return NULL;
        size += got > 0 ? (size_t)got : 0;
    }
    json_t *reply = json_loadb(text, size, 0, NULL);

    errno = EBADMSG;
    return reply;
}

int sg_control_call(const char *run_folder, const json_t *request, json_t **reply)
{
    SG_AUTO(free) char *path = sg_run_folder(run_folder);
    SG_AUTO(close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    SG_AUTO(close) int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0 || folder < 0)
        return unreachable(path);
    struct sockaddr_un address = sg_control_address(folder);
    struct timeval timeout = {.tv_sec = patience(request)};

    if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ||
        connect(fd, (struct sockaddr *)&address, sizeof(address)) || send_line(fd, request))
        return unreachable(path);
    json_auto_t *answer = receive_line(fd);
    int result = answer ? sg_control_check(answer) : unreachable(path);

    if (!result)
        *reply = json_incref(answer);
    return result;
}

int sg_control_ask(const char *run_folder, const struct sg_control_request *request, json_t **reply)
{
    json_auto_t *message = sg_control_encode(request);

    return message ? sg_control_call(run_folder, message, reply)
                   : sg_fail(EILSEQ, "the comment is not UTF-8 text; type it again");
}
