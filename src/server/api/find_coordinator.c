/* A group's coordinator is the leader of its partition of __consumer_offsets, which the first
 * request creates. */
#include "wire/gen/find_coordinator.h"

#include "base/logger.h"
#include "server/api/table.h"
#include "server/api/target.h"
#include "server/coord/machine.h"
#include "wire/gen/create_topics.h"

enum {
    GROUP_KEY = 0,
    MANY_KEYS_VERSION = 4,
    ELECTION_WAIT_MS = 250, /* An answer with the new leader spares the client its back-off. */
    CREATION_WAIT_MS = 2000,
    CREATE_TOPICS_VERSION = 7,
};

typedef struct {
    const coord_machine *machine; /* NULL for a kind of key that has none. */
    int64_t deadline_ms;
    tm_str creation_failure;
} search;

static const meta_partition *partition_of(const server_request *request, tm_str key) {
    const search *s = request->state;
    const meta_topic *topic = coord_topic(s->machine, request->lane->image);
    if (topic == NULL) return NULL;
    return meta_topic_partition(topic, coord_partition_for(key, topic->partition_count));
}

static wire_find_coordinator_response_coordinator find(const server_request *request, tm_str key) {
    const search *s = request->state;
    wire_find_coordinator_response_coordinator found = {.key = key, .node_id = -1, .port = -1};
    if (s->machine == NULL) {
        /* Not retriable, so that the client says why at once. */
        found.error_code = WIRE_INVALID_REQUEST;
        found.error_message =
            tm_str_of("This broker supports neither transactions nor share groups.");
        return found;
    }
    const meta_partition *state = partition_of(request, key);
    const meta_listener *address =
        state != NULL
            ? api_broker_address(request, meta_image_broker(request->lane->image, state->leader))
            : NULL;
    if (address == NULL) {
        found.error_code = WIRE_COORDINATOR_NOT_AVAILABLE;
        found.error_message = s->creation_failure;
        return found;
    }
    found.node_id = state->leader;
    found.host = tm_str_of(address->host);
    found.port = address->port;
    return found;
}

static void respond(server_request *request) {
    const wire_find_coordinator_request *body = request->body;
    wire_find_coordinator_response response = wire_find_coordinator_response_defaults;
    response.coordinators = WIRE_NEW(&request->arena, wire_find_coordinator_response_coordinator,
                                     body->coordinator_keys_count);
    TM_EACH (key, body->coordinator_keys, body->coordinator_keys_count)
        response.coordinators[response.coordinators_count++] = find(request, *key);
    if (request->header.version < MANY_KEYS_VERSION) {
        response.error_code = response.coordinators->error_code;
        response.error_message = response.coordinators->error_message;
        response.node_id = response.coordinators->node_id;
        response.host = response.coordinators->host;
        response.port = response.coordinators->port;
    }
    server_respond(request, &response);
}

static void respond_once_led(server_request *request) {
    const wire_find_coordinator_request *body = request->body;
    const search *s = request->state;
    bool is_pending = false;
    TM_EACH (key, body->coordinator_keys, body->coordinator_keys_count) {
        const meta_partition *state = partition_of(request, *key);
        is_pending |= state == NULL || state->leader == META_NO_BROKER;
    }
    if (is_pending && server_now_ms(request) < s->deadline_ms) {
        server_wait_for_node(request, s->deadline_ms, respond_once_led);
    } else {
        respond(request);
    }
}

static void on_created(server_request *request, tm_bytes encoded) {
    search *s = request->state;
    wire_create_topics_response response;
    tm_error err;
    if (wire_decode(&wire_create_topics_response_type, CREATE_TOPICS_VERSION, encoded,
                    &request->arena, &response, &err) != TM_OK ||
        response.topics_count != 1 || response.topics->error_code == WIRE_NONE ||
        response.topics->error_code == WIRE_TOPIC_ALREADY_EXISTS) {
        respond_once_led(request);
        return;
    }
    s->creation_failure = tm_arena_format(
        &request->arena, "%s could not be created: %s %.*s", s->machine->topic,
        wire_error_name(response.topics->error_code), TM_STR_ARGS(response.topics->error_message));
    TM_LOG_WARN("there is no coordinator", TM_TEXT("cause", s->creation_failure));
    respond(request);
}

static void create_topic(server_request *request) {
    const search *s = request->state;
    coord_topic_shape shape = s->machine->topic_shape(request->lane->config);
    wire_create_topics_request_config configs[] = {
        {tm_str_of("cleanup.policy"), tm_str_of("compact")},
        {tm_str_of("compression.type"), tm_str_of("producer")},
        {tm_str_of("segment.bytes"), tm_arena_format(&request->arena, "%d", shape.segment_bytes)},
        {tm_str_of("min.insync.replicas"),
         tm_arena_format(&request->arena, "%d", shape.min_insync)},
    };
    wire_create_topics_request_topic topic = {
        .name = tm_str_of(s->machine->topic),
        .num_partitions = shape.partitions,
        .replication_factor = (int16_t)shape.replication_factor,
        .configs = configs,
        .configs_count = (int32_t)TM_COUNT(configs) - (shape.min_insync == 0),
    };
    wire_create_topics_request create = wire_create_topics_request_defaults;
    create.topics = &topic;
    create.topics_count = 1;
    tm_frame frame = {0};
    wire_encode(&wire_create_topics_request_type, CREATE_TOPICS_VERSION, &create, &frame);
    server_call_controller(request,
                           &(controller_request){CONTROLLER_CREATE_TOPICS, CREATE_TOPICS_VERSION,
                                                 tm_buf_bytes(&frame.bytes),
                                                 .fit_to_cluster = true},
                           on_created);
    tm_frame_free(&frame);
}

void api_find_coordinator(server_request *request) {
    wire_find_coordinator_request *body = request->body;
    search *s = request->state = TM_ARENA_NEW(&request->arena, search, 1);
    if (body->key_type == GROUP_KEY) s->machine = &coord_groups;
    if (request->header.version < MANY_KEYS_VERSION) {
        body->coordinator_keys = &body->key;
        body->coordinator_keys_count = 1;
    }
    if (s->machine == NULL || body->coordinator_keys_count == 0) {
        respond(request);
    } else if (coord_topic(s->machine, request->lane->image) != NULL) {
        s->deadline_ms = server_now_ms(request) + ELECTION_WAIT_MS;
        respond_once_led(request);
    } else {
        s->deadline_ms = server_now_ms(request) + CREATION_WAIT_MS;
        create_topic(request);
        server_wait_until(request, s->deadline_ms, respond);
    }
}
