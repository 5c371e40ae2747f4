/* Which version of the nodes' protocol the cluster uses. It only ever rises, since the metadata log
 * then holds entries of that version. */
#include <utlist.h>

#include "base/logger.h"
#include "controller/service_state.h"
#include "wire/gen/describe_protocol.h"

tm_rc controller_protocol_admit(const controller_peer *peer, tm_error *err) {
    int16_t version = peer->service->controller->image->protocol_version;
    if (wire_protocol_includes(peer->protocol, version)) return TM_OK;
    tm_fail(err, TM_UNSUPPORTED, "node %d speaks protocol version %s, but the cluster uses %d",
            peer->node, wire_protocol_format(peer->protocol).text, version);
    if (peer->protocol.max < version) return tm_hint(err, "Upgrade tidemark on that node.");
    return tm_hint(err,
                   "First run a release that speaks both %d and %d on every node, with "
                   "protocol.version.max not set.",
                   version, peer->protocol.min);
}

static bool is_following(const controller_service *service, int32_t node) {
    const controller_peer *peer;
    DL_FOREACH (service->peers, peer) {
        if (peer->node == node && peer->session.is_open) return true;
    }
    return false;
}

/* What a node spoke before it stopped proves nothing: it may be going back to an older release. */
static bool all_are_following(const controller_service *service) {
    const controller *c = service->controller;
    TM_EACH (voter, c->voters, c->voter_count) {
        if (!is_following(service, *voter)) return false;
    }
    TM_EACH (broker, c->image->brokers, c->image->broker_count) {
        if (!is_following(service, (*broker)->id)) return false;
    }
    return true;
}

void controller_decide_protocol(controller_service *service) {
    controller *c = service->controller;
    int64_t highest = tm_min(wire_protocol_spoken().max, c->config->protocol_version_max);
    const controller_peer *peer;
    DL_FOREACH (service->peers, peer) {
        if (peer->session.is_open) highest = tm_min(highest, peer->protocol.max);
    }
    if (highest <= c->image->protocol_version || !all_are_following(service)) return;
    TM_LOG_INFO("raising the protocol version, which every node speaks",
                TM_I64("from", c->image->protocol_version), TM_I64("to", highest));
    c->image->protocol_version = (int16_t)highest;
}

bool controller_describe_protocol_run(controller *c, controller_call *call) {
    wire_describe_protocol_response *response = call->response;
    response->version = c->image->protocol_version;
    response->nodes =
        WIRE_NEW(&call->arena, wire_describe_protocol_node, call->service->peer_count);
    const controller_peer *peer;
    DL_FOREACH (call->service->peers, peer) {
        if (!peer->session.is_open) continue;
        response->nodes[response->nodes_count++] =
            (wire_describe_protocol_node){peer->node, peer->protocol.min, peer->protocol.max};
    }
    return true;
}

void controller_describe_protocol_refuse(controller_call *call, int16_t error_code,
                                         tm_str message) {
    wire_describe_protocol_response *response = call->response;
    response->error_code = error_code;
    response->error_message = message;
}
