/* One whole node: its partitions, its controller if it is a voter, and the Kafka protocol. It
 * reaches the world only through tm_loop, tm_link, tm_fs and quorum, so the server and the
 * simulator run the same code.
 *
 * Its life: open, start, run the loops; stop; after on_stopped or on_fatal, halt the loops; free.
 */
#pragma once

#include "controller/service.h"
#include "node/node.h"
#include "server/stats.h"

typedef struct server_core server_core;

/* Called from a link's on_frame. True if it has taken the link. */
typedef bool server_link_claim(void *context, tm_link *link, tm_bytes first_frame);

/* Before the loops run. The handler's on_stopped comes once the process may exit. */
TM_MUST_USE tm_rc server_core_open(const node_options *options, server_core **out, tm_error *err);
/* Before the loops run. `q` is borrowed, and is NULL unless the node is a voter. `claim`, which is
 * optional, is offered each link of the controller listener, with the options' context. */
void server_core_start(server_core *core, quorum *q, server_link_claim *claim);
/* In any state, once the loops and workers have halted, and before the quorum is freed. Closes its
 * links and writes nothing, so it also stands for a crash. */
void server_core_free(server_core *core);

/* On the control loop: a link of the controller listener. */
void server_core_accept_peer(server_core *core, const config_listener *listener, tm_link *link);
/* On that data loop, after on_ready: a link of another listener, from a client or a follower. */
void server_core_accept_client(server_core *core, const config_listener *listener, size_t data_loop,
                               tm_link *link);
/* On the control loop: begins a graceful stop. Calling it again does nothing. */
void server_core_stop(server_core *core);

node *server_core_node(server_core *core);
controller_service *server_core_controller(server_core *core); /* NULL unless a voter. */
/* These are safe on any thread. */
const server_stats *server_core_stats(const server_core *core, size_t data_loop); /* Or NULL. */
int32_t server_core_connections(const server_core *core);
int64_t server_core_held_bytes(const server_core *core); /* For clients: see server/holdings.h. */
