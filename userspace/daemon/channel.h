/*
 * Messages between the supervisor and its worker: a JSON value and at most one descriptor. The text
 * travels in a memory file, so a message of any size is sent without waiting for the other side.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Makes a connected pair of non-blocking ends. */
int sg_channel_pair(int ends[2]);

/* Sends `message`, and a copy of `fd` unless that is negative. */
int sg_channel_send(int channel, const json_t *message, int fd);

/*
 * Takes one message. `*fd` becomes its descriptor or -1; with `fd` NULL any descriptor is closed.
 * Unless the sender is `trusted`, the control socket's limits hold.
 * Gives -EAGAIN if none waits, and -EPIPE once the other side has gone.
 */
int sg_channel_receive(int channel, bool trusted, json_t **message, int *fd);
