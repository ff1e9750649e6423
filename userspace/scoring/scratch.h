/* A file in memory, for text and objects that are too large to copy around. */
#pragma once

#include <stdio.h>

/* Starts zeroed. */
struct sg_scratch {
    FILE *file;
    void *data; /* after sg_scratch_finish() */
    size_t size;
};

void sg_scratch_cleanup(struct sg_scratch *scratch);

int sg_scratch_open(struct sg_scratch *scratch);

/* Ends the writing, which fails if any of it did. Rewinds the file, and maps it as `data`. */
int sg_scratch_finish(struct sg_scratch *scratch);
