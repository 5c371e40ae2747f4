/* One client request, as its API's handler sees it. All of it happens on one data loop.
 *
 * A handler ends the request with server_respond or one of its kin, at once or later, and does not
 * touch it afterwards. If the connection closes first, the request ends by itself. */
#pragma once

#include "auth/identity.h"
#include "node/lane.h"
#include "node/membership_call.h"
#include "wire/wire.h"

typedef struct server_connection server_connection;
typedef struct server_request server_request;
typedef void server_request_step(server_request *request);
/* `response` is the encoded body, borrowed for the call. */
typedef void server_call_done(server_request *request, tm_bytes response);

struct server_request {
    server_connection *connection;
    const auth_identity *identity; /* The connection's. */
    node_lane *lane;
    const struct api_spec *api;
    wire_request_header header;
    /* Both last as long as the request, except in a pipelined API: there only until the handler
     * returns. */
    tm_bytes encoded;
    void *body;
    tm_arena arena; /* Freed with the request. */

    /* The handler's. `release` is optional, and runs once as the request ends, however it ends. */
    void *state;
    server_request_step *release;
    bool blocks; /* No later request of the connection starts meanwhile. See server_unblock. */

    /* The rest is the connection's. */
    bool started, ended, has_response;
    size_t counted_bytes;
    int64_t received_us;
    tm_frame response;
    server_request_step *resume;
    node_hold hold;
    tm_timer timer;
    membership_call *call;
    server_call_done *call_done;
    int64_t call_index; /* Of the metadata in which the controller's answer holds. */
    struct api_sifting *sifting;
    struct coord_visit *visit;
    void (*visit_done)(server_request *request, wire_error error, tm_bytes response);
    server_request *prev, *next;
};

/* Answers with the API's response struct, in the request's version. */
void server_respond(server_request *request, const void *response);
void server_respond_encoded(server_request *request, tm_bytes response);
void server_respond_nothing(server_request *request);
/* Closes the connection once the earlier answers are on their way. */
void server_hang_up(server_request *request);

/* Runs `resume` once, at the deadline. A later wait replaces an earlier one. */
void server_wait_until(server_request *request, int64_t deadline_ms, server_request_step *resume);
/* The same, or sooner when the node moves on (node_hold). */
void server_wait_for_node(server_request *request, int64_t deadline_ms,
                          server_request_step *resume);
/* Asks the controller. One call at a time; it is cancelled if the request ends first. */
void server_call_controller(server_request *request, const controller_request *call,
                            server_call_done *done);
/* Lets the requests behind a pipelined one that had set `blocks` go on. */
void server_unblock(server_request *request);

static inline int64_t server_now_ms(const server_request *request) {
    return tm_loop_now_ms(request->lane->loop);
}
