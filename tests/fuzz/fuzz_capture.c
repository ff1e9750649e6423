/* The capture reader, with decompression and the mapping of link types. */
#include <sys/mman.h>

#include "capture/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void touch(const uint8_t *bytes, uint32_t size)
{
    static volatile uint8_t sink;

    if (size)
        sink += bytes[0] + bytes[size - 1];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SG_AUTO(close) int fd = memfd_create("capture", 0);
    SG_AUTO(sg_capture) struct sg_capture *capture = NULL;
    struct sg_capture_packet packets[4];

    if (pwrite(fd, data, size, 0) != (ssize_t)size || sg_capture_open_fd(fd, "input", &capture))
        return 0;
    for (int count; (count = sg_capture_read(capture, packets, SG_COUNT(packets))) > 0;) {
        for (const struct sg_capture_packet *packet = packets; packet < packets + count; packet++) {
            if (packet->frame.captured > packet->frame.length)
                abort();
            touch(packet->data, packet->captured);
            touch(packet->frame.data, packet->frame.captured);
        }
    }
    return 0;
}
