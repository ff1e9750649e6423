#include "alerts/eve.h"

#include <net/if.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/random.h"

/* Incidents folded at a time. One that loses its place has its count written early. */
#define SETS 512
#define WAYS 4

struct fold {
    uint64_t count; /* of alerts not yet written; `alert` is the last of them */
    uint64_t since_ns, due_ns, interval_ns;
    struct sg_eve_origin origin;
    char interface[IFNAMSIZ];
    struct sg_alert alert;
    struct sg_event event;
};

struct sg_eve {
    char *host;
    sg_eve_sink *sink;
    void *context;
    size_t waiting; /* folds with a count */
    unsigned next_part;
    uint32_t written_until[SG_EVE_FLOW_PARTS]; /* in ticks; 0 before a part's first turn */
    uint64_t next_due_ns, last_tick_ns;
    struct fold folds[SETS * WAYS];
};

struct sg_eve *sg_eve_new(const char *host, sg_eve_sink *sink, void *context)
{
    struct sg_eve *eve = sg_alloc(1, sizeof(*eve));

    eve->host = host ? sg_format("%s", host) : NULL;
    eve->sink = sink;
    eve->context = context;
    return eve;
}

void sg_eve_free(struct sg_eve *eve)
{
    free(eve->host);
    free(eve);
}

static void emit(const struct sg_eve *eve, json_t *record)
{
    SG_AUTO(free) char *line = json_dumps(record, JSON_COMPACT | JSON_REAL_PRECISION(9));

    json_decref(record);
    if (!line)
        return;

    size_t size = strlen(line);

    line[size] = '\n';
    eve->sink(eve->context, line, size + 1);
}

static void write_fold(struct sg_eve *eve, struct fold *fold)
{
    if (!fold->count)
        return;
    emit(eve, sg_record_alert(eve->host, &fold->alert, &fold->origin, fold->count, fold->since_ns));
    fold->count = 0;
    fold->interval_ns = MIN(2 * fold->interval_ns, SG_EVE_LONGEST_FOLD_SECONDS * SG_NS_PER_SECOND);
    eve->waiting--;
}

/* The incident's place. A new one takes that of the incident which has been quiet longest. */
static struct fold *find_fold(struct sg_eve *eve, uint64_t incident)
{
    struct fold *set = &eve->folds[sg_random_below(&(struct sg_random){incident}, SETS) * WAYS];
    struct fold *oldest = set;

    for (struct fold *fold = set; fold < set + WAYS; fold++) {
        if (fold->interval_ns && fold->alert.incident == incident)
            return fold;
        if (fold->origin.time_ns < oldest->origin.time_ns)
            oldest = fold;
    }
    write_fold(eve, oldest);
    oldest->interval_ns = SG_EVE_FIRST_FOLD_SECONDS * SG_NS_PER_SECOND;
    return oldest;
}

void sg_eve_alert(struct sg_eve *eve, const struct sg_alert *alert,
                  const struct sg_eve_origin *origin)
{
    struct fold *fold = find_fold(eve, alert->incident);

    if (!fold->count) {
        fold->since_ns = origin->time_ns;
        fold->due_ns = origin->time_ns + fold->interval_ns;
        eve->next_due_ns = MIN(eve->next_due_ns, fold->due_ns);
        eve->waiting++;
    }
    fold->count++;
    fold->alert = *alert;
    fold->event = *alert->event;
    fold->alert.event = &fold->event;
    fold->origin = *origin;
    if (origin->interface) {
        snprintf(fold->interface, sizeof(fold->interface), "%s", origin->interface);
        fold->origin.interface = fold->interface;
    }
    if (alert->first) {
        write_fold(eve, fold);
        fold->interval_ns = SG_EVE_FIRST_FOLD_SECONDS * SG_NS_PER_SECOND;
    }
}

void sg_eve_flush(struct sg_eve *eve)
{
    for (size_t i = 0; eve->waiting && i < SG_COUNT(eve->folds); i++)
        write_fold(eve, &eve->folds[i]);
}

void sg_eve_tick(struct sg_eve *eve, uint64_t now_ns)
{
    /* A clock that was set back would hold the counts for as long. */
    if (now_ns + SG_EVE_FIRST_FOLD_SECONDS * SG_NS_PER_SECOND < eve->last_tick_ns)
        sg_eve_flush(eve);
    eve->last_tick_ns = now_ns;
    if (!eve->waiting || now_ns < eve->next_due_ns)
        return;
    eve->next_due_ns = UINT64_MAX;
    for (struct fold *fold = eve->folds; fold < eve->folds + SG_COUNT(eve->folds); fold++) {
        if (fold->due_ns <= now_ns)
            write_fold(eve, fold);
        else if (fold->count)
            eve->next_due_ns = MIN(eve->next_due_ns, fold->due_ns);
    }
}

void sg_eve_stats(struct sg_eve *eve, const json_t *counters, uint64_t now_ns)
{
    emit(eve, sg_record_stats(eve->host, counters, now_ns));
}

/* Writes up to `limit` flows that were last seen after the part's last turn. Gives their number. */
static size_t sweep_part(struct sg_eve *eve, const struct sg_eve_sweep *sweep, size_t limit)
{
    size_t part = eve->next_part++ % SG_EVE_FLOW_PARTS, found = 0;
    uint32_t now = sg_ticks(sweep->clock_ns);
    uint32_t until = sweep->final ? now : now - SG_SECONDS(SG_EVE_FLOW_IDLE_SECONDS);
    uint32_t from = eve->written_until[part];
    uint32_t span = from ? until - from : INT32_MAX;

    eve->written_until[part] = sweep->final ? 0 : until;
    for (size_t i = sweep->slots * part / SG_EVE_FLOW_PARTS;
         i < sweep->slots * (part + 1) / SG_EVE_FLOW_PARTS; i++) {
        if (sweep->flows[i].key.used != 1 || until - sweep->flows[i].seen >= span)
            continue;

        struct sg_flow flow = sweep->flows[i];

        if (found++ < limit)
            emit(eve, sg_record_flow(eve->host, &flow, sweep->now_ns, now));
    }
    return found;
}

size_t sg_eve_flows(struct sg_eve *eve, const struct sg_eve_sweep *sweep)
{
    size_t found = 0;

    for (int turn = 0; turn < (sweep->final ? SG_EVE_FLOW_PARTS : 1); turn++)
        found += sweep_part(eve, sweep, sweep->limit - MIN(found, sweep->limit));
    return found - MIN(found, sweep->limit);
}
