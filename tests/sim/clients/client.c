#include "sim/clients/client.h"

#include "sim/world/network.h"
#include "wire/gen/metadata.h"

typedef struct {
    sim_call call;
    int32_t correlation_id;
    int64_t deadline_us;
} pending;

typedef struct {
    tm_link *link;
    TM_VEC(pending) waiting;
    tm_timer timeout;
} connection;

struct sim_client {
    connection connections[SIM_NODES_MAX];
};

static struct {
    sim_loop loop;
    TM_VEC(sim_client *) all;
    int32_t correlation_id;
    size_t unanswered;
} clients;

static void watch_oldest(connection *c) {
    sim_at(&c->timeout, c->waiting.count > 0 ? c->waiting.items[0].deadline_us : TM_NEVER);
}

static void fail_all(connection *c) {
    __typeof__(c->waiting) failed = c->waiting;
    memset(&c->waiting, 0, sizeof c->waiting);
    c->link = NULL;
    clients.unanswered -= failed.count;
    watch_oldest(c);
    TM_EACH (p, failed.items, failed.count) p->call.reply(p->call.context, NULL);
    TM_VEC_FREE(&failed);
}

static void on_timeout(void *context) {
    connection *c = context;
    if (sim.calm) return;
    tm_link_close(c->link);
    fail_all(c);
}

static void on_close(void *context, tm_link_end why TM_UNUSED) {
    fail_all(context);
}

static void on_frame(void *context, uint8_t *frame, size_t size) {
    connection *c = context;
    SIM_REQUIRE(c->waiting.count > 0, "protocol", "%s answered no request", c->link->peer);
    pending p = c->waiting.items[0];
    TM_VEC_REMOVE(&c->waiting, 0, 1);
    clients.unanswered--;
    watch_oldest(c);

    const wire_api *api = p.call.api;
    tm_arena arena = {0};
    void *response = tm_arena_alloc(&arena, 1, api->response->size);
    int32_t correlation_id = 0;
    tm_bytes body;
    tm_error err;
    if (wire_response_read_header(api, p.call.version, (tm_bytes){frame, size}, &correlation_id,
                                  &body, &err) != TM_OK ||
        wire_decode(api->response, p.call.version, body, &arena, response, &err) != TM_OK)
        sim_fail("protocol", "bad %s response from %s: %s", api->name, c->link->peer, err.message);
    SIM_REQUIRE(correlation_id == p.correlation_id, "protocol", "%s answered out of order",
                c->link->peer);
    p.call.reply(p.call.context, response);
    tm_arena_free(&arena);
}

void sim_client_call(sim_client *client, sim_call call) {
    static const tm_link_handler handler = {.on_frame = on_frame, .on_close = on_close};
    connection *c = &client->connections[call.broker];
    if (c->link == NULL)
        c->link = tm_loop_connect(&clients.loop.base, sim_host_name(call.broker), SIM_BROKER_PORT,
                                  &handler, c, INT32_MAX);
    tm_frame frame = {0};
    wire_request_write_header(call.api, call.version, ++clients.correlation_id, tm_str_of("sim"),
                              &frame);
    wire_encode(call.api->request, call.version, call.request, &frame);
    tm_link_send(c->link, &frame);
    if (call.reply == NULL) return;
    TM_VEC_PUSH(&c->waiting, (pending){call, clients.correlation_id, sim.now_us + call.timeout_us});
    clients.unanswered++;
    watch_oldest(c);
}

void sim_ignore_reply(void *context TM_UNUSED, const void *response TM_UNUSED) {}

sim_client *sim_client_new(void) {
    sim_client *client = TM_NEW(sim_client);
    TM_EACH (c, client->connections, SIM_NODES_MAX) c->timeout = (tm_timer){on_timeout, c};
    TM_VEC_PUSH(&clients.all, client);
    return client;
}

void sim_clients_begin(void) {
    memset(&clients, 0, sizeof clients);
    sim_loop_init(&clients.loop, SIM_CLIENT_HOST);
}

void sim_clients_end(void) {
    sim_network_close_all(SIM_CLIENT_HOST);
    TM_EACH (client, clients.all.items, clients.all.count) {
        TM_EACH (c, (*client)->connections, SIM_NODES_MAX) {
            sim_cancel(&c->timeout);
            TM_VEC_FREE(&c->waiting);
        }
        free(*client);
    }
    TM_VEC_FREE(&clients.all);
    sim_loop_destroy(&clients.loop);
}

size_t sim_clients_unanswered(void) {
    return clients.unanswered;
}

int sim_any_broker(void) {
    return (int)sim_range(0, sim.plan->broker_count - 1);
}

int16_t sim_any_version(const wire_api *api) {
    return (int16_t)sim_range(api->version_min, api->version_max);
}

/* ---- Routes ---- */

sim_route sim_route_new(const char *topic, int32_t partition) {
    return (sim_route){sim_client_new(), topic, partition, .leader = SIM_NO_HOST,
                       .leader_epoch = -1};
}

static void on_metadata(void *context, const void *response) {
    sim_route *route = context;
    const wire_metadata_response *metadata = response;
    route->asking = false;
    if (metadata == NULL || metadata->topics_count != 1) return;
    TM_EACH (partition, metadata->topics->partitions, metadata->topics->partitions_count) {
        if (partition->partition_index != route->partition || partition->leader_id < 0) continue;
        route->topic_id = metadata->topics->topic_id;
        route->leader = partition->leader_id;
        route->leader_epoch = partition->leader_epoch;
    }
}

bool sim_route_find(sim_route *route) {
    if (route->leader != SIM_NO_HOST || route->asking) return route->leader != SIM_NO_HOST;
    wire_metadata_request_topic topic = {.name = tm_str_of(route->topic)};
    wire_metadata_request request = {.topics = &topic, .topics_count = 1};
    route->asking = true;
    sim_client_call(route->client, (sim_call){sim_any_broker(), &wire_metadata_api, 12, &request,
                                              150 * SIM_MS, on_metadata, route});
    return false;
}
