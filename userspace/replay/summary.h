/* What a replay found, gathered in fixed memory. */
#pragma once

#include "base/memory.h"
#include "base/reasons.h"
#include "cascade/alert.h"

/* Far more than anyone reads; the rest are counted, and are all in the EVE log. */
#define SG_SUMMARY_ATTACKS 8192
/* Steps of the timeline. When the time outgrows them, each two become one. */
#define SG_SUMMARY_STEPS 192
#define SG_SUMMARY_CLASSES 16

/* What became of a packet: an enum sg_reason, or one of these if it was not judged. */
enum sg_fate {
    SG_FATE_OUTGOING = SG_REASON_COUNT,
    SG_FATE_INTERNAL,
    SG_FATE_UNSENT,
    SG_FATE_COUNT
};

static inline bool sg_fate_drops(enum sg_fate fate)
{
    return fate < SG_FATE_OUTGOING && sg_reason_drops(fate);
}

/*
 * Times named `played` count from the replay's start and never go back; others are the capture's.
 */
struct sg_attack {
    struct sg_alert alert; /* the first with the strongest response; its event is not kept */
    struct sg_key key;     /* of the first alert */
    bool many_targets, many_ports;
    uint64_t first_ns, last_ns, first_played_ns, last_played_ns;
    uint64_t alerts;
};

struct sg_played_capture {
    const char *path;
    uint64_t packets, dropped, first_ns, last_ns;
    bool opened;
    char *error; /* why it was not played to its end, or NULL */
};

struct sg_summary {
    uint64_t packets, bytes, dropped;
    uint64_t fates[SG_FATE_COUNT];
    uint64_t unsupported;      /* packets of unknown link types; they count as unparsed */
    uint16_t unsupported_type; /* the last of those */
    uint64_t steps_back;       /* how often the captures' time jumped backwards */
    uint64_t flows, played_ns;

    unsigned step_shift;                 /* a step lasts 2 to the power of this, in ns */
    uint64_t steps[2][SG_SUMMARY_STEPS]; /* packets passed, and dropped */

    struct sg_played_capture *captures;
    size_t capture_count;

    struct sg_class_count {
        char name[SG_CLASS_NAME_SIZE];
        uint64_t attacks;
    } classes[SG_SUMMARY_CLASSES];
    size_t class_count, attack_count;
    uint64_t unlisted_alerts; /* of attacks that found no room */
    uint16_t index[2 * SG_SUMMARY_ATTACKS];
    struct sg_attack attacks[SG_SUMMARY_ATTACKS]; /* in order of their first alert */
};

/* An empty summary of these captures, whose paths it borrows. Never NULL. */
struct sg_summary *sg_summary_new(char *const *paths, size_t count);

void sg_summary_free(struct sg_summary *summary);
SG_DEFINE_AUTO(sg_summary)

/* The slow half of sg_summary_packet(). */
void sg_summary_widen_steps(struct sg_summary *summary);

static inline void sg_summary_packet(struct sg_summary *summary, uint64_t played_ns,
                                     uint32_t length, enum sg_fate fate)
{
    while (played_ns >> summary->step_shift >= SG_SUMMARY_STEPS)
        sg_summary_widen_steps(summary);
    summary->steps[sg_fate_drops(fate)][played_ns >> summary->step_shift]++;
    summary->played_ns = played_ns;
    summary->packets++;
    summary->bytes += length;
    summary->dropped += sg_fate_drops(fate);
    summary->fates[fate]++;
}

void sg_summary_alert(struct sg_summary *summary, const struct sg_alert *alert, uint64_t time_ns,
                      uint64_t played_ns);

/* Puts the attacks with the most alerts into `chosen`, in order of time. Gives their number. */
size_t sg_summary_largest(const struct sg_summary *summary, const struct sg_attack **chosen,
                          size_t limit);
