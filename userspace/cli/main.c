/* Finds the command, runs it, and turns its result into an exit status. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "cli/command.h"

#define EXIT_USAGE 2

extern const struct sg_command *const __start_sg_commands[] __attribute__((weak));
extern const struct sg_command *const __stop_sg_commands[] __attribute__((weak));

static void print_usage(FILE *out)
{
    static const char *const titles[SG_GROUP_COUNT] = {
        [SG_GROUP_PROTECT] = "Protect a network",
        [SG_GROUP_OPERATE] = "Operate a gateway",
        [SG_GROUP_MODELS] = "Work with models",
    };

    fputs("Usage: siamgate COMMAND [OPTION...]\n"
          "An inline intrusion preventer: stops scans, floods and password guessing.\n",
          out);
    for (enum sg_command_group group = 0; group < SG_GROUP_COUNT; group++) {
        fprintf(out, "\n%s:\n", titles[group]);
        for (__auto_type entry = &__start_sg_commands[0]; entry != __stop_sg_commands; entry++)
            if ((*entry)->group == group)
                fprintf(out, "  %-10s %s\n", (*entry)->name, (*entry)->summary);
    }
    fputs("\n'siamgate COMMAND --help' lists a command's options.\n", out);
}

static int run_command(int argc, char **argv)
{
    for (__auto_type entry = &__start_sg_commands[0]; entry != __stop_sg_commands; entry++) {
        if (strcmp(argv[0], (*entry)->name) != 0)
            continue;
        SG_AUTO(free) char *name = sg_format("siamgate %s", argv[0]);

        argv[0] = name;
        return (*entry)->run(argc, argv);
    }
    sg_note("there is no command '%s'; 'siamgate --help' lists them", argv[0]);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    int result = 0;

    argp_err_exit_status = EXIT_USAGE;
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
        print_usage(stdout);
    else if (!strcmp(argv[1], "--version"))
        puts("siamgate " SG_VERSION);
    else
        result = run_command(argc - 1, argv + 1);

    if (!result && (fflush(stdout) || ferror(stdout)))
        result = sg_fail(EIO, "cannot write the results: %m; check the free space");
    if (result < 0)
        sg_note("%s", sg_error_message());
    return result < 0 ? 1 : result;
}
