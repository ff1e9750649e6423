#include "daemon/links.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "bpf/work.h"
#include "control/protocol.h"
#include "daemon/attach.h"
#include "daemon/claim.h"
#include "daemon/stamp.h"

/* Runs its statement with `link` pointing to each guarded interface. */
#define FOR_EACH_GUARDED(links)                                                                    \
    for (__auto_type link = &(links)->guarded[0]; link < (links)->guarded + SG_MAX_LINKS; link++)  \
        if (*link->interface.name)

/* The link number that has this name, or -1. The empty name finds a free one. */
static int number_of(const struct sg_links *links, const char *name)
{
    for (int number = 0; links && number < SG_MAX_LINKS; number++)
        if (!strcmp(links->guarded[number].interface.name, name))
            return number;
    return -1;
}

static bool is_wanted(const struct sg_settings *settings, const char *name)
{
    for (unsigned i = 0; i < settings->interface_count; i++)
        if (!strcmp(settings->interfaces[i].name, name))
            return true;
    return false;
}

int sg_links_check(const struct sg_links *links, const struct sg_settings *settings)
{
    if (!settings->interface_count)
        return sg_fail(EINVAL, "no interface to guard; pass -i IFACE, or set `outside` under "
                               "[interfaces] in the configuration");
    for (unsigned i = 0; i < settings->interface_count; i++) {
        const char *name = settings->interfaces[i].name;
        unsigned ifindex = if_nametoindex(name);

        if (number_of(links, name) < 0 && sg_attach_check(name))
            return -ENODEV;
        for (unsigned j = 0; ifindex && j < i; j++)
            if (if_nametoindex(settings->interfaces[j].name) == ifindex)
                return sg_fail(EINVAL, "%s and %s are the same interface; name it once",
                               settings->interfaces[j].name, name);
    }
    return 0;
}

static bool adopt_state(__u32 program_id, const struct sg_sizes *sizes, struct sg_kernel **out)
{
    SG_AUTO(sg_kernel) struct sg_kernel *kernel = NULL;

    if (sg_kernel_adopt(program_id, &kernel) ||
        memcmp(&kernel->tables.control->sizes, sizes, sizeof(*sizes)) != 0)
        return false;
    *out = SG_TAKE(kernel);
    return true;
}

/* Takes over the interface's programs if they fit. Returns their link number, or -1. */
static int adopt(struct sg_links *links, const struct sg_settings *settings, int ifindex)
{
    struct sg_hooks hooks = sg_hooks_find(ifindex);
    int number = sg_stamp_link(hooks.tc_id);

    if (number < 0 || *links->guarded[number].interface.name ||
        (!links->kernel && !adopt_state(hooks.tc_id, &settings->sizes, &links->kernel)) ||
        !sg_stamp_serves(links->kernel, hooks.tc_id))
        return -1;
    links->guarded[number] = (struct sg_guarded){.ifindex = ifindex, .adopted = true};
    return number;
}

/* The killed daemon may have had more interfaces. Their link numbers are about to be reused. */
static void detach_strays(const struct sg_links *links)
{
    struct if_nameindex *all = if_nameindex();

    for (const struct if_nameindex *each = all; each && each->if_index; each++) {
        struct sg_hooks hooks = sg_hooks_find((int)each->if_index);
        bool kept = false;

        FOR_EACH_GUARDED (links)
            kept |= link->ifindex == (int)each->if_index;
        if (!kept && sg_stamp_serves(links->kernel, hooks.tc_id ?: hooks.xdp_id) &&
            !sg_hooks_detach((int)each->if_index))
            sg_note("%s: removed what an earlier daemon had left", each->if_name);
    }
    if (all)
        if_freenameindex(all);
}

static int add(struct sg_links *links, int number, const struct sg_interface *interface, int claim)
{
    if (claim < 0)
        return claim;
    links->guarded[number].interface = *interface;
    links->guarded[number].claim = claim;
    return 0;
}

int sg_links_open(const struct sg_settings *settings, struct sg_links *out)
{
    struct sg_links links = {0};
    int claims[SG_MAX_LINKS], numbers[SG_MAX_LINKS];
    unsigned claimed = 0;
    int result = sg_links_check(NULL, settings);

    while (!result && claimed < settings->interface_count) {
        claims[claimed] = sg_claim_interface(settings->interfaces[claimed].name);
        result = claims[claimed] < 0 ? claims[claimed] : 0;
        claimed++;
    }
    for (unsigned i = 0; i < claimed; i++) {
        const struct sg_interface *interface = &settings->interfaces[i];

        numbers[i] = result ? -1 : adopt(&links, settings, (int)if_nametoindex(interface->name));
        if (numbers[i] >= 0)
            add(&links, numbers[i], interface, claims[i]);
    }
    for (unsigned i = 0; i < claimed; i++)
        if (numbers[i] < 0)
            add(&links, number_of(&links, ""), &settings->interfaces[i], claims[i]);
    if (links.kernel)
        detach_strays(&links);
    else if (!result)
        result = sg_kernel_create(&settings->sizes, NULL, &links.kernel);
    if (result)
        sg_links_cleanup(&links);
    else
        *out = links;
    return result;
}

void sg_links_cleanup(struct sg_links *links)
{
    FOR_EACH_GUARDED (links)
        close(link->claim);
    if (links->kernel)
        sg_kernel_free(links->kernel);
    *links = (struct sg_links){0};
}

static int leave(struct sg_guarded *link)
{
    int result = link->ifindex ? sg_hooks_detach(link->ifindex) : 0;

    if (!result) {
        link->ifindex = 0;
        link->hooks = (struct sg_hooks){0};
    }
    return result;
}

/* A group is known by the link number of its first member. */
static void set_role(struct sg_links *links, const struct sg_settings *settings, unsigned index)
{
    const struct sg_interface *interface = &settings->interfaces[index], *first = interface;
    int number = number_of(links, interface->name);

    for (unsigned i = index; interface->group && i-- > 0;)
        if (settings->interfaces[i].group == interface->group)
            first = &settings->interfaces[i];
    links->guarded[number].interface = *interface;
    links->kernel->tables.control->links[number] =
        (struct sg_link){.group = (__u8)number_of(links, first->name),
                         .inside = interface->inside,
                         .alert_only = interface->inside && !settings->policy.block_inside};
}

int sg_links_configure(struct sg_links *links, const struct sg_settings *settings)
{
    int result = 0;

    links->mode = settings->xdp_mode;
    FOR_EACH_GUARDED (links) {
        if (!is_wanted(settings, link->interface.name) && !(result = result ?: leave(link))) {
            sg_note("%s: detached", link->interface.name);
            close(link->claim);
            *link = (struct sg_guarded){0};
        }
    }
    for (unsigned i = 0; i < settings->interface_count && !result; i++) {
        const struct sg_interface *interface = &settings->interfaces[i];

        if (number_of(links, interface->name) < 0)
            result =
                add(links, number_of(links, ""), interface, sg_claim_interface(interface->name));
        if (!result)
            set_role(links, settings, i);
    }
    sg_expire_verdicts(links->kernel->tables.control);
    return result;
}

static int attach_one(struct sg_links *links, struct sg_guarded *link)
{
    const char *name = link->interface.name;
    int ifindex = (int)if_nametoindex(name);
    struct sg_hooks before = link->hooks;

    if (!ifindex)
        return sg_fail(ENODEV, "%s is gone; it will be guarded again when it is back", name);
    int result = sg_attach(links->kernel, (unsigned)(link - links->guarded), name, links->mode,
                           &link->hooks);

    link->ifindex = result && !link->hooks.tc_id ? 0 : ifindex;
    link->has_news |= before.xdp_id != link->hooks.xdp_id || before.tc_id != link->hooks.tc_id;
    return result;
}

static bool is_stale(const void *context, __u32 program_id)
{
    const struct sg_links *links = context;

    FOR_EACH_GUARDED (links)
        if (link->hooks.xdp_id == program_id)
            return false;
    return links->kernel && sg_stamp_serves(links->kernel, program_id);
}

int sg_links_attach(struct sg_links *links)
{
    const char *first_problem = NULL;

    /* First, for all: two interfaces may have swapped their names. */
    FOR_EACH_GUARDED (links) {
        if (link->ifindex && link->ifindex != (int)if_nametoindex(link->interface.name))
            leave(link);
    }
    FOR_EACH_GUARDED (links) {
        const char *problem = attach_one(links, link) ? sg_error_message() : "";

        link->has_news |= strncmp(link->problem, problem, sizeof(link->problem) - 1) != 0;
        snprintf(link->problem, sizeof(link->problem), "%s", problem);
        if (*problem && !first_problem)
            first_problem = link->problem;
    }
    sg_hooks_unpin(is_stale, links);
    return first_problem ? sg_fail(EIO, "%s", first_problem) : 0;
}

void sg_links_announce(struct sg_links *links)
{
    FOR_EACH_GUARDED (links) {
        if (link->has_news && *link->problem)
            sg_note("%s", link->problem);
        else if (link->has_news)
            sg_note("%s (%s): %s in %s XDP mode%s", link->interface.name,
                    link->interface.inside ? "inside" : "outside",
                    link->adopted ? "took over the running programs" : "attached",
                    link->hooks.native ? "native" : "generic",
                    link->hooks.dispatcher ? ", through libxdp's dispatcher" : "");
        link->has_news = link->adopted = false;
    }
}

int sg_links_detach(struct sg_links *links, bool all)
{
    int result = 0;

    FOR_EACH_GUARDED (links)
        if (all || !link->adopted)
            result = leave(link) ?: result;
    if (all)
        sg_hooks_unpin(is_stale, links);
    return result;
}

json_t *sg_links_describe(const struct sg_links *links, json_t *warnings)
{
    json_t *all = json_array();

    FOR_EACH_GUARDED (links) {
        struct sg_device device = sg_device_query(link->interface.name);

        json_array_append_new(all, json_pack("{s:o, s:i, s:s, s:b, s:b, s:s?, s:b}", "name",
                                             sg_control_text(link->interface.name), "link",
                                             (int)(link - links->guarded), "role",
                                             link->interface.inside ? "inside" : "outside",
                                             "attached", !*link->problem && link->hooks.xdp_id,
                                             "up", device.up, "xdp_mode",
                                             !link->hooks.xdp_id  ? NULL
                                             : link->hooks.native ? "native"
                                                                  : "generic",
                                             "dispatcher", link->hooks.dispatcher));
        if (*link->problem)
            json_array_append_new(warnings, sg_control_text(link->problem));
    }
    return all;
}
