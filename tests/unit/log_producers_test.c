/* What a log knows of idempotent producers, and that it still knows it after any change. */
#include "log/producers.h"
#include "support/log_rig.h"

static rig_batch batch_of(int64_t id, int16_t epoch, int32_t sequence) {
    static const rig_record pair[] = {{1, 1, 1000}, {2, 2, 1000}};
    return (rig_batch){pair, 2, .producer_id = id, .producer_epoch = epoch, .sequence = sequence};
}

static log_sequence_check check(log_rig *rig, rig_batch batch) {
    tm_buf bytes = {0};
    rig_encode(batch, &bytes);
    log_sequence_check answer = log_check_sequence(rig->log, tm_buf_bytes(&bytes), rig->now_ms);
    tm_buf_free(&bytes);
    return answer;
}

static log_sequence_verdict verdict(log_rig *rig, int64_t id, int16_t epoch, int32_t sequence) {
    return check(rig, batch_of(id, epoch, sequence)).verdict;
}

TEST(the_last_five_batches_are_duplicates_and_only_the_next_is_new) {
    log_rig *rig = log_rig_new(1);
    for (int32_t i = 0; i < 7; i++) rig_append(rig, batch_of(9, 0, 2 * i));
    for (int32_t i = 2; i < 7; i++) {
        log_sequence_check answer = check(rig, batch_of(9, 0, 2 * i));
        assert_int_equal(answer.verdict, LOG_SEQUENCE_DUPLICATE);
        assert_int_equal(answer.base_offset, 2 * i);
        assert_int_equal(answer.end_offset, 2 * i + 2);
    }
    assert_int_equal(verdict(rig, 9, 0, 2), LOG_SEQUENCE_OUT_OF_ORDER);
    assert_int_equal(verdict(rig, 9, 0, 13), LOG_SEQUENCE_OUT_OF_ORDER);
    assert_int_equal(verdict(rig, 9, 0, 14), LOG_SEQUENCE_NEW);
    assert_int_equal(check(rig, batch_of(9, 0, 15)).expected_sequence, 14);
    log_rig_free(rig);
}

TEST(a_new_epoch_starts_at_zero_and_fences_the_old) {
    log_rig *rig = log_rig_new(1);
    rig_append(rig, batch_of(9, 3, 0));
    assert_int_equal(verdict(rig, 9, 4, 2), LOG_SEQUENCE_OUT_OF_ORDER);
    assert_int_equal(verdict(rig, 9, 4, 0), LOG_SEQUENCE_NEW);
    rig_append(rig, batch_of(9, 4, 0));
    assert_int_equal(verdict(rig, 9, 3, 2), LOG_SEQUENCE_OLD_EPOCH);
    assert_int_equal(check(rig, batch_of(9, 4, 0)).base_offset, 2);
    log_rig_free(rig);
}

TEST(sequences_wrap) {
    log_rig *rig = log_rig_new(1);
    rig_append(rig, batch_of(8, 0, INT32_MAX - 1));
    rig_append(rig, batch_of(9, 0, INT32_MAX));
    assert_int_equal(verdict(rig, 8, 0, 0), LOG_SEQUENCE_NEW);
    assert_int_equal(verdict(rig, 9, 0, 1), LOG_SEQUENCE_NEW);
    assert_int_equal(verdict(rig, 9, 0, INT32_MAX), LOG_SEQUENCE_DUPLICATE);
    log_rig_free(rig);
}

TEST(a_full_table_takes_a_producer_only_in_place_of_an_idle_one) {
    log_rig *rig = log_rig_new(1);
    rig->config.producers_max = 2;
    rig_configure(rig);
    rig_append(rig, batch_of(1, 0, 0));
    rig_append(rig, batch_of(2, 0, 0));
    assert_int_equal(verdict(rig, 3, 0, 0), LOG_SEQUENCE_TOO_MANY_PRODUCERS);
    rig->now_ms += LOG_PRODUCER_ACTIVE_MS;
    rig_append(rig, batch_of(1, 0, 2));
    assert_int_equal(verdict(rig, 3, 0, 0), LOG_SEQUENCE_NEW);
    rig_append(rig, batch_of(3, 0, 0));
    assert_true(check(rig, batch_of(2, 0, 0)).unknown_producer);
    assert_int_equal(verdict(rig, 1, 0, 0), LOG_SEQUENCE_DUPLICATE);
    log_rig_free(rig);
}

TEST(a_producer_expires_by_when_it_wrote_and_not_by_its_timestamps) {
    log_rig *rig = log_rig_new(1);
    rig_append(rig, batch_of(1, 0, 0));
    rig->now_ms += 10;
    rig_append(rig, batch_of(2, 0, 0));
    log_expire_producers(rig->log, rig->now_ms);
    assert_true(check(rig, batch_of(1, 0, 0)).unknown_producer);
    assert_int_equal(verdict(rig, 2, 0, 0), LOG_SEQUENCE_DUPLICATE);
    log_rig_free(rig);
}

enum { PRODUCERS = 4 };

typedef struct {
    int64_t id, offset;
    int32_t sequence;
} sent_batch;

typedef TM_VEC(sent_batch) sent_batches;

/* Checks one producer's last five batches, and returns its next sequence. */
static int32_t expect_known(log_rig *rig, const sent_batches *sent, int64_t id) {
    int32_t next = 0, seen = 0;
    for (size_t i = sent->count; i-- > 0 && seen < LOG_PRODUCER_BATCHES;) {
        const sent_batch *batch = &sent->items[i];
        if (batch->id != id) continue;
        if (seen++ == 0) next = batch->sequence + 2;
        log_sequence_check answer = check(rig, batch_of(id, 0, batch->sequence));
        RIG_CHECK(rig,
                  answer.verdict == LOG_SEQUENCE_DUPLICATE && answer.base_offset == batch->offset);
    }
    log_sequence_check answer = check(rig, batch_of(id, 0, next));
    RIG_CHECK(rig, answer.verdict == LOG_SEQUENCE_NEW && answer.unknown_producer == (seen == 0));
    return next;
}

static void spoil_newest_snapshot(log_rig *rig) {
    rig_flush(rig, LOG_FLUSH_CHECKPOINT);
    if (rig_end(rig) > 0) rig_flip(rig, rig_end(rig), ".snapshot", rng_range(&rig->chance, 0, 40));
}

TEST(the_state_is_that_of_the_batches_in_the_log_after_cuts_crashes_and_bad_snapshots) {
    for (uint64_t seed = 1; seed <= 60; seed++) {
        log_rig *rig = log_rig_new(seed);
        sent_batches sent = {0};
        bool spoiled = false;
        for (int step = 0; step < 150; step++) {
            int64_t id = rng_range(&rig->chance, 1, PRODUCERS);
            int32_t sequence = expect_known(rig, &sent, id);
            TM_VEC_PUSH(&sent, (sent_batch){id, rig_end(rig), sequence});
            rig_append(rig, batch_of(id, 0, sequence));
            int64_t event = rng_range(&rig->chance, 0, 40);
            if (event < 3) rig_flush(rig, LOG_FLUSH_CHECKPOINT);
            if (event == 3 && !spoiled) spoil_newest_snapshot(rig);
            spoiled |= event == 3;
            if (event >= 3 && event < 7) rig_restart(rig, event % RIG_CRASH_KINDS);
            if (event == 7) {
                int64_t offset = tm_max(rig_end(rig) - rng_range(&rig->chance, 0, 60), 0);
                RIG_OK(rig, log_truncate(rig->log, offset, 0, rig->now_ms, &rig->err));
            }
            while (sent.count > 0 && sent.items[sent.count - 1].offset >= rig_end(rig))
                sent.count--;
        }
        TM_VEC_FREE(&sent);
        log_rig_free(rig);
    }
}

TEST(a_copy_of_a_compacted_log_knows_the_producers_whose_records_are_gone) {
    log_rig *rig = log_rig_new(1), *copy = log_rig_new(1);
    sent_batches sent = {0};
    for (int32_t i = 0; i < 60; i++) {
        TM_VEC_PUSH(&sent, (sent_batch){1 + i / 20, rig_end(rig), 2 * (i % 20)});
        rig_append(rig, batch_of(1 + i / 20, 0, 2 * (i % 20)));
    }
    rig_roll(rig);
    rig->high_watermark = rig_end(rig);
    log_compaction_result result;
    RIG_OK(rig, log_compact(&rig->guard, &(log_compaction){0}, &result, &rig->err));
    assert_int_equal(result.records_removed, 118);
    while (rig_copy_step(copy, rig, 300)) {
    }
    rig_restart(rig, RIG_LOSE_ALL_UNSYNCED);
    for (int64_t id = 1; id <= 3; id++) {
        assert_int_equal(expect_known(rig, &sent, id), 40);
        assert_int_equal(expect_known(copy, &sent, id), 40);
    }
    TM_VEC_FREE(&sent);
    log_rig_free(rig);
    log_rig_free(copy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_five_batches_are_duplicates_and_only_the_next_is_new),
        cmocka_unit_test(a_new_epoch_starts_at_zero_and_fences_the_old),
        cmocka_unit_test(sequences_wrap),
        cmocka_unit_test(a_full_table_takes_a_producer_only_in_place_of_an_idle_one),
        cmocka_unit_test(a_producer_expires_by_when_it_wrote_and_not_by_its_timestamps),
        cmocka_unit_test(
            the_state_is_that_of_the_batches_in_the_log_after_cuts_crashes_and_bad_snapshots),
        cmocka_unit_test(a_copy_of_a_compacted_log_knows_the_producers_whose_records_are_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
