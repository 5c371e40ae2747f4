#include "admin/call.h"

#include "admin/text.h"
#include "config/address.h"
#include "net/address.h"

enum { RESPONSE_BYTES_MAX = 256 << 20, CORRELATION_ID = 1 };

static const char not_kafka[] = "answered, but not in the Kafka protocol";

static void end_by(admin_exchange *exchange, int64_t deadline_ms) {
    exchange->deadline_ms = tm_min(exchange->deadline_ms, deadline_ms);
    tm_loop_schedule(net_loop_base(exchange->loop), &exchange->timer, exchange->deadline_ms);
}

static void settle(admin_call *call, admin_call_state state, const char *failure) {
    admin_exchange *exchange = call->exchange;
    call->link = NULL;
    call->state = state;
    call->failure = failure;
    if (--exchange->waiting == 0) {
        net_loop_stop(exchange->loop);
    } else if (exchange->is_enough != NULL && exchange->is_enough(exchange)) {
        end_by(exchange, admin_now_ms() + exchange->grace_ms);
    }
}

static const char still_connecting[] = "did not accept the connection in time";

static void on_open(void *context) {
    ((admin_call *)context)->failure = "did not answer in time";
}

static void on_frame(void *context, uint8_t *frame, size_t size) {
    admin_call *call = context;
    tm_arena *arena = call->exchange->arena;
    tm_bytes kept = {tm_arena_copy(arena, frame, size), size};
    tm_link_close(call->link);
    void *response = wire_new(arena, call->api->response, 1);
    int32_t correlation_id = 0;
    tm_bytes body;
    tm_error err;
    if (wire_response_read_header(call->api, call->version, kept, &correlation_id, &body, &err) !=
            TM_OK ||
        correlation_id != CORRELATION_ID ||
        wire_decode(call->api->response, call->version, body, arena, response, &err) != TM_OK) {
        settle(call, ADMIN_CALL_BROKEN, not_kafka);
        return;
    }
    call->response = response;
    settle(call, ADMIN_CALL_ANSWERED, NULL);
}

/* A link does not say whether it was the name or the route that failed. */
static const char *why_unreached(const admin_call *call) {
    struct addrinfo *addresses = NULL;
    int status = net_address_resolve(call->to.host, call->to.port, 0, &addresses);
    if (status != 0) {
        return tm_arena_format(call->exchange->arena, "has a name that does not resolve (%s)",
                               gai_strerror(status))
            .data;
    }
    freeaddrinfo(addresses);
    return "cannot be reached";
}

static void on_close(void *context, tm_link_end why) {
    admin_call *call = context;
    call->distrusted = call->link->distrust != NULL;
    call->may_pass = !call->distrusted || call->link->distrust_is_a_guess;
    if (call->distrusted) {
        settle(call, ADMIN_CALL_UNREACHED,
               admin_printable(call->exchange->arena, tm_str_of(call->link->distrust)));
    } else if (why == TM_LINK_BAD_FRAME) {
        settle(call, ADMIN_CALL_BROKEN, not_kafka);
    } else if (call->failure != still_connecting) {
        settle(call, ADMIN_CALL_BROKEN, "closed the connection without answering");
    } else {
        settle(call, ADMIN_CALL_UNREACHED,
               why == TM_LINK_REFUSED ? "refused the connection" : why_unreached(call));
    }
}

static void on_deadline(void *context) {
    net_loop_stop(((admin_exchange *)context)->loop);
}

void admin_exchange_run(admin_exchange *exchange, net_loop *loop, tm_arena *arena) {
    static const tm_link_handler handler = {
        .on_open = on_open, .on_frame = on_frame, .on_close = on_close};
    if (exchange->count == 0) return;
    exchange->loop = loop;
    exchange->arena = arena;
    exchange->waiting = exchange->count;
    exchange->timer = (tm_timer){.run = on_deadline, .context = exchange};
    TM_EACH (call, exchange->calls, exchange->count) {
        call->exchange = exchange;
        call->state = ADMIN_CALL_WAITING;
        call->response = NULL;
        call->distrusted = false;
        call->failure = still_connecting;
        call->link = tm_loop_dial(net_loop_base(loop), TM_TO_BROKER, call->to.host, call->to.port,
                                  &handler, call, RESPONSE_BYTES_MAX);
        tm_frame frame = {0};
        wire_request_write_header(call->api, call->version, CORRELATION_ID, tm_str_of("tidemark"),
                                  &frame);
        wire_encode(call->api->request, call->version, call->request, &frame);
        tm_link_send(call->link, &frame);
        tm_frame_free(&frame);
    }
    end_by(exchange, exchange->deadline_ms);
    net_loop_run(loop);
    tm_loop_schedule(net_loop_base(loop), &exchange->timer, TM_NEVER);
    TM_EACH (call, exchange->calls, exchange->count) {
        if (call->link != NULL) tm_link_close(call->link);
        call->link = NULL;
        call->exchange = NULL;
    }
}

const char *admin_call_failure(const admin_call *call, tm_arena *arena) {
    const char *host = admin_printable(arena, tm_str_of(call->to.host));
    const char *address = config_address_format(arena, host, call->to.port);
    if (call->to.id < 0) return tm_arena_format(arena, "%s %s", address, call->failure).data;
    return tm_arena_format(arena, "broker %d (%s) %s", call->to.id, address, call->failure).data;
}
