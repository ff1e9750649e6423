#include "day_flow.h"

#include <math.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>

#define TCP_SEGMENT 1428
#define DATAGRAM 1250
#define FIRST_WINDOW 10
#define MAX_WINDOW 700
#define DELAYED_ACK 0.04
/* Keeps a host's packets in order when their times would be equal. */
#define TICK 2e-6

double sg_day_between(struct sg_day *day, double low, double high)
{
    return low + (high - low) * sg_random_unit(&day->random);
}

double sg_day_around(struct sg_day *day, double low, double high)
{
    return exp(sg_day_between(day, log(low), log(high)));
}

double sg_day_skewed(struct sg_day *day, double median, double most)
{
    double radius = sqrt(-2 * log1p(-sg_random_unit(&day->random)));

    return fmin(median * exp(1.4 * radius * cos(sg_day_between(day, 0, 2 * M_PI))), most);
}

bool sg_day_chance(struct sg_day *day, double probability)
{
    return sg_random_unit(&day->random) < probability;
}

struct sg_day_host sg_day_host(const struct sg_day *day, enum sg_day_group group, uint32_t number)
{
    static const struct {
        double least_rtt, most_rtt, most_loss, least_mbit, most_mbit, ipv6;
    } kinds[] = {
        [SG_DAY_SERVERS] = {0.0001, 0.0005, 0, 1000, 1000, 1},
        [SG_DAY_DESKS] = {0.0003, 0.008, 0.002, 80, 900, 0.6},
        [SG_DAY_GUEST_NAT] = {0.003, 0.02, 0.01, 30, 100, 0},
        [SG_DAY_HOMES] = {0.008, 0.18, 0.01, 10, 500, 0.35},
        [SG_DAY_PHONES] = {0.03, 0.35, 0.04, 2, 100, 0.6},
        [SG_DAY_CARRIER_NAT] = {0.04, 0.12, 0.03, 5, 60, 0},
        [SG_DAY_CDN] = {0.002, 0.15, 0.001, 500, 1000, 0.2},
        [SG_DAY_CLOUD] = {0.003, 0.16, 0.002, 200, 1000, 0.45},
        [SG_DAY_PARTNERS] = {0.004, 0.2, 0.003, 50, 1000, 0.15},
        [SG_DAY_NAME_SERVERS] = {0.002, 0.25, 0.02, 100, 1000, 0.3},
        [SG_DAY_PEERS] = {0.02, 0.4, 0.05, 1, 50, 0.1},
        [SG_DAY_BRANCHES] = {0.006, 0.05, 0.005, 50, 200, 0},
    };
    struct sg_day_host host = {.id = group << 24 | number};
    struct sg_random own = {day->seed << 32 | host.id};

    host.has_ipv6 = sg_random_unit(&own) < kinds[group].ipv6;
    host.rtt = kinds[group].least_rtt *
               pow(kinds[group].most_rtt / kinds[group].least_rtt, sg_random_unit(&own));
    host.loss = kinds[group].most_loss * pow(sg_random_unit(&own), 3);
    host.byte_time = 8e-6 / kinds[group].least_mbit /
                     pow(kinds[group].most_mbit / kinds[group].least_mbit, sg_random_unit(&own));
    return host;
}

struct sg_day_host sg_day_popular(struct sg_day *day, enum sg_day_group group, uint32_t count)
{
    return sg_day_host(day, group, count * pow(sg_random_unit(&day->random), 3));
}

/*
 * The site is 198.19.0.0/16 and 2001:db8:1::/48. Others are scattered over 100.64.0.0/10 and the
 * rest of 2001:db8::/32, except that an operator's hosts are neighbours.
 */
static struct sg_day_address address_of(uint32_t id, bool is_ipv6)
{
    uint8_t group = id >> 24;
    bool neighbours =
        group == SG_DAY_CDN || group == SG_DAY_CARRIER_NAT || group == SG_DAY_BRANCHES;
    uint64_t hash = sg_random_next(&(struct sg_random){neighbours ? group : id});
    uint8_t last = neighbours || group <= SG_DAY_GUEST_NAT ? 10 + id : 1 + hash % 254;

    if (group <= SG_DAY_GUEST_NAT)
        return is_ipv6 ? (struct sg_day_address){true,
                                                 {0x20, 1, 0xd, 0xb8, 0, 1, 0, group, [15] = last}}
                       : (struct sg_day_address){false, {198, 19, group, last}};
    if (is_ipv6)
        return (struct sg_day_address){true,
                                       {0x20, 1, 0xd, 0xb8, 0x80 | hash >> 8, hash >> 16,
                                        hash >> 24, hash >> 32, [15] = last}};
    return (struct sg_day_address){false, {100, 64 | (hash >> 8 & 63), hash >> 16, last}};
}

/* Half the hosts count their ports up; the others' look random. Neither repeats one soon. */
static uint16_t fresh_port(struct sg_day *day, uint32_t id)
{
    uint64_t hash = sg_random_next(&(struct sg_random){id});
    uint64_t turn = day->next_port[hash % SG_COUNT(day->next_port)]++ + (hash >> 48);

    return hash >> 20 & 1 ? 49152 + turn % 16384 : 32768 + turn * 7919 % 28229;
}

struct sg_day_flow sg_day_flow(struct sg_day *day, double time, uint8_t protocol,
                               struct sg_day_host client, struct sg_day_host server, uint16_t port)
{
    bool is_ipv6 = client.has_ipv6 && server.has_ipv6;
    struct sg_day_flow flow = {
        .day = day,
        .hosts = {client, server},
        .addresses = {address_of(client.id, is_ipv6), address_of(server.id, is_ipv6)},
        .ports = {fresh_port(day, client.id), port},
        .protocol = protocol,
        .time = time,
    };

    for (int side = 0; side < 2 && protocol == IPPROTO_TCP; side++)
        flow.sequences[side] = sg_random_next(&day->random);
    day->flows++;
    return flow;
}

static struct sg_day_packet packet_from(const struct sg_day_flow *flow, enum sg_day_side side,
                                        double time, uint8_t flags, uint16_t payload)
{
    return (struct sg_day_packet){.time = time,
                                  .from = flow->addresses[side],
                                  .to = flow->addresses[!side],
                                  .protocol = flow->protocol,
                                  .flags = flags,
                                  .from_port = flow->ports[side],
                                  .to_port = flow->ports[!side],
                                  .payload = payload,
                                  .sequence = flow->sequences[side],
                                  .acknowledged = flow->sequences[!side]};
}

static void put(struct sg_day_flow *flow, enum sg_day_side side, double time, uint8_t flags,
                uint16_t payload)
{
    struct sg_day_packet packet = packet_from(flow, side, time, flags, payload);

    sg_day_wire_add(&flow->day->wire, &packet);
    flow->sequences[side] +=
        flow->protocol != IPPROTO_TCP ? 1 : payload + !!(flags & (TH_SYN | TH_FIN));
}

static double round_trip(struct sg_day_flow *flow, enum sg_day_side side)
{
    return flow->hosts[side].rtt * (1 + 0.4 * pow(sg_random_unit(&flow->day->random), 4));
}

static bool is_lost(struct sg_day_flow *flow, enum sg_day_side side)
{
    return sg_day_chance(flow->day, flow->hosts[side].loss);
}

/* Moves the clock to when this side's next packet can pass the uplink. */
static void take_turn(struct sg_day_flow *flow, enum sg_day_side side)
{
    flow->time += flow->last == side ? TICK : round_trip(flow, side);
    flow->last = side;
    flow->owes_ack = false;
}

static void put_in_turn(struct sg_day_flow *flow, enum sg_day_side side, uint8_t flags)
{
    take_turn(flow, side);
    put(flow, side, flow->time, flags, 0);
}

struct sg_day_flow sg_day_connect(struct sg_day *day, double time, struct sg_day_host client,
                                  struct sg_day_host server, uint16_t port)
{
    struct sg_day_flow flow = sg_day_flow(day, time, IPPROTO_TCP, client, server, port);

    for (;; flow.time += 1) {
        put_in_turn(&flow, SG_DAY_CLIENT, TH_SYN);
        if (!is_lost(&flow, SG_DAY_SERVER)) {
            put_in_turn(&flow, SG_DAY_SERVER, TH_SYN | TH_ACK);
            if (!is_lost(&flow, SG_DAY_CLIENT))
                break;
            flow.sequences[SG_DAY_SERVER]--;
        }
        flow.sequences[SG_DAY_CLIENT]--;
    }
    put_in_turn(&flow, SG_DAY_CLIENT, TH_ACK);
    return flow;
}

/* The receiver's acknowledgement of what has just passed. Tunnels and QUIC have them too. */
static void acknowledge(struct sg_day_flow *flow, double delay)
{
    enum sg_day_side receiver = !flow->last;
    uint16_t bytes = flow->protocol == IPPROTO_TCP ? 0 : flow->ports[1] == 443 ? 35 : 96;

    put(flow, receiver, flow->time + flow->hosts[receiver].rtt + delay, TH_ACK, bytes);
    flow->owes_ack = false;
}

/* Sends one window. Gives the size of the next. */
static int send_window(struct sg_day_flow *flow, enum sg_day_side side, int window, uint64_t *left)
{
    uint16_t most = flow->protocol == IPPROTO_TCP ? TCP_SEGMENT : DATAGRAM;
    double byte_time = fmax(flow->hosts[0].byte_time, flow->hosts[1].byte_time);
    double rtt = round_trip(flow, SG_DAY_CLIENT) + round_trip(flow, SG_DAY_SERVER);
    double start = flow->time;
    bool lost = false;

    for (int sent = 1; sent <= window && *left; sent++) {
        uint16_t bytes = *left < most ? *left : most;

        *left -= bytes;
        if (flow->protocol == IPPROTO_TCP && is_lost(flow, !side)) {
            /* The last segment has nothing after it to reveal its loss, and waits for the timer. */
            put(flow, side, flow->time, TH_ACK, bytes);
            flow->sequences[side] -= bytes;
            flow->time += *left ? rtt : rtt + 0.2;
            lost = true;
        }
        put(flow, side, flow->time, *left ? TH_ACK : TH_ACK | TH_PUSH, bytes);
        flow->owes_ack = flow->protocol == IPPROTO_TCP;
        if (sent % (window > 40 ? 4 : 2) == 0)
            acknowledge(flow, 0);
        flow->time += *left ? bytes * byte_time : 0;
    }
    if (*left)
        flow->time = fmax(flow->time, start + rtt);
    return lost ? window * 0.7 + 2 : fmin(2 * window, MAX_WINDOW);
}

void sg_day_send(struct sg_day_flow *flow, enum sg_day_side side, double bytes)
{
    uint64_t left = fmax(bytes, 1);

    take_turn(flow, side);
    for (int window = FIRST_WINDOW; left;)
        window = send_window(flow, side, window, &left);
}

void sg_day_wait(struct sg_day_flow *flow, double seconds)
{
    if (flow->owes_ack && seconds > DELAYED_ACK)
        acknowledge(flow, DELAYED_ACK);
    flow->time += seconds;
}

void sg_day_ask(struct sg_day_flow *flow, double request, double thinking, double answer)
{
    sg_day_send(flow, SG_DAY_CLIENT, request);
    sg_day_wait(flow, thinking);
    sg_day_send(flow, SG_DAY_SERVER, answer);
}

void sg_day_stream(struct sg_day_flow *flow, enum sg_day_side side, double bytes)
{
    if (!is_lost(flow, side))
        put(flow, side, flow->time + (round_trip(flow, side) - flow->hosts[side].rtt), 0, bytes);
}

void sg_day_idle(struct sg_day_flow *flow, double seconds, double interval)
{
    for (int probes = seconds / interval; probes > 0; probes--) {
        sg_day_wait(flow, interval);
        flow->sequences[SG_DAY_CLIENT]--;
        put_in_turn(flow, SG_DAY_CLIENT, TH_ACK);
        flow->sequences[SG_DAY_CLIENT]++;
        put_in_turn(flow, SG_DAY_SERVER, TH_ACK);
    }
    sg_day_wait(flow, fmod(seconds, interval));
}

void sg_day_close(struct sg_day_flow *flow, enum sg_day_side first)
{
    if (sg_day_chance(flow->day, 0.08)) {
        put_in_turn(flow, SG_DAY_CLIENT, TH_RST | TH_ACK);
    } else if (is_lost(flow, SG_DAY_CLIENT)) {
        for (int retry = 0; retry < 6; retry++, flow->sequences[SG_DAY_SERVER]--) {
            put_in_turn(flow, SG_DAY_SERVER, TH_FIN | TH_ACK);
            flow->time += 0.3 * (1 << retry);
        }
    } else {
        put_in_turn(flow, first, TH_FIN | TH_ACK);
        put_in_turn(flow, !first, TH_FIN | TH_ACK);
        put_in_turn(flow, first, TH_ACK);
    }
}

void sg_day_unanswered(struct sg_day_flow *flow, int tries, double bytes)
{
    for (int try = 0; try < tries; try++) {
        struct sg_day_packet packet = packet_from(flow, SG_DAY_CLIENT, flow->time, TH_SYN, bytes);

        sg_day_wire_add(&flow->day->wire, &packet);
        flow->time += 1 << try;
    }
}

static void report(struct sg_day_flow *flow, struct sg_day_host reporter, uint8_t type,
                   double bytes)
{
    struct sg_day_packet error =
        packet_from(flow, SG_DAY_SERVER, flow->time + reporter.rtt, type, bytes);

    put(flow, SG_DAY_CLIENT, flow->time, 0, bytes);
    error.protocol = IPPROTO_ICMP;
    error.quoted = error.from;
    error.from = address_of(reporter.id, error.to.is_ipv6);
    sg_day_wire_add(&flow->day->wire, &error);
    flow->time = error.time;
}

void sg_day_refused(struct sg_day_flow *flow, double bytes)
{
    if (flow->protocol != IPPROTO_TCP) {
        report(flow, flow->hosts[SG_DAY_SERVER], ICMP_DEST_UNREACH, bytes);
        return;
    }
    flow->sequences[SG_DAY_SERVER] = 0;
    put_in_turn(flow, SG_DAY_CLIENT, TH_SYN);
    put_in_turn(flow, SG_DAY_SERVER, TH_RST | TH_ACK);
}

void sg_day_expired(struct sg_day_flow *flow, struct sg_day_host router)
{
    report(flow, router, ICMP_TIME_EXCEEDED, 32);
}

void sg_day_ping(struct sg_day_flow *flow, int count, double interval, bool answered)
{
    flow->ports[SG_DAY_SERVER] = flow->ports[SG_DAY_CLIENT];
    for (; count > 0; count--, flow->time += interval) {
        flow->sequences[SG_DAY_SERVER] = flow->sequences[SG_DAY_CLIENT];
        put(flow, SG_DAY_CLIENT, flow->time, ICMP_ECHO, 56);
        if (answered && !is_lost(flow, SG_DAY_SERVER))
            put(flow, SG_DAY_SERVER, flow->time + round_trip(flow, SG_DAY_SERVER), ICMP_ECHOREPLY,
                56);
    }
}
