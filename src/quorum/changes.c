/* The leader changes the members, one at a time. A node comes in without a vote, and gets it once
 * it has caught up. A wiped voter comes in beside its former self, which is then removed. After the
 * first, each step follows from the configuration alone, so the next leader carries on. */
#include <utlist.h>

#include "base/logger.h"
#include "quorum/state.h"

enum { CHANGE_BYTES_MAX = 8192, WISH_MS = 500, ANSWERS_WITHIN_MS = 1000 };

static void on_changed(struct raft_change *change, TM_UNUSED int status) {
    quorum_engine *engine = change->data;
    engine->leadership.changing = false;
    quorum_wake(engine);
}

static void note_step(quorum_engine *engine, int status) {
    engine->leadership.changing = status == 0;
    if (status != 0 && status != RAFT_CANTCHANGE)
        quorum_fail_library(engine, status, "change the voters of");
}

static void add_member(quorum_engine *engine, const quorum_peer *peer, bool record_address) {
    char *label = quorum_member_label(peer->status.member, record_address ? &peer->reached : NULL);
    note_step(engine, raft_add(&engine->raft, &engine->leadership.change, peer->status.member,
                               label, on_changed));
    free(label);
}

static void remove_member(quorum_engine *engine, raft_id member) {
    note_step(engine, raft_remove(&engine->raft, &engine->leadership.change, member, on_changed));
}

/* Of the node's members but `except`, the one added last. */
static const struct raft_server *last_member(const quorum_engine *engine, int32_t node,
                                             raft_id except, int32_t *count) {
    const struct raft_server *last = NULL;
    *count = 0;
    TM_EACH (server, engine->raft.configuration.servers, engine->raft.configuration.n) {
        if (quorum_member_node(server->id) != node || server->id == except) continue;
        last = server;
        ++*count;
    }
    return last;
}

static bool needs_step(const quorum_engine *engine, const quorum_peer *peer) {
    if (!quorum_peer_is_fellow(peer)) return false;
    const struct raft_server *current = quorum_find_server(engine, peer->status.member);
    int32_t former_count;
    return last_member(engine, peer->node, peer->status.member, &former_count) != NULL ||
           (current != NULL && current->role != RAFT_VOTER);
}

static void advance_member(quorum_engine *engine, const quorum_peer *peer) {
    raft_id member = peer->status.member;
    const struct raft_server *current = quorum_find_server(engine, member);
    int32_t former_count;
    const struct raft_server *former = last_member(engine, peer->node, member, &former_count);
    if (current == NULL && former_count == 1) {
        TM_LOG_WARN("a voter has lost its metadata log, and gets a copy",
                    TM_I64("node", peer->node));
        add_member(engine, peer, peer->recorded.port != 0);
    } else if (former != NULL) {
        remove_member(engine, former->id);
    } else {
        note_step(engine, raft_assign(&engine->raft, &engine->leadership.change, member, RAFT_VOTER,
                                      on_changed));
    }
}

static tm_rc check_addition(quorum_engine *engine, int32_t node, tm_error *err) {
    if (quorum_roster_find(&engine->roster, node) != NULL) return TM_OK;
    if (engine->roster.count == QUORUM_VOTERS_MAX)
        return tm_fail(err, TM_LIMIT, "There are %d voters, which is the limit.",
                       QUORUM_VOTERS_MAX);
    const quorum_peer *peer = quorum_peer_find(engine, node);
    if (peer == NULL || peer->incoming == NULL) {
        return tm_fail(err, TM_NOT_FOUND,
                       "Node %d has not called voter %d. Start it with the controller role, and "
                       "with itself and every voter in controller.quorum.voters.",
                       node, quorum_member_node(engine->self.member));
    }
    if (peer->conflict != NULL)
        return tm_fail(err, TM_INVALID, "Node %d cannot join: %s.", node, peer->conflict);
    if (quorum_peer_is_fellow(peer)) return TM_OK;
    return tm_fail(err, TM_IO, "Node %d does not answer voter %d at %s:%u.", node,
                   quorum_member_node(engine->self.member), peer->sender.address.host,
                   peer->sender.address.port);
}

static tm_rc check_removal(quorum_engine *engine, int32_t node, tm_error *err) {
    int32_t left = 0, answering = node != quorum_member_node(engine->self.member);
    TM_EACH (seat, engine->roster.seats, engine->roster.count) {
        if (seat->node == node || !seat->votes) continue;
        left++;
        const quorum_peer *peer = quorum_peer_find(engine, seat->node);
        answering += peer != NULL && quorum_peer_votes(peer) &&
                     quorum_running_ms(engine) - peer->heard_ms < ANSWERS_WITHIN_MS;
    }
    if (left == 0) return tm_fail(err, TM_INVALID, "Node %d is the only voter.", node);
    if (answering > left / 2) return TM_OK;
    return tm_fail(err, TM_BUSY,
                   "Only %d of the %d other voters would be running, which is no majority. Start "
                   "or remove those that are down first.",
                   answering, left);
}

static tm_rc check(quorum_engine *engine, quorum_change change, tm_error *err) {
    return change.removes ? check_removal(engine, change.node, err)
                          : check_addition(engine, change.node, err);
}

tm_rc quorum_changes_wish(quorum_engine *engine, quorum_change change, tm_error *err) {
    TM_TRY(check(engine, change, err));
    engine->leadership.wish = change;
    engine->leadership.wish_end_ms = quorum_running_ms(engine) + WISH_MS;
    quorum_wake(engine);
    return TM_OK;
}

/* It is checked again, since the members may have changed while it waited for its turn. */
static bool grant_wish(quorum_engine *engine) {
    quorum_leadership *lead = &engine->leadership;
    quorum_change wish = lead->wish;
    tm_error ignored;
    if (check(engine, wish, &ignored) != TM_OK) return false;
    lead->wish_end_ms = 0;
    int32_t count;
    const struct raft_server *server = last_member(engine, wish.node, 0, &count);
    if (wish.removes == (server == NULL)) return false;
    if (!wish.removes) {
        TM_LOG_INFO("adding a voter", TM_I64("node", wish.node));
        add_member(engine, quorum_peer_find(engine, wish.node), true);
    } else if (server->id == engine->self.member) {
        quorum_leadership_hand_over(engine, "this voter is to be removed");
    } else {
        TM_LOG_INFO("removing a voter", TM_I64("node", wish.node));
        remove_member(engine, server->id);
    }
    return true;
}

void quorum_changes_advance(quorum_engine *engine) {
    if (engine->leadership.changing || engine->raft.configuration_uncommitted_index != 0) return;
    const quorum_peer *peer = engine->peers;
    while (peer != NULL && !needs_step(engine, peer)) peer = peer->next;
    bool has_wish = quorum_running_ms(engine) < engine->leadership.wish_end_ms;
    /* Asking the disk is dear, and this runs after every message. */
    if ((peer == NULL && !has_wish) || !quorum_disk_can_append(engine, CHANGE_BYTES_MAX)) return;
    engine->leadership.change.data = engine;
    if (has_wish && grant_wish(engine)) return;
    if (peer != NULL) advance_member(engine, peer);
}
