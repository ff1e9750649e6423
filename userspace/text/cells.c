#include "text/cells.h"

#include <stdint.h>
#include <string.h>

#include "base/memory.h"

/* Enough rows to outvote a title, and few enough to compare each with each. */
#define SAMPLE_ROWS 200
#define NO_BREAK_SPACE "\xc2\xa0"

void sg_cells_cleanup(struct sg_cells *cells)
{
    csv_free(&cells->parser);
    free(cells->items);
    free(cells->text);
}

static int is_plain_space(unsigned char c)
{
    return c == ' ';
}

void sg_cells_start(struct sg_cells *cells, char separator)
{
    cells->separator = separator;
    csv_init(&cells->parser, 0);
    csv_set_delim(&cells->parser, separator);
    csv_set_space_func(&cells->parser, is_plain_space);
    csv_set_blk_size(&cells->parser, 1 << 16);
}

static inline void add_trimmed(struct sg_cells *cells, char *start, char *end)
{
    while (start < end && (signed char)*start <= ' ') {
        if (*start < 0 && (end - start < 2 || memcmp(start, NO_BREAK_SPACE, 2) != 0))
            break;
        start += *start < 0 ? 2 : 1;
    }
    while (start < end && (signed char)end[-1] <= ' ') {
        if (end[-1] < 0 && (end - start < 2 || memcmp(end - 2, NO_BREAK_SPACE, 2) != 0))
            break;
        end -= end[-1] < 0 ? 2 : 1;
    }
    *end = 0;
    if (cells->count == cells->capacity)
        cells->items = sg_grow(cells->items, &cells->capacity, cells->count + 1, sizeof(char *));
    cells->items[cells->count++] = start;
}

void sg_cells_append(struct sg_cells *cells, const char *text, size_t length)
{
    cells->text = sg_grow(cells->text, &cells->text_capacity, cells->text_size + length + 1, 1);
    if (length)
        memcpy(cells->text + cells->text_size, text, length);
    cells->text_size += length;
    cells->text[cells->text_size++] = 0;
}

void sg_cells_finish(struct sg_cells *cells)
{
    cells->count = 0;
    for (size_t at = 0; at < cells->text_size;) {
        char *cell = cells->text + at;
        size_t length = strlen(cell);

        add_trimmed(cells, cell, cell + length);
        at += length + 1;
    }
    cells->text_size = cells->open_bytes = 0;
}

static void on_cell(void *text, size_t length, void *cells)
{
    sg_cells_append(cells, text, length);
}

static void on_row_end(int terminator, void *cells)
{
    (void)terminator;
    sg_cells_finish(cells);
}

bool sg_cells_split(struct sg_cells *cells, char *line, size_t length)
{
    cells->count = 0;
    if (cells->open_bytes || memchr(line, CSV_QUOTE, length)) {
        cells->open_bytes += length + 1;
        csv_parse(&cells->parser, line, length, on_cell, on_row_end, cells);
        csv_parse(&cells->parser, "\n", 1, on_cell, on_row_end, cells);
        return !cells->open_bytes;
    }
    /* Without quotes nothing has to be copied, which is several times faster. */
    const char separator = cells->separator;
    char *start = line, *end = line + length;

    for (char *at = line; at < end; at++) {
        if (*at == separator) {
            add_trimmed(cells, start, at);
            start = at + 1;
        }
    }
    add_trimmed(cells, start, end);
    return true;
}

size_t sg_cells_filled(const struct sg_cells *cells)
{
    size_t filled = 0;

    for (size_t i = 0; i < cells->count; i++)
        filled += cells->items[i][0] != 0;
    return filled;
}

struct sample_row {
    size_t width;
    bool comment;
    uint64_t words, numbers; /* which of its first cells are such */
};

/* A header has words above numbers. Comments and rows of another width before it are titles. */
static void find_header(const struct sample_row *sample, size_t rows, struct sg_dialect *dialect)
{
    size_t at = 0;

    while (at < rows && (sample[at].comment || sample[at].width != dialect->width))
        at++;
    dialect->clear_header = at + 1 < rows && !sample[at].numbers &&
                            __builtin_popcountll(sample[at].words & sample[at + 1].numbers) >= 2;
    dialect->titles = dialect->clear_header ? at : 0;
}

/* Also notes each cell's style for its column. */
static struct sample_row examine(const struct sg_cells *cells, struct sg_dialect *dialect)
{
    struct sample_row row = {.width = cells->count, .comment = cells->items[0][0] == '#'};
    double number;

    for (size_t i = 0; i < cells->count && i < SG_MAX_CELLS; i++) {
        enum sg_number_result result =
            sg_number_parse(cells->items[i], &dialect->styles[i], &number);

        if (i < 64 && result != SG_NUMBER_MISSING)
            *(result == SG_NUMBER_TEXT ? &row.words : &row.numbers) |= 1ULL << i;
    }
    return row;
}

/* Fills in the rest of the dialect, and gives the number of rows that have its width. */
static size_t try_dialect(const char *text, size_t size, struct sg_dialect *dialect)
{
    SG_AUTO(free) char *copy = sg_format("%.*s", (int)size, text);
    SG_AUTO(sg_cells) struct sg_cells cells = {0};
    struct sample_row sample[SAMPLE_ROWS];
    size_t rows = 0, best = 0;
    char *rest = copy, *line;

    sg_cells_start(&cells, dialect->separator);
    while (rows < SAMPLE_ROWS && (line = strsep(&rest, "\r\n"))) {
        size_t filled = sg_cells_split(&cells, line, strlen(line)) ? sg_cells_filled(&cells) : 0;

        if (filled)
            sample[rows++] = examine(&cells, dialect);
        if (filled > dialect->filled)
            dialect->filled = filled;
    }
    for (size_t i = 0; i < rows; i++) {
        size_t alike = 0;

        for (size_t j = 0; j < rows; j++)
            alike += sample[j].width == sample[i].width;
        if (alike > best || (alike == best && sample[i].width > dialect->width)) {
            best = alike;
            dialect->width = sample[i].width;
        }
    }
    find_header(sample, rows, dialect);
    return best;
}

struct sg_dialect sg_dialect_find(const char *text, size_t size)
{
    struct sg_dialect best = {0};
    size_t best_rows = 0;

    /* The comma comes last. It may be the decimal mark of every row, so it must win clearly. */
    for (const char *separator = "\t;|,"; *separator; separator++) {
        struct sg_dialect dialect = {.separator = *separator};
        size_t rows = try_dialect(text, size, &dialect);
        bool likelier = best.separator == '|' || dialect.clear_header > best.clear_header;

        if (best.width <= 1 ||
            (dialect.width > 1 && rows > best_rows + (likelier ? 0 : best_rows / 2))) {
            best = dialect;
            best_rows = rows;
        }
    }
    return best;
}
