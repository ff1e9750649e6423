#include "tables/dataset.h"

#include <string.h>

#include "base/memory.h"

void sg_dataset_cleanup(struct sg_dataset *data)
{
    free(data->x);
    free(data->label);
    free(data->kind);
    free(data->group);
    *data = (struct sg_dataset){0};
}

static uint32_t *pick(const uint32_t *values, const uint32_t *rows, size_t count)
{
    uint32_t *picked = values ? sg_alloc(count, sizeof(*picked)) : NULL;

    for (size_t i = 0; picked && i < count; i++)
        picked[i] = values[rows[i]];
    return picked;
}

struct sg_dataset sg_dataset_select(const struct sg_dataset *data, const uint32_t *rows,
                                    size_t count)
{
    struct sg_dataset out = {
        .rows = count,
        .columns = data->columns,
        .x = sg_alloc(count * data->columns, sizeof(float)),
        .classes = data->classes,
        .label = pick(data->label, rows, count),
        .kind = pick(data->kind, rows, count),
        .group = pick(data->group, rows, count),
    };

    for (size_t i = 0; i < count; i++)
        memcpy(out.x + i * out.columns, sg_dataset_row(data, rows[i]), out.columns * sizeof(float));
    return out;
}

struct sg_dataset sg_dataset_where(const struct sg_dataset *data, const uint32_t *marks,
                                   uint32_t mark, bool equal)
{
    SG_AUTO(free) uint32_t *rows = sg_alloc(data->rows, sizeof(*rows));
    size_t count = 0;

    for (size_t row = 0; row < data->rows; row++)
        if ((marks[row] == mark) == equal)
            rows[count++] = row;
    return sg_dataset_select(data, rows, count);
}

void sg_dataset_count(const struct sg_dataset *data, size_t *counts)
{
    memset(counts, 0, data->classes * sizeof(*counts));
    for (size_t row = 0; row < data->rows; row++)
        counts[data->label[row]]++;
}
