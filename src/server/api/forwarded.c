/* The admin requests that the controller decides. Any broker takes them, and passes them on. */
#include "server/api/table.h"
#include "wire/gen/alter_voters.h"
#include "wire/gen/create_topics.h"
#include "wire/gen/delete_topics.h"
#include "wire/gen/elect_leaders.h"

static void on_answer(server_request *request, tm_bytes response) {
    if (response.data != NULL) {
        server_respond_encoded(request, response);
    } else {
        server_hang_up(request);
    }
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
