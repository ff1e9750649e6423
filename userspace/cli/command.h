/* A command is a file in this folder that describes itself with SG_COMMAND and parses with argp. */
#pragma once

#include <argp.h>

enum sg_command_group {
    SG_GROUP_PROTECT,
    SG_GROUP_OPERATE,
    SG_GROUP_MODELS,
    SG_GROUP_COUNT
};

struct sg_command {
    const char *name;
    const char *summary;
    enum sg_command_group group;
    /*
     * argv[0] is "siamgate NAME". Returns 0, a negative errno after sg_fail() (exit status 1, and
     * the message is printed), or a positive exit status when it has said everything itself.
     * Wrong usage goes through argp_error(), which exits with status 2.
     */
    int (*run)(int argc, char **argv);
};

/* Adds a command to the program; the linker gathers them into one table. */
#define SG_COMMAND(word, group_, summary_, function)                                               \
    static const struct sg_command sg_command_##word = {#word, summary_, group_, function};        \
    __attribute__((                                                                                \
        used,                                                                                      \
        section("sg_commands"))) static const struct sg_command *const sg_command_entry_##word =   \
        &sg_command_##word

/* An option's value as a whole number in [min, max]; anything else is a usage error. */
long sg_option_integer(struct argp_state *state, const char *option, const char *text, long min,
                       long max);

/* The same for a real number. "5%" is read as 0.05. */
double sg_option_real(struct argp_state *state, const char *option, const char *text, double min,
                      double max);
