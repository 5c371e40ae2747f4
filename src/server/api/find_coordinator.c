/* The coordinator of a group or a transactional id is the leader of its partition of an internal
 * topic, which the first request creates. */
#include "wire/gen/find_coordinator.h"

#include "server/api/table.h"
#include "server/api/target.h"
#include "server/coord/creation.h"
#include "server/txn/service.h"

enum {
    GROUP_KEY = 0,
    TRANSACTION_KEY = 1,
    MANY_KEYS_VERSION = 4,
    ELECTION_WAIT_MS = 250, /* An answer with the new leader spares the client its back-off. */
};

typedef struct {
    const coord_machine *machine; /* NULL for a kind of key that has none. */
    int64_t deadline_ms;
    tm_str creation_failure;
} search;

static acl_resource resource_of(const server_request *request) {
    const wire_find_coordinator_request *body = request->body;
    return body->key_type == GROUP_KEY ? ACL_GROUP : ACL_TRANSACTIONAL_ID;
}

static bool may_find_any(const server_request *request) {
    const wire_find_coordinator_request *body = request->body;
    TM_EACH (key, body->coordinator_keys, body->coordinator_keys_count) {
        if (api_may_see(request, resource_of(request), *key)) return true;
    }
    return false;
}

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
        found.error_message = tm_str_of("This broker has no share groups.");
        return found;
    }
    if (!api_may(request, resource_of(request), key)) {
        found.error_code = (int16_t)server_denial_error(resource_of(request));
        found.error_message = tm_str_of(API_DENIAL_MESSAGE);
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
        is_pending |= (state == NULL || state->leader == META_NO_BROKER) &&
                      api_may_see(request, resource_of(request), *key);
    }
    if (is_pending && server_now_ms(request) < s->deadline_ms) {
        server_wait_for_node(request, s->deadline_ms, respond_once_led);
    } else {
        respond(request);
    }
}

static const coord_machine *machine_for(int8_t key_type) {
    if (key_type == GROUP_KEY) return &coord_groups;
    return key_type == TRANSACTION_KEY ? &coord_transactions : NULL;
}

static void start_search(server_request *request, tm_str creation_failure) {
    const wire_find_coordinator_request *body = request->body;
    search *s = request->state = TM_ARENA_NEW(&request->arena, search, 1);
    *s = (search){machine_for(body->key_type), server_now_ms(request) + ELECTION_WAIT_MS,
                  creation_failure};
    if (s->machine == NULL || creation_failure.data != NULL) {
        respond(request);
    } else {
        respond_once_led(request);
    }
}

static void on_topic(server_request *request) {
    start_search(request, coord_creation_failure(request));
}

void api_find_coordinator(server_request *request) {
    wire_find_coordinator_request *body = request->body;
    const coord_machine *machine = machine_for(body->key_type);
    if (request->header.version < MANY_KEYS_VERSION) {
        body->coordinator_keys = &body->key;
        body->coordinator_keys_count = 1;
    }
    if (machine == NULL || !may_find_any(request)) {
        start_search(request, (tm_str){0});
    } else {
        coord_create_topic(request, machine, on_topic);
    }
}
