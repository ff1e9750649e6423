#include "daemon/privileges.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "base/memory.h"

#define OWN_NAME "siamgate"
/* The kernel's overflow id, which is `nobody` also on a system with no user database. */
#define NOBODY 65534

int sg_privileges_check(void)
{
    /* libxdp opens programs by their id, which CAP_BPF does not allow. */
    static const cap_value_t needed[] = {CAP_SYS_ADMIN, CAP_NET_ADMIN};
    cap_t held = cap_get_proc();
    int result = 0;

    for (size_t i = 0; i < SG_COUNT(needed) && !result; i++) {
        cap_flag_value_t value = CAP_CLEAR;

        if (cap_get_flag(held, needed[i], CAP_EFFECTIVE, &value) || value != CAP_SET)
            result = sg_fail(EPERM, "missing privileges: BPF programs need CAP_SYS_ADMIN and "
                                    "CAP_NET_ADMIN; run this as root, for example with sudo");
    }
    cap_free(held);
    return result;
}

int sg_account_find(const char *name, struct sg_account *out)
{
    const struct passwd *entry = getpwnam(*name ? name : OWN_NAME);

    if (!entry && *name)
        return sg_fail(ENOENT, "there is no user '%s'; add it, or change `user` under [daemon]",
                       name);
    *out = entry ? (struct sg_account){entry->pw_uid, entry->pw_gid}
                 : (struct sg_account){NOBODY, NOBODY};
    return 0;
}

int sg_group_find(const char *name, gid_t *out)
{
    const struct group *entry = getgrnam(*name ? name : OWN_NAME);

    if (!entry && *name)
        return sg_fail(ENOENT, "there is no group '%s'; add it, or change `group` under [daemon]",
                       name);
    *out = entry ? entry->gr_gid : getegid();
    return 0;
}

int sg_privileges_drop(const struct sg_account *account)
{
    /* libcap keeps the capabilities across the change of user; the mode then clears all sets. */
    if (cap_setgroups(account->group, 0, NULL) || cap_setuid(account->user) ||
        cap_set_mode(CAP_MODE_NOPRIV) || prctl(PR_SET_DUMPABLE, 0))
        return sg_fail(errno, "the worker cannot give up its privileges: %m; the daemon needs "
                              "CAP_SETUID, CAP_SETGID and CAP_SETPCAP, so run it as root");
    return 0;
}
