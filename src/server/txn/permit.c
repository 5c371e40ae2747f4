#include "server/txn/permit.h"

#include "server/connection.h"
#include "server/txn/service.h"

/* Longer than a coordinator takes to load, and to wait for the last transaction's markers. */
enum { PATIENCE_MS = 3000 };

static void on_answer(void *context, wire_error error, int64_t serial) {
    txn_permit *permit = context;
    if (error == WIRE_PRODUCER_FENCED) error = WIRE_INVALID_PRODUCER_EPOCH;
    if (error == WIRE_TRANSACTION_ABORTABLE && !permit->knows_abortable) {
        error = WIRE_INVALID_TXN_STATE;
    }
    permit->refusal = error;
    permit->guard.is_set = error == WIRE_NONE;
    permit->guard.serial = serial;
    permit->resume(permit->request);
}

bool txn_permit_ask(txn_permit *permit, server_request *request, node_partition *replica,
                    const txn_permit_wish *wish, server_request_step *resume) {
    if (permit->refusal != WIRE_NONE ||
        node_partition_check_transaction(replica, wish->producer_id, wish->producer_epoch,
                                         &permit->guard) != NODE_UNVERIFIED) {
        return false;
    }
    permit->knows_abortable = wish->knows_abortable;
    permit->request = request;
    permit->resume = resume;
    permit->errand = (txn_errand){
        .message = {.kind = wish->adds ? TXN_ERRAND_ADD : TXN_ERRAND_VERIFY,
                    .topic = wish->topic,
                    .partition = wish->partition,
                    .producer_id = wish->producer_id,
                    .producer_epoch = wish->producer_epoch,
                    .transactional_id = wish->transactional_id},
        .deadline_ms = server_now_ms(request) + PATIENCE_MS,
        .done = on_answer,
        .context = permit,
    };
    const txn_service *service = request->connection->lane->shared->txn;
    txn_errand_start(&permit->errand, txn_service_lane(service, request->lane)->courier);
    return true;
}

void txn_permit_cancel(txn_permit *permit) {
    txn_errand_cancel(&permit->errand);
}
