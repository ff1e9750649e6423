#include "daemon/hooks.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <net/if.h>
#include <string.h>
#include <xdp/libxdp.h>

#include "base/error.h"
#include "base/memory.h"
#include "daemon/leaks.h"

/* Early, since another filter's verdict ends the chain. Ours gives none. The handle spells "sg". */
#define TC_PRIORITY 7
#define TC_HANDLE 0x7367

static bool chatty;

__attribute__((format(printf, 2, 0))) static int print_libbpf(enum libbpf_print_level level,
                                                              const char *format, va_list args)
{
    return chatty && level != LIBBPF_DEBUG ? vfprintf(stderr, format, args) : 0;
}

__attribute__((format(printf, 2, 0))) static int print_libxdp(enum libxdp_print_level level,
                                                              const char *format, va_list args)
{
    return chatty && level != LIBXDP_DEBUG ? vfprintf(stderr, format, args) : 0;
}

void sg_hooks_set_verbose(bool verbose)
{
    chatty = verbose;
    libbpf_set_print(print_libbpf);
    libxdp_set_print(print_libxdp);
}

static void multiprog_cleanup(struct xdp_multiprog **attached)
{
    xdp_multiprog__close(*attached);
}

static struct xdp_multiprog *attached_xdp(int ifindex)
{
    struct xdp_multiprog *attached = xdp_multiprog__get_from_ifindex(ifindex);

    return libxdp_get_error(attached) ? NULL : attached;
}

static struct xdp_program *own_xdp(const struct xdp_multiprog *attached)
{
    if (!attached)
        return NULL;
    bool alone = xdp_multiprog__is_legacy(attached);
    struct xdp_program *program =
        alone ? xdp_multiprog__main_prog(attached) : xdp_multiprog__next_prog(NULL, attached);

    while (program && strcmp(xdp_program__name(program), SG_XDP_PROGRAM) != 0)
        program = alone ? NULL : xdp_multiprog__next_prog(program, attached);
    return program;
}

struct egress {
    struct bpf_tc_hook hook;
    struct bpf_tc_opts filter;
};

/* libbpf refuses options whose padding is not zero, and an initialiser does not promise that. */
static void locate(int ifindex, struct egress *egress)
{
    memset(egress, 0, sizeof(*egress));
    egress->hook.sz = sizeof(egress->hook);
    egress->hook.ifindex = ifindex;
    egress->hook.attach_point = BPF_TC_EGRESS;
    egress->filter.sz = sizeof(egress->filter);
    egress->filter.handle = TC_HANDLE;
    egress->filter.priority = TC_PRIORITY;
}

struct sg_hooks sg_hooks_find(int ifindex)
{
    SG_AUTO(sg_leaks) struct sg_leaks leaks = sg_leaks_watch();
    SG_AUTO(multiprog) struct xdp_multiprog *attached = attached_xdp(ifindex);
    const struct xdp_program *own = own_xdp(attached);
    struct egress egress;

    locate(ifindex, &egress);
    return (struct sg_hooks){
        .xdp_id = own ? xdp_program__id(own) : 0,
        .tc_id = bpf_tc_query(&egress.hook, &egress.filter) ? 0 : egress.filter.prog_id,
        .native = own && xdp_multiprog__attach_mode(attached) == XDP_MODE_NATIVE,
        .dispatcher = own && !xdp_multiprog__is_legacy(attached),
        .foreign = !own && attached && xdp_multiprog__is_legacy(attached),
    };
}

int sg_hooks_attach_tc(int ifindex, int program)
{
    struct egress egress;

    locate(ifindex, &egress);
    egress.filter.prog_fd = program;
    int result = bpf_tc_hook_create(&egress.hook);

    return result && result != -EEXIST ? result : bpf_tc_attach(&egress.hook, &egress.filter);
}

int sg_hooks_attach_xdp(int ifindex, struct bpf_object *object, bool native)
{
    DECLARE_LIBXDP_OPTS(xdp_program_opts, options, .obj = object, .prog_name = SG_XDP_PROGRAM);
    struct xdp_program *program = xdp_program__create(&options);
    int result = (int)libxdp_get_error(program);

    if (result)
        return result;
    /* The dispatcher takes its multi-buffer flag from this, and not from the object. */
    xdp_program__set_xdp_frags_support(program, true);
    result = xdp_program__attach(program, ifindex, native ? XDP_MODE_NATIVE : XDP_MODE_SKB, 0);
    xdp_program__close(program);
    return result;
}

/* The clsact qdisc stays: others may have put filters on it, and empty it does nothing. */
int sg_hooks_detach(int ifindex)
{
    SG_AUTO(sg_leaks) struct sg_leaks leaks = sg_leaks_watch();
    SG_AUTO(multiprog) struct xdp_multiprog *attached = attached_xdp(ifindex);
    struct xdp_program *own = own_xdp(attached);
    struct egress egress;
    char name[IF_NAMESIZE];
    /* XDP goes first: without the replies that tc counts, it would take clients for scanners. */
    int result =
        own ? xdp_program__detach(own, ifindex, xdp_multiprog__attach_mode(attached), 0) : 0;

    locate(ifindex, &egress);
    if (!result && sg_hooks_find(ifindex).tc_id)
        result = bpf_tc_detach(&egress.hook, &egress.filter);
    if (!result || !if_indextoname((unsigned)ifindex, name))
        return 0;
    return sg_fail(-result,
                   "cannot detach from %s: %s; run `ip link set dev %s xdp off` and `tc "
                   "filter del dev %s egress prio %d`",
                   name, strerror(-result), name, name, TC_PRIORITY);
}

void sg_hooks_unpin(bool (*is_stale)(const void *context, __u32 program_id), const void *context)
{
    SG_AUTO(free)
    char *pattern =
        sg_format("%s/xdp/dispatch-*/prog*-prog", getenv(XDP_BPFFS_ENVVAR) ?: "/sys/fs/bpf");
    glob_t pins = {0};

    glob(pattern, 0, NULL, &pins);
    for (size_t i = 0; i < pins.gl_pathc; i++) {
        char *path = pins.gl_pathv[i];
        SG_AUTO(close) int program = bpf_obj_get(path);
        struct bpf_prog_info info = {0};

        if (bpf_obj_get_info_by_fd(program, &info, &(__u32){sizeof(info)}) ||
            !is_stale(context, info.id))
            continue;
        SG_AUTO(free) char *link = sg_format("%.*s-link", (int)(strrchr(path, '-') - path), path);

        unlink(link);
        unlink(path);
        rmdir(dirname(path));
    }
    globfree(&pins);
}
