/* Changes a batch's codec. The records' own bytes stay as they are. */
#include "wire/batch_layout.h"
#include "wire/compression.h"

static void inflate_into(wire_scratch *scratch, const uint8_t *bytes, const wire_batch *batch,
                         size_t size_max, tm_buf *out) {
    wire_window window =
        wire_inflate_start(scratch, wire_batch_codec(batch), wire_batch_payload(bytes, batch),
                           WIRE_BATCH_INFLATED_BYTES_MAX);
    for (; out->size <= size_max && wire_window_need(&window, 1); window.at = window.end) {
        tm_buf_append(out, window.at, wire_window_size(&window));
    }
    wire_inflate_trim(scratch);
}

bool wire_batch_recode(wire_scratch *scratch, const uint8_t *bytes, wire_batch *batch,
                       wire_codec codec, size_t size_max, tm_buf *out) {
    TM_ASSERT(out->size == 0);
    tm_buf_extend(out, WIRE_BATCH_HEADER_BYTES);
    if (codec == WIRE_CODEC_NONE) {
        inflate_into(scratch, bytes, batch, size_max, out);
    } else if (wire_batch_codec(batch) == WIRE_CODEC_NONE) {
        wire_compress(codec, wire_batch_payload(bytes, batch), out);
    } else {
        tm_buf records = {0};
        inflate_into(scratch, bytes, batch, SIZE_MAX, &records);
        wire_compress(codec, tm_buf_bytes(&records), out);
        tm_buf_free(&records);
    }
    if (out->size > size_max) return false;
    batch->attributes = (uint16_t)((batch->attributes & ~WIRE_BATCH_CODEC_MASK) | codec);
    batch->size = out->size;
    wire_batch_seal(out->data, batch);
    return true;
}
