/* The same behaviour, as another tool would show it, or with other hosts and ports. */
#pragma once

#include <stdint.h>

#include "bpf/packet.h"

enum sg_dress {
    SG_DRESS_OWN,
    SG_DRESS_SYN,
    SG_DRESS_ACK,
    SG_DRESS_SYN_ACK,
    SG_DRESS_UDP,
};

enum sg_ports {
    SG_PORTS_OWN,
    SG_PORTS_RENAMED, /* each port becomes another one, in no order */
    SG_PORTS_RANDOM,  /* each flow goes to a port of its own */
};

/* All zero changes nothing. */
struct sg_disguise {
    enum sg_dress dress; /* for TCP and UDP flows that are no sessions */
    uint16_t size;       /* of a dressed packet's payload */
    enum sg_ports ports;
    uint16_t first_port, port_count; /* where changed ports lie */
    bool scattered;                  /* the destinations lie all over the address space */
    uint64_t seed;
};

/* Changes one packet of a flow. Returns false if the packet has no place in the disguise. */
bool sg_disguise_apply(const struct sg_disguise *disguise, struct sg_packet *packet, bool answer,
                       bool session);
