#include "auth/login_dialer.h"
#include "fuzz/engine/message.h"
#include "fuzz/targets/logins.h"
#include "wire/gen/sasl.h"

enum { VERSION = 1 };

static struct {
    tm_link transport;
    int32_t requests;
    bool is_connected, has_opened, has_ended;
} dialing;

static void send_request(tm_link *link TM_UNUSED, tm_frame *frame) {
    dialing.requests++;
    tm_frame_free(frame);
}

static void pause_link(tm_link *link TM_UNUSED, bool paused TM_UNUSED) {}

static void close_link(tm_link *link TM_UNUSED) {
    FUZZ_REQUIRE(dialing.is_connected);
    dialing.is_connected = false;
}

static tm_link *connect_to(tm_loop *loop TM_UNUSED, const char *host, uint16_t port TM_UNUSED) {
    static const tm_link_ops ops = {send_request, pause_link, close_link};
    dialing.transport = (tm_link){.ops = &ops, .peer = host};
    dialing.is_connected = true;
    return &dialing.transport;
}

static void wake(tm_loop *loop TM_UNUSED) {}

static void on_open(void *context TM_UNUSED) {
    FUZZ_REQUIRE(!dialing.has_opened);
    dialing.has_opened = true;
}

static void on_frame(void *context TM_UNUSED, uint8_t *frame TM_UNUSED, size_t size TM_UNUSED) {
    FUZZ_REQUIRE(dialing.has_opened);
}

static void on_close(void *context TM_UNUSED, tm_link_end why TM_UNUSED) {
    dialing.has_ended = true;
}

static void answer(fuzz_step step) {
    tm_bytes body = fuzz_after(step.payload, sizeof(int16_t));
    uint8_t *frame = tm_alloc(sizeof(int32_t) + body.size, 1);
    tm_store_be32(frame, (uint32_t)dialing.requests);
    memcpy(frame + sizeof(int32_t), body.data, body.size);
    dialing.transport.handler->on_frame(dialing.transport.context, frame,
                                        sizeof(int32_t) + body.size);
    free(frame);
}

bool logins_dial(const config_login *login, const fuzz_step *steps, size_t count) {
    static const tm_loop_driver driver = {.wake = wake, .connect = connect_to};
    static const tm_link_handler handler = {
        .on_open = on_open, .on_frame = on_frame, .on_close = on_close};
    tm_loop loop;
    tm_loop_init(&loop, &driver);
    memset(&dialing, 0, sizeof dialing);
    auth_login_dialer dialer = auth_login_dialer_of(NULL, login);
    loop.dialers[TM_TO_BROKER] = &dialer.base;
    tm_link *link = tm_loop_dial(&loop, TM_TO_BROKER, "n0", 1, &handler, NULL, INT32_MAX);
    dialing.transport.handler->on_open(dialing.transport.context);
    TM_EACH (step, steps, count) {
        if (step->kind != LOGINS_ANSWER || dialing.has_ended) continue;
        answer(*step);
        if ((step->argument & 2) == 0) tm_loop_run_tasks(&loop); /* Otherwise the next is early. */
    }
    if (!dialing.has_ended) tm_link_close(link);
    FUZZ_REQUIRE(!dialing.is_connected && loop.tasks == NULL);
    tm_loop_destroy(&loop);
    return dialing.has_opened;
}

fuzz_shape logins_answer_shape(fuzz_step step) {
    if (step.kind != LOGINS_ANSWER) return (fuzz_shape){0};
    return (fuzz_shape){.type = step.argument % 2 == 1 ? &wire_sasl_authenticate_response_type
                                                       : &wire_sasl_handshake_response_type};
}

void logins_write_answer(tm_buf *input, const tm_str *token) {
    wire_sasl_handshake_response greeting = {0};
    wire_sasl_authenticate_response reply = {0};
    fuzz_step step = {LOGINS_ANSWER, token != NULL};
    if (token != NULL) reply.auth_bytes = fuzz_bytes(*token);
    tm_buf payload = {0};
    fuzz_message_write((fuzz_message){logins_answer_shape(step).type, VERSION,
                                      token != NULL ? (void *)&reply : (void *)&greeting},
                       &payload);
    step.payload = tm_buf_bytes(&payload);
    fuzz_step_write(input, step);
    tm_buf_free(&payload);
}
