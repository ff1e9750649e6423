/* Gets siamgate's programs onto one interface, in the best mode that its driver allows. */
#pragma once

#include "config/config.h"
#include "daemon/hooks.h"
#include "datapath/kernel.h"

struct sg_device {
    int ifindex;   /* 0 if there is no such interface */
    unsigned type; /* ARPHRD_* */
    int mtu;
    bool up;
};

struct sg_device sg_device_query(const char *name);

/* Fails if the interface is missing, or has something that rules the programs out. */
int sg_attach_check(const char *name);

/*
 * Leaves programs that serve `kernel` as this link where they are, replaces other programs of
 * siamgate, and adds what is missing. `*hooks` tells what is there afterwards, also after a
 * failure.
 */
int sg_attach(const struct sg_kernel *kernel, unsigned link, const char *name,
              enum sg_xdp_mode mode, struct sg_hooks *hooks);
