#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/error.h"
#include "control/folders.h"
#include "daemon/channel.h"
#include "daemon/claim.h"
#include "daemon/server.h"
#include "daemon/setup.h"
#include "daemon/supervisor_parts.h"

/* Nothing announces that someone took a program off, so the interfaces are looked at this often. */
#define INSPECTION_TICKS 5
#define METRICS_BACKLOG 16

static json_t *answer(struct sg_supervisor *self, json_t *message)
{
    struct sg_control_request request;

    if (sg_control_decode(message, &request))
        return sg_control_failure();
    if (request.command == SG_CONTROL_DETACH) {
        self->stopping = true;
        return sg_links_detach(&self->links, true)
                   ? sg_control_failure()
                   : json_pack("{s:s}", "message", "Detached; the daemon has stopped.");
    }
    if (request.command != SG_CONTROL_RELOAD)
        return sg_registry_answer(&self->registry, &request);
    if (sg_supervisor_reload(self))
        return sg_control_failure();
    json_auto_t *now = sg_supervisor_site(self);

    return json_pack("{s:s+, s:O}", "message", "Reloaded; ", sg_supervisor_mode(self), "warnings",
                     json_object_get(now, "warnings"));
}

static void on_request(struct sg_supervisor *self)
{
    json_auto_t *request = NULL;
    int result = sg_channel_receive(self->child.requests, false, &request, NULL);

    if (result == -EPIPE)
        kill(self->child.pid, SIGKILL); /* it is ending anyway */
    if (result == -EPIPE || result == -EAGAIN)
        return;
    json_auto_t *reply = result ? sg_control_failure() : answer(self, request);

    sg_supervisor_publish(self); /* a `status` that follows the reply must show its effect */
    if (sg_channel_send(self->child.requests, reply, -1))
        kill(self->child.pid, SIGKILL); /* it would match later replies to the wrong requests */
}

static void on_signal(struct sg_supervisor *self)
{
    struct signalfd_siginfo signal;

    if (read(self->signals, &signal, sizeof(signal)) != sizeof(signal))
        return;
    if (signal.ssi_signo == SIGCHLD)
        self->restarts += sg_child_reap(&self->child);
    else if (signal.ssi_signo == SIGHUP)
        sg_supervisor_reload(self);
    else
        self->stopping = true;
}

static void follow_network(struct sg_supervisor *self)
{
    self->changes |= sg_network_changes(self->watch);
    if (self->changes & SG_CHANGED_LINKS)
        sg_supervisor_follow_links(self);
    self->changes &= ~SG_CHANGED_LINKS;
}

/* Reading the routes can be long on a router, so a burst of changes is followed once a tick. */
static void on_tick(struct sg_supervisor *self)
{
    uint64_t expirations;

    if (read(self->timer, &expirations, sizeof(expirations)) < 0)
        return;
    if (++self->ticks % INSPECTION_TICKS == 0) {
        self->changes |= SG_CHANGED_LINKS;
        malloc_trim(0);
    }
    follow_network(self);
    if (self->changes && !sg_registry_follow_network(&self->registry))
        self->changes = 0;
    sg_registry_tick(&self->registry);
    sg_child_watch(&self->child);
    if (!self->child.pid && sg_supervisor_start_worker(self))
        sg_note("%s", sg_error_message());
    if (self->log_missing)
        sg_supervisor_reopen_log(self);
    sd_notify(0, "WATCHDOG=1");
}

static void serve(struct sg_supervisor *self)
{
    static void (*const handlers[])(struct sg_supervisor *) = {on_signal, on_tick, follow_network,
                                                               on_request};

    while (!self->stopping) {
        struct pollfd waits[] = {{self->signals, POLLIN, 0},
                                 {self->timer, POLLIN, 0},
                                 {sg_network_watch_fd(self->watch), POLLIN, 0},
                                 {self->child.pid ? self->child.requests : -1, POLLIN, 0}};
        pid_t worker = self->child.pid;

        poll(waits, SG_COUNT(waits), -1);
        for (size_t i = 0; i < SG_COUNT(waits) && !self->stopping && worker == self->child.pid; i++)
            if (waits[i].revents)
                handlers[i](self);
        sg_supervisor_publish(self);
    }
}

static int open_metrics(struct sg_supervisor *self)
{
    const struct sockaddr_storage *address = &self->config->settings.metrics;

    if (address->ss_family == AF_UNSPEC)
        return 0;
    int fd = socket(address->ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    self->start.metrics_listener = fd;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(fd, (const struct sockaddr *)address, sizeof(*address)) || listen(fd, METRICS_BACKLOG))
        return sg_fail(errno, "cannot listen for Prometheus: %m; change `listen` under [metrics]");
    return 0;
}

static int keep(int *place, int fd)
{
    *place = fd;
    return fd < 0 ? fd : 0;
}

static int open_sockets(struct sg_supervisor *self)
{
    const struct sg_settings *settings = &self->config->settings;
    struct sg_worker_start *start = &self->start;
    SG_AUTO(free) char *state_folder = sg_state_folder(settings->state_folder);
    gid_t group;

    self->run_folder = sg_run_folder(self->options->run_folder);
    return sg_account_find(settings->user, &start->account)
               ?: sg_group_find(settings->group, &group)
               ?: keep(&start->run_folder, sg_claim_run_folder(self->run_folder))
               ?: sg_claim_state_folder(state_folder, &self->state_claim)
               ?: keep(&start->control_listener, sg_server_listen(start->run_folder, group))
               ?: open_metrics(self);
}

/* The worker inherits the mask, so a signal to the whole group is the supervisor's to act on. */
static int open_signals_and_timer(struct sg_supervisor *self)
{
    static const struct itimerspec each_second = {{1, 0}, {1, 0}};
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP, SIGCHLD};
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < SG_COUNT(numbers); i++)
        sigaddset(&set, numbers[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    self->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    self->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (self->signals < 0 || self->timer < 0 || timerfd_settime(self->timer, 0, &each_second, NULL))
        return sg_fail(errno, "cannot make a timer: %m; raise the limit of open files");
    return 0;
}

/* Attaching comes last: the programs never run without their model and lists. */
static int start(struct sg_supervisor *self)
{
    int result =
        open_signals_and_timer(self) ?: sg_config_load(&self->options->source, &self->config);

    if (result)
        return result;
    const struct sg_settings *settings = &self->config->settings;

    result = sg_links_check(NULL, settings)
                 ?: sg_privileges_check()
                 ?: keep(&self->setup, sg_setup_pack(settings))
                 ?: sg_network_watch_new(&self->watch)
                 ?: sg_links_open(settings, &self->links);
    self->start.kernel = self->links.kernel;
    return result
               ?: open_sockets(self)
               ?: sg_registry_open(self->links.kernel, settings, &self->registry)
               ?: sg_supervisor_start_worker(self)
               ?: sg_supervisor_apply(self)
               ?: sg_links_attach(&self->links);
}

static void finish(struct sg_supervisor *self)
{
    sg_child_stop(&self->child);
    if (self->start.control_listener >= 0) {
        unlink(sg_control_address(self->start.run_folder).sun_path);
        if (!strncmp(self->run_folder, SG_RUN_ROOT "/", strlen(SG_RUN_ROOT "/")))
            rmdir(self->run_folder);
    }
    const int descriptors[] = {self->setup,
                               self->signals,
                               self->timer,
                               self->state_claim,
                               self->start.run_folder,
                               self->start.control_listener,
                               self->start.metrics_listener};

    for (size_t i = 0; i < SG_COUNT(descriptors); i++)
        close_cleanup(&descriptors[i]);
    if (self->watch)
        sg_network_watch_free(self->watch);
    sg_registry_cleanup(&self->registry);
    sg_links_cleanup(&self->links);
    sg_config_cleanup(&self->config);
    json_decref(self->published);
    free(self->run_folder);
    free(self->refusal);
    free(self->needs_restart);
}

int sg_supervisor_run(const struct sg_run_options *options)
{
    struct sg_supervisor self = {
        .options = options,
        .setup = -1,
        .signals = -1,
        .timer = -1,
        .state_claim = -1,
        .start = {.control_listener = -1, .metrics_listener = -1, .run_folder = -1},
        .started_ns = sg_clock_ns(CLOCK_BOOTTIME)};
    int result = start(&self);

    if (result) {
        SG_AUTO(free) char *cause = sg_format("%s", sg_error_message());

        sg_links_detach(&self.links, false); /* what was taken over goes on protecting */
        finish(&self);
        return sg_fail(-result, "%s", cause);
    }
    sg_links_announce(&self.links);
    sg_supervisor_publish(&self);
    sg_note("ready: %s", sg_supervisor_mode(&self));
    sd_notifyf(0, "READY=1\nSTATUS=%s", sg_supervisor_mode(&self));
    serve(&self);
    sd_notify(0, "STOPPING=1");
    result = sg_links_detach(&self.links, true);
    finish(&self);
    if (!result)
        sg_note("detached and stopped");
    return result;
}
