/* The shipped model's files, built into the program. */
#include <errno.h>

#include "base/error.h"
#include "cascade/model.h"

int sg_live_folder_shipped(struct sg_folder **out)
{
    (void)out;
    return sg_fail(ENOENT, "this build has no model of its own; name one with --model");
}
