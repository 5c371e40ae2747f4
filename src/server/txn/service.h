/* A node's part in transactions: its coordinators, and both ends of the errands. */
#pragma once

#include "server/coord/service.h"
#include "server/txn/desk.h"
#include "txn/shard.h"

typedef struct {
    txn_courier *courier;
    txn_desks desks;
} txn_lane;

struct txn_service {
    coord_service *coordinators, *groups;
    txn_lane *lanes;
    size_t lane_count;
};

/* Before the loops run. Borrows `groups`. */
txn_service *txn_service_new(node *n, size_t data_loop_count, coord_service *groups);
void txn_service_free(txn_service *service); /* After the connections. */
txn_lane *txn_service_lane(const txn_service *service, const node_lane *lane);

/* ---- For actions on a coordinator ---- */

extern const coord_machine coord_transactions;

txn_shard *txn_shard_of(const coord_turn *turn);
/* True if the action, having got this error, must return NULL: it will then run again. */
static inline bool txn_must_wait(const coord_turn *turn, tm_str id, wire_error error) {
    return error == WIRE_CONCURRENT_TRANSACTIONS && txn_wait(txn_shard_of(turn), &turn->caller, id);
}
/* Whether a transaction may add it. A partition that is missing later has been deleted. */
bool txn_partition_exists(const meta_image *image, tm_str topic, int32_t partition);
/* Versions before `fenced_version` lack PRODUCER_FENCED. */
static inline int16_t txn_error_for(wire_error error, int16_t version, int16_t fenced_version) {
    bool is_too_new = error == WIRE_PRODUCER_FENCED && version < fenced_version;
    return (int16_t)(is_too_new ? WIRE_INVALID_PRODUCER_EPOCH : error);
}
