#include "text/delimited.h"

#include <errno.h>
#include <string.h>
#include <unicase.h>
#include <unistr.h>

#include "base/error.h"
#include "text/arff.h"

struct sg_delimited {
    char *path;
    struct sg_lines *lines;
    struct sg_cells cells;
    struct sg_dialect dialect;
    struct sg_number_style style;
    size_t width; /* of the first row; 0 until that is read */
    size_t line;
    size_t empty_rows_due; /* in a file of one column, before the row that `cells` holds */
    bool row_due, arff, short_rows, empty_cells;
};

static char empty_cell[1];

void sg_delimited_free(struct sg_delimited *reader)
{
    sg_lines_cleanup(&reader->lines);
    sg_cells_cleanup(&reader->cells);
    free(reader->path);
    free(reader);
}

static bool starts_with(const char *text, const char *keyword)
{
    return !strncasecmp(text, keyword, strlen(keyword));
}

int sg_delimited_open(const char *path, size_t limit, bool checksum, struct sg_delimited **out)
{
    SG_AUTO(sg_delimited) struct sg_delimited *reader = sg_alloc(1, sizeof(*reader));
    int result = sg_lines_open(path, limit, checksum, &reader->lines);
    size_t size;

    if (result)
        return result;
    const char *preview = sg_lines_preview(reader->lines, &size);

    reader->path = sg_format("%s", path);
    reader->arff = sg_arff_detect(preview);
    reader->dialect =
        reader->arff ? (struct sg_dialect){.separator = ','} : sg_dialect_find(preview, size);
    reader->style.point = reader->arff;
    /* Spreadsheets separate by semicolons where the comma is the decimal mark. */
    reader->style.doubted = reader->dialect.separator == ';';
    for (size_t i = 0; i < SG_MAX_CELLS; i++)
        reader->style.doubted |= reader->dialect.styles[i].comma;
    sg_cells_start(&reader->cells, reader->dialect.separator);
    *out = SG_TAKE(reader);
    return 0;
}

/* Makes a row of the attributes' names. */
static int read_arff_header(struct sg_delimited *reader)
{
    char *line;
    size_t length;
    int result;

    while ((result = sg_lines_next(reader->lines, &line, &length)) > 0) {
        line += strspn(line, " \t");
        if (starts_with(line, "@data") && reader->cells.text_size) {
            sg_cells_finish(&reader->cells);
            reader->line = 1;
            return 1;
        }
        if (reader->cells.text_size > SG_MAX_LINE_BYTES ||
            sg_lines_number(reader->lines) > SG_MAX_EMPTY_ROWS)
            break;
        if (starts_with(line, "@attribute"))
            sg_arff_attribute(&reader->cells, line + strlen("@attribute"));
    }
    return result < 0 ? result
                      : sg_fail(EINVAL,
                                "%s has no @attribute lines followed by @data; check that "
                                "it is a complete ARFF file",
                                reader->path);
}

static int read_cells(struct sg_delimited *reader)
{
    char *line;
    size_t length;
    int result;

    reader->line = sg_lines_number(reader->lines) + 1;
    while ((result = sg_lines_next(reader->lines, &line, &length)) > 0) {
        if (reader->arff && *line == '{')
            return sg_fail(EINVAL, "%s line %zu is sparse ARFF; save the file in the dense form",
                           reader->path, reader->line);
        if (reader->arff)
            sg_arff_split(&reader->cells, line);
        if (reader->arff || sg_cells_split(&reader->cells, line, length))
            return 1;
        if (reader->cells.open_bytes > SG_MAX_LINE_BYTES)
            break;
    }
    if (result < 0 || !reader->cells.open_bytes)
        return result;
    return sg_fail(EINVAL, "%s line %zu opens a quote that is never closed; close or remove it",
                   reader->path, reader->line);
}

static bool is_skipped(const struct sg_delimited *reader)
{
    const struct sg_cells *cells = &reader->cells;

    if (reader->width && reader->empty_cells)
        return reader->width > 1 && cells->count == 1 && !cells->items[0][0];
    if (reader->width)
        return !cells->items[0][0] && !sg_cells_filled(cells);

    /* Before the first row: Excel's hint, a comment, or a title, which fills few of the cells. */
    size_t filled = sg_cells_filled(cells);

    if (starts_with(cells->items[0], "sep=") && filled == 1)
        return true;
    if (cells->count != reader->dialect.width)
        return cells->items[0][0] == '#' || 2 * filled <= reader->dialect.filled;
    return !filled || (filled <= 2 && 2 * filled <= reader->dialect.filled);
}

static int read_filled_row(struct sg_delimited *reader)
{
    for (size_t skipped = 0; skipped <= SG_MAX_EMPTY_ROWS; skipped++) {
        int result = read_cells(reader);

        if (result <= 0)
            return result;
        if (reader->dialect.titles) {
            reader->dialect.titles -= sg_cells_filled(&reader->cells) > 0;
        } else if (!is_skipped(reader)) {
            reader->empty_rows_due = reader->width == 1 ? skipped : 0;
            return 1;
        }
    }
    return sg_fail(EFBIG, "%s has more than %d empty rows on end; remove them", reader->path,
                   SG_MAX_EMPTY_ROWS);
}

static int fit_width(struct sg_delimited *reader)
{
    struct sg_cells *cells = &reader->cells;

    if (!reader->width) {
        if (cells->count > SG_MAX_CELLS)
            return sg_fail(EFBIG, "%s has more than %d columns; remove some", reader->path,
                           SG_MAX_CELLS);
        reader->width = cells->count;
    }
    while (cells->count > reader->width && !cells->items[cells->count - 1][0])
        cells->count--;
    /* The first row has made the array long enough. */
    while (cells->count < reader->width && reader->short_rows)
        cells->items[cells->count++] = empty_cell;
    if (cells->count == reader->width)
        return 1;
    return sg_fail(EINVAL,
                   "%s line %zu has %zu cells where the first row has %zu; fix or remove the line",
                   reader->path, reader->line, cells->count, reader->width);
}

int sg_delimited_next(struct sg_delimited *reader, struct sg_row *row)
{
    static char *empty_row[] = {empty_cell};

    if (!reader->row_due) {
        int result =
            reader->arff && !reader->width ? read_arff_header(reader) : read_filled_row(reader);

        if (result > 0)
            result = fit_width(reader);
        if (result <= 0)
            return result;
    }
    reader->row_due = reader->empty_rows_due;
    if (reader->row_due)
        *row = (struct sg_row){empty_row, 1, reader->line - reader->empty_rows_due--};
    else
        *row = (struct sg_row){reader->cells.items, reader->width, reader->line};
    return 1;
}

void sg_delimited_allow_short_rows(struct sg_delimited *reader)
{
    reader->short_rows = true;
}

void sg_delimited_keep_empty_cells(struct sg_delimited *reader)
{
    reader->empty_cells = true;
}

void sg_delimited_expect_numbers(struct sg_delimited *reader, size_t column)
{
    reader->style.point |= reader->dialect.styles[column].point;
    reader->style.comma |= reader->dialect.styles[column].comma;
}

int sg_delimited_number(struct sg_delimited *reader, const char *cell, const char *column,
                        double *out)
{
    enum sg_number_result result = sg_number_parse(cell, &reader->style, out);

    if (result == SG_NUMBER_OK || result == SG_NUMBER_MISSING)
        return 0;
    return sg_fail(EINVAL, "%s line %zu, column '%.60s': '%.60s' %s", reader->path, reader->line,
                   column, cell, sg_number_problem(result));
}

struct sg_number_style *sg_delimited_style(struct sg_delimited *reader)
{
    return &reader->style;
}

char *sg_delimited_checksum(struct sg_delimited *reader)
{
    return sg_lines_checksum(reader->lines);
}

/* The next character that counts in a name, in lower case. A byte that is not UTF-8 stands for
 * itself. */
static ucs4_t next_letter(const char **name)
{
    const uint8_t *bytes = (const uint8_t *)(*name += strspn(*name, " _-"));
    ucs4_t letter;
    int length = u8_strmbtouc(&letter, bytes);

    *name += length < 0 ? 1 : length;
    return length < 0 ? *bytes : uc_tolower(uc_toupper(letter));
}

bool sg_same_name(const char *a, const char *b)
{
    for (ucs4_t letter; (letter = next_letter(&a)) == next_letter(&b);)
        if (!letter)
            return true;
    return false;
}

long sg_row_find(const struct sg_row *header, const char *name)
{
    for (size_t i = 0; i < header->count; i++)
        if (sg_same_name(header->cells[i], name))
            return (long)i;
    return -1;
}
