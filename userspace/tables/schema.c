#include "tables/schema.h"

#include <string.h>

/* "\xNN" */
#define ESCAPE_BYTES 4

void sg_column_cleanup(struct sg_column *column)
{
    free(column->name);
    json_decref(column->codes);
}

void sg_schema_cleanup(struct sg_schema *schema)
{
    for (size_t i = 0; i < schema->count; i++)
        sg_column_cleanup(&schema->columns[i]);
    for (size_t i = 0; i < schema->class_count; i++)
        free(schema->classes[i]);
    free(schema->columns);
    *schema = (struct sg_schema){0};
}

void sg_schema_copy_classes(struct sg_schema *to, const struct sg_schema *from)
{
    for (; to->class_count < from->class_count; to->class_count++)
        to->classes[to->class_count] = sg_format("%s", from->classes[to->class_count]);
}

void sg_schema_merge_attacks(struct sg_schema *schema)
{
    while (schema->class_count > 1)
        free(schema->classes[--schema->class_count]);
    schema->classes[schema->class_count++] = sg_format("attack");
}

/* Escapes control characters and, in text that is too long or not UTF-8, all but ASCII. */
static void make_printable(const char *text, bool lower, char out[SG_MAX_NAME_BYTES])
{
    size_t length = 0;
    int valid = -1;

    for (const char *at = text; *at && length + ESCAPE_BYTES + 1 < SG_MAX_NAME_BYTES; at++) {
        unsigned char c = *at;

        if (c >= 0x80 && valid < 0) {
            json_auto_t *checked = json_string(text);

            valid = checked && strlen(text) < SG_MAX_NAME_BYTES / ESCAPE_BYTES - 1;
        }
        if (c < ' ' || c == 0x7f || (c >= 0x80 && !valid))
            length += snprintf(out + length, ESCAPE_BYTES + 1, "\\x%02x", c);
        else
            out[length++] = lower && c >= 'A' && c <= 'Z' ? c + 'a' - 'A' : c;
    }
    out[length] = 0;
}

char *sg_printable(const char *text)
{
    char printable[SG_MAX_NAME_BYTES];

    make_printable(text, false, printable);
    return sg_format("%s", printable);
}

long sg_code_find(const json_t *codes, const char *text)
{
    char key[SG_MAX_NAME_BYTES];

    make_printable(text, true, key);

    const json_t *code = json_object_get(codes, key);

    return code ? json_integer_value(code) : -1;
}

long sg_code_add(json_t *codes, const char *text)
{
    long code = sg_code_find(codes, text);
    char key[SG_MAX_NAME_BYTES];

    if (code >= 0 || json_object_size(codes) == SG_MAX_CATEGORIES)
        return code;
    code = (long)json_object_size(codes);
    make_printable(text, true, key);
    json_object_set_new(codes, key, json_integer(code));
    return code;
}
