/* The worker's event loop, on io_uring: waits for descriptors, and writes without blocking. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct sg_loop;

/* `result` is the poll events that occurred or the bytes written, or a negative errno. */
typedef void sg_loop_callback(void *context, int result);

int sg_loop_new(struct sg_loop **out);
void sg_loop_free(struct sg_loop *loop);

/*
 * Calls back once, when `fd` has one of the poll `events`; at once if it has them already. Returns
 * a ticket, never 0, that is valid until the callback starts.
 */
uint64_t sg_loop_poll(struct sg_loop *loop, int fd, unsigned events, sg_loop_callback *callback,
                      void *context);

/* The same for one write at the file's own position. `data` must last until the callback. */
uint64_t sg_loop_write(struct sg_loop *loop, int fd, const void *data, size_t size,
                       sg_loop_callback *callback, void *context);

/* The same for a pause, on the monotonic clock. */
uint64_t sg_loop_after(struct sg_loop *loop, uint64_t delay_ns, sg_loop_callback *callback,
                       void *context);

/*
 * Ends a wait early. Its callback still runs, with -ECANCELED unless it had finished anyway. A
 * write may give -EINTR instead, or be missed as it begins to wait; then cancel it again.
 */
void sg_loop_cancel(struct sg_loop *loop, uint64_t ticket);

/* Sleeps until something is ready, and runs each ready callback once. */
int sg_loop_turn(struct sg_loop *loop);
