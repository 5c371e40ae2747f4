/* When to stand for election (R36). The library's own timer is random and needs a majority of the
 * voters to run out of patience; it stays as the fallback. Ahead of it, the voters stand in the
 * order of their ids as soon as the leader is known to be gone, so that votes rarely split. */
#include <utlist.h>

#include "quorum/state.h"

enum {
    TIMEOUT_MS_DEFAULT = 400,
    TICKS_PER_TIMEOUT = 8,
    LONE_TICK_MS = 500, /* A single voter has nobody to hear. */
    FIRST_TURN_MS = 5,
    TURN_MS = 60,
};

/* A late reading adds two ticks at most, so a pause of this process or of the whole machine is not
 * taken for another's silence. */
int64_t quorum_running_ms(quorum_engine *engine) {
    quorum_election *election = &engine->election;
    int64_t now = tm_max(tm_loop_now_ms(engine->loop), election->read_at_loop_ms);
    election->running_ms += tm_min(now - election->read_at_loop_ms, 2 * election->tick_ms);
    election->read_at_loop_ms = now;
    return election->running_ms;
}

int32_t quorum_current_leader(quorum_engine *engine) {
    if (!engine->running) return QUORUM_NO_NODE;
    if (raft_state(&engine->raft) == RAFT_LEADER) return quorum_member_node(engine->self.member);
    raft_id leader;
    const char *address;
    raft_leader(&engine->raft, &leader, &address);
    if (leader == 0 || engine->election.followed_is_lost) return QUORUM_NO_NODE;
    return quorum_member_node(leader);
}

static void stand(void *context) {
    quorum_engine *engine = context;
    struct raft *raft = &engine->raft;
    if (engine->halted || quorum_current_leader(engine) != QUORUM_NO_NODE) return;
    if (raft_state(raft) == RAFT_CANDIDATE && !raft->candidate_state.in_pre_vote) return;
    engine->election.skipped_ms += 2 * (int64_t)raft->election_timeout;
    engine->disk.tick(&engine->disk.io);
    quorum_wake(engine);
}

void quorum_election_hasten(quorum_engine *engine) {
    if (!engine->running || quorum_current_leader(engine) != QUORUM_NO_NODE) return;
    int64_t ahead =
        engine->self.can_lead ? 0 : tm_max(engine->roster.count, engine->self.voter_count) - 1;
    quorum_peer *peer;
    DL_FOREACH (engine->peers, peer) {
        bool is_lost = engine->election.followed_is_lost && peer->node == engine->election.followed;
        if (peer->node < quorum_member_node(engine->self.member) && !is_lost &&
            quorum_peer_votes(peer))
            ahead++;
    }
    tm_loop_schedule(engine->loop, &engine->election.stand,
                     tm_loop_now_ms(engine->loop) + FIRST_TURN_MS + ahead * TURN_MS);
}

void quorum_election_suspect(quorum_engine *engine, int32_t node) {
    quorum_election *election = &engine->election;
    if (node != election->followed || node != quorum_current_leader(engine)) return;
    election->followed_is_lost = true;
    quorum_election_hasten(engine);
    quorum_wake(engine);
}

bool quorum_election_leader_is_lost(quorum_engine *engine) {
    quorum_election *election = &engine->election;
    if (raft_state(&engine->raft) != RAFT_FOLLOWER || election->followed == QUORUM_NO_NODE)
        return false;
    /* A tick's grace, since the first to stand may have heard the leader a moment before us. */
    return election->followed_is_lost || quorum_running_ms(engine) - election->followed_ms >=
                                             election->timeout_ms - election->tick_ms;
}

void quorum_election_heard_leader(quorum_engine *engine, int32_t node) {
    quorum_election *election = &engine->election;
    election->followed = node;
    election->followed_ms = quorum_running_ms(engine);
    election->followed_loop_ms = tm_loop_now_ms(engine->loop);
    election->followed_is_lost = false;
    tm_loop_schedule(engine->loop, &election->stand, TM_NEVER);
}

static int64_t choose_tick_ms(const quorum_engine *engine, int64_t timeout_ms) {
    if (engine->peers == NULL) return LONE_TICK_MS;
    return tm_min(tm_max(timeout_ms / TICKS_PER_TIMEOUT, 1), LONE_TICK_MS);
}

/* The library's timer runs later than ours, and a leader waits as long for a majority. */
void quorum_election_tick(quorum_engine *engine) {
    quorum_election *election = &engine->election;
    if (quorum_running_ms(engine) - election->followed_ms >= election->timeout_ms &&
        election->followed != QUORUM_NO_NODE)
        quorum_election_suspect(engine, election->followed);
    engine->disk.tick(&engine->disk.io);
    election->tick_ms = choose_tick_ms(engine, election->timeout_ms);
}

void quorum_election_init(quorum_engine *engine, int32_t timeout_ms) {
    if (timeout_ms == 0) timeout_ms = TIMEOUT_MS_DEFAULT;
    engine->election = (quorum_election){
        .timeout_ms = timeout_ms,
        .tick_ms = choose_tick_ms(engine, timeout_ms),
        .read_at_loop_ms = tm_loop_now_ms(engine->loop),
        .stand = {.run = stand, .context = engine},
        .followed = QUORUM_NO_NODE,
    };
}
