/* The data path's reasons in words. */
#pragma once

#include "bpf/reasons.h"

/* "blocked_source" */
static inline const char *sg_reason_name(enum sg_reason reason)
{
#define X(constant, name, meaning) name,
    static const char *const names[] = {SG_REASONS(X)};
#undef X

    return names[reason];
}

/* "its source is blocked" */
static inline const char *sg_reason_meaning(enum sg_reason reason)
{
#define X(constant, name, meaning) meaning,
    static const char *const meanings[] = {SG_REASONS(X)};
#undef X

    return meanings[reason];
}
