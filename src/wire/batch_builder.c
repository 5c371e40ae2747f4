#include "wire/batch_layout.h"
#include "wire/compression.h"
#include "wire/primitives.h"

static int64_t length_of(tm_bytes bytes) {
    return bytes.data != NULL ? (int64_t)bytes.size : -1;
}

static size_t varint_size(int64_t value) {
    return wire_uvarint_size(wire_zigzag(value));
}

static size_t bytes_size(tm_bytes bytes) {
    return varint_size(length_of(bytes)) + bytes.size;
}

static void write_bytes(tm_buf *out, tm_bytes bytes) {
    wire_write_varint(out, length_of(bytes));
    tm_buf_append(out, bytes.data, bytes.size);
}

void wire_batch_begin(wire_batch_builder *builder, tm_buf *out, int64_t base_offset,
                      wire_codec codec) {
    wire_batch batch = {.base_offset = base_offset,
                        .leader_epoch = -1,
                        .attributes = (uint16_t)codec,
                        .last_offset_delta = -1,
                        .base_timestamp = -1,
                        .max_timestamp = -1,
                        .producer_id = -1,
                        .producer_epoch = -1,
                        .base_sequence = -1};
    *builder = (wire_batch_builder){.out = out, .start = out->size, .batch = batch};
    tm_buf_extend(out, WIRE_BATCH_HEADER_BYTES);
}

static void add(wire_batch_builder *builder, const wire_record *record, int64_t offset_delta) {
    wire_batch *batch = &builder->batch;
    TM_ASSERT(offset_delta > batch->last_offset_delta && offset_delta <= INT32_MAX);
    /* A delete horizon takes the place of the base timestamp. */
    if (batch->record_count++ == 0 && (batch->attributes & WIRE_BATCH_DELETE_HORIZON) == 0)
        batch->base_timestamp = record->timestamp;
    batch->last_offset_delta = (int32_t)offset_delta;
    batch->max_timestamp = tm_max(batch->max_timestamp, record->timestamp);
    int64_t time_delta = (int64_t)((uint64_t)record->timestamp - (uint64_t)batch->base_timestamp);

    size_t size = 1 + varint_size(time_delta) + varint_size(offset_delta) +
                  bytes_size(record->key) + bytes_size(record->value) +
                  varint_size(record->header_count) + record->headers.size;
    tm_buf *out = builder->out;
    wire_write_varint(out, (int64_t)size);
    wire_write_u8(out, 0);
    wire_write_varint(out, time_delta);
    wire_write_varint(out, offset_delta);
    write_bytes(out, record->key);
    write_bytes(out, record->value);
    wire_write_varint(out, record->header_count);
    tm_buf_append(out, record->headers.data, record->headers.size);
}

void wire_batch_add(wire_batch_builder *builder, const wire_record *record) {
    add(builder, record, (int64_t)builder->batch.last_offset_delta + 1);
}

void wire_batch_add_at_offset(wire_batch_builder *builder, const wire_record *record) {
    add(builder, record, record->offset - builder->batch.base_offset);
}

void wire_batch_finish(wire_batch_builder *builder) {
    wire_batch *batch = &builder->batch;
    tm_buf *out = builder->out;
    TM_ASSERT(batch->last_offset_delta >= 0);
    if (batch->record_count == 0) batch->attributes &= (uint16_t)~WIRE_BATCH_CODEC_MASK;
    if (wire_batch_codec(batch) != WIRE_CODEC_NONE) {
        size_t records_at = builder->start + WIRE_BATCH_HEADER_BYTES;
        tm_bytes records = {out->data + records_at, out->size - records_at};
        tm_buf compressed = {0};
        wire_compress(wire_batch_codec(batch), records, &compressed);
        out->size = records_at;
        tm_buf_append(out, compressed.data, compressed.size);
        tm_buf_free(&compressed);
    }
    batch->size = out->size - builder->start;
    wire_batch_seal(out->data + builder->start, batch);
}
