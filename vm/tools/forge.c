/*
 * Sends a bounded, paced run of packets between ranges of the lab's addresses. The usual tools
 * forge either one source or all of IPv4; this one refuses any address that is not the lab's.
 */
#include <argp.h>
#include <arpa/inet.h>
#include <err.h>
#include <netinet/icmp6.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/random.h"

enum {
    MAX_COUNT = 10000000, /* with MAX_SECONDS, the bound on any load */
    MAX_SECONDS = 300,
    MAX_PAYLOAD = 1400, /* fits an Ethernet frame behind any of our headers */
    FIRST_EPHEMERAL_PORT = 1024,
};

enum kind {
    SYN,
    ACK,
    UDP,
    ECHO,
    KIND_COUNT
};

static const char *const kind_names[KIND_COUNT] = {"syn", "ack", "udp", "echo"};

typedef unsigned __int128 address_t;

struct range {
    int size; /* of an address, in bytes */
    address_t first, mask;
};

struct job {
    enum kind kind;
    struct range from, to;
    long count, rate, port, ports, source_port, payload;
    struct sg_random random;
};

static bool parse_range(const char *text, struct range *range)
{
    char host[INET6_ADDRSTRLEN] = "";
    uint8_t bytes[sizeof(address_t)];
    size_t length = strcspn(text, "/");
    bool six = strchr(text, ':');
    int size = six ? sizeof(struct in6_addr) : sizeof(struct in_addr);
    long prefix = text[length] ? strtol(text + length + 1, NULL, 10) : size * 8L;
    address_t address = 0;

    if (length >= sizeof(host) || prefix < 1 || prefix > size * 8L)
        return false;
    memcpy(host, text, length);
    if (inet_pton(six ? AF_INET6 : AF_INET, host, bytes) != 1)
        return false;
    for (int i = 0; i < size; i++)
        address = address << 8 | bytes[i];
    range->size = size;
    range->mask = ((address_t)1 << (size * 8L - prefix)) - 1;
    range->first = address & ~range->mask;
    return true;
}

static struct range lab_range(struct argp_state *state, const char *text)
{
    struct range range = {0}, lab = {0};

    if (!parse_range(text, &range))
        argp_error(state, "'%s' is not an address or a range", text);
    parse_range(strchr(text, ':') ? "2001:db8::/32" : "198.18.0.0/15", &lab);
    if (range.mask > lab.mask || (range.first & ~lab.mask) != lab.first)
        argp_error(state, "%s is outside the lab's 198.18.0.0/15 and 2001:db8::/32", text);
    return range;
}

static void put_address(const struct range *range, address_t index, void *out)
{
    address_t address = range->first | (index & range->mask);

    for (int i = range->size; i-- > 0; address >>= 8)
        ((uint8_t *)out)[i] = (uint8_t)address;
}

static uint32_t add_words(uint32_t sum, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        sum += (uint32_t)((const uint8_t *)data)[i] << (i % 2 ? 0 : 8);
    return sum;
}

static uint16_t checksum(uint32_t sum, const void *data, size_t size)
{
    for (sum = add_words(sum, data, size); sum >> 16;)
        sum = (sum & 0xffff) + (sum >> 16);
    return htons(sum == 0xffff ? sum : ~sum);
}

struct segment {
    union {
        struct tcphdr tcp;
        struct udphdr udp;
        struct icmphdr icmp;
        uint8_t bytes[sizeof(struct tcphdr) + MAX_PAYLOAD];
    };
    uint16_t size;
    uint8_t protocol;
};

/* `sum` covers the two addresses. The payload is zeros. */
static void fill_segment(struct job *job, long index, uint32_t sum, struct segment *out)
{
    uint64_t noise = sg_random_next(&job->random);
    long any_port = FIRST_EPHEMERAL_PORT + (long)(noise % (UINT16_MAX - FIRST_EPHEMERAL_PORT));
    uint16_t source = htons(job->source_port ?: any_port);
    uint16_t dest = htons(job->port + index % job->ports);
    bool six = job->to.size == sizeof(struct in6_addr);

    if (job->kind == ECHO) {
        out->protocol = six ? IPPROTO_ICMPV6 : IPPROTO_ICMP;
        out->size = sizeof(out->icmp) + job->payload;
        out->icmp = (struct icmphdr){.type = six ? ICMP6_ECHO_REQUEST : ICMP_ECHO,
                                     .un.echo = {.id = source, .sequence = htons(index)}};
        out->icmp.checksum = checksum(six ? sum + out->protocol + out->size : 0, out, out->size);
    } else if (job->kind == UDP) {
        out->protocol = IPPROTO_UDP;
        out->size = sizeof(out->udp) + job->payload;
        out->udp = (struct udphdr){.source = source, .dest = dest, .len = htons(out->size)};
        out->udp.check = checksum(sum + out->protocol + out->size, out, out->size);
    } else {
        out->protocol = IPPROTO_TCP;
        out->size = sizeof(out->tcp) + job->payload;
        out->tcp = (struct tcphdr){.source = source,
                                   .dest = dest,
                                   .seq = noise >> 32,
                                   .ack_seq = job->kind == ACK ? noise : 0,
                                   .doff = sizeof(out->tcp) / 4,
                                   .syn = job->kind == SYN,
                                   .ack = job->kind == ACK,
                                   .window = htons(UINT16_MAX)};
        out->tcp.check = checksum(sum + out->protocol + out->size, out, out->size);
    }
}

/* Sources are drawn at random; destinations and ports are taken in turn. */
static ssize_t send_packet(int socket, struct job *job, long index)
{
    struct segment segment = {0};
    struct ip ip = {.ip_v = 4, .ip_hl = sizeof(ip) / 4, .ip_ttl = IPDEFTTL};
    struct ip6_hdr ip6 = {.ip6_flow = htonl(6 << 28), .ip6_hlim = IPDEFTTL};
    bool six = job->to.size == sizeof(struct in6_addr);
    void *source = six ? (void *)&ip6.ip6_src : &ip.ip_src;
    void *dest = six ? (void *)&ip6.ip6_dst : &ip.ip_dst;
    address_t draw = sg_random_next(&job->random);

    put_address(&job->from, draw << 64 | sg_random_next(&job->random), source);
    put_address(&job->to, index, dest);
    fill_segment(job, index, add_words(add_words(0, source, job->to.size), dest, job->to.size),
                 &segment);
    ip.ip_p = ip6.ip6_nxt = segment.protocol;
    ip6.ip6_plen = htons(segment.size);

    struct sockaddr_in to = {.sin_family = AF_INET, .sin_addr = ip.ip_dst};
    struct sockaddr_in6 to6 = {.sin6_family = AF_INET6, .sin6_addr = ip6.ip6_dst};
    struct iovec parts[] = {{six ? (void *)&ip6 : &ip, six ? sizeof(ip6) : sizeof(ip)},
                            {&segment, segment.size}};
    struct msghdr message = {.msg_name = six ? (void *)&to6 : &to,
                             .msg_namelen = six ? sizeof(to6) : sizeof(to),
                             .msg_iov = parts,
                             .msg_iovlen = 2};

    return sendmsg(socket, &message, 0);
}

static void check_job(struct argp_state *state, const struct job *job)
{
    if (state->arg_num != 3)
        argp_usage(state);
    if (job->from.size != job->to.size)
        argp_error(state, "FROM and TO must be of one IP version");
    if (job->count > job->rate * MAX_SECONDS)
        argp_error(state, "that would take over %d s; lower --count or raise --rate", MAX_SECONDS);
}

static long number(struct argp_state *state, const char *text, long min, long max)
{
    char *end;
    long value = strtol(text, &end, 10);

    if (*end || value < min || value > max)
        argp_error(state, "'%s' is not a number from %ld to %ld", text, min, max);
    return value;
}

static void parse_argument(struct argp_state *state, struct job *job, const char *text)
{
    if (state->arg_num > 0) {
        *(state->arg_num == 1 ? &job->from : &job->to) = lab_range(state, text);
        return;
    }
    while (job->kind < KIND_COUNT && strcmp(text, kind_names[job->kind]) != 0)
        job->kind++;
    if (job->kind == KIND_COUNT)
        argp_usage(state);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct job *job = state->input;

    switch (key) {
    case 'c':
        job->count = number(state, text, 1, MAX_COUNT);
        return 0;
    case 'r':
        job->rate = number(state, text, 1, MAX_COUNT);
        return 0;
    case 'p':
        job->port = number(state, text, 1, UINT16_MAX);
        return 0;
    case 'n':
        job->ports = number(state, text, 1, UINT16_MAX);
        return 0;
    case 's':
        job->source_port = number(state, text, 1, UINT16_MAX);
        return 0;
    case 'b':
        job->payload = number(state, text, 0, MAX_PAYLOAD);
        return 0;
    case 'S':
        job->random.state = number(state, text, 0, INT32_MAX);
        return 0;
    case ARGP_KEY_ARG:
        parse_argument(state, job, text);
        return 0;
    case ARGP_KEY_END:
        check_job(state, job);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void sleep_until(uint64_t ns)
{
    struct timespec time = {(time_t)(ns / SG_NS_PER_SECOND), (long)(ns % SG_NS_PER_SECOND)};

    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

int main(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"count", 'c', "N", 0, "Packets to send (100)", 0},
        {"rate", 'r', "N", 0, "Packets a second (1000)", 0},
        {"port", 'p', "PORT", 0, "The first destination port (80)", 0},
        {"ports", 'n', "N", 0, "How many ports to go through (1)", 0},
        {"source-port", 's', "PORT", 0, "The source port or echo identifier (random)", 0},
        {"payload", 'b', "BYTES", 0, "Zeros after the header (0)", 0},
        {"seed", 'S', "N", 0, "Chooses the sources and their ports (0)", 0},
        {0}};
    static const struct argp argp = {.options = options,
                                     .parser = parse_option,
                                     .args_doc = "syn|ack|udp|echo FROM[/BITS] TO[/BITS]"};
    struct job job = {.count = 100, .rate = 1000, .port = 80, .ports = 1};

    argp_err_exit_status = 2;
    argp_parse(&argp, argc, argv, 0, NULL, &job);

    int raw =
        socket(job.to.size == sizeof(struct in_addr) ? AF_INET : AF_INET6, SOCK_RAW, IPPROTO_RAW);
    uint64_t start = sg_clock_ns(CLOCK_MONOTONIC);

    if (raw < 0)
        err(1, "cannot open a raw socket (run this as root, in the lab)");
    for (long index = 0; index < job.count; index++) {
        uint64_t due = start + index * SG_NS_PER_SECOND / job.rate;
        uint64_t now = sg_clock_ns(CLOCK_MONOTONIC);

        if (now - start > MAX_SECONDS * SG_NS_PER_SECOND)
            errx(1, "only %ld packets were sent in %d s; lower --count", index, MAX_SECONDS);
        if (now < due)
            sleep_until(due);
        if (send_packet(raw, &job, index) < 0)
            err(1, "cannot send packet %ld", index);
    }
    return 0;
}
