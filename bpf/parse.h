/* Headers to struct sg_packet. Lengths come from the headers, so a cut-off payload is no matter. */
#pragma once

#include "bpf/packet.h"

#define SG_MAX_VLAN_TAGS 3
#define SG_MAX_MPLS_LABELS 4
#define SG_MAX_IPV6_HEADERS 8

#define SG_ETHER_IPV4 0x0800
#define SG_ETHER_IPV6 0x86dd

#define SG_BOOTP_HEADER 236

struct sg_cursor {
    const __u8 *at, *end;
};

/* Headers are not aligned. */
#ifdef __bpf__ /* where memcpy would load each byte by itself */
typedef __u16 __attribute__((may_alias)) sg_raw16;
typedef __u32 __attribute__((may_alias)) sg_raw32;
typedef __u64 __attribute__((may_alias)) sg_raw64;
#define SG_RAW(bits, at) (*(const sg_raw##bits *)(at))
#else
#define SG_RAW(bits, at)                                                                           \
    ({                                                                                             \
        __u##bits sg_raw_;                                                                         \
        __builtin_memcpy(&sg_raw_, at, sizeof(sg_raw_));                                           \
        sg_raw_;                                                                                   \
    })
#endif

SG_INLINE bool sg_has(const struct sg_cursor *cursor, __u32 size)
{
    return cursor->at + size <= cursor->end;
}

SG_INLINE __u16 sg_load16(const struct sg_cursor *cursor, __u32 offset)
{
    return SG_BE16(SG_RAW(16, cursor->at + offset));
}

SG_INLINE __u32 sg_load32(const struct sg_cursor *cursor, __u32 offset)
{
    return SG_BE32(SG_RAW(32, cursor->at + offset));
}

/* For what carries IP without naming the version. */
SG_INLINE __u16 sg_parse_ip_version(const struct sg_cursor *cursor)
{
    if (!sg_has(cursor, 1))
        return 0;
    __u8 version = cursor->at[0] >> 4;

    return version == 4 ? SG_ETHER_IPV4 : version == 6 ? SG_ETHER_IPV6 : 0;
}

SG_INLINE __u16 sg_parse_pppoe(struct sg_cursor *cursor)
{
    if (!sg_has(cursor, 8))
        return 0;
    __u16 protocol = sg_load16(cursor, 6);

    cursor->at += 8;
    return protocol == 0x21 ? SG_ETHER_IPV4 : protocol == 0x57 ? SG_ETHER_IPV6 : 0x8864;
}

SG_INLINE __u16 sg_parse_mpls(struct sg_cursor *cursor)
{
    for (int i = 0; i < SG_MAX_MPLS_LABELS && sg_has(cursor, 4); i++) {
        bool bottom = cursor->at[2] & 1;

        cursor->at += 4;
        if (bottom)
            return sg_parse_ip_version(cursor);
    }
    return 0;
}

/* What follows a frame's link headers: its offset above its EtherType, which is 0 if unknown. */
typedef __u32 sg_link_end;

/* For the frames that carry IP at once. 0 for any other. */
SG_INLINE sg_link_end sg_parse_plain_link(struct sg_cursor cursor, bool raw_ip)
{
    if (raw_ip)
        return sg_parse_ip_version(&cursor);
    __u16 type = sg_has(&cursor, 14) ? sg_load16(&cursor, 12) : 0;

    return type == SG_ETHER_IPV4 || type == SG_ETHER_IPV6 ? 14 << 16 | type : 0;
}

/* Skips Ethernet, VLAN tags, PPPoE and MPLS. */
SG_INLINE sg_link_end sg_parse_link(struct sg_cursor cursor)
{
    const __u8 *start = cursor.at;

    if (!sg_has(&cursor, 14))
        return 0;
    __u16 type = sg_load16(&cursor, 12);

    cursor.at += 14;
    for (int i = 0; i < SG_MAX_VLAN_TAGS; i++) {
        if ((type != 0x8100 && type != 0x88a8 && type != 0x9100) || !sg_has(&cursor, 4))
            break;
        type = sg_load16(&cursor, 2);
        cursor.at += 4;
    }
    if (type == 0x8864)
        type = sg_parse_pppoe(&cursor);
    else if (type == 0x8847)
        type = sg_parse_mpls(&cursor);
    return (__u32)(cursor.at - start) << 16 | type;
}

/* ARP, PPPoE discovery and PPP's own protocols, 802.3 (STP), LACP, EAPOL and LLDP. */
SG_INLINE bool sg_is_link_control(__u16 type)
{
    return type == 0x0806 || type == 0x8863 || type == 0x8864 || (type && type <= 1500) ||
           type == 0x8809 || type == 0x888e || type == 0x88cc;
}

SG_INLINE void sg_parse_ipv4_key(const struct sg_cursor *cursor, struct sg_key *key)
{
    key->source = sg_address_from_ipv4(SG_RAW(32, cursor->at + 12));
    key->destination = sg_address_from_ipv4(SG_RAW(32, cursor->at + 16));
    key->protocol = cursor->at[9];
    key->used = 1;
}

SG_INLINE void sg_parse_ipv6_key(const struct sg_cursor *cursor, struct sg_key *key)
{
    key->source.words[0] = SG_RAW(64, cursor->at + 8);
    key->source.words[1] = SG_RAW(64, cursor->at + 16);
    key->destination.words[0] = SG_RAW(64, cursor->at + 24);
    key->destination.words[1] = SG_RAW(64, cursor->at + 32);
    key->protocol = cursor->at[6];
    key->used = 1;
}

/* A packet that is yet to be split may leave its length field 0; the frame's length tells then. */
SG_INLINE enum sg_packet_kind sg_parse_ipv4(struct sg_cursor *cursor, __u32 frame_length,
                                            struct sg_packet *packet)
{
    if (!sg_has(cursor, 20))
        return SG_PACKET_MALFORMED;
    __u32 header = (cursor->at[0] & 15) * 4;
    __u32 length = sg_load16(cursor, 2) ?: frame_length;
    __u16 fragment = sg_load16(cursor, 6) & 0x3fff;

    sg_parse_ipv4_key(cursor, &packet->key);
    packet->hop_limit = cursor->at[8];
    if (header < 20 || length < header)
        return SG_PACKET_MALFORMED;
    packet->payload = length - header;
    if (fragment) {
        packet->fragment_id = sg_load16(cursor, 4);
        if (fragment & 0x1fff)
            return SG_PACKET_FRAGMENT;
        packet->marks = SG_MARK_FIRST_FRAGMENT;
    }
    cursor->at += header;
    return SG_PACKET_FLOW;
}

SG_INLINE enum sg_packet_kind sg_parse_ipv6_header(struct sg_cursor *cursor, __u32 frame_length,
                                                   struct sg_packet *packet)
{
    if (!sg_has(cursor, 40))
        return SG_PACKET_MALFORMED;
    sg_parse_ipv6_key(cursor, &packet->key);
    /* These would pass for IPv4 in the tables, and are never valid on a wire. */
    if (sg_address_is_ipv4(&packet->key.source))
        packet->key.source.words[1] &= ~(__u64)SG_IPV4_MAPPED;
    packet->payload = sg_load16(cursor, 4) ?: frame_length - sg_min(frame_length, 40);
    packet->hop_limit = cursor->at[7];
    cursor->at += 40;
    return SG_PACKET_FLOW;
}

/* A chain that is too long, or cut by fragmenting, is a flow of the header where reading ended. */
SG_INLINE enum sg_packet_kind sg_parse_ipv6(struct sg_cursor *cursor, __u32 frame_length,
                                            struct sg_packet *packet)
{
    if (sg_parse_ipv6_header(cursor, frame_length, packet) != SG_PACKET_FLOW)
        return SG_PACKET_MALFORMED;
    for (int i = 0; i < SG_MAX_IPV6_HEADERS; i++) {
        __u8 protocol = packet->key.protocol;

        if (SG_LIKELY(!sg_is_ipv6_extension(protocol)) || !sg_has(cursor, 8))
            break;
        __u32 size = protocol == 51 ? (cursor->at[1] + 2) * 4 : (cursor->at[1] + 1) * 8;

        packet->key.protocol = cursor->at[0];
        if (protocol == 44) {
            size = 8;
            packet->fragment_id = sg_load32(cursor, 4);
            if (sg_load16(cursor, 2) & 0xfff8)
                return SG_PACKET_FRAGMENT;
            packet->marks = SG_MARK_FIRST_FRAGMENT;
        }
        packet->payload -= sg_min(packet->payload, size);
        cursor->at += size;
    }
    return SG_PACKET_FLOW;
}

SG_INLINE bool sg_is_icmp_query(__u8 protocol, __u8 type)
{
    return protocol == SG_ICMP ? type == 8 || type == 13 || type == 15 || type == 17 : type == 128;
}

SG_INLINE bool sg_is_icmp_answer(__u8 protocol, __u8 type)
{
    return protocol == SG_ICMP ? type == 0 || type == 14 || type == 16 || type == 18 : type == 129;
}

SG_INLINE bool sg_is_icmp_error(__u8 protocol, __u8 type)
{
    return protocol == SG_ICMP ? (type >= 3 && type <= 5) || type == 11 || type == 12
                               : type >= 1 && type <= 4;
}

SG_INLINE void sg_parse_port_pair(const struct sg_cursor *cursor, struct sg_key *key)
{
    key->source_port = sg_load16(cursor, 0);
    key->destination_port = sg_load16(cursor, 2);
}

/* From the first eight bytes of a transport header, which the caller has checked. */
SG_INLINE void sg_parse_ports(const struct sg_cursor *cursor, struct sg_key *key)
{
    __u8 protocol = key->protocol;

    if (SG_LIKELY(protocol == SG_TCP || protocol == SG_UDP || protocol == SG_SCTP)) {
        sg_parse_port_pair(cursor, key);
    } else if (sg_key_is_icmp(key)) {
        if (sg_is_icmp_query(protocol, cursor->at[0]))
            key->source_port = sg_load16(cursor, 4);
        else if (sg_is_icmp_answer(protocol, cursor->at[0]))
            key->destination_port = sg_load16(cursor, 4);
    }
}

/* The packet that an ICMP error is about. `quoted->used` stays 0 if it cannot be read. */
SG_INLINE void sg_parse_quote(struct sg_cursor *cursor, __u8 protocol, struct sg_key *quoted)
{
    *quoted = (struct sg_key){0};
    if (protocol == SG_ICMP && sg_has(cursor, 20)) {
        sg_parse_ipv4_key(cursor, quoted);
        cursor->at += (__u32)((cursor->at[0] & 15) * 4);
    } else if (protocol == SG_ICMPV6 && sg_has(cursor, 48)) {
        sg_parse_ipv6_key(cursor, quoted);
        cursor->at += 40;
        if (quoted->protocol == 44) {
            quoted->protocol = cursor->at[0];
            cursor->at += 8;
        }
    }
    if (sg_has(cursor, 8))
        sg_parse_ports(cursor, quoted);
}

SG_INLINE enum sg_packet_kind sg_parse_icmp(struct sg_cursor *cursor, struct sg_packet *packet)
{
    __u8 protocol = packet->key.protocol, type = cursor->at[0], code = cursor->at[1];

    packet->icmp_type = type;
    packet->icmp_code = code;
    packet->payload -= 8;
    if (sg_is_icmp_query(protocol, type))
        packet->marks |= SG_MARK_QUERY;
    else if (sg_is_icmp_answer(protocol, type))
        packet->marks |= SG_MARK_REPLY;
    if (!sg_is_icmp_error(protocol, type))
        return SG_PACKET_FLOW;

    packet->marks |= SG_MARK_REPLY;
    if (protocol == SG_ICMP ? type == 3 && code != 4 : type == 1)
        packet->marks |= SG_MARK_REFUSAL;
    cursor->at += 8;
    sg_parse_quote(cursor, protocol, &packet->quoted);
    return SG_PACKET_ICMP_ERROR;
}

SG_INLINE void sg_parse_tcp(const struct sg_cursor *cursor, struct sg_packet *packet)
{
    packet->sequence = sg_load32(cursor, 4);
    /*
     * A tiny first fragment ends before the flags. Taken for a SYN, it cannot hide in an old flow.
     */
    if (!sg_has(cursor, 14) || packet->payload < 14) {
        packet->tcp_flags = SG_SYN;
        packet->payload = 0;
        return;
    }
    __u8 flags = cursor->at[13];

    packet->acknowledged = sg_load32(cursor, 8);
    packet->tcp_flags = flags;
    packet->payload -= sg_min(packet->payload, (cursor->at[12] >> 4) * 4);
    if (flags & SG_RST)
        packet->marks |= SG_MARK_REPLY | SG_MARK_REFUSAL;
    else if ((flags & (SG_SYN | SG_ACK)) == (SG_SYN | SG_ACK))
        packet->marks |= SG_MARK_REPLY;
}

/*
 * `cursor` is at the UDP header, here and below, and bytes that are not at hand count as right.
 * Plain BOOTP has no magic cookie, and some links have no hardware address.
 */
SG_INLINE bool sg_is_bootp(const struct sg_cursor *cursor, const struct sg_packet *packet)
{
    if (packet->payload < SG_BOOTP_HEADER)
        return false;
    if (!sg_has(cursor, 8 + 3))
        return true;
    __u8 operation = cursor->at[8], address_size = cursor->at[8 + 2];

    /* A reply goes to a client or a relay, and a request never to a client. */
    return (operation == 2 || (operation == 1 && packet->key.destination_port == 67)) &&
           address_size <= 16;
}

/* After a header of this size comes nothing, or an option that ends within the message. */
SG_INLINE bool sg_dhcpv6_option_fits(const struct sg_cursor *cursor, const struct sg_packet *packet,
                                     __u32 header)
{
    if (packet->payload < header + 4)
        return packet->payload == header;
    return !sg_has(cursor, 8 + header + 4) || packet->marks & SG_MARK_FIRST_FRAGMENT ||
           sg_load16(cursor, 8 + header + 2) <= packet->payload - header - 4;
}

/* Any type but the reserved 0, since new ones are still assigned. A relay's has a longer header. */
SG_INLINE bool sg_is_dhcpv6(const struct sg_cursor *cursor, const struct sg_packet *packet)
{
    __u8 type = sg_has(cursor, 8 + 1) ? cursor->at[8] : 1;

    if (type == 12 || type == 13)
        return sg_dhcpv6_option_fits(cursor, packet, 34);
    return type && sg_dhcpv6_option_fits(cursor, packet, 4);
}

/* DHCP between its own two ports, and single-hop BFD. */
SG_INLINE bool sg_is_udp_control(const struct sg_cursor *cursor, const struct sg_packet *packet)
{
    __u16 from = packet->key.source_port, to = packet->key.destination_port;

    if (SG_LIKELY(to > 3785))
        return false;
    if (to >= 3784)
        return packet->hop_limit >= (to == 3784 ? 255 : 254);
    if (sg_address_is_ipv4(&packet->key.source))
        return (to == 67 || to == 68) && (from == 67 || from == 68) && sg_is_bootp(cursor, packet);
    return (to == 546 || to == 547) && (from == 546 || from == 547) && sg_is_dhcpv6(cursor, packet);
}

/* A hop limit of 255, or of 1 towards a multicast group, shows that no router has forwarded it. */
SG_INLINE bool sg_is_ip_control(const struct sg_packet *packet)
{
    const struct sg_address *to = &packet->key.destination;
    bool group = sg_address_is_ipv4(to) ? to->bytes[12] >> 4 == 0xe : to->bytes[0] == 0xff;
    __u8 type = packet->icmp_type;

    switch (packet->key.protocol) {
    case SG_ICMPV6:
        if (type >= 133 && type <= 137) /* neighbour discovery */
            return packet->hop_limit == 255;
        return ((type >= 130 && type <= 132) || type == 143) && packet->hop_limit == 1 && group;
    case SG_IGMP:
        return packet->hop_limit == 1 && group;
    case SG_VRRP:
        return packet->hop_limit == 255;
    case SG_OSPF: /* neighbours also talk by unicast */
        return packet->hop_limit == 1 || packet->hop_limit == 255;
    default:
        return false;
    }
}

/* TCP or UDP. */
SG_INLINE enum sg_packet_kind sg_parse_segment(const struct sg_cursor *cursor,
                                               struct sg_packet *packet)
{
    if (!sg_has(cursor, 8) || packet->payload < 8)
        return SG_PACKET_MALFORMED;
    sg_parse_port_pair(cursor, &packet->key);
    if (packet->key.protocol == SG_TCP) {
        sg_parse_tcp(cursor, packet);
        return SG_PACKET_FLOW;
    }
    packet->payload -= 8;
    return sg_is_udp_control(cursor, packet) ? SG_PACKET_CONTROL : SG_PACKET_FLOW;
}

SG_INLINE enum sg_packet_kind sg_parse_transport(struct sg_cursor *cursor, struct sg_packet *packet)
{
    enum sg_packet_kind kind = SG_PACKET_FLOW;

    if (packet->key.protocol == SG_TCP || packet->key.protocol == SG_UDP)
        return sg_parse_segment(cursor, packet);
    if (!sg_has(cursor, 8) || packet->payload < 8)
        return SG_PACKET_FLOW;
    sg_parse_ports(cursor, &packet->key);
    if (sg_key_is_icmp(&packet->key))
        kind = sg_parse_icmp(cursor, packet);
    return sg_is_ip_control(packet) ? SG_PACKET_CONTROL : kind;
}

/*
 * Parses the common case, TCP or UDP right after a plain IPv4 or IPv6 header, for which the
 * compiler can drop most of the parser. For any other it returns false, and the packet is of no
 * use.
 */
SG_INLINE bool sg_parse_common(struct sg_cursor cursor, bool raw_ip, __u32 length,
                               struct sg_packet *packet)
{
    __u16 type = sg_parse_plain_link(cursor, raw_ip);
    enum sg_packet_kind kind;
    __u32 offset = raw_ip ? 0 : 14;

    cursor.at += offset;
    if (type == SG_ETHER_IPV4 && sg_has(&cursor, 28) && cursor.at[0] == 0x45 &&
        !(sg_load16(&cursor, 6) & 0x3fff) && (cursor.at[9] == SG_TCP || cursor.at[9] == SG_UDP))
        kind = sg_parse_ipv4(&cursor, length - offset, packet);
    else if (type == SG_ETHER_IPV6 && sg_has(&cursor, 48) &&
             (cursor.at[6] == SG_TCP || cursor.at[6] == SG_UDP))
        kind = sg_parse_ipv6_header(&cursor, length - offset, packet);
    else
        return false;
    return kind == SG_PACKET_FLOW && sg_parse_segment(&cursor, packet) == SG_PACKET_FLOW;
}

/* Fills a zeroed packet from the bytes at hand of a frame that is `length` bytes long. */
SG_INLINE void sg_parse(struct sg_cursor cursor, sg_link_end link, __u32 length,
                        struct sg_packet *packet)
{
    __u32 offset = link >> 16 & 63;
    __u16 type = link;
    enum sg_packet_kind kind;

    cursor.at += offset;
    length -= sg_min(length, offset);
    if (type == SG_ETHER_IPV4)
        kind = sg_parse_ipv4(&cursor, length, packet);
    else if (type == SG_ETHER_IPV6)
        kind = sg_parse_ipv6(&cursor, length, packet);
    else
        kind = sg_is_link_control(type) ? SG_PACKET_CONTROL : SG_PACKET_OTHER;
    packet->kind = kind == SG_PACKET_FLOW ? sg_parse_transport(&cursor, packet) : kind;
}
