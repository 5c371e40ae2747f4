/* Files and leaders' messages that pass their CRCs, and say what cannot be. */
#include "log/files.h"
#include "log/producers.h"
#include "support/log_txn_rig.h"

static const rig_batch two_records = {RIG_RECORDS({1, 5, 1000}, {2, 3, 1000})};

TEST(a_log_cannot_be_brought_to_where_its_offsets_would_wrap) {
    log_rig *rig = log_rig_new(1);
    assert_int_equal(log_reset(rig->log, INT64_MAX - 1, 0, &rig->err), TM_INVALID);
    assert_int_equal(rig_end(rig), 0);

    tm_buf bytes = {0};
    wire_batch batch;
    int64_t bad_offset = -1;
    rig_encode(two_records, &bytes);
    assert_int_equal(wire_batch_parse(tm_buf_bytes(&bytes), &batch), WIRE_BATCH_OK);
    wire_batch_stamp(bytes.data, &batch, INT64_MAX - 3, 0);
    RIG_OK(rig, log_allow_gaps(rig->log, &rig->err));
    assert_int_equal(log_append_replicated(rig->log, tm_buf_bytes(&bytes), (log_markers){0}, 0,
                                           &bad_offset, &rig->err),
                     TM_CORRUPT);

    RIG_OK(rig, log_reset(rig->log, LOG_OFFSET_MAX - 2, 0, &rig->err));
    RIG_OK(rig, log_append(rig->log, bytes.data, bytes.size, 0, &rig->err));
    assert_int_equal(log_append(rig->log, bytes.data, bytes.size, 0, &rig->err), TM_LIMIT);
    rig_restart(rig, RIG_KILL);
    assert_int_equal(rig_end(rig), LOG_OFFSET_MAX);
    tm_buf_free(&bytes);
    log_rig_free(rig);
}

TEST(a_file_named_for_such_an_offset_is_not_the_logs) {
    log_rig *rig = log_rig_new(1);
    rig_append(rig, two_records);
    rig_crash_now(rig, RIG_KILL);
    rig_write_file(rig, INT64_MAX, ".snapshot", (tm_bytes){(const uint8_t *)"?", 1});
    RIG_OK(rig, rig_try_open(rig));
    assert_false(log_is_damaged(rig->log));
    rig_expect_written(rig);
    log_rig_free(rig);
}

TEST(a_producer_snapshot_that_speaks_of_later_offsets_is_passed_over) {
    enum { CRC_AT = 2, COUNT_AT = 6, LAST_OFFSET_AT = 24, TRANSACTION_START_AT = 48 };
    const size_t fields[] = {LAST_OFFSET_AT, TRANSACTION_START_AT};
    TM_EACH (field, fields, TM_COUNT(fields)) {
        log_rig *rig = log_rig_new(1);
        rig_append(rig, (rig_batch){RIG_RECORDS({1, 5, 1000}), .producer_id = 7});
        rig_flush(rig, LOG_FLUSH_CHECKPOINT);
        rig_crash_now(rig, RIG_KILL);
        tm_buf file = {0};
        rig_read_file(rig, 1, ".snapshot", &file);
        tm_store_be64(file.data + *field, 1000);
        tm_store_be32(file.data + CRC_AT, wire_crc32c(file.data + COUNT_AT, file.size - COUNT_AT));
        rig_write_file(rig, 1, ".snapshot", tm_buf_bytes(&file));
        RIG_OK(rig, rig_try_open(rig));
        log_producer_summary producer;
        assert_true(log_find_producer(rig->log, 7, &producer));
        assert_int_equal(producer.last_offset, 0);
        assert_int_equal(producer.transaction_start, -1);
        tm_buf_free(&file);
        log_rig_free(rig);
    }
}

TEST(no_snapshot_of_our_own_is_taken_for_such_a_one) {
    for (uint64_t seed = 1; seed <= 20; seed++) {
        log_rig *rig = log_rig_new(seed);
        rig->producer_count = 3;
        for (int round = 0; round < 10; round++) {
            rig_fill_mixed(rig, 5);
            rig_flush(rig, LOG_FLUSH_CHECKPOINT);
            tm_buf file = {0};
            rig_read_file(rig, rig_end(rig), ".snapshot", &file);
            log_producers producers = {0};
            assert_true(
                log_producers_decode(&producers, tm_buf_bytes(&file), rig_end(rig), INT32_MAX, 0));
            assert_int_equal(producers.open_count, log_get_sizes(rig->log).open_transactions);
            log_producers_clear(&producers);
            tm_buf_free(&file);
        }
        log_rig_free(rig);
    }
}

TEST(an_old_batch_that_claims_offsets_beyond_its_segment_is_damage) {
    enum { LAST_OFFSET_DELTA_AT = 23 };
    log_rig *rig = log_rig_new(1);
    rig_fill(rig, 50);
    rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    int64_t base = rig_base(rig, 1);
    rig_flip(rig, base, ".log", LAST_OFFSET_DELTA_AT + 1);
    log_slice slice;
    log_read_request request = {base, rig_end(rig), 1, true};
    assert_int_equal(log_read(rig->log, request, &slice, &rig->err), TM_CORRUPT);
    assert_non_null(strstr(rig->err.message, "beyond its segment"));
    RIG_OK(rig, log_quarantine(rig->log, base, 0, &rig->err));
    assert_int_equal(rig_end(rig), base);
    log_rig_free(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_log_cannot_be_brought_to_where_its_offsets_would_wrap),
        cmocka_unit_test(a_file_named_for_such_an_offset_is_not_the_logs),
        cmocka_unit_test(a_producer_snapshot_that_speaks_of_later_offsets_is_passed_over),
        cmocka_unit_test(no_snapshot_of_our_own_is_taken_for_such_a_one),
        cmocka_unit_test(an_old_batch_that_claims_offsets_beyond_its_segment_is_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
