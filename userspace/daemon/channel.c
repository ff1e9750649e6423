#include "daemon/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/memory.h"
#include "control/protocol.h"

#define DESCRIPTORS 2

union rights {
    struct cmsghdr header;
    char space[CMSG_SPACE(DESCRIPTORS * sizeof(int))];
};

static int broken(int code)
{
    errno = code;
    return sg_fail(code, "the daemon's two processes cannot talk: %m; try again");
}

int sg_channel_pair(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends)
               ? broken(errno)
               : 0;
}

static int make_blob(const void *data, size_t size)
{
    int fd = memfd_create("siamgate", MFD_CLOEXEC);

    if (fd >= 0 && pwrite(fd, data, size, 0) == (ssize_t)size)
        return fd;
    int result = broken(errno);

    close_cleanup(&fd);
    return result;
}

int sg_channel_send(int channel, const json_t *message, int fd)
{
    SG_AUTO(free) char *text = json_dumps(message, JSON_COMPACT);

    if (!text)
        return broken(EINVAL);
    size_t size = strlen(text);
    SG_AUTO(close) int blob = make_blob(text, size);
    int descriptors[DESCRIPTORS] = {blob, fd};
    size_t rights_size = (fd < 0 ? 1 : 2) * sizeof(int);
    union rights rights = {.space = {0}};
    struct msghdr packet = {.msg_iov = &(struct iovec){&size, sizeof(size)},
                            .msg_iovlen = 1,
                            .msg_control = &rights,
                            .msg_controllen = CMSG_SPACE(rights_size)};

    if (blob < 0)
        return blob;
    rights.header.cmsg_len = CMSG_LEN(rights_size);
    rights.header.cmsg_level = SOL_SOCKET;
    rights.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&rights.header), descriptors, rights_size);
    return sendmsg(channel, &packet, MSG_NOSIGNAL) < 0 ? broken(errno) : 0;
}

static int read_blob(int blob, size_t size, bool trusted, json_t **message)
{
    if (!trusted && size > SG_CONTROL_REQUEST_MAX)
        return broken(EMSGSIZE);
    SG_AUTO(free) char *text = sg_alloc(size + 1, 1);

    if (pread(blob, text, size, 0) != (ssize_t)size)
        return broken(EBADMSG);
    if (!trusted)
        return sg_control_parse(text, size, message);
    json_t *parsed = json_loadb(text, size, 0, NULL);

    if (!parsed)
        return broken(EBADMSG);
    *message = parsed;
    return 0;
}

int sg_channel_receive(int channel, bool trusted, json_t **message, int *fd)
{
    int descriptors[DESCRIPTORS] = {-1, -1};
    union rights rights;
    size_t size = 0;
    struct msghdr packet = {.msg_iov = &(struct iovec){&size, sizeof(size)},
                            .msg_iovlen = 1,
                            .msg_control = &rights,
                            .msg_controllen = CMSG_LEN(sizeof(descriptors))};
    ssize_t got = recvmsg(channel, &packet, MSG_CMSG_CLOEXEC);

    if (got <= 0)
        return broken(got && errno != ECONNRESET ? errno : EPIPE);
    if (CMSG_FIRSTHDR(&packet))
        memcpy(descriptors, CMSG_DATA(&rights.header), rights.header.cmsg_len - CMSG_LEN(0));
    SG_AUTO(close) int blob = descriptors[0];
    int result = read_blob(blob, size, trusted, message);

    if (fd && !result)
        *fd = descriptors[1];
    else
        close_cleanup(&descriptors[1]);
    return result;
}
