/* What a message from a fellow voter must pass before the library sees it. */
#include "quorum/messages.h"
#include "quorum/state.h"

static void limit_append(quorum_engine *engine, struct raft_append_entries *append) {
    size_t bytes = 0;
    TM_EACH (entry, append->entries, append->n_entries) bytes += entry->buf.len;
    /* Replacing entries rewrites a segment, and the library overlooks a failure of that. */
    bool may_replace = append->prev_log_index < raft_last_index(&engine->raft);
    if (bytes > 0 && !(may_replace ? quorum_directory_make_room(&engine->directory, bytes)
                                   : quorum_disk_can_append(engine, bytes)))
        quorum_message_drop_entries(append);
    /* It would take entries from the very first for ones that follow its last (G10). */
    if (append->prev_log_index == 0 && engine->raft.trail.offset > 0)
        quorum_message_drop_entries(append);
    /* The library would move its commit index back to the end of this message (G4). */
    if (append->prev_log_index + append->n_entries < raft_commit_index(&engine->raft))
        append->leader_commit = 0;
}

static void consider_vote(quorum_engine *engine, struct raft_message *message) {
    struct raft_request_vote *vote = &message->request_vote;
    vote->candidate_id = message->server_id;
    /* A leader that asks for votes has stopped leading. */
    if (vote->term > raft_current_term(&engine->raft))
        quorum_election_suspect(engine, quorum_member_node(message->server_id));
    /* The library refuses every vote until its own timer has run out. */
    if (quorum_election_leader_is_lost(engine)) vote->disrupt_leader = true;
}

/* Whether the library may store a term or a vote in answer. */
static bool may_change_term(const struct raft_message *message, raft_term term) {
    if (message->type == RAFT_APPEND_ENTRIES) return message->append_entries.term > term;
    return message->type != RAFT_APPEND_ENTRIES_RESULT ||
           message->append_entries_result.term > term;
}

static bool admit(quorum_engine *engine, struct raft_message *message) {
    struct raft *raft = &engine->raft;
    if (may_change_term(message, raft_current_term(raft)) &&
        !quorum_directory_can_open(&engine->directory))
        return false;
    switch (message->type) {
    case RAFT_APPEND_ENTRIES: limit_append(engine, &message->append_entries); return true;
    case RAFT_REQUEST_VOTE: consider_vote(engine, message); return true;
    case RAFT_INSTALL_SNAPSHOT:
        /* One that arrives while another is being stored corrupts the log's index (G1). */
        return !engine->disk.storing_snapshot &&
               quorum_directory_make_room(&engine->directory, message->install_snapshot.data.len);
    case RAFT_REQUEST_VOTE_RESULT:
        /* A late answer to a pre-vote would raise our term, and so depose a sound leader (G5). */
        return raft_state(raft) == RAFT_CANDIDATE &&
               raft->candidate_state.in_pre_vote == message->request_vote_result.pre_vote;
    case RAFT_APPEND_ENTRIES_RESULT:
    case RAFT_TIMEOUT_NOW: return true;
    }
    TM_UNREACHABLE();
}

/* Zero if it is not a leader's message. */
static raft_term leader_term(const struct raft_message *message) {
    if (message->type == RAFT_APPEND_ENTRIES) return message->append_entries.term;
    return message->type == RAFT_INSTALL_SNAPSHOT ? message->install_snapshot.term : 0;
}

/* The library's own answer has an unset index, which the sender, if it leads again by then, would
 * take for an acknowledgement (G6). */
static void tell_term(quorum_engine *engine, raft_id deposed) {
    struct raft_message answer = {.type = RAFT_APPEND_ENTRIES_RESULT, .server_id = deposed};
    answer.append_entries_result.term = raft_current_term(&engine->raft);
    quorum_peers_send(engine, &answer);
}

/* The library lets no member vote that has yet to learn of its promotion. But a candidate that
 * knows of it may need that vote, for ever (G8); any other does not count it. */
static void pass_to_library(quorum_engine *engine, struct raft_message *message) {
    struct raft_server *self =
        (struct raft_server *)quorum_find_server(engine, engine->self.member);
    bool lends_vote =
        message->type == RAFT_REQUEST_VOTE && self != NULL && self->role != RAFT_VOTER;
    if (lends_vote) self->role = RAFT_VOTER;
    message->server_address = "peer";
    engine->disk.receive(&engine->disk.io, message);
    if (lends_vote) self->role = RAFT_SPARE;
}

void quorum_receive(quorum_engine *engine, struct raft_message *message) {
    struct raft *raft = &engine->raft;
    raft_term term = raft_current_term(raft);
    bool is_stale = leader_term(message) != 0 && leader_term(message) < term;
    if (is_stale) tell_term(engine, message->server_id);
    if (is_stale || !admit(engine, message)) {
        quorum_message_discard(message);
        return;
    }
    if (leader_term(message) != 0)
        quorum_election_heard_leader(engine, quorum_member_node(message->server_id));
    pass_to_library(engine, message);
    if (message->type == RAFT_REQUEST_VOTE && raft_current_term(raft) > term) {
        /* The library goes on naming the leader of the term before. */
        engine->election.followed_is_lost = true;
        if (raft_voted_for(raft) != 0) {
            tm_loop_schedule(engine->loop, &engine->election.stand, TM_NEVER);
        } else {
            quorum_election_hasten(engine); /* Our log is the better one. */
        }
    }
    quorum_wake(engine);
}
