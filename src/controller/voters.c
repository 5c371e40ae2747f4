/* The voters as the service knows them: it tells every node, and takes requests to change them. */
#include <utlist.h>

#include "controller/service_state.h"
#include "wire/gen/alter_voters.h"

/* A node that was started a moment ago is not refused for being absent. */
enum { OBSTACLE_MS_MAX = 3000 };

void controller_peer_send_voters(controller_peer *peer) {
    const quorum_roster *roster = &peer->service->roster;
    if (roster->index == 0) return;
    wire_controller_voter voters[QUORUM_VOTERS_MAX];
    wire_controller_voters message = {quorum_cluster_id(peer->service->quorum), roster->index,
                                      voters};
    TM_EACH (seat, roster->seats, roster->count) {
        voters[message.voters_count++] = (wire_controller_voter){
            seat->node, tm_str_of(seat->address.host), seat->address.port, seat->was_added};
    }
    controller_peer_send(peer, &wire_controller_voters_type, &message);
}

void controller_voters_start(controller_service *service) {
    TM_EACH (voter, service->config->voters, service->config->voter_count) {
        service->roster.seats[service->roster.count++] =
            (quorum_seat){.node = voter->id,
                          .votes = true,
                          .address = quorum_address_of(tm_str_of(voter->host), voter->port)};
    }
}

void controller_voters_refresh(controller_service *service) {
    const quorum_roster *latest = quorum_get_roster(service->quorum);
    if (latest == NULL || latest->index == 0) return;
    if (!quorum_roster_equal(latest, &service->roster)) {
        service->roster = *latest;
        controller_peer *peer;
        DL_FOREACH (service->peers, peer) {
            if (peer->node != META_NO_BROKER) controller_peer_send_voters(peer);
        }
    }
    controller *c = service->controller;
    if (c == NULL) return;
    c->voter_count = 0;
    TM_EACH (seat, latest->seats, latest->count) c->voters[c->voter_count++] = seat->node;
}

void controller_alter_voters_refuse(controller_call *call, int16_t error_code, tm_str message) {
    *(wire_alter_voters_response *)call->response =
        (wire_alter_voters_response){error_code, message};
}

static bool refuse(controller_call *call, int16_t error_code, const char *message) {
    controller_alter_voters_refuse(call, error_code, tm_arena_format(&call->arena, "%s", message));
    return true;
}

bool controller_alter_voters_run(controller *c, controller_call *call) {
    const wire_alter_voters_request *request = call->request;
    controller_service *service = call->service;
    if (service->roster.index == 0)
        return refuse(call, WIRE_UNSUPPORTED_VERSION, "This quorum's voters are fixed.");
    const quorum_seat *seat = quorum_roster_find(&service->roster, request->node_id);
    if (request->removes ? seat == NULL : seat != NULL && seat->votes) {
        if (call->runs > 0 || call->repeated_since >= 0) return true;
        return request->removes ? refuse(call, WIRE_VOTER_NOT_FOUND, "It is not a voter.")
                                : refuse(call, WIRE_DUPLICATE_VOTER, "It is a voter already.");
    }
    tm_error obstacle;
    tm_rc rc = quorum_work_toward(service->quorum,
                                  (quorum_change){request->node_id, request->removes}, &obstacle);
    bool is_late = c->now_ms >= call->deadline_ms;
    if (rc == TM_OK) {
        call->obstructed_since_ms = c->now_ms;
        return is_late && refuse(call, WIRE_REQUEST_TIMED_OUT, "The change is still under way.");
    }
    bool is_lasting =
        rc == TM_INVALID || rc == TM_LIMIT ||
        c->now_ms - tm_max(call->obstructed_since_ms, call->started_ms) >= OBSTACLE_MS_MAX;
    return (is_late || is_lasting) && refuse(call, WIRE_INVALID_REQUEST, obstacle.message);
}
