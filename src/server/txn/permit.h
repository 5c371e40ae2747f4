/* A request's leave to write to one partition within a transaction. The first write there needs the
 * coordinator's word, or no marker would ever end it. */
#pragma once

#include "node/partition.h"
#include "server/request.h"
#include "server/txn/errand.h"

/* Zeroed has not been asked for. */
typedef struct {
    node_txn_guard guard; /* For the write. */
    wire_error refusal;   /* The coordinator's, as a partition's leader reports it. */
    bool knows_abortable;
    server_request *request;
    server_request_step *resume;
    txn_errand errand;
} txn_permit;

typedef struct {
    tm_str transactional_id, topic; /* Both last as long as the permit. */
    int32_t partition;
    int64_t producer_id;
    int16_t producer_epoch;
    bool adds;            /* With transaction.version 2, the write itself adds its partition. */
    bool knows_abortable; /* Its version has TRANSACTION_ABORTABLE. */
} txn_permit_wish;

/* False if the replica needs no leave, or will refuse anyway. Otherwise `resume` runs in a later
 * turn, with the guard or the refusal set. */
TM_MUST_USE bool txn_permit_ask(txn_permit *permit, server_request *request,
                                node_partition *replica, const txn_permit_wish *wish,
                                server_request_step *resume);
void txn_permit_cancel(txn_permit *permit); /* Before it is freed. */
