#include "server/txn/errand.h"

#include "base/logger.h"
#include "server/txn/chore.h"
#include "server/txn/service.h"
#include "wire/peer.h"

enum {
    BACKOFF_MS_MIN = 2,
    BACKOFF_MS_MAX = 250,
    SILENCE_MS_MAX = TXN_CHORE_MS_MAX + 2000,
    RESULT_BYTES_MAX = 1024,
    BACKLOG_BYTES_MAX = 4 << 20,
};

/* The link to one broker, made on first use. */
typedef struct {
    txn_courier *courier;
    int32_t broker;
    tm_link *link;
    UT_hash_handle hh;
} route;

struct txn_courier {
    txn_service *service;
    node_lane *lane;
    txn_errand *errands; /* By the id of their present try. */
    int64_t next_id;
    route *routes;
    node_hold hold;
};

static int64_t now_of(const txn_courier *courier) {
    return tm_loop_now_ms(courier->lane->loop);
}

/* Under a new id, so that the result of an earlier try finds nobody. */
static void enrol(txn_errand *errand) {
    txn_courier *courier = errand->courier;
    errand->message.id = courier->next_id++;
    errand->broker = META_NO_BROKER;
    HASH_ADD(hh, courier->errands, message.id, sizeof errand->message.id, errand);
}

static void withdraw(txn_errand *errand) {
    if (errand->chore != NULL) txn_chore_cancel(errand->chore);
    errand->chore = NULL;
    HASH_DEL(errand->courier->errands, errand);
}

static void wake_at(txn_errand *errand, int64_t due_ms) {
    tm_loop_schedule(errand->courier->lane->loop, &errand->timer,
                     tm_min(due_ms, errand->deadline_ms));
}

void txn_errand_cancel(txn_errand *errand) {
    if (errand->courier == NULL) return;
    withdraw(errand);
    tm_loop_schedule(errand->courier->lane->loop, &errand->timer, TM_NEVER);
    errand->courier = NULL;
}

static void finish(txn_errand *errand, wire_error error, int64_t serial) {
    txn_errand_cancel(errand);
    errand->done(errand->context, error, serial);
}

static void try_later(txn_errand *errand) {
    withdraw(errand);
    enrol(errand);
    wake_at(errand, now_of(errand->courier) + errand->backoff_ms);
    errand->backoff_ms = tm_min(errand->backoff_ms * 2, BACKOFF_MS_MAX);
}

static bool is_lasting(const txn_errand *errand, wire_error error) {
    if (txn_errand_is_marker(&errand->message)) {
        /* A producer that has a later epoch there has no transaction open in this one. A
         * coordinator that is fenced goes on until it learns that it has been replaced. */
        return error == WIRE_NONE || error == WIRE_INVALID_PRODUCER_EPOCH;
    }
    return error != WIRE_NOT_COORDINATOR && error != WIRE_COORDINATOR_NOT_AVAILABLE &&
           error != WIRE_COORDINATOR_LOAD_IN_PROGRESS;
}

static void on_result(void *context, wire_error error, int64_t serial) {
    txn_errand *errand = context;
    errand->chore = NULL;
    if (is_lasting(errand, error)) {
        finish(errand, error, serial);
    } else {
        try_later(errand);
    }
}

/* ---- Links ---- */

static void drop_route(route *r) {
    txn_courier *courier = r->courier;
    txn_errand *errand = NULL, *next = NULL;
    HASH_ITER (hh, courier->errands, errand, next) {
        if (errand->broker == r->broker) try_later(errand);
    }
    HASH_DEL(courier->routes, r);
    free(r);
}

static void close_route(route *r) {
    tm_link_close(r->link);
    drop_route(r);
}

static void on_frame(void *context, uint8_t *frame, size_t size) {
    route *r = context;
    tm_arena arena = {0};
    tm_error err;
    wire_txn_errand_result result;
    tm_rc rc = wire_peer_decode(&wire_txn_errand_result_type, (tm_bytes){frame, size}, &arena,
                                &result, &err);
    tm_arena_free(&arena);
    if (rc != TM_OK) {
        TM_LOG_WARN("bad reply about a transaction", TM_I64("broker", r->broker),
                    TM_STR("cause", err.message));
        close_route(r);
        return;
    }
    txn_errand *errand = NULL;
    HASH_FIND(hh, r->courier->errands, &result.id, sizeof result.id, errand);
    if (errand != NULL && errand->broker == r->broker) {
        on_result(errand, (wire_error)result.error_code, result.serial);
    }
}

static void on_close(void *context, tm_link_end why TM_UNUSED) {
    drop_route(context);
}

static route *find_route(const txn_courier *courier, int32_t broker) {
    route *r = NULL;
    HASH_FIND(hh, courier->routes, &broker, sizeof broker, r);
    return r;
}

static bool send_to(txn_courier *courier, const meta_broker *broker,
                    const wire_txn_errand *message) {
    static const tm_link_handler handler = {.on_frame = on_frame, .on_close = on_close};
    route *r = find_route(courier, broker->id);
    if (r == NULL) {
        const meta_listener *address = &broker->listeners[broker->replication_listener];
        r = TM_NEW(route);
        *r = (route){courier, broker->id};
        r->link = tm_loop_dial(courier->lane->loop, TM_TO_BROKER, address->host, address->port,
                               &handler, r, RESULT_BYTES_MAX);
        HASH_ADD(hh, courier->routes, broker, sizeof r->broker, r);
    }
    if (r->link->backlog > BACKLOG_BYTES_MAX) return false;
    wire_peer_send(r->link, &wire_txn_errand_type, message);
    return true;
}

/* ---- Trying ---- */

/* The partition whose leader must have the errand, or NULL. */
static const meta_partition *destination(const txn_errand *errand, const meta_topic **topic) {
    const meta_image *image = errand->courier->lane->image;
    const wire_txn_errand *message = &errand->message;
    bool is_marker = txn_errand_is_marker(message);
    *topic = is_marker ? meta_image_topic(image, message->topic)
                       : coord_topic(&coord_transactions, image);
    if (*topic == NULL) return NULL;
    return meta_topic_partition(*topic, is_marker ? message->partition
                                                  : coord_partition_of(&coord_transactions, image,
                                                                       message->transactional_id));
}

static void dispatch(txn_errand *errand, const meta_topic *topic, const meta_partition *state) {
    txn_courier *courier = errand->courier;
    node_lane *lane = courier->lane;
    wire_txn_errand *message = &errand->message;
    const meta_broker *leader = meta_image_broker(lane->image, state->leader);
    message->cluster_id = lane->image->cluster_id;
    message->topic_id = topic->id;
    message->leader_epoch = state->leader_epoch;
    if (state->leader == lane->config->node_id) {
        errand->chore = txn_chore_start(courier->service, lane, message, on_result, errand);
    } else if (leader == NULL || !send_to(courier, leader, message)) {
        try_later(errand);
        return;
    }
    errand->broker = state->leader;
    wake_at(errand, now_of(courier) + SILENCE_MS_MAX);
}

static void on_due(void *context) {
    txn_errand *errand = context;
    const meta_topic *topic = NULL;
    const meta_partition *state = destination(errand, &topic);
    route *silent = find_route(errand->courier, errand->broker);
    if (now_of(errand->courier) >= errand->deadline_ms) {
        finish(errand, WIRE_COORDINATOR_NOT_AVAILABLE, 0);
        if (silent != NULL) close_route(silent);
    } else if (silent != NULL) {
        close_route(silent);
    } else if (state == NULL && txn_errand_is_marker(&errand->message)) {
        finish(errand, WIRE_NONE, 0);
    } else if (state == NULL || errand->broker != META_NO_BROKER) {
        try_later(errand);
    } else {
        dispatch(errand, topic, state);
    }
}

void txn_errand_start(txn_errand *errand, txn_courier *courier) {
    TM_ASSERT(errand->courier == NULL);
    errand->courier = courier;
    errand->backoff_ms = BACKOFF_MS_MIN;
    errand->timer = (tm_timer){.run = on_due, .context = errand};
    enrol(errand);
    node_lane_hold(courier->lane, &courier->hold);
    const meta_topic *topic = NULL;
    const meta_partition *state = destination(errand, &topic);
    if (state != NULL) {
        dispatch(errand, topic, state);
    } else {
        wake_at(errand, now_of(courier));
    }
}

/* A new leader is tried at once, whatever became of the old one. */
static void follow_metadata(void *context) {
    txn_courier *courier = context;
    int64_t id_end = courier->next_id;
    if (courier->errands != NULL) node_lane_hold(courier->lane, &courier->hold);
    for (txn_errand *errand = courier->errands, *next = NULL;
         errand != NULL && errand->message.id < id_end; errand = next) {
        next = errand->hh.next;
        const meta_topic *topic = NULL;
        const meta_partition *state = destination(errand, &topic);
        if (state != NULL && state->leader_epoch == errand->message.leader_epoch) continue;
        errand->backoff_ms = BACKOFF_MS_MIN;
        try_later(errand);
    }
}

txn_courier *txn_courier_new(txn_service *service, node_lane *lane) {
    txn_courier *courier = TM_NEW(txn_courier);
    *courier = (txn_courier){service, lane};
    courier->hold.task = (tm_task){.run = follow_metadata, .context = courier};
    return courier;
}

void txn_courier_free(txn_courier *courier) {
    TM_ASSERT(courier->errands == NULL);
    TM_UNTIL_EMPTY(courier->routes, close_route(courier->routes));
    node_lane_release(courier->lane, &courier->hold);
    free(courier);
}
