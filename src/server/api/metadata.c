#include "wire/gen/metadata.h"

#include "meta/topic_name.h"
#include "server/api/table.h"
#include "server/api/target.h"
#include "wire/gen/create_topics.h"

enum {
    ELECTION_WAIT_MS =
        250, /* An answer with the new leader spares the client its back-off (R38). */
    CREATION_WAIT_MS = 1000,
    CREATIONS_MAX = 1000, /* For one request. The client asks again for the rest. */
    CREATE_TOPICS_VERSION = 7,
};

typedef struct {
    tm_str name; /* Null if it is asked for by id. */
    tm_uuid id;
    wire_error refusal; /* Why it could not be created. */
    int32_t position;
} wanted_topic;

typedef struct {
    bool all;
    wanted_topic *topics;
    size_t count;
    int64_t deadline_ms;
} metadata_state;

static int compare_identity(const void *left, const void *right) {
    const wanted_topic *a = left;
    const wanted_topic *b = right;
    int order = tm_str_compare(a->name, b->name);
    return order != 0 ? order : memcmp(&a->id, &b->id, sizeof a->id);
}

static int compare_position(const void *left, const void *right) {
    return ((const wanted_topic *)left)->position - ((const wanted_topic *)right)->position;
}

/* Each topic once, so that a small request cannot ask for a huge answer. */
static void list_wanted(server_request *request, metadata_state *state) {
    const wire_metadata_request *body = request->body;
    size_t count = (size_t)tm_max(0, body->topics_count);
    state->all = body->topics_count < 0 || (count == 0 && request->header.version == 0);
    state->topics = TM_ARENA_NEW(&request->arena, wanted_topic, count);
    for (size_t i = 0; i < count; i++) {
        const wire_metadata_request_topic *topic = &body->topics[i];
        bool by_id = !tm_uuid_is_zero(topic->topic_id);
        state->topics[i] = (wanted_topic){by_id ? (tm_str){0} : topic->name, topic->topic_id,
                                          .position = (int32_t)i};
    }
    qsort(state->topics, count, sizeof *state->topics, compare_identity);
    for (size_t i = 0; i < count; i++) {
        if (state->count == 0 ||
            compare_identity(&state->topics[state->count - 1], &state->topics[i]) != 0)
            state->topics[state->count++] = state->topics[i];
    }
    qsort(state->topics, state->count, sizeof *state->topics, compare_position);
}

static const meta_topic *find(const meta_image *image, const wanted_topic *wanted) {
    return wanted->name.data != NULL ? meta_image_topic(image, wanted->name)
                                     : meta_image_topic_by_id(image, wanted->id);
}

/* The next, in order of name, that the caller may describe. */
static const meta_topic *next_visible(const server_request *request, const meta_topic *topic) {
    do {
        topic = meta_image_next_topic(request->lane->image, topic);
    } while (topic != NULL && !api_may_see(request, ACL_TOPIC, topic->name));
    return topic;
}

static void describe_partition(server_request *request, const meta_partition *state,
                               wire_metadata_response_partition *out) {
    const meta_image *image = request->lane->image;
    int32_t *ids = TM_ARENA_NEW(&request->arena, int32_t, 3 * state->replica_count);
    out->replica_nodes = ids;
    out->isr_nodes = ids + state->replica_count;
    out->offline_replicas = out->isr_nodes + state->replica_count;
    out->leader_epoch = state->leader_epoch;
    out->leader_id = META_NO_BROKER;
    out->error_code = WIRE_LEADER_NOT_AVAILABLE;
    for (int slot = 0; slot < state->replica_count; slot++) {
        int32_t id = state->replicas[slot].broker;
        bool reachable = api_broker_address(request, meta_image_broker(image, id)) != NULL;
        out->replica_nodes[out->replica_nodes_count++] = id;
        if (meta_slots_have(state->isr, slot)) out->isr_nodes[out->isr_nodes_count++] = id;
        if (!reachable) out->offline_replicas[out->offline_replicas_count++] = id;
        if (id != state->leader) continue;
        if (reachable) {
            out->leader_id = id;
            out->error_code = WIRE_NONE;
        } else if (request->header.version >= 6) {
            out->error_code = WIRE_LISTENER_NOT_FOUND;
        }
    }
}

static void describe_topic(server_request *request, const meta_topic *topic,
                           wire_metadata_response_topic *out) {
    const wire_metadata_request *body = request->body;
    out->name = topic->name;
    out->topic_id = topic->id;
    out->is_internal = meta_topic_is_internal(topic->name);
    if (body->include_topic_authorized_operations)
        out->topic_authorized_operations =
            server_allowed_operations(request, ACL_TOPIC, topic->name);
    out->partitions =
        WIRE_NEW(&request->arena, wire_metadata_response_partition, topic->partition_count);
    out->partitions_count = topic->partition_count;
    for (int32_t index = 0; index < topic->partition_count; index++) {
        out->partitions[index].partition_index = index;
        describe_partition(request, meta_topic_partition(topic, index), &out->partitions[index]);
    }
}

static void describe_missing(const wanted_topic *wanted, wire_metadata_response_topic *out) {
    tm_error err;
    out->name = wanted->name;
    out->topic_id = wanted->id;
    if (wanted->name.data == NULL) {
        out->error_code = WIRE_UNKNOWN_TOPIC_ID;
    } else if (meta_topic_name_check(wanted->name, &err) != TM_OK) {
        out->error_code = WIRE_INVALID_TOPIC_EXCEPTION;
    } else {
        out->error_code = (int16_t)(wanted->refusal != WIRE_NONE ? wanted->refusal
                                                                 : WIRE_UNKNOWN_TOPIC_OR_PARTITION);
        out->is_internal = meta_topic_is_internal(wanted->name);
    }
}

static void respond(server_request *request) {
    const wire_metadata_request *body = request->body;
    const metadata_state *state = request->state;
    const meta_image *image = request->lane->image;
    wire_metadata_response response = wire_metadata_response_defaults;
    response.cluster_id = api_cluster_id(request);
    response.controller_id = api_controller_id(request);
    if (body->include_cluster_authorized_operations)
        response.cluster_authorized_operations = server_allowed_on_cluster(request);
    response.brokers =
        WIRE_NEW(&request->arena, wire_metadata_response_broker, image->broker_count);
    TM_EACH (broker, image->brokers, image->broker_count) {
        const meta_listener *address = api_broker_address(request, *broker);
        if (address == NULL) continue;
        response.brokers[response.brokers_count++] = (wire_metadata_response_broker){
            (*broker)->id, tm_str_of(address->host), address->port, tm_str_of((*broker)->rack)};
    }
    response.topics = WIRE_NEW(&request->arena, wire_metadata_response_topic,
                               state->all ? (size_t)image->topic_count : state->count);
    for (const meta_topic *topic = NULL;
         state->all && (topic = next_visible(request, topic)) != NULL;) {
        describe_topic(request, topic, &response.topics[response.topics_count++]);
    }
    TM_EACH (wanted, state->topics, state->count) {
        const meta_topic *topic = find(image, wanted);
        wire_metadata_response_topic *out = &response.topics[response.topics_count++];
        tm_str name = topic != NULL ? topic->name : wanted->name;
        if (name.data != NULL && !api_may(request, ACL_TOPIC, name)) {
            out->name = wanted->name;
            out->topic_id = wanted->id;
            out->error_code = WIRE_TOPIC_AUTHORIZATION_FAILED;
        } else if (topic != NULL) {
            describe_topic(request, topic, out);
        } else {
            describe_missing(wanted, out);
        }
    }
    server_respond(request, &response);
}

static bool is_electing(const meta_image *image, const meta_topic *topic) {
    int32_t awaited[META_REPLICAS_MAX];
    for (int32_t index = 0; index < topic->partition_count; index++) {
        const meta_partition *state = meta_topic_partition(topic, index);
        if (state->leader == META_NO_BROKER && meta_awaited_brokers(image, state, awaited) == 0)
            return true;
    }
    return false;
}

static void respond_after_elections(server_request *request) {
    const metadata_state *state = request->state;
    const meta_image *image = request->lane->image;
    bool electing = false;
    for (const meta_topic *topic = NULL;
         state->all && !electing && (topic = next_visible(request, topic)) != NULL;)
        electing = is_electing(image, topic);
    TM_EACH (wanted, state->topics, state->count) {
        const meta_topic *topic = find(image, wanted);
        electing = electing || (topic != NULL && is_electing(image, topic) &&
                                api_may_see(request, ACL_TOPIC, topic->name));
    }
    if (electing && server_now_ms(request) < state->deadline_ms) {
        server_wait_for_node(request, state->deadline_ms, respond_after_elections);
    } else {
        respond(request);
    }
}

static void on_created(server_request *request, tm_bytes encoded) {
    metadata_state *state = request->state;
    wire_create_topics_response response;
    tm_error err;
    if (wire_decode(&wire_create_topics_response_type, CREATE_TOPICS_VERSION, encoded,
                    &request->arena, &response, &err) == TM_OK) {
        size_t at = 0; /* The results are in the order of the wanted. */
        TM_EACH (result, response.topics, response.topics_count) {
            wire_error error = result->error_code;
            if (error == WIRE_NONE || error == WIRE_TOPIC_ALREADY_EXISTS ||
                error == WIRE_REQUEST_TIMED_OUT || error == WIRE_NOT_CONTROLLER)
                continue;
            while (at < state->count && !tm_str_equal(state->topics[at].name, result->name)) at++;
            if (at < state->count) state->topics[at].refusal = error;
        }
    }
    respond(request);
}

static bool may_create(const server_request *request, tm_str name) {
    return server_may_quietly(request, ACL_CREATE, ACL_CLUSTER, (tm_str){0}) ||
           server_may(request, ACL_CREATE, ACL_TOPIC, name);
}

/* Returns whether it has asked the controller. */
static bool create_missing(server_request *request) {
    const metadata_state *state = request->state;
    const config_server *config = request->lane->config;
    wire_create_topics_request create = wire_create_topics_request_defaults;
    /* With more partitions than that, the controller would refuse them all. */
    int64_t topics_max =
        tm_max(1, tm_min(CREATIONS_MAX, CONTROLLER_CALL_PARTITIONS_MAX / config->num_partitions));
    TM_EACH (wanted, state->topics, state->count) {
        tm_error err;
        if (wanted->name.data == NULL || find(request->lane->image, wanted) != NULL ||
            create.topics_count == topics_max || !api_may_see(request, ACL_TOPIC, wanted->name))
            continue;
        if (!may_create(request, wanted->name)) {
            wanted->refusal = WIRE_TOPIC_AUTHORIZATION_FAILED;
            continue;
        }
        if (meta_topic_name_check(wanted->name, &err) != TM_OK ||
            meta_topic_is_internal(wanted->name))
            continue;
        if (create.topics == NULL)
            create.topics = WIRE_NEW(&request->arena, wire_create_topics_request_topic,
                                     tm_min_size(state->count, CREATIONS_MAX));
        /* A setting that this broker leaves at its default is the controller's to fill in. */
        create.topics[create.topics_count++] = (wire_create_topics_request_topic){
            .name = wanted->name,
            .num_partitions = config->num_partitions > 1 ? config->num_partitions : -1,
            .replication_factor = (int16_t)(config->default_replication_factor > 0
                                                ? config->default_replication_factor
                                                : -1),
        };
    }
    if (create.topics_count == 0) return false;
    tm_bytes encoded = wire_encode_in(&request->arena, &wire_create_topics_request_type,
                                      CREATE_TOPICS_VERSION, &create);
    server_call_controller(
        request, &(controller_request){CONTROLLER_CREATE_TOPICS, CREATE_TOPICS_VERSION, encoded},
        on_created);
    return true;
}

void api_metadata(server_request *request) {
    const wire_metadata_request *body = request->body;
    metadata_state *state = request->state = TM_ARENA_NEW(&request->arena, metadata_state, 1);
    list_wanted(request, state);
    if (body->allow_auto_topic_creation && request->lane->config->auto_create_topics_enable &&
        create_missing(request)) {
        server_wait_until(request, server_now_ms(request) + CREATION_WAIT_MS, respond);
        return;
    }
    state->deadline_ms = server_now_ms(request) + ELECTION_WAIT_MS;
    respond_after_elections(request);
}
