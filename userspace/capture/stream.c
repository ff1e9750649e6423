#include "capture/stream.h"

#include <archive.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/memory.h"

/* Small enough that packets are still in the second-level cache when they are parsed. */
#define READ_SIZE (128 << 10)
/* Even a flood of equal packets has changing times, and packs far worse than this. */
#define MAX_EXPANSION 1000
#define EXPANSION_GRACE_BYTES (16 << 20)

struct sg_inflater {
    struct archive *archive;
    size_t held; /* bytes of `input` that were read before the compression was noticed */
    bool ended;
    uint8_t input[];
};

void sg_stream_cleanup(struct sg_stream *stream)
{
    if (stream->inflater)
        archive_read_free(stream->inflater->archive);
    free(stream->inflater);
    free(stream->buffer);
}

static ssize_t read_file(struct sg_stream *stream, void *into, size_t size)
{
    ssize_t got = TEMP_FAILURE_RETRY(read(stream->fd, into, size));

    if (got < 0)
        return sg_fail(errno, "cannot read it: %m; check the path and its permissions");
    stream->file_bytes += got;
    return got;
}

static la_ssize_t feed_archive(struct archive *archive, void *context, const void **block)
{
    struct sg_stream *stream = context;
    struct sg_inflater *inflater = stream->inflater;
    ssize_t got =
        inflater->held ? (ssize_t)inflater->held : read_file(stream, inflater->input, READ_SIZE);

    inflater->held = 0;
    *block = inflater->input;
    if (got >= 0)
        return got;
    archive_set_error(archive, (int)-got, "%s", strerror((int)-got));
    return ARCHIVE_FATAL;
}

static int cannot_unpack(struct archive *archive)
{
    const char *cause = archive_error_string(archive);

    return sg_fail(EBADMSG, "the compressed data is cut off or damaged (%s); copy the file again",
                   cause ? cause : "it ends early");
}

/* Room for `size` more bytes at the window's end. The window starts at the buffer's start. */
static uint8_t *make_room(struct sg_stream *stream, size_t size)
{
    size_t held = stream->end - stream->next;

    stream->buffer = sg_grow(stream->buffer, &stream->capacity, held + size, 1);
    stream->next = stream->buffer;
    stream->end = stream->buffer + held;
    return stream->buffer + held;
}

/* A block at a time, because archive_read_data() loses what it has unpacked when it then fails. */
static ssize_t read_archive(struct sg_stream *stream)
{
    struct archive *archive = stream->inflater->archive;
    const void *block;
    size_t size;
    la_int64_t offset;

    if (stream->delivered >
        EXPANSION_GRACE_BYTES + (uint64_t)archive_filter_bytes(archive, -1) * MAX_EXPANSION)
        return sg_fail(EFBIG,
                       "it expands more than %d-fold, which is the limit; if it is a real capture, "
                       "unpack it first",
                       MAX_EXPANSION);

    int result = stream->inflater->ended ? ARCHIVE_EOF
                                         : archive_read_data_block(archive, &block, &size, &offset);

    stream->inflater->ended = result == ARCHIVE_EOF;
    if (result != ARCHIVE_OK)
        return result == ARCHIVE_EOF ? 0 : cannot_unpack(archive);
    memcpy(make_room(stream, size), block, size);
    return (ssize_t)size;
}

int sg_stream_refill(struct sg_stream *stream, size_t size)
{
    size_t held = stream->end - stream->next;

    if (held)
        memmove(stream->buffer, stream->next, held);
    stream->next = stream->buffer;
    stream->end = held ? stream->buffer + held : stream->buffer;
    while ((size_t)(stream->end - stream->next) < size) {
        ssize_t got = stream->inflater ? read_archive(stream)
                                       : read_file(stream, make_room(stream, READ_SIZE), READ_SIZE);

        if (got <= 0)
            return (int)got;
        stream->end += got;
        stream->delivered += got;
    }
    return 1;
}

int sg_stream_decompress(struct sg_stream *stream)
{
    size_t held = stream->end - stream->next;
    struct archive *archive = archive_read_new();
    struct archive_entry *entry;

    stream->inflater = sg_alloc(1, sizeof(*stream->inflater) + MAX(held, READ_SIZE));
    stream->inflater->archive = archive;
    stream->inflater->held = held;
    memcpy(stream->inflater->input, stream->next, held);
    stream->next = stream->end;
    stream->delivered = 0;

    /* Named one by one, because the other filters start external programs. */
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_lz4(archive);
    archive_read_support_format_raw(archive);
    if (archive_read_open(archive, stream, NULL, feed_archive, NULL) != ARCHIVE_OK ||
        archive_read_next_header(archive, &entry) != ARCHIVE_OK)
        return cannot_unpack(archive);
    return 0;
}
