#include "log/producers.h"

#include "log/formats.h"

#include <uthash.h>
#include <utlist.h>

enum { CRC_AT = 2, COUNT_AT = 6, HEADER_BYTES = 10 };
enum {
    ENTRY_EPOCH_AT = 8,
    ENTRY_LAST_SEQUENCE_AT = 10,
    ENTRY_LAST_OFFSET_AT = 14,
    ENTRY_OFFSET_DELTA_AT = 22,
    ENTRY_TIMESTAMP_AT = 26,
    ENTRY_COORDINATOR_EPOCH_AT = 34,
    ENTRY_TRANSACTION_START_AT = 38,
    ENTRY_BYTES = 46,
};

typedef struct {
    int64_t last_offset, timestamp;
    int32_t last_sequence, offset_delta;
} stored_batch;

typedef struct log_producer {
    int64_t id;
    int64_t seen_ms; /* By our clock: a producer's own timestamps may lie far in the past. */
    int64_t last_offset, last_timestamp; /* Of any batch, even one that has no sequence. */
    int64_t transaction_start, marker_serial;
    int32_t coordinator_epoch;
    int16_t epoch;
    int16_t count;
    stored_batch batches[LOG_PRODUCER_BATCHES]; /* Of this epoch, the oldest first. */
    struct log_producer *prev, *next;
    UT_hash_handle hh;
} log_producer;

static log_producer *find(const log_producers *producers, int64_t id) {
    log_producer *producer;
    HASH_FIND(hh, producers->table, &id, sizeof id, producer);
    return producer;
}

/* Visits those that are idle, from the longest, and then those with a transaction open. */
static log_producer *next_after(const log_producers *producers, const log_producer *previous) {
    if (previous != NULL && previous->transaction_start >= 0) return previous->next;
    log_producer *next = previous != NULL ? previous->next : producers->by_age;
    return next != NULL ? next : producers->open;
}

/* Opens a transaction, or with -1 makes the producer the one that has been idle the shortest. */
static void set_transaction(log_producers *producers, log_producer *producer, int64_t start) {
    if (producer->transaction_start >= 0) {
        DL_DELETE(producers->open, producer);
        producers->open_count--;
    } else {
        DL_DELETE(producers->by_age, producer);
    }
    producer->transaction_start = start;
    if (start >= 0) {
        DL_APPEND(producers->open, producer);
        producers->open_count++;
    } else {
        DL_APPEND(producers->by_age, producer);
    }
}

static void drop_longest_idle(log_producers *producers) {
    log_producer *producer = producers->by_age;
    TM_ASSERT(producer != NULL && producers->table != NULL);
    HASH_DEL(producers->table, producer);
    DL_DELETE(producers->by_age, producer);
    free(producer);
}

void log_producers_expire(log_producers *producers, int64_t idle_since_ms) {
    while (producers->by_age != NULL && producers->by_age->seen_ms < idle_since_ms) {
        drop_longest_idle(producers);
    }
}

void log_producers_clear(log_producers *producers) {
    DL_CONCAT(producers->by_age, producers->open);
    while (producers->by_age != NULL) drop_longest_idle(producers);
    *producers = (log_producers){0};
}

int32_t log_producers_count(const log_producers *producers) {
    return (int32_t)HASH_COUNT(producers->table);
}

static int32_t last_sequence_of(const log_producer *producer) {
    return producer->count > 0 ? producer->batches[producer->count - 1].last_sequence : -1;
}

static log_sequence_check check_in_epoch(const log_producer *producer, const wire_batch *batch) {
    TM_EACH (stored, producer->batches, producer->count) {
        if (stored->last_sequence == wire_batch_last_sequence(batch) &&
            stored->offset_delta == batch->last_offset_delta) {
            return (log_sequence_check){.verdict = LOG_SEQUENCE_DUPLICATE,
                                        .base_offset = stored->last_offset - stored->offset_delta,
                                        .end_offset = stored->last_offset + 1,
                                        .timestamp = stored->timestamp};
        }
    }
    int32_t last = last_sequence_of(producer);
    int32_t expected = last == INT32_MAX ? 0 : last + 1;
    if (batch->base_sequence == expected) return (log_sequence_check){.verdict = LOG_SEQUENCE_NEW};
    return (log_sequence_check){.verdict = LOG_SEQUENCE_OUT_OF_ORDER,
                                .expected_sequence = expected};
}

log_sequence_check log_producers_check(const log_producers *producers, const wire_batch *batch,
                                       int32_t count_max, int64_t now_ms) {
    if (batch->producer_id < 0 || batch->base_sequence < 0)
        return (log_sequence_check){.verdict = LOG_SEQUENCE_NEW};
    const log_producer *producer = find(producers, batch->producer_id);
    if (producer == NULL) {
        bool full = log_producers_count(producers) >= count_max &&
                    (producers->by_age == NULL ||
                     producers->by_age->seen_ms > now_ms - LOG_PRODUCER_ACTIVE_MS);
        return (log_sequence_check){.verdict =
                                        full ? LOG_SEQUENCE_TOO_MANY_PRODUCERS : LOG_SEQUENCE_NEW,
                                    .unknown_producer = true};
    }
    if (batch->producer_epoch < producer->epoch) {
        return (log_sequence_check){.verdict = LOG_SEQUENCE_OLD_EPOCH,
                                    .current_epoch = producer->epoch};
    }
    log_sequence_check check = {.verdict = batch->base_sequence == 0 ? LOG_SEQUENCE_NEW
                                                                     : LOG_SEQUENCE_OUT_OF_ORDER};
    if (batch->producer_epoch == producer->epoch) check = check_in_epoch(producer, batch);
    if (check.verdict == LOG_SEQUENCE_NEW && producer->transaction_start >= 0 &&
        !wire_batch_is_transactional(batch))
        check.verdict = LOG_SEQUENCE_IN_TRANSACTION;
    return check;
}

static log_producer *remember(log_producers *producers, int64_t id, int16_t epoch,
                              stored_batch batch, int32_t count_max, int64_t now_ms) {
    log_producer *producer = find(producers, id);
    if (producer == NULL) {
        while (log_producers_count(producers) >= count_max && producers->by_age != NULL)
            drop_longest_idle(producers);
        producer = TM_NEW(log_producer);
        *producer = (log_producer){
            .id = id, .epoch = epoch, .transaction_start = -1, .coordinator_epoch = -1};
        HASH_ADD(hh, producers->table, id, sizeof id, producer);
        DL_APPEND(producers->by_age, producer);
    } else if (producer->transaction_start < 0) {
        set_transaction(producers, producer, -1);
    }
    if (producer->epoch != epoch) producer->count = 0;
    if (batch.last_sequence >= 0) {
        if (producer->count == LOG_PRODUCER_BATCHES) {
            producer->count--;
            memmove(producer->batches, producer->batches + 1,
                    (size_t)producer->count * sizeof batch);
        }
        producer->batches[producer->count++] = batch;
    }
    producer->epoch = epoch;
    producer->seen_ms = now_ms;
    producer->last_offset = batch.last_offset;
    producer->last_timestamp = batch.timestamp;
    producers->end = tm_max(producers->end, batch.last_offset + 1);
    return producer;
}

static log_outcome end_transaction(log_producers *producers, log_producer *producer,
                                   const wire_txn_marker *marker) {
    int64_t start = producer->transaction_start;
    producer->coordinator_epoch = marker->coordinator_epoch;
    if (start < 0) return (log_outcome){0};
    set_transaction(producers, producer, -1);
    int64_t stable = tm_min(log_producers_first_open(producers), producer->last_offset + 1);
    return (log_outcome){
        true, marker->commit, {producer->id, start, producer->last_offset, stable}};
}

log_outcome log_producers_note(log_producers *producers, const wire_batch *batch, tm_bytes bytes,
                               int32_t count_max, int64_t now_ms) {
    wire_txn_marker marker;
    bool is_control = wire_batch_is_control(batch);
    if (batch->producer_id < 0 || (is_control && !wire_txn_marker_parse(bytes, &marker)))
        return (log_outcome){0};
    stored_batch stored = {wire_batch_last_offset(batch), batch->max_timestamp,
                           is_control ? -1 : wire_batch_last_sequence(batch),
                           batch->last_offset_delta};
    log_producer *producer =
        remember(producers, batch->producer_id, batch->producer_epoch, stored, count_max, now_ms);
    if (is_control) return end_transaction(producers, producer, &marker);
    if (wire_batch_is_transactional(batch) && producer->transaction_start < 0)
        set_transaction(producers, producer, batch->base_offset);
    return (log_outcome){0};
}

void log_producers_set_serial(log_producers *producers, int64_t id, int64_t serial) {
    log_producer *producer = find(producers, id);
    if (producer != NULL) producer->marker_serial = serial;
}

int64_t log_producers_first_open(const log_producers *producers) {
    return producers->open != NULL ? producers->open->transaction_start : INT64_MAX;
}

void log_producers_list_batches(const log_producers *producers, log_offsets *out) {
    for (const log_producer *each = NULL; (each = next_after(producers, each)) != NULL;) {
        TM_EACH (batch, each->batches, each->count) TM_VEC_PUSH(out, batch->last_offset);
        if (each->coordinator_epoch >= 0 || each->count == 0) TM_VEC_PUSH(out, each->last_offset);
    }
}

static log_producer_summary summarize(const log_producer *producer) {
    return (log_producer_summary){.id = producer->id,
                                  .epoch = producer->epoch,
                                  .last_sequence = last_sequence_of(producer),
                                  .last_offset = producer->last_offset,
                                  .last_timestamp = producer->last_timestamp,
                                  .transaction_start = producer->transaction_start,
                                  .coordinator_epoch = producer->coordinator_epoch,
                                  .marker_serial = producer->marker_serial};
}

bool log_producers_find(const log_producers *producers, int64_t id, log_producer_summary *out) {
    const log_producer *producer = find(producers, id);
    if (producer != NULL) *out = summarize(producer);
    return producer != NULL;
}

void log_producers_visit(const log_producers *producers, log_producer_visitor *visit,
                         void *context) {
    for (const log_producer *each = NULL; (each = next_after(producers, each)) != NULL;) {
        log_producer_summary summary = summarize(each);
        visit(context, &summary);
    }
}

static void encode_entry(const log_producer *producer, const stored_batch *batch, tm_buf *out) {
    uint8_t *entry = tm_buf_extend(out, ENTRY_BYTES);
    tm_store_be64(entry, (uint64_t)producer->id);
    tm_store_be16(entry + ENTRY_EPOCH_AT, (uint16_t)producer->epoch);
    tm_store_be32(entry + ENTRY_LAST_SEQUENCE_AT, (uint32_t)batch->last_sequence);
    tm_store_be64(entry + ENTRY_LAST_OFFSET_AT, (uint64_t)batch->last_offset);
    tm_store_be32(entry + ENTRY_OFFSET_DELTA_AT, (uint32_t)batch->offset_delta);
    tm_store_be64(entry + ENTRY_TIMESTAMP_AT, (uint64_t)batch->timestamp);
    tm_store_be32(entry + ENTRY_COORDINATOR_EPOCH_AT, (uint32_t)producer->coordinator_epoch);
    tm_store_be64(entry + ENTRY_TRANSACTION_START_AT, (uint64_t)producer->transaction_start);
}

/* Kafka writes one entry for a producer. We write one for each batch, the oldest first, so that all
 * five survive a restart; Kafka's reader keeps the last. */
void log_producers_encode(const log_producers *producers, tm_buf *out) {
    TM_ASSERT(out->size == 0);
    tm_buf_extend(out, HEADER_BYTES);
    for (const log_producer *each = NULL; (each = next_after(producers, each)) != NULL;) {
        TM_EACH (batch, each->batches, each->count) encode_entry(each, batch, out);
        if (each->count == 0)
            encode_entry(each, &(stored_batch){each->last_offset, each->last_timestamp, -1}, out);
    }
    tm_store_be16(out->data, LOG_SNAPSHOT_VERSION);
    tm_store_be32(out->data + COUNT_AT, (uint32_t)((out->size - HEADER_BYTES) / ENTRY_BYTES));
    tm_store_be32(out->data + CRC_AT, wire_crc32c(out->data + COUNT_AT, out->size - COUNT_AT));
}

static int compare_starts(const log_producer *a, const log_producer *b) {
    return (a->transaction_start > b->transaction_start) -
           (a->transaction_start < b->transaction_start);
}

static bool lies_below(const uint8_t *entry, int64_t end) {
    int64_t last_offset = (int64_t)tm_load_be64(entry + ENTRY_LAST_OFFSET_AT);
    return last_offset >= -1 && last_offset < end &&
           (int32_t)tm_load_be32(entry + ENTRY_OFFSET_DELTA_AT) >= 0 &&
           (int64_t)tm_load_be64(entry + ENTRY_TRANSACTION_START_AT) < end;
}

bool log_producers_decode(log_producers *producers, tm_bytes snapshot, int64_t end,
                          int32_t count_max, int64_t now_ms) {
    const uint8_t *bytes = snapshot.data;
    if (snapshot.size < HEADER_BYTES || tm_load_be16(bytes) != LOG_SNAPSHOT_VERSION ||
        snapshot.size != HEADER_BYTES + (size_t)tm_load_be32(bytes + COUNT_AT) * ENTRY_BYTES ||
        tm_load_be32(bytes + CRC_AT) != wire_crc32c(bytes + COUNT_AT, snapshot.size - COUNT_AT)) {
        return false;
    }
    for (size_t at = HEADER_BYTES; at < snapshot.size; at += ENTRY_BYTES) {
        if (!lies_below(bytes + at, end)) return false;
    }
    for (size_t at = HEADER_BYTES; at < snapshot.size; at += ENTRY_BYTES) {
        const uint8_t *entry = bytes + at;
        stored_batch batch = {(int64_t)tm_load_be64(entry + ENTRY_LAST_OFFSET_AT),
                              (int64_t)tm_load_be64(entry + ENTRY_TIMESTAMP_AT),
                              (int32_t)tm_load_be32(entry + ENTRY_LAST_SEQUENCE_AT),
                              (int32_t)tm_load_be32(entry + ENTRY_OFFSET_DELTA_AT)};
        log_producer *producer =
            remember(producers, (int64_t)tm_load_be64(entry),
                     (int16_t)tm_load_be16(entry + ENTRY_EPOCH_AT), batch, count_max, now_ms);
        producer->coordinator_epoch = (int32_t)tm_load_be32(entry + ENTRY_COORDINATOR_EPOCH_AT);
        set_transaction(producers, producer,
                        tm_max((int64_t)tm_load_be64(entry + ENTRY_TRANSACTION_START_AT), -1));
    }
    DL_SORT(producers->open, compare_starts);
    return true;
}
