/* A client request's visit to a shard. */
#pragma once

#include "server/coord/service.h"
#include "server/request.h"

/* As coord_visit_done. The action returns a response of the request's API. */
typedef void coord_call_done(server_request *request, wire_error error, tm_bytes response);

/* One call at a time; it takes the request's `release`. `argument` lies in the request's arena, and
 * does not change meanwhile. `done` runs in a later turn, unless the request ends first. */
void coord_call_partition(server_request *request, const coord_machine *machine, int32_t partition,
                          coord_action *action, const void *argument, coord_call_done *done);

static inline void coord_call(server_request *request, const coord_machine *machine, tm_str id,
                              coord_action *action, const void *argument, coord_call_done *done) {
    coord_call_partition(request, machine, coord_partition_of(machine, request->lane->image, id),
                         action, argument, done);
}

/* For a `done`: responds with what the action returned or, after an error, with the refusal. */
void coord_respond(server_request *request, wire_error error, tm_bytes response,
                   const void *refusal);
