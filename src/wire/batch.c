/* A batch's header. */
#include <isa-l/crc.h>

#include "wire/batch_layout.h"

enum { CRC_STEP_BYTES_MAX = 1 << 30 }; /* ISA-L takes an int. */

uint32_t wire_crc32c(const void *bytes, size_t size) {
    uint32_t crc = UINT32_MAX;
    for (size_t done = 0; done < size; done += CRC_STEP_BYTES_MAX) {
        int step = (int)tm_min_size(size - done, CRC_STEP_BYTES_MAX);
        crc = crc32_iscsi((unsigned char *)bytes + done, step, crc);
    }
    return ~crc;
}

wire_batch wire_batch_load_header(const uint8_t *bytes) {
    return (wire_batch){
        .base_offset = (int64_t)tm_load_be64(bytes + BATCH_AT_BASE_OFFSET),
        .size = (size_t)tm_load_be32(bytes + BATCH_AT_LENGTH) + WIRE_BATCH_PREFIX_BYTES,
        .leader_epoch = (int32_t)tm_load_be32(bytes + BATCH_AT_LEADER_EPOCH),
        .crc = tm_load_be32(bytes + BATCH_AT_CRC),
        .attributes = tm_load_be16(bytes + BATCH_AT_ATTRIBUTES),
        .last_offset_delta = (int32_t)tm_load_be32(bytes + BATCH_AT_LAST_OFFSET_DELTA),
        .base_timestamp = (int64_t)tm_load_be64(bytes + BATCH_AT_BASE_TIMESTAMP),
        .max_timestamp = (int64_t)tm_load_be64(bytes + BATCH_AT_MAX_TIMESTAMP),
        .producer_id = (int64_t)tm_load_be64(bytes + BATCH_AT_PRODUCER_ID),
        .producer_epoch = (int16_t)tm_load_be16(bytes + BATCH_AT_PRODUCER_EPOCH),
        .base_sequence = (int32_t)tm_load_be32(bytes + BATCH_AT_BASE_SEQUENCE),
        .record_count = (int32_t)tm_load_be32(bytes + BATCH_AT_RECORD_COUNT),
    };
}

void wire_batch_seal(uint8_t *bytes, wire_batch *batch) {
    TM_ASSERT(batch->size >= WIRE_BATCH_HEADER_BYTES && batch->size <= INT32_MAX);
    wire_batch_stamp(bytes, batch, batch->base_offset, batch->leader_epoch);
    tm_store_be32(bytes + BATCH_AT_LENGTH, (uint32_t)(batch->size - WIRE_BATCH_PREFIX_BYTES));
    bytes[BATCH_AT_MAGIC] = WIRE_BATCH_MAGIC;
    tm_store_be16(bytes + BATCH_AT_ATTRIBUTES, batch->attributes);
    tm_store_be32(bytes + BATCH_AT_LAST_OFFSET_DELTA, (uint32_t)batch->last_offset_delta);
    tm_store_be64(bytes + BATCH_AT_BASE_TIMESTAMP, (uint64_t)batch->base_timestamp);
    tm_store_be64(bytes + BATCH_AT_MAX_TIMESTAMP, (uint64_t)batch->max_timestamp);
    tm_store_be64(bytes + BATCH_AT_PRODUCER_ID, (uint64_t)batch->producer_id);
    tm_store_be16(bytes + BATCH_AT_PRODUCER_EPOCH, (uint16_t)batch->producer_epoch);
    tm_store_be32(bytes + BATCH_AT_BASE_SEQUENCE, (uint32_t)batch->base_sequence);
    tm_store_be32(bytes + BATCH_AT_RECORD_COUNT, (uint32_t)batch->record_count);
    batch->crc = wire_batch_compute_crc(bytes, batch->size);
    tm_store_be32(bytes + BATCH_AT_CRC, batch->crc);
}

wire_batch_status wire_batch_parse(tm_bytes bytes, wire_batch *out) {
    *out = (wire_batch){0};
    if (bytes.size < WIRE_BATCH_HEADER_BYTES) return WIRE_BATCH_INCOMPLETE;
    *out = wire_batch_load_header(bytes.data);
    if (out->size < WIRE_BATCH_HEADER_BYTES || out->size > INT32_MAX) return WIRE_BATCH_BAD_LENGTH;
    if (bytes.data[BATCH_AT_MAGIC] != WIRE_BATCH_MAGIC) return WIRE_BATCH_BAD_MAGIC;
    if (out->base_offset < 0 || out->last_offset_delta < 0 ||
        out->base_offset >= INT64_MAX - out->last_offset_delta)
        return WIRE_BATCH_BAD_OFFSETS;
    return WIRE_BATCH_OK;
}

wire_batch_status wire_batch_check(tm_bytes bytes, wire_batch *out) {
    wire_batch_status status = wire_batch_parse(bytes, out);
    if (status != WIRE_BATCH_OK) return status;
    if (out->size > bytes.size) return WIRE_BATCH_INCOMPLETE;
    if (wire_batch_compute_crc(bytes.data, out->size) != out->crc) return WIRE_BATCH_BAD_CRC;
    return WIRE_BATCH_OK;
}

const char *wire_batch_status_text(wire_batch_status status) {
    switch (status) {
    case WIRE_BATCH_OK: return "the batch is sound";
    case WIRE_BATCH_INCOMPLETE: return "the batch is cut short";
    case WIRE_BATCH_BAD_LENGTH: return "the batch has an impossible length";
    case WIRE_BATCH_BAD_MAGIC: return "the batch is not in format 2";
    case WIRE_BATCH_BAD_OFFSETS: return "the batch has impossible offsets";
    case WIRE_BATCH_BAD_CRC: return "the batch has a wrong CRC";
    }
    TM_UNREACHABLE();
}

void wire_batch_stamp(uint8_t *bytes, wire_batch *batch, int64_t base_offset,
                      int32_t leader_epoch) {
    batch->base_offset = base_offset;
    batch->leader_epoch = leader_epoch;
    tm_store_be64(bytes + BATCH_AT_BASE_OFFSET, (uint64_t)base_offset);
    tm_store_be32(bytes + BATCH_AT_LEADER_EPOCH, (uint32_t)leader_epoch);
}

void wire_batch_set_log_append_time(uint8_t *bytes, wire_batch *batch, int64_t now_ms) {
    batch->attributes |= WIRE_BATCH_LOG_APPEND_TIME;
    batch->max_timestamp = now_ms;
    wire_batch_seal(bytes, batch);
}
