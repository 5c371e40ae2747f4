#include "wire/txn_marker.h"

/* The key and the value each start with a version, 0. Later versions may only add to them. */
enum { FIELD_AT = 2, KEY_BYTES = 4, VALUE_BYTES = 6 };
enum { ABORT, COMMIT };

wire_batch wire_txn_marker_build(const wire_txn_marker *marker, int64_t now_ms, tm_buf *out) {
    uint8_t key[KEY_BYTES] = {0}, value[VALUE_BYTES] = {0};
    tm_store_be16(key + FIELD_AT, marker->commit ? COMMIT : ABORT);
    tm_store_be32(value + FIELD_AT, (uint32_t)marker->coordinator_epoch);
    wire_batch_builder builder;
    wire_batch_begin(&builder, out, 0, WIRE_CODEC_NONE);
    builder.batch.attributes |= WIRE_BATCH_TRANSACTIONAL | WIRE_BATCH_CONTROL;
    builder.batch.producer_id = marker->producer_id;
    builder.batch.producer_epoch = marker->producer_epoch;
    wire_batch_add(&builder, &(wire_record){.timestamp = now_ms,
                                            .key = {key, sizeof key},
                                            .value = {value, sizeof value}});
    wire_batch_finish(&builder);
    return builder.batch;
}

bool wire_txn_marker_parse(tm_bytes batch, wire_txn_marker *out) {
    wire_batch header;
    if (wire_batch_parse(batch, &header) != WIRE_BATCH_OK || !wire_batch_is_control(&header) ||
        header.producer_id < 0)
        return false;
    wire_scratch *scratch = wire_scratch_new();
    wire_batch_reader reader;
    wire_record record;
    wire_batch_reader_open(&reader, scratch, batch);
    bool found = wire_batch_next(&reader, &record) && record.key.size >= KEY_BYTES &&
                 record.value.size >= VALUE_BYTES &&
                 tm_load_be16(record.key.data + FIELD_AT) <= COMMIT;
    if (found) {
        *out = (wire_txn_marker){header.producer_id, header.producer_epoch,
                                 tm_load_be16(record.key.data + FIELD_AT) == COMMIT,
                                 (int32_t)tm_load_be32(record.value.data + FIELD_AT)};
    }
    wire_scratch_free(scratch);
    return found;
}
