/* What the two syntaxes of document.h share. Private to them. */
#pragma once

#include "compiler/document.h"

struct sg_parser {
    const char *start, *at, *end;
    struct sg_value *values;
    size_t count, capacity;
};

/* Fails, and says that `what` was expected at the parser's position. */
int sg_parser_expected(const struct sg_parser *parser, const char *what);

/* Appends `value`, which lies inside `depth` containers, unless that passes a limit. */
int sg_parser_add(struct sg_parser *parser, struct sg_value value, unsigned depth);

/* Each parses one value into the parser's array. `member` holds its key, if it has one. */
int sg_json_parse_value(struct sg_parser *parser, struct sg_value member, unsigned depth);
int sg_ubjson_parse_value(struct sg_parser *parser, struct sg_value member, unsigned depth);

/* Each decodes all items of its own kind of array. */
bool sg_json_decode(const struct sg_value *array, double *out);
void sg_ubjson_decode(const struct sg_value *array, double *out);

/* The first byte from `at` on that is not JSON's white space, or `end`. */
const char *sg_json_skip_space(const char *at, const char *end);
