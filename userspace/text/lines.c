#include "text/lines.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <sha2.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"

#define BLOCK_BYTES (64 << 10)
#define BUFFER_BYTES (SG_MAX_LINE_BYTES + BLOCK_BYTES)
#define PREVIEW_BYTES (256 << 10)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct sg_lines {
    char *path, *buffer;
    int fd;
    struct archive *archive;
    size_t start, end; /* the unread part of the buffer, which a NUL follows */
    size_t number, total, limit;
    bool finished, checksum;
    SHA2_CTX hash;
};

void sg_lines_free(struct sg_lines *lines)
{
    archive_read_free(lines->archive);
    close_cleanup(&lines->fd);
    free(lines->path);
    free(lines->buffer);
    free(lines);
}

static int damaged(const struct sg_lines *lines)
{
    const char *cause = archive_error_string(lines->archive);

    return sg_fail(EIO, "cannot read %s: %s; check that it is a complete file", lines->path,
                   cause ? cause : "it is cut short or damaged");
}

/*
 * Moves to the next file of a zip archive: 1, or 0 if there is none. Any other input is one file.
 */
static int next_member(struct sg_lines *lines)
{
    struct archive_entry *entry;
    int result;

    while ((result = archive_read_next_header(lines->archive, &entry)) != ARCHIVE_EOF) {
        if (result < ARCHIVE_WARN)
            return damaged(lines);
        const char *name = archive_entry_pathname(entry);

        if (name && (strstr(name, ".xml") || strstr(name, ".rels") || !strcmp(name, "mimetype")))
            return sg_fail(EINVAL, "%s is a spreadsheet workbook; save it as CSV", lines->path);
        if (archive_entry_filetype(entry) != AE_IFDIR && !(name && strstr(name, "__MACOSX/")))
            return 1;
    }
    return 0;
}

static int check_block(const struct sg_lines *lines, const char *block, size_t size)
{
    size_t packed = archive_filter_bytes(lines->archive, -1);

    if (memchr(block, 0, size))
        return sg_fail(EINVAL, "%s is binary or UTF-16, not UTF-8 text; save it as \"CSV UTF-8\"",
                       lines->path);
    if (lines->total > lines->limit)
        return sg_fail(EFBIG, "%s holds more than the limit of %zu bytes; use a smaller file",
                       lines->path, lines->limit);
    if (lines->total > SG_EXPANSION_ALLOWANCE && lines->total / SG_MAX_EXPANSION > packed)
        return sg_fail(EFBIG, "%s expands more than %d-fold; if that is right, unpack it first",
                       lines->path, SG_MAX_EXPANSION);
    return 0;
}

static int read_block(struct sg_lines *lines)
{
    if (lines->start) {
        memmove(lines->buffer, lines->buffer + lines->start, lines->end - lines->start);
        lines->end -= lines->start;
        lines->start = 0;
    }
    char *block = lines->buffer + lines->end;
    ssize_t size = archive_read_data(lines->archive, block, BLOCK_BYTES);

    if (size < 0)
        return damaged(lines);
    block[size] = 0;
    lines->end += size;
    lines->total += size;
    lines->finished = !size;
    if (lines->checksum)
        SHA256Update(&lines->hash, (const uint8_t *)block, size);
    if (size)
        return check_block(lines, block, size);

    int more = next_member(lines);

    return more > 0 ? sg_fail(EINVAL, "%s holds several files; unpack it and name one", lines->path)
                    : more;
}

/* Files that were joined end to end have a byte-order mark on later lines too. */
static size_t mark_length(const char *text)
{
    return strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) ? 0 : strlen(BYTE_ORDER_MARK);
}

int sg_lines_open(const char *path, size_t limit, bool checksum, struct sg_lines **out)
{
    SG_AUTO(sg_lines) struct sg_lines *lines = sg_alloc(1, sizeof(*lines));
    struct stat status;

    *lines = (struct sg_lines){.path = sg_format("%s", path),
                               .buffer = sg_alloc(BUFFER_BYTES + 1, 1),
                               .archive = archive_read_new(),
                               .limit = limit,
                               .checksum = checksum};
    lines->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (lines->fd < 0 || fstat(lines->fd, &status))
        return sg_fail(errno, "cannot read %s: %m; check the path and its permissions", path);
    if (S_ISDIR(status.st_mode))
        return sg_fail(EISDIR, "%s is a folder; name a file", path);
    SHA256Init(&lines->hash);
    /* Not "all": some of libarchive's other filters start external programs. */
    archive_read_support_filter_gzip(lines->archive);
    archive_read_support_filter_bzip2(lines->archive);
    archive_read_support_filter_xz(lines->archive);
    archive_read_support_filter_zstd(lines->archive);
    archive_read_support_format_zip_streamable(lines->archive);
    archive_read_support_format_empty(lines->archive);
    archive_read_support_format_raw(lines->archive);
    if (archive_read_open_fd(lines->archive, lines->fd, BLOCK_BYTES))
        return damaged(lines);

    int result = next_member(lines);

    lines->finished = !result;
    while (result >= 0 && !lines->finished && lines->end < PREVIEW_BYTES)
        result = read_block(lines);
    if (result < 0)
        return result;
    lines->start = mark_length(lines->buffer);
    *out = SG_TAKE(lines);
    return 0;
}

const char *sg_lines_preview(const struct sg_lines *lines, size_t *size)
{
    size_t end = lines->end;

    while (!lines->finished && end > lines->start && !strchr("\r\n", lines->buffer[end - 1]))
        end--;
    *size = end - lines->start;
    return lines->buffer + lines->start;
}

int sg_lines_next(struct sg_lines *lines, char **line, size_t *length)
{
    for (;;) {
        char *text = lines->buffer + lines->start;
        size_t size = strcspn(text, "\r\n"), left = lines->end - lines->start;

        if (size >= SG_MAX_LINE_BYTES)
            return sg_fail(EFBIG, "%s line %zu is longer than %d bytes; check that it is a table",
                           lines->path, lines->number + 1, SG_MAX_LINE_BYTES);
        if (lines->finished && !left)
            return 0;
        /* One byte past the line's end must be in sight, to tell CR from CRLF. */
        if (lines->finished || size + 1 < left) {
            lines->start += size + (size < left) + (text[size] == '\r' && text[size + 1] == '\n');
            lines->number++;
            text[size] = 0;
            *line = text + mark_length(text);
            *length = size - (size_t)(*line - text);
            return 1;
        }
        int result = read_block(lines);

        if (result)
            return result;
    }
}

size_t sg_lines_number(const struct sg_lines *lines)
{
    return lines->number;
}

char *sg_lines_checksum(struct sg_lines *lines)
{
    return SHA256End(&lines->hash, sg_alloc(SHA256_DIGEST_STRING_LENGTH, 1));
}
