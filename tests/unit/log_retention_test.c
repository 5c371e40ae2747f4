/* Which segments retention chooses, and that their deletion is safe. */
#include "support/log_rig.h"

static const log_retention by_age = {100, -1};

/* Segment i holds offset i alone, with this timestamp. */
static log_rig *with_segments(const int64_t *timestamps, size_t count) {
    log_rig *rig = log_rig_new(1);
    rig->config.segment_bytes = 1;
    rig_configure(rig);
    TM_EACH (time, timestamps, count) rig_append(rig, (rig_batch){RIG_RECORDS({1, 1, *time})});
    return rig;
}

static tm_rc delete_below(log_rig *rig, int64_t start, int64_t delay_ms) {
    int32_t deleted = 0;
    log_raise_start_offset(rig->log, start);
    return log_delete_segments(&rig->guard, delay_ms, rig->now_ms, &deleted, &rig->err);
}

TEST(only_the_oldest_segments_expire_and_none_beyond_the_high_watermark) {
    log_rig *rig = with_segments((int64_t[]){1000, 1010, 2000, 1000}, 4);
    assert_int_equal(log_retained_start(rig->log, by_age, 4, 1100), 0);
    assert_int_equal(log_retained_start(rig->log, by_age, 4, 1101), 1);
    assert_int_equal(log_retained_start(rig->log, by_age, 4, 2100), 2);
    assert_int_equal(log_retained_start(rig->log, by_age, 4, 2101), 4);
    assert_int_equal(log_retained_start(rig->log, by_age, 3, 2101), 3);
    assert_int_equal(log_retained_start(rig->log, (log_retention){-1, -1}, 4, INT64_MAX), 0);
    log_rig_free(rig);
}

TEST(records_with_no_timestamp_age_from_when_they_were_written) {
    log_rig *rig = with_segments((int64_t[]){-1}, 1);
    assert_int_equal(log_retained_start(rig->log, by_age, 1, rig->now_ms + 100), 0);
    assert_int_equal(log_retained_start(rig->log, by_age, 1, rig->now_ms + 101), 1);
    log_rig_free(rig);
}

TEST(a_segment_goes_only_if_the_rest_hold_the_limit) {
    log_rig *rig = with_segments((int64_t[]){5, 5, 5, 5}, 4);
    int64_t half = log_get_sizes(rig->log).bytes / 2;
    assert_int_equal(log_retained_start(rig->log, (log_retention){-1, half}, 4, 0), 2);
    assert_int_equal(log_retained_start(rig->log, (log_retention){-1, half + 1}, 4, 0), 1);
    assert_int_equal(log_retained_start(rig->log, (log_retention){-1, 0}, 3, 0), 3);
    log_rig_free(rig);
}

TEST(a_slice_outlives_its_segment) {
    log_rig *rig = with_segments((int64_t[]){5, 5}, 2);
    log_slice slice;
    RIG_OK(rig, log_read(rig->log, (log_read_request){0, 2, 1, true}, &slice, &rig->err));
    RIG_OK(rig, delete_below(rig, 2, 0));
    assert_int_equal(rig_base(rig, 0), 2);
    uint8_t bytes[200];
    wire_batch batch;
    RIG_OK(rig, tm_file_read(slice.region.file, 0, bytes, slice.region.size, &rig->err));
    assert_int_equal(wire_batch_check((tm_bytes){bytes, slice.region.size}, &batch), WIRE_BATCH_OK);
    tm_file_unref(slice.region.file);
    log_rig_free(rig);
}

TEST(a_deletion_is_not_taken_for_a_loss_after_a_power_cut_and_a_truncation) {
    log_rig *rig = with_segments((int64_t[]){5, 5, 5, 5}, 4);
    rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    RIG_OK(rig, delete_below(rig, 1, 0));
    rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    /* A power cut may keep the deletion, and lose the file of the log start. */
    rig_crash_now(rig, RIG_KILL);
    RIG_OK(rig,
           tm_fs_remove(memory_fs_interface(rig->disk), RIG_PATH "/log-start-offset", &rig->err));
    RIG_OK(rig, rig_try_open(rig));
    RIG_OK(rig, log_truncate(rig->log, 3, 0, rig->now_ms, &rig->err));
    assert_int_equal(rig_count_files(rig, ".snapshot"), 0);
    rig_restart(rig, RIG_KILL);
    assert_int_equal(log_start_offset(rig->log), 1);
    assert_int_equal(rig_end(rig), 3);
    log_rig_free(rig);
}

TEST(a_delayed_file_goes_when_it_is_due_or_at_the_next_start) {
    log_rig *rig = with_segments((int64_t[]){5, 5, 5}, 3);
    RIG_OK(rig, delete_below(rig, 1, 100));
    rig->now_ms += 99;
    assert_false(log_has_segments_to_delete(rig->log, rig->now_ms));
    RIG_OK(rig, delete_below(rig, 2, 100));
    assert_int_equal(rig_count_files(rig, ".deleted"), 2);
    assert_true(log_has_segments_to_delete(rig->log, ++rig->now_ms));
    RIG_OK(rig, delete_below(rig, 2, 100));
    assert_int_equal(rig_count_files(rig, ".deleted"), 1);
    rig_restart(rig, RIG_KILL);
    assert_int_equal(rig_count_files(rig, ".deleted"), 0);
    log_rig_free(rig);
}

TEST(a_log_under_retention_leaves_nothing_behind) {
    log_rig *rig = log_rig_new(1);
    for (int round = 0; round < 100; round++) {
        rig_fill(rig, 20);
        RIG_OK(rig, delete_below(rig, rig_end(rig) - 10, 0));
        rig_expect_written(rig);
        assert_in_range(rig_count_files(rig, ""), 1, 16);
        assert_in_range(log_get_sizes(rig->log).markers, 1, 12);
    }
    log_rig_free(rig);
}

TEST(deletion_frees_a_disk_that_is_quite_full) {
    for (size_t segments = 0; segments < 4; segments++) {
        log_rig *rig = log_rig_new(1);
        rig_fill(rig, 60);
        int64_t start = segments > 0 ? rig_base(rig, segments) + 1 : rig_end(rig);
        int64_t used = memory_fs_used_bytes(rig->disk);
        memory_fs_set_capacity(rig->disk, used);
        RIG_OK(rig, delete_below(rig, start, 0));
        assert_true(memory_fs_used_bytes(rig->disk) < used);
        rig_restart(rig, RIG_KILL);
        assert_int_equal(log_start_offset(rig->log), start);
        assert_false(log_is_damaged(rig->log));
        assert_int_equal(rig_end(rig), rig->written.count);
        rig_expect_written(rig);
        log_rig_free(rig);
    }
}

TEST(a_crash_at_any_step_of_deletion_keeps_the_rest_and_the_offsets) {
    for (uint64_t seed = 1; seed <= 24; seed++) {
        bool interrupted = true;
        for (int64_t step = 0; interrupted; step++) {
            log_rig *rig = log_rig_new(seed);
            rig_fill(rig, 35);
            if (seed % 2 == 0) rig_flush(rig, LOG_FLUSH_DATA);
            int64_t durable = log_durable_end(rig->log).offset;
            int64_t start = seed % 4 < 2 ? rig_end(rig) : rng_range(&rig->chance, 40, rig_end(rig));
            memory_fs_freeze_after(rig->disk, step);
            tm_rc rc = delete_below(rig, start, seed % 5 == 0 ? 100 : 0);
            interrupted = memory_fs_is_frozen(rig->disk);
            RIG_CHECK(rig, interrupted || rc == TM_OK);
            rig->chance.state += (uint64_t)step;
            rig_restart(rig, (seed + (uint64_t)step) % RIG_CRASH_KINDS);
            RIG_CHECK(rig, !log_is_damaged(rig->log) || durable == 0);
            RIG_CHECK(rig, rig_end(rig) >= durable && log_start_offset(rig->log) <= start);
            RIG_CHECK(rig, interrupted || log_start_offset(rig->log) == start);
            rig_accept_end(rig);
            rig_expect_written(rig);
            log_rig_free(rig);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_oldest_segments_expire_and_none_beyond_the_high_watermark),
        cmocka_unit_test(records_with_no_timestamp_age_from_when_they_were_written),
        cmocka_unit_test(a_segment_goes_only_if_the_rest_hold_the_limit),
        cmocka_unit_test(a_slice_outlives_its_segment),
        cmocka_unit_test(a_deletion_is_not_taken_for_a_loss_after_a_power_cut_and_a_truncation),
        cmocka_unit_test(a_delayed_file_goes_when_it_is_due_or_at_the_next_start),
        cmocka_unit_test(a_log_under_retention_leaves_nothing_behind),
        cmocka_unit_test(deletion_frees_a_disk_that_is_quite_full),
        cmocka_unit_test(a_crash_at_any_step_of_deletion_keeps_the_rest_and_the_offsets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
