/* Splits that keep duplicates, or rows of one origin, on one side. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "tables/dataset.h"

/* A sample keeps so many rows of a rare class, to leave something to learn from. */
#define MIN_SAMPLED_ROWS 10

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

struct part {
    double target; /* the share of all rows that it should get */
    double rows;
    double share[SG_MAX_TABLE_CLASSES]; /* of each class's rows */
};

/* The part that, for its size, has least of what the unit brings; of equal ones, the emptiest. */
static size_t neediest(const struct part *parts, size_t count, const struct part *unit,
                       size_t classes)
{
    double best_overlap = INFINITY;
    size_t best = 0;

    for (size_t i = 0; i < count; i++) {
        double overlap = 0;

        for (size_t label = 0; label < classes; label++)
            overlap += unit->share[label] * (parts[i].share[label] + unit->share[label] / 2);
        overlap /= parts[i].target;
        if (overlap < best_overlap ||
            (overlap == best_overlap && parts[i].rows < parts[best].rows)) {
            best_overlap = overlap;
            best = i;
        }
    }
    return best;
}

static uint32_t *deal(const struct sg_dataset *data, struct part *parts, size_t count,
                      uint64_t seed)
{
    SG_AUTO(free) struct member *members = sg_alloc(data->rows, sizeof(*members));
    SG_AUTO(free) struct unit *units = sg_alloc(data->rows, sizeof(*units));
    uint32_t *part_of = sg_alloc(data->rows, sizeof(*part_of));
    size_t totals[SG_MAX_TABLE_CLASSES];

    sg_dataset_count(data, totals);
    for (size_t row = 0; row < data->rows; row++)
        members[row] = (struct member){row_key(data, row, seed), row};
    qsort(members, data->rows, sizeof(*members), by_key);

    for (size_t u = 0, found = find_units(members, data->rows, units); u < found; u++) {
        const struct member *first = members + units[u].first, *end = first + units[u].count;
        struct part unit = {0};

        for (const struct member *member = first; member < end; member++)
            unit.share[data->label[member->row]] += 1.0 / totals[data->label[member->row]];

        size_t part = neediest(parts, count, &unit, data->classes);

        parts[part].rows += units[u].count;
        for (size_t label = 0; label < data->classes; label++)
            parts[part].share[label] += unit.share[label];
        for (const struct member *member = first; member < end; member++)
            part_of[member->row] = part;
    }
    return part_of;
}

uint32_t *sg_dataset_folds(const struct sg_dataset *data, size_t folds, uint64_t seed)
{
    SG_AUTO(free) struct part *parts = sg_alloc(folds, sizeof(*parts));

    for (size_t i = 0; i < folds; i++)
        parts[i].target = 1;
    return deal(data, parts, folds, seed);
}

uint32_t *sg_dataset_split(const struct sg_dataset *data, double share, uint64_t seed)
{
    struct part parts[] = {{.target = share}, {.target = 1 - share}};

    return deal(data, parts, SG_COUNT(parts), seed);
}

void sg_dataset_ungroup(struct sg_dataset *data)
{
    free(data->group);
    data->group = sg_alloc(data->rows, sizeof(*data->group));
    for (size_t row = 0; row < data->rows; row++)
        data->group[row] = row;
}

struct sg_dataset sg_dataset_sample(const struct sg_dataset *data, size_t rows, uint64_t seed)
{
    SG_AUTO(free) uint32_t *order = sg_alloc(data->rows, sizeof(*order));
    size_t quota[SG_MAX_TABLE_CLASSES], kept = 0;

    sg_dataset_count(data, quota);
    for (size_t label = 0; label < data->classes; label++)
        quota[label] = fmax(round((double)quota[label] * rows / data->rows), MIN_SAMPLED_ROWS);
    for (size_t row = 0; row < data->rows; row++)
        order[row] = row;
    sg_random_shuffle(&(struct sg_random){seed}, order, data->rows);
    for (size_t i = 0; i < data->rows; i++) {
        if (quota[data->label[order[i]]]) {
            quota[data->label[order[i]]]--;
            order[kept++] = order[i];
        }
    }
    return sg_dataset_select(data, order, kept);
}
