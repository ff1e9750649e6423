#include <string.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/error.h"
#include "daemon/log.h"
#include "daemon/setup.h"
#include "daemon/supervisor_parts.h"

json_t *sg_supervisor_site(const struct sg_supervisor *self)
{
    json_t *warnings = json_array();

    if (self->refusal)
        json_array_append_new(warnings, sg_control_text(self->refusal));
    if (self->log_missing)
        json_array_append_new(
            warnings,
            json_string("the log cannot be opened, which is tried each second; check its folder"));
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

void sg_supervisor_publish(struct sg_supervisor *self)
{
    json_auto_t *now = sg_supervisor_site(self);

    if (json_equal(now, self->published) ||
        sg_child_tell(&self->child, "site", json_incref(now), -1))
        return;
    json_decref(self->published);
    self->published = json_incref(now);
}

static void hand_over_log(struct sg_supervisor *self, const struct sg_settings *settings, int fd)
{
    self->log_missing = fd < 0 || sg_child_tell(&self->child, "log",
                                                json_boolean(!strcmp(settings->eve, "syslog")), fd);
}

void sg_supervisor_reopen_log(struct sg_supervisor *self)
{
    SG_AUTO(close) int log = sg_log_open(self->config->settings.eve);

    hand_over_log(self, &self->config->settings, log);
}

int sg_supervisor_start_worker(struct sg_supervisor *self)
{
    SG_AUTO(close) int log = sg_log_open(self->config->settings.eve);

    /* Once running, protection matters more than the log. */
    int result = log < 0 && !self->restarts ? log : sg_child_start(&self->child, self->start);

    if (result)
        return result;
    json_decref(self->published);
    self->published = NULL;
    sg_log_mend(log);
    hand_over_log(self, &self->config->settings, log);
    SG_AUTO(free) char *unsent = sg_manual_text(&self->registry.unsent);

    return sg_child_order(&self->child, "configure", NULL, self->setup)
               ?: sg_child_tell(&self->child, "unsent", sg_control_text(unsent), -1);
}

int sg_supervisor_apply(struct sg_supervisor *self)
{
    struct sg_control *control = self->links.kernel->tables.control;
    int result = sg_registry_configure(&self->registry, self->config);

    if (result)
        return result;
    control->blocking = self->config->settings.blocking;
    return sg_links_configure(&self->links, &self->config->settings);
}

void sg_supervisor_follow_links(struct sg_supervisor *self)
{
    sg_links_attach(&self->links);
    sg_links_announce(&self->links);
}

/* Keeps what is fixed at the start as it is, and returns a warning if that undid a change. */
static char *keep_fixed(const struct sg_settings *old, struct sg_settings *new)
{
    char what[128] = "", *end = what;

#define KEEP(field, name)                                                                          \
    if (memcmp(&old->field, &new->field, sizeof(old->field)) != 0)                                 \
        end = stpcpy(stpcpy(end, *what ? ", " : ""), name);                                        \
    memcpy(&new->field, &old->field, sizeof(old->field))
    KEEP(sizes, "[tables]");
    KEEP(metrics, "[metrics]");
    KEEP(xdp_mode, "xdp_mode");
    KEEP(user, "user");
    KEEP(group, "group");
    KEEP(state_folder, "state_dir");
#undef KEEP
    return end > what ? sg_format("the change to %s takes effect only with a restart", what) : NULL;
}

/* Everything that can be refused is tried before anything is changed. */
static int swap_config(struct sg_supervisor *self)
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

const char *sg_supervisor_mode(const struct sg_supervisor *self)
{
    if (self->links.kernel->tables.control->paused)
        return "paused, so nothing is dropped until `siamgate resume`";
    return self->config->settings.blocking ? "blocking attacks"
                                           : "alerting only, nothing is dropped (--block would)";
}

int sg_supervisor_reload(struct sg_supervisor *self)
{
    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%llu", sg_clock_ns(CLOCK_MONOTONIC) / 1000ULL);
    int result = swap_config(self);

    free(self->refusal);
    self->refusal = NULL;
    if (result) {
        self->refusal = sg_format("reload refused, the old settings stay: %s", sg_error_message());
        sg_supervisor_reopen_log(self); /* it may have been rotated all the same */
    } else if ((result = sg_supervisor_apply(self))) {
        self->refusal = sg_format("reloaded only in part: %s", sg_error_message());
    }
    sg_supervisor_follow_links(self);
    ++*(result ? &self->refusals : &self->reloads);
    sg_note("%s%s", self->refusal ?: "reloaded; ", result ? "" : sg_supervisor_mode(self));
    sd_notify(0, "READY=1");
    return result ? sg_fail(-result, "%s", self->refusal) : 0;
}
