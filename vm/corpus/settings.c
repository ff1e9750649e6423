#include "settings.h"

#include <arpa/inet.h>
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

const char *setting(char **argv, const char *name, const char *fallback)
{
    size_t length = strlen(name);

    while (*++argv)
        if (!strncmp(*argv, name, length) && (*argv)[length] == '=')
            fallback = *argv + length + 1;
    if (!fallback)
        errx(2, "give %s=", name);
    return fallback;
}

double setting_number(char **argv, const char *name, const char *fallback)
{
    const char *text = setting(argv, name, fallback);
    char *end;
    double number = strtod(text, &end);

    if (end == text || *end || !(number >= 0))
        errx(2, "%s=%s: give a number that is not negative", name, text);
    return number;
}

/* 198.18.0.0/15 and 2001:db8::/32. */
static bool is_in_lab(int family, unsigned __int128 address)
{
    return family == AF_INET ? address >> 17 == 0xc6120000 >> 17 : address >> 96 == 0x20010db8;
}

struct pool setting_pool(char **argv, const char *name, const char *fallback)
{
    const char *text = setting(argv, name, fallback);
    struct pool pool = {.family = strchr(text, ':') ? AF_INET6 : AF_INET, .count = 1};
    unsigned width = pool.family == AF_INET ? 32 : 128, bits = width;
    char address[INET6_ADDRSTRLEN] = "";
    uint8_t bytes[16];

    sscanf(text, "%45[^+]+%u/%u", address, &pool.count, &bits);
    /* A step of at most half the width, times a 32-bit count, cannot wrap around. */
    if (inet_pton(pool.family, address, bytes) != 1 || !pool.count || bits > width ||
        bits < width / 2)
        errx(2, "%s=%s: write ADDRESS[+COUNT[/BITS]]", name, text);
    for (unsigned i = 0; i < width / 8; i++)
        pool.first = pool.first << 8 | bytes[i];
    pool.step = (unsigned __int128)1 << (width - bits);
    if (!is_in_lab(pool.family, pool.first) ||
        !is_in_lab(pool.family, pool.first + pool.step * (pool.count - 1)))
        errx(2, "%s=%s is outside the lab; stay in 198.18.0.0/15 or 2001:db8::/32", name, text);
    return pool;
}

union endpoint pool_endpoint(const struct pool *pool, uint32_t index, uint16_t port)
{
    unsigned __int128 address = pool->first + pool->step * (index % pool->count);
    union endpoint endpoint = {.v6 = {.sin6_family = pool->family, .sin6_port = htons(port)}};

    if (pool->family == AF_INET)
        endpoint.v4.sin_addr.s_addr = htonl(address);
    else
        for (int i = 15; i >= 0; i--, address >>= 8)
            endpoint.v6.sin6_addr.s6_addr[i] = address;
    return endpoint;
}

uint32_t draw(struct sg_random *random, const char *range)
{
    unsigned low, high;
    char form;
    int fields = sscanf(range, "%u%c%u", &low, &form, &high);

    if (fields == 1)
        return low;
    if (fields == 3 && low <= high && form == '-')
        return low + sg_random_below(random, high - low + 1ULL);
    if (fields == 3 && low <= high && form == '~' && low)
        return low * pow((high + 1.0) / low, sg_random_unit(random));
    errx(2, "'%s': write N, LOW-HIGH or LOW~HIGH", range);
}

void pause_ms(double milliseconds)
{
    struct timespec span = {milliseconds / 1e3, fmod(milliseconds, 1e3) * 1e6};

    if (milliseconds > 0)
        nanosleep(&span, NULL);
}
