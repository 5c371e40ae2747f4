/* A client's connection: decodes its requests, starts them, and sends their answers in order.
 *
 * Produce requests are pipelined: each starts while earlier ones wait for their replicas. Any other
 * request runs alone, as in Kafka, so that it sees the effects of those before it. */
#pragma once

#include "server/admission.h"
#include "server/holdings.h"
#include "server/inflation.h"
#include "server/request.h"
#include "server/stats.h"

/* What the connections of a node share, across its data loops. */
typedef struct {
    struct server_lane *lanes;
    size_t lane_count;
    server_admission admission;
    atomic_int fetch_sessions;
    _Atomic int64_t held_bytes; /* See server/holdings.h. */
    struct server_meters *meters;
    struct coord_service *groups;
    struct txn_service *txn;
} server_shared;

/* What the connections of one data loop share. */
typedef struct server_lane {
    server_shared *shared;
    node_lane *node;
    server_connection *connections;
    server_connection *trials; /* Oldest first. They are not among `connections`. */
    size_t trial_count;
    server_holdings holdings;
    server_inflation inflation;
    int64_t next_producer_id, producer_ids_end;
    server_stats stats;
} server_lane;

struct server_connection {
    server_lane *lane;
    const config_listener *listener;
    tm_link *link;
    auth_identity identity;
    struct auth_login *login; /* NULL without SASL. These four are login.c's. */
    bool logged_in;           /* No first login is awaited. */
    bool identified, bare_tokens;

    /* Kept between requests for their handlers. */
    struct fetch_session *fetch_session;
    size_t session_bytes;
    int32_t first_batches_open; /* Of idempotent producers, and not yet answered. */
    int64_t refused_producer_id, refused_producer_until_ms, gaps_excused_until_ms;

    server_request *requests; /* Oldest first. */
    size_t request_count, request_bytes;
    bool used, closing;
    bool paused, is_full;
    /* It is past a limit for clients, and is kept for a moment in case it is another node's. */
    bool on_trial;
    server_refusal refusal;
    server_holding holding;
    int64_t opened_ms, active_ms, receiving_since_ms;
    int64_t muted_until_ms; /* Zero unless it is over its quota. */
    tm_task advance;
    tm_timer patience, unmute;
    server_connection *prev, *next;
};

/* Takes the link, or closes it if the node has as many as it may. */
void server_connection_accept(server_lane *lane, const config_listener *listener, tm_link *link);
void server_connection_close(server_connection *connection);
/* Closes it, and tells the operator which limit is why. */
void server_connection_refuse(server_connection *connection, tm_limit limit, int64_t value);
/* Takes no further request until then. */
void server_connection_mute(server_connection *connection, int64_t until_ms);

/* For request.c. Sends the answers that are ready and starts what may start, later in this turn. */
void server_connection_advance(server_connection *connection);
void server_request_release(server_request *request);
