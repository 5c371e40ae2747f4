#include <inttypes.h>
#include <utlist.h>

#include "controller/elections.h"
#include "controller/liveness.h"
#include "controller/proposals.h"
#include "controller/registration.h"
#include "controller/service_state.h"
#include "meta/record.h"

enum {
    WAITING_COUNT_MAX = 2 * META_PARTITIONS_MAX, /* Of one session. */
    WAITING_BYTES_MAX = 128 << 20,
    UNREAD_BYTES_MAX = 640 << 20, /* The largest snapshot, and what may follow it. */
    /* An entry takes no more calls and registrations once it has this much of them. With the limits
     * of one call and of the cluster, that keeps it within QUORUM_ENTRY_BYTES_MAX. */
    ENTRY_INPUT_BYTES = 64 << 10,
};

typedef struct {
    controller_peer *peer;
    controller *c; /* NULL unless this node leads. */
    tm_bytes frame;
    const void *message;
    tm_error *err;
} input;

static tm_rc take_hello(const input *in) {
    const wire_controller_hello *hello = in->message;
    controller_peer *peer = in->peer, *other, *following;
    if (peer->node != META_NO_BROKER || hello->node_id < 0)
        return tm_fail(in->err, TM_INVALID, "its greeting is repeated, or names no node");
    /* A process has one link to a voter, so what still comes on an older one is out of date. */
    DL_FOREACH_SAFE (peer->service->peers, other, following) {
        if (other->node == hello->node_id && tm_uuid_equal(other->process, hello->process))
            controller_peer_free(other);
    }
    peer->node = hello->node_id;
    peer->process = hello->process;
    peer->is_broker = hello->is_broker;
    peer->protocol = (wire_protocol_range){hello->protocol_min, hello->protocol_max};
    peer->cluster_id = hello->cluster_id;
    controller_probe_cancel(&peer->service->probes, peer->node);
    controller_peer_send_status(peer);
    controller_peer_send_voters(peer);
    return TM_OK;
}

static tm_rc take_ping(const input *in) {
    controller_peer_send_status(in->peer);
    return TM_OK;
}

static tm_rc take_follow(const input *in) {
    const wire_controller_follow *follow = in->message;
    controller_peer *peer = in->peer;
    const controller_history *history = &peer->service->history;
    if (in->c == NULL || follow->controller_epoch != peer->service->epoch) return TM_OK;
    controller_peer_end_session(peer);
    if (controller_protocol_admit(peer, in->err) != TM_OK) {
        controller_peer_refuse(peer, in->err);
        return TM_OK;
    }
    if (follow->index < 0 || follow->index > in->c->image->index) {
        return tm_fail(in->err, TM_INVALID,
                       "it has metadata up to index %" PRId64
                       ", and this controller only up to %" PRId64,
                       follow->index, history->image->index);
    }
    if (controller_history_contradicts(history, follow->index, follow->hash)) {
        tm_error err;
        tm_fail(&err, TM_CORRUPT,
                "the metadata of node %d differs from the controller's at index %" PRId64,
                peer->node, follow->index);
        tm_hint(&err, "Check that all nodes have the same controller.quorum.voters.");
        controller_peer_refuse(peer, &err);
        return TM_OK;
    }
    peer->session = (controller_session){.is_open = true, .sent_index = follow->index};
    controller_peer_send_voters(peer);
    controller_peer_flush(peer);
    controller_service_wake(peer->service);
    return TM_OK;
}

static tm_rc take_registration(const input *in) {
    controller_session *session = &in->peer->session;
    session->registration.size = 0;
    tm_buf_append(&session->registration, in->frame.data, in->frame.size);
    session->registration_since_ms = in->c->running_ms;
    controller_service_wake(in->peer->service);
    return TM_OK;
}

static tm_rc take_heartbeat(const input *in) {
    const wire_controller_heartbeat *beat = in->message;
    controller_peer *peer = in->peer;
    const meta_broker *broker = meta_image_broker(in->c->image, peer->node);
    controller_report report = {beat->applied_index, beat->stopping, beat->stopped,
                                beat->storage_full};
    if (broker != NULL && tm_uuid_equal(broker->process, peer->process) &&
        broker->attempt == beat->attempt && controller_heartbeat(in->c, peer->node, report)) {
        controller_service_wake(peer->service);
    }
    controller_peer_send_status(peer);
    return TM_OK;
}

static tm_rc take_proposals(const input *in) {
    controller_session *session = &in->peer->session;
    tm_buf copy = {0};
    tm_buf_append(&copy, in->frame.data, in->frame.size);
    TM_VEC_PUSH(&session->proposals, copy);
    session->waiting_count++;
    session->waiting_bytes += copy.size;
    controller_service_wake(in->peer->service);
    return TM_OK;
}

static tm_rc take_answers(const input *in) {
    const wire_controller_answers *message = in->message;
    TM_EACH (a, message->answers, message->answers_count) {
        controller_answer answer = {
            message->broker_epoch, {a->end_epoch, a->end_offset}, a->damaged};
        controller_take_answer(in->c, (controller_partition_id){a->topic, a->partition},
                               a->leader_epoch, in->peer->node, answer);
    }
    controller_service_wake(in->peer->service);
    return TM_OK;
}

static tm_rc take_confirm(const input *in) {
    in->peer->session.wants_confirmation = true;
    in->peer->session.confirm_as_of_ms = ((const wire_controller_confirm *)in->message)->as_of_ms;
    controller_service_wake(in->peer->service);
    return TM_OK;
}

static tm_rc take_call(const input *in) {
    const wire_controller_call *message = in->message;
    controller_session *session = &in->peer->session;
    controller_call *call = controller_call_open(message, in->c->now_ms);
    if (call == NULL) {
        controller_peer_send(in->peer, &wire_controller_result_type,
                             &(wire_controller_result){.id = message->id});
        return TM_OK;
    }
    call->service = in->peer->service;
    DL_APPEND(session->calls, call);
    session->waiting_count++;
    session->waiting_bytes += call->size;
    controller_service_wake(in->peer->service);
    return TM_OK;
}

typedef struct {
    const wire_type *type;
    tm_rc (*take)(const input *in);
    bool needs_session; /* Without one it was meant for an earlier spell of leadership. */
} message_row;

static const message_row rows[] = {
    {&wire_controller_hello_type, take_hello, false},
    {&wire_controller_ping_type, take_ping, false},
    {&wire_controller_follow_type, take_follow, false},
    {&wire_controller_register_type, take_registration, true},
    {&wire_controller_heartbeat_type, take_heartbeat, true},
    {&wire_controller_proposals_type, take_proposals, true},
    {&wire_controller_answers_type, take_answers, true},
    {&wire_controller_confirm_type, take_confirm, true},
    {&wire_controller_call_type, take_call, true},
};

tm_rc controller_intake_receive(controller_peer *peer, tm_bytes frame, tm_error *err) {
    int16_t key = wire_peer_key(frame);
    const message_row *row = NULL;
    TM_EACH (candidate, rows, TM_COUNT(rows)) {
        if (candidate->type->key == key) row = candidate;
    }
    if (row == NULL || (peer->node == META_NO_BROKER && key != WIRE_KEY_CONTROLLER_HELLO))
        return tm_fail(err, TM_INVALID, "it sent an unexpected message, with key %d", key);
    if (row->needs_session && !peer->session.is_open) return TM_OK;
    if (peer->session.waiting_count >= WAITING_COUNT_MAX ||
        peer->session.waiting_bytes >= WAITING_BYTES_MAX ||
        peer->link->backlog > UNREAD_BYTES_MAX) {
        return tm_fail(err, TM_LIMIT, "too many of its requests wait for a commit or to be read");
    }
    controller *c = peer->service->controller;
    if (c != NULL) controller_advance(c, tm_loop_now_ms(peer->service->loop));
    tm_arena arena = {0};
    void *message = wire_new(&arena, row->type, 1);
    tm_rc rc = wire_peer_decode(row->type, frame, &arena, message, err);
    if (rc == TM_OK) rc = row->take(&(input){peer, c, frame, message, err});
    tm_arena_free(&arena);
    return rc;
}

/* For a frame that decoded when it arrived. */
static void decode_again(const wire_type *type, const tm_buf *frame, tm_arena *arena, void *out) {
    tm_error err;
    tm_rc rc = wire_peer_decode(type, tm_buf_bytes(frame), arena, out, &err);
    TM_ASSERT(rc == TM_OK);
}

static void decide_registration(controller_peer *peer, size_t *taken_bytes) {
    controller *c = peer->service->controller;
    controller_session *session = &peer->session;
    if (session->registration.size == 0 || *taken_bytes >= ENTRY_INPUT_BYTES) return;
    tm_arena arena = {0};
    wire_controller_register message;
    decode_again(&wire_controller_register_type, &session->registration, &arena, &message);
    const meta_broker *holder = meta_image_broker(c->image, peer->node);
    controller_applicant applicant = {
        .broker = {.id = peer->node},
        .clean_epoch = message.clean_epoch,
        .since_ms = session->registration_since_ms,
        .holder_connected = holder != NULL && controller_peer_of(peer->service, holder) != NULL,
    };
    tm_error err;
    controller_admission admission = CONTROLLER_REFUSED;
    if (meta_identity_read(&message.identity, &arena, &applicant.broker, &err) == TM_OK)
        admission = controller_register(c, &applicant, &err);
    tm_arena_free(&arena);
    if (admission == CONTROLLER_REFUSED) controller_peer_refuse(peer, &err);
    if (admission != CONTROLLER_REGISTERED) return;
    *taken_bytes += session->registration.size;
    tm_buf_free(&session->registration);
}

static void decide_proposal(controller_peer *peer, int64_t broker_epoch,
                            const wire_controller_proposal *from) {
    meta_proposal proposal = {
        .leader_epoch = from->leader_epoch,
        .partition_epoch = from->partition_epoch,
        .isr = from->isr,
        .elr = from->elr,
        .quorum = from->quorum,
        .successor = from->successor,
        .successor_epoch = from->successor_epoch,
    };
    for (int slot = 0; slot < from->stamps_count && slot < META_REPLICAS_MAX; slot++)
        proposal.stamps[slot] = from->stamps[slot];
    controller_take_proposal(peer->service->controller,
                             (controller_partition_id){from->topic, from->partition}, peer->node,
                             broker_epoch, &proposal);
}

static void decide_proposals(controller_peer *peer) {
    controller_session *session = &peer->session;
    TM_EACH (frame, session->proposals.items, session->proposals.count) {
        tm_arena arena = {0};
        wire_controller_proposals message;
        decode_again(&wire_controller_proposals_type, frame, &arena, &message);
        TM_EACH (proposal, message.proposals, message.proposals_count)
            decide_proposal(peer, message.broker_epoch, proposal);
        tm_arena_free(&arena);
        session->waiting_count--;
        session->waiting_bytes -= frame->size;
        tm_buf_free(frame);
    }
    TM_VEC_FREE(&session->proposals);
}

static void decide_calls(controller_peer *peer, size_t *taken_bytes) {
    controller *c = peer->service->controller;
    controller_session *session = &peer->session;
    controller_call *call, *following;
    DL_FOREACH_SAFE (session->calls, call, following) {
        if (*taken_bytes >= ENTRY_INPUT_BYTES) return;
        tm_frame response = {0};
        if (!controller_call_run(c, call, &response)) continue;
        wire_controller_result result = {call->id, c->image->index, tm_buf_bytes(&response.bytes)};
        controller_peer_reply(peer, &wire_controller_result_type, &result);
        tm_frame_free(&response);
        *taken_bytes += call->size + call->rewritten_bytes;
        session->waiting_count--;
        session->waiting_bytes -= call->size;
        DL_DELETE(session->calls, call);
        controller_call_free(call);
    }
}

static void decide_confirmation(controller_peer *peer) {
    if (!peer->session.wants_confirmation) return;
    peer->session.wants_confirmation = false;
    controller_peer_reply(peer, &wire_controller_current_type,
                          &(wire_controller_current){peer->session.confirm_as_of_ms});
}

void controller_intake_decide(controller_service *service) {
    controller *c = service->controller;
    size_t taken_bytes = 0;
    controller_voters_refresh(service);
    controller_peer *peer;
    DL_FOREACH (service->peers, peer) {
        if (peer->session.is_open && !peer->is_broker) controller_register_dedicated(c, peer->node);
        decide_registration(peer, &taken_bytes);
    }
    controller_decide_protocol(service);
    /* Before the fencing, so that a hand-over that came just ahead of a stop still counts. */
    DL_FOREACH (service->peers, peer) decide_proposals(peer);
    controller_decide_liveness(c);
    controller_decide_elections(c);
    DL_FOREACH (service->peers, peer) {
        decide_calls(peer, &taken_bytes);
        decide_confirmation(peer);
    }
}
