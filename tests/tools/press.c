/*
 * press PROGRAM_ID COUNT RATE: hands a loaded XDP program the first packets of COUNT forged flows,
 * at most RATE a second. They are test runs, which fill the program's tables and reach no wire.
 * A third flood the lab's server; the rest are spread so thinly that each one is stored.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "tests/support/day_wire.h"

#define BURST 1000
#define SYN 2

/* The ranges are those of vm/lab.sh. */
static struct sg_day_address draw_ipv4(struct sg_random *random, uint8_t second, uint8_t third)
{
    uint64_t bits = sg_random_next(random);

    return (struct sg_day_address){false, {198, second, third | (bits >> 8 & 63), (uint8_t)bits}};
}

static struct sg_day_address draw_ipv6(struct sg_random *random, uint8_t site, uint8_t network)
{
    struct sg_day_address address = {true, {0x20, 0x01, 0x0d, 0xb8, 0, site, 0, network}};

    memcpy(address.bytes + 8, &(uint64_t){sg_random_next(random)}, 8);
    return address;
}

static struct sg_day_packet forge(struct sg_random *random, uint64_t number)
{
    struct sg_day_packet packet = {.from = draw_ipv4(random, 18, 192),
                                   .to = {false, {198, 19, 0, 10}},
                                   .protocol = IPPROTO_TCP,
                                   .flags = SYN,
                                   .from_port = 1024 + sg_random_below(random, 64000),
                                   .to_port = 80,
                                   .sequence = (uint32_t)sg_random_next(random)};

    if (number % 3) {
        packet.from = draw_ipv6(random, 0xb, (uint8_t)sg_random_next(random));
        packet.from.bytes[6] = (uint8_t)sg_random_next(random);
        /* The lab has so few /64s that they recur; each keeps to one target, or it would be a
         * sweep. */
        packet.to = draw_ipv6(random, 1, 2);
        memset(packet.to.bytes + 8, 0, 6);
        memcpy(packet.to.bytes + 14, packet.from.bytes + 6, 2);
        packet.protocol = number % 3 == 1 ? IPPROTO_TCP : IPPROTO_UDP;
    }
    return packet;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: press PROGRAM_ID COUNT RATE");
    SG_AUTO(close) int program = bpf_prog_get_fd_by_id(strtoul(argv[1], NULL, 10));
    uint64_t count = strtoull(argv[2], NULL, 10), rate = MAX(strtoull(argv[3], NULL, 10), 1);
    uint64_t began_ns = sg_clock_ns(CLOCK_MONOTONIC);
    struct sg_random random = {began_ns};
    uint8_t frame[SG_DAY_MAX_HEADERS];

    for (uint64_t number = 0; number < count; number++) {
        struct sg_day_packet packet = forge(&random, number);
        LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame,
                    .data_size_in = sg_day_headers(&packet, frame));

        if (bpf_prog_test_run_opts(program, &run))
            err(1, "cannot run the program");
        while (number % BURST == 0 &&
               sg_clock_ns(CLOCK_MONOTONIC) - began_ns < number * SG_NS_PER_SECOND / rate)
            usleep(1000);
    }
    return 0;
}
