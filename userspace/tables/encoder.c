#include "tables/encoder.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"

/*
 * In the logarithmic encoding: how far a value may lie outside [0, 1], and where a missing one is.
 */
#define LOG_OVERSHOOT 1.0
#define LOG_MISSING (-0.25F)
/* Keeps a manifest small whatever the table. Rarer categories count as unseen. */
#define MAX_STORED_CATEGORIES 4096

struct category {
    const char *name;
    size_t rows;
};

void sg_encoder_cleanup(struct sg_encoder *encoder)
{
    sg_schema_cleanup(&encoder->schema);
    free(encoder->ranges);
    *encoder = (struct sg_encoder){0};
}

static bool is_one_hot(enum sg_encoding encoding)
{
    return encoding == SG_ENCODING_ONE_HOT || encoding == SG_ENCODING_LOG;
}

static size_t category_limit(enum sg_encoding encoding)
{
    return is_one_hot(encoding) ? SG_MAX_ONE_HOT : MAX_STORED_CATEGORIES;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct category *)a)->name, ((const struct category *)b)->name);
}

static int commonest_first(const void *a, const void *b)
{
    const struct category *left = a, *right = b;

    return left->rows == right->rows ? by_name(a, b) : left->rows > right->rows ? -1 : 1;
}

static json_t *fit_categories(const struct sg_dataset *data, size_t column, json_t *codes,
                              size_t limit)
{
    size_t count = json_object_size(codes);
    SG_AUTO(free) struct category *categories = sg_alloc(count, sizeof(*categories));
    json_t *fitted = json_object(), *code;
    const char *name;

    json_object_foreach (codes, name, code)
        categories[json_integer_value(code)].name = name;
    for (size_t row = 0; row < data->rows; row++)
        if (!isnan(sg_dataset_row(data, row)[column]))
            categories[(size_t)sg_dataset_row(data, row)[column]].rows++;
    qsort(categories, count, sizeof(*categories), commonest_first);
    while (count > limit || (count && !categories[count - 1].rows))
        count--;
    qsort(categories, count, sizeof(*categories), by_name);
    for (size_t i = 0; i < count; i++)
        json_object_set_new(fitted, categories[i].name, json_integer((json_int_t)i));
    return fitted;
}

static void fit_ranges(const struct sg_dataset *data, struct sg_range *ranges)
{
    for (size_t i = 0; i < data->columns; i++)
        ranges[i] = (struct sg_range){INFINITY, -INFINITY};
    for (size_t row = 0; row < data->rows; row++) {
        for (size_t i = 0; i < data->columns; i++) {
            double value = sg_dataset_row(data, row)[i];

            ranges[i].min = value < ranges[i].min ? value : ranges[i].min;
            ranges[i].max = value > ranges[i].max ? value : ranges[i].max;
        }
    }
    for (size_t i = 0; i < data->columns; i++)
        if (ranges[i].min > ranges[i].max)
            ranges[i] = (struct sg_range){0};
}

static size_t column_width(const struct sg_encoder *encoder, size_t column)
{
    const json_t *codes = encoder->schema.columns[column].codes;

    return codes && is_one_hot(encoder->encoding) ? json_object_size(codes) ?: 1 : 1;
}

/* Sets what follows from the categories. */
static void complete(struct sg_encoder *encoder)
{
    for (size_t i = 0; i < encoder->schema.count; i++) {
        const json_t *codes = encoder->schema.columns[i].codes;

        if (codes)
            encoder->ranges[i] = (struct sg_range){0, (double)json_object_size(codes) - 1};
        encoder->width += column_width(encoder, i);
    }
}

static void allocate(struct sg_encoder *encoder, enum sg_encoding encoding, size_t columns)
{
    encoder->encoding = encoding;
    encoder->schema.columns = sg_alloc(columns, sizeof(*encoder->schema.columns));
    encoder->schema.count = columns;
    encoder->ranges = sg_alloc(columns, sizeof(*encoder->ranges));
}

struct sg_encoder sg_encoder_fit(const struct sg_dataset *data, const struct sg_schema *schema,
                                 enum sg_encoding encoding)
{
    struct sg_encoder encoder = {0};

    allocate(&encoder, encoding, schema->count);
    sg_schema_copy_classes(&encoder.schema, schema);
    for (size_t i = 0; i < schema->count; i++) {
        struct sg_column *column = &encoder.schema.columns[i];

        column->name = sg_format("%s", schema->columns[i].name);
        if (schema->columns[i].codes)
            column->codes =
                fit_categories(data, i, schema->columns[i].codes, category_limit(encoding));
    }
    fit_ranges(data, encoder.ranges);
    complete(&encoder);
    return encoder;
}

static void recode_column(json_t *from, const json_t *to, size_t column, struct sg_dataset *data)
{
    SG_AUTO(free) float *recoded = sg_alloc(json_object_size(from), sizeof(*recoded));
    const char *name;
    json_t *code;

    json_object_foreach (from, name, code) {
        const json_t *own = json_object_get(to, name);

        recoded[json_integer_value(code)] = own ? (float)json_integer_value(own) : NAN;
    }
    for (size_t row = 0; row < data->rows; row++) {
        float *value = &data->x[row * data->columns + column];

        if (!isnan(*value))
            *value = recoded[(size_t)*value];
    }
}

void sg_encoder_recode(const struct sg_encoder *encoder, const struct sg_schema *schema,
                       struct sg_dataset *data)
{
    for (size_t i = 0; i < schema->count; i++)
        if (schema->columns[i].codes)
            recode_column(schema->columns[i].codes, encoder->schema.columns[i].codes, i, data);
}

static double signed_log(double value)
{
    return value == 0 ? 0 : copysign(log1p(fabs(value)), value);
}

static float bounded(double value, double overshoot)
{
    return (float)(value < -overshoot ? -overshoot : value > 1 + overshoot ? 1 + overshoot : value);
}

/* Writes one raw column of all rows; `out` is its first place in the first encoded row. */
static void encode_column(const struct sg_encoder *encoder, const struct sg_dataset *data,
                          size_t column, float *out)
{
    bool one_hot = encoder->schema.columns[column].codes && is_one_hot(encoder->encoding);
    bool logarithm = encoder->encoding == SG_ENCODING_LOG;
    struct sg_range range = encoder->ranges[column];

    if (logarithm)
        range = (struct sg_range){signed_log(range.min), signed_log(range.max)};

    double scale = range.max > range.min ? 1 / (range.max - range.min) : 1;

    for (size_t row = 0; row < data->rows; row++, out += encoder->width) {
        float value = sg_dataset_row(data, row)[column];

        if (isnan(value))
            *out = logarithm && !one_hot ? LOG_MISSING : 0;
        else if (one_hot)
            out[(size_t)value] = 1;
        else if (logarithm)
            *out = bounded((signed_log(value) - range.min) * scale, LOG_OVERSHOOT);
        else
            *out = bounded((value - range.min) * scale, 0);
    }
}

float *sg_encoder_apply(const struct sg_encoder *encoder, const struct sg_dataset *data)
{
    if (encoder->encoding == SG_ENCODING_RAW)
        return NULL;

    float *encoded = sg_alloc(data->rows * encoder->width, sizeof(*encoded));

    for (size_t i = 0, at = 0; i < data->columns; at += column_width(encoder, i++))
        encode_column(encoder, data, i, encoded + at);
    return encoded;
}

static json_t *column_json(const struct sg_column *column, const struct sg_range *range)
{
    if (!column->codes)
        return json_pack("{ss sf sf}", "name", column->name, "min", range->min, "max", range->max);

    json_t *names = json_array(), *code;
    const char *name;

    json_object_foreach (column->codes, name, code)
        json_array_append_new(names, json_string(name));
    return json_pack("{ss so}", "name", column->name, "categories", names);
}

void sg_encoder_save(const struct sg_encoder *encoder, json_t *object)
{
    json_t *classes = json_array(), *columns = json_array();

    for (size_t i = 0; i < encoder->schema.class_count; i++)
        json_array_append_new(classes, json_string(encoder->schema.classes[i]));
    for (size_t i = 0; i < encoder->schema.count; i++)
        json_array_append_new(columns,
                              column_json(&encoder->schema.columns[i], &encoder->ranges[i]));
    json_object_set_new(object, "classes", classes);
    json_object_set_new(object, "columns", columns);
}

static bool load_column(json_t *object, size_t limit, struct sg_column *column,
                        struct sg_range *range)
{
    json_t *categories = NULL, *category;
    const char *name;
    size_t i;

    if (json_unpack(object, "{ss s?F s?F s?o}", "name", &name, "min", &range->min, "max",
                    &range->max, "categories", &categories) ||
        json_array_size(categories) > limit)
        return false;
    column->name = sg_printable(name);
    column->codes = categories ? json_object() : NULL;
    json_array_foreach (categories, i, category) {
        name = json_string_value(category);
        if (!name || json_object_get(column->codes, name))
            return false;
        json_object_set_new(column->codes, name, json_integer((json_int_t)i));
    }
    return true;
}

int sg_encoder_load(const json_t *object, enum sg_encoding encoding, struct sg_encoder *encoder)
{
    const json_t *classes = json_object_get(object, "classes");
    const json_t *columns = json_object_get(object, "columns");
    struct sg_schema *schema = &encoder->schema;
    bool valid = json_array_size(classes) >= 2 &&
                 json_array_size(classes) <= SG_MAX_TABLE_CLASSES && json_array_size(columns) &&
                 json_array_size(columns) <= SG_MAX_TABLE_COLUMNS;

    allocate(encoder, encoding, valid ? json_array_size(columns) : 0);
    for (size_t i = 0; valid && i < json_array_size(classes); i++) {
        const char *name = json_string_value(json_array_get(classes, i));

        valid = name;
        schema->classes[schema->class_count++] = sg_printable(name ?: "");
    }
    for (size_t i = 0; valid && i < schema->count; i++)
        valid = load_column(json_array_get(columns, i), category_limit(encoding),
                            &schema->columns[i], &encoder->ranges[i]);
    if (!valid)
        return sg_fail(EINVAL, "its list of classes or columns is damaged; train it again");
    complete(encoder);
    return 0;
}
