/* The UBJSON syntax of document.h. Numbers are big-endian, after a marker that gives their type. */
#include <string.h>

#include "compiler/document_parser.h"

#define UNCOUNTED UINT32_MAX

/* The bytes of a number with this marker; 0 if it marks no number. */
static size_t width_of(char type)
{
    switch (type) {
    case 'i':
    case 'U':
    case 'C':
        return 1;
    case 'I':
        return 2;
    case 'l':
    case 'd':
        return 4;
    case 'L':
    case 'D':
        return 8;
    default:
        return 0;
    }
}

static double number_at(const char *data, char type)
{
    union {
        uint64_t bits;
        double real;
    } wide = {0};

    for (size_t i = 0, width = width_of(type); i < width; i++)
        wide.bits = wide.bits << 8 | (uint8_t)data[i];

    union {
        uint32_t bits;
        float real;
    } narrow = {(uint32_t)wide.bits};

    switch (type) {
    case 'i':
        return (int8_t)wide.bits;
    case 'I':
        return (int16_t)wide.bits;
    case 'l':
        return (int32_t)wide.bits;
    case 'd':
        return narrow.real;
    case 'D':
        return (float)wide.real;
    default:
        return (double)(int64_t)wide.bits;
    }
}

void sg_ubjson_decode(const struct sg_value *array, double *out)
{
    size_t width = width_of(array->item_type);

    for (size_t i = 0; i < array->count; i++)
        out[i] = number_at(array->data + i * width, array->item_type);
}

static bool accept(struct sg_parser *parser, char marker)
{
    if (parser->at == parser->end || *parser->at != marker)
        return false;
    parser->at++;
    return true;
}

static int take(struct sg_parser *parser, size_t size, const char **data)
{
    *data = parser->at;
    if (size <= (size_t)(parser->end - parser->at)) {
        parser->at += size;
        return 0;
    }
    parser->at = parser->end;
    return sg_parser_expected(parser, "more");
}

static int parse_number_type(struct sg_parser *parser, char *type)
{
    if (parser->at == parser->end || !width_of(*parser->at))
        return sg_parser_expected(parser, "a type marker");
    *type = *parser->at++;
    return 0;
}

static int parse_number(struct sg_parser *parser, double *out)
{
    const char *data = NULL;
    char type = 0;
    int result = parse_number_type(parser, &type) ?: take(parser, width_of(type), &data);

    if (!result)
        *out = number_at(data, type);
    return result;
}

static int parse_count(struct sg_parser *parser, uint32_t *out)
{
    double count = 0;
    int result = parse_number(parser, &count);

    if (result)
        return result;
    if (!(count >= 0 && count < UNCOUNTED))
        return sg_parser_expected(parser, "a length");
    *out = (uint32_t)count;
    return 0;
}

static int parse_string(struct sg_parser *parser, const char **data, uint32_t *size)
{
    return parse_count(parser, size) ?: take(parser, *size, data);
}

/* What follows "[$". */
static int parse_typed_array(struct sg_parser *parser, struct sg_value *array)
{
    int result = parse_number_type(parser, &array->item_type);

    if (!result && !accept(parser, '#'))
        return sg_parser_expected(parser, "'#'");
    array->kind = SG_VALUE_UBJSON_NUMBERS;
    result = result ?: parse_count(parser, &array->count);
    return result ?: take(parser, array->count * width_of(array->item_type), &array->data);
}

static int parse_container(struct sg_parser *parser, struct sg_value value, enum sg_value_kind kind,
                           unsigned depth)
{
    char closer = kind == SG_VALUE_OBJECT ? '}' : ']';
    size_t index = parser->count;
    uint32_t count = UNCOUNTED;

    value.kind = kind;
    int result = sg_parser_add(parser, value, depth);

    if (!result && accept(parser, '#'))
        result = parse_count(parser, &count);
    while (!result &&
           (count == UNCOUNTED ? !accept(parser, closer) : parser->values[index].count < count)) {
        struct sg_value member = {0};

        if (kind == SG_VALUE_OBJECT)
            result = parse_string(parser, &member.key, &member.key_size);
        result = result ?: sg_ubjson_parse_value(parser, member, depth + 1);
        parser->values[index].count++;
        parser->values[index].extent = parser->count - index;
    }
    return result;
}

int sg_ubjson_parse_value(struct sg_parser *parser, struct sg_value member, unsigned depth)
{
    int result = 0;

    if (accept(parser, '{'))
        return parse_container(parser, member, SG_VALUE_OBJECT, depth);
    if (accept(parser, '[')) {
        if (!accept(parser, '$'))
            return parse_container(parser, member, SG_VALUE_ARRAY, depth);
        result = parse_typed_array(parser, &member);
    } else if (accept(parser, 'S')) {
        member.kind = SG_VALUE_STRING;
        result = parse_string(parser, &member.data, &member.count);
    } else if (accept(parser, 'T') || accept(parser, 'F')) {
        member.kind = SG_VALUE_NUMBER;
        member.number = parser->at[-1] == 'T';
    } else if (!accept(parser, 'Z')) {
        member.kind = SG_VALUE_NUMBER;
        result = parse_number(parser, &member.number);
    }
    return result ?: sg_parser_add(parser, member, depth);
}
