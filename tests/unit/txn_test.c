/* The transaction coordinator: what is hard to reach on real processes. */
#include "support/test.h"
#include "txn/shard.h"

enum { SHARD_IDS = 100000, SHARD_BYTES = 64 << 20 };
enum { TIMEOUT_MS = 1000, EXPIRY_MS = 60000 };
static const coord_producer nobody = {-1, -1};

typedef struct {
    txn_shard *shard;
    coord_time time;
    int64_t next_producer_id;
    TM_VEC(coord_record) log;
    TM_VEC(uint64_t) woken;
    tm_arena arena;
} rig;

static tm_bytes keep(rig *r, tm_bytes bytes) {
    if (bytes.data != NULL) bytes.data = tm_arena_copy(&r->arena, bytes.data, bytes.size);
    return bytes;
}

static int64_t drain(rig *r) {
    coord_output output = txn_shard_take_output(r->shard, (int64_t)r->log.count);
    TM_EACH (record, output.records.items, output.records.count) {
        TM_VEC_PUSH(&r->log, (coord_record){keep(r, record->key), keep(r, record->value)});
    }
    TM_EACH (reply, output.replies.items, output.replies.count) {
        TM_VEC_PUSH(&r->woken, reply->token);
    }
    coord_output_free(&output);
    return (int64_t)r->log.count;
}

static void reload(rig *r) {
    if (r->shard != NULL) {
        drain(r);
        txn_shard_free(r->shard);
    }
    r->shard = txn_shard_new(&(config_transactions){
        2, TIMEOUT_MS, EXPIRY_MS, .shard_ids_max = SHARD_IDS, .shard_bytes_max = SHARD_BYTES});
    TM_EACH (record, r->log.items, r->log.count) {
        tm_error err;
        assert_int_equal(txn_shard_replay(r->shard, record->key, record->value, &err), TM_OK);
    }
    txn_shard_start(r->shard, r->time, (int64_t)r->log.count);
}

static int set_up(void **state) {
    rig *r = *state = TM_NEW(rig);
    r->time = (coord_time){5000, 1000000};
    reload(r);
    return 0;
}

static int tear_down(void **state) {
    rig *r = *state;
    txn_shard_free(r->shard);
    TM_VEC_FREE(&r->log);
    TM_VEC_FREE(&r->woken);
    tm_arena_free(&r->arena);
    free(r);
    return 0;
}

static void pass(rig *r, int64_t ms) {
    r->time = (coord_time){r->time.now_ms + ms, r->time.wall_ms + ms};
    txn_shard_tick(r->shard, r->time);
    drain(r);
}

static txn_call call_of(rig *r, coord_producer producer) {
    return (txn_call){tm_str_of("x"), producer, r->time, r->next_producer_id++};
}

static wire_error init(rig *r, coord_producer *producer) {
    txn_call call = call_of(r, *producer);
    return txn_init(r->shard, &call, TIMEOUT_MS, producer);
}

static coord_producer newcomer(rig *r) {
    coord_producer producer = nobody;
    assert_int_equal(init(r, &producer), WIRE_NONE);
    return producer;
}

static wire_error add(rig *r, coord_producer producer, int32_t partition) {
    txn_call call = call_of(r, producer);
    return txn_add(r->shard, &call, &(wire_txn_topic){tm_str_of("t"), &partition, 1}, 1);
}

static wire_error end(rig *r, coord_producer *producer, bool commit, bool bumps_epoch) {
    txn_call call = call_of(r, *producer);
    return txn_end(r->shard, &call, commit, bumps_epoch, producer);
}

static txn_decision next_decision(rig *r) {
    txn_decision decision;
    assert_true(txn_shard_next_decision(r->shard, drain(r), &decision));
    return decision;
}

static void mark(rig *r, int32_t partition) {
    txn_shard_marked(r->shard, r->time, tm_str_of("x"), tm_str_of("t"), partition);
}

static const char *state_of(rig *r) {
    tm_str name = txn_describe(r->shard, tm_str_of("x"), &r->arena).transaction_state;
    return name.data != NULL ? name.data : "";
}

static void assert_producer(coord_producer producer, int64_t id, int16_t epoch) {
    assert_int_equal(producer.id, id);
    assert_int_equal(producer.epoch, epoch);
}

static coord_producer in_last_epoch(rig *r) {
    coord_producer producer = newcomer(r);
    while (producer.epoch < TXN_EPOCH_LAST) assert_int_equal(init(r, &producer), WIRE_NONE);
    assert_int_equal(producer.id, 0);
    return producer;
}

static void no_marker_is_due_before_its_decision_is_committed(void **state) {
    rig *r = *state;
    coord_producer producer = newcomer(r);
    assert_int_equal(add(r, producer, 1), WIRE_NONE);
    assert_int_equal(add(r, producer, 0), WIRE_NONE);
    assert_int_equal(end(r, &producer, true, false), WIRE_NONE);
    txn_decision decision;
    assert_false(txn_shard_next_decision(r->shard, INT64_MAX, &decision));
    assert_false(txn_shard_next_decision(r->shard, drain(r) - 1, &decision));
    decision = next_decision(r);
    assert_true(decision.commit);
    assert_memory_equal(decision.topics->partitions, ((int32_t[]){0, 1}), 2 * sizeof(int32_t));
    assert_false(txn_shard_next_decision(r->shard, INT64_MAX, &decision));
    mark(r, 1);
    assert_string_equal(state_of(r), "PrepareCommit");
    reload(r);
    assert_int_equal(next_decision(r).topics->partitions_count, 2);
    mark(r, 0);
    mark(r, 1);
    reload(r);
    assert_string_equal(state_of(r), "CompleteCommit");
}

static void serials_part_the_transactions_of_one_epoch(void **state) {
    rig *r = *state;
    coord_producer producer = newcomer(r);
    int64_t last_marker = 0;
    for (int round = 0; round < 8; round++) {
        assert_int_equal(add(r, producer, 0), WIRE_NONE);
        if (round & 1) reload(r);
        int64_t leave = txn_shard_serial(r->shard);
        assert_true(leave >= last_marker);
        assert_int_equal(end(r, &producer, true, false), WIRE_NONE);
        if (round & 2) reload(r);
        last_marker = next_decision(r).serial;
        assert_true(last_marker > leave);
        mark(r, 0);
        if (round & 4) reload(r);
    }
}

static void calls_wait_for_the_markers_but_not_for_ever(void **state) {
    rig *r = *state;
    coord_producer producer = newcomer(r);
    assert_int_equal(add(r, producer, 0), WIRE_NONE);
    assert_int_equal(end(r, &producer, true, true), WIRE_NONE);
    assert_int_equal(add(r, producer, 0), WIRE_CONCURRENT_TRANSACTIONS);
    coord_caller first = {1, .time = r->time, .arrived_ms = r->time.now_ms};
    assert_true(txn_wait(r->shard, &first, tm_str_of("x")));
    pass(r, TXN_WAIT_MS - 1);
    coord_caller second = {2, .time = r->time, .arrived_ms = r->time.now_ms};
    assert_true(txn_wait(r->shard, &second, tm_str_of("x")));
    assert_int_equal(r->woken.count, 0);
    pass(r, 1);
    assert_int_equal(r->woken.count, 1);
    first.time = r->time;
    assert_false(txn_wait(r->shard, &first, tm_str_of("x")));
    next_decision(r);
    mark(r, 0);
    drain(r);
    assert_int_equal(r->woken.count, 2);
    assert_memory_equal(r->woken.items, ((uint64_t[]){1, 2}), 2 * sizeof(uint64_t));
}

static void a_time_out_runs_from_the_first_partition_through_a_reload(void **state) {
    rig *r = *state;
    coord_producer producer = newcomer(r);
    pass(r, 5LL * TIMEOUT_MS);
    assert_int_equal(add(r, producer, 0), WIRE_NONE);
    pass(r, TIMEOUT_MS / 2);
    assert_int_equal(add(r, producer, 1), WIRE_NONE);
    reload(r);
    pass(r, TIMEOUT_MS / 2 - 1);
    assert_string_equal(state_of(r), "Ongoing");
    pass(r, 1);
    txn_decision decision = next_decision(r);
    assert_true(decision.timed_out && !decision.commit);
    assert_producer(decision.producer, producer.id, 1);
    pass(r, 2LL * EXPIRY_MS);
    assert_string_equal(state_of(r), "PrepareAbort");
    mark(r, 0);
    mark(r, 1);
    pass(r, EXPIRY_MS - 1);
    assert_string_equal(state_of(r), "CompleteAbort");
    pass(r, 1);
    reload(r);
    assert_string_equal(state_of(r), "");

    coord_producer retry = producer;
    assert_int_equal(init(r, &producer), WIRE_NONE);
    assert_int_equal(init(r, &retry), WIRE_NONE);
    assert_producer(retry, producer.id, 0);
}

static void a_clock_that_is_behind_does_not_put_a_time_out_off(void **state) {
    rig *r = *state;
    assert_int_equal(add(r, newcomer(r), 0), WIRE_NONE);
    r->time.wall_ms -= EXPIRY_MS;
    reload(r);
    pass(r, TIMEOUT_MS);
    assert_string_equal(state_of(r), "PrepareAbort");
}

static void a_fenced_producer_cannot_abort_its_successors_transaction(void **state) {
    rig *r = *state;
    coord_producer zombie = newcomer(r);
    assert_int_equal(add(r, newcomer(r), 0), WIRE_NONE);
    assert_int_equal(init(r, &zombie), WIRE_PRODUCER_FENCED);
    assert_int_equal(end(r, &zombie, false, true), WIRE_PRODUCER_FENCED);
    assert_string_equal(state_of(r), "Ongoing");
}

static void a_commit_in_the_last_epoch_moves_to_a_new_producer_id(void **state) {
    rig *r = *state;
    coord_producer producer = in_last_epoch(r), retry = producer;
    assert_int_equal(add(r, producer, 0), WIRE_NONE);
    int64_t spare = r->next_producer_id;
    assert_int_equal(end(r, &producer, true, true), WIRE_NONE);
    assert_producer(producer, spare, 0);
    reload(r);
    assert_int_equal(add(r, producer, 0), WIRE_CONCURRENT_TRANSACTIONS);
    assert_producer(next_decision(r).producer, 0, INT16_MAX);
    mark(r, 0);
    reload(r);
    assert_int_equal(add(r, retry, 0), WIRE_INVALID_PRODUCER_ID_MAPPING);
    assert_int_equal(end(r, &retry, true, true), WIRE_NONE);
    assert_producer(retry, spare, 0);
    assert_int_equal(add(r, producer, 0), WIRE_NONE);
}

static void a_time_out_in_the_last_epoch_hands_out_none_above_it(void **state) {
    rig *r = *state;
    coord_producer producer = in_last_epoch(r), retry = producer;
    assert_int_equal(add(r, producer, 0), WIRE_NONE);
    pass(r, TIMEOUT_MS);
    next_decision(r);
    mark(r, 0);
    assert_int_equal(end(r, &producer, false, true), WIRE_PRODUCER_FENCED);
    assert_int_equal(add(r, (coord_producer){0, INT16_MAX}, 0), WIRE_PRODUCER_FENCED);
    int64_t spare = r->next_producer_id;
    assert_int_equal(init(r, &producer), WIRE_NONE);
    assert_producer(producer, spare, 0);
    reload(r);
    assert_int_equal(init(r, &retry), WIRE_NONE);
    assert_producer(retry, spare, 0);
}

static void a_transaction_takes_only_so_many_partitions(void **state) {
    rig *r = *state;
    coord_producer producer = newcomer(r);
    for (int32_t i = 0; i < TXN_PARTITIONS_MAX; i++)
        assert_int_equal(add(r, producer, i), WIRE_NONE);
    assert_int_equal(add(r, producer, TXN_PARTITIONS_MAX), WIRE_POLICY_VIOLATION);
    assert_int_equal(add(r, producer, 0), WIRE_NONE);
    assert_int_equal(end(r, &producer, true, true), WIRE_NONE);
    assert_int_equal(next_decision(r).topics->partitions_count, TXN_PARTITIONS_MAX);
}

static int count_ids_taken(rig *r, size_t id_size) {
    char *id = tm_arena_alloc(&r->arena, id_size, 1);
    for (int count = 0;; count++) {
        memcpy(id, &count, sizeof count);
        txn_call call = {{id, id_size}, nobody, r->time, count};
        wire_error error = txn_init(r->shard, &call, TIMEOUT_MS, &call.producer);
        if (error == WIRE_NONE) continue;
        assert_int_equal(error, WIRE_POLICY_VIOLATION);
        return count;
    }
}

static void a_full_shard_refuses_new_ids_and_serves_the_old(void **state) {
    rig *r = *state;
    newcomer(r);
    assert_int_equal(count_ids_taken(r, sizeof(int)), SHARD_IDS - 1);
    assert_int_equal(add(r, newcomer(r), 0), WIRE_NONE);
}

static void long_ids_fill_a_shard_sooner(void **state) {
    int fit = SHARD_BYTES / INT16_MAX;
    assert_in_range(count_ids_taken(*state, INT16_MAX), fit * 9 / 10, fit);
}

static void replay_refuses_what_it_cannot_read(void **state) {
    rig *r = *state;
    assert_int_equal(add(r, newcomer(r), 0), WIRE_NONE);
    drain(r);
    coord_record record = r->log.items[0];
    txn_shard *shard = txn_shard_new(&(config_transactions){0});
    tm_error err;
    for (tm_bytes cut = {record.value.data, 0}; cut.size < record.value.size; cut.size++) {
        assert_int_not_equal(txn_shard_replay(shard, record.key, cut, &err), TM_OK);
    }
    tm_bytes newer = {(const uint8_t[]){0, 2, 0}, 3};
    assert_int_equal(txn_shard_replay(shard, record.key, newer, &err), TM_UNSUPPORTED);
    assert_int_equal(txn_shard_replay(shard, newer, record.value, &err), TM_OK);
    assert_int_equal(txn_describe(shard, tm_str_of("x"), &r->arena).error_code,
                     WIRE_TRANSACTIONAL_ID_NOT_FOUND);
    txn_shard_free(shard);
}

#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_RIG(no_marker_is_due_before_its_decision_is_committed),
        WITH_RIG(serials_part_the_transactions_of_one_epoch),
        WITH_RIG(calls_wait_for_the_markers_but_not_for_ever),
        WITH_RIG(a_time_out_runs_from_the_first_partition_through_a_reload),
        WITH_RIG(a_clock_that_is_behind_does_not_put_a_time_out_off),
        WITH_RIG(a_fenced_producer_cannot_abort_its_successors_transaction),
        WITH_RIG(a_commit_in_the_last_epoch_moves_to_a_new_producer_id),
        WITH_RIG(a_time_out_in_the_last_epoch_hands_out_none_above_it),
        WITH_RIG(a_transaction_takes_only_so_many_partitions),
        WITH_RIG(a_full_shard_refuses_new_ids_and_serves_the_old),
        WITH_RIG(long_ids_fill_a_shard_sooner),
        WITH_RIG(replay_refuses_what_it_cannot_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
