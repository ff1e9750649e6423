/* From the kernel's ring buffer, through the policy, to the log. */
#include <errno.h>
#include <poll.h>
#include <string.h>

#include "base/error.h"
#include "daemon/fleet.h"
#include "daemon/now.h"
#include "daemon/worker_parts.h"

/* Half of the log's buffer, so that flow records leave room for alerts. */
#define FLOW_RECORDS_A_TICK 1000

int sg_events_configure(struct sg_worker *worker, const struct sg_setup *setup)
{
    SG_AUTO(sg_live_model) struct sg_live_model *model = NULL;
    const struct sg_settings *settings = &setup->settings;
    int result =
        sg_live_model_read(setup->model, &model) ?: sg_config_check_classes(settings, model);

    if (result)
        return sg_fail_in(result, "model %s", *settings->model ? settings->model : "(shipped)");
    if (worker->policy)
        sg_policy_update(worker->policy, model, &settings->policy);
    else
        worker->policy =
            sg_policy_new(worker->tables, model, &settings->policy, sg_events_alert, worker);
    sg_live_model_cleanup(&worker->model);
    worker->model = SG_TAKE(model);
    return 0;
}

static const char *interface_name(const struct sg_worker *worker, unsigned link)
{
    json_t *interface;
    size_t i;

    json_array_foreach (json_object_get(worker->site, "interfaces"), i, interface)
        if (json_integer_value(json_object_get(interface, "link")) == link)
            return json_string_value(json_object_get(interface, "name"));
    return NULL;
}

static uint64_t age_ns(const struct sg_event *event)
{
    uint64_t now_ns = sg_datapath_now();

    return now_ns > event->time_ns ? now_ns - event->time_ns : 0;
}

void sg_events_alert(void *context, const struct sg_alert *alert)
{
    struct sg_worker *worker = context;
    const struct sg_control *control = worker->tables->control;
    const struct sg_event *event = alert->event;
    struct sg_eve_origin origin = {
        .time_ns = sg_clock_ns(CLOCK_REALTIME) - age_ns(event),
        .interface = interface_name(worker, event->link),
        .blocking = control->blocking && !control->paused &&
                    !control->links[event->link % SG_MAX_LINKS].alert_only,
    };

    if (alert->first) {
        json_int_t count = json_integer_value(json_object_get(worker->alerts, alert->class));

        json_object_set_new(worker->alerts, alert->class, json_integer(count + 1));
        if (alert->response != SG_RESPONSE_NONE)
            sg_latency_add(&worker->block_latency, age_ns(event));
    }
    sg_fleet_alert(worker, alert, origin.blocking);
    sg_eve_alert(worker->eve, alert, &origin);
}

/* libbpf stops at a negative result, and has consumed that sample by then. */
static int on_sample(void *context, void *data, size_t size)
{
    struct sg_worker *worker = context;

    if (size == sizeof(struct sg_event))
        memcpy(&worker->batch[worker->batch_size++], data, size);
    return worker->batch_size == SG_EVENT_BATCH ? -EAGAIN : 0;
}

/* One batch a turn. If more waits, the new poll completes at once, after the others' turns. */
static void on_events(void *context, int events)
{
    struct sg_worker *worker = context;

    (void)events;
    if (worker->stopping)
        return;
    worker->batch_size = 0;
    ring_buffer__consume(worker->ring);
    if (worker->batch_size) {
        uint64_t began_ns = sg_clock_ns(CLOCK_MONOTONIC);

        sg_latency_add(&worker->queue_latency, age_ns(worker->batch));
        sg_policy_handle(worker->policy, worker->batch, worker->batch_size);
        sg_latency_add(&worker->cascade_latency, sg_clock_ns(CLOCK_MONOTONIC) - began_ns);
        worker->events_handled += worker->batch_size;
    }
    sg_loop_poll(worker->loop, worker->start->kernel->fds.events, POLLIN, on_events, worker);
}

int sg_events_open(struct sg_worker *worker)
{
    int fd = worker->start->kernel->fds.events;

    worker->ring = ring_buffer__new(fd, on_sample, worker, NULL);
    if (!worker->ring)
        return sg_fail(errno,
                       "cannot read the kernel's events: %m; siamgate needs Linux 6.1 or later");
    return 0;
}

void sg_events_start(struct sg_worker *worker)
{
    on_events(worker, 0);
}

static void write_stats(struct sg_worker *worker, uint64_t now_ns)
{
    json_auto_t *status = sg_report_status(worker);

    json_object_del(status, "latency");
    json_object_del(status, "suspects");
    sg_eve_stats(worker->eve, status, now_ns);
}

static void write_flows(struct sg_worker *worker, bool final)
{
    bool crowded = sg_log_counts(worker->log).waiting_bytes > SG_LOG_BUFFER_SIZE / 4;
    struct sg_eve_sweep sweep = {
        .flows = worker->tables->flows,
        .slots = worker->tables->control->sizes.flows,
        .now_ns = sg_clock_ns(CLOCK_REALTIME),
        .clock_ns = sg_datapath_now(),
        .limit = crowded ? 0 : FLOW_RECORDS_A_TICK,
        .final = final,
    };

    if (worker->settings.log_flows)
        worker->flow_records_lost += sg_eve_flows(worker->eve, &sweep);
}

void sg_events_tick(struct sg_worker *worker)
{
    uint64_t now_ns = sg_clock_ns(CLOCK_REALTIME);
    uint32_t stats_seconds = worker->settings.stats_seconds;

    if (worker->stopping)
        return;
    sg_policy_tick(worker->policy, sg_datapath_now());
    sg_eve_tick(worker->eve, now_ns);
    if (stats_seconds && worker->ticks % stats_seconds == 0)
        write_stats(worker, now_ns);
    write_flows(worker, false);
}

void sg_events_finish(struct sg_worker *worker)
{
    sg_eve_flush(worker->eve);
    write_flows(worker, true);
}
