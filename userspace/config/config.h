/* The configuration: one INI file, overridden by flags. docs/configuration.md lists its keys. */
#pragma once

#include <limits.h>
#include <net/if.h>
#include <sys/socket.h>

#include "bpf/state.h"
#include "cascade/policy.h"
#include "config/fleet.h"
#include "config/prefixes.h"

#define SG_CONFIG_DEFAULT_PATH "/etc/siamgate/siamgate.conf"
/* Long lists belong in list files. */
#define SG_CONFIG_FILE_MAX (1 << 20)
#define SG_CONFIG_LINE_MAX 8192
#define SG_ACCOUNT_NAME_SIZE 64

enum sg_xdp_mode {
    SG_XDP_AUTO,
    SG_XDP_NATIVE,
    SG_XDP_GENERIC,
};

struct sg_interface {
    char name[IF_NAMESIZE];
    bool inside;
    unsigned group; /* interfaces with the same number share their state; 0 is alone */
};

/* Everything but the lists. It holds no pointer, so a copy can go to another process. */
struct sg_settings {
    struct sg_interface interfaces[SG_MAX_LINKS];
    unsigned interface_count;
    unsigned xdp_mode; /* enum sg_xdp_mode */

    unsigned blocking; /* 1 to drop, 0 to alert only */
    struct sg_policy_settings policy;
    char model[PATH_MAX]; /* empty: the shipped one */
    bool protect_network; /* own addresses, routers and resolvers */
    struct sg_sizes sizes;

    char eve[PATH_MAX]; /* a file, "-" or "syslog" */
    bool log_flows;
    uint32_t stats_seconds;          /* 0: no stats records */
    struct sockaddr_storage metrics; /* AF_UNSPEC: no metrics */
    struct sg_fleet_settings fleet;

    /* Empty for the defaults. */
    char user[SG_ACCOUNT_NAME_SIZE], group[SG_ACCOUNT_NAME_SIZE], state_folder[PATH_MAX];
};

struct sg_config {
    struct sg_settings settings;
    struct sg_prefixes lists[SG_LIST_COUNT]; /* sorted; those that follow the network are empty */
};

struct sg_config_source {
    const char *path; /* NULL: no file */
    /* "SECTION.KEY=VALUE" each. They add to lists, but any interface replaces the file's. */
    char **overrides;
    size_t override_count;
};

void sg_config_free(struct sg_config *config);
SG_DEFINE_AUTO(sg_config)

/* Reads the file and its list files. A failure names the line and suggests the fix. */
int sg_config_load(const struct sg_config_source *source, struct sg_config **out);

/* Fails if the settings name a class that the model does not have. */
int sg_config_check_classes(const struct sg_settings *settings, const struct sg_live_model *model);
