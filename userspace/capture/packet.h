/* A packet of a capture file: as it was recorded, and as the data path takes it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The link types that can be mapped, by their numbers in files (tcpdump.org/linktypes.html). */
enum sg_link_type {
    SG_LINK_NULL = 0,
    SG_LINK_ETHERNET = 1,
    SG_LINK_PPP = 9,
    SG_LINK_RAW_LINUX = 12,
    SG_LINK_RAW_OPENBSD = 14,
    SG_LINK_PPP_HDLC = 50,
    SG_LINK_PPPOE = 51,
    SG_LINK_RAW = 101,
    SG_LINK_CISCO_HDLC = 104,
    SG_LINK_WIFI = 105,
    SG_LINK_LOOP = 108,
    SG_LINK_SLL = 113,
    SG_LINK_PFLOG = 117,
    SG_LINK_RADIOTAP = 127,
    SG_LINK_PPI = 192,
    SG_LINK_IPV4 = 228,
    SG_LINK_IPV6 = 229,
    SG_LINK_NFLOG = 239,
    SG_LINK_SLL2 = 276,
};

enum sg_frame_kind {
    SG_FRAME_ETHERNET,
    SG_FRAME_IP,     /* starts at the IPv4 or IPv6 header */
    SG_FRAME_NOT_IP, /* link control, an encrypted or a cut-off link header: nothing to judge */
    SG_FRAME_UNSUPPORTED, /* a link type that is not listed above */
};

struct sg_frame {
    enum sg_frame_kind kind;
    const uint8_t *data;
    uint32_t captured; /* bytes at `data` */
    uint32_t length;   /* bytes that the frame had on the wire; never less than `captured` */
};

struct sg_capture_packet {
    uint64_t time_ns; /* since 1970, as recorded: it may go backwards */
    const uint8_t *data;
    uint32_t captured, length;
    uint32_t interface; /* pcapng's index; 0 in pcap */
    uint16_t link_type;
    bool fine_time;        /* the file's clock is not in whole microseconds */
    struct sg_frame frame; /* the same packet for the data path */
};
