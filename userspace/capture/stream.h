/* A window on a file or pipe that is read once from start to end, decompressed if it must be. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct sg_stream {
    const uint8_t *next, *end; /* the bytes at hand; the reader advances `next` */
    uint8_t *buffer;
    size_t capacity;
    uint64_t delivered;  /* bytes up to `end`, after decompression */
    uint64_t file_bytes; /* bytes taken from the file */
    int fd;              /* borrowed */
    struct sg_inflater *inflater;
};

void sg_stream_cleanup(struct sg_stream *stream);

/* The slow half of sg_stream_need(). */
int sg_stream_refill(struct sg_stream *stream, size_t size);

/* Puts `size` bytes at `next`, which may move. Gives 1, 0 if the input ends first, or an error. */
static inline int sg_stream_need(struct sg_stream *stream, size_t size)
{
    return (size_t)(stream->end - stream->next) >= size ? 1 : sg_stream_refill(stream, size);
}

/* From `next` on, the input passes through gzip, bzip2, xz, zstd or lz4 if it is in one of them. */
int sg_stream_decompress(struct sg_stream *stream);
