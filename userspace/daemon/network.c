#include "daemon/network.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"

/* The kernel fills at most this much for one read of a dump. */
#define NETLINK_BUFFER 32768
/* A router that is learning a full table sends news without pause. */
#define NEWS_READS_MAX 1024
#define RESOLVER_FILE_MAX 65536

/* Behind a local stub, the resolvers that are really asked stand in the other files. */
static const char *const resolver_files[] = {"/etc/resolv.conf", "/run/systemd/resolve/resolv.conf",
                                             "/run/dnsmasq/resolv.conf",
                                             "/run/NetworkManager/no-stub-resolv.conf"};

struct sg_network_watch {
    struct mnl_socket *socket;
    uint64_t resolver_stamp;
};

void sg_network_cleanup(struct sg_network *network)
{
    sg_prefixes_cleanup(&network->own);
    sg_prefixes_cleanup(&network->needed);
    sg_prefixes_cleanup(&network->on_link);
}

/* `length` counts within the address's family; 128 stands for one host in either. */
static void add_raw(struct sg_prefixes *list, const void *bytes, size_t size, unsigned length)
{
    struct sg_address address;
    __be32 ipv4;

    if (size == sizeof(ipv4)) {
        memcpy(&ipv4, bytes, size);
        address = sg_address_from_ipv4(ipv4);
        length = sg_min(length + 96, 128);
    } else if (size == sizeof(address)) {
        memcpy(&address, bytes, size);
    } else {
        return;
    }
    sg_prefixes_add(list, sg_prefix_of(&address, length));
}

static void add(struct sg_prefixes *list, const struct nlattr *attribute, unsigned length)
{
    add_raw(list, mnl_attr_get_payload(attribute), mnl_attr_get_payload_len(attribute), length);
}

static const struct nlattr *find(const struct nlmsghdr *message, size_t header, unsigned type)
{
    const struct nlattr *attribute;

    mnl_attr_for_each (attribute, message, header) {
        if (mnl_attr_get_type(attribute) == type)
            return attribute;
    }
    return NULL;
}

static int on_address(const struct nlmsghdr *message, void *context)
{
    const struct ifaddrmsg *header = mnl_nlmsg_get_payload(message);
    const struct nlattr *far = find(message, sizeof(*header), IFA_ADDRESS);
    const struct nlattr *local = find(message, sizeof(*header), IFA_LOCAL) ?: far;
    struct sg_network *network = context;

    if (!far || (header->ifa_family != AF_INET && header->ifa_family != AF_INET6))
        return MNL_CB_OK;
    add(&network->own, local, 128);
    if (memcmp(mnl_attr_get_payload(far), mnl_attr_get_payload(local),
               mnl_attr_get_payload_len(far)) != 0)
        add(&network->needed, far, 128);
    if (header->ifa_prefixlen)
        add(&network->on_link, far, header->ifa_prefixlen);
    return MNL_CB_OK;
}

static int on_hop_attribute(const struct nlattr *attribute, void *context)
{
    const char *payload = mnl_attr_get_payload(attribute);
    int size = mnl_attr_get_payload_len(attribute);

    switch (mnl_attr_get_type(attribute)) {
    case RTA_GATEWAY:
        add(context, attribute, 128);
        break;
    case RTA_VIA: /* a router of the other family */
        add_raw(context, payload + sizeof(struct rtvia), size - sizeof(struct rtvia), 128);
        break;
    case RTA_MULTIPATH:
        for (const struct rtnexthop *hop = (const void *)payload;
             size >= (int)sizeof(*hop) && RTNH_OK(hop, size);
             size -= RTNH_ALIGN(hop->rtnh_len), hop = RTNH_NEXT(hop))
            mnl_attr_parse_payload(RTNH_DATA(hop), hop->rtnh_len - sizeof(*hop), on_hop_attribute,
                                   context);
        break;
    default:
        break;
    }
    return MNL_CB_OK;
}

/* Default routes, and the networks that the kernel or a router advertisement puts on a link. */
static bool route_matters(const struct rtmsg *route)
{
    return (route->rtm_family == AF_INET || route->rtm_family == AF_INET6) &&
           route->rtm_type == RTN_UNICAST &&
           (!route->rtm_dst_len || route->rtm_protocol == RTPROT_KERNEL ||
            route->rtm_protocol == RTPROT_RA);
}

static int on_route(const struct nlmsghdr *message, void *context)
{
    const struct rtmsg *route = mnl_nlmsg_get_payload(message);
    struct sg_network *network = context;

    if (!route_matters(route))
        return MNL_CB_OK;
    const struct nlattr *destination = find(message, sizeof(*route), RTA_DST);

    if (!route->rtm_dst_len)
        mnl_attr_parse(message, sizeof(*route), on_hop_attribute, &network->needed);
    else if (destination && !find(message, sizeof(*route), RTA_GATEWAY) &&
             !find(message, sizeof(*route), RTA_MULTIPATH))
        add(&network->on_link, destination, route->rtm_dst_len);
    return MNL_CB_OK;
}

static void netlink_cleanup(struct mnl_socket **socket)
{
    if (*socket)
        mnl_socket_close(*socket);
}

static int netlink_failure(void)
{
    return sg_fail(errno, "cannot read the addresses and routes: %m; allow netlink sockets");
}

static int dump(uint16_t type, size_t header_size, mnl_cb_t callback, void *context)
{
    SG_AUTO(netlink) struct mnl_socket *socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
    SG_AUTO(free) char *buffer = sg_alloc(NETLINK_BUFFER, 1);
    struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
    int state = MNL_CB_OK;

    request->nlmsg_type = type;
    request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
    mnl_nlmsg_put_extra_header(request, header_size);
    if (!socket || mnl_socket_sendto(socket, request, request->nlmsg_len) < 0)
        return netlink_failure();
    while (state == MNL_CB_OK) {
        ssize_t size = mnl_socket_recvfrom(socket, buffer, NETLINK_BUFFER);

        state = size < 0 ? MNL_CB_ERROR : mnl_cb_run(buffer, (size_t)size, 0, 0, callback, context);
    }
    return state == MNL_CB_STOP ? 0 : netlink_failure();
}

/* Clears the interface number that it is given, if that has the qdisc. */
static int on_qdisc(const struct nlmsghdr *message, void *context)
{
    const struct tcmsg *qdisc = mnl_nlmsg_get_payload(message);
    const struct nlattr *kind = find(message, sizeof(*qdisc), TCA_KIND);
    int *ifindex = context;

    if (qdisc->tcm_ifindex == *ifindex && kind && !strcmp(mnl_attr_get_str(kind), "ingress"))
        *ifindex = 0;
    return MNL_CB_OK;
}

bool sg_network_has_ingress_qdisc(int ifindex)
{
    dump(RTM_GETQDISC, sizeof(struct tcmsg), on_qdisc, &ifindex);
    return !ifindex;
}

static void read_resolvers(const char *path, struct sg_prefixes *needed)
{
    SG_AUTO(sg_bytes) struct sg_bytes file = {0};

    if (sg_file_read(path, RESOLVER_FILE_MAX, &file))
        return;
    for (char *rest = file.data, *line; (line = strsep(&rest, "\n"));) {
        char address[SG_ADDRESS_TEXT];
        struct sg_prefix prefix;

        if (sscanf(line, " nameserver %51[0-9a-fA-F:.]", address) == 1 &&
            !sg_prefix_parse(address, &prefix))
            sg_prefixes_add(needed, prefix);
    }
}

int sg_network_read(struct sg_network *network)
{
    SG_AUTO(sg_network) struct sg_network fresh = {0};
    int result;

    do { /* EINTR: the table changed during the dump */
        sg_network_cleanup(&fresh);
        result = dump(RTM_GETADDR, sizeof(struct ifaddrmsg), on_address, &fresh);
    } while (result == -EINTR);
    result = result ?: dump(RTM_GETROUTE, sizeof(struct rtmsg), on_route, &fresh);
    if (result)
        return result;
    for (size_t i = 0; i < SG_COUNT(resolver_files); i++)
        read_resolvers(resolver_files[i], &fresh.needed);
    sg_network_cleanup(network);
    *network = fresh;
    fresh = (struct sg_network){0};
    return 0;
}

static uint64_t resolver_stamp(void)
{
    uint64_t stamp = 0;
    struct stat status;

    for (size_t i = 0; i < SG_COUNT(resolver_files); i++)
        if (!stat(resolver_files[i], &status))
            stamp = stamp * 31 + status.st_ino + (uint64_t)status.st_size +
                    (uint64_t)status.st_ctim.tv_sec + (uint64_t)status.st_ctim.tv_nsec;
    return stamp;
}

int sg_network_watch_new(struct sg_network_watch **out)
{
    SG_AUTO(netlink)
    struct mnl_socket *socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (!socket || mnl_socket_bind(socket,
                                   RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR |
                                       RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE,
                                   MNL_SOCKET_AUTOPID))
        return netlink_failure();
    *out = sg_alloc(1, sizeof(**out));
    **out = (struct sg_network_watch){SG_TAKE(socket), resolver_stamp()};
    return 0;
}

void sg_network_watch_free(struct sg_network_watch *watch)
{
    mnl_socket_close(watch->socket);
    free(watch);
}

int sg_network_watch_fd(const struct sg_network_watch *watch)
{
    return mnl_socket_get_fd(watch->socket);
}

static int on_news(const struct nlmsghdr *message, void *context)
{
    unsigned *changes = context;

    /* The kernel drops a link's IPv4 routes without a word when the link goes down. */
    if (message->nlmsg_type == RTM_NEWLINK || message->nlmsg_type == RTM_DELLINK)
        *changes |= SG_CHANGED_LINKS | SG_CHANGED_ADDRESSES;
    else if (message->nlmsg_type == RTM_NEWADDR || message->nlmsg_type == RTM_DELADDR ||
             route_matters(mnl_nlmsg_get_payload(message)))
        *changes |= SG_CHANGED_ADDRESSES;
    return MNL_CB_OK;
}

unsigned sg_network_changes(struct sg_network_watch *watch)
{
    _Alignas(struct nlmsghdr) char buffer[NETLINK_BUFFER];
    uint64_t stamp = resolver_stamp();
    unsigned changes = stamp == watch->resolver_stamp ? 0 : SG_CHANGED_ADDRESSES;

    watch->resolver_stamp = stamp;
    for (unsigned reads = 0; reads < NEWS_READS_MAX; reads++) {
        ssize_t size = mnl_socket_recvfrom(watch->socket, buffer, sizeof(buffer));

        if (size < 0 && errno == EAGAIN)
            break;
        if (size < 0 || mnl_cb_run(buffer, (size_t)size, 0, 0, on_news, &changes) < 0)
            changes |= SG_CHANGED_LINKS | SG_CHANGED_ADDRESSES; /* news was lost */
    }
    return changes;
}
