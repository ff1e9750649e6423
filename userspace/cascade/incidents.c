#include "cascade/incidents.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "bpf/work.h"

#define PROBES 4
#define OFFENCE_HALF_LIFE (24 * 3600)

/* In seconds. A scan may take hours; a flood that has paused is over. */
static const float half_lives[SG_SUBJECT_COUNT] = {
    [SG_SUBJECT_SOURCE] = 3 * 3600,
    [SG_SUBJECT_VICTIM] = 4,
    [SG_SUBJECT_SERVICE] = 1200,
    [SG_SUBJECT_FLOW] = 60,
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

static float fading(const struct sg_incident *incident, uint64_t now_ns)
{
    return exp2f(-seconds_since(incident, now_ns) / half_lives[incident->key.subject]);
}

static float offences(const struct sg_incident *incident, uint64_t now_ns)
{
    return incident->offences * exp2f(-seconds_since(incident, now_ns) / OFFENCE_HALF_LIFE);
}

float sg_incident_evidence(const struct sg_incident *incident, uint64_t now_ns)
{
    return incident->evidence * fading(incident, now_ns);
}

void sg_incident_scale(struct sg_incident *incident, float factor)
{
    incident->evidence *= factor;
    for (int i = 0; i < SG_MAX_CLASSES; i++)
        incident->votes[i] *= factor;
}

void sg_incident_add(struct sg_incident *incident, unsigned class, float weight)
{
    if (incident->evidence < 0.25f)
        incident->began_ns = incident->updated_ns;
    incident->evidence += weight;
    incident->votes[class] += weight;
    incident->events++;
    if (incident->votes[class] > incident->votes[incident->class])
        incident->class = class;
}

static float worth(const struct sg_incident *incident, uint64_t now_ns)
{
    if (!incident->key.key.used)
        return -1;
    return sg_incident_evidence(incident, now_ns) + offences(incident, now_ns) +
           (incident->answered_until_ns > now_ns ? 4.0f : 0);
}

struct sg_incident *sg_incidents_find(struct sg_incidents *incidents,
                                      const struct sg_incident_key *key, uint64_t now_ns,
                                      bool create)
{
    struct sg_incident *slots =
        &incidents->slots[sg_incident_id(incidents, key) & (incidents->count - PROBES)];
    struct sg_incident *least = slots;

    for (struct sg_incident *incident = slots; incident < slots + PROBES; incident++) {
        if (!memcmp(&incident->key, key, sizeof(*key))) {
            sg_incident_scale(incident, fading(incident, now_ns));
            incident->offences = offences(incident, now_ns);
            incident->updated_ns = now_ns;
            return incident;
        }
    }
    if (!create)
        return NULL;
    for (struct sg_incident *incident = slots + 1; incident < slots + PROBES; incident++)
        if (worth(incident, now_ns) < worth(least, now_ns))
            least = incident;
    *least = (struct sg_incident){.key = *key, .updated_ns = now_ns};
    return least;
}
