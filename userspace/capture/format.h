/* The numbers of the two file formats (draft-ietf-opsawg-pcap and draft-ietf-opsawg-pcapng). */
#pragma once

#include <stdint.h>

#define SG_PCAP_MICROSECONDS 0xa1b2c3d4
#define SG_PCAP_NANOSECONDS 0xa1b23c4d
#define SG_PCAP_MODIFIED 0xa1b2cd34 /* some routers: 8 more bytes in each record's header */
#define SG_PCAP_HEADER_SIZE 24
#define SG_PCAP_RECORD_SIZE 16

#define SG_PCAPNG_BYTE_ORDER 0x1a2b3c4d
#define SG_PCAPNG_SECTION 0x0a0d0d0a
#define SG_PCAPNG_INTERFACE 1
#define SG_PCAPNG_OLD_PACKET 2
#define SG_PCAPNG_SIMPLE_PACKET 3
#define SG_PCAPNG_PACKET 6
#define SG_PCAPNG_FRAMING_SIZE 12 /* the type, and the length before and after the body */
#define SG_PCAPNG_TIME_RESOLUTION 9
#define SG_PCAPNG_TIME_OFFSET 14

/* The largest snap length that libpcap accepts in a file. */
#define SG_PCAP_SNAP_LENGTH 262144

struct sg_pcap_header {
    uint32_t magic;
    uint16_t major, minor;
    uint32_t unused[2], snap_length, link_type;
};

/* A pcap file's header in this machine's byte order. */
static inline struct sg_pcap_header sg_pcap_header(uint32_t magic, uint16_t link_type)
{
    return (struct sg_pcap_header){magic, 2, 4, {0}, SG_PCAP_SNAP_LENGTH, link_type};
}
