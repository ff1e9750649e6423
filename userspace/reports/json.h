/* What a command prints with --json. */
#pragma once

#include <jansson.h>

/* One indented value and a newline on standard output. Reals get `digits` digits; 0 is all. */
static inline void sg_print_json(const json_t *value, unsigned digits)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(digits));
    putchar('\n');
}
