/*
 * The kernel's side of work.h: the tables as BPF maps. Userspace sets their sizes before loading.
 */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>
#include <live_forest.h>

#include "bpf/state.h"

/* BPF_F_MMAPABLE lets the daemon use the tables in place, and aligns the slots to cache lines. */
#define X(name, slot, slots)                                                                       \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_ARRAY);                                                          \
        __uint(map_flags, BPF_F_MMAPABLE);                                                         \
        __uint(max_entries, slots);                                                                \
        __uint(key_size, sizeof(__u32));                                                           \
        __uint(value_size, sizeof(slot));                                                          \
    } sg_##name SEC(".maps");
SG_TABLES(X)
X(control, struct sg_control, 1)
X(forests, struct sg_live_forest, 2)
#undef X

_Static_assert(sizeof(struct sg_live_forest) % 8 == 0, "the kernel rounds an array's slots up");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct sg_cpu));
} sg_cpus SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LPM_TRIE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, SG_MAX_LIST_ENTRIES);
    __uint(key_size, SG_LIST_KEY_SIZE);
    __uint(value_size, sizeof(struct sg_list_entry));
} sg_lists SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, SG_RING_BYTES);
} sg_events SEC(".maps");

SG_INLINE void *sg_map_slot(void *map, __u32 index)
{
    return bpf_map_lookup_elem(map, &index);
}

#define SG_SLOT(work, table, index) ((void)(work), sg_map_slot(&sg_##table, index))
#define SG_LIST_LOOKUP(work, key) ((void)(work), bpf_map_lookup_elem(&sg_lists, key))
#define SG_SEND(work, event)                                                                       \
    ((void)(work), !bpf_ringbuf_output(&sg_events, event, sizeof(*(event)), 0))
