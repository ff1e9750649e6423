#include "tables/table.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "tables/labels.h"
#include "tables/plan.h"
#include "tables/rows.h"
#include "tables/telltale.h"

/* Values in a batch of sg_table_stream(): they stay in the processor's cache. */
#define BATCH_VALUES (1 << 17)
/* Larger values are cut to this, so that differences and XGBoost's bin edges stay finite. */
#define LARGEST_VALUE 1e30

struct reading {
    const char *path;
    const struct sg_table_options *options;
    struct sg_rows *rows;
    struct sg_plan plan;
    struct sg_table table;
    const struct sg_column *columns; /* the model's, or the table's own */
    size_t capacity;                 /* rows */
    json_t *labels, *kinds, *groups; /* a label's class; codes */
    bool met_unseen;
};

void sg_table_cleanup(struct sg_table *table)
{
    sg_dataset_cleanup(&table->data);
    sg_schema_cleanup(&table->schema);
    free(table->checksum);
    json_decref(table->left_out);
    *table = (struct sg_table){0};
}

static void reading_cleanup(struct reading *reading)
{
    sg_rows_cleanup(&reading->rows);
    sg_plan_cleanup(&reading->plan);
    sg_table_cleanup(&reading->table);
    json_decref(reading->labels);
    json_decref(reading->kinds);
    json_decref(reading->groups);
}

static const char *feature_cell(const struct sg_source *source, const struct sg_row *row,
                                char room[SG_MAX_NAME_BYTES])
{
    return source->fix ? source->fix(row->cells[source->cell], room) : row->cells[source->cell];
}

/* "12 ms" */
static bool has_unit(const char *cell)
{
    size_t digits = strspn(cell, "0123456789.,-");
    const char *unit = cell + digits + (cell[digits] == ' ');

    return digits && unit > cell + digits && !strpbrk(unit, " 0123456789");
}

/* Numbers with units, or a few words among numbers, are faults and do not make categories. */
static bool holds_categories(struct reading *reading, const struct sg_source *source)
{
    size_t words = 0, numbers = 0;
    char room[SG_MAX_NAME_BYTES];
    double value;

    for (size_t i = 0; i < reading->rows->sampled; i++) {
        const char *cell = feature_cell(source, &reading->rows->sample[i], room);
        enum sg_number_result result = sg_cell_number(cell, &(struct sg_number_style){0}, &value);

        if (result != SG_NUMBER_MISSING)
            ++*(result == SG_NUMBER_TEXT && !has_unit(cell) ? &words : &numbers);
    }
    return words > numbers;
}

static void make_columns(struct reading *reading)
{
    struct sg_schema *schema = &reading->table.schema;

    schema->count = reading->plan.count;
    schema->columns = sg_alloc(schema->count, sizeof(*schema->columns));
    for (size_t i = 0; i < schema->count; i++) {
        const struct sg_source *source = &reading->plan.features[i];
        const char *name = reading->rows->header.cells[source->cell];

        schema->columns[i].name = sg_format("%s", name);
        if (sg_list_has(reading->options->categorical, name) || holds_categories(reading, source))
            schema->columns[i].codes = json_object();
    }
}

static int start(struct reading *reading, bool labelled)
{
    const struct sg_schema *known = reading->options->known;
    int result = sg_rows_open(reading->path, SG_MAX_TABLE_BYTES, labelled, &reading->rows);

    if (result)
        return result;
    result = sg_plan_make(&reading->rows->header, reading->options, labelled, &reading->plan);
    if (result)
        return sg_fail_in(result, "%s", reading->path);
    if (known)
        sg_schema_copy_classes(&reading->table.schema, known);
    else
        make_columns(reading);
    reading->columns = known ? known->columns : reading->table.schema.columns;
    for (size_t i = 0; i < reading->plan.count; i++)
        if (!reading->columns[i].codes)
            sg_delimited_expect_numbers(reading->rows->reader, reading->plan.features[i].cell);
    reading->table.data.columns = reading->plan.count;
    reading->labels = json_object();
    reading->kinds = json_object();
    reading->groups = json_object();
    return 0;
}

static float category_of(struct reading *reading, const struct sg_row *row, size_t column,
                         const char *cell)
{
    json_t *codes = reading->columns[column].codes;
    long code = sg_code_find(codes, cell);

    if (code >= 0)
        return (float)code;

    bool missing = sg_is_missing(cell);

    cell = missing ? SG_NO_VALUE : cell;
    code = reading->options->known ? sg_code_find(codes, cell) : sg_code_add(codes, cell);
    if (code < 0 && !missing && reading->options->known && !reading->met_unseen) {
        reading->met_unseen = true;
        sg_note("%s line %zu, column '%.60s': training did not see '%.60s'; such values count as "
                "missing",
                reading->path, row->line, reading->columns[column].name, cell);
    }
    return code < 0 ? NAN : (float)code;
}

static int bad_cell(struct reading *reading, const struct sg_row *row, size_t column,
                    enum sg_number_result result)
{
    bool could_be_category = result == SG_NUMBER_TEXT && !reading->options->known;

    return sg_fail(EINVAL, "%s line %zu, column '%.60s': '%.60s' %s%s", reading->path, row->line,
                   reading->columns[column].name, row->cells[reading->plan.features[column].cell],
                   sg_number_problem(result),
                   could_be_category ? ", or name the column with --categorical" : "");
}

static int read_features(struct reading *reading, const struct sg_row *row, float *out)
{
    struct sg_number_style *style = sg_delimited_style(reading->rows->reader);
    char room[SG_MAX_NAME_BYTES];
    double value;

    for (size_t i = 0; i < reading->plan.count; i++) {
        const char *cell = feature_cell(&reading->plan.features[i], row, room);

        if (reading->columns[i].codes) {
            out[i] = category_of(reading, row, i, cell);
            continue;
        }
        if (cell[0] >= '0' && cell[0] <= '9' && !cell[1]) { /* most cells of most flow tables */
            out[i] = (float)(cell[0] - '0');
            continue;
        }
        enum sg_number_result result = sg_cell_number(cell, style, &value);

        if (result != SG_NUMBER_OK && result != SG_NUMBER_MISSING)
            return bad_cell(reading, row, i, result);
        if (fabs(value) <= LARGEST_VALUE)
            out[i] = (float)value;
        else
            out[i] = isfinite(value) ? (float)copysign(LARGEST_VALUE, value) : NAN;
    }
    return 0;
}

/* The row's class, or a negative errno. Each pair of label and detail is worked out once. */
static int class_of(struct reading *reading, const struct sg_row *row)
{
    const struct sg_plan *plan = &reading->plan;
    const char *label = row->cells[plan->label];
    const char *detail = plan->detail < 0 ? "" : row->cells[plan->detail];
    SG_AUTO(free) char *key = sg_format("%s\n%s", label, detail);
    const json_t *seen = json_object_get(reading->labels, key);
    char room[SG_MAX_NAME_BYTES];

    if (seen)
        return (int)json_integer_value(seen);
    if (plan->layout_label && plan->layout->class_of)
        label = plan->layout->class_of(label, detail, room);

    int class = sg_labels_class(&reading->table.schema, reading->options, label);

    if (class < 0)
        return sg_fail_in(class, "%s line %zu, column '%s'", reading->path, row->line,
                          reading->rows->header.cells[plan->label]);
    if (json_object_size(reading->labels) < SG_MAX_CATEGORIES)
        json_object_set_new_nocheck(reading->labels, key, json_integer(class));
    return class;
}

static int read_labels(struct reading *reading, const struct sg_row *row)
{
    const struct sg_plan *plan = &reading->plan;
    struct sg_dataset *data = &reading->table.data;
    int class = class_of(reading, row);
    long kind = data->kind ? sg_code_add(reading->kinds, row->cells[plan->kind]) : 0;
    long group = data->group ? sg_code_add(reading->groups, row->cells[plan->group]) : 0;

    if (class < 0)
        return class;
    if (kind < 0 || group < 0)
        return sg_fail(EFBIG, "%s has more than %d groups or kinds; use a coarser column",
                       reading->path, SG_MAX_CATEGORIES);
    data->label[data->rows] = class;
    if (data->kind)
        data->kind[data->rows] = kind;
    if (data->group)
        data->group[data->rows] = group;
    return 0;
}

static void make_room(struct reading *reading)
{
    struct sg_dataset *data = &reading->table.data;
    const long cells[] = {reading->plan.label, reading->plan.kind, reading->plan.group};
    uint32_t **arrays[] = {&data->label, &data->kind, &data->group};

    for (size_t i = 0; i < SG_COUNT(arrays); i++)
        if (cells[i] >= 0)
            *arrays[i] =
                sg_grow(*arrays[i], &(size_t){reading->capacity}, data->rows + 1, sizeof(uint32_t));
    data->x = sg_grow(data->x, &reading->capacity, data->rows + 1,
                      (data->columns ?: 1) * sizeof(*data->x));
}

/* Adds rows until there are `limit`: 1 then, 0 at the table's end, or a negative errno. */
static int read_rows(struct reading *reading, size_t limit)
{
    struct sg_dataset *data = &reading->table.data;
    struct sg_row row;

    for (; data->rows < limit; data->rows++) {
        int result = sg_rows_next(reading->rows, &row);

        if (result <= 0)
            return result;
        if (data->rows == reading->capacity)
            make_room(reading);
        result = read_features(reading, &row, data->x + data->rows * data->columns);
        if (!result && data->label)
            result = read_labels(reading, &row);
        if (result)
            return result;
    }
    return 1;
}

static int settle_schema(struct reading *reading)
{
    int result = sg_labels_finish(&reading->table, reading->options);

    if (result)
        return result;
    sg_drop_telltale_columns(&reading->table, reading->options, &reading->plan);
    if (!reading->table.data.columns)
        return sg_fail(EINVAL, "no column is left to learn from; check the separator, or name "
                               "columns with --keep");
    return 0;
}

int sg_table_read(const char *path, const struct sg_table_options *options, struct sg_table *out)
{
    SG_AUTO(reading) struct reading reading = {.path = path, .options = options};
    struct sg_table *table = &reading.table;
    int result = start(&reading, true)
                     ?: read_rows(&reading, SG_MAX_TABLE_VALUES / (table->data.columns + 1));

    if (result > 0)
        return sg_fail(EFBIG, "%s has more than %llu values; use part of it", path,
                       SG_MAX_TABLE_VALUES);
    if (result)
        return result;
    table->data.classes = table->schema.class_count;
    result = options->known ? 0 : settle_schema(&reading);
    if (result)
        return sg_fail_in(result, "%s", path);
    table->layout = reading.plan.layout->name;
    table->checksum = sg_delimited_checksum(reading.rows->reader);
    table->left_out = SG_TAKE(reading.plan.left_out);
    *out = *table;
    *table = (struct sg_table){0};
    return 0;
}

int sg_table_stream(const char *path, const struct sg_schema *known, sg_batch_handler *handle,
                    void *context)
{
    struct sg_table_options options = {.known = known};
    SG_AUTO(reading) struct reading reading = {.path = path, .options = &options};
    int result = start(&reading, false), more = 1;

    while (!result && more) {
        reading.table.data.rows = 0;
        more = read_rows(&reading, BATCH_VALUES / known->count);
        result = more < 0 ? more : handle(context, &reading.table.data);
    }
    return result;
}
