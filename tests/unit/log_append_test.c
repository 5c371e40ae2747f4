/* Appending, rolling, lookups, copying and cutting, with no faults. */
#include "support/log_rig.h"

static void append_value(log_rig *rig, int32_t value) {
    rig_append(rig, (rig_batch){RIG_RECORDS({1, value, rig->now_ms})});
}

/* Batch i holds offsets 2i and 2i+1. Returns the size of each. */
static size_t append_pairs(log_rig *rig, int count) {
    for (int i = 0; i < count; i++) rig_append(rig, (rig_batch){RIG_RECORDS({1, 5, 9}, {2, 5, 9})});
    return (size_t)(log_get_sizes(rig->log).bytes / (rig_end(rig) / 2));
}

static int64_t next_after(log_rig *rig, log_read_request request) {
    log_slice slice;
    RIG_OK(rig, log_read(rig->log, request, &slice, &rig->err));
    tm_file_unref(slice.region.file);
    return slice.next_offset;
}

static void expect_end(meta_log_end end, int32_t epoch, int64_t offset) {
    assert_int_equal(end.epoch, epoch);
    assert_int_equal(end.offset, offset);
}

TEST(every_record_is_found_by_offset_and_by_time) {
    for (uint64_t seed = 1; seed <= 40; seed++) {
        log_rig *rig = log_rig_new(seed);
        rig->config.index_interval_bytes = (int32_t)rng_range(&rig->chance, 0, 2000);
        rig->config.segment_bytes = rng_range(&rig->chance, 100, 20000);
        rig_configure(rig);
        for (int round = 0; round < 4; round++) {
            rig_fill(rig, 50);
            rig_expect_written(rig);
        }
        log_rig_free(rig);
    }
}

TEST(lookup_in_a_long_segment_reads_little) {
    log_rig *rig = log_rig_new(1);
    rig->config = log_config_default();
    rig->config.index_interval_bytes = 200;
    rig_configure(rig);
    append_pairs(rig, 30000);
    rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    for (int64_t offset = 1; offset < rig_end(rig); offset += 998) {
        int64_t before = memory_fs_get_counts(rig->disk).bytes_read;
        assert_int_equal(next_after(rig, (log_read_request){offset, INT64_MAX, 1, true}),
                         offset + 1);
        assert_in_range(memory_fs_get_counts(rig->disk).bytes_read - before, 0, 32 << 10);
    }
    log_rig_free(rig);
}

static bool may_be_cold(log_rig *rig, int64_t offset) {
    log_slice slice;
    log_read_request request = {offset, INT64_MAX, SIZE_MAX, true, rig->now_ms};
    RIG_OK(rig, log_read(rig->log, request, &slice, &rig->err));
    tm_file_unref(slice.region.file);
    return slice.region.may_be_cold;
}

TEST(the_end_of_a_log_is_taken_to_be_in_memory_only_while_it_is_new) {
    log_rig *rig = log_rig_new(1);
    rig->config = log_config_default();
    rig_configure(rig);
    for (int64_t offset = 0; offset < 40; offset++) {
        rig->now_ms += 100;
        append_value(rig, 1);
        if (offset >= 4) assert_false(may_be_cold(rig, offset - 4));
        if (offset >= 15) assert_true(may_be_cold(rig, offset - 15));
    }
    rig->now_ms += 2000;
    assert_true(may_be_cold(rig, 39));
    append_value(rig, 1);
    assert_true(may_be_cold(rig, 39));
    assert_false(may_be_cold(rig, 40));

    rig->now_ms -= 3600 * 1000; /* A clock that is set back must not keep them new for an hour. */
    assert_true(may_be_cold(rig, 40));
    append_value(rig, 1);
    assert_false(may_be_cold(rig, 41));
    log_rig_free(rig);
}

TEST(the_largest_time_is_found_without_reading_the_batches_after_a_deleted_one) {
    enum { BATCHES = 6 };
    log_rig *rig = log_rig_new(1);
    rig_append(rig, (rig_batch){RIG_RECORDS({0, 0, 9000})});
    for (int i = 1; i < BATCHES; i++) rig_append(rig, (rig_batch){RIG_RECORDS({i, i, 1000 + i})});
    log_raise_start_offset(rig->log, 1);
    log_slice second;
    RIG_OK(rig, log_read(rig->log, (log_read_request){1, 2, 1, true}, &second, &rig->err));
    tm_file_unref(second.region.file);
    /* Reading this one's records would fail. */
    rig_flip(rig, 0, ".log", second.region.position + (int64_t)second.region.size - 1);

    log_record_time found;
    RIG_OK(rig, log_find_largest_time(rig->log, BATCHES, &found, &rig->err));
    assert_int_equal(found.offset, BATCHES - 1);
    log_rig_free(rig);
}

TEST(a_segment_is_filled_exactly_and_named_by_its_first_offset) {
    log_rig *rig = log_rig_new(1);
    rig->config.segment_bytes = 3 * (int64_t)append_pairs(rig, 1);
    rig_configure(rig);
    append_pairs(rig, 6);
    assert_int_equal(rig_count_files(rig, ".log"), 3);
    assert_int_equal(rig_base(rig, 1), 6);
    assert_int_equal(rig_base(rig, 2), 12);
    rig->config.segment_bytes = 10;
    rig_configure(rig);
    append_pairs(rig, 2);
    assert_int_equal(rig_count_files(rig, ".log"), 5);
    rig_expect_written(rig);
    log_rig_free(rig);
}

TEST(a_segment_ends_by_its_age_also_after_a_restart) {
    log_rig *rig = log_rig_new(1);
    rig->config.segment_ms = 100;
    rig_configure(rig);
    rig->now_ms += 5000;
    append_value(rig, 0);
    rig->now_ms += 100;
    append_value(rig, 1);
    assert_int_equal(rig_count_files(rig, ".log"), 1);
    rig_restart(rig, RIG_KILL);
    rig->now_ms++;
    append_value(rig, 2);
    assert_int_equal(rig_base(rig, 1), 2);
    log_rig_free(rig);
}

TEST(a_segment_ends_when_an_index_is_full) {
    log_rig *rig = log_rig_new(1);
    rig->config.index_interval_bytes = 0;
    rig->config.index_bytes_max = 3 * 8;
    rig_configure(rig);
    append_pairs(rig, 5);
    assert_int_equal(rig_base(rig, 1), 8);
    log_rig_free(rig);
}

TEST(a_read_gives_whole_batches_within_its_limits) {
    log_rig *rig = log_rig_new(1);
    size_t size = append_pairs(rig, 10);
    /* Near the end from memory, and after the restart through the index. */
    for (int round = 0; round < 2; round++, rig_restart(rig, RIG_KILL)) {
        assert_int_equal(next_after(rig, (log_read_request){3, 20, 3 * size}), 8);
        assert_int_equal(next_after(rig, (log_read_request){3, 20, 3 * size - 1}), 6);
        assert_int_equal(next_after(rig, (log_read_request){3, 20, size - 1}), 3);
        assert_int_equal(next_after(rig, (log_read_request){3, 20, 0, true}), 4);
        assert_int_equal(next_after(rig, (log_read_request){3, 7, SIZE_MAX}), 6);
        assert_int_equal(next_after(rig, (log_read_request){2, 3, SIZE_MAX, true}), 2);
        assert_int_equal(next_after(rig, (log_read_request){20, 20, SIZE_MAX, true}), 20);
    }
    log_slice slice;
    assert_int_equal(log_read(rig->log, (log_read_request){21, 30}, &slice, &rig->err), TM_INVALID);
    assert_int_equal(log_read(rig->log, (log_read_request){-1, 30}, &slice, &rig->err), TM_INVALID);
    log_rig_free(rig);
}

TEST(an_epoch_ends_where_the_next_marker_starts) {
    log_rig *rig = log_rig_new(1);
    append_pairs(rig, 2);
    RIG_OK(rig, log_add_marker(rig->log, 3, &rig->err));
    RIG_OK(rig, log_add_marker(rig->log, 5, &rig->err));
    append_pairs(rig, 1);
    RIG_OK(rig, log_add_marker(rig->log, 6, &rig->err));
    assert_int_equal(log_add_marker(rig->log, 5, &rig->err), TM_INVALID);
    for (int round = 0; round < 2; round++, rig_restart(rig, RIG_KILL)) {
        expect_end(log_epoch_end(rig->log, 2), 0, 4);
        expect_end(log_epoch_end(rig->log, 4), 3, 4);
        expect_end(log_epoch_end(rig->log, 5), 5, 6);
        expect_end(log_end(rig->log), 6, 6);
        assert_int_equal(log_marker_at(rig->log, 4).epoch, 5);
    }
    log_rig_free(rig);
}

static void read_all_bytes(log_rig *rig, tm_buf *out) {
    rig_offsets bases = rig_bases(rig);
    TM_EACH (base, bases.items, bases.count) rig_read_file(rig, *base, ".log", out);
    TM_VEC_FREE(&bases);
}

TEST(a_copy_has_the_same_bytes_and_markers_whatever_its_segments) {
    for (uint64_t seed = 1; seed <= 20; seed++) {
        log_rig *leader = log_rig_new(seed), *follower = log_rig_new(seed);
        follower->config.segment_bytes = rng_range(&follower->chance, 100, 4000);
        rig_configure(follower);
        rig_fill(leader, 80);
        RIG_OK(leader, log_add_marker(leader->log, 1000, &leader->err));
        while (rig_copy_step(follower, leader, (size_t)rng_range(&follower->chance, 0, 2000))) {
        }
        tm_buf original = {0}, copy = {0};
        read_all_bytes(leader, &original);
        read_all_bytes(follower, &copy);
        assert_int_equal(copy.size, original.size);
        assert_memory_equal(copy.data, original.data, copy.size);
        assert_int_equal(log_get_sizes(follower->log).markers, log_get_sizes(leader->log).markers);
        rig_expect_written(follower);
        tm_buf_free(&original);
        tm_buf_free(&copy);
        log_rig_free(leader);
        log_rig_free(follower);
    }
}

TEST(a_copy_stops_at_a_batch_with_any_byte_changed) {
    log_rig *leader = log_rig_new(1);
    size_t size = append_pairs(leader, 3);
    tm_buf bytes = {0};
    read_all_bytes(leader, &bytes);
    RIG_CHECK(leader, bytes.data != NULL && bytes.size == 3 * size);
    for (size_t at = size; at < 2 * size; at++) {
        log_rig *follower = log_rig_new(at);
        int64_t bad_offset = -1;
        bytes.data[at] ^= 1;
        RIG_CHECK(follower,
                  log_append_replicated(follower->log, tm_buf_bytes(&bytes), (log_markers){0}, 0,
                                        &bad_offset, &follower->err) == TM_CORRUPT);
        RIG_CHECK(follower, bad_offset == 2 && rig_end(follower) == 2);
        bytes.data[at] ^= 1;
        log_rig_free(follower);
    }
    tm_buf_free(&bytes);
    log_rig_free(leader);
}

TEST(a_cut_takes_a_straddling_batch_whole_and_the_later_epochs) {
    log_rig *rig = log_rig_new(1);
    append_pairs(rig, 3);
    RIG_OK(rig, log_add_marker(rig->log, 1, &rig->err));
    append_pairs(rig, 3);
    RIG_OK(rig, log_truncate(rig->log, 9, 1, 0, &rig->err));
    expect_end(log_end(rig->log), 1, 8);
    RIG_OK(rig, log_truncate(rig->log, 100, 0, 0, &rig->err));
    expect_end(log_end(rig->log), 0, 6);
    rig_restart(rig, RIG_LOSE_ALL_UNSYNCED);
    expect_end(log_end(rig->log), 0, 6);
    log_rig_free(rig);
}

TEST(a_log_that_is_cut_and_grown_again_finds_only_its_new_records) {
    for (uint64_t seed = 1; seed <= 40; seed++) {
        log_rig *rig = log_rig_new(seed);
        for (int round = 0; round < 6; round++) {
            rig_fill(rig, 30);
            if (rng_percent(&rig->chance, 50)) rig_flush(rig, LOG_FLUSH_CHECKPOINT);
            rig_expect_written(rig);
            int64_t offset = rng_range(&rig->chance, 0, rig_end(rig) - 1);
            RIG_OK(rig, log_truncate(rig->log, offset, INT32_MAX, 0, &rig->err));
            RIG_CHECK(rig, rig_end(rig) <= offset && rig_end(rig) > offset - 4);
            rig_accept_end(rig);
            rig->now_ms -= rng_range(&rig->chance, 0, 500);
            if (rng_percent(&rig->chance, 30)) rig_restart(rig, RIG_LOSE_SOME_UNSYNCED);
            rig_expect_written(rig);
        }
        log_rig_free(rig);
    }
}

TEST(a_reset_log_starts_at_the_new_offset) {
    log_rig *rig = log_rig_new(1);
    rig_fill(rig, 40);
    rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    RIG_OK(rig, log_reset(rig->log, 5000, 77, &rig->err));
    rig_restart(rig, RIG_LOSE_ALL_UNSYNCED);
    expect_end(log_end(rig->log), 77, 5000);
    assert_int_equal(log_start_offset(rig->log), 5000);
    assert_int_equal(rig_count_files(rig, ".log"), 1);
    rig_fill(rig, 20);
    rig_expect_written(rig);
    log_rig_free(rig);
}

TEST(a_flush_covers_what_was_there_when_it_began_and_nothing_that_was_cut) {
    log_rig *rig = log_rig_new(1);
    append_pairs(rig, 3);
    log_flush *flush = log_flush_begin(rig->log, LOG_FLUSH_CHECKPOINT);
    append_pairs(rig, 1);
    log_flush_run(flush);
    RIG_OK(rig, log_flush_finish(rig->log, flush, &rig->err));
    expect_end(log_durable_end(rig->log), 0, 6);
    assert_true(log_needs_flush(rig->log, LOG_FLUSH_DATA));

    flush = log_flush_begin(rig->log, LOG_FLUSH_CHECKPOINT);
    log_flush_run(flush);
    RIG_OK(rig, log_truncate(rig->log, 2, 0, 0, &rig->err));
    append_pairs(rig, 5);
    RIG_OK(rig, log_flush_finish(rig->log, flush, &rig->err));
    expect_end(log_durable_end(rig->log), 0, 2);
    assert_int_equal(log_recovery_point(rig->log), 0);
    rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    assert_null(log_flush_begin(rig->log, LOG_FLUSH_CHECKPOINT));
    log_rig_free(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_record_is_found_by_offset_and_by_time),
        cmocka_unit_test(lookup_in_a_long_segment_reads_little),
        cmocka_unit_test(the_end_of_a_log_is_taken_to_be_in_memory_only_while_it_is_new),
        cmocka_unit_test(the_largest_time_is_found_without_reading_the_batches_after_a_deleted_one),
        cmocka_unit_test(a_segment_is_filled_exactly_and_named_by_its_first_offset),
        cmocka_unit_test(a_segment_ends_by_its_age_also_after_a_restart),
        cmocka_unit_test(a_segment_ends_when_an_index_is_full),
        cmocka_unit_test(a_read_gives_whole_batches_within_its_limits),
        cmocka_unit_test(an_epoch_ends_where_the_next_marker_starts),
        cmocka_unit_test(a_copy_has_the_same_bytes_and_markers_whatever_its_segments),
        cmocka_unit_test(a_copy_stops_at_a_batch_with_any_byte_changed),
        cmocka_unit_test(a_cut_takes_a_straddling_batch_whole_and_the_later_epochs),
        cmocka_unit_test(a_log_that_is_cut_and_grown_again_finds_only_its_new_records),
        cmocka_unit_test(a_reset_log_starts_at_the_new_offset),
        cmocka_unit_test(a_flush_covers_what_was_there_when_it_began_and_nothing_that_was_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
