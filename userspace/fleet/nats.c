#include "fleet/nats.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/error.h"

#define TEXT(number) #number
#define VERSION(major, minor) TEXT(major) "." TEXT(minor)
/* Its structures change with each minor version, and so does its file's name. */
#define LIBRARY_VERSION VERSION(NATS_VERSION_MAJOR, NATS_VERSION_MINOR)

struct sg_nats sg_nats;

int sg_nats_load(void)
{
    if (sg_nats.js_Publish)
        return 0;
    /* libnats would trust the system's authorities besides ours, and parse them at each connect. */
    setenv("SSL_CERT_FILE", "/dev/null", 1);
    setenv("SSL_CERT_DIR", "/dev/null", 1);
    void *library = dlopen("libnats.so." LIBRARY_VERSION, RTLD_NOW);
    bool whole = library;
    struct sg_nats found;

#define X(name) whole = whole && (found.name = dlsym(library, #name));
    SG_NATS_CALLS(X)
#undef X
    if (!whole)
        return sg_fail(ELIBACC, "%s; a fleet needs the package libnats" LIBRARY_VERSION, dlerror());
    sg_nats = found;
    return 0;
}
