/* Addresses and prefixes as users write them. IPv4 is held as IPv4-mapped IPv6 (::ffff:a.b.c.d). */
#pragma once

#include <stdbool.h>

#include "bpf/packet.h"

/* Room for "address/length" and its NUL. */
#define SG_ADDRESS_TEXT 52

struct sg_prefix {
    struct sg_address address; /* bits past `length` are zero */
    __u64 length;              /* of the 128 bits: an IPv4 /24 is 120 */
};

_Static_assert(sizeof(struct sg_prefix) == sizeof(struct sg_address) + sizeof(__u64),
               "prefixes are compared as bytes, and padding would hold whatever was on the stack");

/* The prefix of that length around an address. */
struct sg_prefix sg_prefix_of(const struct sg_address *address, unsigned length);

/* Reads "ADDRESS" or "ADDRESS/LENGTH". Host bits are cleared. */
int sg_prefix_parse(const char *text, struct sg_prefix *out);

bool sg_prefix_contains(const struct sg_prefix *prefix, const struct sg_address *address);

/* One of them contains the other. */
bool sg_prefix_overlaps(const struct sg_prefix *a, const struct sg_prefix *b);

/* Both return `text`. A prefix of one address is written without its length. */
const char *sg_address_text(const struct sg_address *address, char text[SG_ADDRESS_TEXT]);
const char *sg_prefix_text(const struct sg_prefix *prefix, char text[SG_ADDRESS_TEXT]);
