#include "daemon/attach.h"

#include <errno.h>
#include <linux/if_arp.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/error.h"
#include "daemon/leaks.h"
#include "daemon/network.h"
#include "daemon/stamp.h"

/*
 * Above this a frame and XDP's headroom no longer fit one page, and the driver must chain buffers.
 */
#define SINGLE_BUFFER_MTU 3498

struct sg_device sg_device_query(const char *name)
{
    SG_AUTO(close) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sg_device device = {0};
    struct ifreq request = {0};

    snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
    if (!ioctl(fd, SIOCGIFINDEX, &request))
        device.ifindex = request.ifr_ifindex;
    if (!ioctl(fd, SIOCGIFHWADDR, &request))
        device.type = request.ifr_hwaddr.sa_family;
    if (!ioctl(fd, SIOCGIFMTU, &request))
        device.mtu = request.ifr_mtu;
    device.up = !ioctl(fd, SIOCGIFFLAGS, &request) && request.ifr_flags & IFF_RUNNING;
    return device;
}

static bool is_raw_ip(const struct sg_device *device)
{
    return device->type == ARPHRD_NONE || device->type == ARPHRD_PPP ||
           device->type == ARPHRD_RAWIP;
}

int sg_attach_check(const char *name)
{
    struct sg_device device = sg_device_query(name);

    if (!device.ifindex)
        return sg_fail(ENODEV, "there is no interface '%s'; `ip link` lists them", name);
    if (!is_raw_ip(&device) && device.type != ARPHRD_ETHER && device.type != ARPHRD_LOOPBACK)
        return sg_fail(EOPNOTSUPP,
                       "%s carries neither Ethernet nor plain IP (link type %u); guard the "
                       "interface below or behind it",
                       name, device.type);
    /* The kernel would accept an egress filter there, and run it on arriving packets. */
    if (sg_network_has_ingress_qdisc(device.ifindex))
        return sg_fail(
            EBUSY,
            "%s has an `ingress` qdisc, which leaves no place for an egress program; "
            "use `clsact` instead (`tc qdisc add dev %s clsact`), which takes the same filters",
            name, name);
    if (sg_hooks_find(device.ifindex).foreign)
        return sg_fail(EBUSY,
                       "another XDP program has %s to itself; remove it with `ip link set "
                       "dev %s xdp off`, or load it through libxdp's dispatcher",
                       name, name);
    return 0;
}

static int attach_tc(const struct sg_kernel *kernel, struct sg_program_options options,
                     const char *name, int ifindex)
{
    SG_AUTO(sg_programs) struct sg_programs *programs = NULL;
    int result = sg_programs_open(kernel, options, &programs);

    if (result)
        return result;
    const struct bpf_program *program = sg_programs_tc(programs);

    bpf_program__set_autoload(sg_programs_xdp(programs), false);
    result = sg_programs_load(programs)
                 ?: sg_stamp_program(kernel, bpf_program__fd(program), options.link);
    if (result || !(result = sg_hooks_attach_tc(ifindex, bpf_program__fd(program))))
        return result;
    return sg_fail(
        -result, "cannot attach to the egress of %s: %s; the kernel needs sch_ingress and cls_bpf",
        name, strerror(-result));
}

/* libxdp loads the object as it attaches, so each try needs its own. */
static int try_xdp(const struct sg_kernel *kernel, struct sg_program_options options, int ifindex,
                   bool native)
{
    SG_AUTO(sg_leaks) struct sg_leaks leaks = sg_leaks_watch();
    SG_AUTO(sg_programs) struct sg_programs *programs = NULL;
    int result = sg_programs_open(kernel, options, &programs);

    if (result)
        return result;
    bpf_program__set_autoload(sg_programs_tc(programs), false);
    return sg_hooks_attach_xdp(ifindex, sg_programs_object(programs), native);
}

static int attach_xdp(const struct sg_kernel *kernel, struct sg_program_options options,
                      const char *name, const struct sg_device *device, enum sg_xdp_mode mode)
{
    int result = -EOPNOTSUPP;

    if (mode != SG_XDP_GENERIC && !options.raw_ip)
        result = try_xdp(kernel, options, device->ifindex, true);
    if (result && mode == SG_XDP_NATIVE)
        return sg_fail(-result, "the driver of %s refuses native XDP: %s; %sset xdp_mode = auto",
                       name, strerror(-result),
                       device->mtu > SINGLE_BUFFER_MTU ? "lower the MTU, or " : "");
    if (!result)
        return 0;
    result = try_xdp(kernel, options, device->ifindex, false);
    if (result)
        return sg_fail(-result,
                       "cannot attach XDP to %s: %s; run `siamgate doctor -i %s`, or "
                       "`run --verbose`",
                       name, strerror(-result), name);
    if (mode == SG_XDP_AUTO && device->mtu > SINGLE_BUFFER_MTU && !options.raw_ip)
        sg_note(
            "%s: its driver may offer the faster native mode with an MTU under %d instead of %d",
            name, SINGLE_BUFFER_MTU, device->mtu);
    return 0;
}

/* tc comes first and goes last, so that XDP never judges without seeing the replies. */
int sg_attach(const struct sg_kernel *kernel, unsigned link, const char *name,
              enum sg_xdp_mode mode, struct sg_hooks *hooks)
{
    struct sg_device device = sg_device_query(name);
    struct sg_hooks found = sg_hooks_find(device.ifindex);
    struct sg_program_options options = {.link = link, .raw_ip = is_raw_ip(&device)};

    if (found.xdp_id && found.tc_id && found.xdp_id == hooks->xdp_id && found.tc_id == hooks->tc_id)
        return 0;
    int result = sg_attach_check(name);

    if (!result && ((found.tc_id && !sg_stamp_serves(kernel, found.tc_id)) ||
                    (found.xdp_id && !sg_stamp_serves(kernel, found.xdp_id)))) {
        sg_note("%s: replacing the programs of another version or table size; their state is lost",
                name);
        result = sg_hooks_detach(device.ifindex);
        found = (struct sg_hooks){0};
    }
    if (!result && !found.tc_id)
        result = attach_tc(kernel, options, name, device.ifindex);
    if (!result && !found.xdp_id) {
        result = attach_xdp(kernel, options, name, &device, mode);
        if (result)
            sg_hooks_detach(device.ifindex);
    }
    *hooks = sg_hooks_find(device.ifindex);
    return result;
}
