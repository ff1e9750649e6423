/* The daemon's side of the control socket: reads requests and writes replies, never blocking. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "daemon/loop.h"

/* More clients wait in the socket's backlog. */
#define SG_SERVER_CLIENTS_MAX 16

struct sg_server;
struct sg_client;

/* Must lead to one sg_server_reply(), now or later. `request` lasts only for the call. */
typedef void sg_server_handler(void *context, struct sg_client *client, json_t *request);

/* Makes the socket in an open run folder, for root and `group` only. Returns the descriptor. */
int sg_server_listen(int run_folder, gid_t group);

struct sg_server *sg_server_new(struct sg_loop *loop, int listener, sg_server_handler *handler,
                                void *context);

/* Only after the loop is freed. */
void sg_server_free(struct sg_server *server);

/* Sends the reply, whose reference it takes, and ends the connection. */
void sg_server_reply(struct sg_client *client, json_t *reply);

/* Hangs up on clients that have stalled. Call it about once a second. */
void sg_server_tick(struct sg_server *server);
