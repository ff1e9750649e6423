/* The keys that name interfaces. */
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "config/keys.h"

#define NAME_SEPARATORS " \t,"

/* Steps to the next name of a list: gives 1, 0 at the end, or a failure. */
static int next_name(const char **list, char name[IF_NAMESIZE])
{
    *list += strspn(*list, NAME_SEPARATORS);
    SG_AUTO(free) char *word = sg_format("%.*s", (int)strcspn(*list, NAME_SEPARATORS), *list);

    *list += strlen(word);
    if (strlen(word) >= IF_NAMESIZE || strpbrk(word, "/:"))
        return sg_fail(EINVAL, "there can be no interface '%.40s'; `ip link` lists their names",
                       word);
    memset(name, 0, IF_NAMESIZE);
    memcpy(name, word, strlen(word) + 1);
    return *name != 0;
}

static struct sg_interface *find_interface(struct sg_settings *settings, const char *name)
{
    for (unsigned i = 0; i < settings->interface_count; i++)
        if (!strcmp(settings->interfaces[i].name, name))
            return &settings->interfaces[i];
    return NULL;
}

int sg_draft_add_interfaces(struct sg_draft *draft, bool inside, const char *value)
{
    struct sg_settings *settings = &draft->config->settings;
    struct sg_interface interface = {.inside = inside};
    int got;

    if (!draft->line && !draft->interfaces_overridden)
        settings->interface_count = 0;
    draft->interfaces_overridden |= !draft->line;
    while ((got = next_name(&value, interface.name)) > 0) {
        if (find_interface(settings, interface.name))
            return sg_fail(EINVAL, "the interface %s is named twice; name it once", interface.name);
        if (settings->interface_count == SG_MAX_LINKS)
            return sg_fail(E2BIG, "one daemon guards at most %d interfaces; name fewer",
                           SG_MAX_LINKS);
        settings->interfaces[settings->interface_count++] = interface;
    }
    return got;
}

int sg_draft_add_group(struct sg_draft *draft, const char *value)
{
    unsigned number = draft->member_count + 1;
    char name[IF_NAMESIZE];
    int got;

    while ((got = next_name(&value, name)) > 0) {
        if (draft->member_count == SG_MAX_LINKS)
            return sg_fail(E2BIG, "groups hold at most %d interfaces; name fewer", SG_MAX_LINKS);
        __auto_type member = &draft->members[draft->member_count++];

        memcpy(member->name, name, sizeof(name));
        member->group = number;
        member->line = draft->line;
    }
    return got;
}

int sg_draft_settle_groups(struct sg_draft *draft)
{
    for (unsigned i = 0; i < draft->member_count; i++) {
        const char *name = draft->members[i].name;
        struct sg_interface *interface = find_interface(&draft->config->settings, name);

        draft->line = draft->members[i].line;
        if (!interface && draft->line && draft->interfaces_overridden)
            continue;
        if (!interface || interface->inside)
            return sg_fail(EINVAL, "group: %s is no uplink; name it under `outside` too", name);
        if (interface->group)
            return sg_fail(EINVAL, "group: %s is in a group already; name it once", name);
        interface->group = draft->members[i].group;
    }
    return 0;
}
