/* AddPartitionsToTxn, AddOffsetsToTxn and EndTxn, each passed to its coordinator. */
#include "group/shard.h"
#include "server/api/producer_ids.h"
#include "server/api/table.h"
#include "server/coord/call.h"
#include "server/coord/creation.h"
#include "server/txn/service.h"

enum { FENCED_VERSION = 2, BUMPING_END_VERSION = 5 };

static int16_t code_of(const coord_turn *turn, wire_error error) {
    return txn_error_for(error, turn->caller.version, FENCED_VERSION);
}

/* Every broker refuses an empty id, whichever would coordinate it. */
static void call_coordinator(server_request *request, tm_str id, coord_action *action,
                             const void *argument, coord_call_done *done) {
    if (id.size == 0) {
        done(request, WIRE_INVALID_REQUEST, (tm_bytes){0});
    } else {
        coord_call(request, &coord_transactions, id, action, argument, done);
    }
}

static bool all_exist(const meta_image *image, const wire_add_partitions_to_txn_request *body) {
    TM_EACH (topic, body->v3_and_below_topics, body->v3_and_below_topics_count) {
        TM_EACH (index, topic->partitions, topic->partitions_count) {
            if (!txn_partition_exists(image, topic->name, *index)) return false;
        }
    }
    return true;
}

/* `code` is for the partitions that exist, or with no image for all. */
static const void *added(const wire_add_partitions_to_txn_request *body, const meta_image *image,
                         int16_t code, tm_arena *arena) {
    wire_add_partitions_to_txn_response *response =
        WIRE_NEW(arena, wire_add_partitions_to_txn_response, 1);
    __auto_type result = COORD_NEW_ARRAY(arena, response->results_by_topic_v3_and_below,
                                         body->v3_and_below_topics_count);
    TM_EACH (topic, body->v3_and_below_topics, body->v3_and_below_topics_count) {
        result->name = topic->name;
        __auto_type outcome =
            COORD_NEW_ARRAY(arena, result->results_by_partition, topic->partitions_count);
        TM_EACH (index, topic->partitions, topic->partitions_count) {
            bool exists = image == NULL || txn_partition_exists(image, topic->name, *index);
            *outcome++ = (wire_added_txn_partition){
                *index, (int16_t)(exists ? code : WIRE_UNKNOWN_TOPIC_OR_PARTITION)};
        }
        result++;
    }
    return response;
}

static const void *add_partitions(const coord_turn *turn) {
    const wire_add_partitions_to_txn_request *body = turn->argument;
    txn_call call = {body->v3_and_below_transactional_id,
                     {body->v3_and_below_producer_id, body->v3_and_below_producer_epoch},
                     turn->caller.time};
    wire_error error = all_exist(turn->image, body)
                           ? txn_add(txn_shard_of(turn), &call, body->v3_and_below_topics,
                                     body->v3_and_below_topics_count)
                           : WIRE_OPERATION_NOT_ATTEMPTED;
    if (txn_must_wait(turn, call.id, error)) return NULL;
    return added(body, turn->image, code_of(turn, error), turn->arena);
}

static void on_partitions_added(server_request *request, wire_error error, tm_bytes response) {
    const meta_image *image = request->lane->image;
    if (error == WIRE_NONE) {
        server_respond_encoded(request, response);
        return;
    }
    if (!all_exist(image, request->body)) error = WIRE_OPERATION_NOT_ATTEMPTED;
    server_respond(request, added(request->body, image, (int16_t)error, &request->arena));
}

void api_refuse_partitions_to_txn(server_request *request, wire_error error) {
    server_respond(request, added(request->body, NULL, (int16_t)error, &request->arena));
}

/* A request adds all of its partitions or none. */
static void refuse_for_denied_topics(server_request *request) {
    const wire_add_partitions_to_txn_response *response =
        added(request->body, request->lane->image, WIRE_OPERATION_NOT_ATTEMPTED, &request->arena);
    TM_EACH (topic, response->results_by_topic_v3_and_below,
             response->results_by_topic_v3_and_below_count) {
        if (api_may(request, ACL_TOPIC, topic->name)) continue;
        TM_EACH (p, topic->results_by_partition, topic->results_by_partition_count)
            p->partition_error_code = WIRE_TOPIC_AUTHORIZATION_FAILED;
    }
    server_respond(request, response);
}

void api_add_partitions_to_txn(server_request *request) {
    const wire_add_partitions_to_txn_request *body = request->body;
    TM_EACH (topic, body->v3_and_below_topics, body->v3_and_below_topics_count) {
        if (api_may_see(request, ACL_TOPIC, topic->name)) continue;
        refuse_for_denied_topics(request);
        return;
    }
    call_coordinator(request, body->v3_and_below_transactional_id, add_partitions, body,
                     on_partitions_added);
}

static const void *add_offsets(const coord_turn *turn) {
    const wire_add_offsets_to_txn_request *body = turn->argument;
    txn_call call = {
        body->transactional_id, {body->producer_id, body->producer_epoch}, turn->caller.time};
    int32_t partition = coord_partition_of(&coord_groups, turn->image, body->group_id);
    wire_txn_topic topic = {tm_str_of(GROUP_OFFSETS_TOPIC), &partition, 1};
    wire_error error = txn_partition_exists(turn->image, topic.name, partition)
                           ? txn_add(txn_shard_of(turn), &call, &topic, 1)
                           : WIRE_COORDINATOR_NOT_AVAILABLE;
    if (txn_must_wait(turn, call.id, error)) return NULL;
    return COORD_KEEP(turn, wire_add_offsets_to_txn_response, {.error_code = code_of(turn, error)});
}

static void on_offsets_added(server_request *request, wire_error error, tm_bytes response) {
    coord_respond(request, error, response,
                  &(wire_add_offsets_to_txn_response){.error_code = (int16_t)error});
}

static void add_offsets_now(server_request *request) {
    const wire_add_offsets_to_txn_request *body = request->body;
    call_coordinator(request, body->transactional_id, add_offsets, body, on_offsets_added);
}

/* A producer looks for the group's coordinator only afterwards. */
void api_add_offsets_to_txn(server_request *request) {
    coord_create_topic(request, &coord_groups, add_offsets_now);
}

typedef struct {
    const wire_end_txn_request *body;
    int64_t spare_producer_id;
} ending;

static const void *end(const coord_turn *turn) {
    const ending *given = turn->argument;
    const wire_end_txn_request *body = given->body;
    txn_call call = {body->transactional_id,
                     {body->producer_id, body->producer_epoch},
                     turn->caller.time,
                     given->spare_producer_id};
    coord_producer next = {-1, -1};
    wire_error error = txn_end(txn_shard_of(turn), &call, body->committed,
                               turn->caller.version >= BUMPING_END_VERSION, &next);
    if (txn_must_wait(turn, call.id, error)) return NULL;
    return COORD_KEEP(
        turn, wire_end_txn_response,
        {.error_code = code_of(turn, error), .producer_id = next.id, .producer_epoch = next.epoch});
}

static void on_ended(server_request *request, wire_error error, tm_bytes response) {
    coord_respond(request, error, response,
                  &(wire_end_txn_response){
                      .error_code = (int16_t)error, .producer_id = -1, .producer_epoch = -1});
}

static void end_with(server_request *request, int64_t spare_producer_id) {
    ending *given = TM_ARENA_NEW(&request->arena, ending, 1);
    *given = (ending){request->body, spare_producer_id};
    call_coordinator(request, given->body->transactional_id, end, given, on_ended);
}

static void on_spare_producer_id(server_request *request, int64_t producer_id) {
    if (producer_id < 0) {
        on_ended(request, WIRE_COORDINATOR_LOAD_IN_PROGRESS, (tm_bytes){0});
    } else {
        end_with(request, producer_id);
    }
}

void api_end_txn(server_request *request) {
    const wire_end_txn_request *body = request->body;
    if (body->producer_epoch == TXN_EPOCH_LAST) {
        api_take_producer_id(request, on_spare_producer_id);
    } else {
        end_with(request, TXN_NO_PRODUCER);
    }
}
