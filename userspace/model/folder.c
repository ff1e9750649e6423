#include "model/folder.h"

#include <errno.h>
#include <sha2.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "model/manifest.h"

#define FORMAT "siamgate-model"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define MAX_NAME 100 /* well within any file system's limit */
#define REMEDY "; copy or train the model again"

struct sg_folder *sg_folder_new(const char *kind)
{
    struct sg_folder *folder = sg_alloc(1, sizeof(*folder));

    folder->manifest = json_pack("{ss si ss s{} s{}}", "format", FORMAT, "version",
                                 SG_FOLDER_VERSION, "kind", kind, "files", "info");
    return folder;
}

void sg_folder_free(struct sg_folder *folder)
{
    if (!folder)
        return;
    for (size_t i = 0; i < folder->count; i++) {
        free((void *)folder->files[i].blob.name);
        free(folder->files[i].owned);
    }
    json_decref(folder->manifest);
    free(folder);
}

const char *sg_folder_kind(const struct sg_folder *folder)
{
    return json_string_value(json_object_get(folder->manifest, "kind"));
}

json_t *sg_folder_info(const struct sg_folder *folder)
{
    return json_object_get(folder->manifest, "info");
}

static json_t *listed_files(const struct sg_folder *folder)
{
    return json_object_get(folder->manifest, "files");
}

/* The file's place, or folder->count. */
static size_t find(const struct sg_folder *folder, const char *name)
{
    size_t i = 0;

    while (i < folder->count && strcmp(folder->files[i].blob.name, name) != 0)
        i++;
    return i;
}

/* Makes an entry without data, in place of any other of that name. Gives its place. */
static int reserve(struct sg_folder *folder, const char *name, size_t size)
{
    size_t place = find(folder, name), room = SG_FOLDER_MAX_BYTES, length = strlen(name);

    if (!length || length > MAX_NAME || name[0] == '.' || name[strspn(name, NAME_CHARACTERS)] ||
        !strcmp(name, SG_FOLDER_MANIFEST))
        return sg_fail(EINVAL, "a model cannot hold a file named \"%.100s\"" REMEDY, name);
    for (size_t i = 0; i < folder->count; i++)
        room -= i == place ? 0 : folder->files[i].blob.size;
    if (size > room || place == SG_FOLDER_MAX_FILES)
        return sg_fail(EFBIG,
                       "with %s the model passes the limit of %d files and %lu MB; train a "
                       "smaller one",
                       name, SG_FOLDER_MAX_FILES, SG_FOLDER_MAX_BYTES >> 20);
    if (place == folder->count)
        folder->files[folder->count++].blob.name = sg_format("%s", name);
    folder->files[place].blob.size = size;
    return (int)place;
}

int sg_folder_put(struct sg_folder *folder, const char *name, const void *data, size_t size)
{
    int place = reserve(folder, name, size);
    char digest[SG_DIGEST_SIZE];

    if (place < 0)
        return place;

    struct sg_folder_file *file = &folder->files[place];
    void *copy = memcpy(sg_alloc(size + 1, 1), size ? data : "", size);

    free(file->owned);
    file->blob.data = file->owned = copy;
    json_object_set_new(
        listed_files(folder), name,
        json_pack("{sI ss}", "size", (json_int_t)size, "sha256", SHA256Data(copy, size, digest)));
    return 0;
}

int sg_folder_get(const struct sg_folder *folder, const char *name, struct sg_blob *out)
{
    size_t place = find(folder, name);

    if (place == folder->count)
        return sg_fail(ENOENT, "the model has no file %s" REMEDY, name);
    *out = folder->files[place].blob;
    return 0;
}

char *sg_manifest_text(const struct sg_folder *folder)
{
    SG_AUTO(free) char *text = json_dumps(folder->manifest, JSON_INDENT(1));

    return sg_format("%s\n", text);
}

void sg_folder_digest(const struct sg_folder *folder, char digest[SG_DIGEST_SIZE])
{
    SG_AUTO(free) char *text = json_dumps(folder->manifest, JSON_COMPACT | JSON_SORT_KEYS);

    SHA256Data((const uint8_t *)text, strlen(text), digest);
}

static int check_header(const struct sg_folder *folder)
{
    const char *format = json_string_value(json_object_get(folder->manifest, "format"));
    json_int_t version = json_integer_value(json_object_get(folder->manifest, "version"));

    if (!format || strcmp(format, FORMAT) != 0)
        return sg_fail(EINVAL, SG_FOLDER_MANIFEST " is not a siamgate model's; name a folder that "
                                                  "`siamgate train` or `learn` wrote");
    if (version > SG_FOLDER_VERSION)
        return sg_fail(ENOTSUP,
                       "the model has format version %lld, and this siamgate reads up to %d; "
                       "upgrade siamgate",
                       version, SG_FOLDER_VERSION);
    if (version < 1 || !sg_folder_kind(folder) || !json_is_object(listed_files(folder)) ||
        !json_is_object(sg_folder_info(folder)))
        return sg_fail(EINVAL, SG_FOLDER_MANIFEST " lacks its version, kind, files or info" REMEDY);
    return 0;
}

static int reserve_listed(struct sg_folder *folder)
{
    const char *name, *digest;
    json_int_t size;
    json_t *entry;

    json_object_foreach (listed_files(folder), name, entry) {
        if (json_unpack(entry, "{sI ss}", "size", &size, "sha256", &digest) || size < 0)
            return sg_fail(EINVAL, SG_FOLDER_MANIFEST " has no size or checksum for %.100s" REMEDY,
                           name);

        int place = reserve(folder, name, (size_t)size);

        if (place < 0)
            return place;
    }
    return 0;
}

int sg_manifest_parse(const void *text, size_t size, struct sg_folder **out)
{
    SG_AUTO(sg_folder) struct sg_folder *folder = sg_alloc(1, sizeof(*folder));
    json_error_t error;

    if (size > SG_FOLDER_MAX_MANIFEST_BYTES)
        return sg_fail(EFBIG, SG_FOLDER_MANIFEST " passes the limit of %lu MB" REMEDY,
                       SG_FOLDER_MAX_MANIFEST_BYTES >> 20);
    if (sg_json_values_bound(text, size) > SG_FOLDER_MAX_MANIFEST_VALUES)
        return sg_fail(EFBIG, SG_FOLDER_MANIFEST " passes the limit of %d values" REMEDY,
                       SG_FOLDER_MAX_MANIFEST_VALUES);
    folder->manifest = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);
    if (!folder->manifest)
        return sg_fail(EINVAL, SG_FOLDER_MANIFEST " is damaged at line %d (%s)" REMEDY, error.line,
                       error.text);

    int result = check_header(folder) ?: reserve_listed(folder);

    if (!result)
        *out = SG_TAKE(folder);
    return result;
}

int sg_manifest_verify(const struct sg_folder *folder, const struct sg_blob *file)
{
    const json_t *entry = json_object_get(listed_files(folder), file->name);
    char digest[SG_DIGEST_SIZE];

    if (json_integer_value(json_object_get(entry, "size")) != (json_int_t)file->size ||
        strcmp(SHA256Data(file->data, file->size, digest),
               json_string_value(json_object_get(entry, "sha256"))) != 0)
        return sg_fail(EBADMSG, "%s does not match its checksum in the manifest" REMEDY,
                       file->name);
    return 0;
}

static int find_blob(const struct sg_blob *blobs, size_t count, const char *name,
                     struct sg_blob *out)
{
    for (size_t i = 0; i < count; i++) {
        if (!strcmp(blobs[i].name, name)) {
            *out = (struct sg_blob){name, blobs[i].data, blobs[i].size};
            return 0;
        }
    }
    return sg_fail(ENOENT, "the model has no file %s" REMEDY, name);
}

int sg_folder_load_blobs(const struct sg_blob *blobs, size_t count, struct sg_folder **out)
{
    SG_AUTO(sg_folder) struct sg_folder *folder = NULL;
    struct sg_blob manifest;
    int result = find_blob(blobs, count, SG_FOLDER_MANIFEST, &manifest)
                     ?: sg_manifest_parse(manifest.data, manifest.size, &folder);

    for (size_t i = 0; !result && i < folder->count; i++) {
        struct sg_blob *file = &folder->files[i].blob;

        result = find_blob(blobs, count, file->name, file) ?: sg_manifest_verify(folder, file);
    }
    if (!result)
        *out = SG_TAKE(folder);
    return result;
}
