#include "wire/gen/init_producer_id.h"

#include "server/api/producer_ids.h"
#include "server/api/table.h"
#include "server/coord/call.h"
#include "server/txn/service.h"

enum { FENCED_VERSION = 4 };

typedef struct {
    const wire_init_producer_id_request *body;
    int64_t spare_producer_id;
} argument;

static wire_init_producer_id_response refusal(wire_error error) {
    return (wire_init_producer_id_response){
        .error_code = (int16_t)error, .producer_id = -1, .producer_epoch = -1};
}

static const void *initialize(const coord_turn *turn) {
    const argument *given = turn->argument;
    const wire_init_producer_id_request *body = given->body;
    txn_call call = {body->transactional_id,
                     {body->producer_id, body->producer_epoch},
                     turn->caller.time,
                     given->spare_producer_id};
    coord_producer producer = {-1, -1};
    wire_error error = txn_init(txn_shard_of(turn), &call, body->transaction_timeout_ms, &producer);
    if (txn_must_wait(turn, call.id, error)) return NULL;
    return COORD_KEEP(turn, wire_init_producer_id_response,
                      {.error_code = txn_error_for(error, turn->caller.version, FENCED_VERSION),
                       .producer_id = producer.id,
                       .producer_epoch = producer.epoch});
}

static void on_initialized(server_request *request, wire_error error, tm_bytes response) {
    wire_init_producer_id_response refused = refusal(error);
    coord_respond(request, error, response, &refused);
}

static void on_producer_id(server_request *request, int64_t producer_id) {
    const wire_init_producer_id_request *body = request->body;
    if (producer_id < 0) {
        on_initialized(request, WIRE_COORDINATOR_LOAD_IN_PROGRESS, (tm_bytes){0});
    } else if (body->transactional_id.data == NULL) {
        server_respond(request, &(wire_init_producer_id_response){.producer_id = producer_id});
    } else {
        argument *given = TM_ARENA_NEW(&request->arena, argument, 1);
        *given = (argument){body, producer_id};
        coord_call(request, &coord_transactions, body->transactional_id, initialize, given,
                   on_initialized);
    }
}

/* As in Kafka since 2.8, whoever may write to some topic may do so idempotently. */
static wire_error find_denial(const server_request *request, tm_str transactional_id) {
    if (transactional_id.data != NULL) {
        return api_may(request, ACL_TRANSACTIONAL_ID, transactional_id)
                   ? WIRE_NONE
                   : WIRE_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
    }
    return server_may_some(request, ACL_WRITE, ACL_TOPIC) ||
                   api_may(request, ACL_CLUSTER, (tm_str){0})
               ? WIRE_NONE
               : WIRE_CLUSTER_AUTHORIZATION_FAILED;
}

void api_init_producer_id(server_request *request) {
    const wire_init_producer_id_request *body = request->body;
    wire_error denial = find_denial(request, body->transactional_id);
    if (denial != WIRE_NONE) {
        on_initialized(request, denial, (tm_bytes){0});
    } else if ((body->transactional_id.data != NULL && body->transactional_id.size == 0) ||
               (body->producer_id == -1) != (body->producer_epoch == -1)) {
        on_initialized(request, WIRE_INVALID_REQUEST, (tm_bytes){0});
    } else {
        api_take_producer_id(request, on_producer_id);
    }
}
