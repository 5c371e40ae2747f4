#include "wire/gen/find_coordinator.h"

#include "server/api/table.h"

enum { GROUP_KEY = 0 };

static wire_find_coordinator_response_coordinator find(const server_request *request, tm_str key) {
    const wire_find_coordinator_request *body = request->body;
    wire_find_coordinator_response_coordinator found = {.key = key,
                                                        .node_id = -1,
                                                        .host = tm_str_of(""),
                                                        .port = -1,
                                                        .error_code =
                                                            WIRE_COORDINATOR_NOT_AVAILABLE};
    if (body->key_type != GROUP_KEY) {
        /* Not retriable, so that the client says why at once. */
        found.error_code = WIRE_INVALID_REQUEST;
        found.error_message =
            tm_str_of("This broker supports neither transactions nor share groups.");
    }
    return found;
}

void api_find_coordinator(server_request *request) {
    const wire_find_coordinator_request *body = request->body;
    wire_find_coordinator_response response = wire_find_coordinator_response_defaults;
    if (request->header.version < 4) {
        wire_find_coordinator_response_coordinator found = find(request, body->key);
        response.error_code = found.error_code;
        response.error_message = found.error_message;
        response.node_id = found.node_id;
        response.host = found.host;
        response.port = found.port;
    }
    response.coordinators = WIRE_NEW(&request->arena, wire_find_coordinator_response_coordinator,
                                     body->coordinator_keys_count);
    TM_EACH (key, body->coordinator_keys, body->coordinator_keys_count)
        response.coordinators[response.coordinators_count++] = find(request, *key);
    server_respond(request, &response);
}
