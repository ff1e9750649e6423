#include "daemon/child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/error.h"
#include "control/protocol.h"
#include "daemon/channel.h"

/* Loading a model takes well under a second, but an emulated or swapping machine is far slower. */
#define SILENCE_SECONDS 20
/* The worker gives its log two seconds. */
#define STOP_MILLISECONDS 3000

int sg_child_start(struct sg_child *child, struct sg_worker_start start)
{
    int orders[2], requests[2];
    int result = sg_channel_pair(orders);

    if (result)
        return result;
    SG_AUTO(close) int far_orders = orders[1];

    result = sg_channel_pair(requests);
    if (result) {
        close(orders[0]);
        return result;
    }
    SG_AUTO(close) int far_requests = requests[1];

    *child = (struct sg_child){.orders = orders[0], .requests = requests[0]};
    child->heartbeat = mmap(NULL, sizeof(*child->heartbeat), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    start.orders = far_orders;
    start.requests = far_requests;
    start.heartbeat = child->heartbeat;
    start.supervisor = getpid();
    pid_t pid = child->heartbeat == MAP_FAILED ? -1 : fork();

    if (!pid)
        _exit(sg_worker_main(&start) ? 1 : 0);
    if (pid < 0) {
        result = sg_fail(errno, "cannot start the worker: %m; raise the limit of processes");
        munmap((void *)child->heartbeat, sizeof(*child->heartbeat));
        close(child->orders);
        close(child->requests);
        return result;
    }
    child->pid = pid;
    return 0;
}

int sg_child_tell(struct sg_child *child, const char *name, json_t *data, int fd)
{
    json_auto_t *order = json_pack("{s:s, s:o?}", "order", name, "data", data);

    return child->pid ? sg_channel_send(child->orders, order, fd)
                      : sg_fail(ESRCH, "the worker is being restarted; try again");
}

int sg_child_order(struct sg_child *child, const char *name, json_t *data, int fd)
{
    int result = sg_child_tell(child, name, data, fd);

    /* A worker that could not start has left its reason, even if it is gone already. */
    while (child->pid) {
        struct pollfd wait = {child->orders, POLLIN, 0};
        json_auto_t *answer = NULL;

        if (!poll(&wait, 1, result ? 0 : SILENCE_SECONDS * 1000)) {
            if (result)
                return result;
            /* It must not carry out later what has been reported as refused. */
            kill(child->pid, SIGKILL);
            return sg_fail(ETIMEDOUT, "the worker did not answer and is restarted; try again");
        }
        int received = sg_channel_receive(child->orders, false, &answer, NULL);

        if (received != -EAGAIN)
            return received ?: sg_control_check(answer);
    }
    return result;
}

void sg_child_watch(struct sg_child *child)
{
    if (!child->pid)
        return;
    uint64_t heartbeat = *child->heartbeat;

    child->silent_ticks = heartbeat == child->last_heartbeat ? child->silent_ticks + 1 : 0;
    child->last_heartbeat = heartbeat;
    if (child->silent_ticks == SILENCE_SECONDS) {
        sg_note("the worker has stood still for %d s; killing it", SILENCE_SECONDS);
        kill(child->pid, SIGKILL);
    }
}

static void forget(struct sg_child *child)
{
    munmap((void *)child->heartbeat, sizeof(*child->heartbeat));
    close_cleanup(&child->orders);
    close(child->requests);
    *child = (struct sg_child){0};
}

bool sg_child_reap(struct sg_child *child)
{
    int status;

    if (!child->pid || waitpid(child->pid, &status, WNOHANG) <= 0)
        return false;
    sg_note("the worker has ended (%s); the kernel goes on filtering, and a new one is started",
            WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "with an error");
    forget(child);
    return true;
}

void sg_child_stop(struct sg_child *child)
{
    if (!child->pid)
        return;
    SG_AUTO(close) int process = pidfd_open(child->pid, 0);

    shutdown(child->orders, SHUT_RDWR);
    if (poll(&(struct pollfd){process, POLLIN, 0}, 1, STOP_MILLISECONDS) != 1)
        kill(child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    forget(child);
}
