/*
 * The cost of a packet in the kernel, above that of an empty program, in CPU time. Generated rows
 * run on a clock at which five million packets arrive a second. ROWS= picks rows by
 * their keys: passed, dropped, blocked, many, flood, mix, cpus.
 */
#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/random.h"
#include "capture/reader.h"
#include "datapath/local.h"
#include "tests/bench/feeder.h"
#include "tests/bench/harness.h"
#include "tests/support/day_wire.h"

#define PACKET_NS 200
/* A step of the kernel's coarse clock. The daemon gets a turn after each. */
#define JIFFY_NS 4000000
#define BATCH (JIFFY_NS / PACKET_NS)
#define FEW_FLOWS 1000
#define MANY_FLOWS 500000
#define SERVERS 200
#define LRU "bare counters in an LRU hash map"
#define MIX "A mix of the public captures, both directions, scoring included"

struct load {
    struct feeder *feeder;
    struct sg_random random;
    uint32_t flows;   /* known ones; 0 for a flood or a capture */
    uint32_t packets; /* in a round */
    bool ipv6;        /* for every other flow */
    bool unanswered;
    bool with_daemon; /* its time counts too */
    struct sg_capture *capture;
    struct sg_local *shadow; /* tells which way a captured packet goes */
};

struct side {
    struct load *load;
    enum feed_subject subject;
};

static struct sg_day_address address_of(uint32_t number, bool ipv6)
{
    if (ipv6)
        return (struct sg_day_address){
            true, {0x20, 1, 0xd, 0xb8, number >> 24, number >> 16, number >> 8, number, [15] = 1}};
    return (struct sg_day_address){false, {number >> 24, number >> 16, number >> 8, number}};
}

static struct sg_day_packet segment(const struct load *load, uint32_t flow, uint8_t flags)
{
    bool ipv6 = load->ipv6 && flow % 2;

    return (struct sg_day_packet){.from = address_of(0x64400000 + flow * 7, ipv6),
                                  .to = address_of(0xc6130001 + flow % SERVERS, ipv6),
                                  .protocol = IPPROTO_TCP,
                                  .flags = flags,
                                  .from_port = 32768 + flow * 7919 % 28229,
                                  .to_port = 443,
                                  .sequence = flags != SG_SYN,
                                  .acknowledged = flags != SG_SYN};
}

static void put(struct load *load, uint32_t index, struct sg_day_packet packet, bool leaving)
{
    struct feed_frame *frame = &load->feeder->frames[index];

    *frame = (struct feed_frame){.leaving = leaving};
    sg_day_headers(&packet, (uint8_t *)frame->headers);
}

static void shake_hands(struct load *load)
{
    for (uint32_t flow = 0, filled = 0; flow < load->flows; flow++) {
        struct sg_day_packet syn = segment(load, flow, SG_SYN), ack = segment(load, flow, SG_ACK);

        put(load, filled++, syn, false);
        put(load, filled++, sg_day_answer(&syn, SG_SYN | SG_ACK, 0), true);
        put(load, filled++, ack, false);
        ack.payload = 517;
        put(load, filled++, ack, false);
        put(load, filled++, sg_day_answer(&ack, SG_ACK, 1400), true);
        if (filled + 5 > FEED_FRAMES || flow + 1 == load->flows) {
            feeder_run(load->feeder, FEED_SIAMGATE, 0, filled);
            feeder_run(load->feeder, FEED_LRU, 0, filled);
            filled = 0;
        }
    }
}

/* Half the flows upload and half download. Their answers lie behind them, and are not timed. */
static void fill_known(struct load *load)
{
    for (uint32_t i = 0; i < load->packets; i++) {
        /* With two CPUs, each half of the frames has flows of its own, as with a NIC's hashing. */
        uint32_t flow = sg_random_below(&load->random, load->flows / 2) +
                        (i < load->packets / 2 ? 0 : load->flows / 2);
        struct sg_day_packet packet = segment(load, flow, SG_ACK);
        bool uploads = flow & 2;

        packet.payload = !sg_random_below(&load->random, 8) ? sg_random_below(&load->random, 1400)
                         : uploads                          ? 1428
                                                            : 0;
        put(load, i, packet, false);
        put(load, load->packets + i, sg_day_answer(&packet, SG_ACK, uploads ? 0 : 1428), true);
    }
}

static void fill_flood(struct load *load)
{
    for (uint32_t i = 0; i < load->packets; i++) {
        struct sg_day_packet syn = segment(load, 0, SG_SYN);

        syn.from = address_of(0x0b000000 + sg_random_below(&load->random, 0xb0000000), false);
        syn.from_port = 1024 + sg_random_below(&load->random, 64512);
        syn.sequence = sg_random_next(&load->random);
        put(load, i, syn, false);
    }
}

static void fill_from_capture(struct load *load)
{
    for (uint32_t i = 0; i < load->packets; i++) {
        struct feed_frame *frame = &load->feeder->frames[i];
        struct sg_capture_packet read;
        struct sg_packet packet;
        int result = sg_capture_next(load->capture, &read);

        sg_bench_require(result ?: sg_fail(ENODATA, "the mix is too short; lower BENCH_ROUNDS"));
        sg_local_parse(&read.frame, &packet);
        *frame =
            (struct feed_frame){.time_ns = read.time_ns / JIFFY_NS * JIFFY_NS,
                                .leaving = sg_local_is_answer(load->shadow, &packet, read.time_ns)};
        memcpy(frame->headers, read.data, sg_min(read.captured, sizeof(frame->headers)));
        if (frame->leaving)
            sg_local_leave(load->shadow, &packet, read.time_ns);
        else
            sg_local_arrive(load->shadow, &packet, read.time_ns);
    }
}

static void fill(struct load *load)
{
    (load->capture ? fill_from_capture : load->flows ? fill_known : fill_flood)(load);
}

static void advance_clock(struct load *load, uint32_t packets)
{
    if (!load->capture)
        load->feeder->siamgate->tables->control->test_clock_ns += (uint64_t)packets * PACKET_NS;
}

/* Each round has new frames, which siamgate meets first and the peer next. */
static double measure(void *context)
{
    const struct side *side = context;
    struct load *load = side->load;
    /* A capture's packets are far apart, and the daemon would not wait for many. */
    uint32_t batch = load->capture ? 1000 : BATCH;
    double spent = 0;

    if (side->subject == FEED_SIAMGATE)
        fill(load);
    for (uint32_t first = 0; first < load->packets; first += batch) {
        /* Once unmeasured, so that both find the frames in a cache, where a NIC puts them. */
        feeder_run(load->feeder, FEED_EMPTY, first, batch);
        spent -= feeder_run(load->feeder, FEED_EMPTY, first, batch);
        spent += feeder_run(load->feeder, side->subject, first, batch);
        if (side->subject != FEED_SIAMGATE)
            continue;
        if (load->flows && !load->unanswered)
            feeder_run(load->feeder, FEED_SIAMGATE, load->packets + first, batch);
        spent += feeder_drain(load->feeder) * load->with_daemon;
        advance_clock(load, batch);
    }
    return spent / load->packets;
}

static struct sg_stats stats_of(const struct load *load)
{
    struct sg_stats stats;

    sg_bench_require(sg_kernel_stats(load->feeder->siamgate->kernel, &stats));
    return stats;
}

/* Also says what became of the packets, which shows that the row measures what it names. */
static void compare(struct load *load, const char *work, const char *peer,
                    enum feed_subject subject, double target)
{
    struct side ours = {load, FEED_SIAMGATE}, theirs = {load, subject};
    struct sg_stats before = stats_of(load);
    double arrived = 0;

    sg_bench_run(&(struct sg_bench_row){.work = work,
                                        .unit = "ns",
                                        .ours = {.measure = measure, .context = &ours},
                                        .peer = {peer, measure, &theirs},
                                        .target = target});

    struct sg_stats after = stats_of(load);

    for (int i = 0; i < SG_REASON_COUNT; i++)
        arrived += (double)(after.packets[i] - before.packets[i]);
#define SHARE(counter) (100.0 * (after.counters[counter] - before.counters[counter]) / arrived)
    printf("    of the arriving packets %.2f%% were dropped, %.2f%% began a flow, %.2f%% were "
           "scored\n",
           SHARE(SG_COUNT_DROPPED), SHARE(SG_COUNT_FLOWS), SHARE(SG_COUNT_SCORED));
}

static struct load known_flows(struct feeder *feeder, uint32_t flows)
{
    struct load load = {feeder, {1}, flows, 25 * BATCH, .ipv6 = flows == MANY_FLOWS};

    shake_hands(&load);
    feeder_judge(feeder);
    return load;
}

static struct load flood(struct feeder *feeder)
{
    feeder_judge(feeder);
    return (struct load){feeder, {1}, .packets = 50 * BATCH, .with_daemon = true};
}

static void few_flows_passed(struct feeder *feeder)
{
    struct load load = known_flows(feeder, FEW_FLOWS);

    for (uint32_t flow = FEW_FLOWS; flow < 2 * FEW_FLOWS; flow++)
        feeder_filter(feeder, segment(&load, flow, 0).from.bytes);
    compare(&load, "Packet of a known flow, passed, 1,000 flows", "xdp-filter", FEED_XDP_FILTER, 2);
}

static struct sg_key key_of(const struct load *load, uint32_t flow)
{
    struct sg_day_packet packet = segment(load, flow, SG_ACK);
    uint8_t bytes[SG_DAY_MAX_HEADERS];
    uint32_t size = sg_day_headers(&packet, bytes);
    struct sg_packet parsed;

    sg_local_parse(&(struct sg_frame){SG_FRAME_ETHERNET, bytes, size, size}, &parsed);
    return parsed.key;
}

static void few_flows_dropped(struct feeder *feeder)
{
    struct load load = known_flows(feeder, FEW_FLOWS);
    struct sg_tables *tables = feeder->siamgate->tables;

    for (uint32_t flow = 0; flow < FEW_FLOWS; flow++) {
        struct sg_key key = key_of(&load, flow);

        sg_tables_condemn(tables, &key, tables->control->test_clock_ns);
        feeder_filter(feeder, segment(&load, flow, 0).from.bytes);
    }
    compare(&load, "Packet of a known flow, dropped, 1,000 flows", "xdp-filter", FEED_XDP_FILTER,
            2);
}

static void blocked_sources(struct feeder *feeder)
{
    struct load load = flood(feeder);

    load.flows = FEW_FLOWS;
    load.packets = 25 * BATCH;
    for (uint32_t flow = 0; flow < FEW_FLOWS; flow++) {
        sg_tables_block(feeder->siamgate->tables,
                        &(struct sg_block){key_of(&load, flow).source, .expires_ns = UINT64_MAX});
        feeder_filter(feeder, segment(&load, flow, 0).from.bytes);
    }
    load.unanswered = true;
    compare(&load, "Packet of a blocked source, with no flow, 1,000 sources", "xdp-filter",
            FEED_XDP_FILTER, 0);
}

static void many_flows(struct feeder *feeder)
{
    struct load load = known_flows(feeder, MANY_FLOWS);

    compare(&load, "Packet of a known flow, 500,000 flows, IPv4 and IPv6", LRU, FEED_LRU, 3);
}

static void forged_flood(struct feeder *feeder)
{
    struct load load = flood(feeder);

    compare(&load, "Forged-source SYN flood, every packet new, the daemon's work included", LRU,
            FEED_LRU, 3);
}

static void ignore_event(void *context, const struct sg_event *event)
{
    (void)context;
    (void)event;
}

static void mix(struct feeder *feeder)
{
    SG_AUTO(free) char *path = sg_format("%s/bench/mix.pcap", getenv("BUILD") ?: "build");
    SG_AUTO(sg_local) struct sg_local *shadow = sg_local_new(&sg_default_sizes, 1, ignore_event, 0);
    SG_AUTO(sg_capture) struct sg_capture *capture = NULL;

    if (access(path, F_OK)) {
        sg_bench_skip(MIX, "no data folder");
        return;
    }
    sg_bench_require(sg_capture_open(path, &capture));
    feeder_judge(feeder);

    struct load load = {feeder, .packets = 100000, .capture = capture, .shadow = shadow};

    compare(&load, MIX, LRU, FEED_LRU, 1.5);
    compare(&load, MIX, "xdp-filter", FEED_XDP_FILTER, 0);
    load.with_daemon = true;
    compare(&load, "The same mix, with the daemon's work", LRU, FEED_LRU, 0);
}

static void *run_second_half(void *context)
{
    const struct load *load = context;

    sg_test_pin(1);
    feeder_run(load->feeder, FEED_SIAMGATE, load->packets / 2, load->packets / 2);
    return NULL;
}

/* Millions of packets a second on the clock, the feeding included. */
static double rate_on(struct load *load, int cpus)
{
    pthread_t second;

    fill(load);

    uint64_t started = sg_clock_ns(CLOCK_MONOTONIC);

    if (cpus == 2 && pthread_create(&second, NULL, run_second_half, load))
        sg_bench_require(sg_fail(EAGAIN, "cannot start a thread"));
    feeder_run(load->feeder, FEED_SIAMGATE, 0, load->packets / cpus);
    if (cpus == 2)
        pthread_join(second, NULL);

    double rate = 1e3 * load->packets / (double)(sg_clock_ns(CLOCK_MONOTONIC) - started);

    if (load->flows)
        feeder_run(load->feeder, FEED_SIAMGATE, load->packets, load->packets);
    feeder_drain(load->feeder);
    advance_clock(load, load->packets);
    return rate;
}

static double rate_on_one(void *load)
{
    return rate_on(load, 1);
}

static double rate_on_two(void *load)
{
    return rate_on(load, 2);
}

static void scale(struct load load, const char *work)
{
    if (!sg_test_pin(1) || !sg_test_pin(0)) {
        sg_bench_skip(work, "needs two CPUs");
        return;
    }
    sg_bench_run(&(struct sg_bench_row){.work = work,
                                        .unit = "Mpps",
                                        .ours = {.measure = rate_on_two, .context = &load},
                                        .peer = {"one CPU", rate_on_one, &load},
                                        .higher_is_better = true,
                                        .target = 1.8});
}

static void scale_known(struct feeder *feeder)
{
    scale(known_flows(feeder, MANY_FLOWS), "Two CPUs, 500,000 known flows");
}

static void scale_flood(struct feeder *feeder)
{
    scale(flood(feeder), "Two CPUs, a forged-source flood on one victim");
}

int main(void)
{
    static const struct {
        const char *key;
        void (*run)(struct feeder *feeder);
    } rows[] = {{"passed", few_flows_passed}, {"dropped", few_flows_dropped},
                {"blocked", blocked_sources}, {"many", many_flows},
                {"flood", forged_flood},      {"mix", mix},
                {"cpus", scale_known},        {"cpus", scale_flood}};

    if (geteuid()) {
        sg_bench_skip("The cost of a packet", "needs root");
        return 0;
    }
    sg_test_pin(0);
    for (size_t i = 0; i < SG_COUNT(rows); i++) {
        if (!strstr(getenv("ROWS") ?: rows[i].key, rows[i].key))
            continue;
        SG_AUTO(feeder) struct feeder *feeder = feeder_new();

        rows[i].run(feeder);
    }
    return 0;
}
