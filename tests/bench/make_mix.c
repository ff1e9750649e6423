/*
 * make_mix PACKETS OUT.pcap CAPTURE...: a busy uplink, made of many captures that play at once.
 * Each playing of a capture gets addresses of its own, and keeps its timing and its payloads.
 */
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/random.h"
#include "capture/reader.h"
#include "capture/writer.h"

#define LANES 256
#define START_NS (1800000000 * SG_NS_PER_SECOND)
/* Some captures join recordings that are years apart. */
#define LONGEST_GAP_NS (5 * SG_NS_PER_SECOND)
#define LONGEST_FRAME 65535

struct lane {
    struct sg_capture *capture;
    struct sg_capture_packet packet; /* the next to play */
    uint64_t due_ns;
    uint16_t disguise;
};

struct mix {
    char **paths;
    size_t count;
    struct sg_random random;
    struct lane lanes[LANES];
};

static int advance(struct mix *mix, struct lane *lane)
{
    uint64_t before = lane->packet.time_ns;
    int result = lane->capture ? sg_capture_next(lane->capture, &lane->packet) : 0;

    if (result) {
        lane->due_ns += MIN(MAX(lane->packet.time_ns, before) - before, LONGEST_GAP_NS);
        return MIN(result, 0);
    }
    sg_capture_cleanup(&lane->capture);
    lane->capture = NULL;
    lane->disguise = sg_random_next(&mix->random);
    lane->due_ns += sg_random_below(&mix->random, SG_NS_PER_SECOND);
    result = sg_capture_open(mix->paths[sg_random_below(&mix->random, mix->count)], &lane->capture);
    return result ? result : MIN(sg_capture_next(lane->capture, &lane->packet), 0);
}

/* Changes two middle bytes, so that neighbours stay neighbours. Group addresses are kept. */
static void disguise_address(uint8_t *address, bool ipv6, uint16_t disguise)
{
    if (ipv6 ? address[0] >= 0xfe : address[0] == 0 || address[0] == 255 || address[0] >> 4 == 14)
        return;
    address[ipv6 ? 4 : 1] ^= disguise >> 8;
    address[ipv6 ? 5 : 2] ^= disguise & 0xff;
}

static void disguise_frame(uint8_t *frame, uint32_t size, uint16_t disguise)
{
    uint32_t at = ETH_HLEN;

    while (at + 4 < size && (frame[at - 2] << 8 | frame[at - 1]) == ETH_P_8021Q)
        at += 4;

    int type = frame[at - 2] << 8 | frame[at - 1];
    bool ipv6 = type == ETH_P_IPV6;

    if ((type != ETH_P_IP && !ipv6) || at + (ipv6 ? 40 : 20) > size)
        return;
    disguise_address(frame + at + (ipv6 ? 8 : 12), ipv6, disguise);
    disguise_address(frame + at + (ipv6 ? 24 : 16), ipv6, disguise);
}

static int play(const struct lane *lane, struct sg_capture_writer *writer)
{
    static uint8_t bytes[ETH_HLEN + LONGEST_FRAME];
    const struct sg_frame *frame = &lane->packet.frame;
    uint32_t header = frame->kind == SG_FRAME_IP ? ETH_HLEN : 0;
    uint32_t captured = MIN(frame->captured, LONGEST_FRAME);
    bool ipv6 = captured && frame->data[0] >> 4 == 6;

    memcpy(bytes, &(struct ethhdr){.h_proto = htons(ipv6 ? ETH_P_IPV6 : ETH_P_IP)}, ETH_HLEN);
    memcpy(bytes + header, frame->data, captured);
    disguise_frame(bytes, header + captured, lane->disguise);
    return sg_capture_writer_add(writer, &(struct sg_capture_packet){
                                             .time_ns = START_NS + lane->due_ns / 1000 * 1000,
                                             .data = bytes,
                                             .captured = header + captured,
                                             .length = header + frame->length,
                                             .link_type = SG_LINK_ETHERNET,
                                         });
}

static int write_mix(struct mix *mix, uint64_t packets, const char *path)
{
    SG_AUTO(sg_capture_writer) struct sg_capture_writer *writer = NULL;
    int result = sg_capture_writer_open(path, &writer);

    for (size_t i = 0; i < LANES && !result; i++)
        result = advance(mix, &mix->lanes[i]);
    for (; packets && !result; packets--) {
        struct lane *first = mix->lanes;

        for (struct lane *lane = first; lane < mix->lanes + LANES; lane++)
            if (lane->due_ns < first->due_ns)
                first = lane;
        result = play(first, writer) ?: advance(mix, first);
    }
    return result ?: sg_capture_writer_finish(writer, SG_LINK_ETHERNET);
}

int main(int argc, char **argv)
{
    static struct mix mix;

    if (argc < 4) {
        sg_note("usage: make_mix PACKETS OUT.pcap CAPTURE...");
        return 2;
    }
    mix.paths = argv + 3;
    mix.count = argc - 3;
    if (!write_mix(&mix, strtoull(argv[1], NULL, 10), argv[2]))
        return 0;
    sg_note("%s", sg_error_message());
    return 1;
}
