/* The JSON syntax of document.h. */
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "compiler/document_parser.h"

/* XGBoost writes at most 15 characters, and a program that rewrites the file 25. */
#define MAX_NUMBER_SIZE 63
/* More digits than these may not fit a double exactly. */
#define MAX_INTEGER_DIGITS 15

const char *sg_json_skip_space(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_number_part(char c)
{
    return is_digit(c) || c == '-' || c == '+' || c == '.' || c == 'e' || c == 'E';
}

static bool read_word(const char **cursor, const char *end, double *out)
{
    static const struct {
        const char *text;
        double number;
    } words[] = {
        {"NaN", NAN}, {"Infinity", INFINITY}, {"-Infinity", -INFINITY}, {"true", 1}, {"false", 0},
    };

    for (size_t i = 0; i < SG_COUNT(words); i++) {
        size_t size = strlen(words[i].text);

        if ((size_t)(end - *cursor) >= size && !memcmp(*cursor, words[i].text, size)) {
            *cursor += size;
            *out = words[i].number;
            return true;
        }
    }
    return false;
}

static bool read_fraction(const char **cursor, const char *end, double *out)
{
    char text[MAX_NUMBER_SIZE + 1], *rest;
    size_t size = 0;

    for (; *cursor + size < end && is_number_part((*cursor)[size]); size++) {
        if (size == MAX_NUMBER_SIZE)
            return false;
        text[size] = (*cursor)[size];
    }
    text[size] = '\0';

    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);

    *out = strtof_l(text, &rest, plain);
    freelocale(plain);
    *cursor += size;
    return !*rest;
}

bool sg_json_number(const char **cursor, const char *end, double *out)
{
    bool negative = *cursor < end && **cursor == '-';
    const char *first = *cursor + negative, *at = first;
    int64_t integer = 0;

    for (; at < end && is_digit(*at) && at - first < MAX_INTEGER_DIGITS; at++)
        integer = integer * 10 + (*at - '0');
    if (at == first)
        return read_word(cursor, end, out);
    if (at < end && is_number_part(*at))
        return read_fraction(cursor, end, out);
    *out = (double)(negative ? -integer : integer);
    *cursor = at;
    return true;
}

bool sg_json_decode(const struct sg_value *array, double *out)
{
    const char *at = array->data, *end = rawmemchr(at, ']');

    for (uint32_t i = 0; i < array->count; i++, at++) {
        at = sg_json_skip_space(at, end);
        if (!sg_json_number(&at, end, &out[i]))
            return false;
        at = sg_json_skip_space(at, end);
        if (at < end && *at != ',')
            return false;
    }
    return true;
}

/* Skips white space, and then `c` if that comes next. */
static bool accept(struct sg_parser *parser, char c)
{
    parser->at = sg_json_skip_space(parser->at, parser->end);
    if (parser->at == parser->end || *parser->at != c)
        return false;
    parser->at++;
    return true;
}

/* What follows an opening quote. */
static int parse_string(struct sg_parser *parser, const char **data, uint32_t *size)
{
    *data = parser->at;
    for (; parser->at < parser->end && *parser->at != '"'; parser->at++)
        if (*parser->at == '\\' && parser->at + 1 < parser->end)
            parser->at++;
    *size = parser->at - *data;
    return accept(parser, '"') ? 0 : sg_parser_expected(parser, "a quote");
}

static int parse_key(struct sg_parser *parser, struct sg_value *member)
{
    if (!accept(parser, '"'))
        return sg_parser_expected(parser, "a key");
    int result = parse_string(parser, &member->key, &member->key_size);

    return result || accept(parser, ':') ? result : sg_parser_expected(parser, "':'");
}

/* Counts the items of an array that holds no string or container. False for any other. */
static bool skip_numbers(struct sg_parser *parser, struct sg_value *array)
{
    const char *first = sg_json_skip_space(parser->at, parser->end), *at = first;
    uint32_t commas = 0;

    /* '[' and '{' differ in one bit. */
    for (; at < parser->end && *at != ']' && *at != '"' && (*at | 0x20) != '{'; at++)
        commas += *at == ',';
    if (at == first || at == parser->end || *at != ']')
        return false;
    array->kind = SG_VALUE_JSON_NUMBERS;
    array->data = first;
    array->count = commas + 1;
    parser->at = at + 1;
    return true;
}

static int parse_container(struct sg_parser *parser, struct sg_value value, enum sg_value_kind kind,
                           unsigned depth)
{
    char closer = kind == SG_VALUE_OBJECT ? '}' : ']';
    size_t index = parser->count;

    value.kind = kind;
    int result = sg_parser_add(parser, value, depth);

    while (!result && !accept(parser, closer)) {
        struct sg_value member = {0};

        if (parser->values[index].count++ && !accept(parser, ','))
            return sg_parser_expected(parser, "','");
        if (kind == SG_VALUE_OBJECT)
            result = parse_key(parser, &member);
        result = result ?: sg_json_parse_value(parser, member, depth + 1);
        parser->values[index].extent = parser->count - index;
    }
    return result;
}

int sg_json_parse_value(struct sg_parser *parser, struct sg_value member, unsigned depth)
{
    int result = 0;

    if (accept(parser, '{'))
        return parse_container(parser, member, SG_VALUE_OBJECT, depth);
    if (accept(parser, '[')) {
        if (!skip_numbers(parser, &member))
            return parse_container(parser, member, SG_VALUE_ARRAY, depth);
    } else if (accept(parser, '"')) {
        member.kind = SG_VALUE_STRING;
        result = parse_string(parser, &member.data, &member.count);
    } else if (parser->end - parser->at >= 4 && !memcmp(parser->at, "null", 4)) {
        parser->at += 4;
    } else if (sg_json_number(&parser->at, parser->end, &member.number)) {
        member.kind = SG_VALUE_NUMBER;
    } else {
        result = sg_parser_expected(parser, "a value");
    }
    return result ?: sg_parser_add(parser, member, depth);
}
