#include "quorum/screen.h"

#include "quorum/batches.h"

/* Out of reach of counting, and far from where a sum or a signed copy would wrap. */
#define COUNTER_MAX (UINT64_C(1) << 62)

enum { CONFIGURATION_FORMAT = 1, LABEL_BYTES_MAX = QUORUM_HOST_BYTES + 32 };

static const char misplaced[] = "its terms and indexes do not fit together";
static const char contradicts[] = "it contradicts an entry that is committed";

/* Zero if the log no longer has that entry, or not yet. */
static raft_term term_at(const struct raft *raft, raft_index index) {
    const struct raft_trail *trail = &raft->trail;
    if (index == trail->snapshot.index) return trail->snapshot.term;
    if (index <= trail->offset) return 0;
    for (unsigned at = trail->front; at != trail->back; at = (at + 1) % trail->size) {
        if (index <= trail->records[at].index) return trail->records[at].term;
    }
    return 0;
}

static bool contradicts_committed(const struct raft *raft, raft_index index, raft_term term) {
    raft_term ours = term_at(raft, index);
    return index <= raft->commit_index && ours != 0 && ours != term;
}

static bool is_a_place(raft_index index, raft_term term) {
    return index < COUNTER_MAX && term < COUNTER_MAX && (index == 0) == (term == 0);
}

static bool has_a_voter(const struct raft_configuration *configuration) {
    TM_EACH (server, configuration->servers, configuration->n) {
        if (server->role == RAFT_VOTER) return true;
    }
    return false;
}

/* The library's format: a version and a count, then each member's id, label and role. */
static bool is_configuration(const struct raft_buffer *entry) {
    wire_reader in = wire_reader_of((tm_bytes){entry->base, entry->len});
    bool is_sound = wire_read_u8(&in) == CONFIGURATION_FORMAT;
    uint64_t count = quorum_read_le64(&in);
    struct raft_configuration members;
    raft_configuration_init(&members);
    for (is_sound &= count <= QUORUM_MEMBERS_MAX; is_sound && count > 0; count--) {
        raft_id member = quorum_read_le64(&in);
        size_t label_bytes = strnlen((const char *)in.at, wire_left(&in));
        const char *label = (const char *)wire_take(&in, label_bytes + 1);
        int role = wire_read_u8(&in);
        is_sound = in.problem == NULL && member != 0 && label_bytes <= LABEL_BYTES_MAX &&
                   raft_configuration_add(&members, member, label, role) == 0;
    }
    is_sound &= has_a_voter(&members);
    raft_configuration_close(&members);
    return is_sound;
}

static const char *append_problem(const struct raft *raft,
                                  const struct raft_append_entries *append) {
    raft_index index = append->prev_log_index;
    raft_term term = append->prev_log_term;
    bool is_current = append->term >= raft->current_term;
    if (!is_a_place(index, term)) return misplaced;
    if (is_current && contradicts_committed(raft, index, term)) return contradicts;
    TM_EACH (entry, append->entries, append->n_entries) {
        if (entry->term < term) return misplaced;
        term = entry->term;
        if (is_current && contradicts_committed(raft, ++index, term)) return contradicts;
        /* Each starts a frame (G3). */
        if (entry->type == RAFT_CHANGE &&
            (entry != append->entries || !is_configuration(&entry->buf)))
            return "it holds no valid list of members";
    }
    return term <= append->term ? NULL : misplaced;
}

static const char *snapshot_problem(const struct raft *raft,
                                    const struct raft_install_snapshot *snapshot) {
    if (!is_a_place(snapshot->last_index, snapshot->last_term) || snapshot->last_index == 0 ||
        snapshot->last_term > snapshot->term || snapshot->conf_index == 0 ||
        snapshot->conf_index > snapshot->last_index)
        return misplaced;
    if (!has_a_voter(&snapshot->conf)) return "it holds no valid list of members";
    return contradicts_committed(raft, snapshot->last_index, snapshot->last_term) ? contradicts
                                                                                  : NULL;
}

static raft_term term_of(const struct raft_message *message) {
    switch (message->type) {
    case RAFT_APPEND_ENTRIES: return message->append_entries.term;
    case RAFT_APPEND_ENTRIES_RESULT: return message->append_entries_result.term;
    case RAFT_REQUEST_VOTE: return message->request_vote.term;
    case RAFT_REQUEST_VOTE_RESULT: return message->request_vote_result.term;
    case RAFT_INSTALL_SNAPSHOT: return message->install_snapshot.term;
    case RAFT_TIMEOUT_NOW: return message->timeout_now.term;
    }
    TM_UNREACHABLE();
}

static const char *problem_of(struct raft *raft, const struct raft_message *message) {
    raft_term term = term_of(message);
    if (term == 0 || term >= COUNTER_MAX) return "its term is out of range";
    if (message->type != RAFT_APPEND_ENTRIES && message->type != RAFT_INSTALL_SNAPSHOT) return NULL;
    if (raft_state(raft) == RAFT_LEADER && term == raft->current_term)
        return "it claims to lead a term that this voter leads";
    return message->type == RAFT_APPEND_ENTRIES
               ? append_problem(raft, &message->append_entries)
               : snapshot_problem(raft, &message->install_snapshot);
}

tm_rc quorum_screen(struct raft *raft, const struct raft_message *message, tm_error *err) {
    const char *problem = problem_of(raft, message);
    if (problem == NULL) return TM_OK;
    return tm_fail(err, TM_INVALID, "a voter's message is impossible: %s", problem);
}
