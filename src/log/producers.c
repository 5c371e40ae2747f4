#include "log/producers.h"

#include <uthash.h>
#include <utlist.h>

enum { SNAPSHOT_VERSION = 1, CRC_AT = 2, COUNT_AT = 6, HEADER_BYTES = 10 };
enum {
    ENTRY_EPOCH_AT = 8,
    ENTRY_LAST_SEQUENCE_AT = 10,
    ENTRY_LAST_OFFSET_AT = 14,
    ENTRY_OFFSET_DELTA_AT = 22,
    ENTRY_TIMESTAMP_AT = 26,
    ENTRY_TRANSACTION_AT = 34, /* A coordinator's epoch and a first offset, both -1 for none. */
    ENTRY_BYTES = 46,
};

typedef struct {
    int64_t last_offset, timestamp;
    int32_t last_sequence, offset_delta;
} stored_batch;

typedef struct log_producer {
    int64_t id;
    int64_t seen_ms; /* By our clock: a producer's own timestamps may lie far in the past. */
    int16_t epoch;
    int16_t count;
    stored_batch batches[LOG_PRODUCER_BATCHES]; /* The oldest first. Never none. */
    struct log_producer *prev, *next;
    UT_hash_handle hh;
} log_producer;

static log_producer *find(const log_producers *producers, int64_t id) {
    log_producer *producer;
    HASH_FIND(hh, producers->table, &id, sizeof id, producer);
    return producer;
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
    while (producers->by_age != NULL) drop_longest_idle(producers);
}

int32_t log_producers_count(const log_producers *producers) {
    return (int32_t)HASH_COUNT(producers->table);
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
    int32_t last = producer->batches[producer->count - 1].last_sequence;
    int32_t expected = last == INT32_MAX ? 0 : last + 1;
    if (batch->base_sequence == expected) return (log_sequence_check){.verdict = LOG_SEQUENCE_NEW};
    return (log_sequence_check){.verdict = LOG_SEQUENCE_OUT_OF_ORDER,
                                .expected_sequence = expected};
}

log_sequence_check log_producers_check(const log_producers *producers, const wire_batch *batch,
                                       int32_t count_max, int64_t now_ms) {
    if (batch->producer_id < 0) return (log_sequence_check){.verdict = LOG_SEQUENCE_NEW};
    const log_producer *producer = find(producers, batch->producer_id);
    if (producer == NULL) {
        bool full = log_producers_count(producers) >= count_max &&
                    producers->by_age->seen_ms > now_ms - LOG_PRODUCER_ACTIVE_MS;
        return (log_sequence_check){.verdict =
                                        full ? LOG_SEQUENCE_TOO_MANY_PRODUCERS : LOG_SEQUENCE_NEW,
                                    .unknown_producer = true};
    }
    if (batch->producer_epoch == producer->epoch) return check_in_epoch(producer, batch);
    if (batch->producer_epoch < producer->epoch) {
        return (log_sequence_check){.verdict = LOG_SEQUENCE_OLD_EPOCH,
                                    .current_epoch = producer->epoch};
    }
    return (log_sequence_check){.verdict = batch->base_sequence == 0 ? LOG_SEQUENCE_NEW
                                                                     : LOG_SEQUENCE_OUT_OF_ORDER};
}

static void remember(log_producers *producers, int64_t id, int16_t epoch, stored_batch batch,
                     int32_t count_max, int64_t now_ms) {
    log_producer *producer = find(producers, id);
    if (producer != NULL) {
        DL_DELETE(producers->by_age, producer);
    } else {
        while (log_producers_count(producers) >= count_max) drop_longest_idle(producers);
        producer = TM_NEW(log_producer);
        producer->id = id;
        HASH_ADD(hh, producers->table, id, sizeof id, producer);
    }
    DL_APPEND(producers->by_age, producer);
    if (producer->epoch != epoch) producer->count = 0;
    if (producer->count == LOG_PRODUCER_BATCHES) {
        producer->count--;
        memmove(producer->batches, producer->batches + 1, (size_t)producer->count * sizeof batch);
    }
    producer->batches[producer->count++] = batch;
    producer->epoch = epoch;
    producer->seen_ms = now_ms;
}

void log_producers_note(log_producers *producers, const wire_batch *batch, int32_t count_max,
                        int64_t now_ms) {
    if (batch->producer_id < 0 || batch->base_sequence < 0) return;
    stored_batch stored = {wire_batch_last_offset(batch), batch->max_timestamp,
                           wire_batch_last_sequence(batch), batch->last_offset_delta};
    remember(producers, batch->producer_id, batch->producer_epoch, stored, count_max, now_ms);
}

bool log_producers_reach(const log_producers *producers, int64_t offset) {
    for (const log_producer *each = producers->by_age; each != NULL; each = each->next) {
        if (each->batches[each->count - 1].last_offset >= offset) return true;
    }
    return false;
}

void log_producers_list_batches(const log_producers *producers, log_offsets *out) {
    for (const log_producer *each = producers->by_age; each != NULL; each = each->next) {
        TM_EACH (batch, each->batches, each->count) TM_VEC_PUSH(out, batch->last_offset);
    }
}

void log_producers_visit(const log_producers *producers,
                         void (*visit)(void *context, const log_producer_summary *producer),
                         void *context) {
    for (const log_producer *each = producers->by_age; each != NULL; each = each->next) {
        const stored_batch *last = &each->batches[each->count - 1];
        visit(context, &(log_producer_summary){each->id, last->last_offset, last->last_sequence,
                                               each->epoch});
    }
}

/* Kafka writes one entry for a producer. We write one for each batch, the oldest first, so that all
 * five survive a restart; Kafka's reader keeps the last. */
void log_producers_encode(const log_producers *producers, tm_buf *out) {
    TM_ASSERT(out->size == 0);
    tm_buf_extend(out, HEADER_BYTES);
    for (const log_producer *each = producers->by_age; each != NULL; each = each->next) {
        TM_EACH (batch, each->batches, each->count) {
            uint8_t *entry = tm_buf_extend(out, ENTRY_BYTES);
            tm_store_be64(entry, (uint64_t)each->id);
            tm_store_be16(entry + ENTRY_EPOCH_AT, (uint16_t)each->epoch);
            tm_store_be32(entry + ENTRY_LAST_SEQUENCE_AT, (uint32_t)batch->last_sequence);
            tm_store_be64(entry + ENTRY_LAST_OFFSET_AT, (uint64_t)batch->last_offset);
            tm_store_be32(entry + ENTRY_OFFSET_DELTA_AT, (uint32_t)batch->offset_delta);
            tm_store_be64(entry + ENTRY_TIMESTAMP_AT, (uint64_t)batch->timestamp);
            memset(entry + ENTRY_TRANSACTION_AT, 0xff, ENTRY_BYTES - ENTRY_TRANSACTION_AT);
        }
    }
    tm_store_be16(out->data, SNAPSHOT_VERSION);
    tm_store_be32(out->data + COUNT_AT, (uint32_t)((out->size - HEADER_BYTES) / ENTRY_BYTES));
    tm_store_be32(out->data + CRC_AT, wire_crc32c(out->data + COUNT_AT, out->size - COUNT_AT));
}

bool log_producers_decode(log_producers *producers, tm_bytes snapshot, int32_t count_max,
                          int64_t now_ms) {
    const uint8_t *bytes = snapshot.data;
    if (snapshot.size < HEADER_BYTES || tm_load_be16(bytes) != SNAPSHOT_VERSION ||
        snapshot.size != HEADER_BYTES + (size_t)tm_load_be32(bytes + COUNT_AT) * ENTRY_BYTES ||
        tm_load_be32(bytes + CRC_AT) != wire_crc32c(bytes + COUNT_AT, snapshot.size - COUNT_AT)) {
        return false;
    }
    for (size_t at = HEADER_BYTES; at < snapshot.size; at += ENTRY_BYTES) {
        const uint8_t *entry = bytes + at;
        stored_batch batch = {(int64_t)tm_load_be64(entry + ENTRY_LAST_OFFSET_AT),
                              (int64_t)tm_load_be64(entry + ENTRY_TIMESTAMP_AT),
                              (int32_t)tm_load_be32(entry + ENTRY_LAST_SEQUENCE_AT),
                              (int32_t)tm_load_be32(entry + ENTRY_OFFSET_DELTA_AT)};
        remember(producers, (int64_t)tm_load_be64(entry),
                 (int16_t)tm_load_be16(entry + ENTRY_EPOCH_AT), batch, count_max, now_ms);
    }
    return true;
}
