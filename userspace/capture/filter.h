/* Matches packets of any link type against a tcpdump expression. */
#pragma once

#include "base/memory.h"
#include "capture/packet.h"

/* Far longer than a label's filter; libpcap's compiler recurses and is quadratic in this. */
#define SG_FILTER_MAX_LENGTH 4096

struct sg_filter;

/* Checks the expression. An empty one matches every packet. */
int sg_filter_new(const char *expression, struct sg_filter **out);

void sg_filter_free(struct sg_filter *filter);
SG_DEFINE_AUTO(sg_filter)

/*
 * As in tcpdump, `len` is the length on the wire, and a test of bytes that were not captured fails.
 * An expression that makes no sense for the packet's link type ("vlan" on raw IP) does not match.
 */
bool sg_filter_matches(struct sg_filter *filter, const struct sg_capture_packet *packet);
