#include "http/server.h"

#include <microhttpd.h>
#include <unistd.h>

#include "base/memory.h"
#include "config/address.h"
#include "config/text.h"
#include "http/acceptor.h"
#include "http/site.h"
#include "http/tls.h"
#include "net/address.h"
#include "net/listener.h"
#include "node/usage.h"

enum {
    HEAD_BYTES_MAX = 128 << 10,
    CLOSE_STEPS = 10,
    CLOSE_STEP_US = 10000,
    /* The seats are the limit. libmicrohttpd counts a connection for a moment after it has left. */
    DAEMON_CONNECTIONS_MAX = HTTP_CONNECTIONS_MAX + 2,
};

struct http_server {
    http_site site;
    net_listener *listener;
    struct MHD_Daemon *daemon;
    http_acceptor *acceptor;
    http_seats *seats;
    http_keys *keys;
    char *url;
    atomic_bool closing;
    atomic_int requests;
};

typedef struct {
    http_seat *seat;
    http_keys *keys; /* Or NULL. */
} visitor;

/* libmicrohttpd calls this on one thread, and closes the socket only afterwards. */
static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode event) {
    http_server *server = context;
    visitor *v = *state;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = v = TM_NEW(visitor);
        if (server->site.node.tls != NULL)
            v->keys = http_tls_begin(&server->site.node, &server->keys, connection);
        v->seat = http_seat_take(
            server->seats,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    } else if (v != NULL) {
        http_tls_end(v->keys, connection);
        http_seat_leave(v->seat);
        free(v);
    }
}

/* A web page can point its own name at 127.0.0.1 and so read a local port, but it cannot then
 * send another Host. */
static bool host_is_allowed(const http_server *server, const char *header, tm_arena *arena) {
    if (header == NULL || !config_host_is_loopback(server->site.node.config->http.host))
        return true;
    config_address address;
    if (config_address_parse(tm_str_of(header), arena, &address) != NULL &&
        config_address_parse(tm_arena_format(arena, "%s:80", header), arena, &address) != NULL)
        return false;
    return config_host_is_loopback(address.host);
}

static const char *decoded_parameter(struct MHD_Connection *connection, const char *name,
                                     tm_arena *arena) {
    const char *sent = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
    if (sent == NULL) return NULL;
    char *value = tm_arena_copy(arena, sent, strlen(sent) + 1);
    size_t size = MHD_http_unescape(value);
    return size == strlen(value) ? value : "";
}

static const char *peer_of(struct MHD_Connection *connection, tm_arena *arena) {
    const struct sockaddr *address =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    char host[NET_ADDRESS_TEXT_MAX];
    return config_address_format(arena, net_address_host(address, host, sizeof host),
                                 net_address_port(address));
}

static void answer(http_server *server, struct MHD_Connection *connection, const char *method,
                   const char *path, http_request *request) {
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
        http_reply_error(request, MHD_HTTP_METHOD_NOT_ALLOWED,
                         "this listener is read-only, and takes only GET and HEAD");
    } else if (!host_is_allowed(server, host, &request->arena)) {
        http_reply_error(
            request, MHD_HTTP_FORBIDDEN,
            "http.listener is on loopback, so Host must be localhost or a loopback address");
    } else if (server->closing) {
        http_reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "this node has stopped");
    } else {
        request->peer = peer_of(connection, &request->arena);
        request->authorization =
            MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");
        request->id = decoded_parameter(connection, "id", &request->arena);
        request->image =
            node_current_image(server_core_node(server->site.node.core), &request->controller_id);
        http_route(request, path);
        meta_image_unref(request->image);
    }
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, http_request *request) {
    struct MHD_Response *response = MHD_create_response_from_buffer(
        request->body.size, request->body.data, MHD_RESPMEM_MUST_FREE);
    if (response == NULL) {
        tm_buf_free(&request->body);
        return MHD_NO;
    }
    const char *const headers[][2] = {
        {"Content-Type", request->content_type},
        {"Content-Security-Policy",
         "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cache-Control", "no-store"},
        {"Allow", "GET, HEAD"},
    };
    for (size_t i = 0; i < TM_COUNT(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    if (request->status == MHD_HTTP_UNAUTHORIZED) {
        MHD_add_response_header(response, "WWW-Authenticate",
                                "Basic realm=\"tidemark\", charset=\"UTF-8\"");
    }
    enum MHD_Result result = MHD_queue_response(connection, request->status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method,
                                  const char *version TM_UNUSED, const char *upload TM_UNUSED,
                                  size_t *upload_size, void **state) {
    http_server *server = context;
    /* The first call has only the head, and a reply to it would end the connection. */
    if (*state == NULL && strcmp(method, "GET") == 0) {
        *state = server;
        return MHD_YES;
    }
    if (*upload_size > 0) return MHD_NO;
    const visitor *v =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    http_request request = {.site = &server->site, .seat = v->seat};
    http_seat_note_request(v->seat);
    server->requests++;
    answer(server, connection, method, path, &request);
    server->requests--;
    tm_arena_free(&request.arena);
    return send_reply(connection, &request);
}

/* A group's name may hold a slash, so the path is decoded only after it is split. */
static size_t leave_escaped(void *context TM_UNUSED, struct MHD_Connection *connection TM_UNUSED,
                            char *text) {
    return strlen(text);
}

tm_rc http_server_open(const config_server *config, http_server **out, tm_error *err) {
    net_listener *listener = NULL;
    tm_rc rc = net_listener_open(config->http.host, config->http.port, &listener, err);
    if (rc == TM_BUSY && config->http.is_default)
        rc = net_listener_open(config->http.host, 0, &listener, err);
    if (rc != TM_OK) {
        tm_hint(err, "Choose another address in http.listener, or leave it empty for none.");
        return tm_wrap(err, "http.listener");
    }
    tm_arena arena = {0};
    const char *host = config_host_is_wildcard(config->http.host) ? "localhost" : config->http.host;
    const char *address = config_address_format(&arena, host, net_listener_port(listener));
    *out = TM_NEW(http_server);
    (*out)->site.history = http_history_new(config->node_id);
    (*out)->seats = http_seats_new();
    (*out)->listener = listener;
    (*out)->url =
        tm_format("http%s://%s/", config_uses_tls(&config->http.security) ? "s" : "", address);
    tm_arena_free(&arena);
    return TM_OK;
}

tm_rc http_server_start(http_server *server, http_node self, tm_error *err) {
    server->site.node = self;
    json_object_seed(0); /* Its first use is not safe on several threads at once. */
    struct MHD_OptionItem tls_options[HTTP_TLS_OPTIONS_MAX];
    unsigned tls_flag = http_tls_options(&server->site.node, tls_options);
    /* clang-format off */
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
        MHD_USE_NO_LISTEN_SOCKET | tls_flag, 0, NULL, NULL, on_request, server,
        MHD_OPTION_ARRAY, tls_options,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)DAEMON_CONNECTIONS_MAX,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)HTTP_IDLE_SECONDS_MAX,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEAD_BYTES_MAX,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_END);
    /* clang-format on */
    if (server->daemon == NULL) return tm_fail(err, TM_IO, "could not start the HTTP server");
    int socket = net_listener_take_socket(server->listener);
    net_listener_stop(server->listener);
    return http_acceptor_start(socket, server->daemon, server->seats, &server->acceptor, err);
}

const char *http_server_url(const http_server *server) {
    return server->url;
}

void http_server_note(http_server *server, const meta_image *image, int64_t wall_ms) {
    http_history_note(server->site.history, image, wall_ms);
}

bool http_server_close(http_server *server) {
    server->closing = true;
    for (int step = 0; server->requests > 0; step++) {
        if (step == CLOSE_STEPS) return false;
        usleep(CLOSE_STEP_US);
    }
    http_acceptor_stop(server->acceptor);
    if (server->daemon != NULL) MHD_stop_daemon(server->daemon);
    http_keys_unref(server->keys);
    http_seats_free(server->seats);
    net_listener_free(server->listener);
    http_history_free(server->site.history);
    free(server->url);
    free(server);
    return true;
}
