#include "daemon/leaks.h"

#include <fcntl.h>
#include <unistd.h>

struct sg_leaks sg_leaks_watch(void)
{
    struct sg_leaks leaks;

    for (int fd = 0, count = 0; count < SG_LEAKS_MAX; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            leaks.watched[count++] = fd;
    return leaks;
}

void sg_leaks_cleanup(const struct sg_leaks *leaks)
{
    for (int i = 0; i < SG_LEAKS_MAX; i++)
        close(leaks->watched[i]);
}
