/* Between folder.c, which knows the manifest, and folder_disk.c, which knows the file system. */
#pragma once

#include <stdbool.h>

#include "model/folder.h"

struct sg_folder {
    json_t *manifest;
    size_t count;
    struct sg_folder_file {
        struct sg_blob blob;
        void *owned; /* blob.data, unless that is borrowed */
    } files[SG_FOLDER_MAX_FILES];
};

/* A folder from a manifest. Each of its files has a name and a size, but no data yet. */
int sg_manifest_parse(const void *text, size_t size, struct sg_folder **out);

/* Checks the size and the checksum of a file that has been given its data. */
int sg_manifest_verify(const struct sg_folder *folder, const struct sg_blob *file);

/* The manifest as text, for the caller to free. Never NULL. */
char *sg_manifest_text(const struct sg_folder *folder);
