/* What a leader demands of a producer's batch. The checks run in Kafka's order, so that a batch
 * with several faults gets the same code from both. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "wire/batch_layout.h"
#include "wire/record.h"

enum { OLD_FORMAT_LENGTH_MIN = 14 };

TM_PRINTF(4, 5)
static wire_error refuse(wire_batch_refusal *why, wire_error error, int32_t record_index,
                         const char *format, ...) {
    va_list args;
    va_start(args, format);
    (void)vsnprintf(why->message, sizeof why->message, format, args);
    va_end(args);
    why->record_index = record_index;
    return error;
}

static wire_error check_framing(const uint8_t *bytes, size_t size, wire_batch_refusal *why) {
    if (size < WIRE_BATCH_PREFIX_BYTES)
        return refuse(why, WIRE_INVALID_RECORD, -1, "%zu bytes hold no batch", size);
    int32_t length = (int32_t)tm_load_be32(bytes + BATCH_AT_LENGTH);
    int magic = size > BATCH_AT_MAGIC ? bytes[BATCH_AT_MAGIC] : WIRE_BATCH_MAGIC;
    size_t present = size - WIRE_BATCH_PREFIX_BYTES;
    if (length < OLD_FORMAT_LENGTH_MIN)
        return refuse(why, WIRE_CORRUPT_MESSAGE, -1, "a batch's length cannot be %d", length);
    if (magic != WIRE_BATCH_MAGIC)
        return refuse(why, magic > WIRE_BATCH_MAGIC ? WIRE_CORRUPT_MESSAGE : WIRE_INVALID_RECORD,
                      -1, "the batch has magic %d, and only 2 is accepted", magic);
    if ((size_t)length > present)
        return refuse(why, WIRE_INVALID_RECORD, -1,
                      "the batch's length is %d, but only %zu bytes follow", length, present);
    if ((size_t)length < present)
        return refuse(why, WIRE_INVALID_RECORD, -1,
                      "a partition takes exactly one batch, but %zu bytes follow the first",
                      present - (size_t)length);
    if (size < WIRE_BATCH_HEADER_BYTES)
        return refuse(why, WIRE_CORRUPT_MESSAGE, -1, "a batch's length cannot be %d", length);
    return WIRE_NONE;
}

static wire_error check_envelope(const uint8_t *bytes, const wire_batch *batch,
                                 const wire_batch_rules *rules, wire_batch_refusal *why) {
    if (rules->refuse_zstd && wire_batch_codec(batch) == WIRE_CODEC_ZSTD)
        return refuse(why, WIRE_UNSUPPORTED_COMPRESSION_TYPE, -1,
                      "zstd needs Produce version 7 or later");
    if (batch->base_offset != 0)
        return refuse(why, WIRE_INVALID_RECORD, -1, "the batch's base offset is %" PRId64 ", not 0",
                      batch->base_offset);
    size_t size_max = tm_min_size(rules->batch_bytes_max, INT32_MAX);
    if (batch->size > size_max)
        return refuse(why, WIRE_MESSAGE_TOO_LARGE, -1,
                      "the batch has %zu bytes, and max.message.bytes is %zu", batch->size,
                      size_max);
    uint32_t crc = wire_batch_compute_crc(bytes, batch->size);
    if (crc != batch->crc)
        return refuse(why, WIRE_CORRUPT_MESSAGE, -1,
                      "the batch states CRC %08x, but its bytes give %08x", batch->crc, crc);
    return WIRE_NONE;
}

static wire_error check_header(const wire_batch *batch, wire_batch_refusal *why) {
    if (wire_batch_codec(batch) > WIRE_CODEC_ZSTD)
        return refuse(why, WIRE_UNSUPPORTED_COMPRESSION_TYPE, -1, "compression type %d is unknown",
                      (int)wire_batch_codec(batch));
    if (batch->record_count <= 0)
        return refuse(why, WIRE_INVALID_RECORD, -1, "the batch's record count is %d",
                      batch->record_count);
    if (batch->last_offset_delta != batch->record_count - 1)
        return refuse(why, WIRE_INVALID_RECORD, -1,
                      "the batch's record count is %d, but its last offset delta is %d",
                      batch->record_count, batch->last_offset_delta);
    if ((batch->attributes & WIRE_BATCH_CONTROL) != 0)
        return refuse(why, WIRE_INVALID_RECORD, -1, "clients may not write control batches");
    if (batch->producer_id >= 0 && (batch->base_sequence < 0 || batch->producer_epoch < 0))
        return refuse(why, WIRE_INVALID_RECORD, -1,
                      "producer %" PRId64 " has epoch %d and sequence %d; neither may be negative",
                      batch->producer_id, batch->producer_epoch, batch->base_sequence);
    if (batch->producer_id < 0 && (batch->attributes & WIRE_BATCH_TRANSACTIONAL) != 0)
        return refuse(why, WIRE_INVALID_RECORD, -1, "a transactional batch needs a producer id");
    return WIRE_NONE;
}

/* A malformed record ends the walk. A broken rule does not, and a timestamp outranks a key. */
static wire_error check_records(wire_window window, const wire_batch *batch,
                                const wire_batch_rules *rules, int64_t *max_timestamp,
                                wire_batch_refusal *why) {
    wire_error error = WIRE_NONE;
    int64_t newest = -1;
    for (int32_t i = 0; i < batch->record_count; i++) {
        wire_record record;
        const char *problem = wire_record_read(&window, WIRE_WINDOW_BYTES / 2, &record);
        if (problem != NULL)
            return refuse(why, WIRE_INVALID_RECORD, i, "record %d is malformed: %s", i, problem);
        if (record.offset != i)
            return refuse(why, WIRE_INVALID_RECORD, i, "record %d has offset delta %" PRId64, i,
                          record.offset);
        int64_t timestamp = wire_record_timestamp(batch, record.timestamp);
        newest = tm_max(newest, timestamp);
        if (rules->require_keys && record.key.data == NULL) {
            if (error == WIRE_NONE)
                error = refuse(why, WIRE_INVALID_RECORD, i,
                               "record %d has no key, which a compacted topic needs", i);
        } else if (rules->bound_timestamps && timestamp != -1 &&
                   (timestamp < rules->timestamp_min || timestamp > rules->timestamp_max) &&
                   error != WIRE_INVALID_TIMESTAMP) {
            error = refuse(why, WIRE_INVALID_TIMESTAMP, i,
                           "record %d has timestamp %" PRId64 ", outside %" PRId64 " to %" PRId64,
                           i, timestamp, rules->timestamp_min, rules->timestamp_max);
        }
    }
    const char *problem = wire_record_expect_end(&window);
    if (problem != NULL) return refuse(why, WIRE_INVALID_RECORD, -1, "%s", problem);
    *max_timestamp = newest;
    return error;
}

static wire_error check_payload(wire_scratch *scratch, tm_bytes payload, const wire_batch *batch,
                                const wire_batch_rules *rules, int64_t *max_timestamp,
                                wire_batch_refusal *why) {
    size_t limit = rules->inflated_bytes_max;
    if (limit == 0 || limit > WIRE_BATCH_INFLATED_BYTES_MAX) limit = WIRE_BATCH_INFLATED_BYTES_MAX;
    wire_window window = wire_inflate_start(scratch, wire_batch_codec(batch), payload, limit);
    wire_error error = check_records(window, batch, rules, max_timestamp, why);
    wire_inflate_trim(scratch);
    if (wire_inflate_hit_limit(scratch))
        return refuse(why, WIRE_MESSAGE_TOO_LARGE, -1,
                      "the batch's records decompress to more than %zu bytes, the most that "
                      "max.decompressed.batch.bytes allows",
                      limit);
    /* The CRC was right, so sending it again, as CORRUPT_MESSAGE invites, would not help. */
    if (wire_inflate_problem(scratch) != NULL)
        return refuse(why, WIRE_INVALID_RECORD, -1, "%s", wire_inflate_problem(scratch));
    return error;
}

wire_error wire_batch_validate(wire_scratch *scratch, uint8_t *bytes, size_t size,
                               const wire_batch_rules *rules, wire_batch *out,
                               wire_batch_refusal *why) {
    wire_error error = check_framing(bytes, size, why);
    if (error != WIRE_NONE) return error;
    wire_batch batch = wire_batch_load_header(bytes);
    int64_t max_timestamp = -1;
    error = check_envelope(bytes, &batch, rules, why);
    if (error == WIRE_NONE) error = check_header(&batch, why);
    if (error == WIRE_NONE)
        error = check_payload(scratch, wire_batch_payload(bytes, &batch), &batch, rules,
                              &max_timestamp, why);
    if (error != WIRE_NONE) return error;

    /* Some producers leave the max timestamp unset, and lookups by time rely on it. */
    if (batch.max_timestamp != max_timestamp ||
        (batch.attributes & WIRE_BATCH_LOG_APPEND_TIME) != 0) {
        batch.max_timestamp = max_timestamp;
        batch.attributes &= (uint16_t)~WIRE_BATCH_LOG_APPEND_TIME;
        wire_batch_seal(bytes, &batch);
    }
    *out = batch;
    return WIRE_NONE;
}
