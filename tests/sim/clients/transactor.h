/* A transactional producer, in either protocol. It gives up on slow answers, aborts, and vanishes
 * in mid-transaction, so that its requests come late and its transactions time out. */
#pragma once

#include "coord/shard.h"
#include "sim/check/transactions.h"
#include "sim/clients/client.h"

typedef enum {
    SIM_TXN_INIT,
    SIM_TXN_ADD,
    SIM_TXN_WRITE,
    SIM_TXN_ADD_OFFSETS,
    SIM_TXN_WRITE_OFFSETS,
    SIM_TXN_END,
} sim_txn_step;

typedef struct {
    int id;
    bool bumps_epoch; /* transaction.version 2 */
    bool is_rival;    /* Of another with the same id. It stops with the faults. */
    bool is_done;     /* It has stopped, or has committed since the faults did. */

    sim_route coordinator, offsets, partitions[SIM_TXN_PARTITIONS];
    coord_producer producer;
    int32_t sequences[SIM_TXN_PARTITIONS];
    sim_txn_step step;
    bool has_strays; /* A request that got no answer may yet arrive. */
    int64_t transaction, write;
    int32_t partition, writes_left;
    bool commits, began_in_calm;
    tm_timer tick;
} sim_transactor;

/* The name of both a transactional id and its group. */
tm_str sim_transactor_name(int id);
/* As sim_route_find, and has the route's internal topic created. */
bool sim_transactor_find(sim_route *route);

void sim_transactor_start(sim_transactor *self, int id, bool bumps_epoch, bool is_rival);
