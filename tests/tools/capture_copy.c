/* capture_copy IN OUT [FILTER]: copies the matching packets, and counts them by kind of frame. */
#include "base/error.h"
#include "capture/filter.h"
#include "capture/reader.h"
#include "capture/writer.h"

static int copy(const char *in, const char *out, const char *expression)
{
    SG_AUTO(sg_capture) struct sg_capture *capture = NULL;
    SG_AUTO(sg_capture_writer) struct sg_capture_writer *writer = NULL;
    SG_AUTO(sg_filter) struct sg_filter *filter = NULL;
    struct sg_capture_packet packet;
    unsigned long kinds[SG_FRAME_UNSUPPORTED + 1] = {0};
    int result;

    if ((result = sg_filter_new(expression, &filter)) || (result = sg_capture_open(in, &capture)) ||
        (result = sg_capture_writer_open(out, &writer)))
        return result;
    while ((result = sg_capture_next(capture, &packet)) > 0) {
        if (!sg_filter_matches(filter, &packet))
            continue;
        kinds[packet.frame.kind]++;
        if ((result = sg_capture_writer_add(writer, &packet)))
            return result;
    }
    printf("%lu %lu %lu %lu\n", kinds[SG_FRAME_ETHERNET], kinds[SG_FRAME_IP],
           kinds[SG_FRAME_NOT_IP], kinds[SG_FRAME_UNSUPPORTED]);
    return result ? result : sg_capture_writer_finish(writer, SG_LINK_ETHERNET);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    if (!copy(argv[1], argv[2], argc > 3 ? argv[3] : ""))
        return 0;
    sg_note("%s", sg_error_message());
    return 1;
}
