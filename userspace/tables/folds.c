/* Splits that keep duplicates, or rows of one origin, on one side. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "tables/dataset.h"

/* Rows that stay together: a run of the sorted members. */
struct unit {
    uint64_t key;
    uint32_t first, count;
};

struct member {
    uint64_t key;
    uint32_t row;
};

static uint64_t mix(uint64_t value)
{
    return sg_random_next(&(struct sg_random){value});
}

/* Equal for rows that stay together, and otherwise in an order that the seed decides. */
static uint64_t row_key(const struct sg_dataset *data, size_t row, uint64_t seed)
{
    uint64_t key = mix(seed);

    if (data->group)
        return mix(key + data->group[row]);
    for (size_t column = 0; column < data->columns; column++) {
        float value = sg_dataset_row(data, row)[column] + 0.0F; /* -0 becomes 0 */
        uint32_t bits;

        memcpy(&bits, &value, sizeof(bits));
        key = mix(key + (isnan(value) ? UINT32_MAX : bits));
    }
    return key;
}

static int by_key(const void *a, const void *b)
{
    uint64_t left = ((const struct member *)a)->key, right = ((const struct member *)b)->key;

    return (left > right) - (left < right);
}

static int largest_first(const void *a, const void *b)
{
    const struct unit *left = a, *right = b;

    if (left->count != right->count)
        return left->count > right->count ? -1 : 1;
    return (left->key > right->key) - (left->key < right->key);
}

static size_t find_units(const struct member *members, size_t count, struct unit *units)
{
    size_t found = 0;

    for (size_t i = 0; i < count; i++) {
        if (!i || members[i].key != members[i - 1].key)
            units[found++] = (struct unit){members[i].key, i, 0};
        units[found - 1].count++;
    }
    qsort(units, found, sizeof(*units), largest_first);
    return found;
}

struct fold {
    size_t rows;
    double share[SG_MAX_TABLE_CLASSES]; /* of each class's rows */
};

/* The fold that has least of what the unit brings; of equal ones, the smallest. */
static size_t emptiest(const struct fold *folds, size_t count, const struct fold *unit,
                       size_t classes)
{
    double best_overlap = INFINITY;
    size_t best = 0;

    for (size_t i = 0; i < count; i++) {
        double overlap = 0;

        for (size_t label = 0; label < classes; label++)
            overlap += unit->share[label] * folds[i].share[label];
        if (overlap < best_overlap || (overlap == best_overlap && folds[i].rows < folds[best].rows)) {
            best_overlap = overlap;
            best = i;
        }
    }
    return best;
}

uint32_t *sg_dataset_folds(const struct sg_dataset *data, size_t folds, uint64_t seed)
{
    SG_AUTO(free) struct member *members = sg_alloc(data->rows, sizeof(*members));
    SG_AUTO(free) struct unit *units = sg_alloc(data->rows, sizeof(*units));
    SG_AUTO(free) struct fold *filled = sg_alloc(folds, sizeof(*filled));
    uint32_t *fold_of = sg_alloc(data->rows, sizeof(*fold_of));
    size_t totals[SG_MAX_TABLE_CLASSES];

    sg_dataset_count(data, totals);
    for (size_t row = 0; row < data->rows; row++)
        members[row] = (struct member){row_key(data, row, seed), row};
    qsort(members, data->rows, sizeof(*members), by_key);

    for (size_t u = 0, count = find_units(members, data->rows, units); u < count; u++) {
        const struct member *first = members + units[u].first, *end = first + units[u].count;
        struct fold unit = {0};

        for (const struct member *member = first; member < end; member++)
            unit.share[data->label[member->row]] += 1.0 / totals[data->label[member->row]];

        size_t fold = emptiest(filled, folds, &unit, data->classes);

        filled[fold].rows += units[u].count;
        for (size_t label = 0; label < data->classes; label++)
            filled[fold].share[label] += unit.share[label];
        for (const struct member *member = first; member < end; member++)
            fold_of[member->row] = fold;
    }
    return fold_of;
}
