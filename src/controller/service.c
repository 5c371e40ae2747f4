#include <utlist.h>

#include "base/logger.h"
#include "controller/liveness.h"
#include "controller/rebalance.h"
#include "controller/service_state.h"
#include "meta/record.h"

enum { LEADER_TICK_MS = 50, STANDBY_TICK_MS = 5000, STEP_ASIDE_MS = 500 };
enum { JOURNAL_LINES = 100, JOURNAL_MS = 10 };

static int64_t now_ms(const controller_service *service) {
    return tm_loop_now_ms(service->loop);
}

void controller_service_wake(controller_service *service) {
    tm_loop_post(service->loop, &service->decide);
}

/* Every voter probes voters, to hasten the quorum's election; the controller probes brokers too. */
void controller_service_probe(controller_service *service, int32_t node) {
    if (node == service->config->node_id) return;
    const quorum_seat *voter = quorum_roster_find(&service->roster, node);
    const controller *c = service->controller;
    const meta_broker *broker = c != NULL ? meta_image_broker(c->image, node) : NULL;
    if (voter != NULL && voter->address.port != 0) {
        controller_probe_start(&service->probes, node, voter->address.host, voter->address.port);
    } else if (broker != NULL) {
        const meta_listener *listener = &broker->listeners[broker->replication_listener];
        controller_probe_start(&service->probes, node, listener->host, listener->port);
    }
}

static void on_refused(void *context, int32_t node) {
    controller_service *service = context;
    if (quorum_roster_find(&service->roster, node) != NULL) quorum_suspect(service->quorum, node);
    controller *c = service->controller;
    const meta_broker *broker = c != NULL ? meta_image_broker(c->image, node) : NULL;
    if (broker == NULL || controller_peer_of(service, broker) != NULL) return;
    controller_connection_refused(c, node);
    controller_service_wake(service);
}

typedef struct {
    int32_t leader;
    wire_controller_hand_over request;
} hand_over;
typedef TM_VEC(hand_over) hand_overs;

static void collect_hand_over(controller *c TM_UNUSED, controller_partition_id id,
                              const meta_partition *partition, const void *argument) {
    hand_overs *due = (hand_overs *)argument;
    wire_controller_hand_over request = {id.topic, id.index, partition->leader_epoch,
                                         partition->replicas[0].broker};
    TM_VEC_PUSH(due, (hand_over){partition->leader, request});
}

static void ask_for_hand_overs(controller_service *service) {
    hand_overs due = {0};
    controller_due_hand_overs(service->controller, collect_hand_over, &due);
    if (due.count == 0) return;
    wire_controller_hand_over *requests = tm_alloc(due.count, sizeof *requests);
    controller_peer *peer;
    DL_FOREACH (service->peers, peer) {
        /* They are repeated, so a peer that is slow to read can do without these. */
        if (!peer->session.is_open || peer->link->backlog > 1 << 20) continue;
        wire_controller_hand_overs message = {requests};
        TM_EACH (item, due.items, due.count) {
            if (item->leader == peer->node) requests[message.requests_count++] = item->request;
        }
        if (message.requests_count > 0)
            controller_peer_send(peer, &wire_controller_hand_overs_type, &message);
    }
    free(requests);
    TM_VEC_FREE(&due);
}

static void propose(controller_service *service) {
    TM_ASSERT(service->entry.size <= QUORUM_ENTRY_BYTES_MAX);
    service->proposed = true;
    quorum_propose(service->quorum, tm_buf_bytes(&service->entry));
}

/* Everything that came in since the last entry goes into the next one (R35). */
static void decide(void *context) {
    controller_service *service = context;
    controller *c = service->controller;
    if (c == NULL || service->entry.size > 0 || service->failure.code != TM_OK) return;
    controller_advance(c, now_ms(service));
    controller_intake_decide(service);
    controller_decide_rebalance(c);
    ask_for_hand_overs(service);
    if (c->elections_due_ms < service->tick.due_ms)
        tm_loop_schedule(service->loop, &service->tick, c->elections_due_ms);
    if (meta_entry_write(service->history.image, c->image, &service->entry) ||
        service->must_commit) {
        service->must_commit = false;
        propose(service);
    } else {
        service->entry.size = 0;
    }
}

static void tick(void *context) {
    controller_service *service = context;
    controller *c = service->controller;
    tm_loop_schedule(service->loop, &service->tick,
                     now_ms(service) + (c != NULL ? LEADER_TICK_MS : STANDBY_TICK_MS));
    controller_peers_close_idle(service);
    if (c == NULL) return;
    controller_advance(c, now_ms(service));
    if (service->entry.size > 0 && !service->proposed) propose(service);
    decide(service);
}

static void stop_leading(controller_service *service) {
    controller_free(service->controller);
    service->controller = NULL;
    tm_buf_free(&service->entry);
    service->proposed = service->must_commit = false;
    controller_peer *peer;
    DL_FOREACH (service->peers, peer) {
        controller_peer_end_session(peer);
        controller_peer_send_status(peer);
    }
    if (service->stepped_aside != NULL) tm_loop_schedule(service->loop, &service->step_aside, 0);
}

static void announce(void *context) {
    controller_service *service = context;
    if (service->failure.code != TM_OK && service->controller != NULL) stop_leading(service);
    controller_voters_refresh(service);
    if (service->changed != NULL) service->changed(service->changed_context);
}

static void on_change(void *context) {
    controller_service *service = context;
    tm_loop_post(service->loop, &service->announce);
}

static void apply(void *context, tm_bytes entry) {
    controller_service *service = context;
    tm_error err;
    if (controller_history_apply(&service->history, entry, &err) == TM_OK) return;
    /* Neither later entries nor a snapshot may build on an image that lacks this one. */
    service->failure = err;
    service->quorum->handler = NULL;
    on_change(service);
}

static void snapshot(void *context, tm_buf *out) {
    meta_snapshot_write(((controller_service *)context)->history.image, out);
}

static bool restore(void *context, tm_bytes bytes) {
    controller_service *service = context;
    tm_error err;
    if (controller_history_restore(&service->history, bytes, &err) == TM_OK) return true;
    TM_LOG_ERROR("could not read a metadata snapshot", TM_STR("cause", err.message));
    return false;
}

static uint64_t draw(void *loop) {
    return tm_loop_random(loop);
}

static void on_lead(void *context, const quorum_term *term) {
    controller_service *service = context;
    const meta_image *image = service->history.image;
    controller *c = service->controller =
        controller_new(service->config, image, quorum_cluster_id(service->quorum), now_ms(service));
    c->random = draw;
    c->random_context = service->loop;
    service->epoch = term->epoch;
    TM_LOG_INFO("became the controller", TM_I64("node", service->config->node_id),
                TM_I64("epoch", term->epoch), TM_I64("metadata_index", image->index));
    if (term->previous_leader != QUORUM_NO_NODE)
        controller_inherit_silence(c, term->previous_leader, c->now_ms - term->previous_heard_ms);
    TM_EACH (broker, image->brokers, image->broker_count) {
        if (!(*broker)->fenced && controller_peer_of(service, *broker) == NULL)
            controller_service_probe(service, (*broker)->id);
    }
    controller_peer *peer;
    DL_FOREACH (service->peers, peer) controller_peer_send_status(peer);
    tm_loop_schedule(service->loop, &service->tick, c->now_ms);
    on_change(service);
}

static void on_resign(void *context) {
    controller_service *service = context;
    TM_LOG_INFO("no longer the controller", TM_I64("epoch", service->epoch));
    stop_leading(service);
    on_change(service);
}

/* A little at a time, so that a large failover's lines delay neither it nor the heartbeats. */
static void write_journal(void *context) {
    controller_service *service = context;
    controller_journal_write(&service->journal, JOURNAL_LINES);
    if (service->journal.waiting > 0)
        tm_loop_schedule(service->loop, &service->write_journal, now_ms(service) + JOURNAL_MS);
}

static void on_outcome(void *context, quorum_outcome outcome) {
    controller_service *service = context;
    controller_peer *peer;
    switch (outcome) {
    case QUORUM_COMMITTED:
        TM_ASSERT(service->history.image->index == service->controller->image->index);
        service->proposed = false;
        tm_buf_free(&service->entry);
        DL_FOREACH (service->peers, peer) controller_peer_flush(peer);
        controller_committed(service->controller, service->history.image, &service->journal);
        if (service->write_journal.slot == 0) write_journal(service);
        controller_service_wake(service);
        break;
    case QUORUM_REFUSED: service->proposed = false; break; /* The next tick tries again. */
    case QUORUM_UNKNOWN: break;
    }
}

static void finish_stepping_aside(void *context) {
    controller_service *service = context;
    tm_callback *done = service->stepped_aside;
    service->stepped_aside = NULL;
    done(service->stepped_aside_context);
}

controller_service *controller_service_new(tm_loop *loop, quorum *q, const config_server *config) {
    static const quorum_handler handler = {
        .apply = apply,
        .snapshot = snapshot,
        .restore = restore,
        .on_lead = on_lead,
        .on_resign = on_resign,
        .on_outcome = on_outcome,
        .on_change = on_change,
    };
    controller_service *service = TM_NEW(controller_service);
    *service = (controller_service){
        .loop = loop,
        .quorum = q,
        .config = config,
        .probes = {.loop = loop, .on_refused = on_refused, .context = service},
        .decide = {.run = decide, .context = service},
        .tick = {.run = tick, .context = service},
        .write_journal = {.run = write_journal, .context = service},
        .announce = {.run = announce, .context = service},
        .step_aside = {.run = finish_stepping_aside, .context = service},
    };
    controller_voters_start(service);
    controller_history_init(&service->history);
    tm_loop_schedule(loop, &service->tick, now_ms(service) + STANDBY_TICK_MS);
    quorum_start(q, &handler, service);
    return service;
}

void controller_service_free(controller_service *service) {
    if (service == NULL) return;
    service->quorum->handler = NULL;
    controller_peer *peer, *following;
    DL_FOREACH_SAFE (service->peers, peer, following) controller_peer_free(peer);
    controller_probes_free(&service->probes);
    tm_loop_cancel(service->loop, &service->decide);
    tm_loop_cancel(service->loop, &service->announce);
    tm_loop_schedule(service->loop, &service->tick, TM_NEVER);
    tm_loop_schedule(service->loop, &service->step_aside, TM_NEVER);
    controller_free(service->controller);
    tm_loop_schedule(service->loop, &service->write_journal, TM_NEVER);
    controller_journal_finish(&service->journal);
    controller_history_free(&service->history);
    tm_buf_free(&service->entry);
    free(service);
}

void controller_service_step_aside(controller_service *service, tm_callback *done, void *context) {
    service->stepped_aside = done;
    service->stepped_aside_context = context;
    bool must_wait = service->controller != NULL && service->roster.count > 1;
    tm_loop_schedule(service->loop, &service->step_aside,
                     now_ms(service) + (must_wait ? STEP_ASIDE_MS : 0));
    quorum_step_aside(service->quorum);
}

void controller_service_watch(controller_service *service, tm_callback *changed, void *context) {
    service->changed = changed;
    service->changed_context = context;
}

const tm_error *controller_service_failure(const controller_service *service) {
    return service->failure.code != TM_OK ? &service->failure : NULL;
}

const quorum_roster *controller_service_roster(const controller_service *service) {
    return &service->roster;
}

const controller_counters *controller_service_counters(const controller_service *service) {
    return &service->journal.counters;
}
