/* `learn`: fits a model to one site's normal traffic. */
#pragma once

#include "base/memory.h"
#include "capture/packet.h"
#include "config/prefixes.h"

#include <jansson.h>

struct sg_site_options {
    const char *model;          /* to start from; NULL: the shipped one */
    struct sg_prefixes home;    /* as for replay */
    struct sg_prefixes trusted; /* sources whose traffic is normal, whatever it looks like */
    uint64_t seed;
};

struct sg_site;

/* Borrows the options. */
int sg_site_new(const struct sg_site_options *options, struct sg_site **out);
void sg_site_free(struct sg_site *site);
SG_DEFINE_AUTO(sg_site)

/* Watches a packet. Memory stays bounded however many there are. */
void sg_site_observe(struct sg_site *site, const struct sg_frame *frame, uint64_t time_ns);

/*
 * Learns what the model doubted, except from sources and victims that it would have blocked or
 * shielded, and saves the result. `*changes` says what was learned, what was not, and what it cost.
 */
int sg_site_learn(struct sg_site *site, const char *path, json_t **changes);
