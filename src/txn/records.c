/* A transactional id's record, both ways. */
#include "txn/state.h"
#include "wire/gen/txn_records.h"
#include "wire/wire.h"

enum {
    KEY_KIND = 0,
    VALUE_VERSION = 1,
    PREFIX_BYTES = 2,
    BUMPING_TRANSACTION_VERSION = 2,
};

static void put(const txn_entry *e, const wire_txn_record *value) {
    coord_output *output = &e->shard->output;
    coord_record record = {.key = wire_encode_prefixed(&output->memory, KEY_KIND,
                                                       &wire_txn_record_key_type, 0,
                                                       &(wire_txn_record_key){e->id}),
                           .may_start_batch = true};
    if (value != NULL) {
        record.value = wire_encode_prefixed(&output->memory, VALUE_VERSION, &wire_txn_record_type,
                                            VALUE_VERSION, value);
    }
    TM_VEC_PUSH(&output->records, record);
}

void txn_write(const txn_entry *e) {
    put(e, &(wire_txn_record){
               .producer_id = e->producer.id,
               .producer_epoch = e->producer.epoch,
               .timeout_ms = e->timeout_ms,
               .state = (int8_t)e->state,
               .topics = e->partitions.topics.items,
               .topics_count = e->state == TXN_EMPTY ? -1 : (int32_t)e->partitions.topics.count,
               .updated_ms = e->updated_wall_ms,
               .started_ms = e->started_wall_ms,
               .previous_producer_id = e->previous_producer_id,
               .next_producer_id = e->next_producer_id,
               .client_transaction_version = e->ended_with_bump ? BUMPING_TRANSACTION_VERSION : 0,
               .last_producer_epoch = e->last_epoch,
           });
}

void txn_erase(const txn_entry *e) {
    put(e, NULL);
}

static void build(txn_entry *e, const wire_txn_record *record) {
    e->state = (txn_state)record->state;
    e->producer = (coord_producer){record->producer_id, record->producer_epoch};
    e->last_epoch = record->last_producer_epoch;
    e->previous_producer_id = record->previous_producer_id;
    e->next_producer_id = record->next_producer_id;
    e->ended_with_bump = record->client_transaction_version >= BUMPING_TRANSACTION_VERSION;
    e->timeout_ms = record->timeout_ms;
    e->started_wall_ms = record->started_ms;
    e->updated_wall_ms = record->updated_ms;
    txn_partitions_free(&e->partitions);
    bool has_partitions = e->state == TXN_ONGOING || txn_is_decided(e);
    TM_EACH (topic, record->topics, has_partitions ? record->topics_count : 0) {
        TM_EACH (index, topic->partitions, topic->partitions_count) {
            txn_partitions_add(&e->partitions, topic->name, *index);
        }
    }
    txn_entry_recount(e);
}

static tm_bytes after_prefix(tm_bytes bytes) {
    return (tm_bytes){bytes.data + PREFIX_BYTES, bytes.size - PREFIX_BYTES};
}

static tm_rc replay(txn_shard *shard, tm_bytes key, tm_bytes value, tm_arena *arena,
                    tm_error *err) {
    if (key.size < PREFIX_BYTES) return tm_fail(err, TM_CORRUPT, "its key is too short");
    if (tm_load_be16(key.data) != KEY_KIND) return TM_OK;
    wire_txn_record_key name;
    TM_TRY(wire_decode(&wire_txn_record_key_type, 0, after_prefix(key), arena, &name, err));
    txn_entry *e = txn_entry_find(shard, name.transactional_id);
    if (value.data == NULL) {
        if (e != NULL) txn_entry_free(e);
        return TM_OK;
    }
    if (value.size < PREFIX_BYTES) return tm_fail(err, TM_CORRUPT, "its value is too short");
    wire_txn_record record;
    TM_TRY(wire_decode(&wire_txn_record_type, (int16_t)tm_load_be16(value.data),
                       after_prefix(value), arena, &record, err));
    if (record.state < 0 || record.state >= TXN_STATE_COUNT) {
        return tm_fail(err, TM_CORRUPT, "its transaction has the unknown state %d", record.state);
    }
    build(e != NULL ? e : txn_entry_new(shard, name.transactional_id), &record);
    return TM_OK;
}

tm_rc txn_shard_replay(txn_shard *shard, tm_bytes key, tm_bytes value, tm_error *err) {
    tm_arena arena = {0};
    tm_rc rc = replay(shard, key, value, &arena, err);
    tm_arena_free(&arena);
    return rc;
}
