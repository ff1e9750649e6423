#include "learning/lesson.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "cascade/cascade.h"
#include "learning/fit.h"
#include "nets/safetensors.h"

#define MEMORY_FILE "memory.safetensors"
/* 256 bytes each. Benign traffic is the most varied, and the costliest to forget. */
#define BENIGN_MEMORIES 2048
#define CLASS_MEMORIES 256
#define MAX_MEMORIES (BENIGN_MEMORIES + SG_MAX_CLASSES * CLASS_MEMORIES)
#define LESSON_EPOCHS 60

void sg_pupil_cleanup(struct sg_pupil *pupil)
{
    sg_folder_cleanup(&pupil->folder);
    sg_live_model_cleanup(&pupil->model);
    sg_live_rows_cleanup(&pupil->memory);
}

static void sample(const struct sg_live_rows *rows, uint64_t seed, struct sg_live_rows *memory)
{
    SG_AUTO(free) uint32_t *order = sg_alloc(rows->count, sizeof(*order));
    size_t taken[SG_MAX_CLASSES] = {0};

    for (size_t i = 0; i < rows->count; i++)
        order[i] = i;
    sg_random_shuffle(&(struct sg_random){seed}, order, rows->count);
    for (size_t i = 0; i < rows->count; i++) {
        uint32_t class = rows->classes[order[i]];

        if (class < SG_MAX_CLASSES && taken[class]++ < (class ? CLASS_MEMORIES : BENIGN_MEMORIES))
            sg_live_rows_add(memory, rows->values + (size_t)order[i] * SG_FEATURE_COUNT, class, 0);
    }
}

int sg_memory_put(const struct sg_live_rows *rows, uint64_t seed, struct sg_folder *folder)
{
    SG_AUTO(sg_live_rows) struct sg_live_rows memory = {0};
    SG_AUTO(sg_tensors) struct sg_tensors tensors = {0};

    sample(rows, seed, &memory);

    SG_AUTO(free) float *classes = sg_alloc(memory.count, sizeof(*classes));

    for (size_t i = 0; i < memory.count; i++)
        classes[i] = (float)memory.classes[i];
    sg_tensors_add(&tensors, "rows", memory.values, memory.count, SG_FEATURE_COUNT);
    sg_tensors_add(&tensors, "classes", classes, memory.count, 0);
    return sg_tensors_save(&tensors, folder, MEMORY_FILE);
}

static int bad_memory(void)
{
    return sg_fail(EBADMSG, "the model is damaged (" MEMORY_FILE
                            " is out of range); restore it or train it again");
}

static int read_memory(struct sg_pupil *pupil)
{
    SG_AUTO(sg_tensors) struct sg_tensors tensors = {0};
    struct sg_blob file;
    size_t count;
    int result = sg_folder_get(pupil->folder, MEMORY_FILE, &file)
                     ?: sg_tensors_parse(&file, &tensors) ?: sg_tensors_count(&tensors, "classes", &count);

    if (result)
        return result;
    if (count > MAX_MEMORIES)
        return bad_memory();

    SG_AUTO(free) float *classes = sg_alloc(count, sizeof(float));
    SG_AUTO(free) float *rows = sg_alloc(count * SG_FEATURE_COUNT, sizeof(float));

    result = sg_tensors_read(&tensors, "classes", count, classes)
                 ?: sg_tensors_read(&tensors, "rows", count * SG_FEATURE_COUNT, rows);
    for (size_t i = 0; i < count * SG_FEATURE_COUNT && !result; i++)
        if (rows[i] < 0 || rows[i] > SG_FEATURE_LIMIT)
            return bad_memory();
    for (size_t i = 0; i < count && !result; i++) {
        if (classes[i] < 0 || classes[i] >= (float)pupil->model->class_count)
            return bad_memory();
        sg_live_rows_add(&pupil->memory, rows + i * SG_FEATURE_COUNT, (uint32_t)classes[i], 0);
    }
    return result;
}

int sg_pupil_read(struct sg_pupil *pupil)
{
    return sg_live_model_read(pupil->folder, &pupil->model) ?: read_memory(pupil);
}

int sg_pupil_open(const char *path, struct sg_pupil *pupil)
{
    return sg_live_folder_open(path, &pupil->folder) ?: sg_pupil_read(pupil);
}

int sg_pupil_class(struct sg_pupil *pupil, const char *name)
{
    struct sg_live_model *model = pupil->model;
    int found = sg_live_model_class(model, name);

    if (found >= 0)
        return found;
    if (model->class_count == SG_MAX_CLASSES)
        return sg_fail(E2BIG, "the model has %d classes, which is the limit; train a new one",
                       SG_MAX_CLASSES);

    struct sg_class *class = &model->classes[model->class_count];

    /* It starts from the most careful levels that any class has. */
    snprintf(class->name, sizeof(class->name), "%s", name);
    for (unsigned i = 0; i < model->class_count * SG_SUBJECT_COUNT; i++) {
        const struct sg_levels *other =
            &model->classes[i / SG_SUBJECT_COUNT].levels[i % SG_SUBJECT_COUNT];
        struct sg_levels *own = &class->levels[i % SG_SUBJECT_COUNT];

        own->alert = fmaxf(own->alert, other->alert);
        for (int footing = 0; footing < SG_FOOTING_COUNT; footing++)
            own->block[footing] = fmaxf(own->block[footing], other->block[footing]);
    }
    return (int)model->class_count++;
}

int sg_pupil_teach(struct sg_pupil *pupil, const struct sg_live_rows *rows, uint64_t seed)
{
    struct sg_live_rows *memory = &pupil->memory;

    sample(rows, seed, memory);

    SG_AUTO(free) float *scaled = sg_live_rows_for_nets(memory);
    struct sg_samples samples = {
        scaled, memory->count, SG_FEATURE_COUNT, memory->classes, pupil->model->class_count, NULL};
    struct sg_schedule schedule = {.epochs = LESSON_EPOCHS,
                                   .rate = 0.002f,
                                   .anneal = true,
                                   .seed = seed,
                                   .title = "Siamese net"};

    return (pupil->model->lessons ? 0 : sg_siamese_load(pupil->folder, SG_SIAMESE_FILE, &pupil->model->lessons)) ?: sg_siamese_train(pupil->model->lessons, &samples, &schedule, SG_STORED_EXAMPLES)
               ?: sg_memory_put(memory, seed, pupil->folder);
}

double sg_pupil_flags(struct sg_pupil *pupil, const struct sg_live_rows *rows, unsigned class)
{
    size_t count = 0, flagged = 0;

    for (size_t i = 0; i < rows->count; i++) {
        const float *row = rows->values + i * SG_FEATURE_COUNT;
        struct sg_event event = {0};
        struct sg_verdict verdict;

        if (rows->classes[i] != class)
            continue;
        for (int j = 0; j < SG_FEATURE_COUNT; j++)
            event.features[j] = (__u32)row[j];
        event.margin = (__s32)(sg_live_model_margin(pupil->model, row) * SG_MARGIN_ONE);
        sg_cascade_judge(pupil->model, SG_STAGE_DNN, &event, 1, &verdict);
        count++;
        flagged += verdict.class != SG_BENIGN;
    }
    return count ? (double)flagged / (double)count : NAN;
}

int sg_pupil_save(struct sg_pupil *pupil, const char *path)
{
    int result =
        sg_live_model_write(pupil->model, pupil->folder) ?: sg_folder_save(pupil->folder, path);

    if (!result)
        sg_note("wrote %s; 'siamgate run --model %s' uses it", path, path);
    return result;
}
