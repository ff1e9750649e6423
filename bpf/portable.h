/* The little that lets the headers of this folder compile both to BPF and for the host. */
#pragma once

#include <asm/byteorder.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define SG_INLINE static inline __attribute__((always_inline))

/*
 * A stage is a global BPF function. The verifier checks it once, apart from its callers, which
 * keeps the instruction count linear; in return it must test each pointer argument for NULL. Where
 * the kernel guards against speculation a return costs 20 ns, so the common paths call few of them.
 */
#ifdef __bpf__
#define SG_STAGE __attribute__((noinline))
#else
#define SG_STAGE static __attribute__((unused))
#endif

#define SG_LIKELY(condition) __builtin_expect(!!(condition), 1)

/* For a field that another CPU, or the daemon, writes. */
#define SG_READ(field) (*(const volatile __typeof__(field) *)&(field))

#ifdef __LITTLE_ENDIAN_BITFIELD
#define SG_BE16(value) __builtin_bswap16(value)
#define SG_BE32(value) __builtin_bswap32(value)
#else
#error "The data path is written for little-endian CPUs."
#endif

/* BPF has no prefetch, but a load whose value nobody waits for does nearly as well. */
SG_INLINE void sg_fetch(const void *line)
{
#ifdef __bpf__
    if (line)
        (void)*(const volatile __u8 *)line;
#else
    __builtin_prefetch(line);
#endif
}

SG_INLINE __u32 sg_min(__u32 a, __u32 b)
{
    return a < b ? a : b;
}

SG_INLINE __u32 sg_max(__u32 a, __u32 b)
{
    return a > b ? a : b;
}

SG_INLINE __u32 sg_distance(__u32 a, __u32 b)
{
    __u32 difference = a - b;
    __u32 negative = (__u32)((__s32)difference >> 31);

    return (difference ^ negative) - negative;
}
