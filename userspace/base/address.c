#include "base/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

struct sg_prefix sg_prefix_of(const struct sg_address *address, unsigned length)
{
    struct sg_prefix prefix = {*address, length};

    for (unsigned i = length / 8; i < sizeof(address->bytes); i++)
        prefix.address.bytes[i] &= i == length / 8 ? 0xff00 >> length % 8 : 0;
    return prefix;
}

int sg_prefix_parse(const char *text, struct sg_prefix *out)
{
    const char *slash = strchrnul(text, '/');
    char head[SG_ADDRESS_TEXT];
    struct sg_address address;
    unsigned long bits = 128, length;
    __be32 ipv4;

    snprintf(head, sizeof(head), "%.*s", (int)(slash - text), text);
    if (inet_pton(AF_INET, head, &ipv4) == 1) {
        address = sg_address_from_ipv4(ipv4);
        bits = 32;
    } else if (inet_pton(AF_INET6, head, address.bytes) != 1) {
        return sg_fail(EINVAL,
                       "'%.60s' is not an address; write it like 192.0.2.7, 192.0.2.0/24 "
                       "or 2001:db8::/32",
                       text);
    }
    length = bits;
    if (*slash) {
        char *end;

        length = strtoul(slash + 1, &end, 10);
        if (!isdigit((unsigned char)slash[1]) || *end || length > bits)
            return sg_fail(EINVAL, "'%.60s' has a bad prefix length; use 0 to %lu", text, bits);
    }
    *out = sg_prefix_of(&address, length + 128 - bits);
    return 0;
}

bool sg_prefix_contains(const struct sg_prefix *prefix, const struct sg_address *address)
{
    struct sg_prefix around = sg_prefix_of(address, prefix->length);

    return sg_address_equal(&around.address, &prefix->address) &&
           sg_address_is_ipv4(address) == sg_address_is_ipv4(&prefix->address);
}

bool sg_prefix_overlaps(const struct sg_prefix *a, const struct sg_prefix *b)
{
    return sg_prefix_contains(a, &b->address) || sg_prefix_contains(b, &a->address);
}

const char *sg_address_text(const struct sg_address *address, char text[SG_ADDRESS_TEXT])
{
    bool ipv4 = sg_address_is_ipv4(address);

    inet_ntop(ipv4 ? AF_INET : AF_INET6, address->bytes + (ipv4 ? 12 : 0), text, SG_ADDRESS_TEXT);
    return text;
}

const char *sg_prefix_text(const struct sg_prefix *prefix, char text[SG_ADDRESS_TEXT])
{
    size_t used = strlen(sg_address_text(&prefix->address, text));

    if (prefix->length < 128)
        snprintf(text + used, SG_ADDRESS_TEXT - used, "/%llu",
                 prefix->length - (sg_address_is_ipv4(&prefix->address) ? 96 : 0));
    return text;
}
