/* The host's side of work.h: the tables as plain memory, a process's own or the kernel's mapped. */
#pragma once

#include <live_forest.h>

#include "bpf/state.h"

struct sg_tables {
#define X(name, type, slots) type *name;
    SG_TABLES(X)
#undef X
    struct sg_control *control;
    struct sg_live_forest *forests; /* two */

    /* The longest match in a list, valid until the next call. */
    struct sg_list_entry *(*look_up)(const struct sg_tables *tables, const struct sg_list_key *key);

    /* Only where the host runs the data path itself: */
    struct sg_cpu *cpus;
    void (*send)(void *context, const struct sg_event *event);
    void *context;
};

#define SG_SLOT(work, table, index) ((void *)&(work)->tables->table[index])
#define SG_LIST_LOOKUP(work, key) ((work)->tables->look_up((work)->tables, key))
#define SG_SEND(work, event) ((work)->tables->send((work)->tables->context, event), true)
