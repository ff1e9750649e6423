/* What the worker's files share: worker.c (its life), events.c, answers.c and the reports. */
#pragma once

#include <bpf/libbpf.h>

#include "alerts/eve.h"
#include "cascade/policy.h"
#include "config/config.h"
#include "control/protocol.h"
#include "daemon/latency.h"
#include "daemon/log.h"
#include "daemon/server.h"
#include "daemon/setup.h"
#include "daemon/worker.h"
#include "monitor/metrics_server.h"

/* The nets are near their best speed at this size, and one batch takes about a millisecond. */
#define SG_EVENT_BATCH 256
/* One for each control client, and the fleet's three lists that its command may change. */
#define SG_QUESTIONS_MAX (4 * SG_SERVER_CLIENTS_MAX)

struct sg_worker;

/* Takes the supervisor's reply, or an error reply, and the reference to it. */
typedef void sg_reply_handler(struct sg_worker *worker, void *context, json_t *request,
                              json_t *reply);

struct sg_worker {
    const struct sg_worker_start *start;
    struct sg_tables *tables;
    struct sg_loop *loop;
    struct sg_log *log;
    struct sg_eve *eve;
    struct sg_server *server;
    struct sg_metrics_server *metrics;
    struct sg_fleet *fleet; /* NULL until one is configured */
    bool stopping;
    uint64_t ticks;

    struct sg_settings settings;
    struct sg_live_model *model;
    struct sg_policy *policy; /* NULL until the first "configure" */
    json_t *site;             /* the supervisor's part of the status */

    struct ring_buffer *ring;
    struct sg_event batch[SG_EVENT_BATCH];
    size_t batch_size;
    uint64_t events_handled, flow_records_lost;
    json_t *alerts; /* counts by class */
    struct sg_latency queue_latency, cascade_latency, block_latency;

    struct sg_question {
        sg_reply_handler *handler;
        void *context;
        json_t *request;
    } questions[SG_QUESTIONS_MAX]; /* a queue */
    size_t asked, answered;
};

/* Sends the supervisor a control request. The handler is called exactly once, maybe at once. */
void sg_worker_ask(struct sg_worker *worker, json_t *request, sg_reply_handler *handler,
                   void *context);

/* Changes to the setup's model and policy settings, and keeps the evidence. Or changes nothing. */
int sg_events_configure(struct sg_worker *worker, const struct sg_setup *setup);

/* Maps the kernel's ring buffer, and later starts draining it into the policy. */
int sg_events_open(struct sg_worker *worker);
void sg_events_start(struct sg_worker *worker);

/* Each second: the policy's upkeep, and the log's periodic records. */
void sg_events_tick(struct sg_worker *worker);

/* Logs what is still held back: folded alerts, and the flows that have not ended. */
void sg_events_finish(struct sg_worker *worker);

/* The policy's sg_alert_handler; the context is the worker. */
void sg_events_alert(void *context, const struct sg_alert *alert);

/* The server's sg_server_handler; the context is the worker. */
void sg_answer(void *context, struct sg_client *client, json_t *request);

/* The reply to `status`; the context is the worker. */
json_t *sg_report_status(void *context);

/* The sources with the most evidence against them, of all or of those `within` a prefix. */
json_t *sg_report_suspects(const struct sg_worker *worker, const struct sg_prefix *within);

/* The sentence that says why nothing is dropped, or NULL if drops are in force. */
const char *sg_report_inaction(const struct sg_worker *worker);

/* Adds the automatic blocks, or those that overlap `about`, to the supervisor's reply. */
void sg_report_blocks(struct sg_worker *worker, const struct sg_prefix *about, uint32_t limit,
                      json_t *reply);

/* Completes the supervisor's reply to `explain`. */
void sg_report_address(struct sg_worker *worker, const struct sg_prefix *prefix, uint32_t limit,
                       json_t *reply);
