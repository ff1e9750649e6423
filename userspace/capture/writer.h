/* Writes packets with their link type, time and bytes to a file that only its owner can read. */
#pragma once

#include "base/memory.h"
#include "capture/packet.h"

struct sg_capture_writer;

/*
 * Creates or empties `path`. The file is pcap, and turns into pcapng if a packet does not fit that
 * (a second link type or time resolution). A name ending in .pcapng, or a pipe, is pcapng at once.
 */
int sg_capture_writer_open(const char *path, struct sg_capture_writer **out);

/* Closes the file. Only sg_capture_writer_finish() makes sure that it is whole. */
void sg_capture_writer_free(struct sg_capture_writer *writer);
SG_DEFINE_AUTO(sg_capture_writer)

/* The packet's `frame` and `interface` are not used. */
int sg_capture_writer_add(struct sg_capture_writer *writer, const struct sg_capture_packet *packet);

/* Flushes the file. One without packets becomes a valid capture of `empty_link_type`. */
int sg_capture_writer_finish(struct sg_capture_writer *writer, uint16_t empty_link_type);
