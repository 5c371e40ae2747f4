#include "auth/login_dialer.h"

#include "auth/sasl.h"
#include "auth/stretch.h"
#include "base/logger.h"
#include "wire/gen/sasl.h"
#include "wire/wire.h"

enum { VERSION = 1, RESPONSE_BYTES_MAX = 2 * AUTH_TOKEN_BYTES_MAX };

static const char not_kafka[] = "answered the login, but not in the Kafka protocol";

typedef struct {
    tm_link base;
    tm_link *inner;
    enum { CONNECTING, AWAITING_HANDSHAKE, AWAITING_TOKEN, OPEN, ENDING } stage;
    bool paused;
    int32_t correlation_id;
    auth_sasl_client sasl;
    auth_stretch stretch;
    TM_VEC(tm_frame) held;
} login_link;

static login_link *from_base(tm_link *base) {
    return TM_CONTAINER_OF(base, login_link, base);
}

static void link_free(login_link *link) {
    auth_stretch_cancel(&link->stretch);
    TM_EACH (frame, link->held.items, link->held.count) tm_frame_free(frame);
    TM_VEC_FREE(&link->held);
    tm_arena_free(&link->sasl.arena);
    free((char *)link->base.peer);
    free(link);
}

static void end(login_link *link, tm_link_end why, const char *distrust) {
    link->stage = ENDING;
    link->base.distrust = distrust;
    link->base.handler->on_close(link->base.context, why);
    link_free(link);
}

static void give_up(login_link *link, const char *clause) {
    TM_LOG_WARN("could not log in to a node", TM_STR("peer", link->base.peer),
                TM_STR("cause", tm_arena_format(&link->sasl.arena, "it %s", clause).data));
    tm_link_close(link->inner);
    end(link, TM_LINK_LOST, clause);
}

static void ask(login_link *link, const wire_api *api, const void *request) {
    tm_frame frame = {0};
    wire_request_write_header(api, VERSION, ++link->correlation_id, tm_str_of("tidemark"), &frame);
    wire_encode(api->request, VERSION, request, &frame);
    tm_link_send(link->inner, &frame);
    tm_frame_free(&frame);
}

static void open_to_owner(login_link *link) {
    link->stage = OPEN;
    link->inner->frame_bytes_max = link->base.frame_bytes_max;
    TM_EACH (frame, link->held.items, link->held.count) {
        tm_link_send(link->inner, frame);
        tm_frame_free(frame);
    }
    TM_VEC_FREE(&link->held);
    tm_arena_free(&link->sasl.arena);
    link->base.backlog = link->inner->backlog;
    tm_link_pause(link->inner, link->paused);
    if (link->base.handler->on_open != NULL) link->base.handler->on_open(link->base.context);
}

static void act(login_link *link, auth_step step) {
    tm_bytes token = {(const uint8_t *)link->sasl.reply.data, link->sasl.reply.size};
    switch (step) {
    case AUTH_CONTINUE:
        link->stage = AWAITING_TOKEN;
        ask(link, &wire_sasl_authenticate_api, &(wire_sasl_authenticate_request){token});
        break;
    case AUTH_STRETCH: (void)auth_stretch_start(&link->stretch); break;
    case AUTH_DONE: open_to_owner(link); break;
    case AUTH_FAILED: give_up(link, link->sasl.failure); break;
    }
}

static void on_stretched(void *context) {
    login_link *link = context;
    act(link, auth_sasl_client_stretched(&link->sasl, &link->stretch.salted));
}

static bool decode(login_link *link, const wire_api *api, tm_bytes frame, void *response) {
    int32_t correlation_id = 0;
    tm_bytes body;
    tm_error err;
    return wire_response_read_header(api, VERSION, frame, &correlation_id, &body, &err) == TM_OK &&
           correlation_id == link->correlation_id &&
           wire_decode(api->response, VERSION, body, &link->sasl.arena, response, &err) == TM_OK;
}

static const char *explain_handshake(login_link *link, const wire_sasl_handshake_response *answer) {
    if (answer->error_code != WIRE_UNSUPPORTED_SASL_MECHANISM)
        return "does not use SASL on this listener";
    tm_arena *arena = &link->sasl.arena;
    tm_str text = tm_arena_format(arena, "does not offer %s",
                                  config_mechanism_names[link->sasl.login->mechanism]);
    const char *joint = ", only ";
    TM_EACH (name, answer->mechanisms, tm_min(answer->mechanisms_count, 8)) {
        text = tm_arena_format(arena, "%s%s%.*s", text.data, joint, TM_STR_ARGS(*name));
        joint = " and ";
    }
    return text.data;
}

static void take_handshake(login_link *link, tm_bytes frame) {
    wire_sasl_handshake_response answer;
    if (!decode(link, &wire_sasl_handshake_api, frame, &answer)) {
        give_up(link, not_kafka);
    } else if (answer.error_code != WIRE_NONE) {
        give_up(link, explain_handshake(link, &answer));
    } else {
        auth_sasl_client_start(&link->sasl);
        act(link, AUTH_CONTINUE);
    }
}

static void take_token(login_link *link, tm_bytes frame) {
    wire_sasl_authenticate_response answer;
    if (!decode(link, &wire_sasl_authenticate_api, frame, &answer)) {
        give_up(link, not_kafka);
    } else if (answer.error_code != WIRE_NONE) {
        give_up(link, "refused the login: the user name or the password is wrong");
    } else {
        act(link, auth_sasl_client_take(&link->sasl, answer.auth_bytes));
    }
}

static void on_open(void *context) {
    login_link *link = context;
    const config_login *login = link->sasl.login;
    if (login->user.data == NULL) {
        give_up(link, "needs a login, and sasl.jaas.config gives none for its listener");
        return;
    }
    link->stage = AWAITING_HANDSHAKE;
    ask(link, &wire_sasl_handshake_api,
        &(wire_sasl_handshake_request){tm_str_of(config_mechanism_names[login->mechanism])});
}

static void on_frame(void *context, uint8_t *frame, size_t size) {
    login_link *link = context;
    if (link->stage == OPEN) {
        link->base.backlog = link->inner->backlog;
        link->inner->frame_bytes_max = link->base.frame_bytes_max;
        link->base.handler->on_frame(link->base.context, frame, size);
    } else if (link->stage == AWAITING_TOKEN) {
        take_token(link, (tm_bytes){frame, size});
    } else {
        take_handshake(link, (tm_bytes){frame, size});
    }
}

static void on_drain(void *context) {
    login_link *link = context;
    if (link->stage != OPEN) return;
    link->base.backlog = 0;
    if (link->base.handler->on_drain != NULL) link->base.handler->on_drain(link->base.context);
}

static void on_close(void *context, tm_link_end why) {
    login_link *link = context;
    const char *distrust = link->inner->distrust;
    link->base.distrust_is_a_guess = distrust == NULL || link->inner->distrust_is_a_guess;
    if (distrust == NULL && link->stage != OPEN && link->stage != CONNECTING)
        distrust = why == TM_LINK_BAD_FRAME ? not_kafka : "closed the connection during the login";
    end(link, why, distrust);
}

static void link_send(tm_link *base, tm_frame *frame) {
    login_link *link = from_base(base);
    if (link->stage == OPEN) {
        tm_link_send(link->inner, frame);
        base->backlog = link->inner->backlog;
        return;
    }
    base->backlog += tm_frame_size(frame);
    TM_VEC_PUSH(&link->held, *frame);
    *frame = (tm_frame){0};
}

static void link_pause(tm_link *base, bool paused) {
    login_link *link = from_base(base);
    link->paused = paused;
    if (link->stage == OPEN) tm_link_pause(link->inner, paused);
}

static void link_close(tm_link *base) {
    login_link *link = from_base(base);
    if (link->stage == ENDING) return; /* From its own on_close. */
    tm_link_close(link->inner);
    link_free(link);
}

static tm_link *dial(const tm_dialer *base, tm_loop *loop, const char *host, uint16_t port) {
    static const tm_link_ops ops = {.send = link_send, .pause = link_pause, .close = link_close};
    static const tm_link_handler handler = {
        .on_open = on_open, .on_frame = on_frame, .on_drain = on_drain, .on_close = on_close};
    const auth_login_dialer *dialer = (const auth_login_dialer *)base;
    tm_link *inner = tm_dialer_dial(dialer->transport, loop, host, port);
    login_link *link = TM_NEW(login_link);
    *link = (login_link){
        .base = {.ops = &ops, .peer = tm_strdup(inner->peer)},
        .inner = inner,
        .sasl = {dialer->login, auth_random_text_new()},
        .stretch = {loop, {.run = on_stretched, .context = link}, &link->sasl.recipe},
    };
    inner->handler = &handler;
    inner->context = link;
    inner->frame_bytes_max = RESPONSE_BYTES_MAX;
    return &link->base;
}

auth_login_dialer auth_login_dialer_of(const tm_dialer *transport, const config_login *login) {
    return (auth_login_dialer){{dial}, transport, login};
}
