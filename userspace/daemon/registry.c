#include "daemon/registry.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "control/folders.h"
#include "daemon/now.h"

static const char *const list_names[SG_LIST_COUNT] = {
    [SG_LIST_ALLOW] = "allow",   [SG_LIST_BLOCK] = "block",     [SG_LIST_PROTECTED] = "protected",
    [SG_LIST_SHARED] = "shared", [SG_LIST_ON_LINK] = "on_link", [SG_LIST_GATEWAY] = "gateway"};

int sg_registry_open(const struct sg_kernel *kernel, const struct sg_settings *settings,
                     struct sg_registry *out)
{
    SG_AUTO(free) char *folder = sg_state_folder(settings->state_folder);
    int result = sg_lists_open(kernel->fds.lists, kernel->tables.control, &out->lists);

    if (result)
        return result;
    return sg_manual_load(folder, "blocked", sg_datapath_now(), &out->blocked)
               ?: sg_manual_load(folder, "allowed", sg_datapath_now(), &out->allowed)
                      ?: sg_manual_load(folder, "fleet-blocked", sg_datapath_now(), &out->fleet[SG_LIST_BLOCK])
?: sg_manual_load(folder, "fleet-allowed", sg_datapath_now(), &out->fleet[SG_LIST_ALLOW])
?: sg_manual_load(folder, "fleet-unsent", 0, &out->unsent)
?: sg_network_read(&out->network);
}

void sg_registry_cleanup(struct sg_registry *registry)
{
    sg_lists_cleanup(&registry->lists);
    sg_manual_cleanup(&registry->blocked);
    sg_manual_cleanup(&registry->allowed);
    sg_manual_cleanup(&registry->unsent);
    for (size_t i = 0; i < SG_COUNT(registry->fleet); i++)
        sg_manual_cleanup(&registry->fleet[i]);
    sg_network_cleanup(&registry->network);
}

static struct sg_manual *manual_of(struct sg_registry *registry, enum sg_list list)
{
    return list == SG_LIST_BLOCK   ? &registry->blocked
           : list == SG_LIST_ALLOW ? &registry->allowed
                                   : NULL;
}

/* No peer may block what is protected here, or cut a shared address off. */
static bool holds_here(const struct sg_registry *registry, enum sg_list list,
                       const struct sg_prefix *prefix)
{
    return list == SG_LIST_ALLOW ||
           !(sg_listings_covering(&registry->lists.held[SG_LIST_PROTECTED], prefix) ||
             sg_listings_overlap(&registry->lists.held[SG_LIST_SHARED], prefix));
}

/* An address may become protected after it was blocked, as when it becomes the router. */
static bool is_waived(const struct sg_registry *registry, enum sg_list list,
                      const struct sg_manual_entry *entry)
{
    return list == SG_LIST_BLOCK && !entry->forced &&
           sg_listings_covering(&registry->lists.held[SG_LIST_PROTECTED], &entry->prefix);
}

static int update(struct sg_registry *registry, enum sg_list list)
{
    const struct sg_manual *manual = manual_of(registry, list);
    bool protects = list == SG_LIST_PROTECTED && registry->config->settings.protect_network;
    const struct sg_prefixes *configured = &registry->config->lists[list];
    const struct sg_listings *spared =
        list == SG_LIST_BLOCK ? &registry->lists.held[SG_LIST_PROTECTED] : NULL;
    struct sg_listings wanted = {0};

    /* Public block lists often hold the private ranges, and with them the site's own router. */
    for (size_t i = 0; i < configured->count; i++)
        if (!spared || !sg_listings_covering(spared, &configured->items[i]))
            sg_listings_add(&wanted, configured->items[i], 0);
    for (size_t i = 0; manual && i < manual->count; i++)
        if (!is_waived(registry, list, &manual->entries[i]))
            sg_listings_add(&wanted, manual->entries[i].prefix, manual->entries[i].expires_ns);
    for (size_t i = 0; manual && i < registry->fleet[list].count; i++) {
        const struct sg_manual_entry *entry = &registry->fleet[list].entries[i];

        if (holds_here(registry, list, &entry->prefix))
            sg_listings_add(&wanted, entry->prefix, entry->expires_ns);
    }
    if (protects || list == SG_LIST_GATEWAY)
        sg_listings_extend(&wanted, &registry->network.own);
    if (protects)
        sg_listings_extend(&wanted, &registry->network.needed);
    if (list == SG_LIST_ON_LINK)
        sg_listings_extend(&wanted, &registry->network.on_link);
    return sg_lists_set(&registry->lists, list, &wanted, spared);
}

static int update_network_lists(struct sg_registry *registry)
{
    return update(registry, SG_LIST_PROTECTED)
               ?: update(registry, SG_LIST_GATEWAY) ?: update(registry, SG_LIST_ON_LINK);
}

/* Exceptions go in before the blocks that they are exceptions to. */
int sg_registry_configure(struct sg_registry *registry, const struct sg_config *config)
{
    registry->config = config;
    if (!config->settings.fleet.server_count) {
        for (size_t i = 0; i < SG_COUNT(registry->fleet); i++)
            sg_manual_replace(&registry->fleet[i], "", 0);
        sg_manual_replace(&registry->unsent, "", 0);
    }
    return update(registry, SG_LIST_ALLOW)
               ?: update_network_lists(registry)
                      ?: update(registry, SG_LIST_SHARED) ?: update(registry, SG_LIST_BLOCK);
}

int sg_registry_follow_network(struct sg_registry *registry)
{
    uint64_t version = registry->lists.versions[SG_LIST_PROTECTED];
    int result = sg_network_read(&registry->network) ?: update_network_lists(registry);

    return result || version == registry->lists.versions[SG_LIST_PROTECTED]
               ? result
               : update(registry, SG_LIST_BLOCK);
}

bool sg_registry_tick(struct sg_registry *registry)
{
    bool changed = false;

    for (enum sg_list list = SG_LIST_ALLOW; list <= SG_LIST_BLOCK; list++) {
        struct sg_manual *manual = manual_of(registry, list);

        if (sg_manual_expire(manual, sg_datapath_now()) +
                sg_manual_expire(&registry->fleet[list], sg_datapath_now()) &&
            update(registry, list))
            sg_note("%s", sg_error_message());
        sg_manual_save(&registry->fleet[list]);
        changed |= manual->unsaved && !sg_manual_save(manual);
    }
    sg_manual_save(&registry->unsent);
    return changed;
}

static void warn(json_t *reply, char *text)
{
    if (!json_object_get(reply, "warnings"))
        json_object_set_new(reply, "warnings", json_array());
    json_array_append_new(json_object_get(reply, "warnings"), sg_control_text(text));
    free(text);
}

/*
 * Writes the first entry of `list` that one of the prefixes overlaps, and tells whether any does.
 */
static bool find_overlap(const struct sg_registry *registry, enum sg_list list,
                         const struct sg_prefixes *prefixes, char text[SG_ADDRESS_TEXT])
{
    for (size_t i = 0; i < prefixes->count; i++) {
        const struct sg_listing *found =
            sg_listings_overlap(&registry->lists.held[list], &prefixes->items[i]);

        if (found)
            return sg_prefix_text(&found->prefix, text);
    }
    return false;
}

/* The same for a protected entry that stays reachable inside one of the prefixes. */
static bool find_spared(const struct sg_registry *registry, const struct sg_prefixes *prefixes,
                        char text[SG_ADDRESS_TEXT])
{
    for (size_t i = 0; i < prefixes->count; i++) {
        const struct sg_listing *found =
            sg_listings_within(&registry->lists.held[SG_LIST_PROTECTED], &prefixes->items[i]);

        if (found && !sg_listings_covering(&registry->lists.held[SG_LIST_BLOCK], &found->prefix))
            return sg_prefix_text(&found->prefix, text);
    }
    return false;
}

static int check_block(const struct sg_registry *registry, const struct sg_prefixes *prefixes)
{
    char text[SG_ADDRESS_TEXT];

    for (size_t i = 0; i < prefixes->count; i++) {
        const struct sg_prefix *each = &prefixes->items[i];

        if (each->length == sg_prefix_shortest(each))
            return sg_fail(EPERM, "%s is everyone; add --force if you mean it",
                           sg_prefix_text(each, text));
        if (sg_listings_covering(&registry->lists.held[SG_LIST_PROTECTED], each))
            return sg_fail(EPERM,
                           "%s is protected (the gateway itself, its router, a resolver, or "
                           "listed under `protect`); add --force if you mean it",
                           sg_prefix_text(each, text));
    }
    return 0;
}

/* The longer entry would stay, and with it the address would not be blocked. */
static int check_forced_block(const struct sg_registry *registry,
                              const struct sg_control_request *request,
                              const struct sg_prefixes *prefixes)
{
    char text[SG_ADDRESS_TEXT];

    for (size_t i = 0; request->seconds && !request->fleet && i < prefixes->count; i++) {
        const struct sg_manual_entry *entry =
            sg_manual_find(&registry->blocked, &prefixes->items[i]);

        if (entry && is_waived(registry, SG_LIST_BLOCK, entry))
            return sg_fail(EEXIST,
                           "%s has a block that rests while it is protected; unblock it first",
                           sg_prefix_text(&entry->prefix, text));
    }
    return 0;
}

/* What still stands against the command's purpose. */
static void add_caveats(const struct sg_registry *registry,
                        const struct sg_control_request *request,
                        const struct sg_prefixes *prefixes, json_t *reply)
{
    enum sg_control_command command = request->command;
    char text[SG_ADDRESS_TEXT];

    for (size_t i = 0; command == SG_CONTROL_BLOCK && request->fleet && i < prefixes->count; i++) {
        if (!holds_here(registry, SG_LIST_BLOCK, &prefixes->items[i])) {
            warn(reply, sg_format("%s is not blocked at this gateway, where it is protected or "
                                  "holds a shared address; block it without --fleet too",
                                  sg_prefix_text(&prefixes->items[i], text)));
            break;
        }
    }
    if (command == SG_CONTROL_BLOCK && find_overlap(registry, SG_LIST_ALLOW, prefixes, text))
        warn(reply, sg_format("%s is on the allowlist, which beats every block", text));
    if (command == SG_CONTROL_BLOCK && find_spared(registry, prefixes, text))
        warn(reply, sg_format("%s is protected, and is left out of wider blocks", text));
    if (command == SG_CONTROL_UNBLOCK && find_overlap(registry, SG_LIST_BLOCK, prefixes, text))
        warn(reply, sg_format("%s is still blocked; unblock that network, remove it from the "
                              "configuration, or `allow` the address",
                              text));
    if (command == SG_CONTROL_DISALLOW && find_overlap(registry, SG_LIST_ALLOW, prefixes, text))
        warn(
            reply,
            sg_format(
                "%s is still allowed; remove that network, or its line in the configuration%s",
                text,
                registry->fleet[SG_LIST_ALLOW].count && !request->fleet ? ", or add --fleet" : ""));
}

static json_t *edit(struct sg_registry *registry, const struct sg_control_request *request,
                    const struct sg_prefixes *prefixes)
{
    enum sg_control_command command = request->command;
    enum sg_list list = command == SG_CONTROL_BLOCK || command == SG_CONTROL_UNBLOCK
                            ? SG_LIST_BLOCK
                            : SG_LIST_ALLOW;
    struct sg_manual *manual = manual_of(registry, list);
    size_t count = prefixes->count;
    int longer = 0;
    int result = command != SG_CONTROL_BLOCK ? 0
                 : request->force            ? check_forced_block(registry, request, prefixes)
                                             : check_block(registry, prefixes);

    if (command == SG_CONTROL_UNBLOCK || command == SG_CONTROL_DISALLOW)
        count = sg_manual_remove(manual, prefixes);
    else if (!result && !request->fleet)
        longer = sg_manual_add(
            manual, prefixes,
            (struct sg_manual_terms){request->seconds, request->comment, request->force},
            sg_datapath_now());
    if (command == SG_CONTROL_UNBLOCK || (command == SG_CONTROL_DISALLOW && request->fleet))
        count += sg_manual_remove(&registry->fleet[list], prefixes);
    if (result || longer < 0 || update(registry, list))
        return sg_control_failure();
    json_t *reply = json_pack("{s:I}", "count", (json_int_t)count);

    if (sg_manual_save(manual))
        warn(reply, sg_format("this holds now, but is not yet saved: %s", sg_error_message()));
    if (longer)
        warn(reply, sg_format(SG_MANUAL_OUTLASTED, longer));
    add_caveats(registry, request, prefixes, reply);
    return reply;
}

static json_t *describe_entry(const struct sg_registry *registry, enum sg_list list,
                              const struct sg_manual_entry *entry)
{
    uint64_t now_ns = sg_datapath_now();
    time_t now = time(NULL);
    uint64_t left_ns = entry->expires_ns > now_ns ? entry->expires_ns - now_ns : 0;
    SG_AUTO(free)
    char *why = sg_format(
        "%s%s", is_waived(registry, list, entry) ? "(not in force: it is protected now) " : "",
        entry->comment ?: "");
    char text[SG_ADDRESS_TEXT];
    json_t *described = json_pack(
        "{s:s, s:o, s:I, s:o}", "source", sg_prefix_text(&entry->prefix, text), "why",
        sg_control_text(why), "age_seconds",
        (json_int_t)(now > entry->since ? now - entry->since : 0), "seconds_left",
        entry->seconds
            ? json_integer((json_int_t)((left_ns + SG_NS_PER_SECOND - 1) / SG_NS_PER_SECOND))
            : json_null());

    if (list == SG_LIST_BLOCK)
        json_object_update_new(
            described, json_pack("{s:s, s:s, s:I}", "kind", "source", "class", "manual", "dropped",
                                 (json_int_t)sg_lists_dropped(&registry->lists, &entry->prefix)));
    return described;
}

static int newest_first(const void *a, const void *b)
{
    const struct sg_manual_entry *left = a, *right = b;

    return (left->since < right->since) - (left->since > right->since) ?: sg_prefix_compare(a, b);
}

/* The operator's entries, or those that overlap `about`. */
static json_t *list_entries(struct sg_registry *registry, enum sg_list list,
                            const struct sg_prefix *about, uint32_t limit)
{
    const struct sg_manual *manual = manual_of(registry, list);
    const struct sg_manual *fleet = &registry->fleet[list];
    SG_AUTO(free)
    struct sg_manual_entry *chosen = sg_alloc(manual->count + fleet->count + 1, sizeof(*chosen));
    json_t *entries = json_array();
    size_t count = 0;

    for (size_t i = 0; i < manual->count; i++)
        if (!about || sg_prefix_overlaps(&manual->entries[i].prefix, about))
            chosen[count++] = manual->entries[i];
    for (size_t i = 0; i < fleet->count; i++)
        if ((!about || sg_prefix_overlaps(&fleet->entries[i].prefix, about)) &&
            holds_here(registry, list, &fleet->entries[i].prefix))
            chosen[count++] = fleet->entries[i];
    qsort(chosen, count, sizeof(*chosen), newest_first);
    for (size_t i = 0; i < count && i < limit; i++)
        json_array_append_new(entries, describe_entry(registry, list, &chosen[i]));
    return json_pack("{s:o, s:I, s:I}", list == SG_LIST_BLOCK ? "blocks" : "allowed", entries,
                     "total", (json_int_t)count, "configured",
                     (json_int_t)registry->config->lists[list].count);
}

static json_t *explain(struct sg_registry *registry, const struct sg_prefix *prefix, uint32_t limit)
{
    json_t *reply = list_entries(registry, SG_LIST_BLOCK, prefix, limit), *lists = json_object();
    char text[SG_ADDRESS_TEXT];

    for (size_t list = 0; list < SG_LIST_COUNT; list++) {
        const struct sg_listing *found = sg_listings_covering(&registry->lists.held[list], prefix);

        if (found)
            json_object_set_new(lists, list_names[list],
                                json_string(sg_prefix_text(&found->prefix, text)));
    }
    json_object_del(reply, "configured");
    json_object_set_new(reply, "lists", lists);
    return reply;
}

static json_t *follow_fleet(struct sg_registry *registry, enum sg_list list, const char *lines)
{
    if (sg_manual_replace(&registry->fleet[list], lines, sg_datapath_now()) ||
        update(registry, list))
        return sg_control_failure();
    sg_manual_save(&registry->fleet[list]); /* or a later tick does */
    return json_object();
}

static json_t *keep_unsent(struct sg_registry *registry, const char *lines)
{
    if (sg_manual_replace(&registry->unsent, lines, 0))
        return sg_control_failure();
    sg_manual_save(&registry->unsent); /* or a later tick does */
    return json_object();
}

json_t *sg_registry_answer(struct sg_registry *registry, const struct sg_control_request *request)
{
    SG_AUTO(sg_prefixes) struct sg_prefixes prefixes = {0};
    uint32_t limit = sg_control_limit(request);

    if (request->command == SG_CONTROL_FLEET_ALLOWED)
        return follow_fleet(registry, SG_LIST_ALLOW, request->addresses);
    if (request->command == SG_CONTROL_FLEET_BLOCKED)
        return follow_fleet(registry, SG_LIST_BLOCK, request->addresses);
    if (request->command == SG_CONTROL_FLEET_UNSENT)
        return keep_unsent(registry, request->addresses);
    if (sg_control_prefixes(request, &prefixes))
        return sg_control_failure();
    switch (request->command) {
    case SG_CONTROL_BLOCKS:
        return list_entries(registry, SG_LIST_BLOCK, NULL, limit);
    case SG_CONTROL_ALLOWED:
        return list_entries(registry, SG_LIST_ALLOW, NULL, limit);
    case SG_CONTROL_EXPLAIN:
        return explain(registry, prefixes.items, limit);
    case SG_CONTROL_BLOCK:
    case SG_CONTROL_UNBLOCK:
    case SG_CONTROL_ALLOW:
    case SG_CONTROL_DISALLOW:
        return edit(registry, request, &prefixes);
    default:
        sg_error_set("that command is not about addresses; report this");
        return sg_control_failure();
    }
}

json_t *sg_registry_describe(const struct sg_registry *registry, json_t *warnings)
{
    json_t *sizes = json_object();

    for (size_t list = 0; list < SG_LIST_COUNT; list++)
        json_object_set_new(sizes, list_names[list],
                            json_integer((json_int_t)registry->lists.sizes[list]));
    if (registry->blocked.unsaved || registry->allowed.unsaved)
        json_array_append_new(warnings, json_string("manual blocks or allowlist entries cannot be "
                                                    "saved; check the state folder's disk"));
    return sizes;
}
