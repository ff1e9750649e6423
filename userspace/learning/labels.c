#include "learning/labels.h"

#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <string.h>

#include "base/error.h"
#include "capture/filter.h"
#include "config/values.h"
#include "text/delimited.h"

/* Some hundred thousand captures. */
#define MAX_LIST_BYTES (16 << 20)

enum column {
    FILE_NAME,
    CLASS,
    FILTER,
    KIND,
    GROUP,
    COLUMNS
};

void sg_labels_cleanup(struct sg_labels *labels)
{
    for (struct sg_label *label = labels->items; label && label < labels->items + labels->count;
         label++) {
        free(label->path);
        free(label->name);
        free(label->filter);
        free(label->kind);
        free(label->group);
    }
    free(labels->items);
}

static int find_class(struct sg_labels *labels, const char *text)
{
    SG_AUTO(free) char *name = sg_format("%s", text);

    for (char *c = name; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    if (!labels->class_count)
        snprintf(labels->classes[labels->class_count++], SG_CLASS_NAME_SIZE, "benign");
    if (!strcmp(name, "normal"))
        return SG_BENIGN;
    for (unsigned i = 0; i < labels->class_count; i++)
        if (!strcmp(labels->classes[i], name))
            return (int)i;
    if (!sg_class_name_valid(name) || !strcmp(name, SG_SITE_CLASS))
        return sg_fail(EINVAL,
                       "'%.40s' cannot name a class; use up to %d letters, digits, '-' "
                       "and '_', other than '" SG_SITE_CLASS "'",
                       text, SG_CLASS_NAME_SIZE - 1);
    /* One is left for `learn`. */
    if (labels->class_count == SG_MAX_CLASSES - 1)
        return sg_fail(E2BIG, "more than %d classes; join some", SG_MAX_CLASSES - 1);
    snprintf(labels->classes[labels->class_count], SG_CLASS_NAME_SIZE, "%s", name);
    return (int)labels->class_count++;
}

int sg_labels_add(struct sg_labels *labels, const struct sg_label *label, const char *class)
{
    SG_AUTO(sg_filter) struct sg_filter *filter = NULL;
    int index = find_class(labels, class);
    int result = index < 0 ? index : sg_filter_new(label->filter, &filter);

    if (result)
        return result;
    if (strcmp(label->path, "-") != 0 && access(label->path, R_OK))
        return sg_fail(errno, "cannot read %s: %m; check the path and its permissions",
                       label->path);
    labels->items = sg_grow(labels->items, &labels->capacity, labels->count + 1, sizeof(*label));
    labels->items[labels->count++] = (struct sg_label){
        .path = sg_format("%s", label->path),
        .name = sg_format("%s", label->name),
        .filter = sg_format("%s", label->filter),
        .kind = sg_format("%s", *label->kind ? label->kind : labels->classes[index]),
        .group = sg_format("%s", *label->group ? label->group : label->name),
        .class = (unsigned)index,
    };
    return 0;
}

static int read_row(const char *folder, const struct sg_row *row, const long columns[COLUMNS],
                    struct sg_labels *labels)
{
    char *cells[COLUMNS];

    for (int i = 0; i < COLUMNS; i++)
        cells[i] = columns[i] < 0 ? "" : row->cells[columns[i]];
    if (!*cells[FILE_NAME] || !*cells[CLASS])
        return sg_fail(EINVAL, "a row needs a file and a class");

    SG_AUTO(free)
    char *path = *cells[FILE_NAME] == '/' ? sg_format("%s", cells[FILE_NAME])
                                          : sg_format("%s/%s", folder, cells[FILE_NAME]);
    struct sg_label label = {path, cells[FILE_NAME], cells[FILTER], cells[KIND], cells[GROUP], 0};

    return sg_labels_add(labels, &label, cells[CLASS]);
}

static int read_list(const char *path, struct sg_labels *labels)
{
    static const char *const names[COLUMNS] = {"file", "class", "filter", "kind", "group"};
    SG_AUTO(sg_delimited) struct sg_delimited *reader = NULL;
    SG_AUTO(free) char *copy = sg_format("%s", path);
    const char *folder = dirname(copy);
    size_t before = labels->count;
    long columns[COLUMNS];
    struct sg_row row;
    int result = sg_delimited_open(path, MAX_LIST_BYTES, false, &reader);

    if (result)
        return result;
    sg_delimited_allow_short_rows(reader);
    result = sg_delimited_next(reader, &row);
    if (result < 0)
        return result;
    for (int i = 0; i < COLUMNS; i++)
        columns[i] = result ? sg_row_find(&row, names[i]) : -1;
    if (columns[FILE_NAME] < 0 || columns[CLASS] < 0)
        return sg_fail(EINVAL,
                       "%s has no columns 'file' and 'class'; give it the header line "
                       "file, class, filter, kind, group",
                       path);
    /* Without its filter, every flow of a capture would be taken for the attack. */
    for (size_t i = 0; columns[FILTER] < 0 && i < row.count; i++)
        if (strcasestr(row.cells[i], names[FILTER]) ||
            sg_name_distance(row.cells[i], names[FILTER]) == 1)
            return sg_fail(EINVAL, "%s has a column '%.40s', but none named 'filter'; rename it",
                           path, row.cells[i]);
    while ((result = sg_delimited_next(reader, &row)) > 0) {
        result = read_row(folder, &row, columns, labels);
        if (result)
            return sg_fail_in(result, "%s, line %zu", path, row.line);
    }
    if (!result && labels->count == before)
        return sg_fail(EINVAL, "%s lists no captures; add a row for each", path);
    return result;
}

int sg_labels_read(char *const *paths, size_t count, struct sg_labels *labels)
{
    int result = 0;

    for (size_t i = 0; i < count && !result; i++)
        result = read_list(paths[i], labels);
    return result;
}
