#include "config/prefixes.h"

#include <endian.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"
#include "text/lines.h"

#define SEPARATORS " \t\r\n,\"'"
#define COMMENT_MARKS "#;"

void sg_prefixes_cleanup(struct sg_prefixes *list)
{
    free(list->items);
    *list = (struct sg_prefixes){0};
}

void sg_prefixes_add(struct sg_prefixes *list, struct sg_prefix prefix)
{
    list->items = sg_grow(list->items, &list->capacity, list->count + 1, sizeof(prefix));
    list->items[list->count++] = prefix;
}

static int parse_entry(const char *text, size_t length, struct sg_prefix *out)
{
    char entry[2 * SG_ADDRESS_TEXT] = ""; /* what does not fit is no address when cut, either */

    memcpy(entry, text, length < sizeof(entry) ? length : sizeof(entry) - 1);
    return sg_prefix_parse(entry, out);
}

/*
 * A spreadsheet separates cells by semicolons, and so do some people. Taking one for a comment
 * would lose an entry.
 */
static bool separates_entries(const char *mark)
{
    struct sg_prefix unused;

    while (*mark == ';') {
        const char *next = mark + strspn(mark, ";\"' \t");

        if (!parse_entry(next, strcspn(next, SEPARATORS COMMENT_MARKS), &unused))
            return true;
        mark = next + strcspn(next, COMMENT_MARKS "\r\n");
    }
    return false;
}

/* Such as 255.255.255.0, or Cisco's 0.0.0.255. No host has such an address. */
static bool is_netmask(const struct sg_prefix *prefix)
{
    uint32_t bits = be32toh((uint32_t)(prefix->address.words[1] >> 32));
    uint32_t hosts = bits >> 31 ? ~bits : bits;

    return sg_address_is_ipv4(&prefix->address) && prefix->length == 128 && hosts &&
           hosts < 1U << 24 && !(hosts & (hosts + 1));
}

static int parse_entries(struct sg_prefixes *list, const char *text)
{
    size_t first = list->count; /* of this line */
    bool after_entry = false;

    while (*text) {
        size_t length = strcspn(text, SEPARATORS COMMENT_MARKS);
        struct sg_prefix prefix;

        if (length) {
            if (parse_entry(text, length, &prefix))
                return -EINVAL;
            if (list->count > first && is_netmask(&prefix))
                return sg_fail(EINVAL, "'%.*s' is a netmask; write a network like 192.0.2.0/24",
                               (int)length, text);
            if (list->count == SG_PREFIXES_MAX)
                return sg_fail(E2BIG, "a list holds at most %d entries; merge them into networks",
                               SG_PREFIXES_MAX);
            sg_prefixes_add(list, prefix);
            after_entry = true;
            text += length;
        } else if (after_entry && separates_entries(text)) {
            text += strspn(text, ";\"' \t");
        } else if (strchr(COMMENT_MARKS, *text)) {
            text += strcspn(text, "\r\n");
        } else {
            first = *text == '\n' ? list->count : first;
            after_entry &= *text == '"' || *text == '\'';
            text++;
        }
    }
    return 0;
}

int sg_prefixes_parse(struct sg_prefixes *list, const char *text)
{
    size_t count = list->count;
    int result = parse_entries(list, text);

    if (result)
        list->count = count;
    return result;
}

int sg_prefixes_read(struct sg_prefixes *list, const char *path)
{
    SG_AUTO(sg_lines) struct sg_lines *lines = NULL;
    size_t count = list->count, length;
    char *line;
    int result = sg_lines_open(path, SG_LIST_FILE_MAX, false, &lines);

    while (!result && (result = sg_lines_next(lines, &line, &length)) > 0) {
        result = strlen(line) == length
                     ? parse_entries(list, line)
                     : sg_fail(EINVAL, "this is not text; save the list as UTF-8");
        if (result)
            sg_error_prefix("%s line %zu", path, sg_lines_number(lines));
    }
    if (result)
        list->count = count;
    return result;
}

int sg_prefix_compare(const void *a, const void *b)
{
    const struct sg_prefix *left = a, *right = b;

    return sg_address_is_ipv4(&right->address) - sg_address_is_ipv4(&left->address)
               ?: memcmp(&left->address, &right->address, sizeof(left->address))
                      ?: (int)left->length - (int)right->length;
}

void sg_prefixes_sort(struct sg_prefixes *list)
{
    size_t kept = 0;

    if (!list->count)
        return;
    qsort(list->items, list->count, sizeof(*list->items), sg_prefix_compare);
    for (size_t i = 1; i < list->count; i++)
        if (sg_prefix_compare(&list->items[kept], &list->items[i]))
            list->items[++kept] = list->items[i];
    list->count = kept + 1;
}

bool sg_prefix_covers(const struct sg_prefix *outer, const struct sg_prefix *inner)
{
    return outer->length <= inner->length && sg_prefix_contains(outer, &inner->address);
}
