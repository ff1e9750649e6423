#include "learning/disguise.h"

#include "base/random.h"

static uint64_t scramble(const struct sg_disguise *disguise, uint64_t value)
{
    return sg_random_next(&(struct sg_random){disguise->seed ^ value * 0x9e3779b97f4a7c15});
}

/* `key` is as the flow's starter spells it. */
static void move(const struct sg_disguise *disguise, struct sg_key *key)
{
    if (disguise->ports && !sg_key_is_icmp(key) && key->destination_port) {
        uint64_t name = disguise->ports == SG_PORTS_RENAMED
                            ? key->destination_port
                            : key->source.words[0] + key->source.words[1] + key->rest;

        key->destination_port =
            disguise->first_port + scramble(disguise, name) % disguise->port_count;
    }
    if (disguise->scattered)
        key->destination.words[1] ^= scramble(disguise, key->destination.words[1]) << 32;
}

static bool dress(const struct sg_disguise *disguise, struct sg_packet *packet, bool answer)
{
    static const uint8_t flags[] = {[SG_DRESS_SYN] = SG_SYN,
                                    [SG_DRESS_ACK] = SG_ACK,
                                    [SG_DRESS_SYN_ACK] = SG_SYN | SG_ACK,
                                    [SG_DRESS_UDP] = 0};
    bool refusal = packet->marks & SG_MARK_REFUSAL, udp = disguise->dress == SG_DRESS_UDP;

    /* A scanner's reset of a half-open connection is no probe. */
    if (!answer && refusal)
        return false;
    packet->marks &= SG_MARK_FIRST_FRAGMENT;
    packet->payload = answer ? 0 : disguise->size;
    packet->tcp_flags = flags[disguise->dress];
    packet->sequence = packet->acknowledged = 0;
    /* Only a SYN is still answered: a port that answers datagrams has benign crowds too. */
    if (answer && (refusal || disguise->dress != SG_DRESS_SYN)) {
        packet->marks = SG_MARK_REPLY | SG_MARK_REFUSAL;
        packet->tcp_flags = udp ? 0 : SG_RST;
    } else if (answer || disguise->dress == SG_DRESS_SYN_ACK) {
        packet->marks = SG_MARK_REPLY;
        packet->tcp_flags = SG_SYN | SG_ACK;
    }
    return true;
}

bool sg_disguise_apply(const struct sg_disguise *disguise, struct sg_packet *packet, bool answer,
                       bool session)
{
    bool error = answer && packet->kind == SG_PACKET_ICMP_ERROR;
    struct sg_key *key = error ? &packet->quoted : &packet->key;
    bool dressed =
        disguise->dress && !session && (key->protocol == SG_TCP || key->protocol == SG_UDP);

    if (answer && !error)
        sg_key_reverse(key);
    move(disguise, key);
    if (dressed)
        key->protocol = disguise->dress == SG_DRESS_UDP ? SG_UDP : SG_TCP;
    if (answer && !error)
        sg_key_reverse(key);
    return !dressed || error || dress(disguise, packet, answer);
}
