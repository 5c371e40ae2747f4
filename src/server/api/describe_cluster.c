#include "wire/gen/describe_cluster.h"

#include "server/api/table.h"
#include "server/api/target.h"
#include "server/connection.h"

enum { BROKER_ENDPOINTS = 1, CONTROLLER_ENDPOINTS = 2 };

void api_describe_cluster(server_request *request) {
    const wire_describe_cluster_request *body = request->body;
    const meta_image *image = request->lane->image;
    wire_describe_cluster_response response = wire_describe_cluster_response_defaults;
    if (body->endpoint_type != BROKER_ENDPOINTS) {
        response.error_code = body->endpoint_type == CONTROLLER_ENDPOINTS
                                  ? WIRE_MISMATCHED_ENDPOINT_TYPE
                                  : WIRE_UNSUPPORTED_ENDPOINT_TYPE;
        response.error_message = tm_arena_format(
            &request->arena,
            "Endpoint type %d was asked for, but this is a broker's listener, of type 1.",
            body->endpoint_type);
        server_respond(request, &response);
        return;
    }
    response.cluster_id = api_cluster_id(request);
    response.controller_id = api_controller_id(request);
    if (body->include_cluster_authorized_operations)
        response.cluster_authorized_operations = server_allowed_on_cluster(request);
    response.brokers =
        WIRE_NEW(&request->arena, wire_describe_cluster_response_broker, image->broker_count);
    TM_EACH (entry, image->brokers, image->broker_count) {
        const meta_broker *broker = *entry;
        const meta_listener *address =
            body->include_fenced_brokers
                ? meta_broker_listener(broker, request->connection->listener->name)
                : api_broker_address(request, broker);
        if (address == NULL) continue;
        response.brokers[response.brokers_count++] = (wire_describe_cluster_response_broker){
            broker->id, tm_str_of(address->host), address->port, tm_str_of(broker->rack),
            broker->fenced};
    }
    server_respond(request, &response);
}
