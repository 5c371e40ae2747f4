#include "server/connection.h"

#include <utlist.h>

#include "base/logger.h"
#include "server/api/fetch_session.h"
#include "server/api/table.h"
#include "server/txn/service.h"
#include "wire/gen/replication.h"
#include "wire/peer.h"

/* Past any of these, the connection is not read until it is back below. */
enum {
    REQUESTS_MAX = 256,
    REQUEST_BYTES_MAX = 8 << 20, /* What its open requests take in memory. */
    BACKLOG_BYTES_MAX = 4 << 20,
};

/* Clients at max.connections must not lock followers out, so a few more connections get a moment to
 * show that they come from one. */
enum { TRIALS_MAX = 64, TRIAL_MS = 500 };

static void log_refusal(const config_server *config, const tm_link *link) {
    TM_LOG_WARN("refused a connection above max.connections", TM_STR("peer", link->peer),
                TM_I64("limit", config->max_connections));
}

static void free_request(server_connection *connection, server_request *request) {
    server_request_release(request);
    DL_DELETE(connection->requests, request);
    connection->request_count--;
    connection->request_bytes -= request->counted_bytes;
    tm_frame_free(&request->response);
    tm_arena_free(&request->arena);
    free(request);
}

static void release(server_connection *connection) {
    server_lane *lane = connection->lane;
    while (connection->requests != NULL) free_request(connection, connection->requests);
    fetch_session_free(connection->fetch_session);
    tm_loop_cancel(lane->node->loop, &connection->advance);
    tm_loop_schedule(lane->node->loop, &connection->idle, TM_NEVER);
    lane->shared->connections--;
    DL_DELETE(lane->connections, connection);
    auth_identity_free(&connection->identity);
    free(connection);
}

void server_connection_close(server_connection *connection) {
    tm_link_close(connection->link);
    release(connection);
}

static void pause_if_busy(server_connection *connection) {
    const server_request *last = connection->requests != NULL ? connection->requests->prev : NULL;
    tm_link_pause(connection->link, connection->closing ||
                                        (last != NULL && last->blocks && !last->ended) ||
                                        connection->request_count >= REQUESTS_MAX ||
                                        connection->request_bytes >= REQUEST_BYTES_MAX ||
                                        connection->link->backlog >= BACKLOG_BYTES_MAX);
}

static void start(server_request *request) {
    request->started = true;
    api_start(request);
    request->counted_bytes = request->arena.allocated;
    request->connection->request_bytes += request->counted_bytes;
}

static void advance(void *context) {
    server_connection *connection = context;
    int64_t now_us = tm_loop_now_us(connection->lane->node->loop);
    for (server_request *first; (first = connection->requests) != NULL;) {
        if (!first->started) start(first);
        if (!first->ended) break;
        if (first->api != NULL)
            server_latency_note(&connection->lane->stats.apis[api_index(first->api)],
                                now_us - first->received_us);
        if (first->has_response) tm_link_send(connection->link, &first->response);
        free_request(connection, first);
    }
    connection->active_ms = now_us / 1000;
    if (connection->closing && connection->requests == NULL) {
        server_connection_close(connection);
    } else {
        pause_if_busy(connection);
    }
}

void server_connection_advance(server_connection *connection) {
    tm_loop_post(connection->lane->node->loop, &connection->advance);
}

static tm_rc decode(server_request *request, tm_bytes frame, tm_error *err) {
    wire_request_header *header = &request->header;
    TM_TRY(wire_request_peek(frame, header, err));
    const api_spec *api = request->api = api_find(header->key);
    if (api == NULL) return tm_fail(err, TM_UNSUPPORTED, "API key %d is not served", header->key);
    if (!wire_api_has_version(api->wire, header->version)) {
        if (api->any_version) return TM_OK;
        return tm_fail(err, TM_UNSUPPORTED, "%s version %d is not served, only %d to %d",
                       api->wire->name, header->version, api->wire->version_min,
                       api->wire->version_max);
    }
    if (!api->pipelined) frame.data = tm_arena_copy(&request->arena, frame.data, frame.size);
    TM_TRY(wire_request_read_header(api->wire, frame, header, &request->encoded, err));
    request->body = tm_arena_alloc(&request->arena, 1, api->wire->request->size);
    return wire_decode(api->wire->request, header->version, request->encoded, &request->arena,
                       request->body, err);
}

/* Another broker's link leaves at its first frame. */
static bool pass_on(server_connection *connection, tm_bytes frame) {
    node_lane *lane = connection->lane->node;
    const txn_service *txn = connection->lane->shared->txn;
    tm_link *link = connection->link;
    if (connection->used || connection->listener != lane->config->inter_broker_listener)
        return false;
    int16_t key = wire_peer_key(frame);
    if (key != WIRE_KEY_REPLICA_FETCH && key != WIRE_KEY_TXN_ERRAND) return false;
    release(connection);
    if (key == WIRE_KEY_REPLICA_FETCH) {
        node_lane_accept_follower(lane, link, frame);
    } else {
        txn_desks_accept(&txn_service_lane(txn, lane)->desks, link, frame);
    }
    return true;
}

static void on_frame(void *context, uint8_t *frame, size_t size) {
    server_connection *connection = context;
    if (pass_on(connection, (tm_bytes){frame, size})) return;
    if (connection->on_trial) {
        log_refusal(connection->lane->node->config, connection->link);
        server_connection_close(connection);
        return;
    }
    connection->used = true;

    server_request *request = TM_NEW(server_request);
    request->connection = connection;
    request->identity = &connection->identity;
    request->lane = connection->lane->node;
    request->received_us = tm_loop_now_us(request->lane->loop);
    DL_APPEND(connection->requests, request);
    connection->request_count++;
    tm_error err;
    if (decode(request, (tm_bytes){frame, size}, &err) != TM_OK) {
        TM_LOG_WARN("closed a connection for a bad request", TM_STR("peer", connection->link->peer),
                    TM_STR("cause", err.message));
        request->started = true;
        server_hang_up(request);
    } else {
        request->blocks = !request->api->pipelined;
        if (request->api->pipelined || connection->requests == request) start(request);
    }
    pause_if_busy(connection);
}

static void on_drain(void *context) {
    pause_if_busy(context);
}

static void on_close(void *context, tm_link_end why) {
    server_connection *connection = context;
    if (why == TM_LINK_BAD_FRAME) {
        TM_LOG_WARN("closed a connection for a frame above socket.request.max.bytes",
                    TM_STR("peer", connection->link->peer),
                    TM_I64("limit", connection->link->frame_bytes_max));
    }
    release(connection);
}

static void check_idle(void *context) {
    server_connection *connection = context;
    node_lane *lane = connection->lane->node;
    int64_t now_ms = tm_loop_now_ms(lane->loop);
    int64_t limit_ms = connection->on_trial
                           ? TRIAL_MS
                           : tm_min(lane->config->connections_max_idle_ms, INT64_MAX / 2);
    if (connection->requests != NULL) connection->active_ms = now_ms;
    if (now_ms - connection->active_ms > limit_ms) {
        server_connection_close(connection);
    } else {
        tm_loop_schedule(lane->loop, &connection->idle, connection->active_ms + limit_ms + 1);
    }
}

void server_connection_accept(server_lane *lane, const config_listener *listener, tm_link *link) {
    static const tm_link_handler handler = {
        .on_frame = on_frame, .on_drain = on_drain, .on_close = on_close};
    const config_server *config = lane->node->config;
    bool over_limit = lane->shared->connections++ >= config->max_connections;
    if (over_limit && (listener != config->inter_broker_listener ||
                       lane->shared->connections - config->max_connections > TRIALS_MAX)) {
        lane->shared->connections--;
        log_refusal(config, link);
        tm_link_close(link);
        return;
    }
    server_connection *connection = TM_NEW(server_connection);
    *connection = (server_connection){
        .lane = lane,
        .listener = listener,
        .link = link,
        .identity = auth_identity_new(link->peer, listener->name),
        .on_trial = over_limit,
        .active_ms = tm_loop_now_ms(lane->node->loop),
        .advance = {.run = advance, .context = connection},
        .idle = {.run = check_idle, .context = connection},
    };
    DL_APPEND(lane->connections, connection);
    link->handler = &handler;
    link->context = connection;
    link->frame_bytes_max = (size_t)config->socket_request_max_bytes;
    if (over_limit || config->connections_max_idle_ms >= 0) check_idle(connection);
}
