/* The integers of the wire format, and a reader for untrusted bytes. */
#pragma once

#include "base/buf.h"

enum { WIRE_VARINT_BYTES_MAX = 5, WIRE_VARLONG_BYTES_MAX = 10 };

/* The first problem sticks, and later reads yield zero: read, check `problem`, then act. */
typedef struct {
    const uint8_t *at, *end;
    const char *problem;
} wire_reader;

static inline wire_reader wire_reader_of(tm_bytes bytes) {
    const uint8_t *start = bytes.data != NULL ? bytes.data : (const uint8_t *)"";
    return (wire_reader){.at = start, .end = start + bytes.size};
}
static inline size_t wire_left(const wire_reader *r) {
    return (size_t)(r->end - r->at);
}
static inline tm_bytes wire_rest(const wire_reader *r) {
    return (tm_bytes){r->at, wire_left(r)};
}
static inline void wire_reader_fail(wire_reader *r, const char *problem) {
    if (r->problem == NULL) r->problem = problem;
    r->at = r->end;
}
static inline const uint8_t *wire_take(wire_reader *r, size_t size) {
    if (__builtin_expect(size > wire_left(r), 0)) {
        wire_reader_fail(r, "the bytes end too soon");
        return NULL;
    }
    r->at += size;
    return r->at - size;
}

static inline uint8_t wire_read_u8(wire_reader *r) {
    const uint8_t *bytes = wire_take(r, 1);
    return bytes != NULL ? *bytes : 0;
}
static inline uint16_t wire_read_u16(wire_reader *r) {
    const uint8_t *bytes = wire_take(r, 2);
    return bytes != NULL ? tm_load_be16(bytes) : 0;
}
static inline uint32_t wire_read_u32(wire_reader *r) {
    const uint8_t *bytes = wire_take(r, 4);
    return bytes != NULL ? tm_load_be32(bytes) : 0;
}
static inline uint64_t wire_read_u64(wire_reader *r) {
    const uint8_t *bytes = wire_take(r, 8);
    return bytes != NULL ? tm_load_be64(bytes) : 0;
}

/* Seven bits a byte, lowest first. */
static inline uint64_t wire_read_base128(wire_reader *r, int bytes_max) {
    if (__builtin_expect(r->at < r->end && *r->at < 0x80, 1)) return *r->at++;
    uint64_t value = 0;
    for (int i = 0; i < bytes_max; i++) {
        uint8_t byte = wire_read_u8(r);
        value |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) return r->problem == NULL ? value : 0;
    }
    wire_reader_fail(r, "a variable-length integer is too long");
    return 0;
}
/* Bits beyond the type's width are dropped, as Kafka drops them. */
static inline uint32_t wire_read_uvarint(wire_reader *r) {
    return (uint32_t)wire_read_base128(r, WIRE_VARINT_BYTES_MAX);
}
static inline int32_t wire_read_varint(wire_reader *r) {
    uint32_t zigzag = wire_read_uvarint(r);
    return (int32_t)((zigzag >> 1) ^ -(zigzag & 1));
}
static inline int64_t wire_read_varlong(wire_reader *r) {
    uint64_t zigzag = wire_read_base128(r, WIRE_VARLONG_BYTES_MAX);
    return (int64_t)((zigzag >> 1) ^ -(zigzag & 1));
}

static inline void wire_write_u8(tm_buf *out, uint8_t value) {
    *tm_buf_extend(out, 1) = value;
}
static inline void wire_write_u16(tm_buf *out, uint16_t value) {
    tm_store_be16(tm_buf_extend(out, 2), value);
}
static inline void wire_write_u32(tm_buf *out, uint32_t value) {
    tm_store_be32(tm_buf_extend(out, 4), value);
}
static inline void wire_write_u64(tm_buf *out, uint64_t value) {
    tm_store_be64(tm_buf_extend(out, 8), value);
}

static inline size_t wire_uvarint_size(uint64_t value) {
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}
static inline void wire_store_uvarint(uint8_t *to, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *to++ = (uint8_t)(value | 0x80);
    *to = (uint8_t)value;
}
static inline void wire_write_uvarint(tm_buf *out, uint64_t value) {
    wire_store_uvarint(tm_buf_extend(out, wire_uvarint_size(value)), value);
}
static inline uint64_t wire_zigzag(int64_t value) {
    return ((uint64_t)value << 1) ^ -((uint64_t)value >> 63);
}
static inline void wire_write_varint(tm_buf *out, int64_t value) {
    wire_write_uvarint(out, wire_zigzag(value));
}

/* The size of the longest start of `text`, within `size_max`, that splits no UTF-8 character. */
static inline size_t wire_fitting_size(tm_str text, size_t size_max) {
    if (text.size <= size_max) return text.size;
    size_t size = size_max;
    while (size_max - size < 3 && ((uint8_t)text.data[size] & 0xc0) == 0x80) size--;
    return size;
}
