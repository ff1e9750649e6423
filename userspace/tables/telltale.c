#include "tables/telltale.h"

/* In fewer rows, any of these patterns can be chance. */
#define MIN_ROWS 100

static bool counts_up(const struct sg_dataset *data, size_t column)
{
    for (size_t row = 1; row < data->rows; row++)
        if (sg_dataset_row(data, row)[column] - sg_dataset_row(data, row - 1)[column] != 1)
            return false;
    return true;
}

/* All normal rows have one value, which no attack has. */
static bool spells_the_label(const struct sg_dataset *data, size_t column)
{
    size_t normal = 0, attacks = 0;

    while (normal + 1 < data->rows && data->label[normal] != SG_NORMAL)
        normal++;
    for (size_t row = 0; row < data->rows; row++) {
        bool same = sg_dataset_row(data, row)[column] == sg_dataset_row(data, normal)[column];

        if (same != (data->label[row] == SG_NORMAL))
            return false;
        attacks += !same;
    }
    return attacks;
}

/* Why the column is no feature; NULL if it is one. */
static const char *objection(const struct sg_table *table, size_t column, bool known_layout)
{
    const struct sg_dataset *data = &table->data;
    const json_t *codes = table->schema.columns[column].codes;

    if (data->rows < MIN_ROWS)
        return NULL;
    if (!codes)
        return counts_up(data, column) ? "numbers the rows" : NULL;
    if (json_object_size(codes) > data->rows / 2 || json_object_size(codes) == SG_MAX_CATEGORIES)
        return "text with too many different values";
    return !known_layout && spells_the_label(data, column) ? "gives the label away" : NULL;
}

void sg_drop_telltale_columns(struct sg_table *table, const struct sg_table_options *options,
                              struct sg_plan *plan)
{
    struct sg_schema *schema = &table->schema;
    struct sg_dataset *data = &table->data;
    SG_AUTO(free) size_t *kept = sg_alloc(data->columns, sizeof(*kept));

    schema->count = 0;
    for (size_t i = 0; i < data->columns; i++) {
        const char *reason = objection(table, i, plan->layout->signature);

        if (reason && !sg_list_has(options->keep, schema->columns[i].name)) {
            sg_plan_leave_out(plan, schema->columns[i].name, reason);
            sg_column_cleanup(&schema->columns[i]);
        } else {
            kept[schema->count] = i;
            schema->columns[schema->count++] = schema->columns[i];
        }
    }
    for (size_t row = 0; schema->count < data->columns && row < data->rows; row++)
        for (size_t i = 0; i < schema->count; i++)
            data->x[row * schema->count + i] = sg_dataset_row(data, row)[kept[i]];
    data->columns = schema->count;
}
