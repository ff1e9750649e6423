#include "datapath/kernel.h"

#include <bpf/bpf.h>
#include <bpf/siamgate.skel.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"

#define MAP_COUNT (sizeof(struct sg_map_fds) / sizeof(int))
/* Ours, and the constants. */
#define MAX_PROGRAM_MAPS 32

static const char *const map_names[MAP_COUNT] = {
#define X(name, type, slots) "sg_" #name,
    SG_TABLES(X) SG_OTHER_MAPS(X)
#undef X
};

static int *map_fds(struct sg_kernel *kernel)
{
    return (int *)&kernel->fds;
}

static struct sg_list_entry *look_up(const struct sg_tables *tables, const struct sg_list_key *key)
{
    struct sg_kernel *kernel = (struct sg_kernel *)tables;

    return bpf_map_lookup_elem(kernel->fds.lists, key, &kernel->found) ? NULL : &kernel->found;
}

/* libbpf reads the number of CPUs from a file, which the worker might not be able to open. */
static int kernel_new(struct sg_kernel **out)
{
    int cpu_count = libbpf_num_possible_cpus();

    if (cpu_count < 0)
        return sg_fail(-cpu_count, "cannot count the CPUs: %s; mount /sys", strerror(-cpu_count));
    struct sg_kernel *kernel = sg_alloc(1, sizeof(*kernel));

    memset(&kernel->fds, -1, sizeof(kernel->fds));
    kernel->tables.look_up = look_up;
    kernel->cpu_count = cpu_count;
    *out = kernel;
    return 0;
}

static int refused(const char *what, int code)
{
    if (code == EPERM || code == EACCES)
        return sg_fail(code, "no permission to %s; run as root", what);
    return sg_fail(code,
                   "cannot %s: %s; siamgate needs Linux 6.1 or later, and memory for its "
                   "tables ('siamgate doctor' checks both)",
                   what, strerror(code));
}

static void *map_memory(int fd, size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

/* The control block comes first, since it has the sizes of the others. */
static bool map_control(struct sg_kernel *kernel)
{
    kernel->tables.control = map_memory(kernel->fds.control, sizeof(struct sg_control));
    return kernel->tables.control;
}

static int map_tables(struct sg_kernel *kernel)
{
    struct sg_tables *tables = &kernel->tables;
    bool mapped = (tables->forests = map_memory(kernel->fds.forests, 2 * sizeof(*tables->forests)));

#define X(name, type, slots)                                                                       \
    tables->name = map_memory(kernel->fds.name, sizeof(type) * tables->control->sizes.name);       \
    mapped = mapped && tables->name;
    SG_TABLES(X)
#undef X
    return mapped ? 0 : refused("map the kernel's tables", errno);
}

void sg_kernel_free(struct sg_kernel *kernel)
{
    struct sg_tables *tables = &kernel->tables;

#define X(name, type, slots)                                                                       \
    if (tables->name)                                                                              \
        munmap(tables->name, sizeof(type) * tables->control->sizes.name);
    SG_TABLES(X)
#undef X
    if (tables->forests)
        munmap(tables->forests, 2 * sizeof(*tables->forests));
    if (tables->control)
        munmap(tables->control, sizeof(*tables->control));
    for (size_t i = 0; i < MAP_COUNT; i++)
        close_cleanup(&map_fds(kernel)[i]);
    free(kernel);
}

static struct siamgate_bpf *skeleton_of(const struct sg_programs *programs)
{
    return (struct siamgate_bpf *)programs;
}

static int open_object(struct sg_programs **out)
{
    *out = (struct sg_programs *)siamgate_bpf__open();
    return *out ? 0 : refused("open the data path's programs", errno);
}

int sg_kernel_create(const struct sg_sizes *sizes, const uint64_t *seed, struct sg_kernel **out)
{
    SG_AUTO(sg_kernel) struct sg_kernel *kernel = NULL;
    SG_AUTO(sg_programs) struct sg_programs *programs = NULL;
    int result = kernel_new(&kernel) ?: open_object(&programs);

    if (result)
        return result;
#define X(name, type, slots)                                                                       \
    bpf_map__set_max_entries(skeleton_of(programs)->maps.sg_##name, sizes->name);
    SG_TABLES(X)
#undef X
    for (size_t i = 0; i < MAP_COUNT; i++) {
        const struct bpf_map *map =
            bpf_object__find_map_by_name(sg_programs_object(programs), map_names[i]);
        LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = bpf_map__map_flags(map));
        int fd = bpf_map_create(bpf_map__type(map), map_names[i], bpf_map__key_size(map),
                                bpf_map__value_size(map), bpf_map__max_entries(map), &options);

        if (fd < 0)
            return refused("create BPF maps", -fd);
        map_fds(kernel)[i] = fd;
    }
    if (!map_control(kernel))
        return refused("map the kernel's tables", errno);
    sg_tables_init(&kernel->tables, sizes, seed);
    result = map_tables(kernel);
    if (!result)
        *out = SG_TAKE(kernel);
    return result;
}

static int adopt_map(struct sg_kernel *kernel, __u32 id)
{
    SG_AUTO(close) int fd = bpf_map_get_fd_by_id(id);
    struct bpf_map_info info = {0};
    __u32 size = sizeof(info);

    if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &size))
        return refused("inspect the attached program's maps", errno);
    for (size_t i = 0; i < MAP_COUNT; i++) {
        if (!strcmp(info.name, map_names[i]) && map_fds(kernel)[i] < 0) {
            map_fds(kernel)[i] = fd;
            fd = -1;
        }
    }
    return 0;
}

int sg_kernel_adopt(__u32 program_id, struct sg_kernel **out)
{
    SG_AUTO(sg_kernel) struct sg_kernel *kernel = NULL;
    int result = kernel_new(&kernel);

    if (result)
        return result;
    SG_AUTO(close) int program = bpf_prog_get_fd_by_id(program_id);
    __u32 ids[MAX_PROGRAM_MAPS];
    struct bpf_prog_info info = {.nr_map_ids = MAX_PROGRAM_MAPS, .map_ids = (uintptr_t)ids};
    __u32 size = sizeof(info);

    if (program < 0 || bpf_obj_get_info_by_fd(program, &info, &size))
        return refused("inspect the attached program", errno);
    for (__u32 i = 0; i < sg_min(info.nr_map_ids, MAX_PROGRAM_MAPS) && !result; i++)
        result = adopt_map(kernel, ids[i]);
    if (result)
        return result;

    bool complete = true;

    for (size_t i = 0; i < MAP_COUNT; i++)
        complete &= map_fds(kernel)[i] >= 0;
    if (!complete || !map_control(kernel) || kernel->tables.control->layout != SG_LAYOUT_VERSION)
        return sg_fail(EPROTO, "the attached program is from another version of siamgate; "
                               "'siamgate detach' removes it");
    result = map_tables(kernel);
    if (!result)
        *out = SG_TAKE(kernel);
    return result;
}

int sg_programs_open(const struct sg_kernel *kernel, struct sg_program_options options,
                     struct sg_programs **out)
{
    SG_AUTO(sg_programs) struct sg_programs *programs = NULL;
    int result = open_object(&programs);

    if (result)
        return result;
    skeleton_of(programs)->rodata->link_number = options.link;
    skeleton_of(programs)->rodata->raw_ip = options.raw_ip;
    skeleton_of(programs)->rodata->test_clock = options.test_clock;
    for (size_t i = 0; i < MAP_COUNT && !result; i++)
        result = bpf_map__reuse_fd(
            bpf_object__find_map_by_name(sg_programs_object(programs), map_names[i]),
            ((const int *)&kernel->fds)[i]);
    if (result)
        return refused("share the BPF maps", -result);
    *out = SG_TAKE(programs);
    return 0;
}

void sg_programs_free(struct sg_programs *programs)
{
    siamgate_bpf__destroy(skeleton_of(programs));
}

struct bpf_object *sg_programs_object(const struct sg_programs *programs)
{
    return skeleton_of(programs)->obj;
}

struct bpf_program *sg_programs_xdp(const struct sg_programs *programs)
{
    return skeleton_of(programs)->progs.siamgate_xdp;
}

struct bpf_program *sg_programs_tc(const struct sg_programs *programs)
{
    return skeleton_of(programs)->progs.siamgate_tc;
}

int sg_programs_load(struct sg_programs *programs)
{
    int result = bpf_object__load(sg_programs_object(programs));

    if (result == -EACCES) /* a lack of privileges is EPERM */
        return sg_fail(EACCES, "the kernel's verifier or a security module refuses the data path's "
                               "programs; `run --verbose` shows the verifier's reason");
    return result ? refused("load the data path's programs", -result) : 0;
}

int sg_kernel_stats(const struct sg_kernel *kernel, struct sg_stats *out)
{
    SG_AUTO(free) struct sg_cpu *cpus = sg_alloc(kernel->cpu_count, sizeof(*cpus));
    struct sg_stats total = {0};

    if (bpf_map_lookup_elem(kernel->fds.cpus, &(__u32){0}, cpus))
        return refused("read the data path's counters", errno);
    for (const struct sg_cpu *cpu = cpus; cpu < cpus + kernel->cpu_count; cpu++) {
        for (size_t i = 0; i < SG_REASON_COUNT; i++)
            total.packets[i] += cpu->stats.packets[i];
        for (size_t i = 0; i < SG_COUNTER_COUNT; i++)
            total.counters[i] += cpu->stats.counters[i];
    }
    *out = total;
    return 0;
}
