/* Compaction against a simple model, with crashes and with other work going on meanwhile. Half
 * of the seeds have transactions. */
#include "log/sorter.h"
#include "support/log_txn_rig.h"
#include "wire/txn_marker.h"

enum { TOMBSTONE_MS = 300 };

static log_compaction options_of(log_rig *rig) {
    return (log_compaction){.lag_ms_max = TM_NEVER,
                            .tombstone_ms = TOMBSTONE_MS,
                            .now_ms = rig->now_ms,
                            .hash_key = tm_uuid_from_random(rig->seed, (uint64_t)rig->now_ms)};
}

static tm_rc try_compact(log_rig *rig, log_compaction options) {
    log_compaction_result result;
    return log_compact(&rig->guard, &options, &result, &rig->err);
}

static log_rig *new_rig(uint64_t seed) {
    log_rig *rig = log_rig_new(seed);
    rig->producer_count = seed / 2 % 2 == 1 ? 4 : 0;
    return rig;
}

static bool is_replaced(const log_rig *rig, const rig_records *records, const rig_record *record,
                        int64_t end) {
    for (const rig_record *later = record + 1;
         later < records->items + records->count && later->offset < end; later++) {
        if (later->key == record->key && record->key != RIG_NO_KEY &&
            !rig_is_aborted(rig, later->offset))
            return true;
    }
    return false;
}

/* The model: what one compaction leaves of the log as it is now. */
static rig_records predict(log_rig *rig, const log_compaction *options) {
    int64_t end = 0; /* Of the segments that are complete and stable. */
    int64_t stable = log_stable_offset(rig->log, rig->high_watermark);
    rig_offsets bases = rig_bases(rig);
    TM_EACH (base, bases.items, bases.count) end = *base <= stable ? *base : end;
    TM_VEC_FREE(&bases);
    rig_records before = rig_read(rig), after = {0};
    TM_EACH (each, before.items, before.count) {
        rig_record record = *each;
        if (is_replaced(rig, &before, each, end) ||
            (record.offset < end && rig_is_aborted(rig, record.offset)))
            continue;
        if (record.offset < end && record.value == RIG_TOMBSTONE && record.key != RIG_NO_KEY) {
            if (record.horizon_ms <= options->now_ms && !options->keeps_tombstones) continue;
            if (record.horizon_ms == TM_NEVER)
                record.horizon_ms = options->now_ms + options->tombstone_ms;
        }
        TM_VEC_PUSH(&after, record);
    }
    TM_VEC_FREE(&before);
    return after;
}

static void compact_as_predicted(log_rig *rig, log_compaction options) {
    rig_records expected = predict(rig, &options);
    meta_log_end end = log_end(rig->log);
    RIG_OK(rig, try_compact(rig, options));
    RIG_CHECK(rig, meta_log_end_compare(log_end(rig->log), end) == 0);
    rig_expect(rig, &expected);
    rig_expect_isolation(rig);
    rig_records found = rig_read(rig);
    for (size_t i = 0; i < found.count; i++) {
        const rig_record *record = &found.items[i];
        RIG_CHECK(rig, record->value != RIG_TOMBSTONE || record->key == RIG_NO_KEY ||
                           record->horizon_ms == expected.items[i].horizon_ms);
    }
    RIG_CHECK(rig, rig_count_files(rig, ".tmp") == 0);
    TM_VEC_FREE(&found);
    TM_VEC_FREE(&expected);
}

static bool has_key(const rig_records *records, int32_t key) {
    TM_EACH (record, records->items, records->count) {
        if (record->key == key) return true;
    }
    return false;
}

/* Holds however far a compaction got: only written records, the last of each key among them, and
 * no value back from the dead. */
static void expect_same_table(log_rig *rig) {
    rig_records found = rig_read(rig);
    rig_expect(rig, &found);
    rig_expect_isolation(rig);
    rig_drop_aborted(rig, &found);
    size_t next = 0;
    TM_EACH (record, rig->written.items, rig->written.count) {
        if (rig_is_aborted(rig, record->offset)) continue;
        if (next < found.count && rig_same(record, &found.items[next])) {
            next++;
        } else if (record->offset >= log_start_offset(rig->log) &&
                   !is_replaced(rig, &rig->written, record, INT64_MAX)) {
            RIG_CHECK(rig, record->key != RIG_NO_KEY && record->value == RIG_TOMBSTONE);
            RIG_CHECK(rig, !has_key(&found, record->key));
        }
    }
    RIG_CHECK(rig, next == found.count);
    TM_VEC_FREE(&found);
}

static void commit_all(log_rig *rig) {
    rig->high_watermark = rig_end(rig);
    log_note_high_watermark(rig->log, rig->high_watermark);
}

static void cut_above_the_high_watermark(log_rig *rig) {
    int64_t offset = rng_range(&rig->chance, rig->high_watermark, rig_end(rig));
    RIG_OK(rig, log_truncate(rig->log, offset, INT32_MAX, rig->now_ms, &rig->err));
    rig_accept_end(rig);
}

static void delete_some(log_rig *rig) {
    int32_t deleted = 0;
    log_raise_start_offset(rig->log, rng_range(&rig->chance, 0, rig->high_watermark / 2));
    rig_flush(rig, LOG_FLUSH_DATA);
    RIG_OK(rig, log_delete_segments(&rig->guard, 0, rig->now_ms, &deleted, &rig->err));
}

static void take_random_step(log_rig *rig) {
    rng *chance = &rig->chance;
    rig_fill_mixed(rig, (int)rng_range(chance, 0, 15));
    if (rng_percent(chance, 70)) commit_all(rig);
    rig_fill_mixed(rig, (int)rng_range(chance, 0, 15));
    log_compaction options = options_of(rig);
    options.keeps_tombstones = rng_percent(chance, 15);
    if (rng_percent(chance, 10)) log_expire_producers(rig->log, rig->now_ms);
    switch (rng_range(chance, 0, 8)) {
    case 0: cut_above_the_high_watermark(rig); break;
    case 1: delete_some(rig); break;
    case 2:
    case 3:
        memory_fs_freeze_after(rig->disk, rng_range(chance, 0, 80));
        RIG_CHECK(rig, try_compact(rig, options) == TM_OK || memory_fs_is_frozen(rig->disk));
        rig_restart(rig, (rig_crash)rng_range(chance, 0, RIG_CRASH_KINDS - 1));
        rig_accept_end(rig);
        break;
    default: compact_as_predicted(rig, options);
    }
    expect_same_table(rig);
}

TEST(random_histories_agree_with_the_model) {
    const char *wanted = getenv("TIDEMARK_TEST_LOG_SEEDS");
    uint64_t seeds = wanted != NULL ? strtoull(wanted, NULL, 10) : 60;
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        log_rig *rig = new_rig(seed);
        rig->key_count = (int32_t)rng_range(&rig->chance, 1, 80);
        rig->config.segment_bytes = rng_range(&rig->chance, 200, 3000);
        rig_configure(rig);
        for (int step = 0; step < 20; step++) take_random_step(rig);
        log_rig_free(rig);
    }
}

/* Compacted once, with tombstones that are now due, and with more after that. */
static log_rig *with_work_to_do(uint64_t seed) {
    log_rig *rig = new_rig(seed);
    rig_fill_mixed(rig, 25);
    commit_all(rig);
    /* It takes a second run to find that a marker has no batches left. */
    for (int runs = rig->producer_count > 0 ? 2 : 1; runs > 0 && seed % 3 != 0; runs--)
        RIG_OK(rig, try_compact(rig, options_of(rig)));
    rig->now_ms += TOMBSTONE_MS;
    rig_fill_mixed(rig, 20);
    commit_all(rig);
    return rig;
}

TEST(a_crash_at_any_step_loses_nothing_and_the_next_run_finishes_the_work) {
    int64_t steps = 0;
    for (uint64_t seed = 1; seed <= 12; seed++) {
        bool interrupted = true;
        for (int64_t step = 0; interrupted; step++, steps++) {
            log_rig *rig = with_work_to_do(seed);
            rig_flush(rig, LOG_FLUSH_DATA);
            int64_t end = rig_end(rig);
            memory_fs_freeze_after(rig->disk, step);
            tm_rc rc = try_compact(rig, options_of(rig));
            interrupted = memory_fs_is_frozen(rig->disk);
            RIG_CHECK(rig, interrupted || rc == TM_OK);
            rig->chance.state += (uint64_t)step;
            rig_crash_now(rig, seed <= 3 ? seed % 2 : RIG_LOSE_SOME_UNSYNCED);
            /* And once more while the start clears up. */
            memory_fs_freeze_after(rig->disk, rng_range(&rig->chance, 0, 15));
            RIG_CHECK(rig, rig_try_open(rig) == TM_OK || memory_fs_is_frozen(rig->disk));
            rig_restart(rig, (rig_crash)(step % RIG_CRASH_KINDS));
            RIG_CHECK(rig, rig_end(rig) == end && !log_is_damaged(rig->log));
            expect_same_table(rig);
            compact_as_predicted(rig, options_of(rig));
            log_rig_free(rig);
        }
    }
    assert_true(steps > 12 * 30);
}

static void append_and_read(log_rig *rig) {
    rig_fill_mixed(rig, 1);
    if (rng_percent(&rig->chance, 20)) rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    expect_same_table(rig);
}

TEST(the_log_takes_appends_and_reads_between_any_two_steps) {
    for (uint64_t seed = 1; seed <= 20; seed++) {
        log_rig *rig = with_work_to_do(seed);
        rig->meanwhile = append_and_read;
        RIG_OK(rig, try_compact(rig, options_of(rig)));
        rig->meanwhile = NULL;
        rig_restart(rig, RIG_KILL);
        expect_same_table(rig);
        log_rig_free(rig);
    }
}

/* The rig's count of locks starts below zero, and the interruption comes at zero. */
static void cut_at_zero(log_rig *rig) {
    if (rig->locks == 0) cut_above_the_high_watermark(rig);
}

static void close_at_zero(log_rig *rig) {
    if (rig->locks != 0) return;
    log_close(rig->log);
    rig->log = NULL;
}

TEST(a_cut_or_a_close_between_any_two_steps_stops_it_safely) {
    int stops = 0;
    for (uint64_t seed = 1; seed <= 8; seed++) {
        bool interrupted = true;
        for (int64_t step = 1; interrupted; step++) {
            log_rig *rig = with_work_to_do(seed);
            rig_fill_mixed(rig, 10);
            rig->locks = -step;
            rig->meanwhile = seed % 2 == 0 ? cut_at_zero : close_at_zero;
            tm_rc rc = try_compact(rig, options_of(rig));
            interrupted = rig->locks >= 0;
            rig->meanwhile = NULL;
            RIG_CHECK(rig, rc == TM_OK || (interrupted && rc == TM_BUSY));
            stops += rc == TM_BUSY;
            if (rig->log == NULL || step % 2 == 0) rig_restart(rig, RIG_KILL);
            expect_same_table(rig);
            RIG_OK(rig, try_compact(rig, options_of(rig)));
            compact_as_predicted(rig, options_of(rig));
            rig_restart(rig, RIG_KILL);
            expect_same_table(rig);
            log_rig_free(rig);
        }
    }
    assert_true(stops > 8 * 15);
}

TEST(a_full_disk_stops_it_and_damages_nothing) {
    int refusals = 0;
    for (uint64_t seed = 1; seed <= 60; seed++) {
        log_rig *rig = with_work_to_do(seed);
        memory_fs_set_capacity(rig->disk, memory_fs_used_bytes(rig->disk) + (int64_t)seed * 15);
        tm_rc rc = try_compact(rig, options_of(rig));
        RIG_CHECK(rig, rc == TM_OK || rc == TM_NO_SPACE);
        RIG_CHECK(rig, rig_count_files(rig, ".tmp") == 0);
        refusals += rc == TM_NO_SPACE;
        expect_same_table(rig);
        memory_fs_set_capacity(rig->disk, INT32_MAX);
        compact_as_predicted(rig, options_of(rig));
        log_rig_free(rig);
    }
    assert_in_range(refusals, 10, 59);
}

TEST(a_follower_copies_a_log_while_both_compact_it) {
    for (uint64_t seed = 1; seed <= 40; seed++) {
        log_rig *leader = new_rig(seed), *follower = log_rig_new(seed);
        follower->config.segment_bytes = 700;
        rig_configure(follower);
        for (int round = 0; round < 12; round++) {
            log_rig *rig = rng_percent(&leader->chance, 60) ? leader : follower;
            rig_fill_mixed(leader, 12);
            commit_all(rig);
            log_compaction options = options_of(leader);
            options.keeps_tombstones = true;
            RIG_OK(rig, try_compact(rig, options));
            rig_copy_step(follower, leader, 600);
            if (rng_percent(&follower->chance, 30)) {
                rig_restart(follower, RIG_LOSE_SOME_UNSYNCED);
                rig_accept_end(follower);
            }
        }
        while (rig_copy_step(follower, leader, 600)) {
        }
        rig_restart(follower, RIG_KILL);
        expect_same_table(follower);
        log_rig_free(leader);
        log_rig_free(follower);
    }
}

TEST(a_cut_into_what_was_compacted_keeps_all_before_it) {
    for (uint64_t seed = 1; seed <= 100; seed++) {
        log_rig *rig = with_work_to_do(seed);
        RIG_OK(rig, try_compact(rig, options_of(rig)));
        rig_records kept = rig_read(rig);
        int64_t offset = rng_range(&rig->chance, 0, rig_end(rig) - 1);
        RIG_OK(rig, log_truncate(rig->log, offset, INT32_MAX, rig->now_ms, &rig->err));
        rig_restart(rig, RIG_LOSE_SOME_UNSYNCED);
        for (; kept.count > 0 && kept.items[kept.count - 1].offset >= rig_end(rig); kept.count--)
            RIG_CHECK(rig, kept.items[kept.count - 1].offset > offset - 4); /* Of one batch. */
        RIG_CHECK(rig, rig_end(rig) <= offset && !log_is_damaged(rig->log));
        rig_expect(rig, &kept);
        rig_accept_end(rig);
        rig_fill_mixed(rig, 20);
        commit_all(rig);
        compact_as_predicted(rig, options_of(rig));
        TM_VEC_FREE(&kept);
        log_rig_free(rig);
    }
}

TEST(a_corrupt_batch_stops_it_before_anything_is_removed) {
    log_rig *rig = with_work_to_do(9);
    int64_t base = rig_base(rig, 2);
    rig_flip(rig, base, ".log", WIRE_BATCH_HEADER_BYTES + 2);
    log_compaction options = options_of(rig);
    log_compaction_result result;
    assert_int_equal(log_compact(&rig->guard, &options, &result, &rig->err), TM_CORRUPT);
    assert_int_equal(result.corrupt_offset, base);
    rig_flip(rig, base, ".log", WIRE_BATCH_HEADER_BYTES + 2);
    rig_expect_written(rig);
    log_rig_free(rig);
}

static void compact_all(log_rig *rig) {
    commit_all(rig);
    compact_as_predicted(rig, options_of(rig));
}

static int count_markers(log_rig *rig) {
    int count = 0;
    tm_buf bytes = {0};
    for (int64_t offset = 0; offset < rig_end(rig);) {
        wire_txn_marker marker;
        offset = rig_read_batches(rig, (log_read_request){offset, INT64_MAX, 1, true}, &bytes);
        count += wire_txn_marker_parse(tm_buf_bytes(&bytes), &marker);
    }
    tm_buf_free(&bytes);
    return count;
}

TEST(an_open_transaction_holds_it_back_and_an_aborted_one_replaces_nothing) {
    log_rig *rig = log_rig_new(1);
    rig_append(rig, (rig_batch){RIG_RECORDS({1, 10, 5}, {2, 20, 5})});
    rig_write_in(rig, 1, false, (rig_batch){RIG_RECORDS({1, 11, 5})});
    rig_write_in(rig, 2, true, (rig_batch){RIG_RECORDS({2, 21, 5})});
    rig_close_transaction(rig, 2);
    rig_roll(rig);
    compact_all(rig);
    rig_close_transaction(rig, 1);
    RIG_OK(rig, try_compact(rig, options_of(rig))); /* That marker is not below the HW yet. */
    rig_expect_written(rig);
    compact_all(rig);
    TM_VEC_REMOVE(&rig->written, 1, 2);
    rig_expect_written(rig);
    log_rig_free(rig);
}

/* Producer 2 aborts one transaction and commits the next. Producer 1, if asked, then aborts. */
static log_rig *with_markers(bool of_two_producers) {
    log_rig *rig = log_rig_new(1);
    rig_write_in(rig, 2, false, (rig_batch){RIG_RECORDS({1, 10, 5})});
    rig_close_transaction(rig, 2);
    rig_write_in(rig, 2, true, (rig_batch){RIG_RECORDS({1, 11, 5})});
    if (of_two_producers) rig_write_in(rig, 1, false, (rig_batch){RIG_RECORDS({2, 20, 5})});
    rig_close_all(rig);
    rig_roll(rig);
    return rig;
}

TEST(a_marker_outlasts_its_batches_as_a_tombstone_does) {
    log_rig *rig = with_markers(false);
    compact_all(rig);
    assert_int_equal(rig_count_files(rig, ".txnindex"), 1);
    rig->now_ms += TOMBSTONE_MS;
    compact_all(rig);
    assert_int_equal(rig_count_files(rig, ".txnindex"), 0);
    rig->now_ms += TOMBSTONE_MS - 1;
    compact_all(rig);
    rig->now_ms++;
    log_compaction lagging = options_of(rig);
    lagging.keeps_tombstones = true;
    compact_as_predicted(rig, lagging);
    assert_int_equal(count_markers(rig), 2);
    log_compaction options = options_of(rig);
    assert_true(log_compaction_urgency(rig->log, &options, rig->high_watermark) > 0);
    compact_all(rig);
    assert_int_equal(count_markers(rig), 1);

    /* The last one fences its producer, for as long as that is remembered. */
    rig_append(rig, (rig_batch){RIG_RECORDS({1, 12, 5})});
    rig_roll(rig);
    rig_restart(rig, RIG_KILL);
    for (int run = 0; run < 8; run++, rig->now_ms += TOMBSTONE_MS) {
        if (run == 4) log_expire_producers(rig->log, rig->now_ms);
        compact_all(rig);
        assert_int_equal(count_markers(rig), run <= 4 ? 1 : 0);
        options = options_of(rig);
        assert_true(log_compaction_urgency(rig->log, &options, rig->high_watermark) == 0);
    }
    log_rig_free(rig);
}

TEST(a_cut_does_not_reopen_a_transaction_whose_marker_has_gone) {
    log_rig *rig = log_rig_new(1);
    rig_write_in(rig, 2, false, (rig_batch){RIG_RECORDS({1, 10, 5})});
    rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    rig_close_transaction(rig, 2);
    rig_roll(rig);
    commit_all(rig);
    rig_append(rig, (rig_batch){RIG_RECORDS({3, 30, 5})});
    log_expire_producers(rig->log, rig->now_ms + 1);
    for (int run = 0; run < 3; run++, rig->now_ms += TOMBSTONE_MS)
        compact_as_predicted(rig, options_of(rig));
    assert_int_equal(count_markers(rig), 0);
    RIG_OK(rig, log_truncate(rig->log, rig->high_watermark, INT32_MAX, rig->now_ms, &rig->err));
    assert_int_equal(log_get_sizes(rig->log).open_transactions, 0);
    log_rig_free(rig);
}

/* An entry without its marker would hide the producer's next transaction. A crash can leave the
 * entry there until the run that removes the marker. */
TEST(no_crash_keeps_an_abort_in_the_index_and_loses_its_marker) {
    bool interrupted = true;
    for (int64_t trial = 0; interrupted; trial++) {
        log_rig *rig = with_markers(true);
        tm_buf stale = {0};
        compact_all(rig);
        rig_read_file(rig, 0, ".txnindex", &stale);
        compact_all(rig);
        rig_crash_now(rig, RIG_KILL);
        rig_write_file(rig, 0, ".txnindex", tm_buf_bytes(&stale));
        RIG_OK(rig, rig_try_open(rig));
        rig->now_ms += TOMBSTONE_MS;
        memory_fs_freeze_after(rig->disk, trial / 10);
        interrupted = try_compact(rig, options_of(rig)) != TM_OK;
        rig->chance.state += (uint64_t)trial;
        rig_restart(rig, RIG_LOSE_SOME_UNSYNCED);
        expect_same_table(rig);
        tm_buf_free(&stale);
        log_rig_free(rig);
    }
}

TEST(small_segments_are_merged) {
    log_rig *rig = log_rig_new(1);
    rig_fill(rig, 400);
    commit_all(rig);
    assert_true(rig_count_files(rig, ".log") > 30);
    compact_as_predicted(rig, options_of(rig));
    compact_as_predicted(rig, options_of(rig));
    assert_in_range(rig_count_files(rig, ".log"), 2, 6);
    assert_int_equal(rig_count_files(rig, ".timeindex"), rig_count_files(rig, ".log"));
    log_rig_free(rig);
}

static bool is_due(log_rig *rig, log_compaction options) {
    options.now_ms = rig->now_ms;
    return log_compaction_urgency(rig->log, &options, rig->high_watermark) > 0;
}

TEST(a_log_is_due_by_its_dirty_share_its_tombstones_and_the_lags) {
    log_rig *rig = log_rig_new(1);
    log_compaction options = options_of(rig);
    options.dirty_ratio_min = 0.5;
    for (int32_t key = 0; key < 10; key++)
        rig_append(rig, (rig_batch){RIG_RECORDS({key, key - 1, rig->now_ms})});
    commit_all(rig);
    assert_false(is_due(rig, options));
    rig_roll(rig);
    assert_true(is_due(rig, options));
    options.lag_ms_min = 1;
    assert_false(is_due(rig, options));
    options.lag_ms_min = 0;
    RIG_OK(rig, try_compact(rig, options));
    rig_roll(rig);
    commit_all(rig);
    rig_restart(rig, RIG_KILL);
    rig->now_ms += TOMBSTONE_MS - 1;
    assert_false(is_due(rig, options));
    options.lag_ms_max = TOMBSTONE_MS - 2;
    assert_true(is_due(rig, options));
    options.lag_ms_max = TM_NEVER;
    rig->now_ms++;
    assert_true(is_due(rig, options));
    options.keeps_tombstones = true;
    assert_false(is_due(rig, options));
    options = options_of(rig);
    RIG_OK(rig, try_compact(rig, options));
    assert_false(is_due(rig, options));
    log_rig_free(rig);
}

/* Each key twice. Returns the bytes read for each byte of the log. */
static double reads_to_compact(int32_t keys) {
    log_rig *rig = log_rig_new(1);
    rig->config = log_config_default();
    rig->config.segment_bytes = 1 << 18;
    rig_configure(rig);
    rig_record records[100];
    for (int32_t value = 0; value < 2 * keys;) {
        TM_EACH (record, records, TM_COUNT(records)) {
            *record = (rig_record){value % keys, value, 5};
            value++;
        }
        rig_append(rig, (rig_batch){records, TM_COUNT(records)});
    }
    rig_roll(rig);
    commit_all(rig);
    log_compaction options = options_of(rig);
    log_compaction_result result;
    options.memory_bytes = 64 << 10;
    int64_t before = memory_fs_get_counts(rig->disk).bytes_read;
    RIG_OK(rig, log_compact(&rig->guard, &options, &result, &rig->err));
    int64_t bytes_read = memory_fs_get_counts(rig->disk).bytes_read - before;
    assert_true(result.bytes_spilled > (int64_t)options.memory_bytes);
    TM_VEC_REMOVE(&rig->written, 0, (size_t)keys);
    rig_expect_written(rig);
    log_rig_free(rig);
    return (double)bytes_read / (double)result.bytes_before;
}

TEST(ten_times_the_keys_in_the_same_memory_cost_about_ten_times_the_reads) {
    assert_true(reads_to_compact(100000) < 1.5 * reads_to_compact(10000));
}

static tm_rc open_spill(void *context, tm_file **file, TM_UNUSED size_t bytes, tm_error *err) {
    return *file != NULL ? TM_OK : tm_fs_open(context, "/spill", TM_OPEN_CREATE, file, err);
}

TEST(the_sorter_keeps_keys_apart_that_share_their_high_half) {
    enum { HIGHS = 20000, LOWS = 3 };
    log_rig *rig = log_rig_new(1);
    int64_t *largest = tm_alloc(HIGHS * LOWS, sizeof *largest);
    log_sorter *sorter = log_sorter_new(0, open_spill, memory_fs_interface(rig->disk));
    for (int i = 0; i < 100000; i++) {
        uint64_t key = (uint64_t)rng_range(&rig->chance, 0, HIGHS * LOWS - 1);
        log_sort_entry entry = {key / LOWS << 40, key % LOWS, rng_range(&rig->chance, 1, 1000)};
        largest[key] = tm_max(largest[key], entry.value);
        RIG_OK(rig, log_sorter_add(sorter, entry, &rig->err));
    }
    RIG_OK(rig, log_sorter_finish(sorter, &rig->err));
    for (uint64_t key = 0; key < HIGHS * LOWS; key++) {
        if (largest[key] == 0) continue;
        const log_sort_entry *entry = log_sorter_peek(sorter);
        RIG_CHECK(rig, entry != NULL && entry->high == key / LOWS << 40 &&
                           entry->low == key % LOWS && entry->value == largest[key]);
        RIG_OK(rig, log_sorter_advance(sorter, &rig->err));
    }
    assert_null(log_sorter_peek(sorter));
    log_sorter_free(sorter);
    free(largest);
    log_rig_free(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_histories_agree_with_the_model),
        cmocka_unit_test(a_crash_at_any_step_loses_nothing_and_the_next_run_finishes_the_work),
        cmocka_unit_test(the_log_takes_appends_and_reads_between_any_two_steps),
        cmocka_unit_test(a_cut_or_a_close_between_any_two_steps_stops_it_safely),
        cmocka_unit_test(a_full_disk_stops_it_and_damages_nothing),
        cmocka_unit_test(a_follower_copies_a_log_while_both_compact_it),
        cmocka_unit_test(a_cut_into_what_was_compacted_keeps_all_before_it),
        cmocka_unit_test(a_corrupt_batch_stops_it_before_anything_is_removed),
        cmocka_unit_test(an_open_transaction_holds_it_back_and_an_aborted_one_replaces_nothing),
        cmocka_unit_test(a_marker_outlasts_its_batches_as_a_tombstone_does),
        cmocka_unit_test(a_cut_does_not_reopen_a_transaction_whose_marker_has_gone),
        cmocka_unit_test(no_crash_keeps_an_abort_in_the_index_and_loses_its_marker),
        cmocka_unit_test(small_segments_are_merged),
        cmocka_unit_test(a_log_is_due_by_its_dirty_share_its_tombstones_and_the_lags),
        cmocka_unit_test(ten_times_the_keys_in_the_same_memory_cost_about_ten_times_the_reads),
        cmocka_unit_test(the_sorter_keeps_keys_apart_that_share_their_high_half),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
