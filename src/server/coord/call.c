#include "server/coord/call.h"

#include "server/api/table.h"
#include "server/connection.h"
#include "server/coord/visit.h"
#include "server/txn/service.h"

static void on_done(void *context, wire_error error, tm_bytes response) {
    server_request *request = context;
    request->release = NULL;
    request->visit = NULL;
    request->visit_done(request, error, response);
}

static void abandon(server_request *request) {
    coord_visit_abandon(request->visit, &request->arena);
}

/* As Java prints an address, which is how Kafka's tools expect it. */
static tm_str client_host(server_request *request) {
    const char *peer = request->connection->link->peer, *port = strrchr(peer, ':');
    tm_str host = {peer, port != NULL ? (size_t)(port - peer) : strlen(peer)};
    if (host.size >= 2 && peer[0] == '[') host = (tm_str){peer + 1, host.size - 2};
    return tm_arena_format(&request->arena, "/%.*s", TM_STR_ARGS(host));
}

void coord_call_partition(server_request *request, const coord_machine *machine, int32_t partition,
                          coord_action *action, const void *argument, coord_call_done *done) {
    TM_ASSERT(request->visit == NULL);
    const server_shared *shared = request->connection->lane->shared;
    coord_visit_plan plan = {
        .partition = partition,
        .action = action,
        .argument = argument,
        .response_type = request->api->wire->response,
        .caller = {.version = request->header.version,
                   .client_id = request->header.client_id,
                   .client_host = client_host(request),
                   .principal =
                       tm_arena_str(&request->arena, server_restricted_principal(request))},
        .done = on_done,
        .context = request,
    };
    request->release = abandon;
    request->visit_done = done;
    request->visit =
        coord_visit_start(machine == &coord_groups ? shared->groups : shared->txn->coordinators,
                          request->lane, &plan);
}

void coord_respond(server_request *request, wire_error error, tm_bytes response,
                   const void *refusal) {
    if (error == WIRE_NONE) {
        server_respond_encoded(request, response);
    } else {
        server_respond(request, refusal);
    }
}
