#include "capture/link.h"

#include <linux/if_ether.h>
#include <linux/ppp_defs.h>
#include <string.h>
#include <sys/param.h>

#define NO_PROTOCOL 0
#define ANY_IP ETH_P_IP /* the data path reads the version from the header */

/* What follows a link header: where it starts, and its EtherType. */
struct payload {
    uint32_t offset;
    uint16_t protocol;
};

static const struct payload nothing = {0, NO_PROTOCOL};

static uint16_t big16(const uint8_t *bytes)
{
    return bytes[0] << 8 | bytes[1];
}

static uint16_t little16(const uint8_t *bytes)
{
    return bytes[1] << 8 | bytes[0];
}

static struct payload typed(const struct sg_frame *frame, uint32_t type_at, uint32_t header)
{
    return frame->captured < header ? nothing
                                    : (struct payload){header, big16(frame->data + type_at)};
}

/* Address family numbers differ between systems, so the IP header is asked instead. */
static struct payload ip_at(const struct sg_frame *frame, uint32_t offset)
{
    int version = offset < frame->captured ? frame->data[offset] >> 4 : 0;

    return version == 4 || version == 6 ? (struct payload){offset, ANY_IP} : nothing;
}

static struct payload ppp(const struct sg_frame *frame)
{
    const uint8_t *data = frame->data;

    if (frame->captured < 5)
        return nothing;
    if (data[0] == 0x0f || data[0] == 0x8f) /* Cisco's HDLC shares the link type */
        return typed(frame, 2, 4);

    uint32_t at = data[0] == PPP_ALLSTATIONS && data[1] == PPP_UI ? 2 : 0;
    bool compressed = data[at] & 1;
    uint16_t protocol = compressed ? data[at] : big16(data + at);

    return protocol == PPP_IP || protocol == PPP_IPV6 ? ip_at(frame, at + 2 - compressed) : nothing;
}

/* An 802.11 data frame in the clear, which carries an LLC/SNAP header. */
static struct payload wifi(const struct sg_frame *frame)
{
    static const uint8_t snap[] = {0xaa, 0xaa, 3, 0, 0, 0};

    if (frame->captured < 2 || (frame->data[0] & 0x0c) != 0x08 || frame->data[1] & 0x40)
        return nothing;

    bool quality = frame->data[0] & 0x80, four_addresses = (frame->data[1] & 3) == 3;
    bool high_throughput = quality && frame->data[1] & 0x80;
    uint32_t header = 24 + 6 * four_addresses + 2 * quality + 4 * high_throughput;

    /* Some drivers pad the header to a multiple of four. */
    for (uint32_t at = header; at <= roundup(header, 4); at += 2)
        if (at + 8 <= frame->captured && !memcmp(frame->data + at, snap, sizeof(snap)))
            return typed(frame, at + 6, at + 8);
    return nothing;
}

/* A list of attributes in the writer's byte order. Every type is under 256, which reveals it. */
static struct payload nflog(const struct sg_frame *frame)
{
    const uint16_t payload_attribute = 9;

    for (uint32_t at = 4; at + 4 <= frame->captured;) {
        uint16_t (*read16)(const uint8_t *) = frame->data[at + 2] ? little16 : big16;
        uint32_t size = read16(frame->data + at);

        if (read16(frame->data + at + 2) == payload_attribute)
            return ip_at(frame, at + 4);
        at += roundup(MAX(size, 4), 4);
    }
    return nothing;
}

static void strip(struct sg_frame *frame, uint32_t size)
{
    size = MIN(size, frame->captured);
    frame->data += size;
    frame->captured -= size;
    frame->length -= size;
}

/* Removes a header of radio measurements, and gives the link type inside. */
static uint16_t unwrap(struct sg_frame *frame, uint16_t link_type)
{
    if (link_type != SG_LINK_RADIOTAP && link_type != SG_LINK_PPI)
        return link_type;
    if (frame->captured < 8) {
        strip(frame, frame->captured);
        return SG_LINK_WIFI;
    }

    uint16_t inner = link_type == SG_LINK_PPI ? little16(frame->data + 4) : SG_LINK_WIFI;

    strip(frame, little16(frame->data + 2));
    return inner;
}

/* VLAN tags, PPPoE, MPLS and ARP go to the data path behind a made-up Ethernet header. */
static struct sg_frame reframe(struct sg_frame frame, struct payload payload, uint8_t *scratch)
{
    strip(&frame, payload.offset);
    if (payload.protocol < ETH_P_802_3_MIN) {
        frame.kind = SG_FRAME_NOT_IP;
        return frame;
    }
    if (payload.protocol == ETH_P_IP || payload.protocol == ETH_P_IPV6) {
        frame.kind = SG_FRAME_IP;
        return frame;
    }

    uint32_t kept = MIN(frame.captured, SG_LINK_SCRATCH_SIZE - ETH_HLEN);

    memset(scratch, 0, ETH_HLEN);
    scratch[ETH_HLEN - 2] = payload.protocol >> 8;
    scratch[ETH_HLEN - 1] = payload.protocol & 0xff;
    memcpy(scratch + ETH_HLEN, frame.data, kept);
    return (struct sg_frame){SG_FRAME_ETHERNET, scratch, ETH_HLEN + kept,
                             ETH_HLEN + MIN(frame.length, UINT32_MAX - ETH_HLEN)};
}

struct sg_frame sg_link_frame(const struct sg_capture_packet *packet,
                              uint8_t scratch[SG_LINK_SCRATCH_SIZE])
{
    struct sg_frame frame = {SG_FRAME_ETHERNET, packet->data, packet->captured,
                             MAX(packet->length, packet->captured)};

    switch (unwrap(&frame, packet->link_type)) {
    case SG_LINK_ETHERNET:
        return frame;
    case SG_LINK_RAW:
    case SG_LINK_RAW_LINUX:
    case SG_LINK_RAW_OPENBSD:
    case SG_LINK_IPV4:
    case SG_LINK_IPV6:
        return reframe(frame, ip_at(&frame, 0), scratch);
    case SG_LINK_NULL:
    case SG_LINK_LOOP:
        return reframe(frame, ip_at(&frame, 4), scratch);
    case SG_LINK_SLL:
        return reframe(frame, typed(&frame, 14, 16), scratch);
    case SG_LINK_SLL2:
        return reframe(frame, typed(&frame, 0, 20), scratch);
    case SG_LINK_PPP:
    case SG_LINK_PPP_HDLC:
        return reframe(frame, ppp(&frame), scratch);
    case SG_LINK_CISCO_HDLC:
        return reframe(frame, typed(&frame, 2, 4), scratch);
    case SG_LINK_PPPOE:
        return reframe(frame, (struct payload){0, ETH_P_PPP_SES}, scratch);
    case SG_LINK_WIFI:
        return reframe(frame, wifi(&frame), scratch);
    case SG_LINK_NFLOG:
        return reframe(frame, nflog(&frame), scratch);
    case SG_LINK_PFLOG:
        return reframe(frame, ip_at(&frame, frame.captured ? roundup(frame.data[0], 4) : 0),
                       scratch);
    default:
        frame.kind = SG_FRAME_UNSUPPORTED;
        return frame;
    }
}
