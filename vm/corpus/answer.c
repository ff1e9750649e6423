/* A UDP service that answers whatever it gets: answer at=ADDRESS port=N size=RANGE [seed=N] */
#include <err.h>
#include <stddef.h>

#include "settings.h"

int main(int argc __attribute__((unused)), char **argv)
{
    static char datagram[UINT16_MAX];
    struct pool at = setting_pool(argv, "at", NULL);
    union endpoint own = pool_endpoint(&at, 0, setting_number(argv, "port", NULL)), peer;
    struct sg_random random = {setting_number(argv, "seed", "1")};
    const char *size = setting(argv, "size", NULL);
    int fd = socket(at.family, SOCK_DGRAM, 0);

    if (fd < 0 || bind(fd, &own.any, sizeof(own)))
        err(1, "port=");
    while (recvfrom(fd, datagram, sizeof(datagram), 0, &peer.any, &(socklen_t){sizeof(peer)}) >= 0)
        sendto(fd, datagram, draw(&random, size) % sizeof(datagram), 0, &peer.any, sizeof(peer));
    err(1, "cannot receive");
}
