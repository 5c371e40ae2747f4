/* What a log makes of crashes, damage, a full disk and a failed sync. */
#include "support/log_rig.h"

/* Some of it checkpointed, some only synced, and the rest neither. Returns the durable end. */
static int64_t write_in_stages(log_rig *rig) {
    rig_fill(rig, 16);
    rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    rig_fill(rig, 8);
    rig_flush(rig, LOG_FLUSH_DATA);
    int64_t durable = rig_end(rig);
    rig_fill(rig, 16);
    return durable;
}

/* The log is a prefix of what was written, at least this long, and works as a new one does. */
static void expect_prefix(log_rig *rig, int64_t end_min) {
    RIG_CHECK(rig, rig_end(rig) >= end_min);
    rig_accept_end(rig);
    rig_expect_written(rig);
    rig_fill(rig, 5);
    rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    rig_restart(rig, RIG_LOSE_ALL_UNSYNCED);
    rig_expect_written(rig);
}

TEST(kill_9_loses_nothing_and_a_power_cut_nothing_that_was_synced) {
    for (uint64_t seed = 1; seed <= 300; seed++) {
        log_rig *rig = log_rig_new(seed);
        int64_t durable = write_in_stages(rig);
        meta_log_end end = log_end(rig->log);
        rig_crash kind = seed > 20 ? RIG_LOSE_SOME_UNSYNCED : seed % RIG_CRASH_KINDS;
        rig_restart(rig, kind);
        RIG_CHECK(rig, kind != RIG_KILL || meta_log_end_compare(log_end(rig->log), end) == 0);
        RIG_CHECK(rig, kind != RIG_LOSE_ALL_UNSYNCED || rig_end(rig) == durable);
        expect_prefix(rig, durable);
        log_rig_free(rig);
    }
}

TEST(a_tail_torn_at_any_byte_is_cut_and_is_no_damage) {
    for (size_t missing = 1, batch_bytes = 1; missing <= batch_bytes; missing++) {
        for (int zeros = 0; zeros < 2; zeros++) {
            log_rig *rig = log_rig_new(1);
            rig_fill(rig, 4);
            int64_t end = rig_end(rig), bytes = log_get_sizes(rig->log).bytes;
            rig_append(rig, (rig_batch){RIG_RECORDS({1, 5, 1000}, {2, 3, 1000})});
            rig_crash_now(rig, RIG_KILL);
            tm_buf file = {0};
            rig_read_file(rig, 0, ".log", &file);
            batch_bytes = file.size - (size_t)bytes;
            file.size -= missing;
            if (zeros) memset(tm_buf_extend(&file, missing + 1), 0, missing + 1);
            rig_write_file(rig, 0, ".log", tm_buf_bytes(&file));
            tm_buf_free(&file);
            RIG_OK(rig, rig_try_open(rig));
            bool is_whole = zeros && missing == 1; /* A record ends in a count of no headers. */
            assert_int_equal(rig_end(rig), is_whole ? end + 2 : end);
            assert_false(log_is_damaged(rig->log));
            expect_prefix(rig, end);
            log_rig_free(rig);
        }
    }
}

TEST(recovery_reads_little_of_what_was_checkpointed) {
    log_rig *rig = log_rig_new(1);
    rig->config.segment_bytes = 1 << 20;
    rig_configure(rig);
    for (int i = 0; i < 30000; i++) rig_append(rig, (rig_batch){RIG_RECORDS({1, i, 1000 + i})});
    int64_t bytes_read[2];
    for (int flushed = 0; flushed < 2; flushed++) {
        if (flushed) rig_flush(rig, LOG_FLUSH_CHECKPOINT);
        rig_fill(rig, 10);
        int64_t before = memory_fs_get_counts(rig->disk).bytes_read;
        rig_restart(rig, RIG_KILL);
        bytes_read[flushed] = memory_fs_get_counts(rig->disk).bytes_read - before;
    }
    assert_true(bytes_read[0] >= log_get_sizes(rig->log).bytes * 9 / 10);
    assert_true(bytes_read[1] <= log_get_sizes(rig->log).bytes / 10);
    rig_expect_written(rig);
    log_rig_free(rig);
}

static void spoil(log_rig *rig, int64_t base, const char *suffix) {
    tm_buf file = {0};
    rig_read_file(rig, base, suffix, &file);
    int64_t kind = rng_range(&rig->chance, 0, 3);
    if (kind == 0) file.size = 0;
    if (kind == 1) memset(tm_buf_extend(&file, 100), 0, 100);
    TM_EACH (byte, file.data, kind == 2 ? file.size : 0) *byte = (uint8_t)rng_next(&rig->chance);
    if (kind == 3 && file.size > 0)
        file.data[rng_range(&rig->chance, 0, (int64_t)file.size - 1)] ^= 4;
    rig_write_file(rig, base, suffix, tm_buf_bytes(&file));
    tm_buf_free(&file);
}

TEST(indexes_that_are_empty_or_wrong_change_no_answer) {
    for (uint64_t seed = 1; seed <= 300; seed++) {
        log_rig *rig = log_rig_new(seed);
        rig_fill(rig, 40);
        rig_flush(rig, LOG_FLUSH_CHECKPOINT);
        rig_crash_now(rig, RIG_KILL);
        rig_offsets bases = rig_bases(rig);
        TM_EACH (base, bases.items, bases.count) {
            if (rng_percent(&rig->chance, 60)) spoil(rig, *base, ".index");
            if (rng_percent(&rig->chance, 60)) spoil(rig, *base, ".timeindex");
        }
        TM_VEC_FREE(&bases);
        RIG_OK(rig, rig_try_open(rig));
        RIG_CHECK(rig, !log_is_damaged(rig->log));
        rig_expect_written(rig);
        log_rig_free(rig);
    }
}

TEST(a_crash_at_any_step_of_recovery_does_no_harm) {
    int64_t steps = 0;
    for (uint64_t seed = 1; seed <= 24; seed++) {
        log_rig *calm = log_rig_new(seed);
        write_in_stages(calm);
        rig_restart(calm, RIG_LOSE_SOME_UNSYNCED);
        bool interrupted = true;
        for (int64_t step = 0; interrupted; step++, steps++) {
            log_rig *rig = log_rig_new(seed);
            write_in_stages(rig);
            rig_crash_now(rig, RIG_LOSE_SOME_UNSYNCED);
            memory_fs_freeze_after(rig->disk, step);
            tm_rc rc = rig_try_open(rig);
            interrupted = memory_fs_is_frozen(rig->disk);
            RIG_CHECK(rig, interrupted || rc == TM_OK);
            rig->chance.state += (uint64_t)step;
            rig_restart(rig, (seed + (uint64_t)step) % RIG_CRASH_KINDS);
            RIG_CHECK(rig, rig_end(rig) == rig_end(calm));
            RIG_CHECK(rig, log_is_damaged(rig->log) == log_is_damaged(calm->log));
            expect_prefix(rig, 0);
            log_rig_free(rig);
        }
        log_rig_free(calm);
    }
    assert_true(steps > 24 * 5);
}

/* Returns an offset below which nothing may be lost, or -1 if the log may have been emptied. */
typedef int64_t operation(log_rig *rig, int64_t durable);

static int64_t cut_deep(log_rig *rig, int64_t durable) {
    int64_t offset = rng_range(&rig->chance, 0, rig_end(rig) - 1);
    TM_UNUSED tm_rc rc = log_truncate(rig->log, offset, INT32_MAX, 0, &rig->err);
    return tm_min(durable, rig_end(rig));
}

static int64_t checkpoint(log_rig *rig, int64_t durable) {
    return log_flush_now(rig->log, LOG_FLUSH_CHECKPOINT, &rig->err) == TM_OK ? rig_end(rig)
                                                                             : durable;
}

static int64_t restart_further_on(log_rig *rig, TM_UNUSED int64_t durable) {
    TM_UNUSED tm_rc rc = log_reset(rig->log, 5000, 900, &rig->err);
    return -1;
}

static void crash_at_every_step(operation *run) {
    for (uint64_t seed = 1; seed <= 12; seed++) {
        bool interrupted = true;
        for (int64_t step = 0; interrupted; step++) {
            log_rig *rig = log_rig_new(seed);
            int64_t durable = write_in_stages(rig);
            rig_flush(rig, LOG_FLUSH_DATA);
            memory_fs_freeze_after(rig->disk, step);
            int64_t end_min = run(rig, durable);
            meta_log_end shown = log_end(rig->log);
            interrupted = memory_fs_is_frozen(rig->disk);
            rig->chance.state += (uint64_t)step;
            rig_restart(rig, (seed + (uint64_t)step) % RIG_CRASH_KINDS);
            RIG_CHECK(rig, interrupted || meta_log_end_compare(log_end(rig->log), shown) == 0);
            RIG_CHECK(rig, !log_is_damaged(rig->log));
            expect_prefix(rig, end_min);
            log_rig_free(rig);
        }
    }
}

TEST(a_crash_at_any_step_of_a_cut_leaves_a_prefix) {
    crash_at_every_step(cut_deep);
}

TEST(a_crash_at_any_step_of_a_checkpoint_leaves_a_prefix) {
    crash_at_every_step(checkpoint);
}

TEST(a_crash_at_any_step_of_a_reset_leaves_a_prefix_or_the_new_start) {
    crash_at_every_step(restart_further_on);
}

static int64_t stored_bytes(log_rig *rig) {
    tm_fs_listing listing;
    RIG_OK(rig, tm_fs_list(memory_fs_interface(rig->disk), RIG_PATH, &listing, &rig->err));
    int64_t bytes = 0;
    TM_EACH (entry, listing.entries.items, listing.entries.count) {
        if (strstr(entry->name, ".log") != NULL || strstr(entry->name, ".quarantine") != NULL)
            bytes += entry->size;
    }
    tm_fs_listing_free(&listing);
    return bytes;
}

TEST(a_bad_batch_with_sound_ones_after_it_is_damage_and_no_byte_is_thrown_away) {
    for (uint64_t seed = 1; seed <= 100; seed++) {
        log_rig *rig = log_rig_new(seed);
        rig_fill(rig, 3);
        int64_t offset = rig_end(rig), position = log_get_sizes(rig->log).bytes;
        rig_append(rig, (rig_batch){RIG_RECORDS({1, 5, 1000}, {2, 3, 1000})});
        int64_t size = log_get_sizes(rig->log).bytes - position;
        rig_fill(rig, 25);
        int64_t bytes = stored_bytes(rig);
        rig_crash_now(rig, RIG_KILL);
        rig_flip(rig, 0, ".log", position + rng_range(&rig->chance, 17, size - 1));
        RIG_OK(rig, rig_try_open(rig));
        RIG_CHECK(rig, rig_end(rig) == offset && log_is_damaged(rig->log));
        RIG_CHECK(rig, stored_bytes(rig) == bytes);
        expect_prefix(rig, offset);
        RIG_CHECK(rig, log_is_damaged(rig->log));
        RIG_OK(rig, log_clear_damage(rig->log, &rig->err));
        rig_restart(rig, RIG_LOSE_ALL_UNSYNCED);
        RIG_CHECK(rig, !log_is_damaged(rig->log));
        log_rig_free(rig);
    }
}

TEST(a_synced_segment_that_is_short_is_damage) {
    for (size_t segment = 0; segment < 3; segment++) {
        log_rig *rig = log_rig_new(1);
        rig_fill(rig, 50);
        rig_flush(rig, LOG_FLUSH_CHECKPOINT);
        rig_crash_now(rig, RIG_KILL);
        int64_t base = rig_base(rig, segment);
        rig_write_file(rig, base, ".log", (tm_bytes){0});
        RIG_OK(rig, rig_try_open(rig));
        assert_true(log_is_damaged(rig->log));
        assert_int_equal(rig_end(rig), base);
        expect_prefix(rig, base);
        log_rig_free(rig);
    }
}

TEST(a_bad_batch_below_the_recovery_point_is_named_and_set_aside) {
    log_rig *rig = log_rig_new(1);
    rig_fill(rig, 50);
    rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    int64_t base = rig_base(rig, 1), bytes = stored_bytes(rig);
    rig_flip(rig, base, ".log", WIRE_BATCH_HEADER_BYTES + 2);
    RIG_OK(rig, log_verify(rig->log, base - 1, &rig->err));
    assert_int_equal(log_verify(rig->log, base, &rig->err), TM_CORRUPT);
    char *place = tm_format("%020d.log\" is corrupt at offset %d,", (int)base, (int)base);
    assert_non_null(strstr(rig->err.message, place));
    free(place);
    RIG_OK(rig, log_quarantine(rig->log, base, 0, &rig->err));
    rig_restart(rig, RIG_LOSE_ALL_UNSYNCED);
    assert_true(log_is_damaged(rig->log));
    assert_int_equal(rig_end(rig), base);
    assert_int_equal(stored_bytes(rig), bytes);
    log_rig_free(rig);
}

/* Three synced batches of one record, with a byte of one of them changed while the log is shut. */
static log_rig *reopen_with_flip(int64_t start_offset, int64_t batch, int64_t byte) {
    log_rig *rig = log_rig_new(1);
    int64_t position = 0;
    for (int i = 0; i < 3; i++) {
        if (i == batch) position = log_get_sizes(rig->log).bytes + byte;
        rig_append(rig, (rig_batch){RIG_RECORDS({1, i, 1000})});
    }
    log_raise_start_offset(rig->log, start_offset);
    rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    rig_crash_now(rig, RIG_KILL);
    rig_flip(rig, 0, ".log", position);
    rig_write_file(rig, 0, ".index", (tm_bytes){0}); /* So that the start meets every batch. */
    RIG_OK(rig, rig_try_open(rig));
    return rig;
}

TEST(damage_within_a_batch_below_the_log_start_costs_no_record) {
    enum { LAST_BYTE_OF_EPOCH = 15 };
    static const int64_t bytes[] = {LAST_BYTE_OF_EPOCH, WIRE_BATCH_HEADER_BYTES + 2};
    TM_EACH (byte, bytes, TM_COUNT(bytes)) {
        for (int64_t start = 0; start <= 3; start++) {
            for (int64_t batch = 0; batch < 3; batch++) {
                log_rig *rig = reopen_with_flip(start, batch, *byte);
                bool is_harmless = batch < start && batch < 2;
                assert_int_equal(log_is_damaged(rig->log), !is_harmless);
                assert_int_equal(rig_end(rig), is_harmless ? 3 : batch);
                if (is_harmless) rig_expect_written(rig);
                log_rig_free(rig);
            }
        }
    }
}

TEST(a_full_disk_refuses_a_batch_whole_and_the_log_goes_on_when_space_returns) {
    for (uint64_t seed = 1; seed <= 200; seed++) {
        log_rig *rig = log_rig_new(seed);
        rig_fill(rig, 10);
        memory_fs_set_capacity(rig->disk,
                               memory_fs_used_bytes(rig->disk) + rng_range(&rig->chance, 0, 2500));
        for (int refused = 0; refused < 3;) {
            tm_rc rc = rig_try_append_random(rig);
            RIG_CHECK(rig, rc == TM_OK || rc == TM_NO_SPACE);
            refused += rc != TM_OK;
        }
        rig_expect_written(rig);
        if (seed % 2 == 0) rig_restart(rig, RIG_KILL);
        rig_expect_written(rig);
        memory_fs_set_capacity(rig->disk, INT32_MAX);
        RIG_CHECK(rig, !log_is_damaged(rig->log));
        expect_prefix(rig, (int64_t)rig->written.count);
        log_rig_free(rig);
    }
}

TEST(a_failed_sync_is_never_tried_again_and_called_success) {
    log_rig *rig = log_rig_new(1);
    rig_fill(rig, 3);
    memory_fs_fail_syncs(rig->disk, true);
    assert_int_equal(log_flush_now(rig->log, LOG_FLUSH_DATA, &rig->err), TM_SYNC_FAILED);
    memory_fs_fail_syncs(rig->disk, false);
    int64_t syncs = memory_fs_get_counts(rig->disk).syncs;
    assert_int_equal(log_flush_now(rig->log, LOG_FLUSH_DATA, &rig->err), TM_SYNC_FAILED);
    assert_int_equal(log_flush_now(rig->log, LOG_FLUSH_CHECKPOINT, &rig->err), TM_SYNC_FAILED);
    assert_int_equal(rig_try_append_random(rig), TM_SYNC_FAILED);
    assert_int_equal(memory_fs_get_counts(rig->disk).syncs, syncs);
    assert_int_equal(log_durable_end(rig->log).offset, 0);
    log_rig_free(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kill_9_loses_nothing_and_a_power_cut_nothing_that_was_synced),
        cmocka_unit_test(a_tail_torn_at_any_byte_is_cut_and_is_no_damage),
        cmocka_unit_test(recovery_reads_little_of_what_was_checkpointed),
        cmocka_unit_test(indexes_that_are_empty_or_wrong_change_no_answer),
        cmocka_unit_test(a_crash_at_any_step_of_recovery_does_no_harm),
        cmocka_unit_test(a_crash_at_any_step_of_a_cut_leaves_a_prefix),
        cmocka_unit_test(a_crash_at_any_step_of_a_checkpoint_leaves_a_prefix),
        cmocka_unit_test(a_crash_at_any_step_of_a_reset_leaves_a_prefix_or_the_new_start),
        cmocka_unit_test(a_bad_batch_with_sound_ones_after_it_is_damage_and_no_byte_is_thrown_away),
        cmocka_unit_test(a_synced_segment_that_is_short_is_damage),
        cmocka_unit_test(a_bad_batch_below_the_recovery_point_is_named_and_set_aside),
        cmocka_unit_test(damage_within_a_batch_below_the_log_start_costs_no_record),
        cmocka_unit_test(a_full_disk_refuses_a_batch_whole_and_the_log_goes_on_when_space_returns),
        cmocka_unit_test(a_failed_sync_is_never_tried_again_and_called_success),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
