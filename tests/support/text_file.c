#include "text_file.h"

#include <sys/mman.h>

#include "base/memory.h"

const char *sg_text_file(const void *text, size_t size)
{
    static char *path;
    static int fd;

    if (!path) {
        fd = memfd_create("text", 0);
        path = sg_format("/proc/self/fd/%d", fd);
    }
    if (ftruncate(fd, 0) || pwrite(fd, text, size, 0) != (ssize_t)size)
        abort();
    return path;
}
