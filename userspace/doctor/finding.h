/* How the checks record what they find. */
#pragma once

#include <jansson.h>

enum sg_level {
    SG_LEVEL_OK,
    SG_LEVEL_WARNING,
    SG_LEVEL_PROBLEM
};

struct sg_check {
    json_t *findings;
    const char *subject, *name;
};

/* Unless the level is OK, the text is "finding; remedy", like an error message. */
void sg_check_found(const struct sg_check *check, enum sg_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
