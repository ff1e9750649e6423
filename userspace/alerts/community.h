/* Community ID, version 1 with seed 0: the name by which Zeek, Suricata and others know a flow. */
#pragma once

#include <stdint.h>

#include "bpf/packet.h"

struct sg_community_id {
    char text[32];   /* "1:" and a SHA-1 in base64 */
    uint64_t number; /* 51 bits of that hash, which survive any JSON reader */
};

/* Both directions of a flow give the same. The type and code are used for ICMP only. */
struct sg_community_id sg_community_id(const struct sg_key *key, uint8_t icmp_type,
                                       uint8_t icmp_code);

static inline bool sg_key_has_ports(const struct sg_key *key)
{
    return key->protocol == SG_TCP || key->protocol == SG_UDP || key->protocol == SG_SCTP;
}
