#include "server/txn/chore.h"

#include "group/shard.h"
#include "node/partition.h"
#include "server/coord/seat.h"
#include "server/txn/service.h"

struct txn_chore {
    tm_arena memory; /* Holds the message, which a visit may need for longer. */
    txn_errand_done *done;
    void *context;
    tm_timer timeout;
    node_write_group group; /* Its task ends the chore, with the write's error. */
    node_write write;
    coord_visit *visit;
};

void txn_chore_cancel(txn_chore *chore) {
    if (chore->visit != NULL) coord_visit_abandon(chore->visit, &chore->memory);
    node_write_end(&chore->write);
    tm_loop_cancel(chore->group.loop, &chore->group.task);
    tm_loop_schedule(chore->group.loop, &chore->timeout, TM_NEVER);
    tm_arena_free(&chore->memory);
    free(chore);
}

static void finish(txn_chore *chore, wire_error error, int64_t serial) {
    txn_errand_done *done = chore->done;
    void *context = chore->context;
    txn_chore_cancel(chore);
    done(context, error, serial);
}

static void finish_with_write(void *context) {
    txn_chore *chore = context;
    node_write_end(&chore->write);
    finish(chore, chore->write.error, 0);
}

/* ---- In a shard ---- */

static node_marker marker_of(const wire_txn_errand *message) {
    return (node_marker){.producer_id = message->producer_id,
                         .producer_epoch = message->producer_epoch,
                         .commit = message->kind == TXN_ERRAND_COMMIT,
                         .coordinator_epoch = message->coordinator_epoch,
                         .serial = message->serial};
}

static const void *result_of(const coord_turn *turn, wire_error error, int64_t serial) {
    return COORD_KEEP(turn, wire_txn_errand_result,
                      {.error_code = (int16_t)error, .serial = serial});
}

static const void *mark_offsets(const coord_turn *turn) {
    const wire_txn_errand *message = turn->argument;
    node_marker marker = marker_of(message);
    bool appended = false;
    wire_error error =
        coord_seat_append_marker(turn->seat, message->leader_epoch, &marker, &appended);
    if (appended) group_end_transaction(turn->shard, marker.producer_id, marker.commit);
    return result_of(turn, error, 0);
}

static const void *enlist(const coord_turn *turn) {
    const wire_txn_errand *message = turn->argument;
    txn_shard *shard = txn_shard_of(turn);
    int32_t partition = message->partition;
    txn_call call = {message->transactional_id,
                     {message->producer_id, message->producer_epoch},
                     turn->caller.time};
    wire_error error = WIRE_COORDINATOR_NOT_AVAILABLE; /* The asker's metadata may be newer. */
    if (message->kind == TXN_ERRAND_VERIFY) {
        error = txn_verify(shard, &call, message->topic, partition);
    } else if (txn_partition_exists(turn->image, message->topic, partition)) {
        error = txn_add(shard, &call, &(wire_txn_topic){message->topic, &partition, 1}, 1);
    }
    if (txn_must_wait(turn, call.id, error)) return NULL;
    return result_of(turn, error, txn_shard_serial(shard));
}

static void on_visited(void *context, wire_error error, tm_bytes response) {
    txn_chore *chore = context;
    wire_txn_errand_result result = {.error_code = (int16_t)error};
    tm_error err;
    chore->visit = NULL;
    TM_ASSERT(error != WIRE_NONE || wire_decode(&wire_txn_errand_result_type, 0, response,
                                                &chore->memory, &result, &err) == TM_OK);
    finish(chore, (wire_error)result.error_code, result.serial);
}

static void visit(txn_chore *chore, const coord_service *service, const node_lane *lane,
                  int32_t partition, coord_action *action, const wire_txn_errand *message) {
    wire_txn_errand *copy = tm_arena_copy(&chore->memory, message, sizeof *message);
    copy->topic = tm_arena_str(&chore->memory, message->topic);
    copy->transactional_id = tm_arena_str(&chore->memory, message->transactional_id);
    chore->write.error = WIRE_COORDINATOR_NOT_AVAILABLE; /* Should the time run out. */
    chore->visit =
        coord_visit_start(service, lane,
                          &(coord_visit_plan){partition, action, copy, &wire_txn_errand_result_type,
                                              .done = on_visited, .context = chore});
}

/* ---- In a partition ---- */

static void mark(txn_chore *chore, node_lane *lane, const wire_txn_errand *message) {
    node_partition *replica = node_lane_partition(lane, message->topic_id, message->partition);
    node_marker marker = marker_of(message);
    chore->write = (node_write){
        .group = &chore->group, .acks = REPLICA_ACKS_ALL, .leader_epoch = message->leader_epoch};
    chore->group.unanswered = 1;
    if (replica == NULL || !node_partition_write_marker(replica, &chore->write, &marker)) {
        chore->write.error = WIRE_NOT_LEADER_OR_FOLLOWER;
    }
    if (--chore->group.unanswered == 0) tm_loop_post(lane->loop, &chore->group.task);
}

txn_chore *txn_chore_start(txn_service *service, node_lane *lane, const wire_txn_errand *message,
                           txn_errand_done *done, void *context) {
    txn_chore *chore = TM_NEW(txn_chore);
    chore->done = done;
    chore->context = context;
    chore->group = (node_write_group){lane->loop, {.run = finish_with_write, .context = chore}};
    chore->timeout = (tm_timer){.run = finish_with_write, .context = chore};
    tm_loop_schedule(lane->loop, &chore->timeout, tm_loop_now_ms(lane->loop) + TXN_CHORE_MS_MAX);
    if (!txn_errand_is_marker(message)) {
        visit(chore, service->coordinators, lane,
              coord_partition_of(&coord_transactions, lane->image, message->transactional_id),
              enlist, message);
    } else if (tm_str_is(message->topic, GROUP_OFFSETS_TOPIC)) {
        visit(chore, service->groups, lane, message->partition, mark_offsets, message);
    } else {
        mark(chore, lane, message);
    }
    return chore;
}
