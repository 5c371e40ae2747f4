/* What the library's configuration means for this node: its peers, the roster that it shows, and
 * whether it is in the quorum at all. */
#include <utlist.h>

#include "base/logger.h"
#include "quorum/state.h"

static void note_members(quorum_engine *engine) {
    const struct raft_configuration *configuration = &engine->raft.configuration;
    quorum_peer *peer;
    DL_FOREACH (engine->peers, peer) {
        peer->is_member = configuration->n == 0 && peer->configured.port != 0;
        peer->recorded.port = 0;
    }
    TM_EACH (server, configuration->servers, configuration->n) {
        int32_t node = quorum_member_node(server->id);
        if (node == quorum_member_node(engine->self.member)) continue;
        peer = quorum_peer_find(engine, node);
        if (peer == NULL) peer = quorum_peer_add(engine, node);
        peer->is_member = true;
        peer->recorded = quorum_server_address(server);
    }
}

static quorum_address best_address(quorum_engine *engine, int32_t node) {
    const quorum_peer *peer = quorum_peer_find(engine, node);
    if (peer == NULL) return engine->self.address;
    if (peer->reached.port != 0) return peer->reached;
    return peer->recorded.port != 0 ? peer->recorded : peer->configured;
}

static int by_node(const void *a, const void *b) {
    int32_t first = ((const quorum_seat *)a)->node;
    int32_t second = ((const quorum_seat *)b)->node;
    return (first > second) - (first < second);
}

/* A wiped voter's two members share one seat. */
static void read_roster(quorum_engine *engine, quorum_roster *out) {
    const struct raft *raft = &engine->raft;
    *out = (quorum_roster){.index = (int64_t)raft->configuration_committed_index};
    TM_EACH (server, raft->configuration.servers, raft->configuration.n) {
        int32_t node = quorum_member_node(server->id);
        quorum_seat *seat = (quorum_seat *)quorum_roster_find(out, node);
        if (seat == NULL && out->count == QUORUM_VOTERS_MAX) continue;
        if (seat == NULL) seat = &out->seats[out->count++];
        *seat = (quorum_seat){node, seat->votes || server->role == RAFT_VOTER,
                              quorum_server_address(server).port != 0, best_address(engine, node)};
    }
    qsort(out->seats, (size_t)out->count, sizeof out->seats[0], by_node);
}

static bool update_roster(quorum_engine *engine) {
    if (engine->raft.configuration_uncommitted_index != 0) return false;
    quorum_roster roster;
    read_roster(engine, &roster);
    if (quorum_roster_equal(&roster, &engine->roster)) return false;
    engine->roster = roster;
    engine->self.roster_index = roster.index;
    engine->self.seated_count = roster.count;
    for (int32_t i = 0; i < roster.count; i++) engine->self.seated[i] = roster.seats[i].node;
    quorum_peers_announce(engine);
    return true;
}

/* A leader sends its log to members only, so a node that was removed, or is yet to be added, learns
 * that from the others' hellos. */
static bool update_standing(quorum_engine *engine) {
    const struct raft *raft = &engine->raft;
    const quorum_status *newest = NULL;
    const quorum_peer *peer;
    DL_FOREACH (engine->peers, peer) {
        if (quorum_peer_is_fellow(peer) &&
            peer->status.roster_index > (newest != NULL ? newest->roster_index : 0))
            newest = &peer->status;
    }
    if (newest == NULL) return false;
    bool stands_by = newest->roster_index >= (int64_t)raft->configuration_committed_index &&
                     newest->roster_index >= (int64_t)raft->configuration_uncommitted_index;
    TM_EACH (node, newest->seated, newest->seated_count) {
        if (*node == quorum_member_node(engine->self.member)) stands_by = false;
    }
    if (stands_by == engine->stands_by) return false;
    engine->stands_by = stands_by;
    if (stands_by) {
        TM_LOG_INFO("this node is not a voter; `tidemark voter add` makes it one",
                    TM_I64("node", quorum_member_node(engine->self.member)));
    }
    return true;
}

bool quorum_roster_advance(quorum_engine *engine) {
    note_members(engine);
    bool changed = update_roster(engine);
    return update_standing(engine) || changed;
}

const struct raft_server *quorum_find_server(const quorum_engine *engine, raft_id member) {
    TM_EACH (server, engine->raft.configuration.servers, engine->raft.configuration.n) {
        if (server->id == member) return server;
    }
    return NULL;
}

bool quorum_peer_votes(const quorum_peer *peer) {
    const struct raft_server *server = quorum_find_server(peer->engine, peer->status.member);
    return quorum_peer_is_fellow(peer) && server != NULL && server->role == RAFT_VOTER;
}
