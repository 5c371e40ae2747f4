/* One node's time as leader: its barrier, its one proposal at a time, and handing over. */
#include <utlist.h>

#include "base/logger.h"
#include "quorum/state.h"

static bool holds_term(quorum_engine *engine) {
    return raft_state(&engine->raft) == RAFT_LEADER &&
           raft_current_term(&engine->raft) == engine->leadership.term;
}

static void report(quorum_engine *engine, quorum_outcome outcome) {
    quorum_leadership *lead = &engine->leadership;
    if (lead->stage == PROPOSAL_WAITING) raft_free(lead->entry.base);
    lead->stage = PROPOSAL_NONE;
    const quorum_handler *handler = quorum_listener(engine);
    if (handler != NULL) handler->on_outcome(engine->base.context, outcome);
}

static void resign_if_deposed(quorum_engine *engine) {
    quorum_leadership *lead = &engine->leadership;
    if (lead->term == 0 || holds_term(engine)) return;
    lead->term = 0;
    if (!lead->announced) return;
    /* Each outcome may bring another proposal. */
    if (lead->stage == PROPOSAL_APPLIED) report(engine, QUORUM_COMMITTED);
    if (lead->stage != PROPOSAL_NONE) report(engine, QUORUM_UNKNOWN);
    if (lead->stage == PROPOSAL_WAITING) raft_free(lead->entry.base);
    lead->stage = PROPOSAL_NONE;
    lead->announced = false;
    const quorum_handler *handler = quorum_listener(engine);
    if (handler != NULL) handler->on_resign(engine->base.context);
}

/* One message can depose us and commit the next leader's entries, so this cannot wait. */
void quorum_leadership_before_apply(quorum_engine *engine) {
    resign_if_deposed(engine);
    if (engine->leadership.stage == PROPOSAL_SUBMITTED) engine->leadership.stage = PROPOSAL_APPLIED;
}

void quorum_leadership_propose(quorum_engine *engine, tm_bytes entry) {
    quorum_leadership *lead = &engine->leadership;
    TM_ASSERT(lead->announced && lead->stage == PROPOSAL_NONE);
    TM_ASSERT(entry.size <= QUORUM_ENTRY_BYTES_MAX);
    lead->entry = quorum_machine_wrap(&engine->machine, entry);
    lead->stage = PROPOSAL_WAITING;
    quorum_wake(engine);
}

static void submit(quorum_engine *engine) {
    quorum_leadership *lead = &engine->leadership;
    if (!quorum_disk_can_append(engine, lead->entry.len)) {
        report(engine, QUORUM_REFUSED);
        return;
    }
    lead->stage = PROPOSAL_SUBMITTED;
    int status = raft_apply(&engine->raft, &lead->apply, &lead->entry, 1, NULL);
    if (status != 0) quorum_fail_library(engine, status, "append to");
}

static void on_transfer_ended(struct raft_transfer *transfer) {
    quorum_engine *engine = transfer->data;
    engine->leadership.transferring = false;
    quorum_wake(engine);
}

static bool has_everything(const quorum_peer *peer) {
    struct raft *raft = &peer->engine->raft;
    raft_index match;
    return raft_match_index(raft, peer->status.member, &match) == 0 &&
           match == raft_last_index(raft);
}

quorum_progress quorum_leadership_progress(quorum_engine *engine, int32_t node) {
    struct raft *raft = &engine->raft;
    int64_t now_ms = tm_loop_now_ms(engine->loop);
    quorum_progress progress = {(int64_t)raft_current_term(raft), (int64_t)raft_commit_index(raft),
                                (int64_t)raft_last_index(raft), now_ms, now_ms};
    const quorum_peer *peer = quorum_peer_find(engine, node);
    if (peer == NULL) return progress;
    progress.heard_ms = peer->heard_loop_ms;
    progress.caught_up_ms = peer->caught_up_ms;
    progress.entries = -1;
    TM_EACH (server, raft->configuration.servers, raft->configuration.n) {
        raft_index match;
        if (quorum_member_node(server->id) == node &&
            raft_match_index(raft, server->id, &match) == 0)
            progress.entries = match > 0 ? (int64_t)match : -1;
    }
    return progress;
}

/* Only one that has everything, since the library takes no proposal while it waits for another. */
static const quorum_peer *find_successor(quorum_engine *engine) {
    int64_t recent_ms = quorum_running_ms(engine) - 2 * engine->election.tick_ms;
    quorum_peer *peer;
    DL_FOREACH (engine->peers, peer) {
        if (quorum_peer_votes(peer) && peer->status.can_lead && peer->heard_ms >= recent_ms &&
            has_everything(peer))
            return peer;
    }
    return NULL;
}

void quorum_leadership_hand_over(quorum_engine *engine, const char *cause) {
    quorum_leadership *lead = &engine->leadership;
    if (lead->transferring || lead->changing || quorum_running_ms(engine) < lead->transfer_again_ms)
        return;
    const quorum_peer *successor = find_successor(engine);
    if (successor == NULL) return;
    TM_LOG_INFO("handing the metadata quorum over", TM_I64("to", successor->node),
                TM_STR("cause", cause));
    lead->transfer.data = engine;
    lead->transferring = raft_transfer(&engine->raft, &lead->transfer, successor->status.member,
                                       on_transfer_ended) == 0;
    /* Proposals get their turn between attempts that fail. */
    lead->transfer_again_ms = quorum_running_ms(engine) + 2 * engine->election.timeout_ms;
}

static void announce(quorum_engine *engine) {
    quorum_leadership *lead = &engine->leadership;
    const quorum_handler *handler = quorum_listener(engine);
    if (handler == NULL) return;
    lead->announced = true;
    /* A single voter keeps its Raft term for ever, so the barrier's index serves as the epoch. */
    quorum_term term = {.epoch = (int64_t)lead->barrier.index,
                        .previous_leader = engine->election.followed,
                        .previous_heard_ms = engine->election.followed_loop_ms};
    engine->election.followed = QUORUM_NO_NODE;
    handler->on_lead(engine->base.context, &term);
}

void quorum_leadership_advance(quorum_engine *engine) {
    quorum_leadership *lead = &engine->leadership;
    struct raft *raft = &engine->raft;
    resign_if_deposed(engine);
    if (engine->halted || raft_state(raft) != RAFT_LEADER) return;
    if (lead->term == 0) {
        lead->term = raft_current_term(raft);
        lead->transfer_again_ms = lead->wish_end_ms = 0;
        int status = raft_barrier(raft, &lead->barrier, NULL);
        if (status != 0) quorum_fail_library(engine, status, "append to");
        return;
    }
    if (raft_last_applied(raft) < lead->barrier.index) return;
    quorum_peer *peer;
    DL_FOREACH (engine->peers, peer) {
        if (has_everything(peer)) peer->caught_up_ms = peer->heard_loop_ms;
    }
    if (!lead->announced) announce(engine);
    if (lead->stage == PROPOSAL_APPLIED) report(engine, QUORUM_COMMITTED);
    if (!engine->halted && !engine->self.can_lead)
        quorum_leadership_hand_over(
            engine, lead->stepping_aside ? "stopping" : "it is out of disk space or descriptors");
    if (engine->halted || raft_transferee(raft) != 0) return;
    quorum_changes_advance(engine);
    if (!engine->halted && raft_transferee(raft) == 0 && lead->stage == PROPOSAL_WAITING)
        submit(engine);
}
