#include "tables/schema.h"

#include <sha2.h>
#include <string.h>
#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

/* "\xNN", or the longest character. */
#define PIECE_BYTES 4
/* Of the digest that keeps texts apart which differ only past the cut. */
#define DIGEST_DIGITS 16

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

/* Writes the next character, or escapes a byte of a control or of what is not UTF-8. */
static size_t next_piece(const char **text, bool lower, char *out)
{
    const uint8_t *bytes = (const uint8_t *)*text;
    ucs4_t c = *bytes;

    if (c >= ' ' && c < 0x7f) {
        *out = (char)(lower && c >= 'A' && c <= 'Z' ? c + 'a' - 'A' : c);
        ++*text;
        return 1;
    }
    int length = u8_strmbtouc(&c, bytes);

    if (length < 0 || uc_is_cntrl(c)) {
        ++*text;
        return (size_t)snprintf(out, PIECE_BYTES + 1, "\\x%02x", *bytes);
    }
    *text += length;
    return (size_t)u8_uctomb((uint8_t *)out, lower ? uc_tolower(uc_toupper(c)) : c, PIECE_BYTES);
}

static void put_digest(const char *text, char *out)
{
    char piece[PIECE_BYTES + 1], digest[SHA256_DIGEST_STRING_LENGTH];
    SHA2_CTX hash;

    SHA256Init(&hash);
    while (*text)
        SHA256Update(&hash, (const uint8_t *)piece, next_piece(&text, true, piece));
    snprintf(out, DIGEST_DIGITS + 2, "~%.*s", DIGEST_DIGITS, SHA256End(&hash, digest));
}

/* What it gives comes through it again unchanged. */
static void make_printable(const char *text, bool lower, char out[SG_MAX_NAME_BYTES])
{
    const size_t longest = SG_MAX_NAME_BYTES - PIECE_BYTES - 1;
    const char *rest = text;
    size_t length = 0, cut = 0;

    while (*text && length <= longest) {
        if (length + DIGEST_DIGITS < longest) {
            cut = length;
            rest = text;
        }
        length += next_piece(&text, lower, out + length);
    }
    out[length] = 0;
    if (length > longest)
        put_digest(rest, out + cut);
}

enum sg_number_result sg_cell_number(const char *cell, struct sg_number_style *style, double *out)
{
    return sg_number_parse(strcmp(cell, SG_NO_VALUE) ? cell : "", style, out);
}

bool sg_is_missing(const char *cell)
{
    double value;

    return sg_cell_number(cell, &(struct sg_number_style){0}, &value) == SG_NUMBER_MISSING;
}

bool sg_same_label(const char *a, const char *b)
{
    char first[SG_MAX_NAME_BYTES], second[SG_MAX_NAME_BYTES];

    make_printable(a, true, first);
    make_printable(b, true, second);
    return !strcmp(first, second);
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
