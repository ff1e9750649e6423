#include "cascade/response.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

/* Each earlier offence makes a block this many times as long. */
#define ESCALATION 4

static const struct sg_class_policy *policy_of(const struct sg_policy_settings *settings,
                                               const char *class)
{
    for (unsigned i = 0; i < settings->class_count; i++)
        if (!strcmp(settings->classes[i].class, class))
            return &settings->classes[i];
    return &settings->all;
}

static bool is_shared(const struct sg_tables *tables, const struct sg_event *event, bool pooled)
{
    const struct sg_host *source = sg_tables_source(tables, &event->key, pooled);

    return sg_tables_listed(tables, SG_LIST_SHARED, &event->key.source, event->time_ns) ||
           (pooled &&
            sg_tables_listed(tables, SG_LIST_ON_LINK, &event->key.source, event->time_ns)) ||
           (source && source->standing.good >= SG_SHARED_SESSIONS &&
            sg_distance(sg_ticks(event->time_ns), source->standing.good_since) >=
                SG_SECONDS(SG_SHARED_SECONDS));
}

static enum sg_response block_source(struct sg_tables *tables, const struct sg_incident *incident,
                                     const struct sg_alert *alert, bool service)
{
    const struct sg_event *event = alert->event;
    bool pooled = incident->key.pooled, shared = is_shared(tables, event, pooled);
    struct sg_block block = {
        .address = alert->source.address,
        .since_ns = event->time_ns,
        .expires_ns = event->time_ns + alert->seconds * SG_NS_PER_SECOND,
        .protocol = service ? event->key.protocol : 0,
        .port = service ? event->key.destination_port : 0,
        .flags = (alert->verified ? SG_BLOCK_VERIFIED : 0) | (shared ? SG_BLOCK_LIMIT : 0) |
                 (service ? SG_BLOCK_SERVICE : 0) | (pooled ? SG_BLOCK_POOL : 0),
    };

    memcpy(block.class, alert->class, sizeof(block.class));
    sg_tables_block(tables, &block);
    if (shared)
        return SG_RESPONSE_LIMIT_SOURCE;
    /* So that the old counts do not renew the block as soon as it ends. */
    sg_tables_clear_source(tables, &event->key, pooled);
    return service ? SG_RESPONSE_BLOCK_SERVICE : SG_RESPONSE_BLOCK_SOURCE;
}

void sg_respond(struct sg_tables *tables, const struct sg_policy_settings *settings,
                const struct sg_incident *incident, struct sg_alert *alert)
{
    const struct sg_class_policy *policy = policy_of(settings, alert->class);
    const struct sg_event *event = alert->event;
    enum sg_subject subject = incident->key.subject;
    bool session = event->features[SG_F_SESSION];

    if (policy->action == SG_ACTION_ALERT ||
        tables->control->links[event->link % SG_MAX_LINKS].alert_only)
        return;
    if (subject == SG_SUBJECT_VICTIM) {
        if (sg_tables_declare_flood(tables, event))
            alert->response = SG_RESPONSE_SHED_FLOOD;
        alert->seconds = SG_FLOOD_SECONDS;
        return;
    }
    if (sg_tables_listed(tables, SG_LIST_PROTECTED, &event->key.source, event->time_ns))
        return;
    if ((subject == SG_SUBJECT_FLOW || policy->action == SG_ACTION_DROP) &&
        sg_tables_condemn(tables, &event->key, event->time_ns)) {
        alert->response = SG_RESPONSE_DROP_FLOW;
        alert->seconds = SG_CONDEMN_SECONDS;
    }
    if (policy->action == SG_ACTION_DROP || (subject == SG_SUBJECT_FLOW && !session))
        return;
    alert->seconds = (uint32_t)fmin(policy->seconds * pow(ESCALATION, roundf(incident->offences)),
                                    fmax(settings->longest_seconds, policy->seconds));
    alert->response = block_source(tables, incident, alert, session);
}

bool sg_adopt(struct sg_tables *tables, const struct sg_policy_settings *settings,
              struct sg_block block)
{
    struct sg_event event = {.key.source = block.address, .time_ns = block.since_ns};

    if (policy_of(settings, block.class)->action != SG_ACTION_BLOCK ||
        sg_tables_listed(tables, SG_LIST_PROTECTED, &block.address, block.since_ns))
        return false;
    for (int link = 0; link < SG_MAX_LINKS; link++) {
        event.key.group = tables->control->links[link].group;
        if ((!link || event.key.group) && is_shared(tables, &event, block.flags & SG_BLOCK_POOL))
            block.flags |= SG_BLOCK_LIMIT;
    }
    sg_tables_block(tables, &block);
    return true;
}

enum sg_response sg_reconsider(const struct sg_tables *tables,
                               const struct sg_policy_settings *settings, const char *class,
                               const struct sg_address *source, enum sg_response response,
                               uint64_t now_ns)
{
    if (policy_of(settings, class)->action != SG_ACTION_BLOCK)
        return SG_RESPONSE_NONE;
    return sg_tables_listed(tables, SG_LIST_SHARED, source, now_ns) ? SG_RESPONSE_LIMIT_SOURCE
                                                                    : response;
}

void sg_follow_up(struct sg_tables *tables, const struct sg_incident *incident,
                  const struct sg_event *event)
{
    if (incident->response == SG_RESPONSE_SHED_FLOOD)
        sg_tables_declare_flood(tables, event);
    if (incident->response == SG_RESPONSE_DROP_FLOW)
        sg_tables_condemn(tables, &event->key, event->time_ns);
}

bool sg_is_known_client(const struct sg_tables *tables, const struct sg_address *address)
{
    for (int link = 0; link < SG_MAX_LINKS; link++) {
        struct sg_key key = {.source = *address, .group = tables->control->links[link].group};
        const struct sg_host *source =
            link && !key.group ? NULL : sg_tables_source(tables, &key, false);

        if (source && source->standing.known)
            return true;
    }
    return false;
}

static int compare_addresses(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct sg_address));
}

/* An address or a /64 counts once, or one party could end all blocking by earning many blocks. */
static size_t count_blocked_clients(const struct sg_tables *tables, uint64_t now_ns)
{
    SG_AUTO(free) struct sg_address *parties = NULL;
    size_t count = 0, capacity = 0, distinct = 1;

    for (__u32 i = 0; i < tables->control->sizes.blocks; i++) {
        const struct sg_address *address = &tables->blocks[i].address;

        if (!sg_block_in_force(&tables->blocks[i], now_ns) || !sg_is_known_client(tables, address))
            continue;
        parties = sg_grow(parties, &capacity, count + 1, sizeof(*parties));
        parties[count++] = sg_prefix_of(address, sg_address_is_ipv4(address) ? 128 : 64).address;
    }
    if (!count)
        return 0;
    qsort(parties, count, sizeof(*parties), compare_addresses);
    for (size_t i = 1; i < count; i++)
        distinct += !sg_address_equal(&parties[i - 1], &parties[i]);
    return distinct;
}

struct sg_census sg_take_census(const struct sg_tables *tables, size_t least, uint64_t now_ns)
{
    const struct sg_sizes *sizes = &tables->control->sizes;
    struct sg_census census = {.blocked = count_blocked_clients(tables, now_ns)};

    for (__u32 i = 0; i < sizes->sources && census.blocked >= least; i++)
        census.known += tables->sources[i].standing.known;
    return census;
}
