/* Lists of labelled captures: the columns file, class and, if wanted, filter, kind and group. */
#pragma once

#include "cascade/model.h"

struct sg_label {
    char *path; /* relative to the list's folder, unless absolute */
    char *name; /* as the list has it */
    char *filter, *kind, *group;
    unsigned class; /* in `classes` */
};

struct sg_labels {
    struct sg_label *items;
    size_t count, capacity;
    char classes[SG_MAX_CLASSES][SG_CLASS_NAME_SIZE]; /* "benign", then in order of appearance */
    unsigned class_count;
};

void sg_labels_cleanup(struct sg_labels *labels);

/* Reads the lists into zeroed labels. Every capture that they name must exist. */
int sg_labels_read(char *const *paths, size_t count, struct sg_labels *labels);

/* Adds one capture. Its strings are copied. */
int sg_labels_add(struct sg_labels *labels, const struct sg_label *label, const char *class);
