#include "daemon/fleet.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#include "base/error.h"
#include "daemon/manual.h"
#include "daemon/now.h"
#include "fleet/nats.h"
#include "fleet/report.h"
#include "fleet/unsent.h"
#include "reports/units.h"

/* For several tries, since the cluster may give the reading to a server that has just died. */
#define ROSTER_TICKS 10

struct sg_fleet {
    struct sg_member *member; /* NULL after it has left; a poll may still point here */
    uint64_t ticket;
    unsigned lists_under_way;
    bool reported;
    uint64_t roster_deadline;
    struct sg_client *askers[SG_SERVER_CLIENTS_MAX];
    size_t asker_count;
};

static struct sg_member *member_of(const struct sg_worker *worker)
{
    return worker->fleet ? worker->fleet->member : NULL;
}

static void add_warning(json_t *reply, json_t *text)
{
    if (!json_object_get(reply, "warnings"))
        json_object_set_new(reply, "warnings", json_array());
    json_array_append_new(json_object_get(reply, "warnings"), text);
}

static void on_list_set(struct sg_worker *worker, void *context, json_t *request, json_t *reply)
{
    (void)context, (void)request;
    worker->fleet->lists_under_way--;
    if (sg_control_check(reply) && member_of(worker))
        member_of(worker)->lists_changed = member_of(worker)->unsent_changed = true;
    json_decref(reply);
}

/* Consumes `text`. */
static void set_list(struct sg_worker *worker, enum sg_control_command command, char *text)
{
    SG_AUTO(free) char *lines = text;

    /* A request may hold only so many of these, even inside a string. */
    for (char *c = lines; (c = strpbrk(c, ",[{"));)
        *c = *c == ',' ? ';' : '(';
    json_auto_t *request =
        sg_control_encode(&(struct sg_control_request){.command = command, .addresses = lines});

    worker->fleet->lists_under_way++;
    sg_worker_ask(worker, request, on_list_set, NULL);
}

/* Until the ledger is whole, the supervisor keeps the lists that it has saved. */
static void set_lists(struct sg_worker *worker)
{
    struct sg_member *member = member_of(worker);

    if (member->unsent_changed) {
        member->unsent_changed = false;
        set_list(worker, SG_CONTROL_FLEET_UNSENT, sg_unsent_text(member->ledger));
    }
    if (!member->lists_changed || !member->informed)
        return;
    member->lists_changed = false;
    set_list(worker, SG_CONTROL_FLEET_ALLOWED, sg_member_list(member, SG_FLEET_ALLOW));
    set_list(worker, SG_CONTROL_FLEET_BLOCKED, sg_member_list(member, SG_FLEET_DENY));
}

static void report(struct sg_worker *worker)
{
    json_auto_t *status = sg_report_status(worker);

    sg_member_report(member_of(worker), status);
}

static json_t *roster_reply(const struct sg_member *member)
{
    json_t *reply = json_pack("{s:[]}", "warnings"), *gateway;
    json_t *gateways = member->roster_whole ? json_array() : json_null();
    const char *name;

    json_object_update_new(reply, sg_member_describe(member, json_object_get(reply, "warnings")));
    if (!member->roster_whole)
        add_warning(reply, json_string("the other gateways cannot be listed now; try again"));
    json_object_foreach (member->roster, name, gateway)
        json_array_append(gateways, gateway);
    json_object_set_new(reply, "gateways", gateways);
    return reply;
}

static void answer_askers(struct sg_fleet *fleet)
{
    while (fleet->asker_count)
        sg_server_reply(fleet->askers[--fleet->asker_count], roster_reply(fleet->member));
    json_decref(fleet->member->roster);
    fleet->member->roster = NULL;
    fleet->member->roster_whole = fleet->member->roster_failed = false;
}

static void ask_for_roster(struct sg_member *member)
{
    member->roster = member->roster ?: json_object();
    member->roster_failed =
        !sg_uplink_send(&member->uplink, &(struct sg_uplink_message){.type = SG_UPLINK_ROSTER});
}

/* Nothing is taken before the worker serves, since only then can it report and ask. */
static void on_uplink(void *context, int events)
{
    struct sg_worker *worker = context;
    struct sg_fleet *fleet = worker->fleet;
    struct sg_member *member = fleet->member;

    (void)events;
    fleet->ticket = 0;
    if (!member || !worker->server || worker->stopping)
        return;
    sg_member_run(member);
    if (!fleet->lists_under_way)
        set_lists(worker);
    if (member->online && !fleet->reported)
        report(worker);
    fleet->reported = member->online;
    if (member->roster_whole)
        answer_askers(fleet);
    fleet->ticket = sg_loop_poll(worker->loop, member->uplink.messages, POLLIN, on_uplink, worker);
}

static void leave(struct sg_fleet *fleet)
{
    answer_askers(fleet);
    sg_member_free(fleet->member);
    fleet->member = NULL;
}

int sg_fleet_prepare(const struct sg_setup *setup)
{
    return setup->settings.fleet.server_count ? sg_nats_load() : 0;
}

int sg_fleet_configure(struct sg_worker *worker, const struct sg_setup *setup)
{
    const struct sg_fleet_settings *settings = &setup->settings.fleet;
    const struct sg_enforcer gateway = {worker->tables, worker->policy, sg_datapath_now};

    if (worker->fleet && worker->fleet->ticket) /* its socket may be replaced */
        sg_loop_cancel(worker->loop, worker->fleet->ticket);
    if (!settings->server_count) {
        if (member_of(worker)) {
            sg_enforce_nothing(&gateway);
            leave(worker->fleet);
        }
        return 0;
    }
    json_auto_t *secrets = json_loads(setup->secrets, 0, NULL);

    worker->fleet = worker->fleet ?: sg_alloc(1, sizeof(*worker->fleet));
    return member_of(worker) ? sg_member_update(member_of(worker), settings, secrets)
                             : sg_member_new(settings, secrets, &gateway, &worker->fleet->member);
}

void sg_fleet_restore(struct sg_worker *worker, const char *unsent)
{
    if (member_of(worker))
        sg_member_restore(member_of(worker), unsent);
}

void sg_fleet_review(struct sg_worker *worker)
{
    if (member_of(worker))
        sg_enforce_peers(&member_of(worker)->gateway, member_of(worker)->ledger);
}

void sg_fleet_tick(struct sg_worker *worker)
{
    struct sg_member *member = member_of(worker);
    struct sg_fleet *fleet = worker->fleet;

    if (!member || worker->stopping)
        return;
    sg_member_tick(member);
    if (!fleet->ticket)
        on_uplink(worker, 0);
    if (!fleet->lists_under_way)
        set_lists(worker);
    if (member->online && worker->ticks % SG_FLEET_BEAT_SECONDS == 0)
        report(worker);
    if (fleet->asker_count && (!member->online || worker->ticks >= fleet->roster_deadline))
        answer_askers(fleet);
    else if (fleet->asker_count && member->roster_failed)
        ask_for_roster(member);
}

void sg_fleet_alert(struct sg_worker *worker, const struct sg_alert *alert, bool enforced)
{
    if (member_of(worker))
        sg_member_alert(member_of(worker), alert, enforced && !worker->tables->control->suspended);
}

void sg_fleet_log(struct sg_worker *worker, const char *line, size_t size)
{
    if (member_of(worker))
        sg_member_log(member_of(worker), line, size);
}

static void take_asker(struct sg_worker *worker, struct sg_client *client)
{
    struct sg_fleet *fleet = worker->fleet;

    fleet->askers[fleet->asker_count++] = client;
    if (!fleet->member->online) {
        answer_askers(fleet);
    } else if (fleet->asker_count == 1) {
        fleet->roster_deadline = worker->ticks + ROSTER_TICKS;
        report(worker);
        ask_for_roster(fleet->member);
    }
}

/* False if the request is none of the fleet's business. */
static bool decree_of(const struct sg_control_request *request, const struct sg_prefixes *prefixes,
                      struct sg_decree *out)
{
    *out = (struct sg_decree){SG_FLEET_PARDON, prefixes, request->seconds, request->comment};
    if (!request->fleet)
        return request->command == SG_CONTROL_UNBLOCK;
    out->kind = request->command == SG_CONTROL_BLOCK      ? SG_FLEET_DENY
                : request->command == SG_CONTROL_UNBLOCK  ? SG_FLEET_LIFT
                : request->command == SG_CONTROL_ALLOW    ? SG_FLEET_ALLOW
                : request->command == SG_CONTROL_DISALLOW ? SG_FLEET_DISALLOW
                                                          : SG_FLEET_PARDON;
    return out->kind != SG_FLEET_PARDON;
}

static int check(const struct sg_member *member, const struct sg_control_request *request)
{
    SG_AUTO(sg_prefixes) struct sg_prefixes prefixes = {0};
    struct sg_decree decree;

    if (request->command >= SG_CONTROL_FLEET_BLOCKED)
        return sg_fail(EPERM, "only the daemon sets the fleet's lists; use --fleet");
    if (!request->fleet && request->command != SG_CONTROL_FLEET)
        return 0;
    if (!member)
        return sg_fail(ENOTCONN, "this gateway is in no fleet; name `servers` under [fleet]");
    return decree_of(request, &prefixes, &decree)
               ? sg_control_prefixes(request, &prefixes) ?: sg_member_check(member, &decree)
               : 0;
}

bool sg_fleet_answer(struct sg_worker *worker, struct sg_client *client,
                     const struct sg_control_request *request)
{
    if (check(member_of(worker), request))
        sg_server_reply(client, sg_control_failure());
    else if (request->command == SG_CONTROL_FLEET)
        take_asker(worker, client);
    else
        return false;
    return true;
}

void sg_fleet_complete(struct sg_worker *worker, const struct sg_control_request *request,
                       const struct sg_prefixes *prefixes, json_t *reply)
{
    struct sg_member *member = member_of(worker);
    struct sg_decree decree;

    if (!member || !decree_of(request, prefixes, &decree))
        return;
    uint64_t withheld = member->withheld;
    struct sg_decree_result result = sg_member_decree(member, &decree);
    uint32_t longest = member->settings.limits.list_seconds;

    set_lists(worker);
    if (!request->fleet) {
        if (result.voided)
            add_warning(reply, json_string("the other gateways keep their blocks; add --fleet to "
                                           "lift those too"));
        return;
    }
    json_object_set_new(reply, "fleet",
                        json_string(member->online
                                        ? "The fleet is being told."
                                        : "The fleet will be told once it is in reach."));
    if (result.outlasted)
        add_warning(reply, json_sprintf(SG_MANUAL_OUTLASTED, (int)result.outlasted));
    if (member->withheld != withheld)
        add_warning(reply, json_string("some entries were over the fleet's limits, and hold "
                                       "nowhere; give them again in a minute"));
    if (decree.kind == SG_FLEET_DENY && (!decree.seconds || decree.seconds > longest))
        add_warning(reply, json_sprintf("a fleet's block ends after %s; see `max_list_time`",
                                        sg_label_duration(longest).text));
}

void sg_fleet_describe(const struct sg_worker *worker, json_t *status)
{
    if (member_of(worker))
        json_object_set_new(
            status, "fleet",
            sg_member_describe(member_of(worker), json_object_get(status, "warnings")));
}

json_t *sg_fleet_explain(const struct sg_worker *worker, const struct sg_block *block,
                         json_t *description)
{
    if (member_of(worker) && block->flags & SG_BLOCK_FLEET)
        sg_member_explain(member_of(worker), block, description);
    return description;
}
