/*
 * JSON and UBJSON as XGBoost writes them. Its JSON has bare NaN and Infinity, which JSON libraries
 * refuse, and nearly all of a model is arrays of numbers: those stay in the input until asked for.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A model nests 9 deep. */
#define SG_DOCUMENT_MAX_DEPTH 32
/* A tree takes 21 values whatever its size, so this is ample for the most trees we read. */
#define SG_DOCUMENT_MAX_VALUES (1U << 22)

enum sg_value_kind {
    SG_VALUE_NULL,
    SG_VALUE_NUMBER, /* also true and false */
    SG_VALUE_STRING,
    SG_VALUE_OBJECT,
    SG_VALUE_ARRAY,
    SG_VALUE_JSON_NUMBERS,
    SG_VALUE_UBJSON_NUMBERS,
};

/* Values lie in one array in the order of the input, each followed by all that it contains. */
struct sg_value {
    const char *key; /* as a member of an object; like strings, not unescaped or terminated */
    union {
        const char *data;
        double number;
    };
    uint32_t key_size;
    uint32_t count;  /* bytes of a string, items of anything else */
    uint32_t extent; /* this value and all that it contains */
    uint8_t kind;
    char item_type; /* the UBJSON marker of SG_VALUE_UBJSON_NUMBERS */
};

/* Gives the root object, for the caller to free(). It points into `data`, which is under 4 GiB. */
int sg_document_parse(const void *data, size_t size, struct sg_value **out);

#define SG_EACH_ITEM(item, container)                                                              \
    for (const struct sg_value *(item) = (container) + 1;                                          \
         (item) < (container) + (container)->extent; (item) += (item)->extent)

/* Whether `object` is an object with this member. */
bool sg_value_has(const struct sg_value *object, const char *key);

/* The member at a path such as "a.b". Fails if a part is absent or is there twice. */
int sg_value_find(const struct sg_value *object, const char *path, const struct sg_value **out);

/* Whether `value` is the string `text`. */
bool sg_value_is(const struct sg_value *value, const char *text);

/* The same as sg_value_find() for an array of any kind. */
int sg_value_find_array(const struct sg_value *object, const char *path,
                        const struct sg_value **out);

/* An array's numbers, for the caller to free(). Fractions are rounded to float32, once. */
int sg_value_numbers(const struct sg_value *array, double **out);

/* Reads one JSON number at *cursor, before `end`, and advances. False if there is none. */
bool sg_json_number(const char **cursor, const char *end, double *out);
