/*
 * libxdp 1.3 leaves a descriptor open for each program that it looks up, also while it attaches and
 * detaches. A daemon would run out of them, and they keep replaced programs and their tables alive.
 */
#pragma once

/* A dispatcher holds ten programs, and one call may look each up a few times. */
#define SG_LEAKS_MAX 64

/* The lowest free descriptors, which are the next ones that the kernel hands out. */
struct sg_leaks {
    int watched[SG_LEAKS_MAX];
};

/* With SG_AUTO(sg_leaks), closes whatever its scope leaves open. Only for a single thread. */
struct sg_leaks sg_leaks_watch(void);
void sg_leaks_cleanup(const struct sg_leaks *leaks);
