/*
 * One connection to one NATS server, and the fleet's streams there. Every call may wait for the
 * network, for some seconds. A broken session stays broken: libnats's own reconnection would
 * buffer what is published meanwhile, and its key-value watchers stay silent after a server is
 * lost.
 */
#pragma once

#include "base/memory.h"
#include "config/fleet.h"

/* The first three are key-value buckets. */
enum sg_store {
    SG_STORE_LISTS, /* first, so that a lift is known before the blocks that it voids */
    SG_STORE_BLOCKS,
    SG_STORE_GATEWAYS,
    SG_STORE_ALERTS,
    SG_STORE_COUNT
};

/* The server repeats each value that it stores in these to whoever listens. */
#define SG_STORES_FED (SG_STORE_BLOCKS + 1)

struct sg_stored {
    enum sg_store store;
    const char *key, *value;
    size_t size; /* 0 for a deletion */
    uint64_t sequence;
    int64_t stored_ms; /* by the server's clock; only when reading */
};

struct sg_store_state {
    int64_t created_ns;
    uint64_t count, last_sequence;
};

struct sg_session;

typedef void sg_stored_handler(void *context, const struct sg_stored *stored);

/*
 * Borrows the settings. `patience` multiplies its waits. Gives -EACCES if the server refuses the
 * credentials.
 */
int sg_session_open(const struct sg_fleet_settings *settings, const json_t *secrets,
                    const struct sg_fleet_server *server, unsigned patience,
                    struct sg_session **out);

/* Waits for a listener's last call. */
void sg_session_free(struct sg_session *session);
SG_DEFINE_AUTO(sg_session)

void sg_session_set_patience(struct sg_session *session, unsigned patience);

bool sg_session_is_broken(const struct sg_session *session);

/*
 * Calls the handler, on another thread, with each value as it is stored. Some may be missed, which
 * shows in their sequence. The last call, when the session breaks or is freed, has NULL.
 */
int sg_session_listen(struct sg_session *session, sg_stored_handler *handler, void *context);

/* Looks a store up, and makes it if there is none. */
int sg_session_look(struct sg_session *session, enum sg_store store, struct sg_store_state *out);

/* Calls the handler with each value after that sequence, in order, to the store's end. */
int sg_session_read(struct sg_session *session, enum sg_store store, uint64_t after,
                    sg_stored_handler *handler, void *context);

/* Succeeds once most replicas have it. A repeat with the same `id`, unless NULL, is stored once. */
int sg_session_put(struct sg_session *session, enum sg_store store, const char *key,
                   const char *value, const char *id);
