/* The EVE log: folds repeated alerts in fixed memory, and hands whole lines to a sink. */
#pragma once

#include "alerts/record.h"
#include "base/memory.h"

/*
 * An incident's repeats are summed up after this long, then at doubling intervals up to the last.
 */
#define SG_EVE_FIRST_FOLD_SECONDS 10
#define SG_EVE_LONGEST_FOLD_SECONDS 300
/* A flow is written once no packet has arrived for this long. */
#define SG_EVE_FLOW_IDLE_SECONDS 20
/* Each call of sg_eve_flows() looks at one part of the table, so that no call takes long. */
#define SG_EVE_FLOW_PARTS 16

struct sg_eve;

/* Takes one line, newline included. */
typedef void sg_eve_sink(void *context, const char *line, size_t size);

/* `host` names this sensor in each record; NULL leaves it out. Never NULL. */
struct sg_eve *sg_eve_new(const char *host, sg_eve_sink *sink, void *context);

/* Writes nothing: call sg_eve_flush() first. */
void sg_eve_free(struct sg_eve *eve);
SG_DEFINE_AUTO(sg_eve)

/* Writes an alert marked `first` at once, and counts any other. The counts add up to the calls. */
void sg_eve_alert(struct sg_eve *eve, const struct sg_alert *alert,
                  const struct sg_eve_origin *origin);

/* Writes the counted repeats that are due. Call it about once a second, on the origins' clock. */
void sg_eve_tick(struct sg_eve *eve, uint64_t now_ns);

/* Writes all counted repeats. */
void sg_eve_flush(struct sg_eve *eve);

/* Writes a `stats` record that holds these counters. */
void sg_eve_stats(struct sg_eve *eve, const json_t *counters, uint64_t now_ns);

struct sg_eve_sweep {
    const struct sg_flow *flows; /* the table, which the kernel may be writing to */
    size_t slots;
    uint64_t now_ns;   /* since 1970 */
    uint64_t clock_ns; /* the same moment on the data path's clock */
    size_t limit;      /* of records; about 500 bytes each */
    bool final;        /* the whole table, active flows too; a new table may follow */
};

/*
 * Writes a `flow` record for each flow in the table's next part that has fallen idle since that
 * part's last turn. Call it about once a second. Gives the number left out for the limit.
 */
size_t sg_eve_flows(struct sg_eve *eve, const struct sg_eve_sweep *sweep);
