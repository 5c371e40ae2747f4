/* A client's connection: decodes its requests, starts them, and sends their answers in order.
 *
 * Produce requests are pipelined: each starts while earlier ones wait for their replicas. Any other
 * request runs alone, as in Kafka, so that it sees the effects of those before it. */
#pragma once

#include "server/request.h"
#include "server/stats.h"

/* What the connections of a node share, across its data loops. */
typedef struct {
    atomic_int connections, fetch_sessions;
    struct coord_service *groups;
    struct txn_service *txn;
} server_shared;

/* What the connections of one data loop share. */
typedef struct {
    server_shared *shared;
    node_lane *node;
    server_connection *connections;
    int64_t next_producer_id, producer_ids_end;
    server_stats stats;
} server_lane;

struct server_connection {
    server_lane *lane;
    const config_listener *listener;
    tm_link *link;
    auth_identity identity;

    /* Kept between requests for their handlers. */
    struct fetch_session *fetch_session;
    int32_t first_batches_open; /* Of idempotent producers, and not yet answered. */
    int64_t refused_producer_id, refused_producer_until_ms, gaps_excused_until_ms;

    server_request *requests; /* Oldest first. */
    size_t request_count, request_bytes;
    bool on_trial, used, closing;
    int64_t active_ms;
    tm_task advance;
    tm_timer idle;
    server_connection *prev, *next;
};

/* Takes the link, or closes it if the node has max.connections already. */
void server_connection_accept(server_lane *lane, const config_listener *listener, tm_link *link);
void server_connection_close(server_connection *connection);

/* For request.c. Sends the answers that are ready and starts what may start, later in this turn. */
void server_connection_advance(server_connection *connection);
void server_request_release(server_request *request);
