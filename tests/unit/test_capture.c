/* Capture files built byte by byte: what the reader, the link mapping and the writer make of them.
 */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/random.h"
#include "capture/filter.h"
#include "capture/format.h"
#include "capture/link.h"
#include "capture/reader.h"
#include "capture/writer.h"

/* UDP from 192.0.2.1:53 to 192.0.2.2:1024, 1,000 bytes long, of which these were captured. */
static const uint8_t datagram[] = {0x45, 0, 3,   0xe8, 0, 0, 0, 0,  64, 17, 0, 0,    192, 0,
                                   2,    1, 192, 0,    2, 2, 0, 53, 4,  0,  3, 0xd4, 0,   0};

struct image {
    uint8_t bytes[1024];
    size_t size;
    bool big_endian;
};

static void put(struct image *image, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        image->bytes[image->size++] = value >> 8 * (image->big_endian ? size - 1 - i : i);
}

static void put_words(struct image *image, const uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put(image, words[i], 4);
}

#define PUT_WORDS(image, ...)                                                                      \
    put_words(image, (uint32_t[]){__VA_ARGS__}, SG_COUNT(((uint32_t[]){__VA_ARGS__})))

static void put_datagram(struct image *image)
{
    memcpy(image->bytes + image->size, datagram, sizeof(datagram));
    image->size += sizeof(datagram);
}

static void put_section(struct image *image, uint8_t resolution, int64_t offset_seconds)
{
    PUT_WORDS(image, SG_PCAPNG_SECTION, 28, SG_PCAPNG_BYTE_ORDER, 0, ~0U, ~0U, 28);
    PUT_WORDS(image, SG_PCAPNG_INTERFACE, 40);
    put(image, SG_LINK_RAW, 2), put(image, 0, 6);
    put(image, SG_PCAPNG_TIME_RESOLUTION, 2), put(image, 1, 2);
    put(image, resolution, 1), put(image, 0, 3);
    put(image, SG_PCAPNG_TIME_OFFSET, 2), put(image, 8, 2), put(image, offset_seconds, 8);
    put(image, 40, 4);
}

static void put_packet(struct image *image, uint32_t type, uint64_t ticks)
{
    PUT_WORDS(image, type, 60, 0, ticks >> 32, (uint32_t)ticks, sizeof(datagram), 1000);
    put_datagram(image);
    put(image, 60, 4);
}

/* Gives the last result, and the time of each packet. */
static int read_image(const struct image *image, uint64_t *times, size_t *count)
{
    SG_AUTO(close) int fd = memfd_create("capture", 0);
    SG_AUTO(sg_capture) struct sg_capture *capture = NULL;
    struct sg_capture_packet packets[2];

    assert_int_equal(pwrite(fd, image->bytes, image->size, 0), image->size);
    *count = 0;

    int result = sg_capture_open_fd(fd, "image", &capture);

    while (result >= 0 && (result = sg_capture_read(capture, packets, SG_COUNT(packets))) > 0) {
        for (int i = 0; i < result; i++) {
            assert_int_equal(packets[i].frame.kind, SG_FRAME_IP);
            assert_int_equal(packets[i].frame.length, 1000);
            assert_int_equal(packets[i].frame.captured, sizeof(datagram));
            assert_memory_equal(packets[i].frame.data, datagram, sizeof(datagram));
            times[(*count)++] = packets[i].time_ns;
        }
    }
    return result;
}

static void pcap_in_each_order_and_resolution(void **state)
{
    const uint32_t magics[] = {SG_PCAP_MICROSECONDS, SG_PCAP_NANOSECONDS, SG_PCAP_MODIFIED};
    uint64_t times[1] = {0};
    size_t count;

    (void)state;
    for (int i = 0; i < 6; i++) {
        struct image image = {.big_endian = i % 2};
        uint32_t magic = magics[i / 2];

        PUT_WORDS(&image, magic, 0, 0, 0, 96, SG_LINK_RAW, 0xf0000000, 7, sizeof(datagram), 1000);
        image.size += magic == SG_PCAP_MODIFIED ? 8 : 0;
        put_datagram(&image);
        assert_int_equal(read_image(&image, times, &count), 0);
        assert_int_equal(count, 1);
        assert_int_equal(times[0],
                         0xf0000000 * SG_NS_PER_SECOND + (magic == SG_PCAP_NANOSECONDS ? 7 : 7000));
        image.size += 64;
        assert_int_equal(read_image(&image, times, &count), -EBADMSG);
    }
}

static void pcapng_sections_keep_their_own_order_and_clock(void **state)
{
    struct image image = {0};
    uint64_t times[4];
    size_t count;

    (void)state;
    put_section(&image, 0x80 | 10, 100);
    put_packet(&image, SG_PCAPNG_PACKET, 1536);
    PUT_WORDS(&image, 0xbad, 16, 0, 16);
    image.big_endian = true;
    put_section(&image, 12, -1);
    put_packet(&image, SG_PCAPNG_OLD_PACKET, 3000000005000);
    PUT_WORDS(&image, SG_PCAPNG_SIMPLE_PACKET, 44, 1000);
    put_datagram(&image);
    put(&image, 44, 4);
    assert_int_equal(read_image(&image, times, &count), 0);
    assert_int_equal(count, 3);
    assert_memory_equal(times, ((uint64_t[]){101500000000, 2000000005, 2000000005}), 24);
}

static void a_cut_anywhere_gives_the_whole_packets_first(void **state)
{
    struct image image = {0};
    uint64_t times[3];
    size_t count;

    (void)state;
    put_section(&image, 6, 0);

    size_t start = image.size;

    for (int i = 0; i < 3; i++)
        put_packet(&image, SG_PCAPNG_PACKET, i);
    for (; image.size >= start; image.size--) {
        assert_int_equal(read_image(&image, times, &count),
                         (image.size - start) % 60 ? -ENODATA : 0);
        assert_int_equal(count, (image.size - start) / 60);
    }
    PUT_WORDS((image.size = start, &image), SG_PCAPNG_PACKET, SG_CAPTURE_MAX_BLOCK + 4, 0);
    assert_int_equal(read_image(&image, times, &count), -EBADMSG);
}

static void link_headers_are_stripped_and_filtered(void **state)
{
    static const struct {
        uint16_t link_type;
        uint8_t size, header[48];
        enum sg_frame_kind kind;
    } cases[] = {
        {SG_LINK_NULL, 4, {0, 0, 0, 2}, SG_FRAME_IP},
        {SG_LINK_LOOP, 4, {0, 0, 0, 2}, SG_FRAME_IP},
        {SG_LINK_RAW, 0, {0}, SG_FRAME_IP},
        {SG_LINK_IPV4, 0, {0}, SG_FRAME_IP},
        {SG_LINK_SLL, 16, {[14] = 8}, SG_FRAME_IP},
        {SG_LINK_SLL, 20, {[14] = 0x81, [18] = 8}, SG_FRAME_ETHERNET},
        {SG_LINK_SLL, 16, {[15] = 4}, SG_FRAME_NOT_IP},
        {SG_LINK_SLL2, 20, {8}, SG_FRAME_IP},
        {SG_LINK_PPP, 4, {0xff, 3, 0, 0x21}, SG_FRAME_IP},
        {SG_LINK_PPP, 4, {0xff, 3, 0xc0, 0x21}, SG_FRAME_NOT_IP},
        {SG_LINK_CISCO_HDLC, 4, {0x0f, 0, 8, 0}, SG_FRAME_IP},
        {SG_LINK_PPPOE, 8, {0x11, [7] = 0x21}, SG_FRAME_ETHERNET},
        {SG_LINK_NFLOG, 16, {2, 0, 0, 0, 5, 0, 10, 0, [12] = 32, 0, 9, 0}, SG_FRAME_IP},
        {SG_LINK_WIFI, 32, {0x08, 1, [24] = 0xaa, 0xaa, 3, [30] = 8}, SG_FRAME_IP},
        {SG_LINK_WIFI, 32, {0x08, 0x41, [24] = 0xaa, 0xaa, 3, [30] = 8}, SG_FRAME_NOT_IP},
        {SG_LINK_RADIOTAP, 42, {[2] = 8, [8] = 0x88, [34] = 0xaa, 0xaa, 3, [40] = 8}, SG_FRAME_IP},
        {220, 0, {0}, SG_FRAME_UNSUPPORTED},
    };
    SG_AUTO(sg_filter) struct sg_filter *filter = NULL, *other = NULL;
    uint8_t bytes[128], scratch[SG_LINK_SCRATCH_SIZE];

    (void)state;
    assert_int_equal(sg_filter_new("udp src port", &filter), -EINVAL);
    assert_int_equal(sg_filter_new("src host 192.0.2.1 and udp port 53 and len > 999", &filter), 0);
    assert_int_equal(sg_filter_new("tcp or udp[100] = 0", &other), 0);
    for (size_t i = 0; i < SG_COUNT(cases); i++) {
        struct sg_capture_packet packet = {.data = bytes,
                                           .captured = cases[i].size + sizeof(datagram),
                                           .length = cases[i].size + 1000,
                                           .link_type = cases[i].link_type};

        memcpy(mempcpy(bytes, cases[i].header, cases[i].size), datagram, sizeof(datagram));
        packet.frame = sg_link_frame(&packet, scratch);
        assert_int_equal(packet.frame.kind, cases[i].kind);
        assert_int_equal(packet.frame.length - packet.frame.captured, 1000 - sizeof(datagram));
        assert_memory_equal(packet.frame.data + packet.frame.captured - sizeof(datagram), datagram,
                            sizeof(datagram));
        if (cases[i].kind == SG_FRAME_IP) {
            assert_int_equal(packet.frame.captured, sizeof(datagram));
            assert_true(sg_filter_matches(filter, &packet));
        }
        assert_false(sg_filter_matches(other, &packet));
    }
}

/* From packet `change` on, link types and time resolutions vary. */
static struct sg_capture_packet random_packet(struct sg_random *random, int index, int change)
{
    uint64_t time_ns = sg_random_next(random) >> 3;

    return (struct sg_capture_packet){
        .time_ns = index < change ? time_ns / 1000 * 1000 : time_ns,
        .data = datagram,
        .captured = sg_random_below(random, sizeof(datagram)),
        .length = 1000 + index,
        .link_type = index < change ? SG_LINK_SLL : sg_random_below(random, 4),
    };
}

static void what_is_written_reads_back_and_is_private(void **state)
{
    const int packets = 9000; /* several buffers' worth */

    (void)state;
    for (int change = 0; change <= packets; change += packets / 2) {
        char path[] = "/tmp/siamgate-capture-XXXXXX";
        SG_AUTO(close) int fd = mkstemp(path);
        SG_AUTO(sg_capture_writer) struct sg_capture_writer *writer = NULL;
        SG_AUTO(sg_capture) struct sg_capture *capture = NULL;
        struct sg_random writing = {change}, reading = {change};
        struct sg_capture_packet packet;
        struct stat status;
        uint32_t magic;

        fchmod(fd, 0666);
        assert_int_equal(sg_capture_writer_open(path, &writer), 0);
        unlink(path);
        for (int i = 0; i < packets; i++) {
            packet = random_packet(&writing, i, change);
            assert_int_equal(sg_capture_writer_add(writer, &packet), 0);
        }
        assert_int_equal(sg_capture_writer_finish(writer, 0), 0);
        assert_true(!fstat(fd, &status) && (status.st_mode & 0777) == 0600);
        assert_int_equal(pread(fd, &magic, 4, 0), 4);
        assert_int_equal(magic, change == packets ? SG_PCAP_MICROSECONDS : SG_PCAPNG_SECTION);
        assert_int_equal(sg_capture_open_fd(fd, path, &capture), 0);
        for (int i = 0; i < packets; i++) {
            struct sg_capture_packet expected = random_packet(&reading, i, change);

            assert_int_equal(sg_capture_next(capture, &packet), 1);
            assert_true(packet.time_ns == expected.time_ns && packet.length == expected.length);
            assert_int_equal(packet.link_type, expected.link_type);
            assert_int_equal(packet.captured, expected.captured);
            assert_memory_equal(packet.data, datagram, packet.captured);
        }
        assert_int_equal(sg_capture_next(capture, &packet), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pcap_in_each_order_and_resolution),
        cmocka_unit_test(pcapng_sections_keep_their_own_order_and_clock),
        cmocka_unit_test(a_cut_anywhere_gives_the_whole_packets_first),
        cmocka_unit_test(link_headers_are_stripped_and_filtered),
        cmocka_unit_test(what_is_written_reads_back_and_is_private),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
