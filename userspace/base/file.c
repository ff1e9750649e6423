#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"

void sg_bytes_cleanup(struct sg_bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct sg_bytes){0};
}

static int unreadable(const char *path)
{
    return sg_fail(errno, "cannot read %s: %m; check the path and its permissions", path);
}

int sg_file_read(const char *path, size_t limit, struct sg_bytes *out)
{
    SG_AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    SG_AUTO(free) char *data = NULL;
    size_t size = 0, capacity = 0;
    struct stat status;

    if (fd < 0 || fstat(fd, &status))
        return unreadable(path);
    while ((size_t)status.st_size <= limit && size <= limit) {
        size_t expected = (size_t)status.st_size > size ? (size_t)status.st_size : size;

        data = sg_grow(data, &capacity, expected + 2, 1);
        ssize_t got = read(fd, data + size, capacity - size - 1);

        if (got < 0)
            return unreadable(path);
        if (!got) {
            data[size] = 0;
            *out = (struct sg_bytes){SG_TAKE(data), size};
            return 0;
        }
        size += (size_t)got;
    }
    return sg_fail(EFBIG,
                   "%s is larger than the limit of %zu bytes; check that it is the right file",
                   path, limit);
}

static int write_all(int fd, const char *data, size_t size)
{
    while (size) {
        ssize_t written = write(fd, data, size);

        if (written < 0)
            return -1;
        data += written;
        size -= (size_t)written;
    }
    return 0;
}

int sg_file_unwritable(const char *path)
{
    return sg_fail(errno, "cannot write %s: %m; check the folder, its permissions and free space",
                   path);
}

int sg_file_replace(const char *path, const void *data, size_t size, mode_t mode)
{
    struct stat status;

    if (!stat(path, &status) && !S_ISREG(status.st_mode)) {
        SG_AUTO(close) int device = open(path, O_WRONLY | O_CLOEXEC);

        return device < 0 || write_all(device, data, size) ? sg_file_unwritable(path) : 0;
    }

    SG_AUTO(free) char *resolved = realpath(path, NULL); /* keeps a symbolic link in place */
    const char *target = resolved ? resolved : path;
    SG_AUTO(free)
    char *draft = sg_format("%s.%lx.tmp", target, (unsigned long)sg_clock_ns(CLOCK_REALTIME));
    SG_AUTO(close) int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

    if (fd < 0)
        return sg_file_unwritable(path);
    if (write_all(fd, data, size) || fsync(fd) || rename(draft, target)) {
        int result = sg_file_unwritable(path);

        unlink(draft);
        return result;
    }
    return 0;
}

void sg_file_mark(int fd, const char *mark)
{
    fsetxattr(fd, mark, "", 0, 0);
}

bool sg_file_is_marked(const char *path, const char *mark)
{
    return getxattr(path, mark, NULL, 0) >= 0;
}
