/* Which nodes are peers, and where to look for each. They are those in controller.quorum.voters,
 * the members of the quorum, and guests: other nodes of this cluster, for as long as they call. */
#include <utlist.h>

#include "quorum/state.h"

enum { GUESTS_MAX = QUORUM_VOTERS_MAX, GUEST_SILENCE_MS_MAX = 5000 };

quorum_peer *quorum_peer_find(const quorum_engine *engine, int32_t node) {
    quorum_peer *peer;
    DL_SEARCH_SCALAR(engine->peers, peer, node, node);
    return peer;
}

quorum_peer *quorum_peer_add(quorum_engine *engine, int32_t node) {
    quorum_peer *peer = TM_NEW(quorum_peer);
    *peer = (quorum_peer){.engine = engine, .node = node, .caught_up_ms = -1, .heard_loop_ms = -1};
    if (engine->peers == NULL && engine->started) tm_loop_schedule(engine->loop, &engine->tick, 0);
    DL_APPEND(engine->peers, peer);
    if (engine->started) quorum_peer_start(peer);
    return peer;
}

static bool is_guest(const quorum_peer *peer) {
    return !peer->is_member && peer->configured.port == 0;
}

tm_rc quorum_peer_admit(quorum_engine *engine, const quorum_status *caller, quorum_peer **out,
                        tm_error *err) {
    int32_t node = quorum_member_node(caller->member), guests = 0;
    *out = quorum_peer_find(engine, node);
    if (*out != NULL) return TM_OK;
    if (!engine->running || node == quorum_member_node(engine->self.member))
        return tm_fail(err, TM_INVALID, "node %d is not one of the other voters", node);
    const char *conflict = quorum_status_conflict(&engine->self, caller);
    if (conflict != NULL)
        return tm_fail(err, TM_INVALID, "node %d cannot be a voter: %s", node, conflict);
    const quorum_peer *peer;
    DL_FOREACH (engine->peers, peer) guests += is_guest(peer);
    if (guests >= GUESTS_MAX)
        return tm_fail(err, TM_LIMIT, "%d controllers that are not voters are connected", guests);
    *out = quorum_peer_add(engine, node);
    return TM_OK;
}

void quorum_peers_drop_silent_guests(quorum_engine *engine) {
    quorum_peer *peer, *following;
    DL_FOREACH_SAFE (engine->peers, peer, following) {
        if (is_guest(peer) && quorum_running_ms(engine) - peer->heard_ms > GUEST_SILENCE_MS_MAX) {
            quorum_peer_close(peer);
            DL_DELETE(engine->peers, peer);
            free(peer);
        }
    }
}

/* A founder is only where the settings say. Any other node may be using an id that the settings
 * remember from an earlier voter, so its addresses are tried in turn. */
quorum_address quorum_peer_next_address(quorum_peer *peer) {
    if (peer->configured.port != 0 && peer->is_member && peer->recorded.port == 0)
        return peer->configured;
    const quorum_address *known[] = {&peer->configured, &peer->sender.address, &peer->recorded};
    for (size_t tried = 0; tried < TM_COUNT(known); tried++) {
        const quorum_address *address = known[peer->address_turn++ % TM_COUNT(known)];
        if (address->port != 0) return *address;
    }
    return (quorum_address){0};
}
