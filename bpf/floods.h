/* Shedding a flood. Its victim is never blocked: whoever shows that they are real gets through. */
#pragma once

#include "bpf/hosts.h"
#include "bpf/pairs.h"
#include "bpf/retries.h"

/*
 * While a flood is shed, one packet in this many is counted and scored. The rest write nothing that
 * CPUs share, and store no flow.
 */
#define SG_FLOOD_SAMPLING 64

/* Each sample earns half a packet: under 1% of a flood passes on the budget. */
#define SG_BUDGET_PACKET 2
/* This much is kept for those who repeat their very packet. */
#define SG_BUDGET_RESERVE (8 * SG_BUDGET_PACKET)
#define SG_BUDGET_FULL (12 * SG_BUDGET_PACKET)

/* An admitted flow has this many packets to get an answer. */
#define SG_ADMITTED_PACKETS 4

SG_INLINE __u8 sg_protocol_bit(const struct sg_key *key)
{
    return key->protocol == SG_TCP ? 1 : key->protocol == SG_UDP ? 2 : sg_key_is_icmp(key) ? 4 : 8;
}

/* Stray fragments have no port, and belong to any flood of their protocol. */
SG_INLINE bool sg_flood_covers(const struct sg_flood *flood, const struct sg_key *key, __u32 now)
{
    return sg_flood_active(flood, now) && flood->protocols & sg_protocol_bit(key) &&
           (!flood->port || !sg_key_service(key) || flood->port == key->destination_port);
}

/* The port of the flood that the event is part of; 0 if its ports vary. */
SG_INLINE __u16 sg_flood_port(const struct sg_event *event)
{
    return sg_ports_are_few(event->features[SG_F_TARGET_NEW_PORT], 100)
               ? sg_key_service(&event->key)
               : 0;
}

/* Declares or renews it. A second flood on another port widens it to all ports. */
SG_INLINE void sg_flood_declare(struct sg_control *control, struct sg_host *target,
                                const struct sg_event *event)
{
    struct sg_flood *flood = &target->flood;
    __u32 now = sg_ticks(event->time_ns);
    __u16 port = sg_flood_port(event);
    bool covered = sg_flood_covers(flood, &event->key, now);

    if (!sg_flood_active(flood, now))
        *flood = (struct sg_flood){
            .watched_until = flood->watched_until, .port = port, .budget = SG_BUDGET_PACKET};
    else if (!covered)
        flood->port = 0;
    target->strikes = 0;
    flood->protocols |= sg_protocol_bit(&event->key);
    flood->until = (now + SG_SECONDS(SG_FLOOD_SECONDS)) | 1;
    sg_record_keep(&target->record, now, SG_SECONDS(3600));
    if (!covered)
        sg_expire_verdicts(control);
}

SG_INLINE void sg_flood_earn(struct sg_flood *flood)
{
    flood->budget = sg_min(flood->budget + 1, SG_BUDGET_FULL);
}

/*
 * Those who retry are served first, and then those who return, as a flood's sources also may. A
 * newcomer gets only what would overflow.
 */
SG_INLINE bool sg_flood_spend(struct sg_flood *flood, bool retry, bool returned)
{
    __u32 budget = flood->budget;

    if (budget < (retry ? SG_BUDGET_PACKET : returned ? SG_BUDGET_RESERVE : SG_BUDGET_FULL))
        return false;
    flood->budget = budget - SG_BUDGET_PACKET;
    return true;
}

/* The verdict of the flood on the packet's target, if there is one. Sets work->flooded. */
SG_INLINE int sg_meet_flood(struct sg_work *work, const struct sg_control *control)
{
    const struct sg_packet *packet = &work->packet;
    struct sg_host *target = sg_target_find(work, control, &packet->key);

    if (!target || !sg_flood_covers(&target->flood, &packet->key, work->now) ||
        !sg_address_equal(&target->address, &packet->key.destination))
        return SG_PASS_CLEAN;
    work->flooded = 1;

    bool retry = sg_is_retry(work, control);

    if (sg_pair_acquaintance(work, control) == SG_KNOWN)
        return SG_PASS_KNOWN_CLIENT;
    /* Reflectors retransmit their SYN-ACKs too, so those share the budget. */
    if (packet->key.protocol == SG_TCP && !(packet->marks & SG_MARK_REPLY))
        return retry ? SG_PASS_RETRY : SG_DROP_FLOOD;

    bool returned = packet->key.protocol == SG_UDP && sg_has_returned(work, control);

    return sg_flood_spend(&target->flood, retry, returned) ? SG_PASS_BUDGET : SG_DROP_FLOOD;
}
