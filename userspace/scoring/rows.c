#include "scoring/rows.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "text/delimited.h"

/* Where each feature is in the file, and what the file calls it. */
struct columns {
    size_t *places;
    char **names;
    struct sg_categories *words; /* the categories that cells may name; borrowed from the model */
    uint32_t count;
};

static void columns_cleanup(struct columns *columns)
{
    for (uint32_t i = 0; i < columns->count; i++)
        free(columns->names[i]);
    free(columns->names);
    free(columns->places);
    free(columns->words);
}

void sg_rows_cleanup(struct sg_rows *rows)
{
    free(rows->values);
    *rows = (struct sg_rows){0};
}

/* Two features' names may differ in case alone, so an exact match goes first. */
static long find_name(const struct sg_row *header, const char *name)
{
    for (size_t i = 0; i < header->count; i++)
        if (!strcmp(header->cells[i], name))
            return (long)i;
    return sg_row_find(header, name);
}

/* Gives the first feature that has no column of its own, or the count if all have. */
static uint32_t place_by_name(const struct sg_row *header, char *const *names,
                              struct columns *columns)
{
    SG_AUTO(free) bool *taken = sg_alloc(header->count, sizeof(*taken));

    for (uint32_t i = 0; i < columns->count; i++) {
        long place = find_name(header, names[i]);

        if (place < 0 || taken[place])
            return i;
        taken[place] = true;
        columns->places[i] = place;
    }
    return columns->count;
}

/* Whether `count` cells are numbers, other than the 0, 1, 2 that pandas gives unnamed columns. */
static bool is_data(char *const *cells, size_t count)
{
    struct sg_number_style style = {0};
    bool from_zero = true, from_one = true;

    for (size_t i = 0; i < count; i++) {
        double number = NAN;

        if (sg_number_parse(cells[i], &style, &number) == SG_NUMBER_TEXT)
            return false;
        from_zero &= number == (double)i;
        from_one &= number == (double)i + 1;
    }
    return !from_zero && !from_one;
}

static int place_in_order(const char *path, const struct sg_row *header, struct columns *columns)
{
    /* pandas and R save the rows' labels first, in a column with no name. */
    size_t first = header->count > columns->count && !*header->cells[0], end = header->count;

    while (end > first + columns->count && !*header->cells[end - 1])
        end--;
    if (end - first != columns->count)
        return sg_fail(EINVAL,
                       "%s has %zu columns and the model has %u features; keep only the "
                       "features, in order",
                       path, end - first, columns->count);
    if (is_data(header->cells + first, columns->count))
        return sg_fail(EINVAL, "%s starts with values; add a header line above them", path);
    for (uint32_t i = 0; i < columns->count; i++)
        columns->places[i] = first + i;
    return 0;
}

/* Under a header that has some of the model's names elsewhere, the order cannot be trusted. */
static bool has_misplaced_name(const struct sg_row *header, char *const *names,
                               const struct columns *columns)
{
    for (uint32_t i = 0; i < columns->count; i++)
        if (!sg_same_name(header->cells[columns->places[i]], names[i]) &&
            sg_row_find(header, names[i]) >= 0)
            return true;
    return false;
}

static int place_columns(const char *path, const struct sg_row *header, char *const *names,
                         struct columns *columns)
{
    if (!names)
        return place_in_order(path, header, columns);
    uint32_t absent = place_by_name(header, names, columns);

    if (absent == columns->count)
        return 0;
    int result = place_in_order(path, header, columns);

    if (result ? absent > 0 : has_misplaced_name(header, names, columns))
        return sg_fail(EINVAL,
                       "%s has no column '%.60s'; give it a column for each of the "
                       "model's features",
                       path, names[absent]);
    return result;
}

/* A cell that is a number is always a code, so only categories that are all words can be named. */
static struct sg_categories words_among(struct sg_categories categories, const char *column)
{
    struct sg_number_style style = {0};
    bool numbers = false, as_codes = true;

    for (uint32_t code = 0; code < categories.count; code++) {
        double number = NAN;

        numbers |= sg_number_parse(categories.names[code], &style, &number) == SG_NUMBER_OK;
        as_codes &= number == code;
    }
    if (numbers && !as_codes)
        sg_note("column '%.60s' is read as codes: 0 stands for its first category, '%.60s'", column,
                categories.names[0]);
    return numbers ? (struct sg_categories){0} : categories;
}

static int read_header(struct sg_delimited *reader, const char *path,
                       const struct sg_ensemble *ensemble, struct columns *columns)
{
    struct sg_row header;
    int result = sg_delimited_next(reader, &header);

    if (result <= 0)
        return result ?: sg_fail(EINVAL, "%s is empty; give it a header line and rows", path);
    columns->count = ensemble->feature_count;
    columns->places = sg_alloc(columns->count, sizeof(*columns->places));
    columns->names = sg_alloc(columns->count, sizeof(*columns->names));
    columns->words = sg_alloc(columns->count, sizeof(*columns->words));
    result = place_columns(path, &header, ensemble->feature_names, columns);
    for (uint32_t i = 0; !result && i < columns->count; i++) {
        columns->names[i] = sg_format("%s", header.cells[columns->places[i]]);
        if (ensemble->categories)
            columns->words[i] = words_among(ensemble->categories[i], columns->names[i]);
        if (!columns->words[i].count)
            sg_delimited_expect_numbers(reader, columns->places[i]);
    }
    return result;
}

static bool find_code(struct sg_categories words, const char *cell, double *out)
{
    for (uint32_t code = 0; *cell && code < words.count; code++) {
        if (!strcmp(words.names[code], cell)) {
            *out = code;
            return true;
        }
    }
    return false;
}

static int add_row(struct sg_delimited *reader, const struct sg_row *row,
                   const struct columns *columns, struct sg_rows *rows)
{
    float *values = rows->values + rows->count++ * columns->count;
    bool empty = true;

    for (uint32_t i = 0; i < columns->count; i++) {
        const char *cell = row->cells[columns->places[i]];
        double number;
        int result = find_code(columns->words[i], cell, &number)
                         ? 0
                         : sg_delimited_number(reader, cell, columns->names[i], &number);

        if (result)
            return result;
        values[i] = (float)number;
        empty &= isnan(number) != 0;
    }
    rows->empty += empty;
    return 0;
}

int sg_rows_read(const char *path, const struct sg_ensemble *ensemble, struct sg_rows *out)
{
    SG_AUTO(sg_delimited) struct sg_delimited *reader = NULL;
    SG_AUTO(columns) struct columns columns = {0};
    SG_AUTO(sg_rows) struct sg_rows rows = {0};
    struct sg_row row;
    size_t capacity = 0;
    int result = sg_delimited_open(path, SG_ROWS_MAX_BYTES, false, &reader);

    if (result)
        return result;
    sg_delimited_keep_empty_cells(reader);
    result = read_header(reader, path, ensemble, &columns);
    while (!result && (result = sg_delimited_next(reader, &row)) > 0) {
        size_t needed = (rows.count + 1) * columns.count;

        if (needed > SG_ROWS_MAX_VALUES)
            return sg_fail(EFBIG, "%s has more values than the limit of %u; split it", path,
                           SG_ROWS_MAX_VALUES);
        rows.values = sg_grow(rows.values, &capacity, needed, sizeof(*rows.values));
        result = add_row(reader, &row, &columns, &rows);
    }
    if (!result)
        *out = (struct sg_rows){SG_TAKE(rows.values), rows.count, rows.empty};
    return result;
}
