#include "base/logger.h"
#include "controller/liveness.h"
#include "meta/record.h"
#include "node/membership_state.h"
#include "quorum/quorum.h"

enum { TICK_MS_MAX = 100, ITEMS_PER_MESSAGE_MAX = 4096 };

/* This process's present registration, or NULL. */
static const meta_broker *registration(const membership *m) {
    const meta_broker *broker = meta_image_broker(m->image, m->self.id);
    bool is_ours = broker != NULL && tm_uuid_equal(broker->process, m->self.process) &&
                   broker->attempt == m->self.attempt;
    return is_ours ? broker : NULL;
}

/* Tells the handler what has changed. */
static void publish(void *context) {
    membership *m = context;
    const membership_handler *handler = m->handler;
    if (m->failed) return;
    int32_t id = membership_controller_is_heard(m) ? m->controller->id : META_NO_BROKER;
    if (id != m->told_controller) {
        m->told_controller = id;
        if (handler->on_controller != NULL) handler->on_controller(m->context, id);
    }
    if (m->image_is_news) {
        m->image_is_news = false;
        handler->on_image(m->context, m->image, m->broker_epoch);
    }
    if (m->session_is_news && m->controller != NULL && m->broker_epoch != META_NO_EPOCH) {
        m->session_is_news = false;
        if (handler->on_session != NULL) handler->on_session(m->context);
    }
    const meta_broker *self = registration(m);
    if (m->stopped && !m->told_stopped && self != NULL && self->fenced) {
        m->told_stopped = true;
        if (handler->on_stopped != NULL) handler->on_stopped(m->context);
    }
}

void membership_fail(membership *m, const tm_error *err) {
    m->failed = true;
    membership_links_close(m);
    m->handler->on_fatal(m->context, err);
}

static void heartbeat_soon(membership *m) {
    m->heartbeat_due_ms = 0;
    tm_loop_schedule(m->loop, &m->tick, 0);
}

static void send_registration(membership *m) {
    if (m->self.attempt == 0 || m->broker_epoch != META_NO_EPOCH) return;
    tm_arena arena = {0};
    wire_controller_register message = {meta_identity_write(&m->self, &arena), m->clean_epoch};
    membership_send(m, &wire_controller_register_type, &message);
    tm_arena_free(&arena);
}

static void heartbeat(membership *m, int64_t now_ms) {
    m->heartbeat_due_ms = now_ms + m->config->broker_heartbeat_interval_ms;
    if (m->controller == NULL || m->self.attempt == 0) return;
    if (m->handler->is_healthy != NULL && !m->handler->is_healthy(m->context)) return;
    wire_controller_heartbeat beat = {m->self.attempt, m->image->index, m->stopping, m->stopped,
                                      m->storage_full};
    membership_send(m, &wire_controller_heartbeat_type, &beat);
}

static void tick(void *context) {
    membership *m = context;
    int64_t now_ms = tm_loop_now_ms(m->loop), gap_ms = now_ms - m->ticked_ms;
    int64_t timeout_ms = m->config->broker_session_timeout_ms;
    int64_t step_ms = tm_min(TICK_MS_MAX, timeout_ms / 4);
    m->ticked_ms = now_ms;
    m->running_ms += tm_min(gap_ms, step_ms);
    membership_calls_tend(m);
    int64_t due_ms = now_ms + step_ms;
    if (!m->failed) {
        if (now_ms >= m->heartbeat_due_ms) heartbeat(m, now_ms);
        if (gap_ms >= timeout_ms / 2 && m->config->is_broker) membership_confirm(m);
        due_ms = tm_min(due_ms, membership_links_tend(m));
        due_ms = tm_min(due_ms, m->heartbeat_due_ms);
    }
    tm_loop_schedule(m->loop, &m->tick, due_ms);
    publish(m);
}

void membership_session_begin(membership *m) {
    membership_send(
        m, &wire_controller_follow_type,
        &(wire_controller_follow){m->controller_epoch, m->image->index, m->image->hash});
    send_registration(m);
    heartbeat(m, tm_loop_now_ms(m->loop));
    if (m->confirm_ms != TM_NEVER) membership_confirm(m);
    membership_calls_repeat(m);
    m->session_is_news = true;
    publish(m);
}

void membership_session_end(membership *m) {
    tm_buf_free(&m->record);
    tm_loop_post(m->loop, &m->publish);
}

static void take_image(membership *m, const meta_image *image) {
    meta_image_unref(m->image);
    m->image = image;
    m->image_is_news = true;
    const meta_broker *self = registration(m);
    if (self == NULL && m->broker_epoch != META_NO_EPOCH) {
        /* If that other process still runs, the controller refuses this one. */
        TM_LOG_WARN("this node.id was unregistered, or another process has registered with it",
                    TM_I64("node", m->self.id));
        membership_register(m, META_NO_EPOCH);
    } else if (self != NULL && self->epoch != m->broker_epoch) {
        m->broker_epoch = self->epoch;
        m->session_is_news = true;
    }
    publish(m);
    if (self != NULL && self->fenced && !m->stopped) heartbeat_soon(m);
}

static tm_rc take_log(membership *m, const void *message, tm_error *err) {
    const wire_controller_log *log = message;
    if (m->record.size + log->piece.size > QUORUM_SNAPSHOT_BYTES_MAX)
        return tm_fail(err, TM_LIMIT, "it sent a metadata record above the size limit");
    tm_buf_append(&m->record, log->piece.data, log->piece.size);
    if (!log->is_last) return TM_OK;
    const meta_image *image = NULL;
    tm_rc rc = meta_record_apply(m->image, tm_buf_bytes(&m->record), &image, err);
    tm_buf_free(&m->record);
    if (rc != TM_OK) {
        membership_fail(m, err); /* Asking again would bring the same record. */
    } else if (image->index > m->image->index) {
        take_image(m, image);
    } else {
        meta_image_unref(image);
    }
    return TM_OK;
}

static tm_rc take_refusal(membership *m, const void *message, tm_error *err) {
    const wire_controller_refusal *refusal = message;
    tm_buf text = {0};
    tm_buf_append_escaped(&text, refusal->message);
    size_t split = text.size;
    tm_buf_append_escaped(&text, refusal->hint);
    tm_buf_append(&text, "", 1);
    tm_fail(err, TM_INVALID, "the controller refused this node: %.*s", (int)split,
            (const char *)text.data);
    tm_hint(err, "%s", (const char *)text.data + split);
    tm_buf_free(&text);
    membership_fail(m, err);
    return TM_OK;
}

static tm_rc take_hand_overs(membership *m, const void *message, tm_error *err TM_UNUSED) {
    const wire_controller_hand_overs *asked = message;
    if (m->handler->on_hand_over == NULL || m->broker_epoch == META_NO_EPOCH) return TM_OK;
    size_t count = (size_t)asked->requests_count;
    membership_hand_over *requests = tm_alloc(count, sizeof *requests);
    for (size_t at = 0; at < count; at++) {
        const wire_controller_hand_over *from = &asked->requests[at];
        requests[at] =
            (membership_hand_over){from->topic, from->partition, from->leader_epoch, from->target};
    }
    m->handler->on_hand_over(m->context, requests, count);
    free(requests);
    return TM_OK;
}

static tm_rc take_current(membership *m, const void *message, tm_error *err TM_UNUSED) {
    int64_t as_of_ms = ((const wire_controller_current *)message)->as_of_ms;
    if (as_of_ms >= m->confirm_ms) m->confirm_ms = TM_NEVER;
    if (m->handler->on_current != NULL) m->handler->on_current(m->context, as_of_ms);
    return TM_OK;
}

static tm_rc take_result(membership *m, const void *message, tm_error *err TM_UNUSED) {
    membership_calls_complete(m, message);
    return TM_OK;
}

tm_rc membership_session_receive(membership *m, tm_bytes frame, tm_arena *arena, tm_error *err) {
    static const struct {
        const wire_type *type;
        tm_rc (*take)(membership *m, const void *message, tm_error *err);
    } rows[] = {
        {&wire_controller_log_type, take_log},
        {&wire_controller_refusal_type, take_refusal},
        {&wire_controller_hand_overs_type, take_hand_overs},
        {&wire_controller_current_type, take_current},
        {&wire_controller_result_type, take_result},
    };
    int16_t key = wire_peer_key(frame);
    TM_EACH (row, rows, TM_COUNT(rows)) {
        if (row->type->key != key) continue;
        void *message = wire_new(arena, row->type, 1);
        TM_TRY(wire_peer_decode(row->type, frame, arena, message, err));
        return row->take(m, message, err);
    }
    return tm_fail(err, TM_INVALID, "it sent an unexpected message, with key %d", key);
}

/* Returns the port of this node's controller listener, if it has one. */
static uint16_t describe_self(membership *m, const uint16_t *bound_ports) {
    const config_server *config = m->config;
    int32_t timeout_ms = config->broker_session_timeout_ms;
    uint64_t high = tm_loop_random(m->loop);
    m->self = (meta_broker){
        .id = config->node_id,
        .process = tm_uuid_from_random(high, tm_loop_random(m->loop)),
        .rack = config->broker_rack,
        .listeners = m->listeners,
        .session_timeout_ms = timeout_ms != CONTROLLER_SESSION_TIMEOUT_MS ? timeout_ms : 0,
    };
    uint16_t controller_port = 0;
    TM_EACH (listener, config->listeners, config->listener_count) {
        uint16_t bound =
            bound_ports != NULL ? bound_ports[listener - config->listeners] : listener->port;
        if (listener == config->controller_listener) controller_port = bound;
        if (listener->is_controller) continue;
        if (listener == config->inter_broker_listener)
            m->self.replication_listener = m->self.listener_count;
        m->listeners[m->self.listener_count++] =
            (meta_listener){listener->name, listener->advertised_host,
                            listener->advertised_port != 0 ? listener->advertised_port : bound};
    }
    return controller_port;
}

membership *membership_new(tm_loop *loop, const membership_options *options) {
    membership *m = TM_NEW(membership);
    *m = (membership){
        .loop = loop,
        .config = options->config,
        .handler = options->handler,
        .context = options->context,
        .cluster_id = options->cluster_id,
        .tick = {.run = tick, .context = m},
        .ticked_ms = tm_loop_now_ms(loop),
        .image = meta_image_empty(),
        .broker_epoch = META_NO_EPOCH,
        .confirm_ms = TM_NEVER,
        .publish = {.run = publish, .context = m},
        .told_controller = META_NO_BROKER,
    };
    membership_links_start(m, describe_self(m, options->bound_ports));
    membership_calls_start(m);
    tm_loop_schedule(loop, &m->tick, m->ticked_ms);
    return m;
}

void membership_free(membership *m) {
    if (m == NULL) return;
    membership_links_close(m);
    membership_calls_free(m);
    tm_loop_schedule(m->loop, &m->tick, TM_NEVER);
    tm_loop_cancel(m->loop, &m->publish);
    meta_image_unref(m->image);
    tm_buf_free(&m->record);
    free(m);
}

void membership_register(membership *m, int64_t clean_epoch) {
    if (!m->config->is_broker) return;
    m->self.attempt++;
    m->clean_epoch = clean_epoch;
    if (m->broker_epoch != META_NO_EPOCH) {
        m->broker_epoch = META_NO_EPOCH;
        m->image_is_news = true;
        tm_loop_post(m->loop, &m->publish);
    }
    send_registration(m);
}

static bool may_speak(const membership *m, int64_t broker_epoch) {
    return m->controller != NULL && broker_epoch != META_NO_EPOCH &&
           broker_epoch == m->broker_epoch;
}

static wire_controller_proposal encode_proposal(const membership_proposal *from) {
    const meta_proposal *p = &from->proposal;
    int32_t stamp_count = META_REPLICAS_MAX;
    while (stamp_count > 0 && p->stamps[stamp_count - 1] == 0) stamp_count--;
    return (wire_controller_proposal){
        .topic = from->topic,
        .partition = from->partition,
        .leader_epoch = p->leader_epoch,
        .partition_epoch = p->partition_epoch,
        .isr = p->isr,
        .elr = p->elr,
        .quorum = p->quorum,
        .stamps = (int64_t *)p->stamps,
        .stamps_count = stamp_count,
        .successor = p->successor,
        .successor_epoch = p->successor_epoch,
    };
}

void membership_propose(membership *m, int64_t broker_epoch, const membership_proposal *proposals,
                        size_t count) {
    if (!may_speak(m, broker_epoch)) return;
    wire_controller_proposals message = {
        broker_epoch,
        tm_alloc(tm_min_size(count, ITEMS_PER_MESSAGE_MAX), sizeof *message.proposals)};
    for (size_t at = 0; at < count; at++) {
        message.proposals[message.proposals_count++] = encode_proposal(&proposals[at]);
        if (message.proposals_count < ITEMS_PER_MESSAGE_MAX && at + 1 < count) continue;
        membership_send(m, &wire_controller_proposals_type, &message);
        message.proposals_count = 0;
    }
    free(message.proposals);
}

void membership_answer_polls(membership *m, int64_t broker_epoch, const membership_answer *answers,
                             size_t count) {
    if (!may_speak(m, broker_epoch)) return;
    wire_controller_answers message = {
        broker_epoch, tm_alloc(tm_min_size(count, ITEMS_PER_MESSAGE_MAX), sizeof *message.answers)};
    for (size_t at = 0; at < count; at++) {
        const membership_answer *a = &answers[at];
        message.answers[message.answers_count++] =
            (wire_controller_answer){a->topic,         a->partition,      a->leader_epoch,
                                     a->log_end.epoch, a->log_end.offset, a->damaged};
        if (message.answers_count < ITEMS_PER_MESSAGE_MAX && at + 1 < count) continue;
        membership_send(m, &wire_controller_answers_type, &message);
        message.answers_count = 0;
    }
    free(message.answers);
}

void membership_set_storage_full(membership *m, bool full) {
    m->storage_full = full;
    heartbeat_soon(m);
}

void membership_set_stopping(membership *m) {
    m->stopping = true;
    heartbeat_soon(m);
}

void membership_set_stopped(membership *m) {
    m->stopping = m->stopped = true;
    heartbeat_soon(m);
}

void membership_confirm(membership *m) {
    m->confirm_ms = tm_loop_now_ms(m->loop);
    membership_send(m, &wire_controller_confirm_type, &(wire_controller_confirm){m->confirm_ms});
}

const meta_image *membership_image(const membership *m) {
    return m->image;
}

int32_t membership_controller(const membership *m) {
    return m->told_controller;
}
