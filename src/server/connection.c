#include "server/connection.h"

#include <utlist.h>

#include "auth/login.h"
#include "auth/trust.h"
#include "base/descriptors.h"
#include "base/logger.h"
#include "server/api/fetch_session.h"
#include "server/api/table.h"
#include "server/login.h"
#include "server/patience.h"
#include "server/txn/service.h"
#include "wire/gen/replication.h"
#include "wire/peer.h"

enum {
    REQUESTS_MAX = 256, /* Open at once. Then the connection is not read. */
    TRIALS_MAX = 64,    /* On each loop. */
};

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
    tm_loop_schedule(lane->node->loop, &connection->patience, TM_NEVER);
    tm_loop_schedule(lane->node->loop, &connection->unmute, TM_NEVER);
    server_holdings_forget(connection);
    if (connection->on_trial) {
        DL_DELETE(lane->trials, connection);
        lane->trial_count--;
    } else {
        DL_DELETE(lane->connections, connection);
        server_admission_leave(&lane->shared->admission, connection->identity.host);
    }
    auth_login_free(connection->login);
    auth_identity_free(&connection->identity);
    free(connection);
}

void server_connection_close(server_connection *connection) {
    tm_link_close(connection->link);
    release(connection);
}

void server_connection_refuse(server_connection *connection, tm_limit limit, int64_t value) {
    tm_limit_hit(limit, value, tm_str_of(connection->link->peer));
    server_connection_close(connection);
}

static void fail_trial(server_connection *connection) {
    server_connection_refuse(connection, connection->refusal.limit, connection->refusal.value);
}

static void pause_if_busy(server_connection *connection) {
    const server_request *last = connection->requests != NULL ? connection->requests->prev : NULL;
    tm_link *link = connection->link;
    int64_t bytes_max = connection->lane->node->config->limits.connection_bytes;
    bool is_full = connection->request_bytes + tm_max_size(link->backlog, link->output_bytes) >=
                   (size_t)bytes_max;
    if (is_full && !connection->is_full)
        tm_limit_hit(LIMIT_CONNECTION_BYTES, bytes_max, tm_str_of(link->peer));
    connection->is_full = is_full;
    connection->paused = is_full || connection->closing || connection->muted_until_ms != 0 ||
                         (last != NULL && last->blocks && !last->ended) ||
                         connection->request_count >= REQUESTS_MAX;
    if (connection->paused) server_patience_note_receiving(connection, false);
    tm_link_pause(link, connection->paused);
}

/* The last step of handling any event, since it may close the connection. */
static void settle(server_connection *connection) {
    pause_if_busy(connection);
    server_holdings_update(connection);
}

static void recount(server_request *request) {
    size_t bytes = request->arena.allocated + request->response.bytes.capacity;
    request->connection->request_bytes += bytes - request->counted_bytes;
    request->counted_bytes = bytes;
}

static void start(server_request *request) {
    request->started = true;
    api_start(request);
    recount(request);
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
        settle(connection);
    }
}

static void unmute(void *context) {
    server_connection *connection = context;
    connection->muted_until_ms = 0;
    advance(connection);
}

void server_connection_mute(server_connection *connection, int64_t until_ms) {
    connection->muted_until_ms = tm_max(connection->muted_until_ms, until_ms);
    tm_loop_schedule(connection->lane->node->loop, &connection->unmute, connection->muted_until_ms);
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
    int32_t elements_max = request->lane->config->limits.request_elements;
    tm_rc rc = wire_decode_request(api->wire, header->version, (size_t)elements_max,
                                   request->encoded, &request->arena, request->body, err);
    if (rc == TM_LIMIT)
        tm_limit_hit(LIMIT_REQUEST_ELEMENTS, elements_max,
                     tm_str_of(request->connection->link->peer));
    return rc;
}

/* Another broker's link leaves at its first frame. */
static bool pass_on(server_connection *connection, tm_bytes frame) {
    node_lane *lane = connection->lane->node;
    const txn_service *txn = connection->lane->shared->txn;
    tm_link *link = connection->link;
    if (connection->used || !connection->logged_in ||
        connection->listener != lane->config->inter_broker_listener)
        return false;
    int16_t key = wire_peer_key(frame);
    if (key != WIRE_KEY_REPLICA_FETCH && key != WIRE_KEY_TXN_ERRAND) return false;
    if (!auth_trust_admits_peer(&connection->identity, link)) {
        server_connection_close(connection);
        return true;
    }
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
    server_patience_note_receiving(connection, false);
    server_holdings_note_progress(connection);
    bool admitted = server_login_admits(connection, (tm_bytes){frame, size});
    if (admitted && pass_on(connection, (tm_bytes){frame, size})) return;
    if (connection->on_trial && connection->logged_in) {
        fail_trial(connection);
        return;
    }
    connection->used = connection->logged_in;

    server_request *request = TM_NEW(server_request);
    request->connection = connection;
    request->identity = &connection->identity;
    request->lane = connection->lane->node;
    request->received_us = tm_loop_now_us(request->lane->loop);
    DL_APPEND(connection->requests, request);
    connection->request_count++;
    tm_error err;
    if (!admitted) {
        request->started = true;
        server_hang_up(request);
    } else if (server_login_expects_bare(connection)) {
        server_login_take_bare(request, (tm_bytes){frame, size});
    } else if (decode(request, (tm_bytes){frame, size}, &err) != TM_OK) {
        TM_LOG_WARN("closed a connection for a bad request", TM_STR("peer", connection->link->peer),
                    TM_STR("cause", err.message));
        request->started = true;
        server_hang_up(request);
    } else {
        request->blocks = !request->api->pipelined;
        if (request->api->pipelined || connection->requests == request) start(request);
    }
    recount(request);
    settle(connection);
}

static void on_input(void *context) {
    server_connection *connection = context;
    server_patience_note_receiving(connection,
                                   !connection->paused && connection->link->input_bytes > 0);
    server_holdings_update(connection);
}

static void on_drain(void *context) {
    server_holdings_note_progress(context);
    settle(context);
}

static void on_close(void *context, tm_link_end why) {
    server_connection *connection = context;
    if (why == TM_LINK_BAD_FRAME) {
        tm_limit_hit(connection->logged_in ? LIMIT_REQUEST_BYTES : LIMIT_LOGIN_BYTES,
                     (int64_t)connection->link->frame_bytes_max, tm_str_of(connection->link->peer));
    }
    release(connection);
}

/* A node speaks at once, so the oldest makes way, and silent clients cannot keep one out. */
static void begin_trial(server_connection *connection) {
    server_lane *lane = connection->lane;
    size_t share = (size_t)tm_descriptors()->newcomers / lane->shared->lane_count;
    DL_APPEND(lane->trials, connection);
    lane->trial_count++;
    if (connection->listener != lane->node->config->inter_broker_listener) {
        fail_trial(connection);
    } else if (lane->trial_count > tm_max_size(1, tm_min_size(share, TRIALS_MAX))) {
        fail_trial(lane->trials);
    }
}

void server_connection_accept(server_lane *lane, const config_listener *listener, tm_link *link) {
    static const tm_link_handler handler = {
        .on_frame = on_frame, .on_input = on_input, .on_drain = on_drain, .on_close = on_close};
    const config_server *config = lane->node->config;
    server_connection *connection = TM_NEW(server_connection);
    *connection = (server_connection){
        .lane = lane,
        .listener = listener,
        .link = link,
        .identity = auth_identity_new(link->peer, listener->name),
        .advance = {.run = advance, .context = connection},
        .unmute = {.run = unmute, .context = connection},
    };
    link->handler = &handler;
    link->context = connection;
    link->frame_bytes_max = (size_t)config->socket_request_max_bytes;
    server_login_begin(connection);
    connection->on_trial = !server_admission_enter(&lane->shared->admission, config,
                                                   connection->identity.host, &connection->refusal);
    server_patience_start(connection);
    if (connection->on_trial) {
        begin_trial(connection);
    } else {
        DL_APPEND(lane->connections, connection);
    }
}
