/*
 * Teaching a finished model a further class from a few rows. A copy of the Siamese net learns it,
 * set against the model's memory, a sample of its training rows. The cascade itself stays as it
 * was.
 */
#pragma once

#include "learning/rows.h"

struct sg_pupil {
    struct sg_folder *folder;
    struct sg_live_model *model;
    struct sg_live_rows memory; /* classes are the model's */
};

void sg_pupil_cleanup(struct sg_pupil *pupil);

/* Reads the model and its memory from pupil->folder. */
int sg_pupil_read(struct sg_pupil *pupil);

/* Opens the model at `path`, as sg_live_folder_open() does. */
int sg_pupil_open(const char *path, struct sg_pupil *pupil);

/* The class of that name, added if it is new; or a negative errno. */
int sg_pupil_class(struct sg_pupil *pupil, const char *name);

/* Trains the copy on the memory and these rows, a sample of which joins the memory. */
int sg_pupil_teach(struct sg_pupil *pupil, const struct sg_live_rows *rows, uint64_t seed);

/* Of the rows of one class, the share that the whole cascade now calls an attack. NaN if none. */
double sg_pupil_flags(struct sg_pupil *pupil, const struct sg_live_rows *rows, unsigned class);

int sg_pupil_save(struct sg_pupil *pupil, const char *path);

/* Puts a sample of each class's rows into a model's folder, as its memory. */
int sg_memory_put(const struct sg_live_rows *rows, uint64_t seed, struct sg_folder *folder);
