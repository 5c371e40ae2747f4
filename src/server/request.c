#include "server/request.h"

#include "server/api/table.h"
#include "server/connection.h"

static void stop_waiting(server_request *request) {
    if (request->resume == NULL) return;
    request->resume = NULL;
    if (request->hold.task.run != NULL) node_lane_release(request->lane, &request->hold);
    tm_loop_schedule(request->lane->loop, &request->timer, TM_NEVER);
}

void server_request_release(server_request *request) {
    if (request->ended) return;
    request->ended = true;
    stop_waiting(request);
    if (request->call != NULL) membership_call_cancel(request->call);
    if (request->release != NULL) request->release(request);
}

void server_respond_nothing(server_request *request) {
    TM_ASSERT(!request->ended);
    server_request_release(request);
    server_connection_advance(request->connection);
}

static void begin_response(server_request *request) {
    request->has_response = true;
    wire_response_write_header(request->api->wire, request->header.version,
                               request->header.correlation_id, &request->response);
}

void server_respond(server_request *request, const void *response) {
    begin_response(request);
    wire_encode(request->api->wire->response, request->header.version, response,
                &request->response);
    server_respond_nothing(request);
}

void server_respond_encoded(server_request *request, tm_bytes response) {
    begin_response(request);
    tm_buf_append(&request->response.bytes, response.data, response.size);
    server_respond_nothing(request);
}

void server_hang_up(server_request *request) {
    request->connection->closing = true;
    server_respond_nothing(request);
}

static void on_resume(void *context) {
    server_request *request = context;
    server_request_step *resume = request->resume;
    stop_waiting(request);
    resume(request);
}

void server_wait_until(server_request *request, int64_t deadline_ms, server_request_step *resume) {
    if (request->hold.task.run != NULL) node_lane_release(request->lane, &request->hold);
    request->resume = resume;
    request->timer.run = on_resume;
    request->timer.context = request;
    tm_loop_schedule(request->lane->loop, &request->timer, deadline_ms);
}

void server_wait_for_node(server_request *request, int64_t deadline_ms,
                          server_request_step *resume) {
    server_wait_until(request, deadline_ms, resume);
    request->hold.task = (tm_task){.run = on_resume, .context = request};
    node_lane_hold(request->lane, &request->hold);
}

static void on_call_done(void *context, tm_bytes response, int64_t index) {
    server_request *request = context;
    request->call_index = index;
    request->call = NULL;
    request->call_done(request, response);
}

void server_call_controller(server_request *request, const controller_request *call,
                            server_call_done *done) {
    TM_ASSERT(request->call == NULL);
    request->call_done = done;
    request->call = membership_call_start(request->lane->membership, request->lane->loop, call,
                                          on_call_done, request);
}

void server_unblock(server_request *request) {
    if (!request->blocks) return;
    request->blocks = false;
    server_connection_advance(request->connection);
}
