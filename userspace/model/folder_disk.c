/*
 * Model folders on disk. Files are opened relative to the folder, so a swap cannot mix two models.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "model/manifest.h"

/* Set whatever the umask: a model holds no secret, and root must be able to trust it. */
#define FOLDER_MODE 0755
#define FILE_MODE 0644

static bool trusted_owner(uid_t owner)
{
    const char *caller = getenv("SUDO_UID");

    return owner == 0 || (caller && strtoul(caller, NULL, 10) == owner);
}

static int check_trust(const struct stat *status, const char *name)
{
    if (geteuid() != 0)
        return 0;
    if (status->st_mode & (S_IWGRP | S_IWOTH))
        return sg_fail(EPERM,
                       "other users can write %s, so root will not load it; run `chmod -R "
                       "go-w` on the folder",
                       name);
    if (!trusted_owner(status->st_uid))
        return sg_fail(EPERM,
                       "user %u can write %s, so root will not load it; run `chown -R root` "
                       "on the folder",
                       status->st_uid, name);
    return 0;
}

/* O_NONBLOCK: a pipe in a file's place must not hang the reader. */
static int read_member(int directory, const char *name, size_t limit, struct stat *status,
                       struct sg_bytes *out)
{
    SG_AUTO(close) int fd = openat(directory, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0 || fstat(fd, status))
        return sg_fail(errno,
                       "cannot read %s: %m; name a complete folder that `siamgate train` or "
                       "`learn` wrote",
                       name);
    if (!S_ISREG(status->st_mode) || (size_t)status->st_size > limit)
        return sg_fail(EFBIG,
                       "%s is not a file of at most %zu bytes; copy or train the model again", name,
                       limit);

    size_t size = (size_t)status->st_size;
    SG_AUTO(free) char *data = sg_alloc(size + 1, 1);

    if (read(fd, data, size) != (ssize_t)size)
        return sg_fail(EIO, "cannot read all of %s; check the disk", name);
    *out = (struct sg_bytes){SG_TAKE(data), size};
    return 0;
}

static int read_manifest(int directory, struct stat *status, struct sg_folder **out)
{
    SG_AUTO(sg_bytes) struct sg_bytes text = {0};

    return read_member(directory, SG_FOLDER_MANIFEST, SG_FOLDER_MAX_MANIFEST_BYTES, status, &text)
               ?: sg_manifest_parse(text.data, text.size, out);
}

static int read_listed(int directory, const struct sg_folder *folder, struct sg_folder_file *file)
{
    struct sg_bytes bytes;
    struct stat status;
    int result = read_member(directory, file->blob.name, file->blob.size, &status, &bytes);

    if (result)
        return result;
    file->blob.data = file->owned = bytes.data;
    file->blob.size = bytes.size;
    return check_trust(&status, file->blob.name) ?: sg_manifest_verify(folder, &file->blob);
}

int sg_folder_load(const char *path, struct sg_folder **out)
{
    SG_AUTO(close) int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    SG_AUTO(sg_folder) struct sg_folder *folder = NULL;
    struct stat own, manifest;

    if (directory < 0 || fstat(directory, &own))
        return sg_fail(errno,
                       "cannot open the model %s: %m; name a folder that `siamgate train` "
                       "or `learn` wrote",
                       path);

    int result = read_manifest(directory, &manifest, &folder)
                     ?: check_trust(&own, "the folder")
                        ?: check_trust(&manifest, SG_FOLDER_MANIFEST);

    for (size_t i = 0; !result && i < folder->count; i++)
        result = read_listed(directory, folder, &folder->files[i]);
    if (result)
        return sg_fail_in(result, "model %s", path);
    *out = SG_TAKE(folder);
    return 0;
}

static void closedir_cleanup(DIR **listing)
{
    if (*listing)
        closedir(*listing);
}

static const char *next_name(DIR *listing)
{
    const struct dirent *entry = readdir(listing);

    while (entry && (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")))
        entry = readdir(listing);
    return entry ? entry->d_name : NULL;
}

static int unwritable(const char *path)
{
    return sg_fail(errno,
                   "cannot write the model %s: %m; check its parent folder, the permissions "
                   "and free space",
                   path);
}

/* The path without links or trailing slashes, so that a draft can be made beside it. */
static char *resolve(const char *path)
{
    char *resolved = realpath(path, NULL) ?: sg_format("%s", path);

    for (size_t end = strlen(resolved); end > 1 && resolved[end - 1] == '/'; end--)
        resolved[end - 1] = 0;
    return resolved;
}

/* Sets *old to the manifest of the model at `target`, if there is one. */
static int inspect_target(const char *target, const char *kind, struct sg_folder **old)
{
    SG_AUTO(free) char *parent = sg_format("%s", target);
    SG_AUTO(closedir) DIR *listing = opendir(target);
    struct stat status;

    if ((!listing && (errno != ENOENT || !*target)) ||
        faccessat(AT_FDCWD, dirname(parent), W_OK | X_OK, AT_EACCESS))
        return unwritable(target);
    if (listing && next_name(listing) && read_manifest(dirfd(listing), &status, old))
        return sg_fail(EEXIST,
                       "%s holds files but no model that this siamgate can read; name a "
                       "new or empty folder",
                       target);
    if (*old && strcmp(sg_folder_kind(*old), kind) != 0)
        return sg_fail(EEXIST,
                       "%s holds a %.20s model, and the new one is a %s model; name another folder",
                       target, sg_folder_kind(*old), kind);
    return 0;
}

int sg_folder_check_target(const char *path, const char *kind)
{
    SG_AUTO(free) char *target = resolve(path);
    SG_AUTO(sg_folder) struct sg_folder *old = NULL;

    return inspect_target(target, kind, &old);
}

static int write_member(const char *draft, const char *name, const void *data, size_t size)
{
    SG_AUTO(free) char *path = sg_format("%s/%s", draft, name);

    return sg_file_replace(path, data, size, FILE_MODE)
               ?: chmod(path, FILE_MODE) ? unwritable(draft)
                                         : 0;
}

static int sync_folder(const char *path)
{
    SG_AUTO(close) int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return directory < 0 || fsync(directory);
}

static int write_draft(const struct sg_folder *folder, const char *draft)
{
    SG_AUTO(free) char *text = sg_manifest_text(folder);
    int result = write_member(draft, SG_FOLDER_MANIFEST, text, strlen(text));

    if (strlen(text) > SG_FOLDER_MAX_MANIFEST_BYTES)
        return sg_fail(EFBIG,
                       "the model's manifest passes the limit of %lu MB; train on fewer "
                       "columns or categories",
                       SG_FOLDER_MAX_MANIFEST_BYTES >> 20);
    for (size_t i = 0; !result && i < folder->count; i++) {
        const struct sg_blob *file = &folder->files[i].blob;

        result = write_member(draft, file->name, file->data, file->size);
    }
    return result ?: chmod(draft, FOLDER_MODE) || sync_folder(draft) ? unwritable(draft) : 0;
}

/* Removes the model's own files from `path`, moves any others to `heir`, and removes the folder. */
static void dissolve(const char *path, const struct sg_folder *model, const char *heir)
{
    SG_AUTO(closedir) DIR *listing = opendir(path);

    if (!listing)
        return;
    unlinkat(dirfd(listing), SG_FOLDER_MANIFEST, 0);
    for (size_t i = 0; i < model->count; i++)
        unlinkat(dirfd(listing), model->files[i].blob.name, 0);
    for (const char *name; (name = next_name(listing));) {
        SG_AUTO(free) char *destination = sg_format("%s/%s", heir, name);

        renameat2(dirfd(listing), name, AT_FDCWD, destination, RENAME_NOREPLACE);
    }
    if (rmdir(path))
        sg_note("files from beside the old model are left in %s", path);
}

int sg_folder_save(const struct sg_folder *folder, const char *path)
{
    SG_AUTO(free) char *target = resolve(path);
    SG_AUTO(free) char *draft = sg_format("%s.XXXXXX", target);
    SG_AUTO(sg_folder) struct sg_folder *old = NULL;
    int result = inspect_target(target, sg_folder_kind(folder), &old);

    if (result)
        return result;
    if (!mkdtemp(draft))
        return unwritable(path);
    result = write_draft(folder, draft);
    /* A plain rename replaces an empty folder, and fails if it has gained files meanwhile. */
    if (!result && renameat2(AT_FDCWD, draft, AT_FDCWD, target, old ? RENAME_EXCHANGE : 0))
        result = unwritable(path);
    /* The exchange must reach the disk before the old files go. */
    if (!result && old) {
        SG_AUTO(free) char *parent = sg_format("%s/..", target);

        sync_folder(parent);
    }
    if (result || old)
        dissolve(draft, result ? folder : old, target);
    return result;
}
