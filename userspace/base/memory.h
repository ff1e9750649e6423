/*
 * Allocation and scope-bound cleanup. Sizes that come from input are checked against a stated limit
 * first, so running out of memory is not an input error: it ends the program with one line.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SG_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed memory for `count` items. Never NULL. */
void *sg_alloc(size_t count, size_t size) __attribute__((returns_nonnull, malloc));

/* `items` with room for at least `needed` items; doubles *capacity when it must. Never NULL. */
void *sg_grow(void *items, size_t *capacity, size_t needed, size_t size)
    __attribute__((returns_nonnull));

/* For fresh memory that will be used all over at random. Each 2 MB is then zeroed on first use. */
void sg_prefer_huge_pages(void *memory, size_t size);

/* A formatted string for the caller to free. Never NULL. */
char *sg_format(const char *format, ...) __attribute__((returns_nonnull, format(printf, 1, 2)));

/* open_memstream() that is never NULL. */
FILE *sg_memory_stream(char **text, size_t *size) __attribute__((returns_nonnull));

/* `SG_AUTO(name) type variable = ...;` calls name_cleanup(&variable) when the scope ends. */
#define SG_AUTO(name) __attribute__((cleanup(name##_cleanup)))

/* Makes SG_AUTO(name) work for a `struct name *` that name_free() releases. */
#define SG_DEFINE_AUTO(name)                                                                       \
    static inline void name##_cleanup(struct name **object)                                        \
    {                                                                                              \
        if (*object)                                                                               \
            name##_free(*object);                                                                  \
    }

/* The pointer's value; the variable becomes NULL, so that its cleanup does nothing. */
#define SG_TAKE(pointer)                                                                           \
    ({                                                                                             \
        __typeof__(pointer) sg_taken_ = (pointer);                                                 \
        (pointer) = NULL;                                                                          \
        sg_taken_;                                                                                 \
    })

static inline void free_cleanup(void *pointer)
{
    free(*(void **)pointer);
}

static inline void close_cleanup(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

static inline void fclose_cleanup(FILE **file)
{
    if (*file)
        fclose(*file);
}
