#include "capture/writer.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/format.h"
#include "capture/reader.h"

#define PRIVATE_MODE 0600
#define BUFFER_SIZE (128 << 10)

struct sg_capture_writer {
    FILE *file;
    char *path;
    bool pcapng, fine_time;
    uint16_t *link_types; /* one for pcap; in pcapng, one for each interface written so far */
    size_t link_count, link_capacity;
    char buffer[BUFFER_SIZE];
};

/* Errors stay in the stream until they are looked for. */
static void put(struct sg_capture_writer *writer, const void *data, size_t size)
{
    if (size)
        fwrite_unlocked(data, 1, size, writer->file);
}

static void put_block(struct sg_capture_writer *writer, uint32_t type, const void *fields,
                      uint32_t fields_size, const void *data, uint32_t size)
{
    uint32_t total = SG_PCAPNG_FRAMING_SIZE + fields_size + roundup(size, 4);

    put(writer, (uint32_t[]){type, total}, 8);
    put(writer, fields, fields_size);
    put(writer, data, size);
    put(writer, "\0\0\0", -size % 4);
    put(writer, &total, sizeof(total));
}

static void start_pcapng(struct sg_capture_writer *writer)
{
    const struct {
        uint32_t byte_order;
        uint16_t major, minor;
        int64_t length;
    } section = {SG_PCAPNG_BYTE_ORDER, 1, 0, -1};

    writer->pcapng = true;
    writer->link_count = 0;
    put_block(writer, SG_PCAPNG_SECTION, &section, sizeof(section), NULL, 0);
}

/* The link type's interface number. Its header is written on first use. */
static uint32_t declare(struct sg_capture_writer *writer, uint16_t link_type)
{
    for (size_t i = 0; i < writer->link_count; i++)
        if (writer->link_types[i] == link_type)
            return i;

    const struct {
        uint16_t link_type, unused;
        uint32_t snap_length;
        uint16_t option, option_size;
        uint8_t digits[4];
        uint32_t end_of_options;
    } interface = {link_type, 0, 0, SG_PCAPNG_TIME_RESOLUTION, 1, {9}, 0};
    struct sg_pcap_header header =
        sg_pcap_header(writer->fine_time ? SG_PCAP_NANOSECONDS : SG_PCAP_MICROSECONDS, link_type);

    if (writer->pcapng)
        put_block(writer, SG_PCAPNG_INTERFACE, &interface, sizeof(interface), NULL, 0);
    else
        put(writer, &header, sizeof(header));
    writer->link_types = sg_grow(writer->link_types, &writer->link_capacity, writer->link_count + 1,
                                 sizeof(link_type));
    writer->link_types[writer->link_count] = link_type;
    return writer->link_count++;
}

static int put_packet(struct sg_capture_writer *writer, const struct sg_capture_packet *packet)
{
    uint32_t interface = declare(writer, packet->link_type);

    if (writer->pcapng) {
        uint32_t fields[] = {interface, packet->time_ns >> 32, (uint32_t)packet->time_ns,
                             packet->captured, packet->length};

        put_block(writer, SG_PCAPNG_PACKET, fields, sizeof(fields), packet->data, packet->captured);
    } else {
        uint32_t fraction = packet->time_ns % SG_NS_PER_SECOND;
        uint32_t fields[] = {packet->time_ns / SG_NS_PER_SECOND,
                             writer->fine_time ? fraction : fraction / 1000, packet->captured,
                             packet->length};

        put(writer, fields, sizeof(fields));
        put(writer, packet->data, packet->captured);
    }
    return ferror_unlocked(writer->file) ? sg_file_unwritable(writer->path) : 0;
}

static bool fits_pcap(const struct sg_capture_writer *writer,
                      const struct sg_capture_packet *packet)
{
    return (!writer->link_count || writer->link_types[0] == packet->link_type) &&
           (writer->fine_time || packet->time_ns % 1000 == 0) &&
           packet->time_ns / SG_NS_PER_SECOND <= UINT32_MAX &&
           packet->captured <= SG_PCAP_SNAP_LENGTH && (packet->captured || packet->time_ns);
}

/* Moves what was written to a nameless file, and writes it again as pcapng. */
static int convert(struct sg_capture_writer *writer)
{
    SG_AUTO(fclose) FILE *old = tmpfile();
    SG_AUTO(sg_capture) struct sg_capture *capture = NULL;
    struct sg_capture_packet packet;
    char block[BUFSIZ];

    if (!old || fseek(writer->file, 0, SEEK_SET))
        return sg_file_unwritable(writer->path);
    for (size_t size; (size = fread(block, 1, sizeof(block), writer->file));)
        fwrite(block, 1, size, old);
    if (fflush(old) || ferror(old) || lseek(fileno(old), 0, SEEK_SET) ||
        fseek(writer->file, 0, SEEK_SET) || ftruncate(fileno(writer->file), 0))
        return sg_file_unwritable(writer->path);

    int result = sg_capture_open_fd(fileno(old), writer->path, &capture);

    start_pcapng(writer);
    while (!result && (result = sg_capture_next(capture, &packet)) > 0)
        result = put_packet(writer, &packet);
    return result;
}

int sg_capture_writer_add(struct sg_capture_writer *writer, const struct sg_capture_packet *packet)
{
    int result = 0;

    if (!writer->link_count)
        writer->fine_time = packet->fine_time;
    if (!writer->pcapng && !fits_pcap(writer, packet)) {
        if (writer->link_count)
            result = convert(writer);
        else
            start_pcapng(writer);
    }
    return result ? result : put_packet(writer, packet);
}

int sg_capture_writer_open(const char *path, struct sg_capture_writer **out)
{
    struct stat status;
    bool regular = stat(path, &status) || S_ISREG(status.st_mode);
    SG_AUTO(close)
    int fd = open(path, (regular ? O_RDWR : O_WRONLY) | O_CREAT | O_CLOEXEC, PRIVATE_MODE);

    if (fd < 0 || (regular && (fchmod(fd, PRIVATE_MODE) || ftruncate(fd, 0))))
        return sg_file_unwritable(path);
    sg_file_mark(fd, SG_FILE_CAPTURE);

    FILE *file = fdopen(fd, regular ? "r+" : "w");

    if (!file)
        return sg_file_unwritable(path);
    fd = -1;

    struct sg_capture_writer *writer = sg_alloc(1, sizeof(*writer));
    const char *extension = strrchr(path, '.');

    writer->file = file;
    writer->path = sg_format("%s", path);
    setvbuf(file, writer->buffer, _IOFBF, sizeof(writer->buffer));
    if (!regular || (extension && !strcasecmp(extension, ".pcapng")))
        start_pcapng(writer);
    *out = writer;
    return 0;
}

int sg_capture_writer_finish(struct sg_capture_writer *writer, uint16_t empty_link_type)
{
    if (!writer->link_count)
        declare(writer, empty_link_type);
    return fflush(writer->file) || ferror(writer->file) ? sg_file_unwritable(writer->path) : 0;
}

void sg_capture_writer_free(struct sg_capture_writer *writer)
{
    fclose(writer->file);
    free(writer->link_types);
    free(writer->path);
    free(writer);
}
