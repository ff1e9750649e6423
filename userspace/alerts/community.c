#include "alerts/community.h"

#include <sha1.h>
#include <string.h>

#include "base/memory.h"

#define FLOW_ID_BITS 51

/* The ICMP type that answers this one or is answered by it; -1 for a one-way message. */
static int counterpart(uint8_t protocol, uint8_t type)
{
    static const uint8_t pairs[][3] = {
        {SG_ICMP, 8, 0},       {SG_ICMP, 9, 10},      {SG_ICMP, 13, 14},     {SG_ICMP, 15, 16},
        {SG_ICMP, 17, 18},     {SG_ICMPV6, 128, 129}, {SG_ICMPV6, 130, 131}, {SG_ICMPV6, 133, 134},
        {SG_ICMPV6, 135, 136}, {SG_ICMPV6, 139, 140}, {SG_ICMPV6, 144, 145},
    };

    for (size_t i = 0; i < SG_COUNT(pairs); i++)
        if (pairs[i][0] == protocol && (pairs[i][1] == type || pairs[i][2] == type))
            return pairs[i][1] + pairs[i][2] - type;
    return -1;
}

static void hash_address(SHA1_CTX *hash, const struct sg_address *address, bool ipv4)
{
    SHA1Update(hash, address->bytes + (ipv4 ? 12 : 0), ipv4 ? 4 : 16);
}

static struct sg_community_id encode(const uint8_t digest[SHA1_DIGEST_LENGTH + 1])
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    struct sg_community_id id = {.text = "1:"};
    char *out = id.text + 2;

    for (unsigned bit = 0; bit < SHA1_DIGEST_LENGTH * 8; bit += 6)
        *out++ = digits[(digest[bit / 8] << 8 | digest[bit / 8 + 1]) >> (10 - bit % 8) & 63];
    *out = '=';
    memcpy(&id.number, digest, sizeof(id.number));
    id.number >>= 64 - FLOW_ID_BITS;
    return id;
}

struct sg_community_id sg_community_id(const struct sg_key *key, uint8_t icmp_type,
                                       uint8_t icmp_code)
{
    struct sg_key flow = *key;
    bool ipv4 = sg_address_is_ipv4(&flow.source) && sg_address_is_ipv4(&flow.destination);
    bool one_way = false;

    if (sg_key_is_icmp(&flow)) {
        int other = counterpart(flow.protocol, icmp_type);

        one_way = other < 0;
        flow.source_port = icmp_type;
        flow.destination_port = one_way ? icmp_code : other;
    }

    int order = memcmp(flow.source.bytes, flow.destination.bytes, sizeof(flow.source.bytes));

    if (!one_way && (order > 0 || (!order && flow.source_port > flow.destination_port)))
        sg_key_reverse(&flow);

    const uint8_t seed[2] = {0};
    const uint8_t rest[] = {flow.protocol,
                            0,
                            flow.source_port >> 8,
                            flow.source_port & 0xff,
                            flow.destination_port >> 8,
                            flow.destination_port & 0xff};
    uint8_t digest[SHA1_DIGEST_LENGTH + 1] = {0};
    SHA1_CTX hash;

    SHA1Init(&hash);
    SHA1Update(&hash, seed, sizeof(seed));
    hash_address(&hash, &flow.source, ipv4);
    hash_address(&hash, &flow.destination, ipv4);
    SHA1Update(&hash, rest, sg_key_is_icmp(&flow) || sg_key_has_ports(&flow) ? sizeof(rest) : 2);
    SHA1Final(digest, &hash);
    return encode(digest);
}
