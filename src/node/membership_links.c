#include "base/logger.h"
#include "node/membership_state.h"
#include "wire/protocol.h"

enum {
    FRAME_BYTES_MAX = 128 << 20,
    /* Redialling slows from the first to the second, which is well within a session timeout. */
    REDIAL_MS_MIN = 15,
    REDIAL_MS_MAX = 200,
    STANDBY_PING_MS = 500,
    DEAD_LINK_MS = 2000, /* A link that is silent for this long is dialled anew. */
    COMPLAINT_MS = 5000,
};

void membership_send(membership *m, const wire_type *type, const void *message) {
    if (m->controller == NULL) return;
    wire_peer_send(m->controller->link, type, message);
    if (type == &wire_controller_heartbeat_type) m->controller->asked_ms = m->running_ms;
}

bool membership_controller_is_heard(const membership *m) {
    return m->controller != NULL &&
           m->running_ms - m->controller->heard_ms < m->config->broker_session_timeout_ms;
}

static void end_session(membership *m) {
    m->controller = NULL;
    m->alone_since_ms = m->complained_ms = tm_loop_now_ms(m->loop);
    TM_EACH (voter, m->voters, TM_COUNT(m->voters))
        voter->dial_ms = tm_min(voter->dial_ms, m->alone_since_ms + REDIAL_MS_MIN);
    membership_session_end(m);
}

static void on_close(void *context, tm_link_end why TM_UNUSED) {
    membership_voter *voter = context;
    membership *m = voter->m;
    int64_t now_ms = tm_loop_now_ms(m->loop);
    voter->link = NULL;
    int64_t pause_ms = tm_max(REDIAL_MS_MIN, (now_ms - m->alone_since_ms) / 20);
    voter->dial_ms = now_ms + tm_min(pause_ms, REDIAL_MS_MAX);
    if (m->controller == voter) end_session(m);
    tm_loop_schedule(m->loop, &m->tick, tm_min(m->tick.due_ms, voter->dial_ms));
}

static void drop(membership_voter *voter) {
    tm_link_close(voter->link);
    on_close(voter, TM_LINK_LOST);
}

static void refuse_cluster(membership_voter *voter, tm_uuid theirs) {
    tm_error err;
    tm_fail(&err, TM_INVALID,
            "this node belongs to cluster %s, but the controller at %s leads cluster %s",
            tm_uuid_format(voter->m->cluster_id).text, voter->link->peer,
            tm_uuid_format(theirs).text);
    tm_hint(&err, "Check controller.quorum.voters and log.dirs. If the voters have lost their "
                  "metadata, restore their directories: this node's records are intact.");
    membership_fail(voter->m, &err);
}

static void take_status(membership_voter *voter, const wire_controller_status *status) {
    membership *m = voter->m;
    if (voter->id == MEMBERSHIP_SEED && !membership_voters_identify(voter, status->node_id)) return;
    bool in_session = m->controller == voter;
    if (!status->leads) {
        if (in_session) end_session(m);
        return;
    }
    if (!tm_uuid_is_zero(m->cluster_id) && !tm_uuid_equal(m->cluster_id, status->cluster_id)) {
        refuse_cluster(voter, status->cluster_id);
        return;
    }
    if (status->controller_epoch < m->controller_epoch + (m->controller != NULL)) return;
    if (m->controller != NULL) end_session(m);
    m->cluster_id = status->cluster_id;
    m->controller = voter;
    m->controller_epoch = status->controller_epoch;
    TM_LOG_INFO("following the controller", TM_I64("controller", voter->id),
                TM_I64("epoch", m->controller_epoch));
    membership_session_begin(m);
}

static void on_frame(void *context, uint8_t *bytes, size_t size) {
    membership_voter *voter = context;
    membership *m = voter->m;
    tm_bytes frame = {bytes, size};
    voter->heard_ms = m->running_ms;
    if (m->controller == voter && m->told_controller != voter->id)
        tm_loop_post(m->loop, &m->publish);
    tm_arena arena = {0};
    tm_error err;
    tm_rc rc = TM_OK;
    if (wire_peer_key(frame) == WIRE_KEY_CONTROLLER_STATUS) {
        wire_controller_status status;
        rc = wire_peer_decode(&wire_controller_status_type, frame, &arena, &status, &err);
        if (rc == TM_OK) take_status(voter, &status);
    } else if (wire_peer_key(frame) == WIRE_KEY_CONTROLLER_VOTERS) {
        wire_controller_voters voters;
        rc = wire_peer_decode(&wire_controller_voters_type, frame, &arena, &voters, &err);
        if (rc == TM_OK) membership_voters_take(voter, &voters);
    } else if (m->controller == voter) {
        rc = membership_session_receive(m, frame, &arena, &err);
    }
    tm_arena_free(&arena);
    if (rc == TM_OK) return;
    TM_LOG_WARN("closed the link to a voter", TM_I64("voter", voter->id),
                TM_STR("why", err.message));
    drop(voter);
}

static void dial(membership_voter *voter) {
    static const tm_link_handler handler = {.on_frame = on_frame, .on_close = on_close};
    membership *m = voter->m;
    const quorum_address *address = membership_voter_next_address(voter);
    voter->link = tm_loop_dial(m->loop, TM_TO_CONTROLLER, address->host, address->port, &handler,
                               voter, FRAME_BYTES_MAX);
    voter->heard_ms = voter->asked_ms = m->running_ms;
    wire_protocol_range spoken = wire_protocol_spoken();
    wire_peer_send(voter->link, &wire_controller_hello_type,
                   &(wire_controller_hello){m->self.id, m->self.process, m->config->is_broker,
                                            spoken.min, spoken.max, m->cluster_id});
}

static void tend_link(membership_voter *voter, int64_t now_ms) {
    membership *m = voter->m;
    int64_t ping_ms = STANDBY_PING_MS;
    if (m->controller == voter) ping_ms = tm_min(ping_ms, m->config->broker_session_timeout_ms / 3);
    if (m->running_ms - voter->heard_ms >= DEAD_LINK_MS) {
        drop(voter);
    } else if (m->running_ms - voter->asked_ms >= ping_ms) {
        voter->asked_ms = m->running_ms;
        wire_peer_send(voter->link, &wire_controller_ping_type, &(wire_controller_ping){now_ms});
    }
}

int64_t membership_links_tend(membership *m) {
    int64_t now_ms = tm_loop_now_ms(m->loop), due_ms = TM_NEVER;
    int32_t known = 0, reached = 0;
    TM_EACH (voter, m->voters, TM_COUNT(m->voters)) {
        if (voter->id == META_NO_BROKER) continue;
        known++;
        if (voter->link != NULL) tend_link(voter, now_ms);
        reached += voter->link != NULL;
        if (voter->link == NULL && now_ms >= voter->dial_ms) dial(voter);
        if (voter->link == NULL) due_ms = tm_min(due_ms, voter->dial_ms);
    }
    if (m->controller == NULL && now_ms - m->complained_ms >= COMPLAINT_MS) {
        m->complained_ms = now_ms;
        TM_LOG_WARN("waiting for a controller, which needs a majority of the voters",
                    TM_I64("voters", known), TM_I64("connected", reached),
                    TM_I64("waited_ms", now_ms - m->alone_since_ms));
    }
    return due_ms;
}

void membership_links_start(membership *m, uint16_t own_controller_port) {
    m->alone_since_ms = m->complained_ms = tm_loop_now_ms(m->loop);
    m->own_controller_port = own_controller_port;
    membership_voters_start(m);
}

void membership_links_close(membership *m) {
    m->controller = NULL;
    TM_EACH (voter, m->voters, TM_COUNT(m->voters)) {
        if (voter->link != NULL) tm_link_close(voter->link);
        voter->link = NULL;
    }
}
