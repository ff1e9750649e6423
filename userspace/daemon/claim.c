#include "daemon/claim.h"

#include <errno.h>
#include <stddef.h>
#include <sys/file.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/memory.h"
#include "control/folders.h"

/* A daemon that was just killed takes a moment to let go. */
#define TRIES 50
#define PAUSE_MICROSECONDS 20000
#define RUN_FOLDER_MODE 0711 /* whoever could read the folder could also lock it */

static struct ucred holder_of(const struct sockaddr_un *address, socklen_t size)
{
    SG_AUTO(close) int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct ucred holder = {0, (uid_t)-1, (gid_t)-1};

    if (!connect(probe, (const struct sockaddr *)address, size))
        getsockopt(probe, SOL_SOCKET, SO_PEERCRED, &holder, &(socklen_t){sizeof(holder)});
    return holder;
}

/* An abstract socket name belongs to the network namespace, as the interface does. */
int sg_claim_interface(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size =
        offsetof(struct sockaddr_un, sun_path) + 1 +
        snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "siamgate/%s", name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return sg_fail(errno, "cannot make a socket: %m; raise the limit of open files");
    for (int i = 0; i < TRIES; i++, usleep(PAUSE_MICROSECONDS))
        if (!bind(fd, (struct sockaddr *)&address, size) && !listen(fd, SOMAXCONN))
            return fd;
    struct ucred holder = holder_of(&address, size);

    /* Any user can take the name, and must not keep the gateway unguarded by it. */
    if (holder.uid != 0 && holder.uid != geteuid())
        return fd;
    close(fd);
    return sg_fail(EBUSY,
                   "another siamgate (process %d) already guards %s; stop it first, or "
                   "change its settings with `siamgate reload`",
                   holder.pid, name);
}

int sg_claim_run_folder(const char *path)
{
    int fd = sg_folder_open(path, RUN_FOLDER_MODE);

    if (fd < 0)
        return fd;
    for (int i = 0; i < TRIES; i++, usleep(PAUSE_MICROSECONDS))
        if (!flock(fd, LOCK_EX | LOCK_NB))
            return fd;
    close(fd);
    return sg_fail(EBUSY,
                   "another siamgate already runs with the run folder %s; give that one all "
                   "the interfaces, or pass another --run-dir",
                   path);
}
