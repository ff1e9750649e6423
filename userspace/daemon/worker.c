#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/error.h"
#include "daemon/channel.h"
#include "daemon/fleet.h"
#include "daemon/now.h"
#include "daemon/setup.h"
#include "daemon/worker_parts.h"

/* How long the last lines of the log may take at the end. */
#define FLUSH_TICKS 2
/* How often what a reload or a long reply has freed goes back to the system. */
#define TRIM_TICKS 5

static int compare_descriptors(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* The supervisor's netlink sockets, above all, would carry its rights. */
static void close_inherited(const struct sg_worker_start *start)
{
    int kept[] = {STDERR_FILENO,
                  start->control_listener,
                  start->metrics_listener,
                  start->run_folder,
                  start->orders,
                  start->requests,
                  start->kernel->fds.lists,
                  start->kernel->fds.events,
                  start->kernel->fds.cpus};
    int next = STDERR_FILENO + 1;

    qsort(kept, SG_COUNT(kept), sizeof(*kept), compare_descriptors);
    for (size_t i = 0; i < SG_COUNT(kept); i++) {
        if (kept[i] > next)
            close_range((unsigned)next, (unsigned)kept[i] - 1, 0);
        next = kept[i] >= next ? kept[i] + 1 : next;
    }
    close_range((unsigned)next, ~0U, 0);
}

static void write_line(void *context, const char *line, size_t size)
{
    struct sg_worker *worker = context;

    sg_log_line(worker->log, line, size);
    sg_fleet_log(worker, line, size);
}

static int configure(struct sg_worker *worker, int fd)
{
    SG_AUTO(sg_setup) struct sg_setup setup = {0};
    bool first = !worker->policy;
    int result = sg_setup_unpack(fd, &setup) ?: sg_fleet_prepare(&setup) ?: sg_events_configure(worker, &setup) ?: sg_fleet_configure(worker, &setup);

    if (result)
        return result;
    worker->settings = setup.settings;
    return first ? sg_events_open(worker) : 0;
}

static void obey(struct sg_worker *worker, json_t *order, int fd)
{
    const char *name = json_string_value(json_object_get(order, "order"));
    json_t *data = json_object_get(order, "data");

    if (!strcmp(name, "log")) {
        sg_log_switch(worker->log, fd, json_is_true(data));
    } else if (!strcmp(name, "unsent")) {
        sg_fleet_restore(worker, json_string_value(data));
    } else if (!strcmp(name, "site")) {
        /* The supervisor tells of a start or a reload when the lists are in place. */
        if (worker->policy && !json_equal(json_object_get(worker->site, "reloads"),
                                          json_object_get(data, "reloads"))) {
            sg_policy_review(worker->policy, sg_datapath_now());
            sg_fleet_review(worker);
        }
        json_decref(worker->site);
        worker->site = json_incref(data);
    } else {
        json_auto_t *answer = configure(worker, fd) ? sg_control_failure() : json_object();

        close(fd);
        /* With no model at all it is of no use, and the supervisor starts another. */
        worker->stopping |= sg_channel_send(worker->start->orders, answer, -1) || !worker->ring;
    }
}

static void take_orders(struct sg_worker *worker)
{
    while (!worker->stopping) {
        json_auto_t *order = NULL;
        int fd, result = sg_channel_receive(worker->start->orders, true, &order, &fd);

        if (result == -EAGAIN)
            return;
        if (result)
            worker->stopping = true;
        else
            obey(worker, order, fd);
    }
}

static void on_orders(void *context, int events)
{
    struct sg_worker *worker = context;

    (void)events;
    take_orders(worker);
    if (!worker->stopping)
        sg_loop_poll(worker->loop, worker->start->orders, POLLIN, on_orders, worker);
}

void sg_worker_ask(struct sg_worker *worker, json_t *request, sg_reply_handler *handler,
                   void *context)
{
    int result = worker->asked - worker->answered == SG_QUESTIONS_MAX
                     ? sg_fail(EBUSY, "the daemon is busy with other commands; try again")
                     : sg_channel_send(worker->start->requests, request, -1);

    if (result)
        handler(worker, context, request, sg_control_failure());
    else
        worker->questions[worker->asked++ % SG_QUESTIONS_MAX] =
            (struct sg_question){handler, context, json_incref(request)};
}

static int take_reply(struct sg_worker *worker)
{
    json_t *reply;
    int result = sg_channel_receive(worker->start->requests, true, &reply, NULL);

    if (result)
        return result;
    struct sg_question question = worker->questions[worker->answered++ % SG_QUESTIONS_MAX];

    take_orders(worker); /* what the supervisor said before it replied */
    question.handler(worker, question.context, question.request, reply);
    json_decref(question.request);
    return 0;
}

static void on_reply(void *context, int events)
{
    struct sg_worker *worker = context;
    int result = take_reply(worker);

    (void)events;
    if (result && result != -EAGAIN)
        worker->stopping = true;
    else
        sg_loop_poll(worker->loop, worker->start->requests, POLLIN, on_reply, worker);
}

static void on_scrape(void *context, int events)
{
    struct sg_worker *worker = context;

    (void)events;
    sg_metrics_server_run(worker->metrics);
    sg_loop_poll(worker->loop, sg_metrics_server_fd(worker->metrics), POLLIN, on_scrape, worker);
}

static void on_tick(void *context, int result)
{
    struct sg_worker *worker = context;

    (void)result;
    if (worker->ticks % TRIM_TICKS == 0)
        malloc_trim(0);
    *worker->start->heartbeat = ++worker->ticks;
    sg_events_tick(worker);
    sg_fleet_tick(worker);
    sg_log_retry(worker->log);
    sg_server_tick(worker->server);
    if (worker->metrics)
        sg_metrics_server_run(worker->metrics);
    sg_loop_after(worker->loop, SG_NS_PER_SECOND, on_tick, worker);
}

/* A change of user clears the parent-death signal, so it is set afterwards. */
static int settle(struct sg_worker *worker)
{
    const struct sg_worker_start *start = worker->start;
    char host[HOST_NAME_MAX + 1] = "";

    prctl(PR_SET_NAME, "siamgate-worker");
    close_inherited(start);
    int result = sg_loop_new(&worker->loop) ?: sg_privileges_drop(&start->account);

    if (result)
        return result;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != start->supervisor)
        return sg_fail(ESRCH, "the supervisor has ended");
    gethostname(host, sizeof(host) - 1);
    worker->tables = &start->kernel->tables;
    worker->alerts = json_object();
    worker->log = sg_log_new(worker->loop);
    worker->eve = sg_eve_new(host, write_line, worker);
    return start->metrics_listener < 0
               ? 0
               : sg_metrics_server_start(start->metrics_listener, sg_report_status, worker,
                                         &worker->metrics);
}

/* Events and sockets are served only once there is a policy and a site to report on. */
static int serve(struct sg_worker *worker)
{
    int result = 0;

    on_orders(worker, 0);
    while (!result && !worker->stopping && !(worker->policy && worker->site))
        result = sg_loop_turn(worker->loop);
    if (result || worker->stopping)
        return result;
    worker->server =
        sg_server_new(worker->loop, worker->start->control_listener, sg_answer, worker);
    sg_events_start(worker);
    on_reply(worker, 0);
    on_tick(worker, 0);
    if (worker->metrics)
        on_scrape(worker, 0);
    while (!result && !worker->stopping)
        result = sg_loop_turn(worker->loop);
    while (!take_reply(worker)) /* that to `detach` */
        ;
    sg_events_finish(worker);
    for (uint64_t last = worker->ticks + FLUSH_TICKS;
         !result && sg_log_busy(worker->log) && worker->ticks < last;)
        result = sg_loop_turn(worker->loop);
    return result;
}

/* Nothing is freed: the process ends when this returns. */
int sg_worker_main(const struct sg_worker_start *start)
{
    static struct sg_worker worker;

    worker.start = start;
    int result = settle(&worker);

    if (result) {
        json_auto_t *failure = sg_control_failure();

        sg_channel_send(start->orders, failure, -1);
        return result;
    }
    result = serve(&worker);
    if (result)
        sg_note("%s", sg_error_message());
    return result;
}
