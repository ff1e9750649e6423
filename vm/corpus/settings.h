/*
 * What the recorder's tools share: NAME=VALUE arguments, random draws and pools of lab addresses.
 * A wrong argument ends the tool with status 2.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#include "base/random.h"

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* "ADDRESS[+COUNT[/BITS]]": COUNT addresses, each in the next network of that prefix length. */
struct pool {
    int family;
    unsigned __int128 first, step;
    uint32_t count;
};

/* The value of the argument "name=...", or else `fallback`. A NULL fallback makes it required. */
const char *setting(char **argv, const char *name, const char *fallback);

/* The same, as a number. */
double setting_number(char **argv, const char *name, const char *fallback);

/* The same, as a pool. A pool that reaches outside the lab's networks is refused. */
struct pool setting_pool(char **argv, const char *name, const char *fallback);

/* One of the pool's addresses, with a port. */
union endpoint pool_endpoint(const struct pool *pool, uint32_t index, uint16_t port);

/* A number from "N", "LOW-HIGH" (uniform) or "LOW~HIGH" (as likely in each decade). */
uint32_t draw(struct sg_random *random, const char *range);

/* Sleeps. */
void pause_ms(double milliseconds);
