/*
 * A wide-area path between two lab interfaces, for kernels without netem.
 *
 *   relay near=INTERFACE far=INTERFACE [delay=MS] [jitter=MS] [loss=PERCENT] [mbit=RATE] [seed=N]
 *
 * The delay is one way, and differs from one pair of addresses to the next. Frames of a pair keep
 * their order. The senders must not offload checksums or segmentation.
 */
#include <err.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <string.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/memory.h"
#include "settings.h"

#define NS_PER_MS 1e6
/* Pairs of addresses share this many different delays. */
#define LANES 16
/* The bottleneck's buffer: a frame that would wait longer is dropped. */
#define BUFFER_NS (100 * NS_PER_MS)
/* Holds a burst while the relay waits for a processor. */
#define SOCKET_BYTES (16 << 20)

struct frame {
    STAILQ_ENTRY(frame) next;
    uint64_t due;
    size_t size;
    uint8_t bytes[ETH_FRAME_LEN];
};

struct direction {
    int from, to;
    uint64_t busy_until;
    STAILQ_HEAD(, frame) lanes[LANES];
};

struct path {
    double delay_ns, jitter_ns, loss, ns_per_byte;
    struct sg_random random;
};

static int open_interface(const char *name)
{
    struct sockaddr_ll address = {.sll_family = AF_PACKET,
                                  .sll_protocol = htons(ETH_P_ALL),
                                  .sll_ifindex = if_nametoindex(name)};
    int fd = socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK, 0);

    if (!address.sll_ifindex || fd < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){SOCKET_BYTES}, sizeof(int)) ||
        bind(fd, (struct sockaddr *)&address, sizeof(address)))
        err(1, "%s", name);
    return fd;
}

/* The sum of both addresses' bytes, so that both directions get the same lane. */
static unsigned lane_of(const struct frame *frame)
{
    bool is_ipv6 = frame->bytes[ETH_HLEN] >> 4 == 6;
    const uint8_t *addresses = frame->bytes + ETH_HLEN + (is_ipv6 ? 8 : 12);
    unsigned sum = 0;

    for (int i = 0; i < (is_ipv6 ? 32 : 8); i++)
        sum += addresses[i];
    return sum % LANES;
}

/* ARP and neighbour discovery belong to the local link, which has no delay and no loss. */
static bool is_link_control(const struct frame *frame)
{
    const uint8_t *ip = frame->bytes + ETH_HLEN;

    return ntohs(((const struct ethhdr *)frame->bytes)->h_proto) == ETH_P_ARP ||
           (ip[0] >> 4 == 6 && ip[6] == IPPROTO_ICMPV6 && ip[40] >= 133);
}

static void admit(struct path *path, struct direction *direction, const struct frame *frame)
{
    uint64_t now = sg_clock_ns(CLOCK_MONOTONIC);
    unsigned lane = lane_of(frame);

    if (direction->busy_until < now)
        direction->busy_until = now;
    if (sg_random_unit(&path->random) < path->loss || direction->busy_until - now > BUFFER_NS)
        return;
    direction->busy_until += frame->size * path->ns_per_byte;

    struct frame *held = sg_alloc(1, sizeof(*held));

    *held = *frame;
    held->due = direction->busy_until + path->delay_ns * (0.5 + (double)lane / LANES) +
                path->jitter_ns * sg_random_unit(&path->random);
    STAILQ_INSERT_TAIL(&direction->lanes[lane], held, next);
}

static void receive(struct path *path, struct direction *direction)
{
    struct frame frame = {0};
    ssize_t size;

    while ((size = recv(direction->from, frame.bytes, sizeof(frame.bytes), 0)) > 0) {
        frame.size = size;
        if (is_link_control(&frame))
            send(direction->to, frame.bytes, frame.size, 0);
        else
            admit(path, direction, &frame);
    }
}

/* Sends what is due, and lowers *wake to the time of the next frame. */
static void release(struct direction *direction, uint64_t now, uint64_t *wake)
{
    for (int lane = 0; lane < LANES; lane++) {
        struct frame *frame;

        while ((frame = STAILQ_FIRST(&direction->lanes[lane])) && frame->due <= now) {
            send(direction->to, frame->bytes, frame->size, 0);
            STAILQ_REMOVE_HEAD(&direction->lanes[lane], next);
            free(frame);
        }
        if (frame && frame->due < *wake)
            *wake = frame->due;
    }
}

int main(int argc __attribute__((unused)), char **argv)
{
    struct path path = {
        .delay_ns = setting_number(argv, "delay", "0") * NS_PER_MS,
        .jitter_ns = setting_number(argv, "jitter", "0") * NS_PER_MS,
        .loss = setting_number(argv, "loss", "0") / 100,
        .ns_per_byte = 8e3 / setting_number(argv, "mbit", "1000"),
        .random = {setting_number(argv, "seed", "1")},
    };
    int near = open_interface(setting(argv, "near", NULL));
    int far = open_interface(setting(argv, "far", NULL));
    struct direction directions[] = {{.from = near, .to = far}, {.from = far, .to = near}};
    struct pollfd inputs[] = {{.fd = near, .events = POLLIN}, {.fd = far, .events = POLLIN}};

    for (int i = 0; i < 2 * LANES; i++)
        STAILQ_INIT(&directions[i / LANES].lanes[i % LANES]);
    puts("ready");
    fflush(stdout);
    for (;;) {
        uint64_t now = sg_clock_ns(CLOCK_MONOTONIC), wake = now + SG_NS_PER_SECOND - 1;

        for (int i = 0; i < 2; i++)
            release(&directions[i], now, &wake);
        ppoll(inputs, 2, &(struct timespec){.tv_nsec = wake - now}, NULL);
        for (int i = 0; i < 2; i++)
            if (inputs[i].revents)
                receive(&path, &directions[i]);
    }
}
