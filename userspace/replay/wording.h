/* The phrases that the printed summary and the report share. */
#pragma once

#include "replay/summary.h"

struct sg_attack_words {
    const char *title;                /* "Port scan" */
    char source[SG_ADDRESS_TEXT];     /* or "many sources" */
    char target[2 * SG_ADDRESS_TEXT]; /* "192.0.2.7 TCP 22", "192.0.2.7 and others" */
    char response[80];                /* "source blocked for 10 min" */
    const char *verified;             /* whether the source address can be trusted */
};

struct sg_attack_words sg_attack_words(const struct sg_attack *attack);

/* Like sg_reason_name() and sg_reason_meaning(). */
const char *sg_fate_name(enum sg_fate fate);
const char *sg_fate_meaning(enum sg_fate fate);

#define SG_SUMMARY_MAX_CAVEATS 3

/* What limits the results, a sentence each, for the caller to free. Gives their number. */
size_t sg_summary_caveats(const struct sg_summary *summary, char *caveats[SG_SUMMARY_MAX_CAVEATS]);

/* The dropped packets, in percent. */
double sg_summary_dropped_share(const struct sg_summary *summary);
