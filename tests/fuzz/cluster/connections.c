#include "fuzz/cluster/connections.h"

#include "sim/world/network.h"
#include "wire/gen/api_versions.h"
#include "wire/gen/produce.h"
#include "wire/gen/sasl.h"

typedef struct {
    tm_link *link;
    TM_VEC(wire_request_header) waiting;
    bool may_be_bare; /* After a SaslHandshake of version 0, tokens travel with no header. */
} connection;

static struct {
    const cluster_options *options;
    sim_loop loop;
    connection all[CLUSTER_CONNECTIONS];
    int32_t correlation_id;
} clients;

enum { CORRELATION_ID_AT = 4, HEADER_BYTES_MIN = 8 };

static void on_close(void *context, tm_link_end why TM_UNUSED) {
    connection *c = context;
    c->link = NULL;
    c->may_be_bare = false;
    TM_VEC_FREE(&c->waiting);
}

static void check_response(const wire_api *api, int16_t version, tm_bytes frame) {
    int32_t correlation_id = 0;
    tm_bytes body;
    tm_error err;
    tm_arena arena = {0};
    FUZZ_OK(wire_response_read_header(api, version, frame, &correlation_id, &body, &err), &err);
    tm_bytes rest = body;
    FUZZ_OK(wire_decode_next(api->response, version, &rest, &arena,
                             wire_new(&arena, api->response, 1), &err),
            &err);
    FUZZ_REQUIRE(rest.size == 0);
    tm_arena_free(&arena);
    if (clients.options->on_response == NULL) return;
    tm_buf whole = {0};
    tm_store_be16(tm_buf_extend(&whole, sizeof version), (uint16_t)version);
    tm_buf_append(&whole, body.data, body.size);
    clients.options->on_response(api, tm_buf_bytes(&whole));
    tm_buf_free(&whole);
}

static void on_frame(void *context, uint8_t *frame, size_t size) {
    connection *c = context;
    if (c->may_be_bare) {
        c->waiting.count = 0;
        return;
    }
    FUZZ_REQUIRE(size >= sizeof(int32_t));
    wire_request_header asked;
    /* Only a Produce may go unanswered, with acks=0. */
    for (;;) {
        FUZZ_REQUIRE(c->waiting.count > 0);
        asked = c->waiting.items[0];
        TM_VEC_REMOVE(&c->waiting, 0, 1);
        if (asked.correlation_id == (int32_t)tm_load_be32(frame)) break;
        FUZZ_REQUIRE(asked.key == WIRE_KEY_PRODUCE);
    }
    const wire_api *api = fuzz_api_with_key(asked.key);
    FUZZ_REQUIRE(api != NULL);
    bool has_version = wire_api_has_version(api, asked.version);
    FUZZ_REQUIRE(has_version || asked.key == WIRE_KEY_API_VERSIONS);
    check_response(api, has_version ? asked.version : 0, (tm_bytes){frame, size});
    c->may_be_bare = asked.key == WIRE_KEY_SASL_HANDSHAKE && asked.version == 0;
}

void connection_send(int number, tm_frame *frame) {
    static const tm_link_handler handler = {.on_frame = on_frame, .on_close = on_close};
    connection *c = &clients.all[number];
    if (c->link == NULL) {
        c->link =
            tm_loop_connect(&clients.loop.base, sim_host_name(number % sim.plan->broker_count),
                            SIM_BROKER_PORT, &handler, c, INT32_MAX);
    }
    uint8_t *header = tm_buf_reserve(&frame->bytes, 0) - frame->bytes.size;
    if (frame->bytes.size >= HEADER_BYTES_MIN && !c->may_be_bare) {
        tm_store_be32(header + CORRELATION_ID_AT, (uint32_t)++clients.correlation_id);
        TM_VEC_PUSH(&c->waiting,
                    (wire_request_header){(int16_t)tm_load_be16(header),
                                          (int16_t)tm_load_be16(header + sizeof(int16_t)),
                                          clients.correlation_id});
    }
    tm_link_send(c->link, frame);
}

bool connection_is_waiting(int number) {
    return clients.all[number].waiting.count > 0;
}

void connection_hang_up(int number) {
    connection *c = &clients.all[number];
    if (c->link != NULL) tm_link_close(c->link);
    on_close(c, TM_LINK_LOST);
}

void connections_begin(const cluster_options *options) {
    memset(&clients, 0, sizeof clients);
    clients.options = options;
    sim_loop_init(&clients.loop, SIM_CLIENT_HOST);
}

void connections_end(void) {
    for (int number = 0; number < CLUSTER_CONNECTIONS; number++) connection_hang_up(number);
    sim_loop_destroy(&clients.loop);
}
