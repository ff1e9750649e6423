/*
 * The shipped model with changes: the first line is JSON that is merged into its manifest, and the
 * rest is its memory. A model that loads goes on to judge events that are made of the same bytes.
 */
#include <string.h>

#include "cascade/policy.h"
#include "datapath/local.h"
#include "learning/lesson.h"

#define EVENTS 24

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void ignore(void *context, const struct sg_alert *alert)
{
    (void)context;
    (void)alert;
}

static void judge(struct sg_live_model *model, const uint8_t *data, size_t size)
{
    static const struct sg_sizes sizes = {64, 64, 64, 64, 64, 64};
    SG_AUTO(sg_local) struct sg_local *local = sg_local_new(&sizes, 1, NULL, NULL);
    SG_AUTO(sg_policy)
    struct sg_policy *policy =
        sg_policy_new(sg_local_tables(local), model, &sg_default_policy, ignore, NULL);
    struct sg_suspect suspect;

    for (size_t i = 0; i < EVENTS; i++) {
        struct sg_event event = {.key.used = 1, .time_ns = 1 + i, .view = i % 3};

        event.margin = (int8_t)data[i % size] * SG_MARGIN_ONE;
        for (size_t j = 0; j < SG_FEATURE_COUNT; j++)
            event.features[j] = data[size - 1 - (i + j) % size];
        sg_policy_handle(policy, &event, 1);
    }
    sg_policy_suspects(policy, NULL, EVENTS, &suspect, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct sg_folder *folder;
    const uint8_t *end = memchr(data, '\n', size);

    if (!folder && sg_live_folder_shipped(&folder))
        abort();
    if (!end || sg_folder_put(folder, "memory.safetensors", end + 1, data + size - end - 1))
        return 0;

    json_t *info = sg_folder_info(folder);
    json_auto_t *original = json_deep_copy(info);
    json_auto_t *changes = json_loadb((const char *)data, end - data, 0, NULL);
    SG_AUTO(sg_pupil) struct sg_pupil pupil = {.folder = folder};

    if (json_object_update_recursive(info, changes) == 0)
        sg_pupil_read(&pupil);
    if (pupil.model)
        judge(pupil.model, data, size);
    pupil.folder = NULL;
    json_object_clear(info);
    json_object_update(info, original);
    return 0;
}
