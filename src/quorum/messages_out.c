#include "quorum/messages.h"
#include "wire/peer.h"

enum { ENTRIES_PER_FRAME_MAX = 64 };

void quorum_send_hello(tm_link *link, const quorum_status *status) {
    wire_peer_send(link, &wire_quorum_hello_type,
                   &(wire_quorum_hello){.member = status->member,
                                        .voters = (int32_t *)status->voters,
                                        .voters_count = status->voter_count,
                                        .data_cluster_id = status->data_cluster_id,
                                        .founding = quorum_founding_to_wire(&status->founding),
                                        .can_lead = status->can_lead,
                                        .host = tm_str_of(status->address.host),
                                        .port = status->address.port,
                                        .roster_index = status->roster_index,
                                        .seated = (int32_t *)status->seated,
                                        .seated_count = status->seated_count,
                                        .is_seeking = status->is_seeking,
                                        .protocol_min = status->protocol.min,
                                        .protocol_max = status->protocol.max});
}

void quorum_send_who(tm_link *link) {
    wire_peer_send(link, &wire_quorum_who_type, &wire_quorum_who_defaults);
}

/* A follower files a configuration under the index of the first new entry of its message, and
 * forgets an earlier one that it has not yet seen committed. So each configuration starts a frame,
 * and the frame before it, empty if need be, carries the commit index (G3). */
static void send_append(tm_link *link, raft_id to, const struct raft_append_entries *append) {
    wire_quorum_entry entries[ENTRIES_PER_FRAME_MAX];
    wire_quorum_append frame = {.to = to,
                                .term = append->term,
                                .previous_index = append->prev_log_index,
                                .previous_term = append->prev_log_term,
                                .commit_index = append->leader_commit,
                                .entries = entries};
    size_t bytes = 0;
    for (unsigned i = 0; i < append->n_entries; i++) {
        const struct raft_entry *entry = &append->entries[i];
        bool is_full = frame.entries_count == ENTRIES_PER_FRAME_MAX ||
                       (bytes > 0 && bytes + entry->buf.len > QUORUM_PART_BYTES);
        if (is_full || entry->type == RAFT_CHANGE) {
            wire_peer_send(link, &wire_quorum_append_type, &frame);
            frame.previous_index = append->prev_log_index + i;
            if (i > 0) frame.previous_term = append->entries[i - 1].term;
            frame.entries_count = 0;
            bytes = 0;
        }
        entries[frame.entries_count++] = (wire_quorum_entry){
            entry->term, (int8_t)entry->type, {entry->buf.base, entry->buf.len}};
        bytes += entry->buf.len;
    }
    wire_peer_send(link, &wire_quorum_append_type, &frame);
}

static void send_snapshot(tm_link *link, raft_id to, const struct raft_install_snapshot *snapshot) {
    wire_quorum_server servers[QUORUM_MEMBERS_MAX];
    quorum_address addresses[QUORUM_MEMBERS_MAX];
    wire_quorum_snapshot_part part = {.to = to,
                                      .term = snapshot->term,
                                      .last_index = snapshot->last_index,
                                      .last_term = snapshot->last_term,
                                      .configuration_index = snapshot->conf_index,
                                      .configuration = servers};
    TM_ASSERT(snapshot->conf.n <= QUORUM_MEMBERS_MAX);
    TM_EACH (server, snapshot->conf.servers, snapshot->conf.n) {
        quorum_address *address = &addresses[part.configuration_count];
        *address = quorum_server_address(server);
        servers[part.configuration_count++] = (wire_quorum_server){
            server->id, server->role == RAFT_VOTER, tm_str_of(address->host), address->port};
    }
    for (; !part.is_last; part.position += part.data.size) {
        size_t left = snapshot->data.len - part.position;
        part.is_last = left <= QUORUM_PART_BYTES;
        part.data = (tm_bytes){(const uint8_t *)snapshot->data.base + part.position,
                               tm_min_size(left, QUORUM_PART_BYTES)};
        wire_peer_send(link, &wire_quorum_snapshot_part_type, &part);
    }
}

void quorum_send_message(tm_link *link, const struct raft_message *message) {
    raft_id to = message->server_id;
    switch (message->type) {
    case RAFT_APPEND_ENTRIES: send_append(link, to, &message->append_entries); break;
    case RAFT_INSTALL_SNAPSHOT: send_snapshot(link, to, &message->install_snapshot); break;
    case RAFT_APPEND_ENTRIES_RESULT: {
        const struct raft_append_entries_result *result = &message->append_entries_result;
        wire_peer_send(link, &wire_quorum_append_result_type,
                       &(wire_quorum_append_result){to, result->term, result->rejected,
                                                    result->last_log_index});
        break;
    }
    case RAFT_REQUEST_VOTE: {
        const struct raft_request_vote *vote = &message->request_vote;
        wire_peer_send(link, &wire_quorum_vote_type,
                       &(wire_quorum_vote){to, vote->term, vote->last_log_index,
                                           vote->last_log_term, vote->pre_vote,
                                           vote->disrupt_leader});
        break;
    }
    case RAFT_REQUEST_VOTE_RESULT: {
        const struct raft_request_vote_result *result = &message->request_vote_result;
        wire_peer_send(
            link, &wire_quorum_vote_result_type,
            &(wire_quorum_vote_result){to, result->term, result->vote_granted, result->pre_vote});
        break;
    }
    case RAFT_TIMEOUT_NOW: {
        const struct raft_timeout_now *now = &message->timeout_now;
        wire_peer_send(
            link, &wire_quorum_take_over_type,
            &(wire_quorum_take_over){to, now->term, now->last_log_index, now->last_log_term});
        break;
    }
    }
}
