#include "fleet/uplink.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/error.h"
#include "fleet/nats.h"
#include "fleet/session.h"

/* Pauses after a failure double between these, and are drawn at random so that gateways spread. */
#define FIRST_PAUSE_MS 200
#define LONGEST_PAUSE_MS 8000
/* The longest while the server answers, but its cluster cannot store anything. */
#define ELECTION_PAUSE_MS 1000
/* Longer than an election. A server that fails for this long may be cut off from the others. */
#define HOPELESS_MS 30000
/* Each so many failures in a row lengthen the waits, lest retries keep a slow cluster down. */
#define FAILURES_A_STEP 3
#define PATIENCE_MAX 4
/* What seems missing is most often still on its way, and reading costs the cluster a consumer. */
#define FEED_LAG_MS 100

/* How far a store has been read. */
struct cursor {
    int64_t created_ns;
    uint64_t read;                /* nothing up to this sequence is missing */
    uint64_t run_first, run_last; /* the feed's latest unbroken run */
};

struct thread {
    struct sg_fleet_settings settings;
    json_t *secrets;
    int messages, alerts, bell;
    bool stopping, online;

    struct sg_session *session;
    unsigned server, pause_ms, failures;
    int64_t next_look_ms, worked_ms;
    uint64_t alert_id;

    pthread_mutex_t lock; /* of the cursors, which the feed's thread moves too */
    struct cursor cursors[SG_STORES_FED];
};

static int64_t steady_ms(void)
{
    return (int64_t)(sg_clock_ns(CLOCK_MONOTONIC) / 1000000);
}

static unsigned patience(const struct thread *self)
{
    return MIN(1 + self->failures / FAILURES_A_STEP, PATIENCE_MAX);
}

/* Waits for room, which paces the reading to the owner. */
static void tell(struct thread *self, const struct sg_uplink_message *message)
{
    send(self->messages, message, sizeof(*message), MSG_NOSIGNAL);
}

static void tell_text(struct thread *self, enum sg_uplink_type type, const char *text)
{
    struct sg_uplink_message message = {.type = type};

    sg_fleet_copy_text(message.text, sizeof(message.text), text);
    tell(self, &message);
}

/* A deletion carries no date and no origin, so it lifts nothing. */
static void pass_on(struct thread *self, const struct sg_stored *stored)
{
    bool health = stored->store == SG_STORE_GATEWAYS;
    struct sg_uplink_message message = {.type = health ? SG_UPLINK_HEALTH : SG_UPLINK_RECORD};

    if (!stored->size)
        return;
    if (health ? sg_fleet_decode_health(stored->key, stored->value, stored->size, &message.health)
               : sg_fleet_decode(stored->key, stored->value, stored->size, &message.record)) {
        tell_text(self, SG_UPLINK_MALFORMED, sg_error_message());
        return;
    }
    if (health)
        message.health.stored_ms = stored->stored_ms;
    tell(self, &message);
}

static void join_run(struct cursor *cursor)
{
    if (cursor->run_first <= cursor->read + 1 && cursor->run_last > cursor->read)
        cursor->read = cursor->run_last;
}

/* Records need no order, so one that follows a gap is passed on at once. */
static void on_feed(void *context, const struct sg_stored *stored)
{
    struct thread *self = context;
    bool attention = !stored;

    if (stored) {
        struct cursor *cursor = &self->cursors[stored->store];

        pass_on(self, stored);
        pthread_mutex_lock(&self->lock);
        if (stored->sequence != cursor->run_last + 1) {
            cursor->run_first = stored->sequence;
            attention = stored->sequence != cursor->read + 1;
        }
        cursor->run_last = stored->sequence;
        join_run(cursor);
        pthread_mutex_unlock(&self->lock);
    }
    if (attention)
        eventfd_write(self->bell, 1);
}

static uint64_t advance(struct thread *self, enum sg_store store, uint64_t sequence)
{
    struct cursor *cursor = &self->cursors[store];

    pthread_mutex_lock(&self->lock);
    if (sequence > cursor->read)
        cursor->read = sequence;
    join_run(cursor);
    sequence = cursor->read;
    pthread_mutex_unlock(&self->lock);
    return sequence;
}

static void on_read(void *context, const struct sg_stored *stored)
{
    pass_on(context, stored);
    if (stored->store < SG_STORES_FED)
        advance(context, stored->store, stored->sequence);
}

static void start_afresh(struct thread *self)
{
    pthread_mutex_lock(&self->lock);
    for (enum sg_store store = 0; store < SG_STORES_FED; store++)
        self->cursors[store] = (struct cursor){.created_ns = self->cursors[store].created_ns};
    pthread_mutex_unlock(&self->lock);
    self->online = false;
    self->next_look_ms = 0;
    tell_text(self, SG_UPLINK_AFRESH, "");
}

/* A bucket that is new, or shorter than it was, has lost what we read and what we published. */
static int look(struct thread *self, struct sg_store_state states[SG_STORE_COUNT])
{
    enum sg_store count = self->online                    ? SG_STORES_FED
                          : self->settings.publish_alerts ? SG_STORE_COUNT
                                                          : SG_STORE_ALERTS;

    for (enum sg_store store = 0; store < count; store++) {
        uint64_t read = store < SG_STORES_FED ? advance(self, store, 0) : 0;
        int result = sg_session_look(self->session, store, &states[store]);

        if (result)
            return result;
        if (store < SG_STORES_FED && (states[store].created_ns != self->cursors[store].created_ns ||
                                      states[store].last_sequence < read)) {
            self->cursors[store].created_ns = states[store].created_ns;
            start_afresh(self);
        }
    }
    return 0;
}

static int catch_up(struct thread *self)
{
    struct sg_store_state states[SG_STORE_COUNT];

    sg_session_set_patience(self->session, patience(self));
    int result = look(self, states);

    for (enum sg_store store = 0; store < SG_STORES_FED && !result; store++) {
        if (self->online && states[store].last_sequence > advance(self, store, 0))
            poll(NULL, 0, FEED_LAG_MS);
        uint64_t read = advance(self, store, 0);

        if (states[store].count && states[store].last_sequence > read)
            result = sg_session_read(self->session, store, read, on_read, self);
        if (!result)
            advance(self, store, states[store].last_sequence);
    }
    if (result)
        return result;
    if (!self->online)
        tell_text(self, SG_UPLINK_ONLINE, self->settings.servers[self->server].host);
    self->failures /= 2;
    self->online = true;
    self->worked_ms = steady_ms();
    self->next_look_ms =
        self->worked_ms + SG_FLEET_BEAT_SECONDS * 1000LL - arc4random_uniform(2000);
    return 0;
}

static int publish(struct thread *self, struct sg_uplink_message *message)
{
    const struct sg_fleet_record *record = &message->record;
    SG_AUTO(free) char *value = sg_fleet_encode(record);
    enum sg_store store = sg_fleet_is_automatic(record->kind) ? SG_STORE_BLOCKS : SG_STORE_LISTS;
    char key[SG_FLEET_KEY_SIZE];
    int result = self->online
                     ? sg_session_put(self->session, store, sg_fleet_key(record, key), value, NULL)
                     : 0;

    message->type = self->online && !result ? SG_UPLINK_STORED : SG_UPLINK_UNSENT;
    tell(self, message);
    return result;
}

static int publish_health(struct thread *self, struct sg_fleet_health *health)
{
    health->sent_ms = sg_fleet_now();
    SG_AUTO(free) char *value = sg_fleet_encode_health(health);

    return sg_session_put(self->session, SG_STORE_GATEWAYS, self->settings.name, value, NULL);
}

static int publish_alert(struct thread *self)
{
    char line[SG_FLEET_ALERT_MAX + 1] = "";

    if (recv(self->alerts, line, SG_FLEET_ALERT_MAX, MSG_PEEK | MSG_DONTWAIT) <= 0)
        return 0;
    SG_AUTO(free) char *id = sg_format("%llx", (unsigned long long)self->alert_id);
    int result = sg_session_put(self->session, SG_STORE_ALERTS, self->settings.name, line, id);

    if (result)
        return result;
    self->alert_id++;
    recv(self->alerts, line, 1, 0);
    tell_text(self, SG_UPLINK_ALERT_STORED, "");
    return 0;
}

static void read_roster(struct thread *self)
{
    int result = self->online ? sg_session_read(self->session, SG_STORE_GATEWAYS, 0, on_read, self)
                              : sg_fail(ENOTCONN, "not connected");

    tell_text(self, SG_UPLINK_ROSTER, result ? sg_error_message() : "");
}

static int obey(struct thread *self)
{
    struct sg_uplink_message message;

    if (recv(self->messages, &message, sizeof(message), 0) != sizeof(message))
        self->stopping = true;
    else if (message.type == SG_UPLINK_RECORD)
        return publish(self, &message);
    else if (message.type == SG_UPLINK_HEALTH && self->online)
        return publish_health(self, &message.health);
    else if (message.type == SG_UPLINK_ROSTER)
        read_roster(self);
    else if (message.type == SG_UPLINK_AFRESH)
        start_afresh(self);
    return 0;
}

static int connect_next(struct thread *self)
{
    const struct sg_fleet_settings *settings = &self->settings;

    self->server = (self->server + 1) % settings->server_count;
    self->worked_ms = steady_ms();
    int result = sg_session_open(settings, self->secrets, &settings->servers[self->server],
                                 patience(self), &self->session)
                     ?: sg_session_listen(self->session, on_feed, self);

    if (result) {
        sg_session_cleanup(&self->session);
        self->session = NULL;
    }
    return result;
}

/* Alerts go only when no record waits. */
static int wait_and_work(struct thread *self)
{
    struct pollfd waits[] = {{self->messages, POLLIN, 0},
                             {self->online ? self->bell : -1, POLLIN, 0},
                             {self->online ? self->alerts : -1, POLLIN, 0}};
    int64_t left_ms = self->next_look_ms - steady_ms();

    poll(waits, SG_COUNT(waits), left_ms > 0 ? (int)left_ms : 0);
    if (waits[1].revents)
        self->next_look_ms = 0;
    if (waits[0].revents)
        return obey(self);
    if (self->next_look_ms > steady_ms())
        return waits[2].revents ? publish_alert(self) : 0;
    eventfd_t rings;

    eventfd_read(self->bell, &rings);
    return (self->session ? 0 : connect_next(self)) ?: catch_up(self);
}

static void recover(struct thread *self, int result)
{
    int64_t now_ms = steady_ms();

    sg_error_prefix("%s", self->settings.servers[self->server].host);
    tell_text(self, result == -EACCES ? SG_UPLINK_DENIED : SG_UPLINK_OFFLINE, sg_error_message());
    if (self->session &&
        (sg_session_is_broken(self->session) || now_ms - self->worked_ms > HOPELESS_MS)) {
        sg_session_free(self->session);
        self->session = NULL;
    }
    unsigned longest_ms = self->session ? ELECTION_PAUSE_MS : LONGEST_PAUSE_MS;

    self->failures = MIN(self->failures + 1, FAILURES_A_STEP * PATIENCE_MAX);
    self->pause_ms = self->online || !self->pause_ms ? FIRST_PAUSE_MS : 2 * self->pause_ms;
    self->pause_ms = MIN(self->pause_ms, longest_ms);
    self->online = false;
    self->next_look_ms = now_ms + self->pause_ms / 2 + arc4random_uniform(self->pause_ms / 2);
}

static void thread_free(struct thread *self)
{
    sg_session_cleanup(&self->session);
    close_cleanup(&self->messages);
    close_cleanup(&self->alerts);
    close_cleanup(&self->bell);
    json_decref(self->secrets);
    free(self);
}

static void *run(void *context)
{
    struct thread *self = context;

    pthread_setname_np(pthread_self(), "siamgate-fleet");
    while (!self->stopping) {
        int result = wait_and_work(self);

        if (result)
            recover(self, result);
    }
    thread_free(self);
    return NULL;
}

static bool make_pair(int *near, int *far)
{
    int ends[2] = {-1, -1};
    bool made = !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);

    *near = ends[0];
    *far = ends[1];
    return made;
}

int sg_uplink_start(const struct sg_fleet_settings *settings, const json_t *secrets,
                    struct sg_uplink *out)
{
    int result = sg_nats_load();

    if (result)
        return result;
    struct thread *self = sg_alloc(1, sizeof(*self));
    struct sg_uplink uplink = {-1, -1};
    pthread_t thread;

    *self = (struct thread){.settings = *settings,
                            .secrets = json_deep_copy(secrets),
                            .messages = -1,
                            .alerts = -1,
                            .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                            .server = arc4random_uniform(settings->server_count),
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    arc4random_buf(&self->alert_id, sizeof(self->alert_id));
    if (self->bell < 0 || !make_pair(&uplink.messages, &self->messages) ||
        !make_pair(&uplink.alerts, &self->alerts) ||
        (errno = pthread_create(&thread, NULL, run, self))) {
        result = sg_fail(errno, "cannot start the fleet's thread: %m; raise the process's limits");
        sg_uplink_stop(&uplink);
        thread_free(self);
        return result;
    }
    pthread_detach(thread);
    *out = uplink;
    return 0;
}

/* The thread must see the end even while its owner's poll holds the socket open. */
void sg_uplink_stop(struct sg_uplink *uplink)
{
    shutdown(uplink->messages, SHUT_RDWR);
    close_cleanup(&uplink->messages);
    close_cleanup(&uplink->alerts);
    *uplink = (struct sg_uplink){-1, -1};
}

bool sg_uplink_send(const struct sg_uplink *uplink, const struct sg_uplink_message *message)
{
    return send(uplink->messages, message, sizeof(*message), MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

bool sg_uplink_send_alert(const struct sg_uplink *uplink, const char *line, size_t size)
{
    return size <= SG_FLEET_ALERT_MAX &&
           send(uplink->alerts, line, size, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

bool sg_uplink_receive(const struct sg_uplink *uplink, struct sg_uplink_message *out)
{
    return recv(uplink->messages, out, sizeof(*out), MSG_DONTWAIT) == sizeof(*out);
}
