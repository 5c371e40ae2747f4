/* The leader replaces a wiped voter's former self, one change at a time: it removes the old member,
 * adds the new one without a vote, and gives it the vote once it has caught up. Each step follows
 * from the configuration alone, so the next leader carries on where this one stops. */
#include "base/logger.h"
#include "quorum/state.h"

enum { CHANGE_BYTES_MAX = 1024 };

static void on_changed(struct raft_change *change, TM_UNUSED int status) {
    quorum_engine *engine = change->data;
    engine->leadership.changing = false;
    quorum_wake(engine);
}

static const struct raft_server *find_server(const struct raft *raft, int32_t node) {
    TM_EACH (server, raft->configuration.servers, raft->configuration.n) {
        if (quorum_member_node(server->id) == node) return server;
    }
    return NULL;
}

static int take_step(quorum_engine *engine, raft_id member, const struct raft_server *known) {
    struct raft_change *change = &engine->leadership.change;
    change->data = engine;
    if (known == NULL) {
        char *address = quorum_member_address(member);
        int status = raft_add(&engine->raft, change, member, address, on_changed);
        free(address);
        return status;
    }
    if (known->id == member)
        return raft_assign(&engine->raft, change, member, RAFT_VOTER, on_changed);
    TM_LOG_WARN("a voter has lost its metadata log, and gets a copy",
                TM_I64("node", quorum_member_node(member)));
    return raft_remove(&engine->raft, change, known->id, on_changed);
}

void quorum_repair_membership(quorum_engine *engine) {
    struct raft *raft = &engine->raft;
    if (engine->leadership.changing || raft->configuration_uncommitted_index != 0) return;
    TM_EACH (peer, engine->peers, engine->peer_count) {
        const struct raft_server *known = find_server(raft, peer->node);
        raft_id member = peer->status.member;
        if (!quorum_peer_is_fellow(peer) ||
            (known != NULL && known->id == member && known->role == RAFT_VOTER))
            continue;
        if (!quorum_disk_can_append(engine, CHANGE_BYTES_MAX)) return;
        int status = take_step(engine, member, known);
        engine->leadership.changing = status == 0;
        if (status != 0 && status != RAFT_CANTCHANGE)
            quorum_fail_library(engine, status, "change the voters of");
        return;
    }
}
