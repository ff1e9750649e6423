/* The data path in the kernel: its maps, mapped into this process, and its programs. */
#pragma once

#include <bpf/libbpf.h>

#include "base/memory.h"
#include "datapath/tables.h"

/* In the kernel, each is named "sg_" and its name. */
#define SG_OTHER_MAPS(X) X(control, , ) X(forests, , ) X(cpus, , ) X(lists, , ) X(events, , )

struct sg_map_fds {
#define X(name, type, slots) int name;
    SG_TABLES(X)
    SG_OTHER_MAPS(X)
#undef X
};

struct sg_kernel {
    struct sg_tables tables; /* first, so that its look-up can find the rest */
    struct sg_map_fds fds;
    struct sg_list_entry found;
    int cpu_count; /* the possible ones, each of which has a value in a per-CPU map */
};

struct sg_program_options {
    __u32 link;
    bool raw_ip;
    bool test_clock;
};

/* Makes new maps. `seed` is for tests; NULL draws a secret. */
int sg_kernel_create(const struct sg_sizes *sizes, const uint64_t *seed, struct sg_kernel **out);

/* Takes up the maps that a loaded XDP program uses. EPROTO if they have another layout. */
int sg_kernel_adopt(__u32 program_id, struct sg_kernel **out);

/* Unmaps and closes. The maps live on while a program holds them. */
void sg_kernel_free(struct sg_kernel *kernel);
SG_DEFINE_AUTO(sg_kernel)

/* One link's programs, on these maps. */
struct sg_programs;

/* They are not loaded yet, because libxdp must load the XDP program itself. */
int sg_programs_open(const struct sg_kernel *kernel, struct sg_program_options options,
                     struct sg_programs **out);
void sg_programs_free(struct sg_programs *programs);
SG_DEFINE_AUTO(sg_programs)

struct bpf_object *sg_programs_object(const struct sg_programs *programs);
struct bpf_program *sg_programs_xdp(const struct sg_programs *programs);
struct bpf_program *sg_programs_tc(const struct sg_programs *programs);

/* Loads those whose autoload is on: by default, both. */
int sg_programs_load(struct sg_programs *programs);

/* The counters of all CPUs together. */
int sg_kernel_stats(const struct sg_kernel *kernel, struct sg_stats *out);
