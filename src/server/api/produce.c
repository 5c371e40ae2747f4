#include "wire/gen/produce.h"

#include "meta/topic_name.h"
#include "server/api/table.h"
#include "server/api/target.h"
#include "server/connection.h"
#include "server/quota.h"
#include "server/txn/permit.h"
#include "wire/txn_marker.h"

enum {
    HOLD_POLL_MS = 100,
    UNREPLICATED_TIMEOUT_MS_MIN = 10 * 1000, /* Kafka ignores the timeout of acks=0 and acks=1. */
    REFUSED_PRODUCER_MS = 10 * 1000,
    DEPARTED_PRODUCER_MS_MAX = 10 * 60 * 1000,
    ABORTABLE_VERSION = 11,
    ADDING_VERSION = 12, /* transaction.version 2 */
};

typedef struct {
    wire_produce_response_topic *topic;
    wire_produce_response_partition *answer;
    tm_bytes records;
    int64_t first_of_producer; /* Whose first batch it is, or -1. */
    bool stamps_time, is_denied;
    bool awaits_turn;   /* It decompresses to very much, and the loop is busy with such batches. */
    txn_permit *permit; /* NULL unless the request has a transactional id. */
    node_write write;
} produce_item;

typedef struct {
    server_request *request;
    node_write_group group; /* Counts one more while items remain to be tried. */
    wire_produce_response response;
    produce_item *items;
    size_t count, tried;
    int32_t acks;
    int64_t deadline_ms;
    bool owns_records;
    tm_str transactional_id;
    size_t permits_open;
    server_inflation_place place; /* Held while the next item awaits its turn. */
} produce_state;

static bool is_passing(wire_error error) {
    return error == WIRE_UNKNOWN_TOPIC_OR_PARTITION || error == WIRE_NOT_LEADER_OR_FOLLOWER ||
           error == WIRE_REQUEST_TIMED_OUT || error == WIRE_NOT_ENOUGH_REPLICAS ||
           error == WIRE_CONCURRENT_TRANSACTIONS ||
           error == WIRE_NOT_ENOUGH_REPLICAS_AFTER_APPEND || error == WIRE_KAFKA_STORAGE_ERROR ||
           error == WIRE_THROTTLING_QUOTA_EXCEEDED;
}

/* What is pipelined behind a refused batch meets a gap that is not the client's doing. Told that it
 * is out of order, librdkafka takes a new epoch and duplicates whatever else was in doubt. */
static void excuse_gaps_after(server_request *request, const node_write *write) {
    if (is_passing(write->error) && !write->met_gap)
        request->connection->gaps_excused_until_ms = server_now_ms(request) + REFUSED_PRODUCER_MS;
}

/* A partition takes any sequence from a producer that it does not know. So while a first batch may
 * yet have to be sent again, those pipelined behind it must not be taken without it. */
static bool awaits_first_batch(const server_request *request, int64_t producer_id) {
    const server_connection *connection = request->connection;
    return connection->first_batches_open > 0 ||
           (producer_id == connection->refused_producer_id &&
            server_now_ms(request) < connection->refused_producer_until_ms);
}

static void open_first_batch(server_request *request, produce_item *item) {
    wire_batch batch;
    bool first =
        wire_batch_parse(item->records, &batch) == WIRE_BATCH_OK && batch.base_sequence == 0;
    item->first_of_producer = first ? batch.producer_id : -1;
    request->connection->first_batches_open += item->first_of_producer >= 0;
}

static void close_first_batch(server_request *request, const produce_item *item) {
    server_connection *connection = request->connection;
    wire_error error = item->write.error;
    if (item->first_of_producer < 0) return;
    connection->first_batches_open--;
    if (!is_passing(error)) return;
    connection->refused_producer_id = item->first_of_producer;
    connection->refused_producer_until_ms = server_now_ms(request) + REFUSED_PRODUCER_MS;
}

static void end_writes(server_request *request) {
    produce_state *state = request->state;
    server_inflation_queue(&request->connection->lane->inflation, &state->place, false);
    TM_EACH (item, state->items, state->tried) node_write_end(&item->write);
    TM_EACH (item, state->items, state->count) {
        close_first_batch(request, item);
        excuse_gaps_after(request, &item->write);
        if (item->permit != NULL) txn_permit_cancel(item->permit);
    }
    tm_loop_cancel(state->group.loop, &state->group.task);
}

static void fill_answer(produce_state *state, const produce_item *item, api_endpoints *endpoints) {
    server_request *request = state->request;
    const node_write *write = &item->write;
    wire_produce_response_partition *answer = item->answer;
    wire_error error = write->error;
    if (error == WIRE_KAFKA_STORAGE_ERROR && request->header.version < 4)
        error = WIRE_NOT_LEADER_OR_FOLLOWER;
    answer->error_code = (int16_t)error;
    answer->base_offset = error == WIRE_NONE ? write->base_offset : -1;
    answer->log_start_offset = write->log_start_offset;
    if (error == WIRE_NONE) {
        if (item->stamps_time) answer->log_append_time_ms = write->timestamp;
        return;
    }
    server_count(&request->connection->lane->stats.failed_writes, 1);
    if (write->reason[0] != '\0') answer->error_message = tm_str_of(write->reason);
    api_hint_leader(request, meta_image_topic(request->lane->image, item->topic->name),
                    answer->index, error, &answer->current_leader, endpoints);
}

static void finish(server_request *request) {
    produce_state *state = request->state;
    api_endpoints endpoints = {0};
    bool failed = false;
    end_writes(request);
    request->release = NULL;
    TM_EACH (item, state->items, state->count) {
        fill_answer(state, item, &endpoints);
        failed |= item->write.error != WIRE_NONE;
    }
    state->response.node_endpoints = endpoints.items;
    state->response.node_endpoints_count = endpoints.count;
    if (state->acks != 0) {
        server_respond(request, &state->response);
    } else if (failed) {
        server_hang_up(request); /* The only way to make the client refresh its metadata. */
    } else {
        server_respond_nothing(request);
    }
}

static void on_answered(void *context) {
    finish(((produce_state *)context)->request);
}

static wire_error refuse(node_write *write, wire_error error, const char *reason) {
    size_t size = tm_min_size(strlen(reason), sizeof write->reason - 1);
    memcpy(write->reason, reason, size);
    write->reason[size] = '\0';
    return error;
}

static wire_error apply_permit(const server_request *request, produce_item *item) {
    node_write *write = &item->write;
    bool adds = request->header.version >= ADDING_VERSION;
    if (item->permit == NULL)
        return refuse(write, WIRE_TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
                      "A transactional batch needs a transactional id in its request.");
    wire_error refusal = item->permit->refusal;
    write->guard = item->permit->guard;
    write->starts_at_zero = adds;
    if (refusal == WIRE_INVALID_TXN_STATE || refusal == WIRE_TRANSACTION_ABORTABLE)
        return refuse(write, refusal, "The partition has not been added to the transaction.");
    /* Older clients know no better reason to try again. */
    if (refusal == WIRE_COORDINATOR_NOT_AVAILABLE)
        return refuse(write, WIRE_NOT_ENOUGH_REPLICAS,
                      "The transaction's coordinator could not be reached.");
    if (refusal == WIRE_CONCURRENT_TRANSACTIONS)
        return refuse(write, adds ? refusal : WIRE_NOT_ENOUGH_REPLICAS,
                      "The producer's last transaction is still ending.");
    if (refusal == WIRE_POLICY_VIOLATION)
        return refuse(write, refusal, "The transaction's coordinator takes no more partitions.");
    return refusal;
}

/* Fills `recoded` if the topic stores batches in another codec. */
static wire_error check_batch(server_request *request, produce_item *item,
                              const config_topic *config, size_t inflated_bytes_max,
                              wire_batch *batch, tm_buf *recoded) {
    uint8_t *bytes = (uint8_t *)item->records.data; /* The link lets us change its frames. */
    int64_t now_ms = tm_loop_wall_ms(request->lane->loop);
    item->stamps_time = config->message_timestamp_type == CONFIG_LOG_APPEND_TIME;
    wire_batch_rules rules = {
        .batch_bytes_max = (size_t)config->max_message_bytes,
        .inflated_bytes_max = inflated_bytes_max,
        .refuse_zstd = request->header.version < 7,
        .require_keys = (config->cleanup_policy & CONFIG_COMPACT) != 0,
        .bound_timestamps = !item->stamps_time,
        .timestamp_min = now_ms - config->message_timestamp_before_max_ms,
        .timestamp_max =
            now_ms + tm_min(config->message_timestamp_after_max_ms, INT64_MAX - now_ms),
    };
    wire_batch_refusal why;
    wire_error error =
        wire_batch_validate(request->lane->scratch, bytes, item->records.size, &rules, batch, &why);
    if (error != WIRE_NONE) {
        if (why.record_index >= 0) {
            item->answer->record_errors = WIRE_NEW(&request->arena, wire_produce_record_error, 1);
            item->answer->record_errors[0] = (wire_produce_record_error){
                why.record_index, tm_arena_str(&request->arena, tm_str_of(why.message))};
            item->answer->record_errors_count = 1;
        }
        return refuse(&item->write, error, why.message);
    }
    if (wire_batch_is_transactional(batch)) {
        error = apply_permit(request, item);
        if (error != WIRE_NONE) return error;
    }
    if (item->stamps_time) wire_batch_set_log_append_time(bytes, batch, now_ms);
    wire_codec codec = (wire_codec)config->compression_type;
    if (config->compression_type == CONFIG_PRODUCER_CODEC || codec == wire_batch_codec(batch))
        return WIRE_NONE;
    if (!wire_batch_recode(request->lane->scratch, bytes, batch, codec, rules.batch_bytes_max,
                           recoded))
        return refuse(
            &item->write, WIRE_MESSAGE_TOO_LARGE,
            "In the topic's compression.type, the batch is larger than max.message.bytes.");
    return WIRE_NONE;
}

/* check_batch, unless it sets `awaits_turn`. */
static wire_error check_batch_in_turn(server_request *request, produce_item *item,
                                      const config_topic *config, wire_batch *batch,
                                      tm_buf *recoded) {
    server_inflation *inflation = &request->connection->lane->inflation;
    const server_inflation_place *place = &((produce_state *)request->state)->place;
    const node_lane *lane = request->lane;
    int32_t bytes_max = lane->config->limits.decompressed_batch_bytes;
    server_inflation_turn turn = server_inflation_begin(inflation, place, lane->loop, lane->scratch,
                                                        item->records, (size_t)bytes_max);
    item->awaits_turn = turn.is_rationed && server_inflation_is_queued(place);
    if (item->awaits_turn) return WIRE_REQUEST_TIMED_OUT;
    wire_error error = check_batch(request, item, config, turn.bytes_max, batch, recoded);
    bool exceeded = server_inflation_end(inflation, lane->loop, lane->scratch, &turn);
    item->awaits_turn = exceeded && turn.is_rationed;
    if (item->awaits_turn) return refuse(&item->write, WIRE_REQUEST_TIMED_OUT, "");
    if (exceeded) tm_limit_hit(LIMIT_DECOMPRESSED_BYTES, bytes_max, item->topic->name);
    return error;
}

/* False if the item must be tried again later. Otherwise its write may be waiting, and then only
 * the partition may touch the outcome. */
static bool try_item(server_request *request, produce_item *item) {
    if (item->is_denied) return true;
    const meta_topic *topic = meta_image_topic(request->lane->image, item->topic->name);
    node_write *write = &item->write;
    api_target target;
    config_topic config;
    wire_batch batch;
    wire_error error = api_find_target(request, topic, item->answer->index, &target);
    if (error == WIRE_NONE && !node_partition_leads(target.replica, &config))
        error = WIRE_NOT_LEADER_OR_FOLLOWER;
    if (error != WIRE_NONE && target.about_to_lead) return false;
    if (write->acks < REPLICA_ACKS_ALL)
        error = refuse(write, WIRE_INVALID_REQUIRED_ACKS,
                       "acks must be all (-1), or from 0 to the replication factor.");
    if (target.state != NULL && meta_topic_is_internal(topic->name))
        error = refuse(write, WIRE_INVALID_TOPIC_EXCEPTION,
                       "Clients may not write to an internal topic.");
    tm_buf recoded = {0};
    bool done = true;
    if (error == WIRE_NONE) {
        error = check_batch_in_turn(request, item, &config, &batch, &recoded);
        if (item->awaits_turn) return false;
    }
    if (error != WIRE_NONE) {
        write->error = error;
    } else {
        write->known_producer = awaits_first_batch(request, batch.producer_id);
        int64_t now_ms = server_now_ms(request);
        write->excuses_gap = now_ms < request->connection->gaps_excused_until_ms;
        uint8_t *bytes = recoded.data != NULL ? recoded.data : (uint8_t *)item->records.data;
        done = node_partition_write(target.replica, write, bytes, &batch);
        pace_count(&request->lane->produced, batch.size, now_ms);
        /* Its transaction has just ended, so it needs a permit after all. */
        if (done && write->partition == NULL && write->error == NODE_UNVERIFIED) {
            write->error = WIRE_REQUEST_TIMED_OUT;
            done = false;
        }
    }
    tm_buf_free(&recoded);
    if (done && write->partition == NULL) excuse_gaps_after(request, write);
    return done;
}

static void try_items(server_request *request);

/* Later requests wait as well, so that the batches of a partition stay in order. */
static void block(server_request *request) {
    produce_state *state = request->state;
    for (size_t i = state->tried; i < state->count && !state->owns_records; i++) {
        tm_bytes *records = &state->items[i].records;
        if (records->data != NULL)
            records->data = tm_arena_copy(&request->arena, records->data, records->size);
    }
    state->owns_records = request->blocks = true;
}

static void hold(server_request *request) {
    produce_state *state = request->state;
    int64_t now_ms = server_now_ms(request);
    if (now_ms >= state->deadline_ms) {
        finish(request);
        return;
    }
    block(request);
    int64_t turn_ms =
        server_inflation_due_ms(&request->connection->lane->inflation, request->lane->loop);
    int64_t due_ms = state->items[state->tried].awaits_turn ? turn_ms : now_ms + HOLD_POLL_MS;
    server_wait_for_node(request, tm_min(state->deadline_ms, due_ms), try_items);
}

static void on_permit(server_request *request) {
    produce_state *state = request->state;
    if (--state->permits_open == 0) try_items(request);
}

/* For all the partitions at once. True if there are answers to wait for. */
static bool ask_permits(server_request *request) {
    produce_state *state = request->state;
    TM_EACH (item, state->items + state->tried, state->count - state->tried) {
        const meta_topic *topic = meta_image_topic(request->lane->image, item->topic->name);
        api_target target;
        wire_batch batch;
        if (item->is_denied ||
            api_find_target(request, topic, item->answer->index, &target) != WIRE_NONE ||
            meta_topic_is_internal(topic->name) ||
            wire_batch_parse(item->records, &batch) != WIRE_BATCH_OK ||
            !wire_batch_is_transactional(&batch))
            continue;
        txn_permit_wish wish = {state->transactional_id,
                                item->topic->name,
                                item->answer->index,
                                batch.producer_id,
                                batch.producer_epoch,
                                .adds = request->header.version >= ADDING_VERSION,
                                .knows_abortable = request->header.version >= ABORTABLE_VERSION};
        state->permits_open +=
            txn_permit_ask(item->permit, request, target.replica, &wish, on_permit);
    }
    return state->permits_open > 0;
}

static void try_items(server_request *request) {
    produce_state *state = request->state;
    if (state->transactional_id.data != NULL && ask_permits(request)) {
        block(request);
        return;
    }
    for (; state->tried < state->count; state->tried++) {
        produce_item *item = &state->items[state->tried];
        item->awaits_turn = false;
        bool done = try_item(request, item);
        server_inflation_queue(&request->connection->lane->inflation, &state->place,
                               item->awaits_turn);
        if (done) continue;
        hold(request);
        return;
    }
    server_unblock(request);
    if (--state->group.unanswered == 0) {
        finish(request);
    } else {
        server_wait_until(request, state->deadline_ms, finish);
    }
}

static void list_items(produce_state *state, const wire_produce_request *body) {
    tm_arena *arena = &state->request->arena;
    size_t count = 0;
    TM_EACH (topic, body->topic_data, body->topic_data_count)
        count += (size_t)topic->partition_data_count;
    state->items = TM_ARENA_NEW(arena, produce_item, count);
    state->response.responses =
        WIRE_NEW(arena, wire_produce_response_topic, body->topic_data_count);
    TM_EACH (topic, body->topic_data, body->topic_data_count) {
        wire_produce_response_topic *answers =
            &state->response.responses[state->response.responses_count++];
        answers->name = tm_arena_str(arena, topic->name);
        answers->partition_responses =
            WIRE_NEW(arena, wire_produce_response_partition, topic->partition_data_count);
        TM_EACH (partition, topic->partition_data, topic->partition_data_count) {
            produce_item *item = &state->items[state->count++];
            item->topic = answers;
            item->answer = &answers->partition_responses[answers->partition_responses_count++];
            item->answer->index = partition->index;
            item->records = partition->records.bytes;
            if (body->transactional_id.data != NULL)
                item->permit = TM_ARENA_NEW(arena, txn_permit, 1);
            item->write.group = &state->group;
            item->write.acks = body->acks;
            item->write.leader_epoch = NODE_ANY_EPOCH;
            item->write.error = WIRE_REQUEST_TIMED_OUT;
            item->write.log_start_offset = -1;
            open_first_batch(state->request, item);
        }
    }
}

static bool is_transactional(const produce_state *state) {
    TM_EACH (item, state->items, state->transactional_id.data != NULL ? state->count : 0) {
        wire_batch batch;
        if (wire_batch_parse(item->records, &batch) == WIRE_BATCH_OK &&
            wire_batch_is_transactional(&batch))
            return true;
    }
    return false;
}

static void mark_denied(produce_state *state) {
    const server_request *request = state->request;
    bool id_is_denied =
        is_transactional(state) && !api_may(request, ACL_TRANSACTIONAL_ID, state->transactional_id);
    TM_EACH (item, state->items, state->count) {
        bool same_topic = item > state->items && item[-1].topic == item->topic;
        item->is_denied = same_topic
                              ? item[-1].is_denied
                              : id_is_denied || !api_may(request, ACL_TOPIC, item->topic->name);
        if (item->is_denied)
            item->write.error =
                server_denial_error(id_is_denied ? ACL_TRANSACTIONAL_ID : ACL_TOPIC);
    }
}

/* With acks=0 nothing tells a producer to wait, so it may send its last records and leave. */
static int32_t charge(server_request *request) {
    const wire_produce_request *body = request->body;
    int32_t throttle_ms =
        server_quota_charge(request, META_PRODUCER_RATE, request->encoded.size).throttle_ms;
    if (body->acks == 0)
        request->connection->link->keeps_input_until_ms =
            server_now_ms(request) + tm_min(throttle_ms, DEPARTED_PRODUCER_MS_MAX);
    return throttle_ms;
}

void api_produce(server_request *request) {
    const wire_produce_request *body = request->body;
    produce_state *state = TM_ARENA_NEW(&request->arena, produce_state, 1);
    int64_t timeout_ms = tm_max(
        body->timeout_ms, body->acks == 0 || body->acks == 1 ? UNREPLICATED_TIMEOUT_MS_MIN : 0);
    state->request = request;
    state->group =
        (node_write_group){request->lane->loop, {.run = on_answered, .context = state}, 1};
    state->response = wire_produce_response_defaults;
    if (request->lane->image->quotas != NULL) state->response.throttle_time_ms = charge(request);
    state->acks = body->acks;
    state->transactional_id = tm_arena_str(&request->arena, body->transactional_id);
    state->deadline_ms = server_now_ms(request) + timeout_ms;
    request->state = state;
    request->release = end_writes;
    list_items(state, body);
    if (server_has_acls(request)) mark_denied(state);
    try_items(request);
}
