#include "daemon/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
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

/* An abstract socket name belongs to the network namespace, as an interface does. */
struct claim {
    struct sockaddr_un address;
    socklen_t size;
};

static struct claim claim_of(const char *name)
{
    struct claim claim = {.address.sun_family = AF_UNIX};

    claim.size = offsetof(struct sockaddr_un, sun_path) + 1 +
                 snprintf(claim.address.sun_path + 1, sizeof(claim.address.sun_path) - 1,
                          "siamgate/%s", name);
    return claim;
}

/* Any user can take a name, and must not keep the gateway unguarded by it. */
pid_t sg_claim_guard_of(const char *name)
{
    SG_AUTO(close) int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct ucred holder = {0, (uid_t)-1, (gid_t)-1};
    struct claim claim = claim_of(name);

    if (!connect(probe, (const struct sockaddr *)&claim.address, claim.size))
        getsockopt(probe, SOL_SOCKET, SO_PEERCRED, &holder, &(socklen_t){sizeof(holder)});
    return holder.uid == 0 || holder.uid == geteuid() ? holder.pid : -1;
}

int sg_claim_interface(const char *name)
{
    struct claim claim = claim_of(name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return sg_fail(errno, "cannot make a socket: %m; raise the limit of open files");
    for (int i = 0; i < TRIES; i++, usleep(PAUSE_MICROSECONDS))
        if (!bind(fd, (struct sockaddr *)&claim.address, claim.size) && !listen(fd, SOMAXCONN))
            return fd;
    pid_t holder = sg_claim_guard_of(name);

    if (holder < 0)
        return fd;
    close(fd);
    return sg_fail(EBUSY,
                   "another siamgate (process %d) already guards %s; stop it first, or "
                   "change its settings with `siamgate reload`",
                   holder, name);
}

/* Closes `fd` if another process holds its lock. */
static bool lock(int fd)
{
    for (int i = 0; i < TRIES; i++, usleep(PAUSE_MICROSECONDS))
        if (!flock(fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK)
            return true;
    close(fd);
    return false;
}

int sg_claim_run_folder(const char *path)
{
    int fd = sg_folder_open(path, RUN_FOLDER_MODE);

    return fd < 0 || lock(fd)
               ? fd
               : sg_fail(EBUSY,
                         "another siamgate already runs with the run folder %s; give that one all "
                         "the interfaces, or pass another --run-dir and --state-dir",
                         path);
}

int sg_claim_state_folder(const char *path, int *out)
{
    SG_AUTO(close) int folder = sg_folder_open(path, SG_STATE_FOLDER_MODE);
    int fd =
        folder < 0 ? -1 : openat(folder, "lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (fd >= 0 && !lock(fd))
        return sg_fail(EBUSY,
                       "another siamgate keeps its state in %s; give that one all the interfaces, "
                       "or pass another --state-dir",
                       path);
    *out = fd;
    return 0;
}
