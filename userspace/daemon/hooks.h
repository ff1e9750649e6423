/*
 * siamgate's two programs on one interface. They stay attached when their daemon dies, and they
 * hold the maps, so the interface is also where the state is found again. That needs no bpffs.
 */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>

#define SG_XDP_PROGRAM "siamgate_xdp"
#define SG_TC_PROGRAM "siamgate_tc"

struct sg_hooks {
    __u32 xdp_id, tc_id; /* of our programs; 0 where there is none */
    bool native, dispatcher;
    bool foreign; /* another XDP program has the interface to itself */
};

/* Lets libbpf and libxdp print what they do. Otherwise they are silent. */
void sg_hooks_set_verbose(bool verbose);

struct sg_hooks sg_hooks_find(int ifindex);

/* Attaches a loaded tc program to egress, beside any others. Returns 0 or a negative errno. */
int sg_hooks_attach_tc(int ifindex, int program);

/*
 * Loads the object, which is of no use afterwards, and attaches its XDP program. The same result.
 */
int sg_hooks_attach_xdp(int ifindex, struct bpf_object *object, bool native);

/*
 * libxdp pins each program of a dispatcher. The pins, and with them all the maps, stay when the
 * interface vanishes. Removes those of the programs that `is_stale` names.
 */
void sg_hooks_unpin(bool (*is_stale)(const void *context, __u32 program_id), const void *context);

/* Removes our programs and no others. */
int sg_hooks_detach(int ifindex);
