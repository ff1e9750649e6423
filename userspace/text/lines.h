/* The lines of a text file or pipe: plain, or compressed with gzip, bzip2, xz, zstd or zip. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/memory.h"

/* A row of 4,096 long numbers takes a tenth of this. */
#define SG_MAX_LINE_BYTES (1 << 20)
/* Published tables shrink up to about 30-fold. Past the allowance, more than this is a bomb. */
#define SG_MAX_EXPANSION 200
#define SG_EXPANSION_ALLOWANCE (16 << 20)

struct sg_lines;

/* Refuses more than `limit` bytes of text. With `checksum`, hashes the text as it is read. */
int sg_lines_open(const char *path, size_t limit, bool checksum, struct sg_lines **out);
void sg_lines_free(struct sg_lines *lines);
SG_DEFINE_AUTO(sg_lines)

/* The first whole lines, without a byte-order mark. Valid until the first sg_lines_next(). */
const char *sg_lines_preview(const struct sg_lines *lines, size_t *size);

/*
 * Gives 1 and the next line, 0 at the end, or a negative errno. The line has lost its LF, CRLF or
 * CR, ends with a NUL, and is the caller's to change until the next call.
 */
int sg_lines_next(struct sg_lines *lines, char **line, size_t *length);

/* The number of the line last given, from 1. */
size_t sg_lines_number(const struct sg_lines *lines);

/* The uncompressed text's SHA-256 in hex, for the caller to free. Once, after the last line. */
char *sg_lines_checksum(struct sg_lines *lines);
