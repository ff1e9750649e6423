/* Turns events into alerts, blocks and declared floods. The daemon and replay share it. */
#pragma once

#include "cascade/cascade.h"
#include "cascade/incidents.h"
#include "datapath/tables.h"

enum sg_action {
    SG_ACTION_ALERT,
    SG_ACTION_DROP, /* drop the flow, or shed the flood */
    SG_ACTION_BLOCK,
};

struct sg_class_policy {
    char class[SG_CLASS_NAME_SIZE];
    unsigned action;  /* enum sg_action */
    uint32_t seconds; /* of a first block */
};

/* It holds no pointer. */
struct sg_policy_settings {
    struct sg_class_policy all; /* for each class that is not among these: */
    struct sg_class_policy classes[SG_MAX_CLASSES];
    unsigned class_count;
    uint32_t longest_seconds; /* of a repeat offender's block */
    unsigned paper_cascade;   /* 1: the nets check everything that the trees call normal */
    unsigned block_inside; /* 1: inside hosts are blocked too; for whoever fills control->links */
    unsigned last_stage;   /* enum sg_stage; less than SG_STAGE_DNN only to measure the stages */
};

/* Block for 10 minutes, and repeat offenders for up to 24 hours. */
extern const struct sg_policy_settings sg_default_policy;

struct sg_policy;

/*
 * Installs the model's trees in the tables. It borrows the tables and the model; the caller sets
 * control->blocking, paused and links. Never NULL.
 */
struct sg_policy *sg_policy_new(struct sg_tables *tables, struct sg_live_model *model,
                                const struct sg_policy_settings *settings,
                                sg_alert_handler *handler, void *context);
void sg_policy_free(struct sg_policy *policy);
SG_DEFINE_AUTO(sg_policy)

/* Changes model and settings. Blocks stay, and so does the evidence if the classes are the same. */
void sg_policy_update(struct sg_policy *policy, struct sg_live_model *model,
                      const struct sg_policy_settings *settings);

/*
 * For evaluation: called for each event, with its incident (or NULL) after the evidence is added.
 */
typedef void sg_policy_observer(void *context, const struct sg_event *event,
                                const struct sg_verdict *verdict,
                                const struct sg_incident *incident);
void sg_policy_observe(struct sg_policy *policy, sg_policy_observer *observer);

/* Judges any number of events and acts on them. */
void sg_policy_handle(struct sg_policy *policy, const struct sg_event *events, size_t count);

/* Housekeeping. Call about once a second; it does nothing while there are no blocks. */
void sg_policy_tick(struct sg_policy *policy, uint64_t now_ns);

/* After a change of settings or lists: ends the blocks that they rule out, or makes them rate
 * limits. */
void sg_policy_review(struct sg_policy *policy, uint64_t now_ns);

/* Places another gateway's block, under the rules for our own. `since_ns` is now. */
void sg_policy_adopt(struct sg_policy *policy, struct sg_block block);

/* `unblock`: sg_tables_pardon(), and the evidence and offences too. Returns the blocks lifted. */
size_t sg_policy_forget(struct sg_policy *policy, const struct sg_prefix *prefix, uint64_t now_ns);

struct sg_suspect {
    struct sg_prefix source;
    const char *class, *why; /* valid until the next event; `why` is "" before the first alert */
    float evidence;
    float score; /* the evidence as a share of what a block takes; 1 once it is blocked */
    uint32_t events;
    bool verified;
};

/* The sources with the highest scores that overlap `within` (NULL: all). Returns how many. */
size_t sg_policy_suspects(const struct sg_policy *policy, const struct sg_prefix *within,
                          uint64_t now_ns, struct sg_suspect *suspects, size_t room);

/* The subjects whose evidence gave way to others' in the full table. */
uint64_t sg_policy_evicted(const struct sg_policy *policy);

/* Why the block was placed; "" if this process no longer knows. */
const char *sg_policy_why(const struct sg_policy *policy, const struct sg_block *block);
