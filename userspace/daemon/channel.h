/*
 * Messages between the supervisor and its worker: a JSON value and at most one descriptor. The text
 * travels in a memory file, so a message of any size is sent without waiting for the other side.
 */
#pragma once

#include <jansson.h>

/* Makes a connected pair of non-blocking ends. */
int sg_channel_pair(int ends[2]);

/* Sends `message`, and a copy of `fd` unless that is negative. */
int sg_channel_send(int channel, const json_t *message, int fd);

/*
 * Takes one message. `*fd` becomes its descriptor or -1; with `fd` NULL any descriptor is closed.
 * Gives -EAGAIN if none waits, and -EPIPE once the other side has gone.
 */
int sg_channel_receive(int channel, json_t **message, int *fd);

/* A memory file with this content: its descriptor, or a negative errno. */
int sg_channel_blob(const void *data, size_t size);
