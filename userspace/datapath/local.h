/* The data path in this process, on tables of its own: for replay, training and tests. */
#pragma once

#include "base/memory.h"
#include "capture/packet.h"
#include "datapath/tables.h"

/* The tables' pages are taken from the system as they are first used. Never NULL. */
struct sg_local *sg_local_new(const struct sg_sizes *sizes, uint64_t seed,
                              void (*send)(void *context, const struct sg_event *event),
                              void *context);
void sg_local_free(struct sg_local *local);
SG_DEFINE_AUTO(sg_local)

struct sg_tables *sg_local_tables(struct sg_local *local);

/* Adds a prefix to a list, for good. */
void sg_local_list(struct sg_local *local, enum sg_list list, const struct sg_prefix *prefix);

/* A frame's headers. One that is neither Ethernet nor IP gives SG_PACKET_OTHER. */
void sg_local_parse(const struct sg_frame *frame, struct sg_packet *packet);

/* What the XDP program does with the packet, on link 0. */
enum sg_reason sg_local_arrive(struct sg_local *local, const struct sg_packet *packet,
                               uint64_t now_ns);

/* What the tc program does. */
void sg_local_leave(struct sg_local *local, const struct sg_packet *packet, uint64_t now_ns);

/* Where whoever starts a flow is judged: is the packet an answer to a flow, and so leaving? */
bool sg_local_is_answer(const struct sg_local *local, const struct sg_packet *packet,
                        uint64_t now_ns);
