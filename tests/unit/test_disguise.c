/* Properties of disguises, on seeded random flows. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/random.h"
#include "learning/disguise.h"

#define SEED 11
#define ROUNDS 20000

static struct sg_address random_address(struct sg_random *random, bool ipv4)
{
    struct sg_address address;

    address.words[0] = sg_random_next(random);
    address.words[1] = sg_random_next(random);
    return ipv4 ? sg_address_from_ipv4((uint32_t)address.words[0]) : address;
}

/* A packet of a flow's starter. */
static struct sg_packet random_probe(struct sg_random *random)
{
    static const uint8_t protocols[] = {SG_TCP, SG_UDP, SG_ICMP, SG_ICMPV6, SG_SCTP};
    struct sg_packet packet = {.kind = SG_PACKET_FLOW, .key.used = 1};
    bool ipv4 = sg_random_below(random, 2);

    packet.key.source = random_address(random, ipv4);
    packet.key.destination = random_address(random, ipv4);
    packet.key.protocol = protocols[sg_random_below(random, sizeof(protocols))];
    packet.key.source_port = sg_random_next(random);
    packet.key.destination_port = sg_random_below(random, 8) ? sg_random_next(random) : 0;
    packet.payload = sg_random_below(random, 1500);
    packet.sequence = sg_random_next(random);
    packet.acknowledged = sg_random_next(random);
    packet.tcp_flags = packet.key.protocol == SG_TCP ? SG_SYN : 0;
    return packet;
}

/* A reply, a refusal, or an ICMP error that quotes the probe. */
static struct sg_packet random_answer(struct sg_random *random, const struct sg_packet *probe)
{
    struct sg_packet answer = *probe;
    uint64_t kind = sg_random_below(random, 3);

    sg_key_reverse(&answer.key);
    answer.marks = kind ? SG_MARK_REPLY | SG_MARK_REFUSAL : SG_MARK_REPLY;
    if (kind == 2) {
        answer.kind = SG_PACKET_ICMP_ERROR;
        answer.key.protocol = SG_ICMP;
        answer.quoted = probe->key;
    }
    return answer;
}

static struct sg_disguise random_disguise(struct sg_random *random)
{
    struct sg_disguise disguise = {.seed = sg_random_next(random)};

    disguise.dress = sg_random_below(random, SG_DRESS_UDP + 1);
    disguise.size = sg_random_below(random, 1400);
    disguise.ports = sg_random_below(random, SG_PORTS_RANDOM + 1);
    disguise.first_port = 1 + sg_random_below(random, UINT16_MAX);
    disguise.port_count = 1 + sg_random_below(random, UINT16_MAX + 1 - disguise.first_port);
    disguise.scattered = sg_random_below(random, 2);
    return disguise;
}

static void an_answer_still_belongs_to_its_flow(void **state)
{
    struct sg_random random = {SEED};
    int changed = 0;

    (void)state;
    for (int i = 0; i < ROUNDS; i++) {
        struct sg_disguise disguise = random_disguise(&random);
        struct sg_packet probe = random_probe(&random), answer = random_answer(&random, &probe);
        struct sg_key before = probe.key;
        bool session = sg_random_below(&random, 2);

        assert_true(sg_disguise_apply(&disguise, &probe, false, session));
        assert_true(sg_disguise_apply(&disguise, &answer, true, session));
        sg_key_reverse(&answer.key);
        assert_memory_equal(answer.kind == SG_PACKET_FLOW ? &answer.key : &answer.quoted,
                            &probe.key, sizeof(probe.key));
        changed += before.rest != probe.key.rest ||
                   !sg_address_equal(&before.destination, &probe.key.destination);
    }
    assert_true(changed > ROUNDS / 2);
}

static void the_source_and_the_family_stay_and_ports_lie_in_their_range(void **state)
{
    struct sg_random random = {SEED};

    (void)state;
    for (int i = 0; i < ROUNDS; i++) {
        struct sg_disguise disguise = random_disguise(&random);
        struct sg_packet probe = random_probe(&random);
        struct sg_key before = probe.key;

        assert_true(sg_disguise_apply(&disguise, &probe, false, false));
        assert_true(sg_address_equal(&probe.key.source, &before.source));
        assert_int_equal(sg_address_is_ipv4(&probe.key.destination),
                         sg_address_is_ipv4(&before.destination));
        if (disguise.ports && sg_key_service(&before))
            assert_in_range(probe.key.destination_port, disguise.first_port,
                            disguise.first_port + disguise.port_count - 1);
        else
            assert_int_equal(probe.key.destination_port, before.destination_port);
    }
}

static void the_zero_disguise_changes_nothing(void **state)
{
    struct sg_random random = {SEED};

    (void)state;
    for (int i = 0; i < ROUNDS; i++) {
        struct sg_packet probe = random_probe(&random);
        struct sg_packet before = i % 2 ? random_answer(&random, &probe) : probe, after = before;

        assert_true(sg_disguise_apply(&(struct sg_disguise){0}, &after, i & 2, i & 4));
        assert_memory_equal(&after, &before, sizeof(before));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_still_belongs_to_its_flow),
        cmocka_unit_test(the_source_and_the_family_stay_and_ports_lie_in_their_range),
        cmocka_unit_test(the_zero_disguise_changes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
