/*
 * Evidence, gathered for each subject in a table of fixed size. It is the score that most of the
 * subject's latest checkpoints reach, so no single score decides, and a long run of doubtful ones
 * never adds up to certainty.
 */
#pragma once

#include "cascade/cascade.h"

#define SG_INCIDENT_SCORES 16

/* Evidence with a handshake is kept apart from evidence without, which anyone can forge. */
struct sg_incident_key {
    struct sg_key key; /* with the parts that the subject does not have at 0 */
    __u8 subject, pooled, verified;
    __u8 padding[5];
};

struct sg_incident {
    struct sg_incident_key key;
    uint64_t began_ns, updated_ns;
    uint64_t alerted_ns;              /* of its latest alert; 0 if there was none */
    uint64_t answered_until_ns;       /* a response is in force */
    float scores[SG_INCIDENT_SCORES]; /* the latest first */
    __u8 classes[SG_INCIDENT_SCORES], footings[SG_INCIDENT_SCORES];
    float evidence, proof; /* towards an alert, and towards a block */
    float offences;        /* earlier blocks, fading */
    uint32_t events;
    uint32_t strays; /* a victim's recent events that its flood does not cover */
    __u8 class, response;
    bool cuts_sessions; /* its response also ends the sessions that opened with it */
    __u8 footing;       /* that at least half of its attack scores have */
    char why[SG_WHY_SIZE];
};

struct sg_incidents {
    struct sg_incident *slots;
    size_t count; /* a power of two */
    const __u32 *secret;
    uint64_t evicted; /* those that lost their slot before they had lapsed */
};

struct sg_incident_key sg_incident_key_of(const struct sg_event *event, enum sg_subject subject);

uint64_t sg_incident_id(const struct sg_incidents *incidents, const struct sg_incident_key *key);

/* The incident as it was left, or NULL. */
struct sg_incident *sg_incidents_peek(const struct sg_incidents *incidents,
                                      const struct sg_incident_key *key);

/* The incident, aged to now, or NULL. With `create` it takes the place of the least of a few. */
struct sg_incident *sg_incidents_find(struct sg_incidents *incidents,
                                      const struct sg_incident_key *key, uint64_t now_ns,
                                      bool create);

/* Its evidence now: none (-SG_SCORE_LIMIT) after a long pause. */
float sg_incident_evidence(const struct sg_incident *incident, uint64_t now_ns);

/* Forgets the scores. */
void sg_incident_clear(struct sg_incident *incident);

/* Adds a score, and names the incident after the class that most of its scores have. */
void sg_incident_add(struct sg_incident *incident, const struct sg_verdict *verdict, __u8 footing);

static inline struct sg_prefix sg_incident_source(const struct sg_incident *incident)
{
    return (struct sg_prefix){incident->key.key.source, incident->key.pooled ? 64 : 128};
}

/* Is there enough evidence for a block? */
static inline bool sg_incident_is_proven(const struct sg_incident *incident,
                                         const struct sg_levels *levels)
{
    return incident->proof >= levels->block[incident->footing];
}
