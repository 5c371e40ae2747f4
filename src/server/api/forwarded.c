/* The admin requests that the controller decides. Any broker takes them, and passes them on. */
#include "auth/trust.h"
#include "server/api/forwarded_sieves.h"
#include "server/api/table.h"
#include "wire/gen/alter_partition_reassignments.h"
#include "wire/gen/alter_voters.h"
#include "wire/gen/create_partitions.h"
#include "wire/gen/create_topics.h"
#include "wire/gen/delete_topics.h"
#include "wire/gen/elect_leaders.h"
#include "wire/gen/list_partition_reassignments.h"
#include "wire/gen/users.h"

enum {
    USUAL_TIMEOUT_MS = 30000, /* For requests that name none. */
    APPLY_WAIT_MS = 2000,
    DELETION_BY_ID_VERSION = 6,
};

typedef struct {
    tm_bytes response;
    int64_t deadline_ms;
} answer;

/* So that the client's next request to this broker finds the change in force. */
static void respond_once_applied(server_request *request) {
    const answer *held = request->state;
    if (!node_lane_has_applied(request->lane, request->call_index) &&
        server_now_ms(request) < held->deadline_ms) {
        server_wait_for_node(request, held->deadline_ms, respond_once_applied);
    } else {
        api_sift_respond_decoded(request, held->response);
    }
}

static void on_answer(server_request *request, tm_bytes response) {
    if (response.data == NULL) {
        server_hang_up(request);
        return;
    }
    answer held = {{tm_arena_copy(&request->arena, response.data, response.size), response.size},
                   server_now_ms(request) + APPLY_WAIT_MS};
    request->state = tm_arena_copy(&request->arena, &held, sizeof held);
    respond_once_applied(request);
}

static void forward(server_request *request, controller_call_kind kind, int32_t timeout_ms) {
    server_call_controller(
        request, &(controller_request){kind, request->header.version, request->encoded, timeout_ms},
        on_answer);
}

static void refuse(server_request *request, wire_error error, const char *message) {
    controller_request call = {request->header.key, request->header.version, request->encoded};
    tm_frame response = {0};
    if (controller_request_refuse(&call, (int16_t)error, message, &response)) {
        server_respond_encoded(request, tm_buf_bytes(&response.bytes));
    } else {
        server_hang_up(request);
    }
    tm_frame_free(&response);
}

void api_refuse_forwarded(server_request *request, wire_error error) {
    refuse(request, error, API_DENIAL_MESSAGE);
}

static void change_acls(server_request *request, controller_call_kind kind) {
    if (server_has_acls(request)) {
        forward(request, kind, USUAL_TIMEOUT_MS);
    } else {
        refuse(request, WIRE_SECURITY_DISABLED, API_NO_AUTHORIZER_MESSAGE);
    }
}

void api_create_acls(server_request *request) {
    change_acls(request, CONTROLLER_CREATE_ACLS);
}

void api_delete_acls(server_request *request) {
    change_acls(request, CONTROLLER_DELETE_ACLS);
}

static bool names_a_node(const server_request *request) {
    const wire_alter_user_scram_credentials_request *body = request->body;
    const config_server *config = request->lane->config;
    bool found = false;
    TM_EACH (item, body->deletions, body->deletions_count)
        found |= auth_trust_is_node_name(config, item->name);
    TM_EACH (item, body->upsertions, body->upsertions_count)
        found |= auth_trust_is_node_name(config, item->name);
    return found;
}

/* Whoever could set a node's password could log in as that node. */
void api_alter_users(server_request *request) {
    if (request->identity->is_node || !names_a_node(request)) {
        forward(request, CONTROLLER_ALTER_USERS, USUAL_TIMEOUT_MS);
    } else {
        refuse(request, WIRE_CLUSTER_AUTHORIZATION_FAILED,
               "Only a super user may change the credentials of a node or of a super user.");
    }
}

void api_describe_quorum(server_request *request) {
    forward(request, CONTROLLER_DESCRIBE_QUORUM, 0);
}

void api_describe_protocol(server_request *request) {
    forward(request, CONTROLLER_DESCRIBE_PROTOCOL, 0);
}

void api_alter_voters(server_request *request) {
    forward(request, CONTROLLER_ALTER_VOTERS,
            ((wire_alter_voters_request *)request->body)->timeout_ms);
}

void api_create_topics(server_request *request) {
    if (!api_sift(request, &api_create_topics_sieve)) return;
    forward(request, CONTROLLER_CREATE_TOPICS,
            ((wire_create_topics_request *)request->body)->timeout_ms);
}

void api_delete_topics(server_request *request) {
    bool has_ids = request->header.version >= DELETION_BY_ID_VERSION;
    if (!api_sift(request, has_ids ? &api_delete_topics_sieve : &api_delete_topic_names_sieve))
        return;
    forward(request, CONTROLLER_DELETE_TOPICS,
            ((wire_delete_topics_request *)request->body)->timeout_ms);
}

void api_elect_leaders(server_request *request) {
    forward(request, CONTROLLER_ELECT_LEADERS,
            ((wire_elect_leaders_request *)request->body)->timeout_ms);
}

void api_alter_configs(server_request *request) {
    if (!api_sift(request, &api_alter_configs_sieve)) return;
    forward(request, CONTROLLER_ALTER_CONFIGS, USUAL_TIMEOUT_MS);
}

void api_alter_client_quotas(server_request *request) {
    forward(request, CONTROLLER_ALTER_CLIENT_QUOTAS, USUAL_TIMEOUT_MS);
}

void api_create_partitions(server_request *request) {
    if (!api_sift(request, &api_create_partitions_sieve)) return;
    forward(request, CONTROLLER_CREATE_PARTITIONS,
            ((wire_create_partitions_request *)request->body)->timeout_ms);
}

void api_incremental_alter_configs(server_request *request) {
    if (!api_sift(request, &api_incremental_alter_configs_sieve)) return;
    forward(request, CONTROLLER_INCREMENTAL_ALTER_CONFIGS, USUAL_TIMEOUT_MS);
}

void api_alter_reassignments(server_request *request) {
    forward(request, CONTROLLER_ALTER_REASSIGNMENTS,
            ((wire_alter_partition_reassignments_request *)request->body)->timeout_ms);
}

void api_list_reassignments(server_request *request) {
    forward(request, CONTROLLER_LIST_REASSIGNMENTS,
            ((wire_list_partition_reassignments_request *)request->body)->timeout_ms);
}

void api_unregister_broker(server_request *request) {
    forward(request, CONTROLLER_UNREGISTER_BROKER, USUAL_TIMEOUT_MS);
}
