/*
 * Reads and writes a fleet's stores without a gateway's checks, on the first server that answers.
 *   fleet_peer CONFIG STORE             prints each key and value
 *   fleet_peer CONFIG STORE KEY VALUE...  publishes
 */
#include "base/error.h"
#include "config/config.h"
#include "config/values.h"
#include "fleet/nats.h"
#include "fleet/session.h"

/* The machine that runs the tests may be busy. */
#define PATIENCE 4

static void print(void *context, const struct sg_stored *stored)
{
    (void)context;
    printf("%s %.*s\n", stored->key, (int)stored->size, stored->value);
}

static int run(int argc, char **argv)
{
    static const char *const stores[] = {"lists", "blocks", "gateways", "alerts", NULL};
    SG_AUTO(sg_config) struct sg_config *config = NULL;
    SG_AUTO(sg_session) struct sg_session *session = NULL;
    json_auto_t *secrets = NULL;
    unsigned store;
    int result = sg_parse_choice(argv[2], stores, &store)
                     ?: sg_config_load(&(struct sg_config_source){.path = argv[1]}, &config)
                     ?: sg_fleet_read_secrets(&config->settings.fleet, &secrets) ?: sg_nats_load();

    if (result)
        return result;
    const struct sg_fleet_settings *fleet = &config->settings.fleet;

    for (unsigned i = 0; i < fleet->server_count && !session; i++)
        result = sg_session_open(fleet, secrets, &fleet->servers[i], PATIENCE, &session);
    if (argc == 3)
        return result ?: sg_session_read(session, store, 0, print, NULL);
    for (int i = 3; i < argc && !result; i += 2)
        result = sg_session_put(session, store, argv[i], argv[i + 1], NULL);
    return result;
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc % 2 == 0) {
        sg_note("usage: fleet_peer CONFIG STORE [KEY VALUE]...");
        return 2;
    }
    if (!run(argc, argv))
        return 0;
    sg_note("%s", sg_error_message());
    return 1;
}
