#include "daemon/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <syslog.h>

#include "base/error.h"
#include "base/memory.h"

#define LOG_MODE 0640
#define SYSLOG_PATH "/dev/log"
/* Facility local5, as Suricata's EVE has it, and level notice. */
#define SYSLOG_PREFIX "<173>siamgate: "
_Static_assert((LOG_LOCAL5 | LOG_NOTICE) == 173, "the prefix spells the priority out");
#define RECORD_START "{\"timestamp\""
/* No record is longer; a longer unfinished line at a file's end is not ours. */
#define RECORD_MAX 65536

struct sg_log {
    struct sg_loop *loop;
    int fd, next_fd;
    bool syslog, next_syslog, regular;
    uint64_t ticket;
    /* buffer[start, end) waits. The first line's first `sent` bytes have left already. */
    size_t start, sent, end;
    struct sg_log_counts counts;
    char datagram[sizeof(SYSLOG_PREFIX) + RECORD_MAX];
    char buffer[SG_LOG_BUFFER_SIZE];
};

static int open_syslog(void)
{
    struct sockaddr_un address = {AF_UNIX, SYSLOG_PATH};
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (fd >= 0 && !connect(fd, (struct sockaddr *)&address, sizeof(address)))
        return fd;
    int result = sg_fail(errno, "cannot reach syslog at " SYSLOG_PATH
                                ": %m; start a syslog daemon, or log to a file");

    close_cleanup(&fd);
    return result;
}

/* A power cut or SIGKILL in mid-write leaves half a record, which would spoil the next one too. */
static int mend_last_line(int fd)
{
    SG_AUTO(free) char *tail = sg_alloc(RECORD_MAX, 1);
    struct stat status;

    if (fstat(fd, &status) || !S_ISREG(status.st_mode) || !status.st_size)
        return 0;
    off_t from = status.st_size > RECORD_MAX ? status.st_size - RECORD_MAX : 0;
    ssize_t size = pread(fd, tail, RECORD_MAX, from);

    if (size <= 0 || tail[size - 1] == '\n')
        return 0;
    const char *newline = memrchr(tail, '\n', (size_t)size);
    const char *line = newline ? newline + 1 : tail;
    size_t length = (size_t)(tail + size - line);

    if (!strncmp(line, RECORD_START, length < strlen(RECORD_START) ? length : strlen(RECORD_START)))
        return ftruncate(fd, from + (line - tail));
    return write(fd, "\n", 1) == 1 ? 0 : -1;
}

int sg_log_open(const char *destination)
{
    if (!strcmp(destination, "syslog"))
        return open_syslog();
    /* Opened for reading too, a named pipe needs no reader yet and outlasts each one. */
    int fd = strcmp(destination, "-")
                 ? open(destination, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, LOG_MODE)
                 : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);

    if (fd < 0)
        return sg_fail(errno, "cannot open the log %s: %m; check its folder, or pass another --eve",
                       destination);
    return fd;
}

void sg_log_mend(int fd)
{
    if (mend_last_line(fd))
        sg_note("cannot mend the log's unfinished last line: %m");
}

/*
 * O_NONBLOCK is shared with whoever gave us the descriptor, so a pipe or terminal is opened anew.
 */
void sg_log_unblock_stderr(void)
{
    struct stat status;

    if (fstat(STDERR_FILENO, &status) || S_ISREG(status.st_mode))
        return;
    SG_AUTO(close) int fd = open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    if (fd >= 0)
        dup2(fd, STDERR_FILENO);
    else
        setsockopt(STDERR_FILENO, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 1},
                   sizeof(struct timeval));
}

struct sg_log *sg_log_new(struct sg_loop *loop)
{
    struct sg_log *log = sg_alloc(1, sizeof(*log));

    log->loop = loop;
    log->fd = log->next_fd = -1;
    return log;
}

void sg_log_free(struct sg_log *log)
{
    close_cleanup(&log->fd);
    close_cleanup(&log->next_fd);
    free(log);
}

static size_t first_line_size(const struct sg_log *log)
{
    const char *line = log->buffer + log->start;

    return (size_t)((const char *)memchr(line, '\n', log->end - log->start) - line) + 1;
}

/* Whole lines. A pipe takes up to PIPE_BUF bytes entirely or not at all. */
static size_t next_write_size(const struct sg_log *log)
{
    const char *from = log->buffer + log->start + log->sent;
    size_t waiting = log->end - log->start - log->sent;

    if (log->regular || waiting <= PIPE_BUF)
        return waiting;
    const char *newline = memrchr(from, '\n', PIPE_BUF);

    return newline ? (size_t)(newline - from) + 1 : first_line_size(log) - log->sent;
}

static void take_next_fd(struct sg_log *log)
{
    struct stat status;

    close_cleanup(&log->fd);
    log->fd = log->next_fd;
    log->next_fd = -1;
    log->syslog = log->next_syslog;
    log->regular = !fstat(log->fd, &status) && S_ISREG(status.st_mode);
    log->sent = 0;
    log->counts.error = 0;
}

static void on_written(void *context, int result);

static void start_write(struct sg_log *log)
{
    if (log->ticket)
        return;
    if (log->next_fd >= 0)
        take_next_fd(log);
    if (log->start == log->end || log->start > SG_LOG_BUFFER_SIZE / 4) {
        memmove(log->buffer, log->buffer + log->start, log->end - log->start);
        log->end -= log->start;
        log->start = 0;
    }
    if (log->fd < 0 || log->start == log->end)
        return;
    const char *data = log->buffer + log->start + log->sent;
    size_t size = next_write_size(log);

    if (log->syslog) {
        size = (size_t)snprintf(log->datagram, sizeof(log->datagram), SYSLOG_PREFIX "%.*s",
                                (int)first_line_size(log) - 1, data);
        data = log->datagram;
    }
    log->ticket = sg_loop_write(log->loop, log->fd, data, size, on_written, log);
}

/*
 * A disk that fills up takes part of a line. Cuts that part off; the line is written again later.
 */
static void take_back_partial_line(struct sg_log *log)
{
    off_t end = lseek(log->fd, 0, SEEK_END) - (off_t)log->sent;

    if (end >= 0 && !ftruncate(log->fd, end) && lseek(log->fd, end, SEEK_SET) == end) {
        log->sent = 0;
        log->counts.error = ENOSPC;
    }
}

static void on_written(void *context, int result)
{
    struct sg_log *log = context;

    log->ticket = 0;
    /* The kernel also cancels a write for which it can start no thread. */
    log->counts.error = result < 0 && result != -EINTR ? -result : 0;
    if (result > 0)
        log->sent += log->syslog ? first_line_size(log) : (size_t)result;
    while (log->sent && log->sent >= first_line_size(log)) {
        size_t size = first_line_size(log);

        log->sent -= size;
        log->start += size;
        log->counts.written++;
    }
    if (log->sent && log->regular)
        take_back_partial_line(log);
    if (!log->counts.error || log->next_fd >= 0)
        start_write(log);
}

/* The old reader may never read again. */
static void leave_reader(struct sg_log *log)
{
    if (log->ticket && log->next_fd >= 0 && !log->regular)
        sg_loop_cancel(log->loop, log->ticket);
}

void sg_log_switch(struct sg_log *log, int fd, bool syslog)
{
    close_cleanup(&log->next_fd);
    log->next_fd = fd;
    log->next_syslog = syslog;
    leave_reader(log);
    start_write(log);
}

void sg_log_line(struct sg_log *log, const char *line, size_t size)
{
    if (!size || size > RECORD_MAX || line[size - 1] != '\n' ||
        size > SG_LOG_BUFFER_SIZE - log->end) {
        log->counts.lost++;
        return;
    }
    memcpy(log->buffer + log->end, line, size);
    log->end += size;
    if (!log->counts.error)
        start_write(log);
}

void sg_log_retry(struct sg_log *log)
{
    leave_reader(log);
    /* A syslog daemon that was restarted has a new socket. */
    if (log->syslog && log->counts.error && !log->ticket) {
        int fd = open_syslog();

        if (fd >= 0)
            sg_log_switch(log, fd, true);
    }
    start_write(log);
}

bool sg_log_busy(const struct sg_log *log)
{
    return log->ticket;
}

struct sg_log_counts sg_log_counts(const struct sg_log *log)
{
    struct sg_log_counts counts = log->counts;

    counts.waiting_bytes = log->end - log->start;
    return counts;
}
