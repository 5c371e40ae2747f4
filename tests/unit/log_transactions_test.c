/* Transactions in one log: producer state, the last stable offset and the index of aborts, through
 * cuts, crashes and deletions. log_compaction_test.c has compaction. */
#include "log/files.h"
#include "support/log_txn_rig.h"

#define ONE_RECORD ((rig_batch){RIG_RECORDS({1, 1, 1000})})

static log_sequence_verdict verdict(log_rig *rig, int64_t id, int16_t epoch, int32_t sequence,
                                    uint16_t attributes) {
    tm_buf bytes = {0};
    rig_encode((rig_batch){RIG_RECORDS({1, 1, 1000}), .attributes = attributes, .producer_id = id,
                           .producer_epoch = epoch, .sequence = sequence},
               &bytes);
    log_sequence_check answer = log_check_sequence(rig->log, tm_buf_bytes(&bytes), rig->now_ms);
    tm_buf_free(&bytes);
    return answer.verdict;
}

static void restart_from_a_snapshot(log_rig *rig) {
    rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    rig_restart(rig, RIG_KILL);
}

TEST(the_stable_offset_waits_for_a_marker_below_the_high_watermark) {
    log_rig *rig = log_rig_new(1);
    rig_append(rig, ONE_RECORD);
    rig_write_in(rig, 1, true, ONE_RECORD);
    rig_write_in(rig, 2, false, ONE_RECORD);
    rig_write_in(rig, 4, true, ONE_RECORD);
    rig_close_transaction(rig, 2);
    rig_close_transaction(rig, 1);
    rig_close_transaction(rig, 4);
    rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    const int64_t expected[] = {0, 1, 1, 1, 1, 1, 3, 7};
    for (int64_t high_watermark = 0; high_watermark <= 7; high_watermark++) {
        assert_int_equal(log_stable_offset(rig->log, high_watermark), expected[high_watermark]);
        log_note_high_watermark(rig->log, high_watermark);
        assert_int_equal(log_stable_offset(rig->log, high_watermark), expected[high_watermark]);
    }
    log_rig_free(rig);
}

TEST(a_marker_in_a_new_epoch_fences_and_one_in_the_same_lets_the_sequence_go_on) {
    enum { IN = WIRE_BATCH_TRANSACTIONAL };
    log_rig *rig = log_rig_new(1);
    for (int64_t id = 1; id <= 2; id++) rig_write_in(rig, id, true, ONE_RECORD);
    for (int i = 0; i < 2; i++, restart_from_a_snapshot(rig)) {
        assert_int_equal(verdict(rig, 1, 0, 1, IN), LOG_SEQUENCE_NEW);
        assert_int_equal(verdict(rig, 1, 0, 1, 0), LOG_SEQUENCE_IN_TRANSACTION);
        assert_int_equal(verdict(rig, 1, 1, 0, 0), LOG_SEQUENCE_IN_TRANSACTION);
    }
    rig_close_all(rig);
    rig_close_transaction(rig, 4);
    for (int i = 0; i < 2; i++, restart_from_a_snapshot(rig)) {
        assert_int_equal(verdict(rig, 1, 0, 0, IN), LOG_SEQUENCE_DUPLICATE);
        assert_int_equal(verdict(rig, 1, 0, 1, 0), LOG_SEQUENCE_NEW);
        for (int64_t id = 2; id <= 4; id += 2) {
            log_producer_summary producer;
            assert_true(log_find_producer(rig->log, id, &producer));
            assert_int_equal(producer.coordinator_epoch, 7);
            assert_int_equal(verdict(rig, id, 0, 0, IN), LOG_SEQUENCE_OLD_EPOCH);
            assert_int_equal(verdict(rig, id, 1, 1, IN), LOG_SEQUENCE_OUT_OF_ORDER);
            assert_int_equal(verdict(rig, id, 1, 0, IN), LOG_SEQUENCE_NEW);
        }
    }
    log_rig_free(rig);
}

TEST(an_open_transaction_is_neither_expired_nor_pushed_out) {
    log_rig *rig = log_rig_new(1);
    rig->config.producers_max = 2;
    rig_configure(rig);
    for (int64_t id = 1; id <= 2; id++) rig_write_in(rig, id, true, ONE_RECORD);
    rig->now_ms += INT32_MAX;
    log_expire_producers(rig->log, rig->now_ms);
    assert_int_equal(verdict(rig, 9, 0, 0, 0), LOG_SEQUENCE_TOO_MANY_PRODUCERS);
    for (int64_t id = 4; id <= 8; id++) rig_close_transaction(rig, id);
    assert_int_equal(log_get_sizes(rig->log).producers, 3);
    restart_from_a_snapshot(rig);
    assert_int_equal(log_get_sizes(rig->log).open_transactions, 2);
    assert_int_equal(log_stable_offset(rig->log, rig_end(rig)), 0);
    rig_close_all(rig);
    log_expire_producers(rig->log, rig->now_ms + 1);
    assert_int_equal(log_get_sizes(rig->log).producers, 0);
    log_rig_free(rig);
}

TEST(a_cut_reopens_a_transaction_even_if_its_producer_has_expired) {
    for (int restarts = 0; restarts <= 1; restarts++) {
        log_rig *rig = log_rig_new(1);
        rig_write_in(rig, 1, false, ONE_RECORD);
        rig_close_transaction(rig, 1);
        log_note_high_watermark(rig->log, 2);
        log_expire_producers(rig->log, rig->now_ms + 1);
        if (restarts > 0) restart_from_a_snapshot(rig);
        RIG_OK(rig, log_truncate(rig->log, 1, INT32_MAX, rig->now_ms, &rig->err));
        log_aborted_list aborted = {0};
        RIG_OK(rig, log_find_aborted(rig->log, 0, 1, &aborted, &rig->err));
        assert_int_equal(aborted.count, 0);
        assert_int_equal(log_stable_offset(rig->log, 1), 0);
        log_rig_free(rig);
    }
}

TEST(retention_stops_at_an_open_transaction_and_a_raised_start_does_not) {
    log_rig *rig = log_rig_new(1);
    rig_fill(rig, 3);
    rig_roll(rig);
    rig_write_in(rig, 1, false, ONE_RECORD);
    rig_roll(rig);
    rig_write_in(rig, 1, false, ONE_RECORD);
    log_retention nothing = {.age_ms_max = -1, .bytes_max = 0};
    assert_int_equal(log_retained_start(rig->log, nothing, rig_end(rig), 0), rig_base(rig, 1));

    int64_t start = rig_base(rig, 2);
    int32_t deleted = 0;
    log_raise_start_offset(rig->log, start);
    RIG_OK(rig, log_delete_segments(&rig->guard, 0, rig->now_ms, &deleted, &rig->err));
    rig_restart(rig, RIG_LOSE_ALL_UNSYNCED);
    assert_int_equal(log_stable_offset(rig->log, rig_end(rig)), start);
    rig_close_transaction(rig, 1);
    rig_expect_isolation(rig);
    assert_int_equal(log_retained_start(rig->log, nothing, rig_end(rig), 0), rig_end(rig));
    log_rig_free(rig);
}

static log_rig *with_transactions(uint64_t seed, int batches) {
    log_rig *rig = log_rig_new(seed);
    rig->producer_count = 5;
    rig_fill_mixed(rig, batches / 2);
    rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    rig_fill_mixed(rig, batches / 2);
    return rig;
}

static tm_rc try_chore(log_rig *rig, int kind) {
    int32_t deleted = 0;
    if (kind == 0) return log_flush_now(rig->log, LOG_FLUSH_CHECKPOINT, &rig->err);
    if (kind == 1) {
        int64_t offset = rng_range(&rig->chance, log_start_offset(rig->log), rig_end(rig));
        return log_truncate(rig->log, offset, INT32_MAX, rig->now_ms, &rig->err);
    }
    log_raise_start_offset(rig->log, rng_range(&rig->chance, 0, rig_end(rig)));
    return log_delete_segments(&rig->guard, 0, rig->now_ms, &deleted, &rig->err);
}

static void crash_twice(log_rig *rig) {
    rng *chance = &rig->chance;
    rig_crash_now(rig, rng_percent(chance, 20) ? RIG_KILL : RIG_LOSE_SOME_UNSYNCED);
    memory_fs_freeze_after(rig->disk, rng_range(chance, 0, 20));
    RIG_CHECK(rig, rig_try_open(rig) == TM_OK || memory_fs_is_frozen(rig->disk));
    rig_restart(rig, (rig_crash)rng_range(chance, 0, RIG_CRASH_KINDS - 1));
}

static void expect_all_well(log_rig *rig) {
    rig_accept_end(rig);
    rig->high_watermark = rng_range(&rig->chance, log_start_offset(rig->log), rig_end(rig));
    RIG_CHECK(rig, !log_is_damaged(rig->log));
    rig_expect_written(rig);
    rig_expect_isolation(rig);
}

TEST(random_histories_keep_aborted_records_from_readers) {
    const char *wanted = getenv("TIDEMARK_TEST_LOG_SEEDS");
    uint64_t seeds = wanted != NULL ? strtoull(wanted, NULL, 10) : 100;
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        log_rig *rig = with_transactions(seed, 10);
        rng *chance = &rig->chance;
        rig->config.segment_bytes = rng_range(chance, 300, 8000);
        rig_configure(rig);
        for (int step = 0; step < 25; step++) {
            rig_fill_mixed(rig, (int)rng_range(chance, 0, 30));
            bool crashes = rng_percent(chance, 40);
            if (crashes) memory_fs_freeze_after(rig->disk, rng_range(chance, 0, 30));
            tm_rc rc = try_chore(rig, (int)rng_range(chance, 0, 4) / 2);
            RIG_CHECK(rig, rc == TM_OK || memory_fs_is_frozen(rig->disk));
            if (crashes) crash_twice(rig);
            expect_all_well(rig);
        }
        log_rig_free(rig);
    }
}

TEST(a_crash_at_any_step_of_a_checkpoint_a_cut_or_a_deletion_loses_no_abort) {
    int64_t steps = 0;
    for (uint64_t seed = 1; seed <= 36; seed++) {
        bool interrupted = true;
        for (int64_t step = 0; interrupted; step++, steps++) {
            log_rig *rig = with_transactions(seed, 70);
            rig_flush(rig, seed % 2 == 0 ? LOG_FLUSH_DATA : LOG_FLUSH_CHECKPOINT);
            memory_fs_freeze_after(rig->disk, step);
            tm_rc rc = try_chore(rig, (int)(seed % 3));
            interrupted = memory_fs_is_frozen(rig->disk);
            RIG_CHECK(rig, interrupted || rc == TM_OK);
            rig->chance.state += (uint64_t)step;
            crash_twice(rig);
            expect_all_well(rig);
            rig_fill_mixed(rig, 10);
            rig_close_all(rig);
            restart_from_a_snapshot(rig);
            expect_all_well(rig);
            log_rig_free(rig);
        }
    }
    assert_true(steps > 36 * 10);
}

TEST(a_deleted_segment_that_a_crash_brings_back_still_has_its_aborts) {
    int returns = 0;
    for (uint64_t seed = 1; seed <= 1000; seed++) {
        log_rig *rig = log_rig_new(seed);
        int32_t deleted = 0;
        rig_write_in(rig, 1, false, ONE_RECORD);
        rig_close_transaction(rig, 1);
        rig_roll(rig);
        rig_flush(rig, LOG_FLUSH_CHECKPOINT);
        log_raise_start_offset(rig->log, 2);
        memory_fs_freeze_after(rig->disk, (int64_t)seed % 8);
        tm_rc rc = log_delete_segments(&rig->guard, 0, rig->now_ms, &deleted, &rig->err);
        RIG_CHECK(rig, rc == TM_OK || memory_fs_is_frozen(rig->disk));
        rig_restart(rig, RIG_LOSE_SOME_UNSYNCED);
        returns += log_start_offset(rig->log) == 0;
        expect_all_well(rig);
        log_rig_free(rig);
    }
    assert_true(returns > 0);
}

TEST(a_follower_that_starts_inside_transactions_hides_what_they_abort) {
    for (uint64_t seed = 1; seed <= 100; seed++) {
        log_rig *leader = with_transactions(seed, 60), *follower = log_rig_new(seed);
        log_raise_start_offset(leader->log, rng_range(&leader->chance, 1, rig_end(leader)));
        int64_t start = log_copy_start(leader->log);
        RIG_OK(follower, log_reset(follower->log, start, log_marker_at(leader->log, start).epoch,
                                   &follower->err));
        while (rig_copy_step(follower, leader, 400)) {
            if (rng_percent(&follower->chance, 30)) restart_from_a_snapshot(follower);
            expect_all_well(follower);
        }
        log_rig_free(leader);
        log_rig_free(follower);
    }
}

/* All in one synced segment, whose index has many pages. */
static log_rig *with_many_aborts(int count) {
    log_rig *rig = log_rig_new(1);
    rig->config = log_config_default();
    rig_configure(rig);
    for (int i = 0; i < count; i++) {
        rig_write_in(rig, 1, false, ONE_RECORD);
        rig_close_transaction(rig, 1);
    }
    rig_roll(rig);
    rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    return rig;
}

TEST(a_read_takes_only_the_aborts_that_it_overlaps) {
    log_rig *rig = with_many_aborts(2000);
    log_aborted_list aborted = {0};
    int64_t before = memory_fs_get_counts(rig->disk).bytes_read;
    RIG_OK(rig, log_find_aborted(rig->log, 1001, 1006, &aborted, &rig->err));
    assert_int_equal(aborted.count, 3);
    assert_memory_equal(aborted.items, &((log_aborted){1, 1000, 1001, 1002}), sizeof(log_aborted));
    assert_in_range(memory_fs_get_counts(rig->disk).bytes_read - before, 1, 2000 * 34 / 10);
    rig_expect_isolation(rig);
    TM_VEC_FREE(&aborted);
    log_rig_free(rig);
}

TEST(a_damaged_index_of_aborts_fails_the_read_and_the_next_start_rebuilds_it) {
    enum { BAD_VERSION, BAD_LAST_PRODUCER, CUT_SHORT, ALL_INDEXES_REMOVED, KINDS };
    for (int kind = 0; kind < KINDS; kind++) {
        log_rig *rig = with_many_aborts(20);
        log_folder folder = {memory_fs_interface(rig->disk), RIG_PATH};
        tm_buf sound = {0}, rebuilt = {0};
        rig_read_file(rig, 0, ".txnindex", &sound);
        assert_int_equal(sound.size, 20 * 34);
        if (kind == BAD_VERSION) {
            log_aborted_list aborted = {0};
            rig_flip(rig, 0, ".txnindex", 0);
            assert_int_equal(log_find_aborted(rig->log, 0, 9, &aborted, &rig->err), TM_CORRUPT);
            assert_non_null(strstr(rig->err.message, "00000000000000000000.txnindex"));
        }
        rig_crash_now(rig, RIG_KILL);
        if (kind == BAD_LAST_PRODUCER) rig_flip(rig, 0, ".txnindex", 19 * 34 + 9);
        if (kind == CUT_SHORT) rig_write_file(rig, 0, ".txnindex", (tm_bytes){sound.data, 100});
        const char *const suffixes[] = {".index", ".timeindex", ".txnindex"};
        TM_EACH (suffix, suffixes, kind == ALL_INDEXES_REMOVED ? TM_COUNT(suffixes) : 0)
            RIG_OK(rig, log_folder_remove(&folder, log_numbered(0, *suffix).text, &rig->err));
        RIG_OK(rig, rig_try_open(rig));
        rig_read_file(rig, 0, ".txnindex", &rebuilt);
        assert_int_equal(rebuilt.size, sound.size);
        assert_memory_equal(rebuilt.data, sound.data, sound.size);
        expect_all_well(rig);
        tm_buf_free(&sound);
        tm_buf_free(&rebuilt);
        log_rig_free(rig);
    }
}

TEST(a_log_with_no_abort_has_no_index_of_them) {
    log_rig *rig = log_rig_new(1);
    for (int i = 0; i < 30; i++) {
        rig_write_in(rig, 1, true, ONE_RECORD);
        rig_close_transaction(rig, 1);
        rig_close_transaction(rig, 2);
    }
    restart_from_a_snapshot(rig);
    assert_int_equal(rig_count_files(rig, ".txnindex"), 0);
    log_rig_free(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stable_offset_waits_for_a_marker_below_the_high_watermark),
        cmocka_unit_test(
            a_marker_in_a_new_epoch_fences_and_one_in_the_same_lets_the_sequence_go_on),
        cmocka_unit_test(an_open_transaction_is_neither_expired_nor_pushed_out),
        cmocka_unit_test(a_cut_reopens_a_transaction_even_if_its_producer_has_expired),
        cmocka_unit_test(retention_stops_at_an_open_transaction_and_a_raised_start_does_not),
        cmocka_unit_test(random_histories_keep_aborted_records_from_readers),
        cmocka_unit_test(a_crash_at_any_step_of_a_checkpoint_a_cut_or_a_deletion_loses_no_abort),
        cmocka_unit_test(a_deleted_segment_that_a_crash_brings_back_still_has_its_aborts),
        cmocka_unit_test(a_follower_that_starts_inside_transactions_hides_what_they_abort),
        cmocka_unit_test(a_read_takes_only_the_aborts_that_it_overlaps),
        cmocka_unit_test(a_damaged_index_of_aborts_fails_the_read_and_the_next_start_rebuilds_it),
        cmocka_unit_test(a_log_with_no_abort_has_no_index_of_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
