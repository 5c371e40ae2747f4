#include "server/api/producer_ids.h"

#include "server/connection.h"
#include "wire/gen/producer_ids.h"

static bool has_ids(const server_lane *lane) {
    return lane->next_producer_id < lane->producer_ids_end;
}

static void on_block(server_request *request, tm_bytes encoded) {
    server_lane *lane = request->connection->lane;
    api_producer_id_step *const *next = request->state;
    wire_producer_ids_response block;
    tm_error err;
    tm_rc rc =
        wire_decode(&wire_producer_ids_response_type, 0, encoded, &request->arena, &block, &err);
    if (rc == TM_OK && block.error_code == WIRE_NONE && !has_ids(lane) && block.first >= 0 &&
        block.first <= INT64_MAX - INT32_MAX) {
        lane->next_producer_id = block.first;
        lane->producer_ids_end = block.first + block.count;
    }
    (*next)(request, has_ids(lane) ? lane->next_producer_id++ : -1);
}

void api_take_producer_id(server_request *request, api_producer_id_step *next) {
    server_lane *lane = request->connection->lane;
    if (has_ids(lane)) {
        next(request, lane->next_producer_id++);
        return;
    }
    request->state = tm_arena_copy(&request->arena, (const void *)&next, sizeof next);
    server_call_controller(request, &(controller_request){.kind = CONTROLLER_PRODUCER_IDS},
                           on_block);
}
