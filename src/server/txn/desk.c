#include "server/txn/desk.h"

#include <utlist.h>

#include "base/logger.h"
#include "server/txn/chore.h"
#include "txn/shard.h"
#include "wire/peer.h"

enum {
    DESKS_MAX = 1024, /* Then the longest silent is closed; its node connects again if it must. */
    CHORES_MAX = 50000,
    ERRAND_BYTES_MAX = 2 * WIRE_STRING_BYTES_MAX,
    BACKLOG_BYTES_MAX = 4 << 20,
};

typedef struct ticket {
    txn_desk *desk;
    int64_t id;
    txn_chore *chore;
    struct ticket *prev, *next;
} ticket;

struct txn_desk {
    txn_desks *all;
    tm_link *link;
    ticket *tickets;
    txn_desk *prev, *next;
};

static void discard(txn_desk *desk, ticket *t) {
    DL_DELETE(desk->tickets, t);
    desk->all->chore_count--;
    free(t);
}

static void release(txn_desks *desks, txn_desk *desk) {
    while (desk->tickets != NULL) {
        txn_chore_cancel(desk->tickets->chore);
        discard(desk, desk->tickets);
    }
    DL_DELETE(desks->open, desk);
    desks->count--;
    free(desk);
}

static void close_desk(txn_desks *desks, txn_desk *desk) {
    tm_link_close(desk->link);
    release(desks, desk);
}

static void answer(txn_desk *desk, int64_t id, wire_error error, int64_t serial) {
    wire_peer_send(desk->link, &wire_txn_errand_result_type,
                   &(wire_txn_errand_result){id, (int16_t)error, serial});
}

static void on_done(void *context, wire_error error, int64_t serial) {
    ticket *t = context;
    answer(t->desk, t->id, error, serial);
    discard(t->desk, t);
}

static tm_rc take(txn_desk *desk, tm_bytes frame, tm_arena *arena, tm_error *err) {
    txn_desks *desks = desk->all;
    wire_txn_errand message;
    TM_TRY(wire_peer_decode(&wire_txn_errand_type, frame, arena, &message, err));
    if (!tm_uuid_equal(message.cluster_id, desks->lane->image->cluster_id)) {
        return tm_fail(err, TM_INVALID, "it comes from another cluster");
    }
    bool is_marker = txn_errand_is_marker(&message);
    if (message.kind < 0 || message.kind > TXN_ERRAND_ADD || message.partition < 0 ||
        (is_marker && (message.producer_id < 0 || message.producer_epoch < 0 ||
                       tm_str_is(message.topic, TXN_STATE_TOPIC)))) {
        return tm_fail(err, TM_INVALID, "its kind, partition or producer is out of range");
    }
    if (desk->link->backlog > BACKLOG_BYTES_MAX) {
        return tm_fail(err, TM_LIMIT, "its sender does not read the results");
    }
    if (desks->chore_count >= CHORES_MAX) {
        answer(desk, message.id, WIRE_COORDINATOR_NOT_AVAILABLE, 0);
        return TM_OK;
    }
    ticket *t = TM_NEW(ticket);
    *t = (ticket){desk, message.id};
    t->chore = txn_chore_start(desks->service, desks->lane, &message, on_done, t);
    DL_APPEND(desk->tickets, t);
    desks->chore_count++;
    return TM_OK;
}

static void receive(txn_desk *desk, tm_bytes frame) {
    tm_arena arena = {0};
    tm_error err;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a head that is not alone has a next. */
    DL_DELETE(desk->all->open, desk);
    DL_APPEND(desk->all->open, desk);
    if (take(desk, frame, &arena, &err) != TM_OK) {
        TM_LOG_WARN("closed a connection for a bad message about a transaction",
                    TM_STR("peer", desk->link->peer), TM_STR("cause", err.message));
        close_desk(desk->all, desk);
    }
    tm_arena_free(&arena);
}

static void on_frame(void *context, uint8_t *frame, size_t size) {
    receive(context, (tm_bytes){frame, size});
}

static void on_close(void *context, tm_link_end why TM_UNUSED) {
    txn_desk *desk = context;
    release(desk->all, desk);
}

void txn_desks_accept(txn_desks *desks, tm_link *link, tm_bytes first_frame) {
    static const tm_link_handler handler = {.on_frame = on_frame, .on_close = on_close};
    if (desks->count == DESKS_MAX) close_desk(desks, desks->open);
    txn_desk *desk = TM_NEW(txn_desk);
    *desk = (txn_desk){desks, link};
    DL_APPEND(desks->open, desk);
    desks->count++;
    link->handler = &handler;
    link->context = desk;
    link->frame_bytes_max = ERRAND_BYTES_MAX;
    receive(desk, first_frame);
}

void txn_desks_close(txn_desks *desks) {
    while (desks->open != NULL) close_desk(desks, desks->open);
}
