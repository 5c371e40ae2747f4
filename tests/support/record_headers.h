/* Writes a record's headers, which a node only ever copies. */
#pragma once

#include "wire/batch.h"
#include "wire/primitives.h"

static inline void record_headers_append(tm_buf *headers, wire_record_header header) {
    wire_write_varint(headers, (int64_t)header.key.size);
    tm_buf_append(headers, header.key.data, header.key.size);
    wire_write_varint(headers, header.value.data != NULL ? (int64_t)header.value.size : -1);
    if (header.value.data != NULL) tm_buf_append(headers, header.value.data, header.value.size);
}
