/*
 * The kernel's programs and the host build give the same verdicts, features and tables, packet for
 * packet, while the shipped model and the policy act on each.
 */
#include <glob.h>
#include <string.h>

#include "base/clock.h"
#include "base/random.h"
#include "capture/reader.h"
#include "tests/support/twin.h"

static uint64_t verdicts[SG_REASON_COUNT];

static void begin(const char *scene)
{
    if (!sg_twin.kernel)
        skip();
    sg_twin_reset(NULL);
    sg_twin.scene = scene;
    sg_twin_judge(NULL);
    /* So that the features of every checkpoint are compared. */
    SG_ON_BOTH (tables)
        tables->control->all_events = tables->control->no_budget = true;
}

/* Whoever starts a flow is judged. */
static void play(struct sg_frame frame, uint64_t time_ns)
{
    struct sg_packet packet;

    if (frame.kind != SG_FRAME_ETHERNET && frame.kind != SG_FRAME_IP)
        return;
    sg_twin.now_ns = time_ns;
    sg_twin_wait(0);
    sg_local_parse(&frame, &packet);
    verdicts[sg_twin_frame(frame, sg_local_is_answer(sg_twin.local, &packet, time_ns))]++;
}

static void play_capture(const char *path)
{
    SG_AUTO(sg_capture) struct sg_capture *capture = NULL;
    struct sg_capture_packet packet;

    begin(path);
    assert_int_equal(sg_capture_open(path, &capture), 0);
    while (sg_capture_next(capture, &packet) > 0)
        play(packet.frame, packet.time_ns);
    sg_twin_compare_tables();
}

SG_TEST(public_captures)
{
    SG_AUTO(free) char *pattern = sg_format("%s/captures/*/*.*cap*", getenv("DATA") ?: "");
    size_t packets = 0, events = 0;
    glob_t found;

    if (glob(pattern, 0, NULL, &found))
        skip();
    for (size_t i = 0; i < found.gl_pathc; i++) {
        play_capture(found.gl_pathv[i]);
        packets += sg_twin.packets;
        events += sg_twin.events;
    }
    print_message("# %zu captures, %zu packets, %zu checkpoints\n", found.gl_pathc, packets,
                  events);
    globfree(&found);
}

SG_TEST(minutes_of_the_benign_day)
{
    SG_AUTO(free)
    char *command =
        sg_format("'%s/tests/tools/benign_day' - 1 0.1 2>/dev/null", getenv("BUILD") ?: "build");
    FILE *day = popen(command, "r");
    SG_AUTO(free) char *path = sg_format("/dev/fd/%d", fileno(day));

    play_capture(path);
    assert_int_equal(pclose(day), 0);
    assert_true(sg_twin.events > 1000);
}

/* A scan, a sweep, or one of two floods: one packet of it, and its answer. */
static void attack(struct sg_random *random, int kind, bool ipv6)
{
    const char *attacker = ipv6 ? "2001:db8:a::1" : "198.18.0.66";
    const char *server = ipv6 ? "2001:db8:1::10" : "198.19.0.10";
    static const uint8_t protocols[] = {IPPROTO_TCP, IPPROTO_ICMP, IPPROTO_TCP, IPPROTO_UDP};
    struct sg_day_packet packet = sg_twin_packet(protocols[kind], attacker, server, 80);
    uint16_t noise = sg_random_next(random);

    if (kind == 0)
        packet.to_port = noise % 10000;
    else if (kind == 1)
        packet.to.bytes[ipv6 ? 15 : 3] = noise;
    else
        memcpy(packet.from.bytes + (ipv6 ? 6 : 2), &noise, sizeof(noise));

    enum sg_reason reason = sg_twin_in(packet);

    verdicts[reason]++;
    if (kind % 2 == 0 && !sg_reason_drops(reason))
        sg_twin_out(sg_day_answer(&packet, kind ? SG_SYN | SG_ACK : SG_RST | SG_ACK, 0));
}

SG_TEST(generated_attacks)
{
    struct sg_random random = {1};

    memset(verdicts, 0, sizeof(verdicts));
    for (int scene = 0; scene < 8; scene++) {
        begin("generated attacks");
        for (int i = 0; i < 2000; i++) {
            attack(&random, scene / 2, scene % 2);
            sg_twin_wait(scene < 4 ? 0.005 : 0.0002);
        }
        sg_twin_compare_tables();
    }
    assert_true(verdicts[SG_DROP_BLOCK] > 1000 && verdicts[SG_DROP_FLOOD] > 1000);
}

/* Frames with bytes changed and ends cut off, both ways, on a clock that also jumps. */
SG_TEST(damaged_frames)
{
    static const uint8_t protocols[] = {IPPROTO_TCP, IPPROTO_UDP, IPPROTO_ICMP, IPPROTO_ESP};
    static const uint8_t telling[] = {0, 1, 3, 6, 17, 43, 44, 51, 58, 60, 0x20, 0x46, 0x81, 0x88};
    struct sg_random random = {2};

    begin("damaged frames");
    for (int i = 0; i < 40000; i++) {
        uint64_t dice = sg_random_next(&random);
        struct sg_day_packet packet =
            sg_twin_packet(protocols[dice % 4], dice & 4 ? "2001:db8:a::1" : "198.18.0.66",
                           dice & 4 ? "2001:db8:1::10" : "198.19.0.10", 80);
        bool leaving = dice & 8, raw = !(dice >> 4 & 7);
        uint8_t bytes[SG_DAY_MAX_HEADERS] = {0};

        packet.from_port %= 16;
        if (leaving)
            packet = sg_day_answer(&packet, packet.protocol == IPPROTO_ICMP ? 3 : dice >> 8, 0);

        uint32_t size = sg_day_headers(&packet, bytes), start = raw ? 14 : 0;

        for (int changes = dice >> 16 & 3; changes; changes--)
            bytes[12 + sg_random_below(&random, size - 12)] =
                dice >> 18 & 1 ? sg_random_next(&random)
                               : telling[sg_random_below(&random, sizeof(telling))];
        if (!(dice >> 20 & 7))
            size = 14 + sg_random_below(&random, size - 14);
        sg_twin_wait(dice >> 24 & 1023 ? 0.001 : (double)(dice >> 40 & 0xfffff) - 500);
        sg_twin_frame((struct sg_frame){raw ? SG_FRAME_IP : SG_FRAME_ETHERNET, bytes + start,
                                        size - start, size - start},
                      leaving);
    }
    sg_twin_compare_tables();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_attacks), cmocka_unit_test(minutes_of_the_benign_day),
        cmocka_unit_test(damaged_frames), cmocka_unit_test(public_captures)};

    return cmocka_run_group_tests(tests, sg_twin_open, sg_twin_close);
}
