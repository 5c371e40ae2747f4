/* Producer ids come from blocks that the controller grants, so that none is ever used twice. */
#include "wire/gen/init_producer_id.h"

#include "server/api/table.h"
#include "server/connection.h"
#include "wire/gen/producer_ids.h"

static void respond(server_request *request, wire_error error) {
    wire_init_producer_id_response response = {
        .error_code = (int16_t)error, .producer_id = -1, .producer_epoch = -1};
    if (error == WIRE_NONE) {
        response.producer_id = request->connection->lane->next_producer_id++;
        response.producer_epoch = 0;
    }
    server_respond(request, &response);
}

static bool has_ids(const server_lane *lane) {
    return lane->next_producer_id < lane->producer_ids_end;
}

static void on_block(server_request *request, tm_bytes encoded) {
    server_lane *lane = request->connection->lane;
    wire_producer_ids_response block;
    tm_error err;
    tm_rc rc =
        wire_decode(&wire_producer_ids_response_type, 0, encoded, &request->arena, &block, &err);
    if (rc == TM_OK && block.error_code == WIRE_NONE && !has_ids(lane)) {
        lane->next_producer_id = block.first;
        lane->producer_ids_end = block.first + block.count;
    }
    respond(request, has_ids(lane) ? WIRE_NONE : WIRE_COORDINATOR_LOAD_IN_PROGRESS);
}

void api_init_producer_id(server_request *request) {
    const wire_init_producer_id_request *body = request->body;
    if (body->transactional_id.data != NULL ||
        (body->producer_id == -1) != (body->producer_epoch == -1)) {
        respond(request, WIRE_INVALID_REQUEST);
    } else if (has_ids(request->connection->lane)) {
        respond(request, WIRE_NONE);
    } else {
        server_call_controller(request, &(controller_request){.kind = CONTROLLER_PRODUCER_IDS},
                               on_block);
    }
}
