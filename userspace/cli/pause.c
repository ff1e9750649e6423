/* `reload`, and the commands that also work with no daemon: `pause`, `resume` and `detach`. */
#include <errno.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/remote.h"
#include "daemon/orphans.h"

static int run_reload(int argc, char **argv)
{
    struct sg_remote remote = sg_remote_parse(
        argc, argv,
        "Reads the configuration, the lists and the model again, and reopens the log. If any is "
        "bad, the old ones stay.");

    return sg_remote_run(&remote, &(struct sg_control_request){.command = SG_CONTROL_RELOAD},
                         sg_remote_print_message);
}

static int run_anyhow(enum sg_control_command command, const char *description, int argc,
                      char **argv)
{
    struct sg_remote remote = sg_remote_parse(argc, argv, description);
    struct sg_control_request request = {.command = command};
    json_auto_t *reply = NULL;
    int result = sg_control_ask(remote.run_folder, &request, &reply);

    if (result && result != -EREMOTEIO && result != -EACCES)
        result = sg_orphans_command(command, &reply);
    if (!result)
        sg_remote_show(&remote, reply, sg_remote_print_message);
    return result;
}

static int run_pause(int argc, char **argv)
{
    return run_anyhow(
        SG_CONTROL_PAUSE,
        "Stops all drops at once, until `resume`. Alerts go on. Works with no daemon.", argc, argv);
}

static int run_resume(int argc, char **argv)
{
    return run_anyhow(SG_CONTROL_RESUME, "Ends a pause. Works with no daemon.", argc, argv);
}

static int run_detach(int argc, char **argv)
{
    return run_anyhow(SG_CONTROL_DETACH,
                      "Takes siamgate's programs off the interfaces, and ends the daemon. With no "
                      "daemon, removes what a killed one has left in this network namespace.",
                      argc, argv);
}

SG_COMMAND(reload, SG_GROUP_OPERATE, "Read the configuration, lists and model again", run_reload);
SG_COMMAND(pause, SG_GROUP_OPERATE, "Stop all drops at once", run_pause);
SG_COMMAND(resume, SG_GROUP_OPERATE, "Drop again after a pause", run_resume);
SG_COMMAND(detach, SG_GROUP_OPERATE, "Remove siamgate from the interfaces", run_detach);
