/* Safetensors files of float32 tensors: a length, a JSON header, and the values. */
#pragma once

#include <jansson.h>

#include "model/folder.h"

/* A header names each tensor in under 100 bytes. */
#define SG_TENSORS_MAX_HEADER (1UL << 20)

/* Start from {0}. */
struct sg_tensors {
    json_t *header;
    const char *data; /* when reading, part of the file */
    size_t size;
    char *owned; /* `data`, when writing */
    size_t capacity;
};

void sg_tensors_cleanup(struct sg_tensors *tensors);

/* Appends a copy of a rows x columns matrix, or with `columns` 0, of a vector. */
void sg_tensors_add(struct sg_tensors *tensors, const char *name, const float *values, size_t rows,
                    size_t columns);
void sg_tensors_set_note(struct sg_tensors *tensors, const char *key, const char *text);
int sg_tensors_save(const struct sg_tensors *tensors, struct sg_folder *folder, const char *name);

/* Reads the header. The file must outlive the result. */
int sg_tensors_parse(const struct sg_blob *file, struct sg_tensors *out);

/* A text from the metadata, or NULL. */
const char *sg_tensors_note(const struct sg_tensors *tensors, const char *key);

/* The number of values in a tensor that lies within the file. ENOENT if there is none. */
int sg_tensors_count(const struct sg_tensors *tensors, const char *name, size_t *count);

/* Copies a tensor, which must have exactly `count` values, all finite. */
int sg_tensors_read(const struct sg_tensors *tensors, const char *name, size_t count,
                    float *values);
