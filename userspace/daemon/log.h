/*
 * The live EVE log. Lines wait in a buffer of fixed size and leave through the event loop, so a
 * full disk or a stalled reader costs whole lines, which are counted, and never time.
 */
#pragma once

#include <stdbool.h>

#include "daemon/loop.h"

/* About 1,500 alerts: minutes of a busy gateway, since repeats are folded. */
#define SG_LOG_BUFFER_SIZE (1 << 20)

struct sg_log;

struct sg_log_counts {
    uint64_t written, lost, waiting_bytes;
    int error; /* the errno of the last write, or 0 */
};

/* Opens a file for appending, "-" or "syslog", and returns the descriptor. Needs no loop. */
int sg_log_open(const char *destination);

/* Removes half a record from the end of a file. Only while nobody writes to it. */
void sg_log_mend(int fd);

/*
 * From now on a note that the reader of standard error does not take is lost, and not waited for.
 */
void sg_log_unblock_stderr(void);

struct sg_log *sg_log_new(struct sg_loop *loop);

/* Only when no write is under way: freeing the loop does not wait for one. */
void sg_log_free(struct sg_log *log);

/* Continues on `fd`, which it now owns, from the next whole line. */
void sg_log_switch(struct sg_log *log, int fd, bool syslog);

/* Queues one line that ends in a newline, or counts it as lost. */
void sg_log_line(struct sg_log *log, const char *line, size_t size);

/* Tries again after a failed write, or a switch that is stuck. Call it about once a second. */
void sg_log_retry(struct sg_log *log);

/* Whether a write is under way. */
bool sg_log_busy(const struct sg_log *log);

struct sg_log_counts sg_log_counts(const struct sg_log *log);
