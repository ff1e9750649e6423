/*
 * The parser and the whole data path, on tiny tables. The input is a run of records: a byte of
 * options, a byte of length, and a frame of that length.
 */
#include <string.h>

#include "base/clock.h"
#include "datapath/local.h"

enum option {
    LEAVING = 1,
    RAW_IP = 2,
    BLOCK_SOURCE = 4,
    DECLARE_FLOOD = 8,
    PAUSE_SHIFT = 4, /* the bits above make a pause of up to a month */
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_event(void *context, const struct sg_event *event)
{
    (void)context;
    for (int i = 0; i < SG_FEATURE_COUNT; i++)
        if (event->features[i] > SG_FEATURE_LIMIT)
            abort();
}

static void handle(struct sg_local *local, const struct sg_frame *frame, uint8_t options,
                   uint64_t now_ns)
{
    struct sg_tables *tables = sg_local_tables(local);
    struct sg_packet packet;

    sg_local_parse(frame, &packet);
    if (options & LEAVING)
        sg_local_leave(local, &packet, now_ns);
    else if (sg_local_arrive(local, &packet, now_ns) >= SG_REASON_COUNT)
        abort();
    if (options & BLOCK_SOURCE)
        sg_tables_block(tables, &(struct sg_block){.address = packet.key.source,
                                                   .since_ns = now_ns,
                                                   .expires_ns = now_ns + SG_NS_PER_SECOND,
                                                   .flags = frame->captured % 16});
    if (options & DECLARE_FLOOD)
        sg_tables_declare_flood(tables, &(struct sg_event){.key = packet.key, .time_ns = now_ns});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct sg_sizes sizes = {
#define X(name, type, slots) .name = 16,
        SG_TABLES(X)
#undef X
    };
    SG_AUTO(sg_local) struct sg_local *local = sg_local_new(&sizes, 1, check_event, NULL);
    uint64_t now_ns = SG_NS_PER_SECOND;

    sg_local_tables(local)->control->all_events = true;
    while (size >= 2) {
        uint32_t length = sg_min(data[1], size - 2);
        /* A copy of its own, so that a read past its end is caught. */
        SG_AUTO(free) uint8_t *bytes = memcpy(sg_alloc(length ?: 1, 1), data + 2, length);
        struct sg_frame frame = {data[0] & RAW_IP ? SG_FRAME_IP : SG_FRAME_ETHERNET, bytes, length,
                                 length};

        now_ns += 64ULL << 3 * (data[0] >> PAUSE_SHIFT);
        handle(local, &frame, data[0], now_ns);
        data += 2 + length;
        size -= 2 + length;
    }
    return 0;
}
