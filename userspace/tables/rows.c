#include "tables/rows.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "tables/schema.h"

/* Ends the look ahead early in a very wide table. */
#define SAMPLE_BYTES (1 << 20)

static void row_cleanup(struct sg_row *row)
{
    for (size_t i = 0; i < row->count; i++)
        free(row->cells[i]);
    free(row->cells);
}

void sg_rows_free(struct sg_rows *rows)
{
    sg_delimited_cleanup(&rows->reader);
    row_cleanup(&rows->header);
    for (size_t i = 0; i < rows->sampled; i++)
        row_cleanup(&rows->sample[i]);
    free(rows);
}

static struct sg_row copy_row(const struct sg_row *row)
{
    struct sg_row copy = {sg_alloc(row->count, sizeof(char *)), row->count, row->line};

    for (size_t i = 0; i < row->count; i++)
        copy.cells[i] = sg_format("%s", row->cells[i]);
    return copy;
}

/* The header that `first` is, or that `names` give it. */
static struct sg_row make_header(const struct sg_row *first, const char *names)
{
    struct sg_row header = {sg_alloc(first->count, sizeof(char *)), first->count, first->line};
    SG_AUTO(free) char *copy = sg_format("%s", names ?: "");
    char *rest = copy;

    for (size_t i = 0; i < first->count; i++)
        header.cells[i] = sg_printable(names ? strsep(&rest, ",") ?: "" : first->cells[i]);
    return header;
}

/* Files that were joined end to end repeat their header. */
static bool is_header(const struct sg_rows *rows, const struct sg_row *row)
{
    for (size_t i = 0; i < row->count; i++)
        if (strcmp(row->cells[i], rows->header.cells[i]) != 0)
            return false;
    return true;
}

static int read_row(struct sg_rows *rows, struct sg_row *row)
{
    int result = 0;

    while (!rows->finished && (result = sg_delimited_next(rows->reader, row)) > 0)
        if (!is_header(rows, row))
            return 1;
    rows->finished = true;
    return result;
}

static size_t row_bytes(const struct sg_row *row)
{
    size_t bytes = 0;

    for (size_t i = 0; i < row->count; i++)
        bytes += strlen(row->cells[i]) + 1;
    return bytes;
}

int sg_rows_open(const char *path, size_t limit, bool checksum, struct sg_rows **out)
{
    SG_AUTO(sg_rows) struct sg_rows *rows = sg_alloc(1, sizeof(*rows));
    struct sg_row row = {0};
    int result = sg_delimited_open(path, limit, checksum, &rows->reader)
                     ?: sg_delimited_next(rows->reader, &row);

    if (result <= 0)
        return result ?: sg_fail(EINVAL, "%s is empty; check that it is the right file", path);

    const char *names = sg_layout_missing_header(&row);

    rows->header = make_header(&row, names);
    if (names)
        rows->sample[rows->sampled++] = copy_row(&row);
    for (size_t bytes = 0; rows->sampled < SG_SAMPLE_ROWS && bytes < SAMPLE_BYTES &&
                           (result = read_row(rows, &row)) > 0;
         bytes += row_bytes(&row))
        rows->sample[rows->sampled++] = copy_row(&row);
    if (result < 0)
        return result;
    if (!rows->sampled)
        return sg_fail(EINVAL, "%s has a header but no rows; check that it is complete", path);
    *out = SG_TAKE(rows);
    return 0;
}

int sg_rows_next(struct sg_rows *rows, struct sg_row *row)
{
    if (rows->given == rows->sampled)
        return read_row(rows, row);
    *row = rows->sample[rows->given++];
    return 1;
}
