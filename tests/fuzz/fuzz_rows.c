/* The rows of `compile --score`, for a model of three features with and without names. */
#include <sys/mman.h>

#include "scoring/rows.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *names[] = {"a", "b", "c"};
    struct sg_ensemble model = {.feature_count = SG_COUNT(names),
                                .feature_names = size % 2 ? names : NULL};
    SG_AUTO(close) int fd = memfd_create("rows", 0);
    SG_AUTO(free) char *path = sg_format("/proc/self/fd/%d", fd);
    SG_AUTO(sg_rows) struct sg_rows rows = {0};

    if (write(fd, data, size) == (ssize_t)size && !sg_rows_read(path, &model, &rows) &&
        rows.empty > rows.count)
        abort();
    return 0;
}
