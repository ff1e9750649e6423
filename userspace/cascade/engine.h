/* A whole gateway in this process: the data path and the policy, on packets from a capture. */
#pragma once

#include "cascade/policy.h"
#include "datapath/local.h"

struct sg_engine_options {
    struct sg_live_model *model;               /* borrowed */
    const struct sg_policy_settings *settings; /* NULL: the defaults */
    const struct sg_sizes *sizes;              /* NULL: the defaults */
    /* The protected side; borrowed. With none, whoever starts a flow is judged. */
    const struct sg_prefix *home;
    size_t home_count;
    uint64_t seed; /* of the hashes */
    bool busy;     /* many flows are expected: start more slowly, and run faster */
    sg_alert_handler *handler;
    void *context;
};

enum sg_way {
    SG_WAY_IN,
    SG_WAY_OUT,
    SG_WAY_PAST,   /* between two hosts of the protected side: a gateway would not see it */
    SG_WAY_UNSENT, /* it answers a dropped packet, so it would not have been sent */
};

struct sg_outcome {
    enum sg_way way;
    enum sg_reason reason; /* SG_PASS_CLEAN unless it came in */
};

struct sg_engine;

/* It blocks, as `run --block` does. Never NULL. */
struct sg_engine *sg_engine_new(const struct sg_engine_options *options);
void sg_engine_free(struct sg_engine *engine);
SG_DEFINE_AUTO(sg_engine)

/* For sg_local_list() and sg_local_tables(); the counters are tables->cpus->stats. */
struct sg_local *sg_engine_local(struct sg_engine *engine);
struct sg_policy *sg_engine_policy(struct sg_engine *engine);

/* Starts to load what handling this packet will need, so call it some packets ahead. Optional. */
void sg_engine_prefetch(const struct sg_engine *engine, const struct sg_packet *packet);

/* Handles a packet from sg_local_parse(). Its alerts are raised before this returns. */
struct sg_outcome sg_engine_handle(struct sg_engine *engine, const struct sg_packet *packet,
                                   uint64_t time_ns);
