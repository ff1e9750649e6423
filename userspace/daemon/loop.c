#include "daemon/loop.h"

#include <errno.h>
#include <liburing.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"

/* Two waits for each control client, and a few for the worker itself. */
#define WAITS_MAX 256
/* Completions that nobody waits for: those of cancel requests. */
#define NO_TICKET 0

struct wait {
    uint64_t ticket; /* a serial number times WAITS_MAX, plus the index; NO_TICKET when free */
    sg_loop_callback *callback;
    void *context;
    struct __kernel_timespec delay; /* the kernel reads it only at submission */
};

struct sg_loop {
    struct io_uring ring;
    uint64_t serial;
    struct wait waits[WAITS_MAX];
};

int sg_loop_new(struct sg_loop **out)
{
    SG_AUTO(free) struct sg_loop *loop = sg_alloc(1, sizeof(*loop));
    /* Room for every wait and its cancellation, so that a submission entry is never lacking. */
    int result = io_uring_queue_init(2 * WAITS_MAX, &loop->ring, 0);

    if (result) {
        errno = -result;
        return sg_fail(errno, "cannot use io_uring: %m; set the sysctl kernel.io_uring_disabled to "
                              "0 or 1, and allow io_uring in the container's seccomp profile");
    }
    *out = SG_TAKE(loop);
    return 0;
}

void sg_loop_free(struct sg_loop *loop)
{
    io_uring_queue_exit(&loop->ring);
    free(loop);
}

static struct wait *claim(struct sg_loop *loop, sg_loop_callback *callback, void *context)
{
    for (size_t i = 0; i < WAITS_MAX; i++) {
        if (loop->waits[i].ticket == NO_TICKET) {
            loop->waits[i] = (struct wait){++loop->serial * WAITS_MAX + i, callback, context, {0}};
            return &loop->waits[i];
        }
    }
    abort(); /* every user of the loop has a fixed number of waits */
}

static uint64_t submit(struct io_uring_sqe *request, const struct wait *wait)
{
    io_uring_sqe_set_data64(request, wait->ticket);
    return wait->ticket;
}

uint64_t sg_loop_poll(struct sg_loop *loop, int fd, unsigned events, sg_loop_callback *callback,
                      void *context)
{
    struct io_uring_sqe *request = io_uring_get_sqe(&loop->ring);

    io_uring_prep_poll_add(request, fd, events);
    return submit(request, claim(loop, callback, context));
}

uint64_t sg_loop_write(struct sg_loop *loop, int fd, const void *data, size_t size,
                       sg_loop_callback *callback, void *context)
{
    struct io_uring_sqe *request = io_uring_get_sqe(&loop->ring);

    io_uring_prep_write(request, fd, data, (unsigned)size, (uint64_t)-1);
    /* Some devices, terminals among them, would otherwise block the submitting thread. */
    io_uring_sqe_set_flags(request, IOSQE_ASYNC);
    return submit(request, claim(loop, callback, context));
}

uint64_t sg_loop_after(struct sg_loop *loop, uint64_t delay_ns, sg_loop_callback *callback,
                       void *context)
{
    struct io_uring_sqe *request = io_uring_get_sqe(&loop->ring);
    struct wait *wait = claim(loop, callback, context);

    wait->delay.tv_sec = (int64_t)(delay_ns / SG_NS_PER_SECOND);
    wait->delay.tv_nsec = (int64_t)(delay_ns % SG_NS_PER_SECOND);
    io_uring_prep_timeout(request, &wait->delay, 0, 0);
    return submit(request, wait);
}

void sg_loop_cancel(struct sg_loop *loop, uint64_t ticket)
{
    struct io_uring_sqe *request = io_uring_get_sqe(&loop->ring);

    io_uring_prep_cancel64(request, ticket, 0);
    io_uring_sqe_set_data64(request, NO_TICKET);
}

int sg_loop_turn(struct sg_loop *loop)
{
    int result = io_uring_submit_and_wait(&loop->ring, 1);
    struct io_uring_cqe *completion;

    if (result < 0 && result != -EINTR && result != -EAGAIN && result != -EBUSY) {
        errno = -result;
        return sg_fail(errno, "the event loop failed: %m; see the kernel's log");
    }
    for (unsigned ready = io_uring_cq_ready(&loop->ring);
         ready && !io_uring_peek_cqe(&loop->ring, &completion); ready--) {
        uint64_t ticket = io_uring_cqe_get_data64(completion);
        struct wait *wait = &loop->waits[ticket % WAITS_MAX];

        result = completion->res;
        io_uring_cqe_seen(&loop->ring, completion);
        if (ticket != NO_TICKET) {
            wait->ticket = NO_TICKET;
            wait->callback(wait->context, result);
        }
    }
    return 0;
}
