#pragma once

#include <stddef.h>

/* The path of a file in memory that holds these bytes until the next call. */
const char *sg_text_file(const void *text, size_t size);
