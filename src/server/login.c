#include "server/login.h"

#include "auth/login.h"
#include "auth/trust.h"
#include "base/logger.h"
#include "server/api/table.h"
#include "wire/gen/api_versions.h"

void server_login_begin(server_connection *connection) {
    const config_security *security = &connection->listener->security;
    tm_link *link = connection->link;
    connection->logged_in = !config_uses_sasl(security);
    if (connection->logged_in) return;
    connection->login = auth_login_new(connection->lane->node->loop, &security->sasl,
                                       &connection->identity, link->peer);
    link->frame_bytes_max = (size_t)security->sasl.frame_bytes_max;
}

static void settle(server_connection *connection) {
    if (connection->identified) return;
    connection->identified = true;
    auth_trust_settle(&connection->identity, connection->lane->node->config, connection->listener,
                      connection->link);
}

static bool is_in_turn(const server_connection *connection, int key) {
    switch (auth_login_state(connection->login)) {
    case AUTH_AWAITS_HANDSHAKE:
        return key == WIRE_KEY_API_VERSIONS || key == WIRE_KEY_SASL_HANDSHAKE;
    case AUTH_AWAITS_TOKEN: return connection->bare_tokens || key == WIRE_KEY_SASL_AUTHENTICATE;
    case AUTH_LOGGED_IN:
        return key == WIRE_KEY_SASL_HANDSHAKE || !auth_login_has_expired(connection->login);
    case AUTH_REFUSED: return false;
    }
    TM_UNREACHABLE();
}

bool server_login_admits(server_connection *connection, tm_bytes frame) {
    if (connection->login == NULL) {
        settle(connection);
        return true;
    }
    int key = frame.size >= 2 ? tm_load_be16(frame.data) : -1;
    if (is_in_turn(connection, key)) return true;
    if (auth_login_state(connection->login) == AUTH_LOGGED_IN) {
        auth_logins.expired++;
        TM_LOG_INFO("closed a connection whose session had ended",
                    TM_STR("peer", connection->link->peer),
                    TM_TEXT("principal", connection->identity.principal));
    } else {
        TM_LOG_WARN("closed a connection that sent a request before logging in",
                    TM_STR("peer", connection->link->peer),
                    TM_STR("listener", connection->listener->name), TM_I64("key", key));
    }
    return false;
}

static void on_answer(void *context, const wire_sasl_authenticate_response *response) {
    server_request *request = context;
    server_connection *connection = request->connection;
    if (response->error_code != WIRE_NONE) connection->closing = true;
    if (auth_login_state(connection->login) == AUTH_LOGGED_IN) {
        settle(connection);
        connection->logged_in = true;
        connection->link->frame_bytes_max = (size_t)request->lane->config->socket_request_max_bytes;
    }
    if (!connection->bare_tokens) {
        server_respond(request, response);
        return;
    }
    request->has_response = response->error_code == WIRE_NONE; /* It has no way to say no. */
    tm_buf_append(&request->response.bytes, response->auth_bytes.data, response->auth_bytes.size);
    server_respond_nothing(request);
}

static bool awaits_token(const server_connection *connection) {
    return connection->login != NULL && auth_login_state(connection->login) == AUTH_AWAITS_TOKEN;
}

bool server_login_expects_bare(const server_connection *connection) {
    return connection->bare_tokens && awaits_token(connection);
}

void server_login_take_bare(server_request *request, tm_bytes frame) {
    request->started = request->blocks = true;
    auth_login_take(request->connection->login, request->lane->image, frame, on_answer, request);
}

void api_sasl_handshake(server_request *request) {
    const wire_sasl_handshake_request *body = request->body;
    server_connection *connection = request->connection;
    wire_sasl_handshake_response response = {WIRE_ILLEGAL_SASL_STATE};
    if (connection->login != NULL)
        response = auth_login_handshake(connection->login, body->mechanism, &request->arena);
    if (response.error_code == WIRE_NONE) connection->bare_tokens = request->header.version == 0;
    if (response.error_code == WIRE_UNSUPPORTED_SASL_MECHANISM) connection->closing = true;
    server_respond(request, &response);
}

void api_sasl_authenticate(server_request *request) {
    const wire_sasl_authenticate_request *body = request->body;
    if (awaits_token(request->connection)) {
        auth_login_take(request->connection->login, request->lane->image, body->auth_bytes,
                        on_answer, request);
        return;
    }
    server_respond(request, &(wire_sasl_authenticate_response){
                                WIRE_ILLEGAL_SASL_STATE,
                                tm_str_of("No login is under way on this connection.")});
}
