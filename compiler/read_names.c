#include "compiler/read_names.h"

#include <errno.h>

#include "base/error.h"
#include "compiler/read_trees.h"

/* Names are looked up one by one, and each becomes a line of C. */
#define MAX_CATEGORY_NAMES 65536
#define MAX_CATEGORY_BYTES (MAX_CATEGORY_NAMES * 64)

int sg_read_feature_names(const struct sg_value *learner, struct sg_ensemble *ensemble)
{
    const struct sg_value *names;
    uint32_t count = 0;

    if (!sg_value_has(learner, "feature_names"))
        return 0;
    int result = sg_value_find_array(learner, "feature_names", &names);

    if (result || !names->count)
        return result;
    ensemble->feature_names = sg_alloc(ensemble->feature_count, sizeof(char *));
    SG_EACH_ITEM (name, names)
        if (name->kind == SG_VALUE_STRING && count < ensemble->feature_count)
            ensemble->feature_names[count++] = sg_format("%.*s", (int)name->count, name->data);
    if (count != ensemble->feature_count || count != names->count)
        return sg_fail(EINVAL, "'feature_names' is not one name a feature");
    return 0;
}

/* The numbers at `key` and their count; NULL if there are none, or more than `limit`. */
static double *optional_numbers(const struct sg_value *object, const char *key, uint32_t limit,
                                uint32_t *count)
{
    const struct sg_value *array;
    double *numbers = NULL;

    if (sg_value_find_array(object, key, &array) || !array->count || array->count > limit ||
        sg_value_numbers(array, &numbers))
        return NULL;
    *count = array->count;
    return numbers;
}

static bool offsets_fit(const double *offsets, uint32_t count, uint32_t size)
{
    for (uint32_t i = 0; i < count; i++)
        if (!sg_is_index(offsets[i], size + 1) || (i && offsets[i] < offsets[i - 1]))
            return false;
    return offsets[count - 1] == size;
}

static char *to_text(const double *bytes, size_t size)
{
    char *text = sg_alloc(size + 1, 1);

    for (size_t i = 0; i < size; i++)
        text[i] = sg_is_index(bytes[i] + 128, 128 + 256) ? (char)(int)bytes[i] : '?';
    return text;
}

/* Categories are either whole numbers, or strings: bytes on end, with where each starts. */
static struct sg_categories read_categories(const struct sg_value *source, uint32_t room)
{
    bool strings = sg_value_has(source, "offsets");
    uint32_t size = 0, bounds = 0;
    SG_AUTO(free)
    double *values = optional_numbers(source, "values", strings ? MAX_CATEGORY_BYTES : room, &size);
    SG_AUTO(free) double *offsets = optional_numbers(source, "offsets", room + 1, &bounds);

    if (!values || (strings && (!offsets || !offsets_fit(offsets, bounds, size))))
        return (struct sg_categories){0};
    uint32_t count = strings ? bounds - 1 : size;
    char **names = sg_alloc(count, sizeof(*names));

    for (uint32_t i = 0; i < count; i++)
        names[i] = strings
                       ? to_text(values + (size_t)offsets[i], (size_t)(offsets[i + 1] - offsets[i]))
                       : sg_format("%.0f", values[i]);
    return (struct sg_categories){names, count};
}

void sg_read_category_names(const struct sg_value *model, struct sg_ensemble *ensemble)
{
    const struct sg_value *features;
    uint32_t feature = 0, room = MAX_CATEGORY_NAMES;

    if (sg_value_find_array(model, "cats.enc", &features) ||
        features->count != ensemble->feature_count)
        return;
    ensemble->categories = sg_alloc(ensemble->feature_count, sizeof(*ensemble->categories));
    SG_EACH_ITEM (source, features) {
        ensemble->categories[feature] = read_categories(source, room);
        room -= ensemble->categories[feature++].count;
    }
}
