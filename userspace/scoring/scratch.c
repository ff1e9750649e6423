#include "scoring/scratch.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/memory.h"

static int failed(void)
{
    return sg_fail(errno, "cannot hold the generated code: %m; allow the process more memory");
}

void sg_scratch_cleanup(struct sg_scratch *scratch)
{
    if (scratch->data)
        munmap(scratch->data, scratch->size);
    fclose_cleanup(&scratch->file);
    *scratch = (struct sg_scratch){0};
}

int sg_scratch_open(struct sg_scratch *scratch)
{
    int fd = memfd_create("siamgate", MFD_CLOEXEC);

    scratch->file = fd < 0 ? NULL : fdopen(fd, "w");
    return scratch->file ? 0 : failed();
}

int sg_scratch_finish(struct sg_scratch *scratch)
{
    int fd = fileno(scratch->file);
    off_t size = fflush(scratch->file) || ferror(scratch->file) ? -1 : lseek(fd, 0, SEEK_END);

    if (size < 0 || lseek(fd, 0, SEEK_SET))
        return failed();
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);

    if (data == MAP_FAILED)
        return failed();
    scratch->data = data;
    scratch->size = size;
    return 0;
}
