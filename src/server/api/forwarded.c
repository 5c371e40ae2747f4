/* The admin requests that the controller decides. Any broker takes them, and passes them on. */
#include "server/api/table.h"
#include "wire/gen/alter_partition_reassignments.h"
#include "wire/gen/alter_voters.h"
#include "wire/gen/create_partitions.h"
#include "wire/gen/create_topics.h"
#include "wire/gen/delete_topics.h"
#include "wire/gen/elect_leaders.h"
#include "wire/gen/list_partition_reassignments.h"

enum {
    USUAL_TIMEOUT_MS = 30000, /* For requests that name none. */
    APPLY_WAIT_MS = 2000,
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
        server_respond_encoded(request, held->response);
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

void api_describe_quorum(server_request *request) {
    forward(request, CONTROLLER_DESCRIBE_QUORUM, 0);
}

void api_alter_voters(server_request *request) {
    forward(request, CONTROLLER_ALTER_VOTERS,
            ((wire_alter_voters_request *)request->body)->timeout_ms);
}

void api_create_topics(server_request *request) {
    forward(request, CONTROLLER_CREATE_TOPICS,
            ((wire_create_topics_request *)request->body)->timeout_ms);
}

void api_delete_topics(server_request *request) {
    forward(request, CONTROLLER_DELETE_TOPICS,
            ((wire_delete_topics_request *)request->body)->timeout_ms);
}

void api_elect_leaders(server_request *request) {
    forward(request, CONTROLLER_ELECT_LEADERS,
            ((wire_elect_leaders_request *)request->body)->timeout_ms);
}

void api_alter_configs(server_request *request) {
    forward(request, CONTROLLER_ALTER_CONFIGS, USUAL_TIMEOUT_MS);
}

void api_create_partitions(server_request *request) {
    forward(request, CONTROLLER_CREATE_PARTITIONS,
            ((wire_create_partitions_request *)request->body)->timeout_ms);
}

void api_incremental_alter_configs(server_request *request) {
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
