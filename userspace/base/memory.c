#include "base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <sys/mman.h>

#include "base/error.h"

static void *required(void *memory)
{
    if (!memory) {
        sg_note("out of memory; use a smaller input or allow the process more");
        exit(1);
    }
    return memory;
}

void *sg_alloc(size_t count, size_t size)
{
    return required(calloc(count ? count : 1, size));
}

void *sg_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    *capacity = needed > 2 * *capacity ? needed : 2 * *capacity;
    return required(reallocarray(items, *capacity ? *capacity : 1, size));
}

void sg_prefer_huge_pages(void *memory, size_t size)
{
    size_t offset = (uintptr_t)memory % (size_t)getpagesize();

    madvise((char *)memory - offset, size + offset, MADV_HUGEPAGE);
}

char *sg_format(const char *format, ...)
{
    char *text;
    va_list args;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return required(length < 0 ? NULL : text);
}

FILE *sg_memory_stream(char **text, size_t *size)
{
    return required(open_memstream(text, size));
}
