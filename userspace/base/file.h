/* Whole files: read up to a limit, and replaced atomically. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct sg_bytes {
    char *data; /* from sg_file_read(): owned, and followed by a NUL that `size` does not count */
    size_t size;
};

/* For SG_AUTO(sg_bytes) struct sg_bytes bytes = {0}; */
void sg_bytes_cleanup(struct sg_bytes *bytes);

/* Reads a file or pipe. One of more than `limit` bytes is refused with EFBIG. */
int sg_file_read(const char *path, size_t limit, struct sg_bytes *out);

/*
 * Gives `path` this content and mode (less the umask); after a crash it holds the old content or
 * the new. A device or pipe, such as /dev/stdout, is written to and not replaced.
 */
int sg_file_replace(const char *path, const void *data, size_t size, mode_t mode);

/*
 * Notes in an extended attribute what kind of output a file is, where its content could be
 * anyone's. On a file system without those, no file is marked.
 */
void sg_file_mark(int fd, const char *mark);
bool sg_file_is_marked(const char *path, const char *mark);

#define SG_FILE_EVE "user.siamgate.eve"
#define SG_FILE_CAPTURE "user.siamgate.capture"

/* The failure for a write to `path` that has just set errno. */
int sg_file_unwritable(const char *path);
