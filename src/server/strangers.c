#include "server/strangers.h"

#include <utlist.h>

#include "auth/login.h"
#include "auth/trust.h"
#include "base/descriptors.h"
#include "base/logger.h"
#include "controller/call.h"
#include "wire/wire.h"

enum {
    STRANGERS_MAX = 2 * META_BROKERS_MAX,
    STRANGER_MS = 10 * 1000,
    FIRST_FRAME_BYTES_MAX = 2 * CONTROLLER_REQUEST_BYTES_MAX,
    HELD_BYTES_MAX = 4 * FIRST_FRAME_BYTES_MAX, /* By the partial frames of them all. */
};

typedef struct server_stranger {
    server_strangers *all;
    const config_listener *listener;
    tm_link *link;
    auth_identity identity;
    auth_login *login; /* NULL without SASL. */
    wire_request_header asked;
    size_t held_bytes;
    tm_timer timeout;
    struct server_stranger *prev, *next;
} stranger;

static void forget(stranger *s) {
    tm_loop_schedule(s->all->loop, &s->timeout, TM_NEVER);
    DL_DELETE(s->all->list, s);
    s->all->count--;
    s->all->held_bytes -= s->held_bytes;
    auth_login_free(s->login);
    auth_identity_free(&s->identity);
    free(s);
}

static void dismiss(void *context) {
    stranger *s = context;
    tm_link_close(s->link);
    forget(s);
}

static void respond(stranger *s, const wire_api *api, const void *response, int16_t error_code) {
    tm_frame frame = {0};
    wire_response_write_header(api, s->asked.version, s->asked.correlation_id, &frame);
    wire_encode(api->response, s->asked.version, response, &frame);
    tm_link_send(s->link, &frame);
    tm_frame_free(&frame);
    if (error_code != WIRE_NONE) dismiss(s);
}

static void on_answer(void *context, const wire_sasl_authenticate_response *response) {
    stranger *s = context;
    if (auth_login_state(s->login) == AUTH_LOGGED_IN)
        s->link->frame_bytes_max = FIRST_FRAME_BYTES_MAX;
    tm_link_pause(s->link, false);
    respond(s, &wire_sasl_authenticate_api, response, response->error_code);
}

static bool decode(stranger *s, const wire_api *api, tm_bytes frame, tm_arena *arena, void *out) {
    tm_error err;
    tm_bytes body;
    return wire_request_peek(frame, &s->asked, &err) == TM_OK && s->asked.key == api->key &&
           wire_api_has_version(api, s->asked.version) &&
           wire_request_read_header(api, frame, &s->asked, &body, &err) == TM_OK &&
           wire_decode(api->request, s->asked.version, body, arena, out, &err) == TM_OK;
}

/* Only nodes log in here, and none of them sends bare tokens. */
static void take_login_frame(stranger *s, tm_bytes frame, tm_arena *arena) {
    auth_state state = auth_login_state(s->login);
    wire_sasl_handshake_request handshake;
    wire_sasl_authenticate_request token;
    if (state == AUTH_AWAITS_HANDSHAKE &&
        decode(s, &wire_sasl_handshake_api, frame, arena, &handshake) && s->asked.version > 0) {
        wire_sasl_handshake_response response =
            auth_login_handshake(s->login, handshake.mechanism, arena);
        respond(s, &wire_sasl_handshake_api, &response, response.error_code);
    } else if (state == AUTH_AWAITS_TOKEN &&
               decode(s, &wire_sasl_authenticate_api, frame, arena, &token)) {
        tm_link_pause(s->link, true);
        auth_login_take(s->login, node_image(s->all->node), token.auth_bytes, on_answer, s);
    } else {
        TM_LOG_WARN("closed a connection that did not log in to the controller listener",
                    TM_STR("peer", s->link->peer), TM_STR("listener", s->listener->name));
        dismiss(s);
    }
}

static void on_frame(void *context, uint8_t *bytes, size_t size) {
    stranger *s = context;
    server_strangers *all = s->all;
    tm_link *link = s->link;
    tm_bytes frame = {bytes, size};
    if (s->login != NULL && auth_login_state(s->login) != AUTH_LOGGED_IN) {
        tm_arena arena = {0};
        take_login_frame(s, frame, &arena);
        tm_arena_free(&arena);
        return;
    }
    auth_trust_settle(&s->identity, all->config, s->listener, link);
    if (!auth_trust_admits_peer(&s->identity, link)) {
        dismiss(s);
        return;
    }
    forget(s);
    all->on_node(all->context, link, frame);
}

/* A node's first frame arrives at once, so the oldest that hold any memory make way. */
static void on_input(void *context) {
    stranger *s = context;
    server_strangers *all = s->all;
    all->held_bytes += s->link->input_bytes - s->held_bytes;
    s->held_bytes = s->link->input_bytes;
    stranger *following = NULL;
    DL_FOREACH_SAFE (all->list, s, following) {
        if (all->held_bytes <= HELD_BYTES_MAX) break;
        if (s->held_bytes == 0) continue;
        TM_LOG_WARN("closed a connection that was slow to speak to the controller listener",
                    TM_STR("peer", s->link->peer));
        dismiss(s);
    }
}

static void on_close(void *context, tm_link_end why TM_UNUSED) {
    forget(context);
}

void server_strangers_accept(server_strangers *all, const config_listener *listener,
                             tm_link *link) {
    static const tm_link_handler handler = {
        .on_frame = on_frame, .on_input = on_input, .on_close = on_close};
    if (all->list != NULL &&
        all->count >= (size_t)tm_min(STRANGERS_MAX, tm_descriptors()->newcomers))
        dismiss(all->list);
    stranger *s = TM_NEW(stranger);
    *s = (stranger){all, listener, link, auth_identity_new(link->peer, listener->name),
                    .timeout = {.run = dismiss, .context = s}};
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): deleting the head moves it on. */
    DL_APPEND(all->list, s);
    all->count++;
    link->handler = &handler;
    link->context = s;
    link->frame_bytes_max = FIRST_FRAME_BYTES_MAX;
    if (config_uses_sasl(&listener->security)) {
        s->login = auth_login_new(all->loop, &listener->security.sasl, &s->identity, link->peer);
        link->frame_bytes_max = (size_t)listener->security.sasl.frame_bytes_max;
    }
    tm_loop_schedule(all->loop, &s->timeout, tm_loop_now_ms(all->loop) + STRANGER_MS);
}

void server_strangers_dismiss(server_strangers *all) {
    TM_UNTIL_EMPTY(all->list, dismiss(all->list));
}
