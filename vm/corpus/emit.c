/*
 * Sends a bounded stream of raw packets between lab addresses, over IPv4 or IPv6.
 *
 *   emit from=POOL to=POOL protocol=tcp|udp|icmp|esp|gre count=N rate=PER_SECOND [type=N]
 *        [sport=RANGE] [port=RANGE] [size=RANGE] [burst=RANGE] [tries=N] [order=random]
 *        [pace=random] [step=N] [seed=N]
 *
 * `type` is TCP's flags or ICMP's type; `sport` is also the echo identifier; `size` is the payload,
 * and the kernel fragments a large one. Each packet is sent `tries` times, and the port goes up
 * by `step` from one to the next.
 */
#include <err.h>
#include <math.h>
#include <netinet/icmp6.h>
#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "settings.h"

/* More than any capture keeps. */
#define MAX_PACKETS 100000
/* The slowest scenario, if its capture did not end it first. */
#define MAX_SECONDS 3600
/* The largest reflected answers are a few fragments long. */
#define MAX_PAYLOAD 8192

struct packet {
    union endpoint from, to;
    size_t size;
    union {
        struct tcphdr tcp;
        struct udphdr udp;
        struct icmphdr icmp;
        uint32_t words[2];
        uint8_t bytes[sizeof(struct tcphdr) + MAX_PAYLOAD];
    };
};

static int protocol_number(const char *name, int family)
{
    const struct {
        const char *name;
        int number;
    } protocols[] = {{"tcp", IPPROTO_TCP},
                     {"udp", IPPROTO_UDP},
                     {"icmp", family == AF_INET ? IPPROTO_ICMP : IPPROTO_ICMPV6},
                     {"esp", IPPROTO_ESP},
                     {"gre", IPPROTO_GRE}};

    for (size_t i = 0; i < SG_COUNT(protocols); i++)
        if (!strcmp(name, protocols[i].name))
            return protocols[i].number;
    errx(2, "protocol=%s: give tcp, udp, icmp, esp or gre", name);
}

static uint32_t sum_words(const void *data, size_t size)
{
    const uint8_t *bytes = data;
    uint32_t sum = 0;

    for (size_t i = 0; i < size; i++)
        sum += bytes[i] << (i % 2 ? 0 : 8);
    return sum;
}

static uint32_t sum_address(const union endpoint *end)
{
    return end->any.sa_family == AF_INET ? sum_words(&end->v4.sin_addr, 4)
                                         : sum_words(&end->v6.sin6_addr, 16);
}

static uint16_t checksum(const struct packet *packet, int protocol)
{
    uint32_t sum = sum_words(packet->bytes, packet->size);

    if (protocol != IPPROTO_ICMP)
        sum += sum_address(&packet->from) + sum_address(&packet->to) + protocol + packet->size;
    while (sum >> 16)
        sum = (sum & 0xffff) + (sum >> 16);
    return htons(~sum);
}

/* An ICMP error quotes a datagram that the target never sent. */
static void quote_datagram(struct packet *packet, uint16_t sport, uint16_t port)
{
    uint8_t *quote = packet->bytes + sizeof(packet->icmp);
    struct udphdr udp = {.source = htons(port), .dest = htons(sport), .len = htons(sizeof(udp))};
    size_t header = sizeof(struct iphdr);

    if (packet->to.any.sa_family == AF_INET) {
        struct iphdr ip = {.version = 4, .ihl = 5, .ttl = 60, .protocol = IPPROTO_UDP};

        ip.tot_len = htons(header + sizeof(udp));
        ip.saddr = packet->to.v4.sin_addr.s_addr;
        ip.daddr = packet->from.v4.sin_addr.s_addr;
        memcpy(quote, &ip, header);
    } else {
        header = 40;
        memcpy(quote, (uint8_t[]){0x60, 0, 0, 0, 0, sizeof(udp), IPPROTO_UDP, 60}, 8);
        memcpy(quote + 8, &packet->to.v6.sin6_addr, 16);
        memcpy(quote + 24, &packet->from.v6.sin6_addr, 16);
    }
    memcpy(quote + header, &udp, sizeof(udp));
    packet->size = sizeof(packet->icmp) + header + sizeof(udp);
}

static void fill_icmp(struct packet *packet, int protocol, uint8_t type, uint16_t sport,
                      uint16_t port, uint32_t index)
{
    bool is_error = protocol == IPPROTO_ICMPV6
                        ? type < ICMP6_ECHO_REQUEST
                        : type == ICMP_DEST_UNREACH || type == ICMP_TIME_EXCEEDED;

    packet->icmp.type = type;
    if (is_error) {
        packet->icmp.code = type == ICMP_DEST_UNREACH ? ICMP_PORT_UNREACH : 0;
        quote_datagram(packet, sport, port);
    } else {
        packet->icmp.un.echo.id = htons(sport);
        packet->icmp.un.echo.sequence = htons(index);
    }
    packet->icmp.checksum = checksum(packet, protocol);
}

static void fill(struct packet *packet, char **argv, int protocol, uint32_t index,
                 struct sg_random *random)
{
    uint8_t type = setting_number(argv, "type", "0");
    uint16_t sport = draw(random, setting(argv, "sport", "1024-65535"));
    uint16_t port = draw(random, setting(argv, "port", "80")) +
                    index * (uint32_t)setting_number(argv, "step", "0");
    size_t payload = draw(random, setting(argv, "size", "0"));

    if (payload > MAX_PAYLOAD)
        errx(2, "size= is at most %d", MAX_PAYLOAD);
    packet->size = payload + (protocol == IPPROTO_TCP ? sizeof(packet->tcp) : sizeof(packet->udp));
    if (protocol == IPPROTO_TCP) {
        packet->tcp = (struct tcphdr){.th_sport = htons(sport),
                                      .th_dport = htons(port),
                                      .th_seq = sg_random_next(random),
                                      .th_ack = type & TH_ACK ? sg_random_next(random) : 0,
                                      .th_off = 5,
                                      .th_flags = type,
                                      .th_win = htons(draw(random, "512~65535"))};
        packet->tcp.check = checksum(packet, protocol);
    } else if (protocol == IPPROTO_UDP) {
        packet->udp.source = htons(sport);
        packet->udp.dest = htons(port);
        packet->udp.len = htons(packet->size);
        packet->udp.check = checksum(packet, protocol);
    } else if (protocol == IPPROTO_ESP || protocol == IPPROTO_GRE) {
        /* An SPI, or GRE's header for IPv4 with a sequence number; then that number. */
        packet->words[0] = htonl(protocol == IPPROTO_GRE ? 0x10000800 : sum_address(&packet->to));
        packet->words[1] = htonl(index + 1);
    } else {
        fill_icmp(packet, protocol, type, sport, port, index);
    }
}

static int open_raw(int family, int protocol)
{
    int fd = socket(family, SOCK_RAW, protocol);

    if (fd < 0 ||
        setsockopt(fd, family == AF_INET ? SOL_IP : SOL_IPV6,
                   family == AF_INET ? IP_TRANSPARENT : IPV6_TRANSPARENT, &(int){1}, sizeof(int)))
        err(1, "raw socket");
    return fd;
}

/* A send may fail with an ICMP error that an earlier packet drew, which is of no interest. */
static void transmit(int fd, const struct packet *packet)
{
    if (bind(fd, &packet->from.any, sizeof(packet->from)))
        err(1, "from=");
    sendto(fd, packet->bytes, packet->size, 0, &packet->to.any, sizeof(packet->to));
}

int main(int argc __attribute__((unused)), char **argv)
{
    struct pool from = setting_pool(argv, "from", NULL), to = setting_pool(argv, "to", NULL);
    struct sg_random random = {setting_number(argv, "seed", "1")};
    int protocol = protocol_number(setting(argv, "protocol", NULL), to.family);
    uint32_t count = fmin(setting_number(argv, "count", NULL), MAX_PACKETS), burst = 0;
    double gap_ms = 1e3 / setting_number(argv, "rate", NULL);
    double due_ms = sg_clock_ns(CLOCK_MONOTONIC) / 1e6;
    bool uneven = !strcmp(setting(argv, "pace", "even"), "random");
    SG_AUTO(free) uint32_t *order = sg_alloc(to.count, sizeof(*order));
    int fd = open_raw(to.family, protocol);

    if (!(count * gap_ms <= MAX_SECONDS * 1e3))
        errx(2, "that would take over %d s; lower count= or raise rate=", MAX_SECONDS);
    for (uint32_t i = 0; i < to.count; i++)
        order[i] = i;
    if (!strcmp(setting(argv, "order", "sequential"), "random"))
        sg_random_shuffle(&random, order, to.count);
    for (uint32_t i = 0, turn = 0; i < count; i++, turn = turn + 1 < to.count ? turn + 1 : 0) {
        struct packet packet = {.from = pool_endpoint(&from, sg_random_next(&random), 0),
                                .to = pool_endpoint(&to, order[turn], 0)};

        if (!burst--) {
            pause_ms(due_ms - sg_clock_ns(CLOCK_MONOTONIC) / 1e6);
            burst = draw(&random, setting(argv, "burst", "1")) - 1;
        }
        fill(&packet, argv, protocol, i, &random);
        for (int tries = setting_number(argv, "tries", "1"); tries > 0; tries--)
            transmit(fd, &packet);
        due_ms += uneven ? -gap_ms * log1p(-sg_random_unit(&random)) : gap_ms;
    }
    return 0;
}
