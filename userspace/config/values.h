/* Values as an administrator writes them, in the configuration file and on the command line. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

/* Whether two names are the same but for letter case, and '-' or ' ' for '_'. */
bool sg_name_equal(const char *a, const char *b);

/* The number of letters to insert, delete, change or swap to get from one name to the other. */
size_t sg_name_distance(const char *a, const char *b);

/* Whether `name` is close enough to what was `written` to be suggested. */
bool sg_name_resembles(const char *written, const char *name);

/* The index of a word in a list that ends with NULL. */
int sg_parse_choice(const char *text, const char *const choices[], unsigned *out);

/* yes, no, true, false, on, off, 1 or 0 */
int sg_parse_switch(const char *text, bool *out);

/* "90", "90s", "10 min", "1h30m", "7d", as seconds from `min` to `max`. */
int sg_parse_duration(const char *text, uint32_t min, uint32_t max, uint32_t *out);

/* "65536", "64k" or "1M", which must be a power of two from `min` to `max`. */
int sg_parse_slots(const char *text, uint32_t min, uint32_t max, uint32_t *out);

/* "9464" (on loopback), "192.0.2.1:9464" or "[::1]:9464" */
int sg_parse_endpoint(const char *text, struct sockaddr_storage *out);
