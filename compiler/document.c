#include "compiler/document.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "compiler/document_parser.h"

int sg_parser_expected(const struct sg_parser *parser, const char *what)
{
    if (parser->at >= parser->end)
        return sg_fail(EINVAL, "the file is cut short");
    return sg_fail(EINVAL, "expected %s at byte %td", what, parser->at - parser->start);
}

int sg_parser_add(struct sg_parser *parser, struct sg_value value, unsigned depth)
{
    if (depth > SG_DOCUMENT_MAX_DEPTH)
        return sg_fail(EINVAL, "it nests deeper than the limit of %d", SG_DOCUMENT_MAX_DEPTH);
    if (parser->count == SG_DOCUMENT_MAX_VALUES)
        return sg_fail(EINVAL, "it has more values than the limit of %u", SG_DOCUMENT_MAX_VALUES);
    parser->values = sg_grow(parser->values, &parser->capacity, parser->count + 1, sizeof(value));
    value.extent = 1;
    parser->values[parser->count++] = value;
    return 0;
}

/* In UBJSON the first key starts with the marker of its length's type; in JSON, with a quote. */
static bool is_ubjson(const struct sg_parser *parser)
{
    return parser->end - parser->at > 1 && parser->at[1] && strchr("iUIlL", parser->at[1]);
}

int sg_document_parse(const void *data, size_t size, struct sg_value **out)
{
    static const char byte_order_mark[] = {'\xef', '\xbb', '\xbf'};
    struct sg_parser parser = {.start = data, .at = data, .end = (const char *)data + size};

    if (size >= sizeof(byte_order_mark) && !memcmp(data, byte_order_mark, sizeof(byte_order_mark)))
        parser.at += sizeof(byte_order_mark);
    parser.at = sg_json_skip_space(parser.at, parser.end);
    if (parser.at == parser.end || *parser.at != '{')
        return sg_fail(EINVAL, "it is not a JSON or UBJSON object");

    int result = is_ubjson(&parser) ? sg_ubjson_parse_value(&parser, (struct sg_value){0}, 0)
                                    : sg_json_parse_value(&parser, (struct sg_value){0}, 0);
    if (!result && sg_json_skip_space(parser.at, parser.end) != parser.end)
        result = sg_parser_expected(&parser, "the end of the file");
    if (result)
        free(parser.values);
    else
        *out = parser.values;
    return result;
}

static unsigned count_members(const struct sg_value *object, const char *key, size_t size,
                              const struct sg_value **last)
{
    unsigned count = 0;

    if (object->kind != SG_VALUE_OBJECT)
        return 0;
    SG_EACH_ITEM (member, object) {
        if (member->key_size == size && !memcmp(member->key, key, size)) {
            *last = member;
            count++;
        }
    }
    return count;
}

bool sg_value_has(const struct sg_value *object, const char *key)
{
    const struct sg_value *member;

    return count_members(object, key, strlen(key), &member) > 0;
}

int sg_value_find(const struct sg_value *object, const char *path, const struct sg_value **out)
{
    for (;;) {
        size_t size = strcspn(path, ".");
        unsigned count = count_members(object, path, size, &object);

        if (count != 1)
            return sg_fail(EINVAL, "'%.*s' is %s", (int)size, path, count ? "repeated" : "missing");
        if (!path[size])
            break;
        path += size + 1;
    }
    *out = object;
    return 0;
}

bool sg_value_is(const struct sg_value *value, const char *text)
{
    return value->kind == SG_VALUE_STRING && value->count == strlen(text) &&
           !memcmp(value->data, text, value->count);
}

int sg_value_find_array(const struct sg_value *object, const char *path,
                        const struct sg_value **out)
{
    const struct sg_value *value;
    int result = sg_value_find(object, path, &value);

    if (result)
        return result;
    if (value->kind < SG_VALUE_ARRAY)
        return sg_fail(EINVAL, "'%s' is not an array", path);
    *out = value;
    return 0;
}

static bool decode_items(const struct sg_value *array, double *out)
{
    SG_EACH_ITEM (item, array) {
        if (item->kind != SG_VALUE_NUMBER)
            return false;
        *out++ = item->number;
    }
    return true;
}

int sg_value_numbers(const struct sg_value *array, double **out)
{
    SG_AUTO(free) double *numbers = sg_alloc(array->count, sizeof(*numbers));
    bool valid = true;

    if (array->kind == SG_VALUE_UBJSON_NUMBERS)
        sg_ubjson_decode(array, numbers);
    else if (array->kind == SG_VALUE_JSON_NUMBERS)
        valid = sg_json_decode(array, numbers);
    else
        valid = decode_items(array, numbers);
    if (!valid)
        return sg_fail(EINVAL, "'%.*s' holds something that is not a number", (int)array->key_size,
                       array->key);
    *out = SG_TAKE(numbers);
    return 0;
}
