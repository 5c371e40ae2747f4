#include "support/log_txn_rig.h"

#include "wire/txn_marker.h"

enum { COORDINATOR_EPOCH = 7, UNSEQUENCED_PRODUCER = 3, PRODUCERS_MAX = 16 };

static const rig_step *last_step_of(const log_rig *rig, int64_t producer_id) {
    for (size_t i = rig->steps.count; i-- > 0;) {
        if (rig->steps.items[i].producer_id == producer_id) return &rig->steps.items[i];
    }
    return NULL;
}

static rig_step next_step_of(const log_rig *rig, int64_t producer_id, bool commits) {
    const rig_step *last = last_step_of(rig, producer_id);
    rig_step step = last != NULL ? *last : (rig_step){.producer_id = producer_id};
    step.offset = rig_end(rig);
    if (last == NULL || last->is_marker) {
        step.first_offset = step.offset;
        step.commits = commits;
    }
    return step;
}

void rig_write_in(log_rig *rig, int64_t producer_id, bool commits, rig_batch batch) {
    rig_step step = next_step_of(rig, producer_id, commits);
    batch.attributes |= WIRE_BATCH_TRANSACTIONAL;
    batch.producer_id = producer_id;
    batch.producer_epoch = step.epoch;
    batch.sequence = producer_id == UNSEQUENCED_PRODUCER ? -1 : step.next_sequence;
    rig_append(rig, batch);
    step.is_marker = false;
    step.end = rig_end(rig);
    step.next_sequence += (int32_t)batch.count;
    TM_VEC_PUSH(&rig->steps, step);
}

void rig_close_transaction(log_rig *rig, int64_t producer_id) {
    rig_step step = next_step_of(rig, producer_id, false);
    if (producer_id % 2 == 0) {
        step.epoch++;
        step.next_sequence = 0;
    }
    tm_buf bytes = {0};
    /* With no timestamp, it stays out of the lookups by time, whose model knows only records. */
    wire_txn_marker_build(
        &(wire_txn_marker){producer_id, step.epoch, step.commits, COORDINATOR_EPOCH}, -1, &bytes);
    RIG_OK(rig, log_append(rig->log, bytes.data, bytes.size, rig->now_ms, &rig->err));
    tm_buf_free(&bytes);
    step.is_marker = true;
    step.end = rig_end(rig);
    TM_VEC_PUSH(&rig->steps, step);
}

void rig_close_all(log_rig *rig) {
    for (int64_t id = 1; id < PRODUCERS_MAX; id++) {
        const rig_step *last = last_step_of(rig, id);
        if (last != NULL && !last->is_marker) rig_close_transaction(rig, id);
    }
}

void rig_fill_mixed(log_rig *rig, int batches) {
    rng *chance = &rig->chance;
    for (int i = 0; i < batches; i++) {
        if (rig->producer_count == 0 || log_end(rig->log).epoch < 0 || rng_percent(chance, 20)) {
            rig_fill(rig, 1);
            continue;
        }
        int64_t id = rng_range(chance, 1, rig->producer_count);
        if (rng_percent(chance, 40)) {
            rig_close_transaction(rig, id);
        } else {
            rig_record records[RIG_RANDOM_RECORDS_MAX];
            rig_batch batch = rig_random_batch(rig, records);
            rig_write_in(rig, id, rng_percent(chance, 50), batch);
        }
    }
}

static const rig_step *step_at(const log_rig *rig, int64_t offset) {
    size_t low = 0;
    for (size_t high = rig->steps.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (rig->steps.items[middle].end <= offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    bool found = low < rig->steps.count && rig->steps.items[low].offset <= offset;
    return found ? &rig->steps.items[low] : NULL;
}

bool rig_is_aborted(const log_rig *rig, int64_t offset) {
    const rig_step *step = step_at(rig, offset);
    return step != NULL && !step->commits;
}

void rig_drop_aborted(const log_rig *rig, rig_records *records) {
    size_t kept = 0;
    TM_EACH (record, records->items, records->count) {
        if (!rig_is_aborted(rig, record->offset)) records->items[kept++] = *record;
    }
    records->count = kept;
}

/* For each producer, where the transaction starts that has no marker below `end`. */
static void find_undecided(const log_rig *rig, int64_t end, int64_t starts[PRODUCERS_MAX]) {
    for (int id = 0; id < PRODUCERS_MAX; id++) starts[id] = INT64_MAX;
    TM_EACH (step, rig->steps.items, rig->steps.count) {
        if (step->offset < end)
            starts[step->producer_id] = step->is_marker ? INT64_MAX : step->first_offset;
    }
}

/* Exact while the first record of each transaction is there. */
static void expect_stable_offset(log_rig *rig, const rig_records *stored, int64_t high_watermark) {
    int64_t stable = log_stable_offset(rig->log, high_watermark), starts[PRODUCERS_MAX];
    int64_t lowest = high_watermark;
    find_undecided(rig, high_watermark, starts);
    TM_EACH (start, starts, PRODUCERS_MAX) lowest = tm_min(lowest, *start);
    RIG_CHECK(rig, lowest <= stable && stable <= high_watermark);
    RIG_CHECK(rig, stable >= tm_min(log_start_offset(rig->log), high_watermark));
    find_undecided(rig, tm_max(high_watermark, log_recovery_point(rig->log)), starts);
    TM_EACH (record, stored->items, stored->count) {
        const rig_step *step = step_at(rig, record->offset);
        if (step != NULL && record->offset >= starts[step->producer_id])
            RIG_CHECK(rig, stable <= record->offset);
    }
}

/* One fetch, filtered as Kafka's consumer does it. Returns the next offset. */
static int64_t fetch_committed(log_rig *rig, log_read_request request) {
    tm_buf bytes = {0};
    log_aborted_list aborted = {0};
    int64_t next = rig_read_batches(rig, request, &bytes);
    RIG_OK(rig, log_find_aborted(rig->log, request.offset, next, &aborted, &rig->err));
    bool aborting[PRODUCERS_MAX] = {0};
    size_t begun = 0;
    wire_batch batch = {0};
    for (size_t at = 0; at < bytes.size; at += batch.size) {
        tm_bytes rest = {bytes.data + at, bytes.size - at};
        RIG_CHECK(rig, wire_batch_check(rest, &batch) == WIRE_BATCH_OK);
        for (; begun < aborted.count &&
               aborted.items[begun].first_offset <= wire_batch_last_offset(&batch);
             begun++)
            aborting[aborted.items[begun].producer_id] = true;
        wire_txn_marker marker;
        if (wire_txn_marker_parse(rest, &marker)) {
            RIG_CHECK(rig, marker.commit != rig_is_aborted(rig, batch.base_offset));
            if (!marker.commit) aborting[batch.producer_id] = false;
        } else if (wire_batch_is_transactional(&batch) && batch.record_count > 0) {
            RIG_CHECK(rig, aborting[batch.producer_id] == rig_is_aborted(rig, batch.base_offset));
        }
    }
    TM_VEC_FREE(&aborted);
    tm_buf_free(&bytes);
    return next;
}

void rig_expect_isolation(log_rig *rig) {
    rig_records stored = rig_read(rig);
    expect_stable_offset(rig, &stored, rig->high_watermark);
    expect_stable_offset(rig, &stored, rig_end(rig));
    rng chance = {rig->chance.state}; /* So that a check changes nothing that follows it. */
    int64_t stable = log_stable_offset(rig->log, rig_end(rig));
    int64_t offset = log_start_offset(rig->log);
    for (int64_t previous = -1; offset > previous;) {
        previous = offset;
        size_t bytes_max = (size_t)rng_range(&chance, 1, 1000);
        offset = fetch_committed(rig, (log_read_request){offset, stable, bytes_max, true});
    }
    TM_EACH (record, stored.items, stored.count)
        RIG_CHECK(rig, (record->offset < offset) == (record->offset < stable));
    TM_VEC_FREE(&stored);
}
