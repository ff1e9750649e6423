/*
 * small_scan OUT START: four seconds from START (seconds since midnight), in which 198.18.0.66
 * scans 1,000 ports of 198.19.0.10 while 198.18.0.10 talks to its port 443.
 */
#include <netinet/in.h>

#include "base/error.h"
#include "base/random.h"
#include "bpf/packet.h"
#include "tests/support/day_wire.h"

#define PORTS 1000
#define EXCHANGES 8
#define ROUND_TRIP 0.02

static const struct sg_day_address scanner = {false, {198, 18, 0, 66}};
static const struct sg_day_address client = {false, {198, 18, 0, 10}};
static const struct sg_day_address server = {false, {198, 19, 0, 10}};

/* Sends a segment and its answer, and leaves `ask` ready to be the next segment. */
static void exchange(struct sg_day_wire *wire, struct sg_day_packet *ask, uint8_t answer_flags,
                     uint16_t answer_size)
{
    struct sg_day_packet answer = {
        .time = ask->time + 0.0001,
        .from = ask->to,
        .to = ask->from,
        .protocol = IPPROTO_TCP,
        .flags = answer_flags,
        .from_port = ask->to_port,
        .to_port = ask->from_port,
        .payload = answer_size,
        .sequence = ask->acknowledged,
        .acknowledged = ask->sequence + ask->payload + (ask->flags == SG_SYN),
    };

    sg_day_wire_add(wire, ask);
    sg_day_wire_add(wire, &answer);
    ask->sequence = answer.acknowledged;
    ask->acknowledged += answer_size + !!(answer_flags & SG_SYN);
}

static struct sg_day_packet syn(double time, struct sg_day_address from, uint16_t port)
{
    return (struct sg_day_packet){.time = time,
                                  .from = from,
                                  .to = server,
                                  .protocol = IPPROTO_TCP,
                                  .flags = SG_SYN,
                                  .from_port = 40000,
                                  .to_port = port,
                                  .sequence = 7};
}

static int write_capture(const char *path, double start)
{
    SG_AUTO(sg_capture_writer) struct sg_capture_writer *writer = NULL;
    int result = sg_capture_writer_open(path, &writer);
    struct sg_day_wire wire = {.writer = writer};
    struct sg_day_packet talk = syn(start, client, 443);
    uint32_t ports[PORTS];

    if (result)
        return result;
    for (uint32_t i = 0; i < PORTS; i++)
        ports[i] = i + 1;
    sg_random_shuffle(&(struct sg_random){1}, ports, PORTS);
    for (int i = 0; i < PORTS; i++) {
        struct sg_day_packet probe = syn(start + 1 + i * 0.002, scanner, ports[i]);

        exchange(&wire, &probe, SG_RST | SG_ACK, 0);
    }
    exchange(&wire, &talk, SG_SYN | SG_ACK, 0);
    for (int i = 0; i < EXCHANGES; i++) {
        talk.time = start + ROUND_TRIP + i * 0.5;
        talk.flags = SG_ACK;
        talk.payload = 300 + 17 * i;
        exchange(&wire, &talk, SG_ACK, 1400 - 90 * i);
    }
    result = sg_day_wire_flush(&wire, start + 10) ?: sg_capture_writer_finish(writer, SG_LINK_RAW);
    free(wire.heap);
    return result;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    if (!write_capture(argv[1], strtod(argv[2], NULL)))
        return 0;
    sg_note("%s", sg_error_message());
    return 1;
}
