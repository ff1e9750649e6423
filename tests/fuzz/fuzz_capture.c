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
    struct sg_capture_packet packet;

    if (pwrite(fd, data, size, 0) != (ssize_t)size || sg_capture_open_fd(fd, "input", &capture))
        return 0;
    while (sg_capture_next(capture, &packet) > 0) {
        if (packet.frame.captured > packet.frame.length)
            abort();
        touch(packet.data, packet.captured);
        touch(packet.frame.data, packet.frame.captured);
    }
    return 0;
}
