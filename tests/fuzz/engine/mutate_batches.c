/* Changes one of a run of batches, and puts its length and CRC right. */
#include "fuzz/engine/mutate.h"
#include "fuzz/engine/sample_batch.h"
#include "wire/batch_layout.h"
#include "wire/compression.h"

enum { PLAIN_BYTES_MAX = 4 << 20 };

static const struct {
    size_t at, size;
} header_fields[] = {
    {BATCH_AT_BASE_OFFSET, 8},       {BATCH_AT_LEADER_EPOCH, 4},   {BATCH_AT_ATTRIBUTES, 2},
    {BATCH_AT_LAST_OFFSET_DELTA, 4}, {BATCH_AT_BASE_TIMESTAMP, 8}, {BATCH_AT_MAX_TIMESTAMP, 8},
    {BATCH_AT_PRODUCER_ID, 8},       {BATCH_AT_PRODUCER_EPOCH, 2}, {BATCH_AT_BASE_SEQUENCE, 4},
    {BATCH_AT_RECORD_COUNT, 4},
};

static void mutate_header(fuzz_mutator *m, uint8_t *header) {
    size_t field = fuzz_below(m, TM_COUNT(header_fields)), size = header_fields[field].size;
    uint8_t wide[sizeof(uint64_t)] = {0}, *low = wide + sizeof wide - size;
    memcpy(low, header + header_fields[field].at, size);
    tm_store_be64(wide, (uint64_t)fuzz_mutate_number(m, (int64_t)tm_load_be64(wide), size));
    memcpy(header + header_fields[field].at, low, size);
}

/* Changes the records beneath their compression, and perhaps the codec. */
static void mutate_records(fuzz_mutator *m, wire_batch *batch, tm_bytes payload, tm_buf *out) {
    wire_scratch *scratch = wire_scratch_new();
    wire_codec codec = wire_batch_codec(batch);
    tm_buf plain = {0};
    wire_window window = wire_inflate_start(scratch, codec, payload, PLAIN_BYTES_MAX);
    for (; wire_window_need(&window, 1); window.at = window.end)
        tm_buf_append(&plain, window.at, wire_window_size(&window));
    wire_scratch_free(scratch);
    tm_bytes records = fuzz_keep(m, &plain);
    if (codec > WIRE_CODEC_ZSTD || fuzz_percent(m, 20)) {
        codec = (wire_codec)fuzz_below(m, WIRE_CODEC_ZSTD + 1);
    } else {
        records = fuzz_mutate_bytes(m, records);
    }
    batch->attributes = (uint16_t)((batch->attributes & ~WIRE_BATCH_CODEC_MASK) | codec);
    if (codec == WIRE_CODEC_NONE) {
        tm_buf_append(out, records.data, records.size);
    } else {
        wire_compress(codec, records, out);
    }
}

static void mutate_batch(fuzz_mutator *m, tm_bytes bytes, tm_buf *out) {
    size_t start = out->size, roll = fuzz_below(m, 100);
    tm_buf_append(out, bytes.data, WIRE_BATCH_HEADER_BYTES);
    if (roll < 55) mutate_header(m, out->data + start);
    wire_batch batch = wire_batch_load_header(out->data + start);
    tm_bytes payload = fuzz_after(bytes, WIRE_BATCH_HEADER_BYTES);
    if (roll < 75) {
        if (roll >= 55) payload = fuzz_mutate_bytes(m, payload);
        tm_buf_append(out, payload.data, payload.size);
    } else {
        mutate_records(m, &batch, payload, out);
    }
    batch.size = out->size - start;
    wire_batch_seal(out->data + start, &batch);
}

tm_bytes fuzz_mutate_batches(fuzz_mutator *m, tm_bytes batches) {
    tm_bytes chosen = {0};
    size_t seen = 0;
    for (tm_bytes rest = batches; rest.size >= WIRE_BATCH_HEADER_BYTES;) {
        size_t size = wire_batch_load_header(rest.data).size;
        if (size < WIRE_BATCH_HEADER_BYTES || size > rest.size) break;
        if (fuzz_below(m, ++seen) == 0) chosen = (tm_bytes){rest.data, size};
        rest = fuzz_after(rest, size);
    }
    tm_buf out = {0};
    if (chosen.data == NULL) {
        fuzz_sample_batch((fuzz_batch_plan){0}, &out);
        return fuzz_keep(m, &out);
    }
    size_t before = (size_t)(chosen.data - batches.data), roll = fuzz_below(m, 100);
    tm_buf_append(&out, batches.data, before);
    if (roll < 4) tm_buf_append(&out, chosen.data, chosen.size);
    if (roll < 96) mutate_batch(m, chosen, &out);
    tm_bytes after = fuzz_after(batches, before + chosen.size);
    tm_buf_append(&out, after.data, after.size);
    return fuzz_keep(m, &out);
}
