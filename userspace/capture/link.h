/* Maps each link type to one of the data path's two framings. */
#pragma once

#include "capture/packet.h"

/* Holds a frame whose Ethernet header had to be made up. Headers are far shorter than this. */
#define SG_LINK_SCRATCH_SIZE 1024

/* The packet's frame. It points into the packet's bytes or into `scratch`. */
struct sg_frame sg_link_frame(const struct sg_capture_packet *packet,
                              uint8_t scratch[SG_LINK_SCRATCH_SIZE]);
