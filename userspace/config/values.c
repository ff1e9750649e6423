#include "config/values.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "reports/units.h"

/* No name of ours is longer, so nothing longer resembles one. */
#define NAME_MAX_LENGTH 40
#define DIGITS "0123456789"

static int folded(char c)
{
    return c == '-' || c == ' ' ? '_' : tolower((unsigned char)c);
}

bool sg_name_equal(const char *a, const char *b)
{
    for (; *a && folded(*a) == folded(*b); a++, b++)
        ;
    return !*a && !*b;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

size_t sg_name_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, NAME_MAX_LENGTH), columns = strnlen(b, NAME_MAX_LENGTH);
    size_t cost[NAME_MAX_LENGTH + 1][NAME_MAX_LENGTH + 1] = {{0}};

    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1,
                                 cost[i - 1][j - 1] + (folded(a[i - 1]) != folded(b[j - 1])));
            if (i > 1 && j > 1 && folded(a[i - 1]) == folded(b[j - 2]) &&
                folded(a[i - 2]) == folded(b[j - 1]))
                cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

bool sg_name_resembles(const char *written, const char *name)
{
    return sg_name_distance(written, name) <= (strlen(name) + 1) / 3 ||
           (strlen(written) >= 3 && (strcasestr(name, written) || strcasestr(written, name)));
}

int sg_parse_choice(const char *text, const char *const choices[], unsigned *out)
{
    SG_AUTO(free) char *all = NULL;

    for (unsigned i = 0; choices[i]; i++) {
        if (sg_name_equal(text, choices[i])) {
            *out = i;
            return 0;
        }
        SG_AUTO(free) char *before = all;

        all = sg_format("%s%s%s", before ?: "",
                        !i               ? ""
                        : choices[i + 1] ? ", "
                                         : " or ",
                        choices[i]);
    }
    return sg_fail(EINVAL, "'%.40s' is not a choice here; write %s", text, all);
}

int sg_parse_switch(const char *text, bool *out)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1", NULL};
    unsigned index;

    if (sg_parse_choice(text, words, &index))
        return sg_fail(EINVAL, "'%.40s' is not a choice here; write yes or no", text);
    *out = index % 2;
    return 0;
}

/* Reads digits and steps past them. Too many digits give a value over any limit. */
static uint64_t take_number(const char **text)
{
    uint64_t value = 0;

    for (; isdigit((unsigned char)**text); ++*text)
        value = value > UINT32_MAX ? value : value * 10 + (uint64_t)(**text - '0');
    *text += strspn(*text, " ");
    return value;
}

/* Reads any beginning of a unit's name, and gives its seconds or 0. */
static uint32_t take_unit(const char **text)
{
    static const struct {
        const char *name;
        uint32_t seconds;
    } units[] = {{"seconds", 1},  {"secs", 1},   {"minutes", 60}, {"mins", 60},
                 {"hours", 3600}, {"hrs", 3600}, {"days", 86400}, {"weeks", 604800}};
    const char *name = *text;
    size_t length = strcspn(name, DIGITS " ");

    *text += length + strspn(name + length, " ");
    for (size_t i = 0; length && i < SG_COUNT(units); i++)
        if (!strncasecmp(name, units[i].name, length))
            return units[i].seconds;
    return 0;
}

int sg_parse_duration(const char *text, uint32_t min, uint32_t max, uint32_t *out)
{
    bool bare = !text[strspn(text, DIGITS)];
    const char *rest = text;
    uint64_t total = 0;

    do {
        bool counted = isdigit((unsigned char)*rest);
        uint64_t count = take_number(&rest);
        uint32_t unit = bare ? 1 : take_unit(&rest);

        if (!counted || !unit)
            return sg_fail(EINVAL, "'%.40s' is not a time; write it like 90s, 10m, 1h30m or 7d",
                           text);
        total += count * unit;
    } while (*rest && total <= max);
    if (total < min || total > max)
        return sg_fail(ERANGE, "'%.40s' is out of range; use %u s to %s", text, min,
                       sg_label_duration(max).text);
    *out = (uint32_t)total;
    return 0;
}

int sg_parse_slots(const char *text, uint32_t min, uint32_t max, uint32_t *out)
{
    const char *rest = text;
    uint64_t slots = take_number(&rest);

    if (folded(*rest) == 'k' || folded(*rest) == 'm')
        slots <<= folded(*rest++) == 'k' ? 10 : 20;
    if (*rest || slots < min || slots > max || slots & (slots - 1))
        return sg_fail(EINVAL,
                       "'%.40s' is not a table size; use a power of two from %uk to %uM, "
                       "such as 64k",
                       text, min >> 10, max >> 20);
    *out = (uint32_t)slots;
    return 0;
}

int sg_parse_endpoint(const char *text, struct sockaddr_storage *out)
{
    const char *colon = strrchr(text, ':'), *rest = colon ? colon + 1 : text;
    uint64_t port = take_number(&rest);
    SG_AUTO(free) char *host = sg_format("%.*s", colon ? (int)(colon - text) : 0, text);
    struct sockaddr_in ipv4 = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = ipv4.sin_port};
    bool bracketed = *host == '[' && host[strlen(host) - 1] == ']';

    if (bracketed)
        host[strlen(host) - 1] = 0;
    if (*rest || !port || port > UINT16_MAX ||
        !(bracketed
              ? inet_pton(AF_INET6, host + 1, &ipv6.sin6_addr)
              : !*host || !strcmp(host, "localhost") || inet_pton(AF_INET, host, &ipv4.sin_addr)))
        return sg_fail(EINVAL,
                       "'%.60s' is no address to listen on; write it like 9464, "
                       "192.0.2.1:9464 or [::1]:9464",
                       text);
    memset(out, 0, sizeof(*out));
    memcpy(out, bracketed ? (void *)&ipv6 : &ipv4, bracketed ? sizeof(ipv6) : sizeof(ipv4));
    return 0;
}
