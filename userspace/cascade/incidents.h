/* Evidence, gathered for each subject in a table of fixed size. */
#pragma once

#include "cascade/model.h"

/* Evidence with a handshake is kept apart from evidence without, which anyone can forge. */
struct sg_incident_key {
    struct sg_key key; /* with the parts that the subject does not have at 0 */
    __u8 subject, pooled, verified;
    __u8 padding[5];
};

struct sg_incident {
    struct sg_incident_key key;
    uint64_t began_ns, updated_ns;
    uint64_t alerted_ns;        /* of its latest alert; 0 if there was none */
    uint64_t answered_until_ns; /* a response is in force */
    float evidence;
    float votes[SG_MAX_CLASSES]; /* the evidence of each class */
    float offences;              /* earlier blocks, fading */
    uint32_t events;
    __u8 class, response;
    char why[SG_WHY_SIZE];
};

struct sg_incidents {
    struct sg_incident *slots;
    size_t count; /* a power of two */
    const __u32 *secret;
};

struct sg_incident_key sg_incident_key_of(const struct sg_event *event, enum sg_subject subject);

uint64_t sg_incident_id(const struct sg_incidents *incidents, const struct sg_incident_key *key);

/* The incident, aged to now, or NULL. With `create` it takes the place of the least of a few. */
struct sg_incident *sg_incidents_find(struct sg_incidents *incidents,
                                      const struct sg_incident_key *key, uint64_t now_ns,
                                      bool create);

/* What is left of its evidence by now. */
float sg_incident_evidence(const struct sg_incident *incident, uint64_t now_ns);

void sg_incident_scale(struct sg_incident *incident, float factor);

/* Adds evidence, and names the incident after the class with the most. */
void sg_incident_add(struct sg_incident *incident, unsigned class, float weight);

static inline struct sg_prefix sg_incident_source(const struct sg_incident *incident)
{
    return (struct sg_prefix){incident->key.key.source, incident->key.pooled ? 64 : 128};
}
