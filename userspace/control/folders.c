#include "control/folders.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/memory.h"

#define NAMED_NAMESPACES "/run/netns/"

static const char *from_environment(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

static struct stat own_namespace(void)
{
    struct stat status = {0};

    stat("/proc/self/ns/net", &status);
    return status;
}

char *sg_run_folder(const char *chosen)
{
    chosen = chosen ?: from_environment("SIAMGATE_RUN_DIR");
    return chosen ? sg_format("%s", chosen)
                  : sg_format(SG_RUN_ROOT "/net-%lu", (unsigned long)own_namespace().st_ino);
}

/* A namespace's number does not outlast a reboot, but the name that `ip netns` gave it does. */
char *sg_state_folder(const char *chosen)
{
    struct stat own = own_namespace(), other;
    char *folder = NULL;
    glob_t names = {0};

    chosen = *chosen ? chosen : from_environment("SIAMGATE_STATE_DIR");
    if (chosen)
        return sg_format("%s", chosen);
    glob(NAMED_NAMESPACES "*", 0, NULL, &names);
    for (size_t i = 0; i < names.gl_pathc && !folder; i++)
        if (!stat(names.gl_pathv[i], &other) && other.st_dev == own.st_dev &&
            other.st_ino == own.st_ino)
            folder =
                sg_format(SG_STATE_ROOT "/netns/%s", names.gl_pathv[i] + strlen(NAMED_NAMESPACES));
    globfree(&names);
    if (!folder && !stat("/proc/1/ns/net", &other) && other.st_ino != own.st_ino)
        return sg_format(SG_STATE_ROOT "/netns/%lu", (unsigned long)own.st_ino);
    return folder ?: sg_format(SG_STATE_ROOT);
}

/* With exactly this mode, whatever the umask: the control group must be able to pass through. */
static int make_folder(const char *path, mode_t mode)
{
    if (mkdir(path, mode))
        return errno == EEXIST ? 0 : -1;
    return chmod(path, mode);
}

int sg_folder_open(const char *path, unsigned mode)
{
    SG_AUTO(free) char *parent = sg_format("%s", path);

    for (char *slash = strchr(parent, '/'); slash && slash[1]; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        make_folder(parent, 0755); /* a failure that matters shows again below */
        *slash = '/';
    }
    int fd = make_folder(path, mode) ?: open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return fd >= 0 ? fd
                   : sg_fail(errno,
                             "cannot use the folder %s: %m; choose another with --run-dir "
                             "or --state-dir",
                             path);
}

struct sockaddr_un sg_control_address(int run_folder)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/control.sock",
             run_folder);
    return address;
}
