#include "tables/labels.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"

static const char normal_words[] = "normal,benign,legitimate,legit,clean";
static const char normal_answers[] = "good,ok,negative,no,false,0";

/*
 * A spreadsheet may write the label 1 as 1.0 or 1,00, and KDD Cup 1999 ends each with a full stop.
 */
static char *plain_label(const char *label)
{
    char *plain = sg_printable(label), *mark = plain + strspn(plain, "-0123456789");

    if (mark > plain && (*mark == '.' || *mark == ',') && !mark[1 + strspn(mark + 1, "0")])
        *mark = 0;
    if (*plain && plain[strlen(plain) - 1] == '.')
        plain[strlen(plain) - 1] = 0;
    return plain;
}

static bool is_normal(const char *label, const struct sg_table_options *options)
{
    SG_AUTO(free) char *named = options->normal ? plain_label(options->normal) : NULL;

    if (named)
        return sg_same_label(label, named);
    return sg_list_has(normal_words, label) ||
           (!options->own_normal && sg_list_has(normal_answers, label));
}

int sg_labels_class(struct sg_schema *schema, const struct sg_table_options *options,
                    const char *label)
{
    SG_AUTO(free) char *name = plain_label(label);

    if (!schema->class_count)
        schema->class_count = 1; /* class 0 waits for its name */

    bool normal = is_normal(name, options);

    /* --normal overrules what a model's classes are called. */
    if (options->normal && !normal && schema->classes[SG_NORMAL] &&
        sg_same_label(name, schema->classes[SG_NORMAL])) {
        SG_AUTO(free) char *taken = name;
        SG_AUTO(free) char *told_apart = sg_format("%s (attack)", taken);

        name = sg_printable(told_apart);
    }
    for (size_t i = 0; !(options->normal && normal) && i < schema->class_count; i++)
        if (schema->classes[i] && sg_same_label(schema->classes[i], name))
            return (int)i;
    if (normal) {
        if (!schema->classes[SG_NORMAL])
            schema->classes[SG_NORMAL] = SG_TAKE(name);
        return SG_NORMAL;
    }
    /* "null" is also a kind of scan. */
    if (!name[strspn(name, "-?")] || (sg_is_missing(name) && strcasecmp(name, "null") != 0))
        return sg_fail(
            EINVAL, "the label is empty; fill it in or remove the row, or name it with --normal");
    if (schema->class_count == SG_MAX_TABLE_CLASSES)
        return sg_fail(EINVAL, "more than %d different labels; name the right column with --label",
                       SG_MAX_TABLE_CLASSES - 1);
    schema->classes[schema->class_count] = SG_TAKE(name);
    return (int)schema->class_count++;
}

static int alphabetically(const void *a, const void *b)
{
    return strcasecmp(*(char *const *)a, *(char *const *)b);
}

/* The class that has most rows. */
static size_t commonest(const struct sg_dataset *data)
{
    size_t counts[SG_MAX_TABLE_CLASSES], best = 0;

    sg_dataset_count(data, counts);
    for (size_t i = 1; i < data->classes; i++)
        if (counts[i] > counts[best])
            best = i;
    return best;
}

static void merge_attacks(struct sg_table *table)
{
    struct sg_dataset *data = &table->data;

    if (!data->kind)
        data->kind = memcpy(sg_alloc(data->rows, sizeof(*data->kind)), data->label,
                            data->rows * sizeof(*data->kind));
    for (size_t row = 0; row < data->rows; row++)
        data->label[row] = data->label[row] != SG_NORMAL;
    sg_schema_merge_attacks(&table->schema);
}

int sg_labels_finish(struct sg_table *table, const struct sg_table_options *options)
{
    struct sg_schema *schema = &table->schema;
    char *before[SG_MAX_TABLE_CLASSES];
    uint32_t moved_to[SG_MAX_TABLE_CLASSES] = {0};

    memcpy(before, schema->classes, sizeof(before));
    if (!schema->classes[SG_NORMAL]) {
        size_t normal = commonest(&table->data);

        if (options->normal)
            return sg_fail(EINVAL, "no row is labelled '%s', and most are '%s'; correct --normal",
                           options->normal, schema->classes[normal]);
        sg_note("taking '%s', the commonest label, for normal traffic; --normal names another",
                schema->classes[normal]);
        schema->classes[SG_NORMAL] = schema->classes[normal];
        schema->classes[normal] = schema->classes[--schema->class_count];
    }
    qsort(schema->classes + 1, schema->class_count - 1, sizeof(char *), alphabetically);
    for (size_t from = 0; from < table->data.classes; from++)
        for (size_t to = 0; to < schema->class_count; to++)
            if (before[from] == schema->classes[to])
                moved_to[from] = to;
    for (size_t row = 0; row < table->data.rows; row++)
        table->data.label[row] = moved_to[table->data.label[row]];
    if (options->binary)
        merge_attacks(table);
    table->data.classes = schema->class_count;
    return 0;
}
