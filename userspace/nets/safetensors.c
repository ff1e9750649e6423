#include "nets/safetensors.h"

#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

#define METADATA "__metadata__"
#define REMEDY "; copy or train the model again"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

void sg_tensors_cleanup(struct sg_tensors *tensors)
{
    json_decref(tensors->header);
    free(tensors->owned);
    *tensors = (struct sg_tensors){0};
}

static json_t *header_to_write(struct sg_tensors *tensors)
{
    if (!tensors->header)
        tensors->header = json_pack("{s{}}", METADATA);
    return tensors->header;
}

void sg_tensors_add(struct sg_tensors *tensors, const char *name, const float *values, size_t rows,
                    size_t columns)
{
    size_t begin = tensors->size, size = rows * (columns ?: 1) * sizeof(*values);
    json_t *shape = json_pack(columns ? "[II]" : "[I]", (json_int_t)rows, (json_int_t)columns);

    tensors->size += size;
    tensors->data = tensors->owned =
        sg_grow(tensors->owned, &tensors->capacity, tensors->size + 1, 1);
    if (size)
        memcpy(tensors->owned + begin, values, size);
    json_object_set_new(header_to_write(tensors), name,
                        json_pack("{ss so s[II]}", "dtype", "F32", "shape", shape, "data_offsets",
                                  (json_int_t)begin, (json_int_t)tensors->size));
}

void sg_tensors_set_note(struct sg_tensors *tensors, const char *key, const char *text)
{
    json_object_set_new(json_object_get(header_to_write(tensors), METADATA), key,
                        json_string(text));
}

int sg_tensors_save(const struct sg_tensors *tensors, struct sg_folder *folder, const char *name)
{
    SG_AUTO(free) char *header = json_dumps(tensors->header, JSON_COMPACT);
    uint64_t length = (strlen(header) + 7) / 8 * 8; /* padded with spaces, to align the values */
    size_t size = sizeof(length) + length + tensors->size;
    SG_AUTO(free) char *file = sg_alloc(size + 1, 1);

    memcpy(file, &length, sizeof(length));
    sprintf(file + sizeof(length), "%-*s", (int)length, header);
    memcpy(file + sizeof(length) + length, tensors->data, tensors->size);
    return sg_folder_put(folder, name, file, size);
}

int sg_tensors_parse(const struct sg_blob *file, struct sg_tensors *out)
{
    uint64_t length = UINT64_MAX;
    json_error_t error;

    if (file->size >= sizeof(length))
        memcpy(&length, file->data, sizeof(length));
    if (length > SG_TENSORS_MAX_HEADER || length > file->size - sizeof(length))
        return sg_fail(EINVAL, "not a safetensors file with a header of at most %lu bytes" REMEDY,
                       SG_TENSORS_MAX_HEADER);

    const char *text = (const char *)file->data + sizeof(length);
    json_t *header = json_loadb(text, length, JSON_REJECT_DUPLICATES, &error);

    if (!header)
        return sg_fail(EINVAL, "the safetensors header is damaged (%s)" REMEDY, error.text);
    *out = (struct sg_tensors){header, text + length, .size = file->size - sizeof(length) - length};
    return 0;
}

const char *sg_tensors_note(const struct sg_tensors *tensors, const char *key)
{
    return json_string_value(json_object_get(json_object_get(tensors->header, METADATA), key));
}

/* As a double, which cannot overflow; negative for a malformed shape. */
static double shape_product(const json_t *shape)
{
    double product = json_is_array(shape) ? 1 : -1;

    for (size_t i = 0; i < json_array_size(shape); i++) {
        const json_t *side = json_array_get(shape, i);

        if (!json_is_integer(side) || json_integer_value(side) < 0)
            return -1;
        product *= (double)json_integer_value(side);
    }
    return product;
}

static int locate(const struct sg_tensors *tensors, const char *name, size_t *offset, size_t *count)
{
    json_t *entry = json_object_get(tensors->header, name), *shape;
    json_int_t begin, end;
    const char *type;

    if (!entry)
        return sg_fail(ENOENT, "the tensor %s is missing" REMEDY, name);
    if (json_unpack(entry, "{ss so s[II!]}", "dtype", &type, "shape", &shape, "data_offsets",
                    &begin, &end) ||
        strcmp(type, "F32") != 0 || begin < 0 || end < begin || (size_t)end > tensors->size ||
        shape_product(shape) * sizeof(float) != (double)(end - begin))
        return sg_fail(EINVAL, "the tensor %s is not float32 values within the file" REMEDY, name);
    *offset = (size_t)begin;
    *count = (size_t)(end - begin) / sizeof(float);
    return 0;
}

int sg_tensors_count(const struct sg_tensors *tensors, const char *name, size_t *count)
{
    size_t offset;

    return locate(tensors, name, &offset, count);
}

int sg_tensors_read(const struct sg_tensors *tensors, const char *name, size_t count, float *values)
{
    size_t offset, found;
    int result = locate(tensors, name, &offset, &found);

    if (result)
        return result;
    if (found != count)
        return sg_fail(EINVAL, "the tensor %s has %zu values instead of %zu" REMEDY, name, found,
                       count);
    for (size_t i = 0; i < count; i++) {
        float value;

        memcpy(&value, tensors->data + offset + i * sizeof(value), sizeof(value));
        if (!isfinite(value))
            return sg_fail(EINVAL, "the tensor %s holds a value that is no number" REMEDY, name);
    }
    if (count)
        memcpy(values, tensors->data + offset, count * sizeof(*values));
    return 0;
}
