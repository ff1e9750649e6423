/* A capture as another network might have shown it. */
#pragma once

#include "learning/disguise.h"
#include "learning/trace.h"

enum sg_cut {
    SG_CUT_NONE,
    SG_CUT_ANSWERS,   /* only what flows' starters send is left */
    SG_CUT_STARTERS,  /* only the answers are left */
    SG_CUT_FROM_HOST, /* what the main host sends is missing */
    SG_CUT_TO_HOST,
    SG_CUT_START, /* the first third of the packets is missing */
    SG_CUT_COUNT
};

extern const char *const sg_cut_names[SG_CUT_COUNT];

struct sg_variant {
    enum sg_cut cut;
    bool funnel; /* all TCP sessions come from one address and go to one service, as from a proxy */
    bool outage; /* nothing answers, so each flow ends with its first packet */
    bool sighted;   /* the link has just carried other sessions, with their replies */
    double skipped; /* the share of the packets that had gone by when the capture began */
    /* Flows start this many times as far apart, each at its own pace. 0 is as recorded. */
    double stretch;
    double haste;                /* everything happens this many times as fast; 0 is as recorded */
    struct sg_disguise disguise; /* for an attack's flows, or all of a benign capture */
    /*
     * Benign traffic to mix in, or NULL. It is fitted to the attack's time and moved so that its
     * main host is the attack's victim or, with `onto_attacker`, its main client the attacker.
     */
    const struct sg_trace *background;
    bool onto_attacker;
};

struct sg_played {
    struct sg_packet packet;
    uint64_t time_ns;
    const struct sg_trace_flow *flow;
    bool answer, background;
};

typedef void sg_player(void *context, const struct sg_played *played);

/* Hands the variant's packets to `play`, in order. */
void sg_variant_play(const struct sg_trace *trace, const struct sg_variant *variant,
                     sg_player *play, void *context);
