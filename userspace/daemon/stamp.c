#include "daemon/stamp.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#include "base/error.h"

#define STAMP_NAME "sg_stamp"
/* The kernel's own limit for a program. */
#define PROGRAM_MAPS_MAX 64

struct stamp {
    char version[60];
    __u32 link;
};

int sg_stamp_program(const struct sg_kernel *kernel, int program, unsigned link)
{
    const struct stamp stamp = {SG_VERSION, link};
    SG_AUTO(close)
    int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, STAMP_NAME, sizeof(__u32), sizeof(stamp), 1, NULL);
    bool failed = map < 0 || bpf_map_update_elem(map, &(__u32){0}, &stamp, BPF_ANY) ||
                  bpf_prog_bind_map(program, map, NULL);

#define X(name, type, slots) failed = failed || bpf_prog_bind_map(program, kernel->fds.name, NULL);
    SG_TABLES(X)
    SG_OTHER_MAPS(X)
#undef X
    return failed ? sg_fail(errno, "cannot bind the maps to the program: %m; run `siamgate doctor`")
                  : 0;
}

static struct bpf_map_info describe(int map)
{
    struct bpf_map_info info = {0};

    bpf_obj_get_info_by_fd(map, &info, &(__u32){sizeof(info)});
    return info;
}

/* A descriptor for the program's map of that name, or -1. */
static int open_map(__u32 program_id, const char *name)
{
    SG_AUTO(close) int program = bpf_prog_get_fd_by_id(program_id);
    __u32 ids[PROGRAM_MAPS_MAX];
    struct bpf_prog_info info = {.nr_map_ids = PROGRAM_MAPS_MAX, .map_ids = (uintptr_t)ids};

    if (program < 0 || bpf_obj_get_info_by_fd(program, &info, &(__u32){sizeof(info)}))
        return -1;
    for (__u32 i = 0; i < sg_min(info.nr_map_ids, PROGRAM_MAPS_MAX); i++) {
        int map = bpf_map_get_fd_by_id(ids[i]);

        if (map >= 0 && !strcmp(describe(map).name, name))
            return map;
        close_cleanup(&map);
    }
    return -1;
}

int sg_stamp_link(__u32 program_id)
{
    SG_AUTO(close) int map = open_map(program_id, STAMP_NAME);
    struct stamp stamp;

    if (map < 0 || describe(map).value_size != sizeof(stamp) ||
        bpf_map_lookup_elem(map, &(__u32){0}, &stamp) ||
        strncmp(stamp.version, SG_VERSION, sizeof(stamp.version)) != 0 ||
        stamp.link >= SG_MAX_LINKS)
        return -1;
    return (int)stamp.link;
}

bool sg_stamp_serves(const struct sg_kernel *kernel, __u32 program_id)
{
    SG_AUTO(close) int map = open_map(program_id, "sg_control");

    return map >= 0 && describe(map).id == describe(kernel->fds.control).id;
}
