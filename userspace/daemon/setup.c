#include "daemon/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.h"
#include "model/manifest.h"

/* Each file starts on a cache line, as it would from the allocator. */
#define PADDED(size) (((size) + 63) & ~(size_t)63)

struct header {
    struct sg_settings settings;
    size_t secrets_size; /* they follow the header */
    size_t count;
    struct {
        char name[NAME_MAX + 1];
        size_t offset, size;
    } files[SG_FOLDER_MAX_FILES + 1];
};

static int append(int fd, struct header *header, const struct sg_blob *blob)
{
    size_t index = header->count++;
    size_t offset = PADDED(index ? header->files[index - 1].offset + header->files[index - 1].size
                                 : sizeof(*header) + header->secrets_size);

    snprintf(header->files[index].name, sizeof(header->files[index].name), "%s", blob->name);
    header->files[index].offset = offset;
    header->files[index].size = blob->size;
    return pwrite(fd, blob->data, blob->size, (off_t)offset) == (ssize_t)blob->size ? 0 : -1;
}

static int append_model(int fd, struct header *header, const struct sg_folder *model)
{
    SG_AUTO(free) char *manifest = sg_manifest_text(model);
    int result = 0;

    for (size_t i = 0; i < model->count && !result; i++)
        result = append(fd, header, &model->files[i].blob);
    return result
               ?: append(fd, header,
                         &(struct sg_blob){SG_FOLDER_MANIFEST, manifest, strlen(manifest)});
}

int sg_setup_pack(const struct sg_settings *settings)
{
    SG_AUTO(sg_folder) struct sg_folder *model = NULL;
    SG_AUTO(free) struct header *header = sg_alloc(1, sizeof(*header));
    json_auto_t *secrets = NULL;
    int result = (*settings->model ? sg_folder_load(settings->model, &model) : 0)
                     ?: sg_fleet_read_secrets(&settings->fleet, &secrets);

    if (result)
        return result;
    SG_AUTO(free) char *text = json_dumps(secrets, 0);
    int fd = memfd_create("siamgate-setup", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    header->settings = *settings;
    header->secrets_size = strlen(text) + 1;
    if (fd >= 0 && (!model || !append_model(fd, header, model)) &&
        pwrite(fd, header, sizeof(*header), 0) == (ssize_t)sizeof(*header) &&
        pwrite(fd, text, header->secrets_size, sizeof(*header)) == (ssize_t)header->secrets_size &&
        !fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK))
        return fd;
    result = sg_fail(errno, "cannot hold the model in memory: %m; free some");
    close_cleanup(&fd);
    return result;
}

int sg_setup_unpack(int fd, struct sg_setup *out)
{
    struct sg_blob blobs[SG_FOLDER_MAX_FILES + 1];
    struct stat status;
    void *mapping = fstat(fd, &status)
                        ? MAP_FAILED
                        : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

    if (mapping == MAP_FAILED)
        return sg_fail(errno, "cannot map the model: %m; free some memory");
    const struct header *header = mapping;
    struct sg_setup setup = {header->settings, NULL, (const char *)(header + 1), mapping,
                             (size_t)status.st_size};

    for (size_t i = 0; i < header->count; i++)
        blobs[i] =
            (struct sg_blob){header->files[i].name, (char *)mapping + header->files[i].offset,
                             header->files[i].size};
    int result = header->count ? sg_folder_load_blobs(blobs, header->count, &setup.model)
                               : sg_live_folder_shipped(&setup.model);

    if (result)
        sg_setup_cleanup(&setup);
    else
        *out = setup;
    return result;
}

void sg_setup_cleanup(struct sg_setup *setup)
{
    sg_folder_cleanup(&setup->model);
    if (setup->mapping)
        munmap(setup->mapping, setup->size);
    setup->model = setup->mapping = NULL;
}
