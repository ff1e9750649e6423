/*
 * Reads pcap and pcapng in constant memory: either byte order, any time resolution, mixed link
 * types (which libpcap refuses), plain or compressed.
 */
#pragma once

#include "base/memory.h"
#include "capture/packet.h"

/* Twice the largest packet that Linux builds (BIG TCP). A larger length is damage. */
#define SG_CAPTURE_MAX_PACKET (1 << 20)
/* libpcap's limit for a pcapng block. */
#define SG_CAPTURE_MAX_BLOCK (16 << 20)
/* Interfaces in a pcapng section; the old packet block can number no more. */
#define SG_CAPTURE_MAX_INTERFACES 65536

struct sg_capture;

/* Opens a file, or standard input for "-", and checks its header. */
int sg_capture_open(const char *path, struct sg_capture **out);

/* The same for a descriptor, from its position on. The caller keeps it. Messages use `name`. */
int sg_capture_open_fd(int fd, const char *name, struct sg_capture **out);

void sg_capture_free(struct sg_capture *capture);
SG_DEFINE_AUTO(sg_capture)

/*
 * Gives 1 and the next packet, whose bytes are valid until the next call; 0 at the end; or an
 * error that names the file. A cut-off file gives its whole packets and then -ENODATA, a damaged
 * one -EBADMSG. Do not call it again after an error.
 */
int sg_capture_next(struct sg_capture *capture, struct sg_capture_packet *packet);

/* The same for up to `room` packets, of those that need no waiting. Gives their number. */
int sg_capture_read(struct sg_capture *capture, struct sg_capture_packet *packets, int room);

/* How many bytes of the file have been read, for a progress bar. */
uint64_t sg_capture_position(const struct sg_capture *capture);
