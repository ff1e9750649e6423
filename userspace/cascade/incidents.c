#include "cascade/incidents.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "bpf/work.h"

#define PROBES 4
#define OFFENCE_HALF_LIFE (3 * 24 * 3600)

/* `needed` of the last `kept` scores. */
struct quorum {
    unsigned needed, kept;
};

/* For an alert and for a block, and the longest pause between scores. A scan may take hours. */
static const struct {
    struct quorum alert, block;
    float pause_seconds;
} windows[SG_SUBJECT_COUNT] = {
    [SG_SUBJECT_SOURCE] = {{4, 6}, {4, 6}, 3 * 3600},
    [SG_SUBJECT_VICTIM] = {{14, 16}, {14, 16}, 5},
    [SG_SUBJECT_SERVICE] = {{2, 3}, {4, 6}, 1800},
    [SG_SUBJECT_FLOW] = {{3, 4}, {3, 4}, 120},
};

struct sg_incident_key sg_incident_key_of(const struct sg_event *event, enum sg_subject subject)
{
    struct sg_incident_key key = {.key = event->key, .subject = subject};

    key.verified = subject >= SG_SUBJECT_SERVICE && event->flags & SG_EVENT_VERIFIED;
    if (subject == SG_SUBJECT_FLOW)
        return key;
    key.key.source_port = 0;
    key.pooled = subject != SG_SUBJECT_VICTIM && event->flags & SG_EVENT_POOLED;
    if (key.pooled)
        key.key.source.words[1] = 0;
    if (subject == SG_SUBJECT_SERVICE)
        return key;
    key.key.destination_port = key.key.protocol = 0;
    *(subject == SG_SUBJECT_SOURCE ? &key.key.destination : &key.key.source) =
        (struct sg_address){0};
    return key;
}

uint64_t sg_incident_id(const struct sg_incidents *incidents, const struct sg_incident_key *key)
{
    return sg_hash_finish(sg_hash_address(incidents->secret, &key->key.source, key->pooled) +
                          sg_hash_address(incidents->secret + 4, &key->key.destination, false) +
                          sg_hash_word(incidents->secret + 8, key->key.rest) + key->subject * 2UL +
                          key->verified);
}

/* Time in a capture may run backwards. */
static float seconds_since(const struct sg_incident *incident, uint64_t now_ns)
{
    return fabsf((float)(int64_t)(now_ns - incident->updated_ns)) / SG_NS_PER_SECOND;
}

static float offences(const struct sg_incident *incident, uint64_t now_ns)
{
    return incident->offences * exp2f(-seconds_since(incident, now_ns) / OFFENCE_HALF_LIFE);
}

static bool has_lapsed(const struct sg_incident *incident, uint64_t now_ns)
{
    return seconds_since(incident, now_ns) > windows[incident->key.subject].pause_seconds;
}

float sg_incident_evidence(const struct sg_incident *incident, uint64_t now_ns)
{
    return has_lapsed(incident, now_ns) ? -SG_SCORE_LIMIT : incident->evidence;
}

void sg_incident_clear(struct sg_incident *incident)
{
    for (int i = 0; i < SG_INCIDENT_SCORES; i++)
        incident->scores[i] = -SG_SCORE_LIMIT;
    memset(incident->classes, SG_BENIGN, sizeof(incident->classes));
    incident->evidence = incident->proof = -SG_SCORE_LIMIT;
}

/* The highest score that the quorum reaches. */
static float reached_by(const float *scores, struct quorum quorum)
{
    float highest = -SG_SCORE_LIMIT;

    for (unsigned i = 0; i < quorum.kept; i++) {
        unsigned as_high = 0;

        for (unsigned j = 0; j < quorum.kept; j++)
            as_high += scores[j] >= scores[i];
        if (as_high >= quorum.needed)
            highest = fmaxf(highest, scores[i]);
    }
    return highest;
}

static __u8 main_footing(const struct sg_incident *incident, unsigned kept)
{
    __u8 footing = 0;

    for (int bit = 1; bit < SG_FOOTING_COUNT; bit <<= 1) {
        int lead = 0;

        for (unsigned i = 0; i < kept; i++)
            if (incident->classes[i] != SG_BENIGN)
                lead += incident->footings[i] & bit ? 1 : -1;
        footing |= lead >= 0 ? bit : 0;
    }
    return footing;
}

void sg_incident_add(struct sg_incident *incident, const struct sg_verdict *verdict, __u8 footing)
{
    unsigned kept = windows[incident->key.subject].block.kept, votes[SG_MAX_CLASSES] = {0};

    memmove(incident->scores + 1, incident->scores, (kept - 1) * sizeof(*incident->scores));
    memmove(incident->classes + 1, incident->classes, kept - 1);
    memmove(incident->footings + 1, incident->footings, kept - 1);
    incident->scores[0] = verdict->score;
    incident->classes[0] = verdict->class;
    incident->footings[0] = footing;
    incident->footing = main_footing(incident, kept);
    incident->events++;
    incident->proof = reached_by(incident->scores, windows[incident->key.subject].block);
    incident->evidence =
        fmaxf(incident->proof, reached_by(incident->scores, windows[incident->key.subject].alert));
    for (unsigned i = 0; i < kept; i++)
        votes[incident->classes[i]] += incident->classes[i] != SG_BENIGN;
    for (unsigned i = 0; i < kept; i++)
        if (votes[incident->classes[i]] > votes[incident->class])
            incident->class = incident->classes[i];
    if (votes[incident->class] == 1 && incident->answered_until_ns <= incident->updated_ns)
        incident->began_ns = incident->updated_ns;
}

static float worth(const struct sg_incident *incident, uint64_t now_ns)
{
    if (!incident->key.key.used)
        return -1;
    return (has_lapsed(incident, now_ns) ? 0 : fminf((float)incident->events, 4)) +
           4 * offences(incident, now_ns) + (incident->answered_until_ns > now_ns ? 4.0f : 0);
}

static struct sg_incident *bucket_of(const struct sg_incidents *incidents,
                                     const struct sg_incident_key *key)
{
    return &incidents->slots[sg_incident_id(incidents, key) & (incidents->count - PROBES)];
}

struct sg_incident *sg_incidents_peek(const struct sg_incidents *incidents,
                                      const struct sg_incident_key *key)
{
    struct sg_incident *slots = bucket_of(incidents, key);

    for (struct sg_incident *incident = slots; incident < slots + PROBES; incident++)
        if (!memcmp(&incident->key, key, sizeof(*key)))
            return incident;
    return NULL;
}

struct sg_incident *sg_incidents_find(struct sg_incidents *incidents,
                                      const struct sg_incident_key *key, uint64_t now_ns,
                                      bool create)
{
    struct sg_incident *found = sg_incidents_peek(incidents, key);

    if (found) {
        if (has_lapsed(found, now_ns))
            sg_incident_clear(found);
        found->offences = offences(found, now_ns);
        found->updated_ns = now_ns;
        return found;
    }
    if (!create)
        return NULL;

    struct sg_incident *slots = bucket_of(incidents, key), *least = slots;

    for (struct sg_incident *incident = slots + 1; incident < slots + PROBES; incident++)
        if (worth(incident, now_ns) < worth(least, now_ns))
            least = incident;
    incidents->evicted += least->key.key.used && !has_lapsed(least, now_ns);
    *least = (struct sg_incident){.key = *key, .updated_ns = now_ns};
    sg_incident_clear(least);
    return least;
}
