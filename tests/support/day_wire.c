#include "day_wire.h"

#include <net/ethernet.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/clock.h"

/* Tuesday, 3 March 2026, 00:00 UTC. */
#define MIDNIGHT_SECONDS 1772496000ULL
#define TCP_TIMESTAMP_BYTES 12
#define TCP_SYN_OPTION_BYTES 20

static uint8_t *put(uint8_t *at, uint64_t value, int bytes)
{
    while (bytes--)
        *at++ = value >> 8 * bytes;
    return at;
}

static uint8_t *put_ip(uint8_t *at, const struct sg_day_address *from,
                       const struct sg_day_address *to, uint8_t protocol, size_t length)
{
    uint32_t sum = 0;

    if (from->is_ipv6) {
        at = put(put(at, 0x60000000, 4), length, 2);
        at = put(put(at, protocol == IPPROTO_ICMP ? IPPROTO_ICMPV6 : protocol, 1), 60, 1);
        return mempcpy(mempcpy(at, from->bytes, 16), to->bytes, 16);
    }
    put(put(put(at, 0x4500, 2), 20 + length, 2), 0x4000ULL << 32 | 60 << 24 | protocol << 16, 8);
    memcpy(mempcpy(at + 12, from->bytes, 4), to->bytes, 4);
    for (int i = 0; i < 20; i += 2)
        sum += at[i] << 8 | at[i + 1];
    put(at + 10, ~(sum % 0xffff), 2);
    return at + 20;
}

static uint8_t *put_udp(uint8_t *at, uint16_t from_port, uint16_t to_port, uint16_t payload)
{
    return put(put(put(put(at, from_port, 2), to_port, 2), 8 + payload, 2), 0, 2);
}

static uint8_t *put_tcp(uint8_t *at, const struct sg_day_packet *packet)
{
    int options = packet->flags & TH_SYN   ? TCP_SYN_OPTION_BYTES
                  : packet->flags & TH_RST ? 0
                                           : TCP_TIMESTAMP_BYTES;

    at = put(put(at, packet->from_port, 2), packet->to_port, 2);
    at = put(put(at, packet->sequence, 4), packet->flags & TH_ACK ? packet->acknowledged : 0, 4);
    at = put(put(at, (20 + options) / 4 << 4, 1), packet->flags, 1);
    at = put(put(at, packet->flags & TH_RST ? 0 : options == 20 ? 64240 : 502, 2), 0, 4);
    /* MSS, window scale and SACK; then the timestamps. */
    if (options == TCP_SYN_OPTION_BYTES)
        at = put(put(at, 0x020405b401030307, 8), 0x0402, 2);
    else if (options)
        at = put(at, 0x0101, 2);
    return options ? put(put(put(at, 0x080a, 2), packet->time * 1e3, 4), 0, 4) : at;
}

static uint8_t *put_icmp(uint8_t *at, const struct sg_day_packet *packet)
{
    static const uint16_t type_and_code[][2] = {
        [ICMP_ECHO] = {ICMP_ECHO << 8, ICMP6_ECHO_REQUEST << 8},
        [ICMP_ECHOREPLY] = {ICMP_ECHOREPLY << 8, ICMP6_ECHO_REPLY << 8},
        [ICMP_TIME_EXCEEDED] = {ICMP_TIME_EXCEEDED << 8, ICMP6_TIME_EXCEEDED << 8},
        [ICMP_DEST_UNREACH] = {ICMP_DEST_UNREACH << 8 | ICMP_PORT_UNREACH,
                               ICMP6_DST_UNREACH << 8 | ICMP6_DST_UNREACH_NOPORT},
    };

    at = put(put(at, type_and_code[packet->flags][packet->from.is_ipv6], 2), 0, 2);
    if (packet->flags == ICMP_ECHO || packet->flags == ICMP_ECHOREPLY)
        return put(put(at, packet->from_port, 2), packet->sequence, 2);
    at = put_ip(put(at, 0, 4), &packet->to, &packet->quoted, IPPROTO_UDP, 8 + packet->payload);
    return put_udp(at, packet->to_port, packet->from_port, packet->payload);
}

static uint8_t *put_transport(uint8_t *at, const struct sg_day_packet *packet)
{
    switch (packet->protocol) {
    case IPPROTO_TCP:
        return put_tcp(at, packet);
    case IPPROTO_UDP:
        return put_udp(at, packet->from_port, packet->to_port, packet->payload);
    case IPPROTO_ICMP:
        return put_icmp(at, packet);
    default: /* ESP: an SPI for each direction, and a counter */
        return put(put(at, 0x10000 + packet->from_port, 4), packet->sequence, 4);
    }
}

size_t sg_day_headers(const struct sg_day_packet *packet, uint8_t frame[SG_DAY_MAX_HEADERS])
{
    uint8_t *ip = put(put(put(frame, 0x020000000001, 6), 0x020000000002, 6),
                      packet->from.is_ipv6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP, 2);
    uint8_t *transport = ip + (packet->from.is_ipv6 ? 40 : 20);
    uint8_t *end = put_transport(transport, packet);

    put_ip(ip, &packet->from, &packet->to, packet->protocol, end - transport + packet->payload);
    return end - frame;
}

struct sg_day_packet sg_day_answer(const struct sg_day_packet *packet, uint8_t flags,
                                   uint16_t payload)
{
    bool echo = packet->protocol == IPPROTO_ICMP;

    return (struct sg_day_packet){
        .time = packet->time,
        .from = packet->to,
        .to = packet->from,
        .protocol = packet->protocol,
        .flags = flags,
        .from_port = echo ? packet->from_port : packet->to_port,
        .to_port = packet->from_port,
        .payload = payload,
        .sequence = packet->acknowledged,
        .acknowledged = packet->sequence + packet->payload + !!(packet->flags & (TH_SYN | TH_FIN)),
        .quoted = packet->to,
    };
}

static int write_packet(struct sg_day_wire *wire, const struct sg_day_packet *packet)
{
    uint8_t frame[SG_DAY_MAX_HEADERS];
    size_t size = sg_day_headers(packet, frame);

    wire->written++;
    return sg_capture_writer_add(
        wire->writer, &(struct sg_capture_packet){.time_ns = MIDNIGHT_SECONDS * SG_NS_PER_SECOND +
                                                             (uint64_t)(packet->time * 1e6) * 1000,
                                                  .data = frame,
                                                  .captured = size,
                                                  .length = size + packet->payload,
                                                  .link_type = SG_LINK_ETHERNET});
}

void sg_day_wire_cleanup(struct sg_day_wire *wire)
{
    sg_capture_writer_cleanup(&wire->writer);
    free(wire->heap);
}

void sg_day_wire_add(struct sg_day_wire *wire, const struct sg_day_packet *packet)
{
    size_t hole = wire->count++;

    wire->heap = sg_grow(wire->heap, &wire->capacity, wire->count, sizeof(*packet));
    for (; hole && packet->time < wire->heap[(hole - 1) / 2].time; hole = (hole - 1) / 2)
        wire->heap[hole] = wire->heap[(hole - 1) / 2];
    wire->heap[hole] = *packet;
}

static void remove_first(struct sg_day_wire *wire)
{
    const struct sg_day_packet *last = &wire->heap[--wire->count];
    size_t hole = 0, child;

    for (; (child = 2 * hole + 1) < wire->count; hole = child) {
        child += wire->heap[child + 1].time < wire->heap[child].time;
        if (last->time <= wire->heap[child].time)
            break;
        wire->heap[hole] = wire->heap[child];
    }
    wire->heap[hole] = *last;
}

int sg_day_wire_flush(struct sg_day_wire *wire, double time)
{
    for (; wire->count && wire->heap[0].time < time; remove_first(wire)) {
        int result = write_packet(wire, &wire->heap[0]);

        if (result)
            return result;
    }
    return 0;
}
