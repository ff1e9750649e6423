#include "fleet/session.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <string.h>

#include "base/error.h"
#include "fleet/nats.h"
#include "fleet/record.h"

#define CONNECT_MS 3000
#define REQUEST_MS 1500
/* Stands in for a round trip on a connection that is dead. */
#define SETTLE_MS 100
/* A silent server is given up after three of these. */
#define PING_MS 4000
/* Messages that wait for us in libnats. What it drops beyond them is read from the store. */
#define PENDING_MAX 4096
/* Reading is paced by the server, in windows of up to this many messages. */
#define PENDING_READ_MAX 65536
#define DAY_NS (86400 * (int64_t)SG_NS_PER_SECOND)
#define MEBIBYTE (1LL << 20)

static const struct {
    const char *name;
    int64_t bytes, age_ns;
} stores[SG_STORE_COUNT] = {
    [SG_STORE_LISTS] = {"lists", 64 * MEBIBYTE, 0},
    [SG_STORE_BLOCKS] = {"blocks", 128 * MEBIBYTE, 0 /* max_block_time */},
    [SG_STORE_GATEWAYS] = {"gateways", 16 * MEBIBYTE, 7 * DAY_NS},
    [SG_STORE_ALERTS] = {"alerts", 256 * MEBIBYTE, 7 * DAY_NS},
};

struct sg_session {
    const struct sg_fleet_settings *settings;
    natsConnection *connection;
    jsCtx *jetstream;
    jsOptions waits;
    struct names {
        char *bucket, *stream;
        char *subject, *feed; /* each ends with a dot, which the key follows */
    } names[SG_STORE_COUNT];

    natsSubscription *feed;
    sg_stored_handler *listener;
    void *context;
    sem_t silent; /* posted after the listener's last call */
};

/* libnats writes "(file.c:line): text". A refused subject shows only as the connection's error. */
static int failure(const struct sg_session *session, natsStatus status, const char *doing)
{
    natsStatus recorded;
    const char *text = sg_nats.nats_GetLastError(&recorded), *refusal;

    if (text && *text == '(' && strstr(text, "): "))
        text = strstr(text, "): ") + strlen("): ");
    if (!text || !*text || recorded != status)
        text = sg_nats.natsStatus_GetText(status);
    if (status == NATS_TIMEOUT && session->connection &&
        sg_nats.natsConnection_GetLastError(session->connection, &refusal) == NATS_NOT_PERMITTED)
        text = refusal;
    return sg_fail(status == NATS_CONNECTION_AUTH_FAILED ? EACCES : ECOMM, "cannot %s: %s", doing,
                   text);
}

/* Without a handler libnats prints. Each of its errors also shows as a gap or a failed request. */
static void ignore_error(natsConnection *connection, natsSubscription *subscription,
                         natsStatus status, void *context)
{
    (void)connection, (void)subscription, (void)status, (void)context;
}

static const char *secret(const json_t *secrets, const char *name)
{
    return json_string_value(json_object_get(secrets, name));
}

static natsStatus set_tls(natsOptions *options, const json_t *secrets, const char *host)
{
    natsStatus status =
        sg_nats.natsOptions_SetSecure(options, true)
            ?: sg_nats.natsOptions_SetCATrustedCertificates(options, secret(secrets, "ca"))
            ?: sg_nats.natsOptions_SetExpectedHostname(options, host);

    if (status || !secret(secrets, "cert"))
        return status;
    return sg_nats.natsOptions_SetCertificatesChain(options, secret(secrets, "cert"),
                                                    secret(secrets, "key"));
}

static natsStatus set_options(natsOptions *options, const struct sg_fleet_settings *settings,
                              const json_t *secrets, const struct sg_fleet_server *server)
{
    SG_AUTO(free)
    char *url = sg_format(strchr(server->host, ':') ? "nats://[%s]:%u" : "nats://%s:%u",
                          server->host, server->port);
    SG_AUTO(free) char *inbox = sg_format("_INBOX.%s", settings->name);
    const char *password = secret(secrets, "password");

    return sg_nats.natsOptions_SetURL(options, url)
               ?: sg_nats.natsOptions_SetName(options, settings->name)
               ?: sg_nats.natsOptions_SetCustomInboxPrefix(options, inbox)
               ?: sg_nats.natsOptions_SetWriteDeadline(options, REQUEST_MS)
               ?: sg_nats.natsOptions_SetPingInterval(options, PING_MS)
               ?: sg_nats.natsOptions_SetMaxPingsOut(options, 2)
               ?: sg_nats.natsOptions_SetAllowReconnect(options, false)
               ?: sg_nats.natsOptions_SetIgnoreDiscoveredServers(options, true)
               ?: sg_nats.natsOptions_SetFailRequestsOnDisconnect(options, true)
               ?: sg_nats.natsOptions_SetMaxPendingMsgs(options, PENDING_MAX)
               ?: sg_nats.natsOptions_SetSendAsap(options, true)
               ?: sg_nats.natsOptions_SetErrorHandler(options, ignore_error, NULL)
               ?: (password ? sg_nats.natsOptions_SetUserInfo(options, settings->user, password)
                            : NATS_OK)
               ?: (server->tls ? set_tls(options, secrets, server->host) : NATS_OK);
}

static struct names name_store(const char *fleet, enum sg_store store)
{
    char *bucket = sg_format("%s-%s", fleet, stores[store].name);
    bool keyed = store != SG_STORE_ALERTS;

    return (struct names){bucket, sg_format("%s%s", keyed ? "KV_" : "", bucket),
                          keyed ? sg_format("$KV.%s.", bucket) : sg_format("%s.alerts.", fleet),
                          sg_format("%s.feed.%s.", fleet, stores[store].name)};
}

int sg_session_open(const struct sg_fleet_settings *settings, const json_t *secrets,
                    const struct sg_fleet_server *server, unsigned patience,
                    struct sg_session **out)
{
    SG_AUTO(sg_session) struct sg_session *session = sg_alloc(1, sizeof(*session));
    natsOptions *options = NULL;

    session->settings = settings;
    sem_init(&session->silent, 0, 0);
    for (enum sg_store store = 0; store < SG_STORE_COUNT; store++)
        session->names[store] = name_store(settings->bucket, store);
    sg_nats.jsOptions_Init(&session->waits);
    sg_session_set_patience(session, patience);
    natsStatus status =
        sg_nats.natsOptions_Create(&options)
            ?: set_options(options, settings, secrets, server)
            ?: sg_nats.natsOptions_SetTimeout(options, (int64_t)patience * CONNECT_MS) ?: sg_nats.natsConnection_Connect(&session->connection, options)
            ?: sg_nats.natsConnection_JetStream(&session->jetstream, session->connection,
                                                &session->waits);
    int result = status ? failure(session, status, "connect") : 0;

    sg_nats.natsOptions_Destroy(options);
    if (!result)
        *out = SG_TAKE(session);
    return result;
}

/*
 * libnats 3.4 may use a subscription after freeing it, if a message for it is just arriving
 * (github.com/nats-io/nats.c/issues/637). After a round trip, its reading thread is past all such.
 */
static void unsubscribe(struct sg_session *session, natsSubscription *subscription)
{
    sg_nats.natsSubscription_Unsubscribe(subscription);
    if (sg_nats.natsConnection_FlushTimeout(session->connection, REQUEST_MS))
        poll(NULL, 0, SETTLE_MS);
    sg_nats.natsSubscription_Destroy(subscription);
}

void sg_session_free(struct sg_session *session)
{
    if (session->feed)
        unsubscribe(session, session->feed);
    sg_nats.jsCtx_Destroy(session->jetstream);
    sg_nats.natsConnection_Destroy(session->connection);
    while (session->feed && sem_wait(&session->silent))
        ;
    sem_destroy(&session->silent);
    for (struct names *names = session->names; names < session->names + SG_STORE_COUNT; names++) {
        free(names->bucket);
        free(names->stream);
        free(names->subject);
        free(names->feed);
    }
    free(session);
}

void sg_session_set_patience(struct sg_session *session, unsigned patience)
{
    session->waits.Wait = (int64_t)patience * REQUEST_MS;
}

bool sg_session_is_broken(const struct sg_session *session)
{
    return sg_nats.natsConnection_IsClosed(session->connection);
}

/* Its key is NULL unless the subject has that prefix. */
static struct sg_stored unwrap(natsMsg *message, enum sg_store store, const char *prefix)
{
    const char *subject = sg_nats.natsMsg_GetSubject(message);

    return (struct sg_stored){
        .store = store,
        .key = strncmp(subject, prefix, strlen(prefix)) ? NULL : subject + strlen(prefix),
        .value = sg_nats.natsMsg_GetData(message),
        .size = (size_t)sg_nats.natsMsg_GetDataLength(message)};
}

static void on_feed(natsConnection *connection, natsSubscription *subscription, natsMsg *message,
                    void *context)
{
    struct sg_session *session = context;
    const char *sequence;

    (void)connection, (void)subscription;
    for (enum sg_store store = 0; store < SG_STORES_FED; store++) {
        struct sg_stored stored = unwrap(message, store, session->names[store].feed);

        if (!stored.key || sg_nats.natsMsgHeader_Get(message, "Nats-Sequence", &sequence))
            continue;
        stored.sequence = strtoull(sequence, NULL, 10);
        session->listener(session->context, &stored);
    }
    sg_nats.natsMsg_Destroy(message);
}

static void on_feed_end(void *context)
{
    struct sg_session *session = context;

    session->listener(session->context, NULL);
    sem_post(&session->silent);
}

int sg_session_listen(struct sg_session *session, sg_stored_handler *handler, void *context)
{
    SG_AUTO(free) char *subject = sg_format("%s.feed.>", session->settings->bucket);

    session->listener = handler;
    session->context = context;
    natsStatus status =
        sg_nats.natsConnection_Subscribe(&session->feed, session->connection, subject, on_feed,
                                         session)
            ?: sg_nats.natsSubscription_SetOnCompleteCB(session->feed, on_feed_end, session);

    if (!status)
        return 0;
    sem_post(&session->silent);
    return failure(session, status, "subscribe");
}

static natsStatus make_store(struct sg_session *session, enum sg_store store)
{
    const struct sg_fleet_settings *settings = session->settings;
    const struct names *names = &session->names[store];
    SG_AUTO(free) char *subjects = sg_format("%s>", names->subject);
    SG_AUTO(free) char *feed = sg_format("%s>", names->feed);
    jsStreamConfig stream;

    if (store == SG_STORE_ALERTS) {
        sg_nats.jsStreamConfig_Init(&stream);
        stream.Name = names->stream;
        stream.Subjects = (const char **)&subjects;
        stream.SubjectsLen = 1;
        stream.MaxBytes = stores[store].bytes;
        stream.MaxAge = stores[store].age_ns;
        stream.Replicas = settings->replicas;
        return sg_nats.js_AddStream(NULL, session->jetstream, &stream, NULL, NULL);
    }
    jsRePublish repeat = {.Source = subjects, .Destination = feed};
    kvConfig config = {
        .Bucket = names->bucket,
        .MaxValueSize = SG_FLEET_VALUE_MAX,
        .MaxBytes = stores[store].bytes,
        .TTL = store == SG_STORE_BLOCKS ? settings->limits.block_seconds * (int64_t)SG_NS_PER_SECOND
                                        : stores[store].age_ns,
        .Replicas = (int)settings->replicas,
        .RePublish = store < SG_STORES_FED ? &repeat : NULL,
    };
    kvStore *bucket = NULL;
    natsStatus status = sg_nats.js_CreateKeyValue(&bucket, session->jetstream, &config);

    sg_nats.kvStore_Destroy(bucket);
    return status;
}

int sg_session_look(struct sg_session *session, enum sg_store store, struct sg_store_state *out)
{
    const char *stream = session->names[store].stream;
    jsStreamInfo *info = NULL;
    natsStatus status =
        sg_nats.js_GetStreamInfo(&info, session->jetstream, stream, &session->waits, NULL);

    if (status == NATS_NOT_FOUND)
        status = make_store(session, store)
                     ?: sg_nats.js_GetStreamInfo(&info, session->jetstream, stream, NULL, NULL);
    if (status)
        return failure(session, status, "open the fleet's streams");
    /* During an election any replica answers, also one that is behind. */
    bool led = !info->Cluster || (info->Cluster->Leader && *info->Cluster->Leader);

    if (led)
        *out = (struct sg_store_state){info->Created, info->State.Msgs, info->State.LastSeq};
    sg_nats.jsStreamInfo_Destroy(info);
    return led ? 0 : sg_fail(ECOMM, "the cluster has no leader for %s", stream);
}

/* The values that we waited for may have expired since we looked. */
static bool has_read_all(natsSubscription *reader, uint64_t read)
{
    jsConsumerInfo *info = NULL;
    bool all = !sg_nats.natsSubscription_GetConsumerInfo(&info, reader, NULL, NULL) &&
               !info->NumPending && info->Delivered.Consumer == read;

    sg_nats.jsConsumerInfo_Destroy(info);
    return all;
}

static natsStatus read_to_end(struct sg_session *session, natsSubscription *reader,
                              enum sg_store store, sg_stored_handler *handler, void *context)
{
    natsStatus status = NATS_OK;

    for (uint64_t read = 0, pending = 1; pending && !status; read++) {
        natsMsg *message = NULL;
        jsMsgMetaData *meta = NULL;

        status = sg_nats.natsSubscription_NextMsg(&message, reader, session->waits.Wait)
                     ?: sg_nats.natsMsg_GetMetaData(&meta, message);
        if (status == NATS_TIMEOUT && has_read_all(reader, read))
            return NATS_OK;
        if (!status) {
            struct sg_stored stored = unwrap(message, store, session->names[store].subject);

            stored.sequence = meta->Sequence.Stream;
            stored.stored_ms = meta->Timestamp / 1000000;
            pending = meta->NumPending;
            if (stored.key)
                handler(context, &stored);
        }
        sg_nats.jsMsgMetaData_Destroy(meta);
        sg_nats.natsMsg_Destroy(message);
    }
    return status;
}

int sg_session_read(struct sg_session *session, enum sg_store store, uint64_t after,
                    sg_stored_handler *handler, void *context)
{
    SG_AUTO(free) char *subjects = sg_format("%s>", session->names[store].subject);
    natsSubscription *reader = NULL;
    jsSubOptions options;

    sg_nats.jsSubOptions_Init(&options);
    options.Stream = session->names[store].stream;
    options.Ordered = true;
    options.Config.DeliverPolicy = js_DeliverByStartSequence;
    options.Config.OptStartSeq = after + 1;
    natsStatus status =
        sg_nats.js_SubscribeSync(&reader, session->jetstream, subjects, &session->waits, &options, NULL)
            ?: sg_nats.natsSubscription_SetPendingLimits(reader, PENDING_READ_MAX,
                                                         PENDING_READ_MAX * SG_FLEET_VALUE_MAX)
            ?: read_to_end(session, reader, store, handler, context);
    int result = status ? failure(session, status, "read a bucket") : 0;

    if (reader)
        unsubscribe(session, reader);
    return result;
}

int sg_session_put(struct sg_session *session, enum sg_store store, const char *key,
                   const char *value, const char *id)
{
    SG_AUTO(free) char *subject = sg_format("%s%s", session->names[store].subject, key);
    natsStatus status =
        sg_nats.js_Publish(NULL, session->jetstream, subject, value, (int)strlen(value),
                           &(jsPubOptions){.MaxWait = session->waits.Wait, .MsgId = id}, NULL);

    return status ? failure(session, status, "publish") : 0;
}
