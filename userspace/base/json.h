/*
 * jansson takes up to 250 bytes for a value that is 3 bytes of text, so a size limit is not enough.
 */
#pragma once

#include <stddef.h>

/* No fewer than the values inside the JSON text's outermost one. */
static inline size_t sg_json_values_bound(const char *text, size_t size)
{
    size_t values = 0;

    for (size_t i = 0; i < size; i++)
        values += text[i] == ',' || text[i] == '[' || text[i] == '{';
    return values;
}
