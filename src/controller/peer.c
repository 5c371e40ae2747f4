#include <utlist.h>

#include "base/logger.h"
#include "controller/liveness.h"
#include "controller/service_state.h"
#include "meta/record.h"

enum {
    PEERS_MAX = 2 * META_BROKERS_MAX,
    FRAME_BYTES_MAX = CONTROLLER_REQUEST_BYTES_MAX + 1024,
    PIECE_BYTES_MAX = 256 << 10, /* So that a slow link does not look silent. */
    BACKLOG_BYTES_MAX = 1 << 20, /* Past this, a peer is sent nothing until it has read it all. */
    IDLE_MS_MIN = 30000,
};

void controller_peer_send(controller_peer *peer, const wire_type *type, const void *message) {
    wire_peer_send(peer->link, type, message);
}

void controller_peer_send_status(controller_peer *peer) {
    const controller_service *service = peer->service;
    wire_controller_status status = {.leads = service->controller != NULL,
                                     .controller_epoch = service->epoch,
                                     .cluster_id = quorum_cluster_id(service->quorum),
                                     .node_id = service->config->node_id};
    if (status.leads && !tm_uuid_is_zero(peer->cluster_id) &&
        !tm_uuid_equal(peer->cluster_id, status.cluster_id)) {
        TM_LOG_ERROR(
            "a node of another cluster looks for its controller here", TM_I64("node", peer->node),
            TM_STR("its_cluster", tm_uuid_format(peer->cluster_id).text),
            TM_STR("this_cluster", tm_uuid_format(status.cluster_id).text),
            TM_STR("hint",
                   "If this voter has lost its metadata, stop it and restore its directory."));
    }
    controller_peer_send(peer, &wire_controller_status_type, &status);
}

void controller_peer_reply(controller_peer *peer, const wire_type *type, const void *message) {
    controller_reply reply = {.index = peer->service->controller->image->index};
    wire_peer_encode(type, message, &reply.frame);
    peer->session.waiting_count++;
    peer->session.waiting_bytes += reply.frame.bytes.size;
    TM_VEC_PUSH(&peer->session.replies, reply);
    peer->service->must_commit = true;
}

void controller_peer_refuse(controller_peer *peer, const tm_error *err) {
    TM_LOG_WARN("refused a node", TM_I64("node", peer->node), TM_STR("peer", peer->link->peer),
                TM_STR("why", err->message));
    controller_peer_send(peer, &wire_controller_refusal_type,
                         &(wire_controller_refusal){tm_str_of(err->message), tm_str_of(err->hint)});
    controller_peer_end_session(peer);
}

static void send_record(controller_peer *peer, tm_bytes record) {
    for (size_t at = 0; at < record.size; at += PIECE_BYTES_MAX) {
        size_t size = tm_min_size(record.size - at, PIECE_BYTES_MAX);
        wire_controller_log message = {{record.data + at, size}, at + size == record.size};
        controller_peer_send(peer, &wire_controller_log_type, &message);
    }
}

static void send_next_record(controller_peer *peer) {
    const controller_history *history = &peer->service->history;
    int64_t *sent = &peer->session.sent_index;
    /* A node that has just started must not act on states that are long past. */
    const controller_entry *entry = *sent > 0 ? controller_history_after(history, *sent) : NULL;
    if (entry != NULL) {
        send_record(peer, tm_buf_bytes(&entry->bytes));
        ++*sent;
        return;
    }
    tm_buf snapshot = {0};
    meta_snapshot_write(history->image, &snapshot);
    send_record(peer, tm_buf_bytes(&snapshot));
    tm_buf_free(&snapshot);
    *sent = history->image->index;
}

void controller_peer_flush(controller_peer *peer) {
    controller_session *session = &peer->session;
    if (!session->is_open) return;
    while (session->sent_index < peer->service->history.image->index &&
           peer->link->backlog < BACKLOG_BYTES_MAX) {
        send_next_record(peer);
    }
    size_t sent = 0;
    TM_EACH (reply, session->replies.items, session->replies.count) {
        if (reply->index > session->sent_index) break;
        session->waiting_count--;
        session->waiting_bytes -= reply->frame.bytes.size;
        tm_link_send(peer->link, &reply->frame);
        tm_frame_free(&reply->frame);
        sent++;
    }
    if (sent > 0) TM_VEC_REMOVE(&session->replies, 0, sent);
}

void controller_peer_end_session(controller_peer *peer) {
    controller_session *session = &peer->session;
    TM_EACH (reply, session->replies.items, session->replies.count) tm_frame_free(&reply->frame);
    TM_VEC_FREE(&session->replies);
    TM_EACH (frame, session->proposals.items, session->proposals.count) tm_buf_free(frame);
    TM_VEC_FREE(&session->proposals);
    tm_buf_free(&session->registration);
    controller_call *call, *following;
    DL_FOREACH_SAFE (session->calls, call, following) controller_call_free(call);
    *session = (controller_session){0};
}

void controller_peer_free(controller_peer *peer) {
    controller_peer_end_session(peer);
    if (peer->link != NULL) tm_link_close(peer->link);
    DL_DELETE(peer->service->peers, peer);
    peer->service->peer_count--;
    free(peer);
}

controller_peer *controller_peer_of(const controller_service *service, const meta_broker *broker) {
    for (controller_peer *peer = service->peers; peer != NULL; peer = peer->next) {
        if (peer->node == broker->id && tm_uuid_equal(peer->process, broker->process)) return peer;
    }
    return NULL;
}

void controller_peers_close_idle(controller_service *service) {
    int64_t idle_ms = tm_max(IDLE_MS_MIN, 2 * (int64_t)service->config->broker_session_timeout_ms);
    int64_t now_ms = tm_loop_now_ms(service->loop);
    controller_peer *peer, *following;
    DL_FOREACH_SAFE (service->peers, peer, following) {
        if (now_ms - peer->heard_ms > idle_ms) controller_peer_free(peer);
    }
}

static void on_close(void *context, tm_link_end why TM_UNUSED) {
    controller_peer *peer = context;
    controller_service *service = peer->service;
    controller *c = service->controller;
    int32_t node = peer->node;
    const meta_broker *broker = c != NULL ? meta_image_broker(c->image, node) : NULL;
    if (broker != NULL && controller_peer_of(service, broker) == peer) {
        controller_link_closed(c, node);
        controller_service_wake(service);
    }
    peer->link = NULL;
    controller_peer_free(peer);
    controller_service_probe(service, node);
}

static void receive(controller_peer *peer, tm_bytes frame) {
    tm_error err;
    peer->heard_ms = tm_loop_now_ms(peer->service->loop);
    if (controller_intake_receive(peer, frame, &err) == TM_OK) return;
    TM_LOG_WARN("closed a node's link", TM_I64("node", peer->node),
                TM_STR("peer", peer->link->peer), TM_STR("why", err.message));
    controller_peer_free(peer);
}

static void on_frame(void *context, uint8_t *frame, size_t size) {
    receive(context, (tm_bytes){frame, size});
}

static void on_drain(void *context) {
    controller_peer_flush(context);
}

void controller_service_accept(controller_service *service, tm_link *link, tm_bytes first_frame) {
    static const tm_link_handler handler = {
        .on_frame = on_frame, .on_drain = on_drain, .on_close = on_close};
    if (service->peer_count >= PEERS_MAX) {
        TM_LOG_WARN("closed a node's link", TM_STR("peer", link->peer),
                    TM_STR("why", "too many nodes are connected"), TM_I64("limit", PEERS_MAX));
        tm_link_close(link);
        return;
    }
    controller_peer *peer = TM_NEW(controller_peer);
    *peer = (controller_peer){.service = service, .link = link, .node = META_NO_BROKER};
    DL_APPEND(service->peers, peer);
    service->peer_count++;
    link->handler = &handler;
    link->context = peer;
    link->frame_bytes_max = FRAME_BYTES_MAX;
    receive(peer, first_frame);
}
