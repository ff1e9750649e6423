/* What the data path keeps of a packet's headers. */
#pragma once

#include "bpf/portable.h"

/* IPv4 is held as ::ffff:a.b.c.d. */
struct sg_address {
    union {
        __u8 bytes[16];
        __u64 words[2];
    };
};

#define SG_IPV4_MAPPED 0xffff0000U

SG_INLINE struct sg_address sg_address_from_ipv4(__be32 address)
{
    return (struct sg_address){.words = {0, (__u64)address << 32 | SG_IPV4_MAPPED}};
}

SG_INLINE bool sg_address_is_ipv4(const struct sg_address *address)
{
    return !(address->words[0] | ((__u32)address->words[1] ^ SG_IPV4_MAPPED));
}

SG_INLINE bool sg_address_equal(const struct sg_address *a, const struct sg_address *b)
{
    return !((a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1]));
}

enum sg_protocol {
    SG_ICMP = 1,
    SG_IGMP = 2,
    SG_TCP = 6,
    SG_UDP = 17,
    SG_ICMPV6 = 58,
    SG_OSPF = 89,
    SG_VRRP = 112,
    SG_SCTP = 132,
};

/* Hop-by-hop, routing, fragment, authentication and destination options. */
SG_INLINE bool sg_is_ipv6_extension(__u8 protocol)
{
    return protocol == 0 || protocol == 43 || protocol == 44 || protocol == 51 || protocol == 60;
}

/*
 * A flow, as its arriving packets spell it. Ports are in host order. An ICMP query has its
 * identifier as the asker's port.
 */
struct sg_key {
    struct sg_address source, destination;
    union {
        struct {
            __u16 source_port, destination_port;
            __u8 protocol;
            __u8 group; /* of links that share state */
            __u16 used; /* 1; a slot's is 0 while empty and 2 while being filled */
        };
        __u64 rest;
    };
};

SG_INLINE void sg_key_reverse(struct sg_key *key)
{
    struct sg_address source = key->source;
    __u16 source_port = key->source_port;

    key->source = key->destination;
    key->source_port = key->destination_port;
    key->destination = source;
    key->destination_port = source_port;
}

SG_INLINE bool sg_key_is_icmp(const struct sg_key *key)
{
    return key->protocol == SG_ICMP || key->protocol == SG_ICMPV6;
}

/* The port that names the service; ICMP has none. */
SG_INLINE __u16 sg_key_service(const struct sg_key *key)
{
    return sg_key_is_icmp(key) ? 0 : key->destination_port;
}

enum sg_packet_kind {
    SG_PACKET_FLOW,       /* belongs to the flow `key` */
    SG_PACKET_ICMP_ERROR, /* about the packet `quoted` */
    SG_PACKET_FRAGMENT,   /* not the first: it has no ports */
    SG_PACKET_CONTROL,
    SG_PACKET_OTHER,     /* not IP */
    SG_PACKET_MALFORMED, /* its addresses are in `key` if key.used is set */
};

enum sg_tcp_flag {
    SG_FIN = 0x01,
    SG_SYN = 0x02,
    SG_RST = 0x04,
    SG_ACK = 0x10,
};

enum sg_packet_mark {
    SG_MARK_FIRST_FRAGMENT = 1,
    SG_MARK_QUERY = 2,   /* ICMP echo, timestamp or mask request */
    SG_MARK_REPLY = 4,   /* only ever sent in answer: SYN-ACK, RST, ICMP reply or error */
    SG_MARK_REFUSAL = 8, /* RST, or ICMP unreachable other than "too big" */
};

struct sg_packet {
    struct sg_key key;
    __u32 payload; /* bytes after the transport header, by the headers' own lengths */
    __u32 sequence, acknowledged;
    __u32 fragment_id;
    __u8 kind, marks, tcp_flags;
    __u8 hop_limit; /* tells on-link control traffic; never a feature */
    __u8 icmp_type, icmp_code;
    __u16 segments; /* above 1 for an egress packet that is yet to be split (GSO) */
    struct sg_key quoted;
};

SG_INLINE bool sg_packet_is_syn(const struct sg_packet *packet)
{
    return (packet->tcp_flags & (SG_SYN | SG_ACK | SG_RST | SG_FIN)) == SG_SYN;
}

/* A segment of an open connection. */
SG_INLINE bool sg_packet_is_ack(const struct sg_packet *packet)
{
    return (packet->tcp_flags & (SG_SYN | SG_ACK | SG_RST)) == SG_ACK;
}
