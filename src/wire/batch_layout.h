/* Where the fields of a batch's header lie. */
#pragma once

#include "wire/batch.h"

enum {
    BATCH_AT_BASE_OFFSET = 0,
    BATCH_AT_LENGTH = 8,
    BATCH_AT_LEADER_EPOCH = 12,
    BATCH_AT_MAGIC = 16,
    BATCH_AT_CRC = 17,
    BATCH_AT_ATTRIBUTES = 21, /* The CRC covers everything from here on. */
    BATCH_AT_LAST_OFFSET_DELTA = 23,
    BATCH_AT_BASE_TIMESTAMP = 27,
    BATCH_AT_MAX_TIMESTAMP = 35,
    BATCH_AT_PRODUCER_ID = 43,
    BATCH_AT_PRODUCER_EPOCH = 51,
    BATCH_AT_BASE_SEQUENCE = 53,
    BATCH_AT_RECORD_COUNT = 57,
};

wire_batch wire_batch_load_header(const uint8_t *bytes); /* Checks nothing. */
/* Writes the header in front of the records, and computes the CRC. */
void wire_batch_seal(uint8_t *bytes, wire_batch *batch);

static inline uint32_t wire_batch_compute_crc(const uint8_t *bytes, size_t size) {
    return wire_crc32c(bytes + BATCH_AT_ATTRIBUTES, size - BATCH_AT_ATTRIBUTES);
}
static inline tm_bytes wire_batch_payload(const uint8_t *bytes, const wire_batch *batch) {
    return (tm_bytes){bytes + WIRE_BATCH_HEADER_BYTES, batch->size - WIRE_BATCH_HEADER_BYTES};
}
