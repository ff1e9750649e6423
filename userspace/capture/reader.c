#include "capture/reader.h"

#include <byteswap.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "capture/format.h"
#include "capture/link.h"
#include "capture/stream.h"

#define MICROSECOND_TICKS 1000000

struct interface {
    uint64_t ticks_per_second;
    uint64_t ns_per_tick; /* 0 unless it is a whole number */
    uint64_t offset_ns;
    uint32_t snap_length;
    uint16_t link_type;
};

struct sg_capture {
    struct sg_stream stream;
    bool pcapng, swapped;
    bool holding;         /* earlier packets are in use, so the stream must not move */
    uint32_t record_size; /* of a pcap record's header */
    struct interface *interfaces;
    size_t interface_count, interface_capacity;
    uint64_t packets, last_time_ns;
    char *name;
    int owned_fd;
    uint8_t scratch[SG_LINK_SCRATCH_SIZE];
};

static uint16_t get16(const struct sg_capture *capture, const uint8_t *bytes)
{
    uint16_t value;

    memcpy(&value, bytes, sizeof(value));
    return capture->swapped ? bswap_16(value) : value;
}

static uint32_t get32(const struct sg_capture *capture, const uint8_t *bytes)
{
    uint32_t value;

    memcpy(&value, bytes, sizeof(value));
    return capture->swapped ? bswap_32(value) : value;
}

static uint64_t get64(const struct sg_capture *capture, const uint8_t *bytes)
{
    uint64_t value;

    memcpy(&value, bytes, sizeof(value));
    return capture->swapped ? bswap_64(value) : value;
}

static int damaged(const struct sg_capture *capture, const char *cause)
{
    return sg_fail(EBADMSG,
                   "the capture is damaged after %" PRIu64 " packets (%s); copy it again, or "
                   "repair it with pcapfix",
                   capture->packets, cause);
}

/* Like sg_stream_need(), but the input may only end between records. */
static inline int need(struct sg_capture *capture, size_t size)
{
    if (capture->holding)
        return (size_t)(capture->stream.end - capture->stream.next) >= size ? 1 : -EAGAIN;

    int result = sg_stream_need(&capture->stream, size);

    if (result || capture->stream.next == capture->stream.end)
        return result;
    return sg_fail(ENODATA,
                   "the capture is cut off after %" PRIu64 " packets; copy it again, or stop "
                   "the recorder before reading it",
                   capture->packets);
}

static void add_interface(struct sg_capture *capture, struct interface interface)
{
    if (SG_NS_PER_SECOND % interface.ticks_per_second == 0)
        interface.ns_per_tick = SG_NS_PER_SECOND / interface.ticks_per_second;
    capture->interfaces = sg_grow(capture->interfaces, &capture->interface_capacity,
                                  capture->interface_count + 1, sizeof(interface));
    capture->interfaces[capture->interface_count++] = interface;
}

static int read_pcap_header(struct sg_capture *capture, uint32_t magic)
{
    int result = need(capture, SG_PCAP_HEADER_SIZE);

    if (result < 0)
        return result;

    /* The link type's upper half only describes a frame check sequence. */
    uint32_t link_type =
        get32(capture, capture->stream.next + offsetof(struct sg_pcap_header, link_type));

    add_interface(capture, (struct interface){
                               .ticks_per_second = magic == SG_PCAP_NANOSECONDS ? SG_NS_PER_SECOND
                                                                                : MICROSECOND_TICKS,
                               .link_type = (uint16_t)link_type,
                           });
    capture->record_size = SG_PCAP_RECORD_SIZE + (magic == SG_PCAP_MODIFIED ? 8 : 0);
    capture->stream.next += SG_PCAP_HEADER_SIZE;
    return 1;
}

static inline int next_pcap(struct sg_capture *capture, struct sg_capture_packet *packet)
{
    int result = need(capture, capture->record_size);

    if (result <= 0)
        return result;

    uint32_t captured = get32(capture, capture->stream.next + 8);

    if (captured > SG_CAPTURE_MAX_PACKET)
        return damaged(capture, "a packet is longer than the limit of 1 MiB");
    if ((result = need(capture, capture->record_size + captured)) < 0)
        return result;

    const uint8_t *record = capture->stream.next;
    uint64_t time_ns = get32(capture, record) * SG_NS_PER_SECOND +
                       get32(capture, record + 4) * capture->interfaces->ns_per_tick;

    if (!captured && !time_ns)
        return damaged(capture, "zeros follow");
    packet->time_ns = time_ns;
    packet->data = record + capture->record_size;
    packet->captured = captured;
    packet->length = get32(capture, record + 12);
    packet->interface = 0;
    capture->stream.next = packet->data + captured;
    return 1;
}

/* The option holds a negative power of ten, or of two if its top bit is set. 0 if out of range. */
static uint64_t ticks_per_second(uint8_t resolution)
{
    uint64_t ticks = 1;

    for (int i = 0; i < (resolution & 0x7f); i++)
        if (__builtin_mul_overflow(ticks, resolution & 0x80 ? 2 : 10, &ticks))
            return 0;
    return ticks;
}

static int read_interface(struct sg_capture *capture, const uint8_t *body, uint32_t size)
{
    if (size < 8)
        return damaged(capture, "an interface block is too short");
    if (capture->interface_count == SG_CAPTURE_MAX_INTERFACES)
        return damaged(capture, "it has more interfaces than the limit of 65536");

    struct interface interface = {.ticks_per_second = MICROSECOND_TICKS,
                                  .link_type = get16(capture, body),
                                  .snap_length = get32(capture, body + 4)};

    for (uint32_t at = 8; at + 4 <= size && get16(capture, body + at);) {
        uint32_t code = get16(capture, body + at), length = get16(capture, body + at + 2);

        at += 4;
        if (length > size - at)
            return damaged(capture, "an option is longer than its block");
        if (code == SG_PCAPNG_TIME_RESOLUTION && length == 1)
            interface.ticks_per_second = ticks_per_second(body[at]);
        if (code == SG_PCAPNG_TIME_OFFSET && length == 8)
            interface.offset_ns = get64(capture, body + at) * SG_NS_PER_SECOND;
        at += roundup(length, 4);
    }
    if (!interface.ticks_per_second)
        return damaged(capture, "a time resolution is out of range");
    add_interface(capture, interface);
    return 0;
}

static uint64_t time_of(const struct interface *interface, uint64_t ticks)
{
    if (interface->ns_per_tick)
        return interface->offset_ns + ticks * interface->ns_per_tick;
    return interface->offset_ns +
           (uint64_t)((unsigned __int128)ticks * SG_NS_PER_SECOND / interface->ticks_per_second);
}

static int read_packet(struct sg_capture *capture, uint32_t type, const uint8_t *body,
                       uint32_t size, struct sg_capture_packet *packet)
{
    const uint32_t header = 20;

    if (size < header || get32(capture, body + 12) > MIN(size - header, SG_CAPTURE_MAX_PACKET))
        return damaged(capture, "a packet is longer than its block or the limit of 1 MiB");

    uint32_t index = type == SG_PCAPNG_PACKET ? get32(capture, body) : get16(capture, body);
    uint64_t ticks = (uint64_t)get32(capture, body + 4) << 32 | get32(capture, body + 8);

    if (index >= capture->interface_count)
        return damaged(capture, "a packet names an unknown interface");
    packet->time_ns = capture->last_time_ns = time_of(&capture->interfaces[index], ticks);
    packet->data = body + header;
    packet->captured = get32(capture, body + 12);
    packet->length = get32(capture, body + 16);
    packet->interface = index;
    return 1;
}

/* A simple packet block has no time, so it takes that of the packet before it. */
static int read_simple_packet(struct sg_capture *capture, const uint8_t *body, uint32_t size,
                              struct sg_capture_packet *packet)
{
    if (size < 4 || size > SG_CAPTURE_MAX_PACKET || !capture->interface_count)
        return damaged(capture, "a simple packet block is out of place or of a wrong size");

    uint32_t snap_length = capture->interfaces->snap_length;

    packet->time_ns = capture->last_time_ns;
    packet->data = body + 4;
    packet->length = get32(capture, body);
    packet->captured = MIN(packet->length, MIN(size - 4, snap_length ? snap_length : size));
    packet->interface = 0;
    return 1;
}

/* Each section has its own byte order and interfaces; joined files have several sections. */
static int start_section(struct sg_capture *capture)
{
    if (get32(capture, capture->stream.next + 8) != SG_PCAPNG_BYTE_ORDER)
        capture->swapped = !capture->swapped;
    if (get32(capture, capture->stream.next + 8) != SG_PCAPNG_BYTE_ORDER)
        return damaged(capture, "a section has no byte-order mark");
    capture->interface_count = 0;
    return 0;
}

static int next_pcapng(struct sg_capture *capture, struct sg_capture_packet *packet)
{
    int result;

    while ((result = need(capture, SG_PCAPNG_FRAMING_SIZE)) > 0) {
        uint32_t type = get32(capture, capture->stream.next);

        if (type == SG_PCAPNG_SECTION && (result = start_section(capture)))
            return result;

        uint32_t total = get32(capture, capture->stream.next + 4);

        if (total < SG_PCAPNG_FRAMING_SIZE || total % 4 || total > SG_CAPTURE_MAX_BLOCK)
            return damaged(capture, "a block's length is wrong or over the limit of 16 MiB");
        if ((result = need(capture, total)) < 0)
            return result;

        const uint8_t *body = capture->stream.next + 8;
        uint32_t size = total - SG_PCAPNG_FRAMING_SIZE;

        if (get32(capture, body + size) != total)
            return damaged(capture, "a block's two lengths differ");
        if (type == SG_PCAPNG_PACKET || type == SG_PCAPNG_OLD_PACKET)
            result = read_packet(capture, type, body, size, packet);
        else if (type == SG_PCAPNG_SIMPLE_PACKET)
            result = read_simple_packet(capture, body, size, packet);
        else
            result = type == SG_PCAPNG_INTERFACE ? read_interface(capture, body, size) : 0;
        if (result >= 0)
            capture->stream.next += total;
        if (result)
            break;
    }
    return result;
}

static inline int next_packet(struct sg_capture *capture, struct sg_capture_packet *packet)
{
    int result = capture->pcapng ? next_pcapng(capture, packet) : next_pcap(capture, packet);

    if (result <= 0)
        return result;

    const struct interface *interface = &capture->interfaces[packet->interface];

    packet->link_type = interface->link_type;
    packet->fine_time = interface->ticks_per_second != MICROSECOND_TICKS;
    packet->frame = sg_link_frame(packet, capture->scratch);
    capture->packets++;
    return 1;
}

int sg_capture_read(struct sg_capture *capture, struct sg_capture_packet *packets, int room)
{
    int count = 0, result;

    /* A failure consumes nothing, so one after the first packet is met again by the next call. */
    while ((result = next_packet(capture, &packets[count])) > 0) {
        capture->holding = true;
        if (packets[count++].frame.data == capture->scratch || count == room)
            break;
    }
    capture->holding = false;
    if (count || !result)
        return count;
    return sg_fail_in(result, "%s", capture->name);
}

int sg_capture_next(struct sg_capture *capture, struct sg_capture_packet *packet)
{
    return sg_capture_read(capture, packet, 1);
}

/* Gives 1 if the stream starts like a capture, else 0 or an error. */
static int recognise(struct sg_capture *capture)
{
    int result = sg_stream_need(&capture->stream, 4);

    if (result <= 0)
        return result;
    for (int swapped = 0; swapped < 2; swapped++) {
        capture->swapped = swapped;

        uint32_t magic = get32(capture, capture->stream.next);

        if (magic == SG_PCAP_MICROSECONDS || magic == SG_PCAP_NANOSECONDS ||
            magic == SG_PCAP_MODIFIED)
            return read_pcap_header(capture, magic);
        if (magic == SG_PCAPNG_SECTION) {
            capture->pcapng = true;
            return 1;
        }
    }
    return 0;
}

static int read_header(struct sg_capture *capture)
{
    int result = recognise(capture);

    if (!result && !capture->stream.delivered)
        return sg_fail(ENODATA, "the capture is empty; record it again");
    if (!result && !(result = sg_stream_decompress(&capture->stream)))
        result = recognise(capture);
    if (!result)
        return sg_fail(EINVAL, "this is not a pcap or pcapng capture; unpack it if it is an "
                               "archive, or convert it with 'editcap -F pcapng'");
    return MIN(result, 0);
}

int sg_capture_open_fd(int fd, const char *name, struct sg_capture **out)
{
    SG_AUTO(sg_capture) struct sg_capture *capture = sg_alloc(1, sizeof(*capture));

    capture->stream.fd = fd;
    capture->owned_fd = -1;
    capture->name = sg_format("%s", name);

    int result = read_header(capture);

    if (result)
        return sg_fail_in(result, "%s", name);
    *out = SG_TAKE(capture);
    return 0;
}

int sg_capture_open(const char *path, struct sg_capture **out)
{
    if (!strcmp(path, "-"))
        return sg_capture_open_fd(STDIN_FILENO, "standard input", out);

    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return sg_fail(errno, "cannot read %s: %m; check the path and its permissions", path);

    int result = sg_capture_open_fd(fd, path, out);

    if (result)
        close(fd);
    else
        (*out)->owned_fd = fd;
    return result;
}

void sg_capture_free(struct sg_capture *capture)
{
    sg_stream_cleanup(&capture->stream);
    close_cleanup(&capture->owned_fd);
    free(capture->interfaces);
    free(capture->name);
    free(capture);
}

uint64_t sg_capture_position(const struct sg_capture *capture)
{
    return capture->stream.file_bytes;
}
