#include "quorum/messages.h"
#include "wire/peer.h"

/* The library's own versions of its messages: those that have pre-vote. */
enum { VOTE_VERSION = 2, RESULT_VERSION = 2 };

tm_rc quorum_read_hello(tm_bytes frame, quorum_status *out, tm_error *err) {
    tm_arena arena = {0};
    wire_quorum_hello hello = {0};
    tm_rc rc = frame.size <= QUORUM_HELLO_BYTES_MAX
                   ? wire_peer_decode(&wire_quorum_hello_type, frame, &arena, &hello, err)
                   : tm_fail(err, TM_LIMIT, "a hello of %zu bytes is too long", frame.size);
    if (rc == TM_OK) {
        *out = (quorum_status){.member = hello.member,
                               .voter_count = hello.voters_count,
                               .data_cluster_id = hello.data_cluster_id,
                               .can_lead = hello.can_lead,
                               .address = quorum_address_of(hello.host, hello.port),
                               .roster_index = hello.roster_index,
                               .is_seeking = hello.is_seeking,
                               .protocol = {hello.protocol_min, hello.protocol_max}};
        if (hello.member != 0 && hello.voters_count > 0 &&
            hello.voters_count <= QUORUM_VOTERS_MAX && hello.seated_count <= QUORUM_VOTERS_MAX &&
            quorum_founding_from_wire(&hello.founding, &out->founding)) {
            memcpy(out->voters, hello.voters, (size_t)hello.voters_count * sizeof(int32_t));
            TM_EACH (node, hello.seated, hello.seated_count)
                out->seated[out->seated_count++] = *node;
        } else {
            rc = tm_fail(err, TM_INVALID, "the hello has no valid member id or list of voters");
        }
    }
    tm_arena_free(&arena);
    return rc;
}

/* The library's layout: an array of entries whose bytes share one allocation. */
static tm_rc read_append(const wire_quorum_append *wire, struct raft_message *out, tm_error *err) {
    size_t bytes = 0;
    TM_EACH (entry, wire->entries, wire->entries_count) {
        if (entry->kind < RAFT_COMMAND || entry->kind > RAFT_CHANGE || entry->term == 0 ||
            entry->data.size == 0 || entry->data.size % 8 != 0)
            return tm_fail(err, TM_INVALID, "an entry has no valid kind, term or size");
        bytes += entry->data.size;
    }
    out->type = RAFT_APPEND_ENTRIES;
    struct raft_append_entries *append = &out->append_entries;
    *append = (struct raft_append_entries){.term = wire->term,
                                           .prev_log_index = wire->previous_index,
                                           .prev_log_term = wire->previous_term,
                                           .leader_commit = wire->commit_index};
    if (bytes == 0) return TM_OK;
    append->entries = quorum_library_alloc((size_t)wire->entries_count * sizeof(struct raft_entry));
    uint8_t *batch = quorum_library_alloc(bytes);
    uint8_t *at = batch;
    TM_EACH (entry, wire->entries, wire->entries_count) {
        memcpy(at, entry->data.data, entry->data.size);
        append->entries[append->n_entries++] = (struct raft_entry){
            entry->term, (enum raft_entry_type)entry->kind, {at, entry->data.size}, batch};
        at += entry->data.size;
    }
    return TM_OK;
}

static tm_rc read_snapshot_part(const wire_quorum_snapshot_part *part, tm_buf *parts,
                                struct raft_message *out, tm_error *err) {
    if (part->position != parts->size || part->data.size == 0)
        return tm_fail(err, TM_INVALID, "a part of a snapshot is empty or out of order");
    if (parts->size + part->data.size > QUORUM_SNAPSHOT_BYTES_MAX)
        return tm_fail(err, TM_LIMIT, "a snapshot exceeds %zu bytes", QUORUM_SNAPSHOT_BYTES_MAX);
    if (part->configuration_count < 1 || part->configuration_count > QUORUM_MEMBERS_MAX)
        return tm_fail(err, TM_INVALID, "a snapshot has %d members", part->configuration_count);
    tm_buf_append(parts, part->data.data, part->data.size);
    if (!part->is_last) return TM_OK;

    struct raft_install_snapshot snapshot = {.term = part->term,
                                             .last_index = part->last_index,
                                             .last_term = part->last_term,
                                             .conf_index = part->configuration_index};
    raft_configuration_init(&snapshot.conf);
    TM_EACH (server, part->configuration, part->configuration_count) {
        int role = server->votes ? RAFT_VOTER : RAFT_SPARE;
        quorum_address address = quorum_address_of(server->host, server->port);
        if (server->member == 0 ||
            quorum_configuration_add(&snapshot.conf, server->member, &address, role) != 0) {
            raft_configuration_close(&snapshot.conf);
            return tm_fail(err, TM_INVALID, "a snapshot has no valid list of members");
        }
    }
    snapshot.data = (struct raft_buffer){quorum_library_alloc(parts->size), parts->size};
    memcpy(snapshot.data.base, parts->data, parts->size);
    tm_buf_free(parts);
    out->type = RAFT_INSTALL_SNAPSHOT;
    out->install_snapshot = snapshot;
    return TM_OK;
}

static tm_rc read_message(tm_bytes frame, tm_arena *arena, tm_buf *parts, struct raft_message *out,
                          raft_id *to, tm_error *err) {
    switch (wire_peer_key(frame)) {
    case WIRE_KEY_QUORUM_APPEND: {
        wire_quorum_append append;
        TM_TRY(wire_peer_decode(&wire_quorum_append_type, frame, arena, &append, err));
        *to = append.to;
        return read_append(&append, out, err);
    }
    case WIRE_KEY_QUORUM_SNAPSHOT_PART: {
        wire_quorum_snapshot_part part;
        TM_TRY(wire_peer_decode(&wire_quorum_snapshot_part_type, frame, arena, &part, err));
        *to = part.to;
        return read_snapshot_part(&part, parts, out, err);
    }
    case WIRE_KEY_QUORUM_APPEND_RESULT: {
        wire_quorum_append_result result;
        TM_TRY(wire_peer_decode(&wire_quorum_append_result_type, frame, arena, &result, err));
        *to = result.to;
        out->type = RAFT_APPEND_ENTRIES_RESULT;
        out->append_entries_result = (struct raft_append_entries_result){
            RESULT_VERSION, result.term, result.rejected_index, result.last_index};
        return TM_OK;
    }
    case WIRE_KEY_QUORUM_VOTE: {
        wire_quorum_vote vote;
        TM_TRY(wire_peer_decode(&wire_quorum_vote_type, frame, arena, &vote, err));
        *to = vote.to;
        out->type = RAFT_REQUEST_VOTE;
        out->request_vote = (struct raft_request_vote){.version = VOTE_VERSION,
                                                       .term = vote.term,
                                                       .last_log_index = vote.last_index,
                                                       .last_log_term = vote.last_term,
                                                       .disrupt_leader = vote.leader_yielded,
                                                       .pre_vote = vote.pre_vote};
        return TM_OK;
    }
    case WIRE_KEY_QUORUM_VOTE_RESULT: {
        wire_quorum_vote_result result;
        TM_TRY(wire_peer_decode(&wire_quorum_vote_result_type, frame, arena, &result, err));
        *to = result.to;
        out->type = RAFT_REQUEST_VOTE_RESULT;
        out->request_vote_result = (struct raft_request_vote_result){
            RESULT_VERSION, result.term, result.granted, result.pre_vote};
        return TM_OK;
    }
    case WIRE_KEY_QUORUM_TAKE_OVER: {
        wire_quorum_take_over order;
        TM_TRY(wire_peer_decode(&wire_quorum_take_over_type, frame, arena, &order, err));
        *to = order.to;
        out->type = RAFT_TIMEOUT_NOW;
        out->timeout_now =
            (struct raft_timeout_now){0, order.term, order.last_index, order.last_term};
        return TM_OK;
    }
    default: return tm_fail(err, TM_INVALID, "the frame is no message of the quorum");
    }
}

tm_rc quorum_read_message(tm_bytes frame, tm_buf *parts, struct raft_message *out, raft_id *to,
                          tm_error *err) {
    tm_arena arena = {0};
    memset(out, 0, sizeof *out);
    tm_rc rc = read_message(frame, &arena, parts, out, to, err);
    tm_arena_free(&arena);
    return rc;
}

void quorum_message_drop_entries(struct raft_append_entries *append) {
    if (append->n_entries == 0) return;
    raft_free(append->entries[0].batch);
    raft_free(append->entries);
    append->entries = NULL;
    append->n_entries = 0;
}

void quorum_message_discard(struct raft_message *message) {
    if (message->type == RAFT_APPEND_ENTRIES) quorum_message_drop_entries(&message->append_entries);
    if (message->type != RAFT_INSTALL_SNAPSHOT) return;
    raft_configuration_close(&message->install_snapshot.conf);
    raft_free(message->install_snapshot.data.base);
}
