#include "quorum/batches.h"

#include <isa-l/crc.h>

enum {
    CRCS_BYTES = 8,
    ENTRY_HEADER_BYTES = 16,
    ENTRY_KIND_AT = 8,
    ENTRY_SIZE_AT = 12,
};

/* The library's is ISA-L's without the two inversions. */
static uint32_t crc_of(const uint8_t *from, const uint8_t *end) {
    return ~crc32_ieee(UINT32_MAX, from, (uint64_t)(end - from));
}

static size_t entry_size(const uint8_t *header) {
    return __builtin_bswap32(tm_load_be32(header + ENTRY_SIZE_AT));
}

static quorum_batch_state read_batch(wire_reader *in, quorum_batch *out) {
    const uint8_t *start = in->at;
    uint64_t crcs = quorum_read_le64(in);
    uint64_t count = quorum_read_le64(in);
    if (in->problem != NULL) return QUORUM_BATCH_CUT_SHORT;
    if (count == 0) return QUORUM_BATCH_NONE;
    if (count > wire_left(in) / ENTRY_HEADER_BYTES) return QUORUM_BATCH_BAD;

    tm_bytes headers = {in->at, count * ENTRY_HEADER_BYTES};
    wire_take(in, headers.size);
    if (crc_of(start + CRCS_BYTES, in->at) != (uint32_t)crcs) return QUORUM_BATCH_BAD;

    size_t size = 0;
    for (size_t at = 0; at < headers.size; at += ENTRY_HEADER_BYTES)
        size += entry_size(headers.data + at);
    tm_bytes data = {wire_take(in, size), size};
    if (data.data == NULL) return QUORUM_BATCH_CUT_SHORT;
    *out = (quorum_batch){.headers = headers, .data = data};
    return crc_of(data.data, in->at) == crcs >> 32 ? QUORUM_BATCH_SOUND : QUORUM_BATCH_BAD;
}

quorum_batch quorum_batch_at(tm_bytes segment, size_t at) {
    wire_reader in = wire_reader_of(segment);
    quorum_batch batch = {0};
    wire_take(&in, at);
    batch.state = read_batch(&in, &batch);
    batch.end = segment.size - wire_left(&in);
    return batch;
}

bool quorum_batch_take(quorum_batch *batch, int *kind, tm_bytes *entry) {
    const uint8_t *header = batch->headers.data;
    if (batch->headers.size == 0) return false;
    *kind = header[ENTRY_KIND_AT];
    *entry = (tm_bytes){batch->data.data, entry_size(header)};
    batch->headers =
        (tm_bytes){header + ENTRY_HEADER_BYTES, batch->headers.size - ENTRY_HEADER_BYTES};
    batch->data = (tm_bytes){entry->data + entry->size, batch->data.size - entry->size};
    return true;
}
