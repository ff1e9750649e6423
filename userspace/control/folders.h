/*
 * Where a daemon keeps its socket and its state. The defaults differ for each network namespace, so
 * that daemons which share a file system do not meet, and a command finds the one beside it.
 */
#pragma once

#include <sys/un.h>

#define SG_RUN_ROOT "/run/siamgate"
#define SG_STATE_ROOT "/var/lib/siamgate"
#define SG_STATE_FOLDER_MODE 0750

/* `chosen` unless NULL, else $SIAMGATE_RUN_DIR, else the default. The caller frees it. */
char *sg_run_folder(const char *chosen);

/* `chosen` unless empty, else $SIAMGATE_STATE_DIR, else the default. The caller frees it. */
char *sg_state_folder(const char *chosen);

/* Opens a folder, making it with `mode` and its parents if need be. Returns the descriptor. */
int sg_folder_open(const char *path, unsigned mode);

/* The control socket in an open run folder. The address is short however long the folder's is. */
struct sockaddr_un sg_control_address(int run_folder);
