/* What the commands that talk to the daemon have in common. */
#pragma once

#include <argp.h>

#include "control/client.h"

struct sg_remote {
    const char *run_folder;
    bool json;
};

/* --run-dir and --json. A parser sets state->child_inputs[0] to its sg_remote at ARGP_KEY_INIT. */
extern const struct argp_child sg_remote_options[];

/* Parses the options of a command that has no others and no arguments. */
struct sg_remote sg_remote_parse(int argc, char **argv, const char *description);

/* Prints a reply: as JSON if that was asked for, else with `print`. Notes its warnings. */
void sg_remote_show(const struct sg_remote *remote, json_t *reply, void (*print)(json_t *reply));

/* Asks the daemon, and shows its reply. */
int sg_remote_run(const struct sg_remote *remote, const struct sg_control_request *request,
                  void (*print)(json_t *reply));

/* Whether a daemon with this status drops, in words. */
const char *sg_remote_mode_text(const json_t *status);

/* Prints a reply's "message". */
void sg_remote_print_message(json_t *reply);

#define SG_REMOTE_LABEL "%-12s"

/* "label  name count, name count", of the members that are not 0. */
void sg_remote_print_counts(const char *label, json_t *counts);

/* Prints the array "blocks" of a reply as a table. */
void sg_remote_print_blocks(json_t *reply);

/* A member of an object, or "", 0 or false. */
const char *sg_member_text(const json_t *object, const char *name);
uint64_t sg_member_count(const json_t *object, const char *name);
bool sg_member_true(const json_t *object, const char *name);
