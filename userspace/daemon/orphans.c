#include "daemon/orphans.h"

#include <errno.h>
#include <net/if.h>
#include <signal.h>

#include "base/error.h"
#include "daemon/claim.h"
#include "daemon/hooks.h"
#include "daemon/privileges.h"
#include "datapath/kernel.h"

static const char *outcome(enum sg_control_command command)
{
    return command == SG_CONTROL_PAUSE    ? "Paused"
           : command == SG_CONTROL_RESUME ? "Resumed"
                                          : "Detached from";
}

static int set_paused(__u32 program_id, bool paused)
{
    SG_AUTO(sg_kernel) struct sg_kernel *kernel = NULL;
    int result = sg_kernel_adopt(program_id, &kernel);

    if (!result)
        kernel->tables.control->paused = paused;
    return result;
}

/* A daemon that lives, but did not answer, would attach again. Sets `*told` if there was one. */
static int end_daemons(const struct if_nameindex *all, bool *told)
{
    pid_t last = -1;

    for (const struct if_nameindex *each = all; each->if_index; each++) {
        pid_t daemon = sg_claim_guard_of(each->if_name);

        if (daemon < 0 || daemon == last)
            continue;
        if (!daemon || (kill(daemon, SIGTERM) && errno != ESRCH))
            return sg_fail(EPERM, "a daemon that does not answer will attach to %s again; stop it",
                           each->if_name);
        last = daemon;
        *told = true;
    }
    return 0;
}

int sg_orphans_command(enum sg_control_command command, json_t **reply)
{
    int result = sg_privileges_check();

    if (result)
        return sg_fail_in(result, "no daemon answers");
    struct if_nameindex *all = if_nameindex();
    SG_AUTO(free) char *names = NULL;
    bool told = false;

    if (!all)
        return sg_fail(errno, "cannot list the interfaces: %m; allow netlink sockets");
    sg_hooks_set_verbose(false);
    for (const struct if_nameindex *each = all; each->if_index; each++) {
        struct sg_hooks hooks = sg_hooks_find((int)each->if_index);

        if (!hooks.tc_id && !hooks.xdp_id)
            continue;
        SG_AUTO(free) char *before = names;

        names = sg_format("%s%s%s", before ?: "", before ? ", " : "", each->if_name);
        result = (command == SG_CONTROL_DETACH
                      ? sg_hooks_detach((int)each->if_index)
                      : set_paused(hooks.xdp_id ?: hooks.tc_id, command == SG_CONTROL_PAUSE))
                     ?: result;
    }
    if (command == SG_CONTROL_DETACH)
        result = end_daemons(all, &told) ?: result;
    if_freenameindex(all);
    if (!result && !names && command != SG_CONTROL_DETACH)
        result = sg_fail(ENOENT, "siamgate is on no interface of this network namespace, so it "
                                 "drops nothing; `siamgate run` starts it");
    if (result)
        return result;
    SG_AUTO(free)
    char *message = names ? sg_format("%s %s, %s.", outcome(command), names,
                                      !told ? "without a daemon"
                                            : "and told the daemon, which did not answer, to end")
                          : sg_format("Nothing was attached.");

    *reply = json_pack("{s:o}", "message", sg_control_text(message));
    return 0;
}
