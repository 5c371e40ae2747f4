/* The links between voters. Each dials every other and sends on that link; only hellos come back on
 * it. Raft repeats what is lost, so a message that cannot leave now is dropped. */
#include <utlist.h>

#include "base/logger.h"
#include "quorum/messages.h"
#include "quorum/screen.h"
#include "quorum/state.h"
#include "wire/peer.h"

enum {
    REDIAL_MS_MIN = 10,
    REDIAL_MS_MAX = 500,
    /* After a partition heals, a new connection is quicker than TCP's backed-off retries. */
    UNANSWERED_MS_MAX = 3000,
    BACKLOG_BYTES_MAX = 1 << 20, /* Above it, nothing more is queued. */
    LARGE_BYTES = 256 << 10,
    LARGE_REPEAT_MS = 1000,
};

static bool is_of_our_cluster(const quorum_engine *engine, const quorum_status *other) {
    return engine->running && quorum_founding_equal(&engine->self.founding, &other->founding);
}

bool quorum_peer_is_fellow(const quorum_peer *peer) {
    return peer->conflict == NULL && is_of_our_cluster(peer->engine, &peer->status);
}

static void log_refusal(const tm_link *link, const char *cause) {
    TM_LOG_WARN("closed a connection of the metadata quorum", TM_STR("peer", link->peer),
                TM_STR("cause", cause));
}

static void forget_outgoing(quorum_peer *peer) {
    tm_loop *loop = peer->engine->loop;
    peer->outgoing = NULL;
    peer->status = (quorum_status){0};
    tm_loop_schedule(loop, &peer->redial, tm_loop_now_ms(loop) + peer->redial_after_ms);
    peer->redial_after_ms = tm_min(tm_max(2 * peer->redial_after_ms, REDIAL_MS_MIN), REDIAL_MS_MAX);
}

static void close_outgoing(quorum_peer *peer) {
    if (peer->outgoing != NULL) tm_link_close(peer->outgoing);
    forget_outgoing(peer);
}

static void on_outgoing_closed(void *context, tm_link_end why) {
    quorum_peer *peer = context;
    bool was_reached_there = quorum_address_equal(&peer->dialled, &peer->reached);
    forget_outgoing(peer);
    if (why == TM_LINK_REFUSED && was_reached_there)
        quorum_election_suspect(peer->engine, peer->node);
}

static void note_conflict(quorum_peer *peer, const quorum_status *status) {
    const char *conflict = quorum_status_conflict(&peer->engine->self, status);
    if (conflict != NULL && conflict != peer->conflict)
        TM_LOG_WARN("ignoring a voter", TM_I64("node", peer->node), TM_STR("cause", conflict),
                    TM_STR("its_protocol", wire_protocol_format(status->protocol).text));
    peer->conflict = conflict;
}

static void on_answer(void *context, uint8_t *frame, size_t size) {
    quorum_peer *peer = context;
    quorum_engine *engine = peer->engine;
    tm_error err;
    quorum_status status;
    tm_rc rc = quorum_read_hello((tm_bytes){frame, size}, &status, &err);
    if (rc == TM_OK && quorum_member_node(status.member) != peer->node) {
        rc = tm_fail(&err, TM_INVALID, "node %d answers at the address of voter %d",
                     quorum_member_node(status.member), peer->node);
    }
    if (rc != TM_OK) {
        log_refusal(peer->outgoing, err.message);
        close_outgoing(peer);
        return;
    }
    bool was_fellow = quorum_peer_is_fellow(peer);
    peer->status = status;
    peer->answered_ms = quorum_running_ms(engine);
    peer->redial_after_ms = 0;
    note_conflict(peer, &status);
    if (peer->conflict == NULL) peer->reached = peer->dialled;
    if (!was_fellow && quorum_peer_is_fellow(peer)) quorum_election_hasten(engine);
    quorum_wake(engine);
}

static void dial(void *context) {
    static const tm_link_handler handler = {.on_frame = on_answer, .on_close = on_outgoing_closed};
    quorum_peer *peer = context;
    quorum_engine *engine = peer->engine;
    tm_loop_schedule(engine->loop, &peer->redial, TM_NEVER);
    peer->answered_ms = quorum_running_ms(engine);
    peer->dialled = quorum_peer_next_address(peer);
    if (peer->dialled.port == 0) {
        forget_outgoing(peer);
        return;
    }
    peer->outgoing = tm_loop_dial(engine->loop, TM_TO_CONTROLLER, peer->dialled.host,
                                  peer->dialled.port, &handler, peer, QUORUM_HELLO_BYTES_MAX);
    quorum_send_hello(peer->outgoing, &engine->self);
}

static void on_incoming_closed(void *context, tm_link_end why) {
    quorum_peer *peer = context;
    if (why == TM_LINK_BAD_FRAME) log_refusal(peer->incoming, "a frame exceeds the limit");
    peer->incoming = NULL;
    tm_buf_free(&peer->snapshot_parts);
}

static void close_incoming(quorum_peer *peer) {
    if (peer->incoming != NULL) tm_link_close(peer->incoming);
    on_incoming_closed(peer, TM_LINK_LOST);
}

static tm_rc take_frame(quorum_peer *peer, tm_bytes frame, tm_error *err) {
    quorum_engine *engine = peer->engine;
    if (wire_peer_key(frame) == WIRE_KEY_QUORUM_HELLO) {
        raft_id member = peer->sender.member;
        TM_TRY(quorum_read_hello(frame, &peer->sender, err));
        if (peer->sender.member == member) return TM_OK;
        return tm_fail(err, TM_INVALID, "the sender changed its member id");
    }
    if (!quorum_is_founded(&peer->sender.founding))
        return tm_fail(err, TM_INVALID, "a message came from a voter that has no cluster");
    struct raft_message message;
    raft_id to = 0;
    TM_TRY(quorum_read_message(frame, &peer->snapshot_parts, &message, &to, err));
    if (message.type == 0) return TM_OK;
    message.server_id = peer->sender.member;
    bool is_ours =
        !engine->halted && to == engine->self.member && is_of_our_cluster(engine, &peer->sender);
    tm_rc rc = is_ours ? quorum_screen(&engine->raft, &message, err) : TM_OK;
    if (is_ours && rc == TM_OK) {
        quorum_receive(engine, &message);
    } else {
        quorum_message_discard(&message);
    }
    return rc;
}

static void on_frame(void *context, uint8_t *frame, size_t size) {
    quorum_peer *peer = context;
    peer->owed_hello = true;
    peer->heard_ms = quorum_running_ms(peer->engine);
    peer->heard_loop_ms = tm_loop_now_ms(peer->engine->loop);
    tm_error err;
    if (take_frame(peer, (tm_bytes){frame, size}, &err) == TM_OK) return;
    log_refusal(peer->incoming, err.message);
    close_incoming(peer);
}

void quorum_engine_accept(quorum_engine *engine, tm_link *link, const uint8_t *first_frame,
                          size_t size) {
    static const tm_link_handler handler = {.on_frame = on_frame, .on_close = on_incoming_closed};
    tm_error err;
    quorum_status sender = {0};
    quorum_peer *peer = NULL;
    if (wire_peer_key((tm_bytes){first_frame, size}) == WIRE_KEY_QUORUM_WHO) {
        if (!engine->halted) quorum_send_hello(link, &engine->self);
        tm_link_close(link);
        return;
    }
    if (!engine->halted &&
        quorum_read_hello((tm_bytes){first_frame, size}, &sender, &err) == TM_OK &&
        quorum_peer_admit(engine, &sender, &peer, &err) != TM_OK)
        quorum_send_hello(link, &engine->self); /* So that it can say what is wrong. */
    if (peer == NULL) {
        bool is_early = !engine->running && (engine->self.is_seeking || sender.is_seeking);
        if (!engine->halted && !is_early) log_refusal(link, err.message);
        tm_link_close(link);
        return;
    }
    /* It may stop as soon as it has our answer, before it has answered a call of ours. */
    if (!wire_protocol_overlap(engine->self.protocol, sender.protocol))
        note_conflict(peer, &sender);
    close_incoming(peer);
    peer->incoming = link;
    peer->sender = sender;
    peer->heard_ms = quorum_running_ms(engine);
    link->handler = &handler;
    link->context = peer;
    link->frame_bytes_max = QUORUM_FRAME_BYTES_MAX;
    quorum_send_hello(link, &engine->self);
    if (engine->started && peer->outgoing == NULL) dial(peer);
}

static size_t payload_bytes(const struct raft_message *message) {
    if (message->type == RAFT_INSTALL_SNAPSHOT) return message->install_snapshot.data.len;
    if (message->type != RAFT_APPEND_ENTRIES) return 0;
    size_t bytes = 0;
    TM_EACH (entry, message->append_entries.entries, message->append_entries.n_entries)
        bytes += entry->buf.len;
    return bytes;
}

/* The library repeats at every tick what is not yet stored, which would only delay the first copy.
 */
static bool is_early_repeat(quorum_peer *peer, const struct raft_message *message) {
    raft_index index = message->type == RAFT_INSTALL_SNAPSHOT
                           ? message->install_snapshot.last_index
                           : message->append_entries.prev_log_index + 1;
    int64_t now = quorum_running_ms(peer->engine);
    if (index == peer->large_index && now < peer->large_again_ms) return true;
    peer->large_index = index;
    peer->large_again_ms = now + LARGE_REPEAT_MS;
    return false;
}

/* A sole voter leads on in the same term after a crash, so it could write another entry under the
 * index and term of one that it had sent and not stored (G7). An unstored configuration may be all
 * that makes it one of several. */
static void hold_back_unstored(const quorum_engine *engine, struct raft_append_entries *append) {
    const struct raft *raft = &engine->raft;
    int32_t voters = 0;
    TM_EACH (server, raft->configuration.servers, raft->configuration.n)
        voters += server->role == RAFT_VOTER;
    if (voters > 1 && raft->configuration_uncommitted_index == 0) return;
    int64_t stored = (int64_t)raft->last_stored - (int64_t)append->prev_log_index;
    append->n_entries = (unsigned)tm_max(0, tm_min(stored, append->n_entries));
}

void quorum_peers_send(quorum_engine *engine, const struct raft_message *message) {
    quorum_peer *peer = quorum_peer_find(engine, quorum_member_node(message->server_id));
    if (peer == NULL || peer->outgoing == NULL || peer->conflict != NULL ||
        peer->outgoing->backlog > BACKLOG_BYTES_MAX)
        return;
    struct raft_message outgoing = *message;
    if (message->type == RAFT_APPEND_ENTRIES) hold_back_unstored(engine, &outgoing.append_entries);
    if (payload_bytes(message) > LARGE_BYTES && is_early_repeat(peer, message)) {
        if (message->type == RAFT_INSTALL_SNAPSHOT) return;
        outgoing.append_entries.n_entries = 0;
    }
    quorum_send_message(peer->outgoing, &outgoing);
}

static void send_hello(quorum_engine *engine, tm_link *link) {
    if (link != NULL && link->backlog <= BACKLOG_BYTES_MAX) quorum_send_hello(link, &engine->self);
}

void quorum_peers_announce(quorum_engine *engine) {
    quorum_peer *peer;
    DL_FOREACH (engine->peers, peer) {
        send_hello(engine, peer->outgoing);
        send_hello(engine, peer->incoming);
    }
}

void quorum_peers_keep_alive(quorum_engine *engine) {
    int64_t now = quorum_running_ms(engine);
    quorum_peer *peer;
    DL_FOREACH (engine->peers, peer) {
        if (peer->outgoing != NULL && now - peer->answered_ms > UNANSWERED_MS_MAX)
            close_outgoing(peer);
        send_hello(engine, peer->outgoing);
        if (peer->owed_hello) send_hello(engine, peer->incoming);
        peer->owed_hello = false;
    }
}

void quorum_peer_start(quorum_peer *peer) {
    peer->redial = (tm_timer){.run = dial, .context = peer};
    tm_loop_schedule(peer->engine->loop, &peer->redial, 0);
}

void quorum_peer_close(quorum_peer *peer) {
    close_incoming(peer);
    close_outgoing(peer);
    tm_loop_schedule(peer->engine->loop, &peer->redial, TM_NEVER);
}
