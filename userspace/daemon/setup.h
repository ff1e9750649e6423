/*
 * What a worker is configured with: the settings and the model's files, as one sealed memory file.
 * The worker may not read the originals, and a new worker gets what the last one had.
 */
#pragma once

#include "config/config.h"
#include "model/folder.h"

struct sg_setup {
    struct sg_settings settings;
    struct sg_folder *model;
    const char *secrets; /* of the fleet, as JSON */
    void *mapping;
    size_t size;
};

/* Reads and verifies the model folder that the settings name. Returns the descriptor. */
int sg_setup_pack(const struct sg_settings *settings);

int sg_setup_unpack(int fd, struct sg_setup *out);

/* For SG_AUTO(sg_setup) struct sg_setup setup = {0}; */
void sg_setup_cleanup(struct sg_setup *setup);
