/* The benign day's wire: takes packets in any order, and writes their headers in order of time. */
#pragma once

#include "capture/writer.h"

struct sg_day_address {
    bool is_ipv6;
    uint8_t bytes[16]; /* IPv4 uses the first four */
};

struct sg_day_packet {
    double time; /* seconds since midnight */
    struct sg_day_address from, to;
    uint8_t protocol;            /* IPPROTO_ICMP stands for ICMPv6 too */
    uint8_t flags;               /* TCP's flags, or the ICMP type as IPv4 numbers it */
    uint16_t from_port, to_port; /* of an echo, `from_port` is the identifier */
    uint16_t payload;
    uint32_t sequence, acknowledged;
    /* An ICMP error quotes a UDP datagram from `to` and `to_port`, sent here and to `from_port`. */
    struct sg_day_address quoted;
};

struct sg_day_wire {
    struct sg_capture_writer *writer;
    struct sg_day_packet *heap;
    size_t count, capacity;
    uint64_t written;
};

/* Ethernet, IPv6, an ICMP error and the two headers that it quotes. */
#define SG_DAY_MAX_HEADERS 110

/* Writes the packet's headers, from Ethernet's on. Gives their size. */
size_t sg_day_headers(const struct sg_day_packet *packet, uint8_t frame[SG_DAY_MAX_HEADERS]);

/* The packet's addresses and ports the other way round, and its data acknowledged. */
struct sg_day_packet sg_day_answer(const struct sg_day_packet *packet, uint8_t flags,
                                   uint16_t payload);

void sg_day_wire_cleanup(struct sg_day_wire *wire);

void sg_day_wire_add(struct sg_day_wire *wire, const struct sg_day_packet *packet);

/* Writes the packets before `time`. No earlier one may be added afterwards. */
int sg_day_wire_flush(struct sg_day_wire *wire, double time);
