#include "wire/batch_layout.h"
#include "wire/record.h"

static bool stop(wire_batch_reader *reader, const char *problem) {
    const char *codec_problem = wire_inflate_problem(reader->scratch);
    reader->problem = codec_problem != NULL ? codec_problem : problem;
    reader->rc = reader->problem != NULL ? TM_CORRUPT : TM_OK;
    wire_inflate_trim(reader->scratch);
    reader->scratch = NULL;
    return false;
}

void wire_batch_reader_open(wire_batch_reader *reader, wire_scratch *scratch, tm_bytes bytes) {
    *reader = (wire_batch_reader){0};
    wire_batch *batch = &reader->batch;
    wire_batch_status status = wire_batch_parse(bytes, batch);
    if (status == WIRE_BATCH_OK && batch->size > bytes.size) status = WIRE_BATCH_INCOMPLETE;
    if (status != WIRE_BATCH_OK) {
        reader->rc = TM_CORRUPT;
        reader->problem = wire_batch_status_text(status);
        return;
    }
    reader->scratch = scratch;
    reader->window =
        wire_inflate_start(scratch, wire_batch_codec(batch), wire_batch_payload(bytes.data, batch),
                           WIRE_BATCH_INFLATED_BYTES_MAX);
    if (batch->record_count < 0) stop(reader, "the count of records is negative");
}

bool wire_batch_next(wire_batch_reader *reader, wire_record *out) {
    const wire_batch *batch = &reader->batch;
    if (reader->scratch == NULL) return false;
    if (reader->records_read == batch->record_count)
        return stop(reader, wire_record_expect_end(&reader->window));
    const char *problem = wire_record_read(&reader->window, SIZE_MAX, out);
    if (problem != NULL) return stop(reader, problem);
    if (out->offset < 0 || out->offset > batch->last_offset_delta)
        return stop(reader, "a record's offset lies outside the batch");
    if (reader->records_read > 0 && out->offset <= reader->last_offset_delta)
        return stop(reader, "the batch's records are out of order");
    reader->last_offset_delta = (int32_t)out->offset;
    out->offset += batch->base_offset;
    out->timestamp = (batch->attributes & WIRE_BATCH_LOG_APPEND_TIME) != 0
                         ? batch->max_timestamp
                         : wire_record_timestamp(batch, out->timestamp);
    reader->records_read++;
    return true;
}

bool wire_record_header_next(tm_bytes *headers, wire_record_header *out) {
    wire_record_cursor cursor = {.in = wire_reader_of(*headers)};
    *out = wire_record_read_header(&cursor);
    *headers = wire_rest(&cursor.in);
    return cursor.in.problem == NULL;
}
