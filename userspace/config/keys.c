#include "config/keys.h"

#include <ctype.h>
#include <errno.h>
#include <stddef.h>
#include <string.h>

#include "base/error.h"
#include "config/values.h"

/* Smaller tables are full at once. The largest flow table takes 2 GB; BPF arrays end at 4. */
#define SLOTS_MIN (1U << 10)
#define SLOTS_MAX (1U << 24)
#define DAY 86400
/* Rule 6: an automatic block is a guess, and must heal. */
#define BLOCK_SECONDS_MAX (30 * DAY)
#define CLASS_SECTION "class"
#define NOT_SET UINT_MAX

struct key;

/* `place` is the key's field. */
typedef int parser(struct sg_draft *draft, const struct key *key, void *place, const char *value);

struct key {
    const char *section, *name;
    parser *parse;
    size_t offset;       /* in struct sg_draft's config, or in a class's policy */
    const void *details; /* for the parser */
    bool repeats;
};

static const char *const shipped_classes[] = {"dos", "portscan", "pingscan", "bruteforce"};

bool sg_is_shipped_class(const char *name)
{
    for (size_t i = 0; i < SG_COUNT(shipped_classes); i++)
        if (sg_name_equal(name, shipped_classes[i]))
            return true;
    return false;
}

/* The parsers share one signature, and most need only part of it. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

static int choice(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    return sg_parse_choice(value, key->details, place);
}

static int yes_or_no(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    return sg_parse_switch(value, place);
}

static int block_time(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    return sg_parse_duration(value, 1, BLOCK_SECONDS_MAX, place);
}

static int interval(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    return sg_parse_duration(sg_name_equal(value, "off") ? "0" : value, 0, DAY, place);
}

static int endpoint(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    if (*value && !sg_name_equal(value, "off"))
        return sg_parse_endpoint(value, place);
    memset(place, 0, sizeof(struct sockaddr_storage));
    return 0;
}

/* Zeroes the rest, so that settings can be compared as bytes. */
static int copy_text(char *place, size_t size, const char *value)
{
    if (strlen(value) >= size)
        return sg_fail(ENAMETOOLONG, "'%.40s' is too long; it may have %zu bytes", value, size - 1);
    memset(place, 0, size);
    memcpy(place, value, strlen(value) + 1);
    return 0;
}

static int account(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    return copy_text(place, SG_ACCOUNT_NAME_SIZE, value);
}

static char *resolve(const struct sg_draft *draft, const char *value)
{
    return *value && *value != '/' && draft->folder ? sg_format("%s/%s", draft->folder, value)
                                                    : sg_format("%s", value);
}

static int path(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    SG_AUTO(free) char *resolved = resolve(draft, value);

    return copy_text(place, PATH_MAX, resolved);
}

static int model(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    SG_AUTO(free) char *resolved = resolve(draft, value);

    return copy_text(place, PATH_MAX,
                     !strcmp(value, "shipped") && access(resolved, F_OK) ? "" : resolved);
}

static int destination(struct sg_draft *draft, const struct key *key, void *place,
                       const char *value)
{
    if (!*value || !strcmp(value, "-") || sg_name_equal(value, "stdout"))
        return copy_text(place, PATH_MAX, "-");
    return sg_name_equal(value, "syslog") ? copy_text(place, PATH_MAX, "syslog")
                                          : path(draft, key, place, value);
}

static int addresses(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    return sg_prefixes_parse(place, value);
}

static int list_file(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    SG_AUTO(free) char *resolved = resolve(draft, value);
    struct sg_prefixes *list = place;
    size_t before = list->count;
    int result = *value ? sg_prefixes_read(list, resolved) : 0;

    /* It may be meant, but it is also what a failed download leaves. */
    if (!result && *value && list->count == before)
        sg_note("%s has no entries", resolved);
    return result;
}

static int preset(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    return sg_parse_choice(value, key->details, &draft->preset);
}

static int slots(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    ptrdiff_t index = (__u32 *)place - (__u32 *)&draft->config->settings.sizes;

    return sg_parse_slots(value, SLOTS_MIN, SLOTS_MAX, (__u32 *)&draft->explicit_sizes + index);
}

static int interfaces(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    return sg_draft_add_interfaces(draft, !strcmp(key->name, "inside"), value);
}

static int group(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    return sg_draft_add_group(draft, value);
}

static int servers(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    return sg_fleet_add_servers(place, value);
}

static int ranges(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    return sg_fleet_add_ranges(place, value);
}

static int fleet_name(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    return copy_text(place, SG_FLEET_NAME_SIZE, value);
}

static int list_time(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    return sg_parse_duration(value, 1, SG_FLEET_SECONDS_MAX, place);
}

/* A prefix length may be written with its slash. */
static int number(struct sg_draft *draft, const struct key *key, void *place, const char *value)
{
    const uint32_t *range = key->details;
    char *end;
    unsigned long parsed = strtoul(value + (*value == '/'), &end, 10);

    if (*end || parsed < range[0] || parsed > range[1])
        return sg_fail(ERANGE, "'%.40s' will not do; write a whole number from %u to %u", value,
                       range[0], range[1]);
    *(uint32_t *)place = (uint32_t)parsed;
    return 0;
}

#pragma GCC diagnostic pop

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SETTING(field) offsetof(struct sg_config, settings.field)
#define LIST(name, list)                                                                           \
    {"lists", name, addresses, offsetof(struct sg_config, lists[list]), NULL, true},               \
    {                                                                                              \
        "lists", name "_file", list_file, offsetof(struct sg_config, lists[list]), NULL, true      \
    }
#define RANGE(min, max) ((const uint32_t[]){min, max})
#define ACTIONS WORDS("alert", "drop", "block")

enum preset {
    PRESET_DEFAULT,
    PRESET_SMALL,
    PRESET_LARGE,
};

static const struct key keys[] = {
    {"interfaces", "outside", interfaces, 0, NULL, true},
    {"interfaces", "inside", interfaces, 0, NULL, true},
    {"interfaces", "group", group, 0, NULL, true},
    {"interfaces", "xdp_mode", choice, SETTING(xdp_mode), WORDS("auto", "native", "generic"),
     false},
    {"policy", "mode", choice, SETTING(blocking), WORDS("alert", "block"), false},
    {"policy", "action", choice, SETTING(policy.all.action), ACTIONS, false},
    {"policy", "block_time", block_time, SETTING(policy.all.seconds), NULL, false},
    {"policy", "max_block_time", block_time, SETTING(policy.longest_seconds), NULL, false},
    {"policy", "inside_hosts", choice, SETTING(policy.block_inside), WORDS("alert", "block"),
     false},
    {"policy", "cascade", choice, SETTING(policy.paper_cascade), WORDS("band", "paper"), false},
    {"policy", "model", model, SETTING(model), NULL, false},
    {CLASS_SECTION, "action", choice, offsetof(struct sg_class_policy, action), ACTIONS, false},
    {CLASS_SECTION, "block_time", block_time, offsetof(struct sg_class_policy, seconds), NULL,
     false},
    LIST("allow", SG_LIST_ALLOW),
    LIST("block", SG_LIST_BLOCK),
    LIST("shared", SG_LIST_SHARED),
    LIST("protect", SG_LIST_PROTECTED),
    {"lists", "protect_network", yes_or_no, SETTING(protect_network), NULL, false},
    {"log", "eve", destination, SETTING(eve), NULL, false},
    {"log", "flow_records", yes_or_no, SETTING(log_flows), NULL, false},
    {"log", "stats_interval", interval, SETTING(stats_seconds), NULL, false},
    {"metrics", "listen", endpoint, SETTING(metrics), NULL, false},
    {"fleet", "servers", servers, SETTING(fleet), NULL, true},
    {"fleet", "name", fleet_name, SETTING(fleet.name), NULL, false},
    {"fleet", "bucket", fleet_name, SETTING(fleet.bucket), NULL, false},
    {"fleet", "user", fleet_name, SETTING(fleet.user), NULL, false},
    {"fleet", "password_file", path, SETTING(fleet.password_file), NULL, false},
    {"fleet", "ca_file", path, SETTING(fleet.ca_file), NULL, false},
    {"fleet", "cert_file", path, SETTING(fleet.cert_file), NULL, false},
    {"fleet", "key_file", path, SETTING(fleet.key_file), NULL, false},
    {"fleet", "replicas", number, SETTING(fleet.replicas), RANGE(1, SG_FLEET_REPLICAS_MAX), false},
    {"fleet", "publish_alerts", yes_or_no, SETTING(fleet.publish_alerts), NULL, false},
    {"fleet", "share_private", ranges, SETTING(fleet.limits), NULL, true},
    {"fleet", "max_block_time", block_time, SETTING(fleet.limits.block_seconds), NULL, false},
    {"fleet", "max_block_rate", number, SETTING(fleet.limits.block_rate), RANGE(1, 100000), false},
    {"fleet", "max_list_time", list_time, SETTING(fleet.limits.list_seconds), NULL, false},
    {"fleet", "max_list_rate", number, SETTING(fleet.limits.list_rate), RANGE(1, 100000), false},
    {"fleet", "widest_ipv4", number, SETTING(fleet.limits.widest_ipv4), RANGE(8, 32), false},
    {"fleet", "widest_ipv6", number, SETTING(fleet.limits.widest_ipv6), RANGE(16, 128), false},
    {"tables", "size", preset, 0, WORDS("default", "small", "large"), false},
#define X(name, type, count) {"tables", #name, slots, SETTING(sizes.name), NULL, false},
    SG_TABLES(X)
#undef X
        {"daemon", "user", account, SETTING(user), NULL, false},
    {"daemon", "group", account, SETTING(group), NULL, false},
    {"daemon", "state_dir", path, SETTING(state_folder), NULL, false},
};

_Static_assert(SG_COUNT(keys) <= SG_KEYS_MAX, "raise SG_KEYS_MAX");

void sg_draft_begin(struct sg_draft *draft)
{
    struct sg_settings *settings = &draft->config->settings;

    settings->policy = sg_default_policy;
    settings->protect_network = true;
    settings->fleet.limits = sg_default_fleet_limits;
    settings->eve[0] = '-';
}

/* Keeps in `*best` whichever resembles what was written more. */
static void consider(const char *written, const char *name, const char **best)
{
    if (sg_name_resembles(written, name) &&
        (!*best || sg_name_distance(written, name) < sg_name_distance(written, *best)))
        *best = name;
}

static int unknown_section(const char *section)
{
    const char *best = NULL;

    for (size_t i = 0; i < SG_COUNT(keys); i++)
        consider(section, keys[i].section, &best);
    for (size_t i = 0; i < SG_COUNT(shipped_classes); i++)
        consider(section, shipped_classes[i], &best);
    if (best)
        return sg_fail(EINVAL, "there is no section [%.40s]; did you mean [%s%s]?", section, best,
                       strcmp(best, CLASS_SECTION) ? "" : " NAME");
    return sg_fail(EINVAL,
                   "there is no section [%.40s]; use interfaces, policy, lists, log, "
                   "metrics, fleet, tables, daemon, or a class such as portscan",
                   section);
}

static int unknown_key(const char *section, const char *name)
{
    const struct key *elsewhere = NULL;
    SG_AUTO(free) char *known = NULL;
    const char *best = NULL;

    for (const struct key *key = keys; key < keys + SG_COUNT(keys); key++) {
        if (!sg_name_equal(key->section, section)) {
            elsewhere = elsewhere ?: sg_name_equal(key->name, name) ? key : NULL;
            continue;
        }
        SG_AUTO(free) char *before = known;

        known = sg_format("%s%s%s", before ?: "", before ? ", " : "", key->name);
        consider(name, key->name, &best);
    }
    if (elsewhere && (known || !*section))
        return sg_fail(EINVAL, "'%s' is in the wrong section; put it under [%s]", name,
                       elsewhere->section);
    if (!*section)
        return sg_fail(EINVAL,
                       "'%.40s' stands before any section; begin with one, such as [policy]", name);
    if (!known)
        return unknown_section(section);
    return best ? sg_fail(EINVAL, "there is no key '%.40s'; did you mean '%s'?", name, best)
                : sg_fail(EINVAL, "there is no key '%.40s'; this section has %s", name, known);
}

/* The class of [portscan] or [class portscan], or NULL. */
static const char *class_of(const char *section)
{
    size_t length = strlen(CLASS_SECTION);

    if (!strncasecmp(section, CLASS_SECTION, length) && section[length] == ' ')
        return section + length + strspn(section + length, " ");
    return sg_is_shipped_class(section) ? section : NULL;
}

/* The class's index among the policy's, where it is added if new. */
static int class_index(struct sg_policy_settings *policy, const char *written)
{
    SG_AUTO(free) char *name = sg_format("%s", written);

    for (char *c = name; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    for (unsigned i = 0; i < policy->class_count; i++)
        if (!strcmp(policy->classes[i].class, name))
            return (int)i;
    if (!sg_class_name_valid(name) || policy->class_count == SG_MAX_CLASSES)
        return sg_fail(EINVAL, "no model can have this class, '%.40s'; correct the section's name",
                       name);
    policy->classes[policy->class_count] = (struct sg_class_policy){.action = NOT_SET};
    copy_text(policy->classes[policy->class_count].class, SG_CLASS_NAME_SIZE, name);
    return (int)policy->class_count++;
}

int sg_draft_assign(struct sg_draft *draft, const char *section, const char *name,
                    const char *value)
{
    struct sg_policy_settings *policy = &draft->config->settings.policy;
    const char *class = class_of(section);
    int index = class ? class_index(policy, class) : -1;
    const struct key *key = keys;

    if (class && index < 0)
        return index;
    if (!class && sg_name_equal(section, CLASS_SECTION))
        return unknown_section(section);
    section = class ? CLASS_SECTION : section;
    while (!sg_name_equal(key->section, section) || !sg_name_equal(key->name, name))
        if (++key == keys + SG_COUNT(keys))
            return unknown_key(section, name);
    size_t *earlier = &draft->set_on_line[index + 1][key - keys];
    char *owner = class ? (char *)&policy->classes[index] : (char *)draft->config;

    if (*earlier && draft->line && !key->repeats)
        return sg_fail(EINVAL, "'%s' is already set on line %zu; keep one of the two", key->name,
                       *earlier);
    *earlier = draft->line;
    int result = key->parse(draft, key, owner + key->offset, value);

    return result ? sg_fail_in(result, "%s", key->name) : 0;
}

static __u32 preset_slots(enum preset preset, __u32 usual)
{
    return preset == PRESET_SMALL ? usual / 8 : preset == PRESET_LARGE ? usual * 8 : usual;
}

int sg_draft_finish(struct sg_draft *draft)
{
    struct sg_settings *settings = &draft->config->settings;
    struct sg_policy_settings *policy = &settings->policy;

#define X(name, type, count)                                                                       \
    settings->sizes.name = draft->explicit_sizes.name ?: preset_slots(draft->preset, count);
    SG_TABLES(X)
#undef X
    for (struct sg_class_policy *own = policy->classes; own < policy->classes + policy->class_count;
         own++) {
        own->action = own->action == NOT_SET ? policy->all.action : own->action;
        own->seconds = own->seconds ?: policy->all.seconds;
    }
    sg_fleet_protect_servers(&settings->fleet, &draft->config->lists[SG_LIST_PROTECTED]);
    for (size_t list = 0; list < SG_LIST_COUNT; list++)
        sg_prefixes_sort(&draft->config->lists[list]);
    draft->line = 0;
    int result = sg_fleet_settle(&settings->fleet);

    return result ? sg_fail_in(result, "[fleet]") : sg_draft_settle_groups(draft);
}
