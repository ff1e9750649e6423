#include "daemon/supervisor.h"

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
#include "daemon/child.h"
#include "daemon/claim.h"
#include "daemon/links.h"
#include "daemon/log.h"
#include "daemon/registry.h"
#include "daemon/server.h"
#include "daemon/setup.h"

/* Nothing announces that someone took a program off, so the interfaces are looked at this often. */
#define INSPECTION_TICKS 5
#define METRICS_BACKLOG 16

struct supervisor {
    const struct sg_run_options *options;
    struct sg_config *config;
    int setup; /* what the worker has been given */
    struct sg_links links;
    struct sg_registry registry;
    struct sg_network_watch *watch;
    struct sg_worker_start start;
    struct sg_child child;
    int signals, timer;
    char *run_folder;

    uint64_t started_ns, ticks, reloads, refusals, restarts;
    unsigned changes;  /* in the network, not yet followed */
    json_t *published; /* the worker's copy of site() */
    char *refusal;     /* why the last reload failed */
    char *needs_restart;
    bool stopping;
};

/* The part of `status` that only the supervisor knows. */
static json_t *site(const struct supervisor *self)
{
    json_t *warnings = json_array();

    if (self->refusal)
        json_array_append_new(warnings, sg_control_text(self->refusal));
    if (self->needs_restart)
        json_array_append_new(warnings, json_string(self->needs_restart));
    return json_pack(
        "{s:i, s:I, s:o, s:o, s:I, s:{s:I, s:I}, s:I, s:o}", "pid", getpid(), "started_ns",
        (json_int_t)self->started_ns, "interfaces", sg_links_describe(&self->links, warnings),
        "lists", sg_registry_describe(&self->registry, warnings), "manual_blocks",
        (json_int_t)self->registry.blocked.count +
            (json_int_t)self->registry.fleet[SG_LIST_BLOCK].count,
        "reloads", "done", (json_int_t)self->reloads, "refused", (json_int_t)self->refusals,
        "worker_restarts", (json_int_t)self->restarts, "warnings", warnings);
}

static void publish(struct supervisor *self)
{
    json_auto_t *now = site(self);

    if (json_equal(now, self->published) ||
        sg_child_tell(&self->child, "site", json_incref(now), -1))
        return;
    json_decref(self->published);
    self->published = json_incref(now);
}

static void hand_over_log(struct supervisor *self, const struct sg_settings *settings, int fd)
{
    if (fd >= 0)
        sg_child_tell(&self->child, "log", json_boolean(!strcmp(settings->eve, "syslog")), fd);
}

static int start_worker(struct supervisor *self)
{
    SG_AUTO(close) int log = sg_log_open(self->config->settings.eve);

    /* Later on, protection matters more than the log; the next reload tries it again. */
    if (log < 0 && self->restarts)
        sg_note("%s", sg_error_message());
    int result = log < 0 && !self->restarts ? log : sg_child_start(&self->child, self->start);

    if (result)
        return result;
    json_decref(self->published);
    self->published = NULL;
    sg_log_mend(log);
    hand_over_log(self, &self->config->settings, log);
    return sg_child_order(&self->child, "configure", NULL, self->setup);
}

/* Makes the kernel's side follow the configuration. Only maps change on attached interfaces. */
static int apply(struct supervisor *self)
{
    struct sg_control *control = self->links.kernel->tables.control;
    int result = sg_registry_configure(&self->registry, self->config);

    if (result)
        return result;
    control->blocking = self->config->settings.blocking;
    return sg_links_configure(&self->links, &self->config->settings);
}

static void follow_links(struct supervisor *self)
{
    sg_links_attach(&self->links);
    sg_links_announce(&self->links);
}

/* Keeps what is fixed at the start as it is, and returns a warning if that undid a change. */
static char *keep_fixed(const struct sg_settings *old, struct sg_settings *new)
{
    const char *what = NULL;

#define KEEP(field, name)                                                                          \
    what = memcmp(&old->field, &new->field, sizeof(old->field)) != 0 ? name : what;                \
    memcpy(&new->field, &old->field, sizeof(old->field))
    KEEP(sizes, "[tables]");
    KEEP(metrics, "[metrics]");
    KEEP(xdp_mode, "xdp_mode");
    KEEP(user, "user");
    KEEP(group, "group");
    KEEP(state_folder, "state_dir");
#undef KEEP
    return what ? sg_format("the change to %s takes effect only with a restart", what) : NULL;
}

/* Everything that can be refused is tried before anything is changed. */
static int swap_config(struct supervisor *self)
{
    SG_AUTO(sg_config) struct sg_config *config = NULL;
    int result = sg_config_load(&self->options->source, &config)
                     ?: sg_links_check(&self->links, &config->settings);

    if (result)
        return result;
    SG_AUTO(free) char *needs_restart = keep_fixed(&self->config->settings, &config->settings);
    SG_AUTO(close) int setup = sg_setup_pack(&config->settings);
    SG_AUTO(close) int log = setup < 0 ? setup : sg_log_open(config->settings.eve);

    result = log < 0 ? log : sg_child_order(&self->child, "configure", NULL, setup);
    if (result)
        return result;
    hand_over_log(self, &config->settings, log);
    close(self->setup);
    self->setup = setup;
    setup = -1;
    free(self->needs_restart);
    self->needs_restart = SG_TAKE(needs_restart);
    sg_config_free(self->config);
    self->config = SG_TAKE(config);
    return 0;
}

static const char *mode_text(const struct supervisor *self)
{
    if (self->links.kernel->tables.control->paused)
        return "paused, so nothing is dropped until `siamgate resume`";
    return self->config->settings.blocking ? "blocking attacks"
                                           : "alerting only, nothing is dropped (--block would)";
}

static int reload(struct supervisor *self)
{
    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%llu", sg_clock_ns(CLOCK_MONOTONIC) / 1000ULL);
    int result = swap_config(self);

    free(self->refusal);
    self->refusal = NULL;
    if (result) {
        self->refusal = sg_format("reload refused, the old settings stay: %s", sg_error_message());
        /* The log may have been rotated all the same. */
        SG_AUTO(close) int log = sg_log_open(self->config->settings.eve);

        hand_over_log(self, &self->config->settings, log);
    } else if ((result = apply(self))) {
        self->refusal = sg_format("reloaded only in part: %s", sg_error_message());
    }
    follow_links(self);
    ++*(result ? &self->refusals : &self->reloads);
    sg_note("%s%s", self->refusal ?: "reloaded; ", result ? "" : mode_text(self));
    sd_notify(0, "READY=1");
    return result ? sg_fail(-result, "%s", self->refusal) : 0;
}

static json_t *answer(struct supervisor *self, json_t *message)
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
    if (reload(self))
        return sg_control_failure();
    json_auto_t *now = site(self);

    return json_pack("{s:s+, s:O}", "message", "Reloaded; ", mode_text(self), "warnings",
                     json_object_get(now, "warnings"));
}

static void on_request(struct supervisor *self)
{
    json_auto_t *request = NULL;
    int result = sg_channel_receive(self->child.requests, false, &request, NULL);

    if (result == -EPIPE)
        kill(self->child.pid, SIGKILL); /* it is ending anyway */
    if (result == -EPIPE || result == -EAGAIN)
        return;
    json_auto_t *reply = result ? sg_control_failure() : answer(self, request);

    publish(self); /* a `status` that follows the reply must show its effect */
    if (sg_channel_send(self->child.requests, reply, -1))
        kill(self->child.pid, SIGKILL); /* it would match later replies to the wrong requests */
}

static void on_signal(struct supervisor *self)
{
    struct signalfd_siginfo signal;

    if (read(self->signals, &signal, sizeof(signal)) != sizeof(signal))
        return;
    if (signal.ssi_signo == SIGCHLD)
        self->restarts += sg_child_reap(&self->child);
    else if (signal.ssi_signo == SIGHUP)
        reload(self);
    else
        self->stopping = true;
}

static void follow_network(struct supervisor *self)
{
    self->changes |= sg_network_changes(self->watch);
    if (self->changes & SG_CHANGED_LINKS)
        follow_links(self);
    self->changes &= ~SG_CHANGED_LINKS;
}

/* Reading the routes can be long on a router, so a burst of changes is followed once a tick. */
static void on_tick(struct supervisor *self)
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
    if (!self->child.pid && start_worker(self))
        sg_note("%s", sg_error_message());
    sd_notify(0, "WATCHDOG=1");
}

static void serve(struct supervisor *self)
{
    static void (*const handlers[])(struct supervisor *) = {on_signal, on_tick, follow_network,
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
        publish(self);
    }
}

static int open_metrics(struct supervisor *self)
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

static int open_sockets(struct supervisor *self)
{
    const struct sg_settings *settings = &self->config->settings;
    struct sg_worker_start *start = &self->start;
    gid_t group;

    self->run_folder = sg_run_folder(self->options->run_folder);
    return sg_account_find(settings->user, &start->account)
               ?: sg_group_find(settings->group, &group)
               ?: keep(&start->run_folder, sg_claim_run_folder(self->run_folder))
               ?: keep(&start->control_listener, sg_server_listen(start->run_folder, group))
               ?: open_metrics(self);
}

/* The worker inherits the mask, so a signal to the whole group is the supervisor's to act on. */
static int open_signals_and_timer(struct supervisor *self)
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
static int start(struct supervisor *self)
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
               ?: start_worker(self)
               ?: apply(self)
               ?: sg_links_attach(&self->links);
}

static void finish(struct supervisor *self)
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
    struct supervisor self = {
        .options = options,
        .setup = -1,
        .signals = -1,
        .timer = -1,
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
    publish(&self);
    sg_note("ready: %s", mode_text(&self));
    sd_notifyf(0, "READY=1\nSTATUS=%s", mode_text(&self));
    serve(&self);
    sd_notify(0, "STOPPING=1");
    result = sg_links_detach(&self.links, true);
    finish(&self);
    if (!result)
        sg_note("detached and stopped");
    return result;
}
