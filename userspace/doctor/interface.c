/* Asks through ioctl and netlink, because /sys may show another network namespace. */
#include <bpf/libbpf.h>
#include <linux/ethtool.h>
#include <linux/if_link.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <xdp/libxdp.h>

#include "base/memory.h"
#include "daemon/hooks.h"
#include "doctor/doctor.h"
#include "doctor/finding.h"

/* A frame must fit one page less headroom. The lowest limit among common drivers is about this. */
#define SINGLE_BUFFER_MTU 3046

struct link {
    int socket;
    struct ifreq request; /* holds the name */
    struct ethtool_drvinfo driver;
};

/* Drivers with native XDP in Linux 6.1, by the names that they report, between spaces. */
static const char native_drivers[] =
    " atlantic bnxt_en bonding cpsw ena fsl_dpa fsl_dpaa2_eth fsl_enetc gve hv_netvsc i40e ice igb"
    " igc ixgbe ixgbevf lan966x mana mlx4_en mlx5_core mtk_soc_eth mvneta mvpp2 netsec nfp nicvf"
    " qede rvu_nicpf sfc st_gmac tun veth vif virtio_net ";

static bool ask_ethtool(const struct link *link, void *command)
{
    struct ifreq request = link->request;

    request.ifr_data = command;
    return !ioctl(link->socket, SIOCETHTOOL, &request);
}

/* The request as the kernel filled it in; zeros if it refused. */
static struct ifreq ask(const struct link *link, unsigned long command)
{
    struct ifreq request = link->request;

    ioctl(link->socket, command, &request);
    return request;
}

static void check_kind(const struct sg_check *check, const struct link *link)
{
    int flags = ask(link, SIOCGIFFLAGS).ifr_flags;

    if (!strcmp(link->driver.driver, "bridge"))
        sg_check_found(check, SG_LEVEL_WARNING,
                       "a bridge does not see the frames that it forwards; attach to its ports");
    else if (strstr(link->driver.driver, "802.1Q"))
        sg_check_found(check, SG_LEVEL_WARNING,
                       "a VLAN device has no native XDP; attach to its parent, tags are parsed");
    else if (flags & IFF_SLAVE)
        sg_check_found(check, SG_LEVEL_WARNING,
                       "a bond's member sees only part of each flow; attach to the bond");
    else if (!(flags & IFF_UP))
        sg_check_found(check, SG_LEVEL_WARNING, "it is down; run 'ip link set %s up'",
                       check->subject);
    else if (!(flags & IFF_RUNNING))
        sg_check_found(check, SG_LEVEL_WARNING, "it has no carrier; check the cable or the peer");
    else
        sg_check_found(check, SG_LEVEL_OK, "up");
}

static void check_driver(const struct sg_check *check, const struct link *link)
{
    const char *driver = *link->driver.driver ? link->driver.driver : "the driver";
    SG_AUTO(free) char *word = sg_format(" %s ", driver);

    if (ask(link, SIOCGIFHWADDR).ifr_hwaddr.sa_family != ARPHRD_ETHER)
        sg_check_found(check, SG_LEVEL_OK, "not Ethernet, so XDP runs in generic mode");
    else if (strstr(native_drivers, word))
        sg_check_found(check, SG_LEVEL_OK, "%s has native XDP", driver);
    else
        sg_check_found(check, SG_LEVEL_WARNING,
                       "%s is not known to have native XDP, and generic mode drops floods more "
                       "slowly; see which mode 'run' reports, and for high rates use another NIC",
                       driver);
}

static void check_mtu(const struct sg_check *check, const struct link *link)
{
    int mtu = ask(link, SIOCGIFMTU).ifr_mtu;

    if (mtu <= SINGLE_BUFFER_MTU)
        sg_check_found(check, SG_LEVEL_OK, "%d", mtu);
    else
        sg_check_found(check, SG_LEVEL_WARNING,
                       "%d needs multi-buffer XDP, which not every driver has; if 'run' reports "
                       "generic mode, run 'ip link set %s mtu %d'",
                       mtu, check->subject, SINGLE_BUFFER_MTU);
}

/* Features are numbered by the running kernel, so they are looked up by name. */
static bool has_offload(const struct link *link, const char *name)
{
    SG_AUTO(free) struct ethtool_sset_info *sets = sg_alloc(1, sizeof(*sets) + sizeof(uint32_t));

    sets->cmd = ETHTOOL_GSSET_INFO;
    sets->sset_mask = 1 << ETH_SS_FEATURES;
    if (!ask_ethtool(link, sets))
        return false;

    uint32_t count = sets->data[0], blocks = (count + 31) / 32;
    SG_AUTO(free)
    struct ethtool_gstrings *names = sg_alloc(1, sizeof(*names) + count * ETH_GSTRING_LEN);
    SG_AUTO(free)
    struct ethtool_gfeatures *state =
        sg_alloc(1, sizeof(*state) + blocks * sizeof(*state->features));

    *names = (struct ethtool_gstrings){ETHTOOL_GSTRINGS, ETH_SS_FEATURES, count};
    *state = (struct ethtool_gfeatures){ETHTOOL_GFEATURES, blocks};
    if (!ask_ethtool(link, names) || !ask_ethtool(link, state))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (!strncmp((char *)names->data + i * ETH_GSTRING_LEN, name, ETH_GSTRING_LEN))
            return state->features[i / 32].active >> i % 32 & 1;
    return false;
}

static void check_offloads(const struct sg_check *check, const struct link *link)
{
    static const char *const merging[] = {"rx-lro", "rx-gro-hw"};
    bool fine = true;

    for (size_t i = 0; i < SG_COUNT(merging); i++) {
        if (!has_offload(link, merging[i]))
            continue;
        sg_check_found(check, SG_LEVEL_WARNING,
                       "%s merges packets before XDP, and some drivers refuse XDP with it; run "
                       "'ethtool -K %s %s off'",
                       merging[i], check->subject, merging[i]);
        fine = false;
    }
    if (fine)
        sg_check_found(check, SG_LEVEL_OK, "no packets are merged before XDP");
}

static void report_program(const struct sg_check *check, const char *name, bool exclusive)
{
    if (!strcmp(name, SG_XDP_PROGRAM))
        sg_check_found(check, SG_LEVEL_OK, "siamgate is attached");
    else if (exclusive)
        sg_check_found(check, SG_LEVEL_PROBLEM,
                       "the XDP program '%s' holds the interface alone; stop its owner, or run "
                       "'ip link set %s xdp off'",
                       name, check->subject);
    else
        sg_check_found(check, SG_LEVEL_WARNING,
                       "the XDP program '%s' shares the interface and may take packets first; "
                       "check the order with 'xdp-loader status'",
                       name);
}

static void check_programs(const struct sg_check *check, int index)
{
    struct bpf_xdp_query_opts query;

    memset(&query, 0, sizeof(query)); /* libbpf checks the padding too */
    query.sz = sizeof(query);
    if (!bpf_xdp_query(index, 0, &query) && query.attach_mode == XDP_ATTACHED_NONE) {
        sg_check_found(check, SG_LEVEL_OK, "no XDP program is attached");
        return;
    }
    libxdp_set_print(NULL);

    struct xdp_multiprog *attached = xdp_multiprog__get_from_ifindex(index);

    if (libxdp_get_error(attached)) {
        sg_check_found(check, SG_LEVEL_WARNING,
                       "an XDP program is attached and cannot be inspected; run as root, with "
                       "bpffs mounted, or see 'ip link show %s'",
                       check->subject);
        return;
    }
    if (xdp_multiprog__hw_prog(attached))
        report_program(check, xdp_program__name(xdp_multiprog__hw_prog(attached)), false);
    if (xdp_multiprog__is_legacy(attached) && xdp_multiprog__main_prog(attached))
        report_program(check, xdp_program__name(xdp_multiprog__main_prog(attached)), true);
    for (struct xdp_program *program = NULL;
         (program = xdp_multiprog__next_prog(program, attached));)
        report_program(check, xdp_program__name(program), false);
    xdp_multiprog__close(attached);
}

void sg_doctor_check_interface(json_t *findings, const char *name)
{
    SG_AUTO(close) int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct link link = {.socket = fd, .driver.cmd = ETHTOOL_GDRVINFO};
    int index = (int)if_nametoindex(name);

    if (!index) {
        sg_check_found(&(struct sg_check){findings, name, "link"}, SG_LEVEL_PROBLEM,
                       "there is no such interface; 'ip link' lists them");
        return;
    }
    snprintf(link.request.ifr_name, sizeof(link.request.ifr_name), "%s", name);
    ask_ethtool(&link, &link.driver);
    check_kind(&(struct sg_check){findings, name, "link"}, &link);
    check_driver(&(struct sg_check){findings, name, "driver"}, &link);
    check_mtu(&(struct sg_check){findings, name, "mtu"}, &link);
    check_offloads(&(struct sg_check){findings, name, "offloads"}, &link);
    check_programs(&(struct sg_check){findings, name, "programs"}, index);
}
