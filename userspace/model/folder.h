/*
 * A model folder: named files, and a manifest.json with the format version, the kind of model, each
 * file's SHA-256 and the caller's own JSON.
 */
#pragma once

#include <jansson.h>

#include "base/file.h"
#include "base/memory.h"

#define SG_FOLDER_VERSION 1
#define SG_FOLDER_MANIFEST "manifest.json"
/* All files together. A folder is held in memory, and its parsed form beside it. */
#define SG_FOLDER_MAX_BYTES (256UL << 20)
/* Room for the categories of a wide table; parsed, it takes some thirty times as much. */
#define SG_FOLDER_MAX_MANIFEST_BYTES (8UL << 20)
#define SG_FOLDER_MAX_MANIFEST_VALUES (1 << 20)
/* The largest ensembles have a few dozen members. */
#define SG_FOLDER_MAX_FILES 256
/* SHA-256 in hexadecimal, with its NUL. */
#define SG_DIGEST_SIZE 65

struct sg_folder;

struct sg_blob {
    const char *name;
    const void *data;
    size_t size;
};

/* An empty folder in memory, for a model of this kind ("live", "table"). Never NULL. */
struct sg_folder *sg_folder_new(const char *kind);
void sg_folder_free(struct sg_folder *folder);
SG_DEFINE_AUTO(sg_folder)

const char *sg_folder_kind(const struct sg_folder *folder);

/* The caller's part of the manifest: an object that the folder owns, to read or to fill. */
json_t *sg_folder_info(const struct sg_folder *folder);

/* Adds or replaces a file with a copy of `data`. Names consist of letters, digits and "._-". */
int sg_folder_put(struct sg_folder *folder, const char *name, const void *data, size_t size);

/* A view of a file, valid as long as the folder and the file are. ENOENT if there is none. */
int sg_folder_get(const struct sg_folder *folder, const char *name, struct sg_blob *out);

/* Identifies the content: the SHA-256 of the manifest in its canonical form. */
void sg_folder_digest(const struct sg_folder *folder, char digest[SG_DIGEST_SIZE]);

/* Whether sg_folder_save() would accept `path`. Ask before a long training. */
int sg_folder_check_target(const char *path, const char *kind);

/*
 * Writes the folder to `path`, which is absent, empty or a model of its kind; after a crash it
 * holds the old model or the new. Other files that were kept beside the old model stay.
 */
int sg_folder_save(const struct sg_folder *folder, const char *path);

/*
 * Reads and verifies a folder. Root refuses one that another user could have changed; the user who
 * called sudo does not count as another.
 */
int sg_folder_load(const char *path, struct sg_folder **out);

/* The same from memory: the manifest and its files, in any order. They must outlive the folder. */
int sg_folder_load_blobs(const struct sg_blob *blobs, size_t count, struct sg_folder **out);
