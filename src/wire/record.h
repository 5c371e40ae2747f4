/* Parses one record from a window. It is inlined into the validator's loop, where it is most of the
 * work that a Produce request causes. */
#pragma once

#include "wire/compression.h"
#include "wire/primitives.h"

#define WIRE_HOT static inline __attribute__((always_inline))

/* Reads the body of a record. Only its start need be at hand: `beyond` more bytes are then still to
 * come through `window`, and the views that result tell no more than null from not null. */
typedef struct {
    wire_reader in;
    size_t beyond;
    wire_window *window;
} wire_record_cursor;

/* Makes sure of `wanted` bytes at hand, if the record has that many. */
WIRE_HOT void wire_record_top_up(wire_record_cursor *c, size_t wanted) {
    if (c->beyond == 0 || wire_left(&c->in) >= wanted || c->in.problem != NULL) return;
    size_t total = wire_left(&c->in) + c->beyond;
    c->window->at = c->in.at;
    bool enough = wire_window_need(c->window, tm_min_size(wanted, total));
    size_t at_hand = tm_min_size(total, wire_window_size(c->window));
    c->in = wire_reader_of((tm_bytes){c->window->at, at_hand});
    c->beyond = total - at_hand;
    if (!enough) wire_reader_fail(&c->in, "the bytes end too soon");
}

/* A length, and that many bytes. Any negative length is null. */
WIRE_HOT tm_bytes wire_record_read_bytes(wire_record_cursor *c) {
    wire_record_top_up(c, WIRE_VARINT_BYTES_MAX);
    int32_t length = wire_read_varint(&c->in);
    if (length < 0) return (tm_bytes){0};
    size_t size = (size_t)length;
    while (c->beyond > 0 && size > wire_left(&c->in) && c->in.problem == NULL) {
        size -= wire_left(&c->in);
        c->in.at = c->in.end;
        wire_record_top_up(c, 1);
    }
    const uint8_t *data = wire_take(&c->in, size);
    return (tm_bytes){data, data != NULL ? size : 0};
}

WIRE_HOT wire_record_header wire_record_read_header(wire_record_cursor *c) {
    tm_bytes key = wire_record_read_bytes(c);
    if (key.data == NULL) wire_reader_fail(&c->in, "a header's key is null");
    return (wire_record_header){{(const char *)key.data, key.size}, wire_record_read_bytes(c)};
}

WIRE_HOT void wire_record_read_body(wire_record_cursor *c, wire_record *out) {
    wire_record_top_up(c, 1 + WIRE_VARLONG_BYTES_MAX + WIRE_VARINT_BYTES_MAX);
    wire_read_u8(&c->in); /* Attributes: none is defined. */
    out->timestamp = wire_read_varlong(&c->in);
    out->offset = wire_read_varint(&c->in);
    out->key = wire_record_read_bytes(c);
    out->value = wire_record_read_bytes(c);
    wire_record_top_up(c, WIRE_VARINT_BYTES_MAX);
    out->header_count = wire_read_varint(&c->in);
    out->headers = wire_rest(&c->in);
    if (out->header_count < 0) wire_reader_fail(&c->in, "the count of headers is negative");
    for (int32_t i = 0; i < out->header_count && c->in.problem == NULL; i++)
        wire_record_read_header(c);
    if (wire_left(&c->in) + c->beyond > 0)
        wire_reader_fail(&c->in, "a record is shorter than its length says");
}

/* Reads the next record, with its offset and timestamp as deltas, or returns what is wrong. One
 * that is longer than `whole_bytes_max` streams through the window, instead of making it grow. */
WIRE_HOT const char *wire_record_read(wire_window *window, size_t whole_bytes_max,
                                      wire_record *out) {
    wire_window_need(window, WIRE_VARINT_BYTES_MAX);
    if (wire_window_size(window) == 0) return "the batch has fewer records than its count says";
    wire_reader prefix = {.at = window->at, .end = window->end};
    int32_t length = wire_read_varint(&prefix);
    if (prefix.problem != NULL) return prefix.problem;
    if (length < 0) return "a record's length is negative";
    size_t size = (size_t)length;
    window->at = prefix.at;
    if (!wire_window_need(window, tm_min_size(size, whole_bytes_max)))
        return "a record is longer than the rest of the batch";

    if (__builtin_expect(wire_window_size(window) >= size, 1)) {
        wire_record_cursor whole = {.in = {.at = window->at, .end = window->at + size}};
        window->at += size;
        wire_record_read_body(&whole, out);
        return whole.in.problem;
    }
    wire_record_cursor start = {.in = {.at = window->at, .end = window->end},
                                .beyond = size - wire_window_size(window),
                                .window = window};
    wire_record_read_body(&start, out);
    window->at = start.in.at;
    return start.in.problem;
}

/* After the last record. Reading to the end also makes the codec verify its checksum. */
static inline const char *wire_record_expect_end(wire_window *window) {
    return wire_window_need(window, 1) ? "the batch has more records than its count says" : NULL;
}

/* Timestamps wrap, as they do in Java. */
static inline int64_t wire_record_timestamp(const wire_batch *batch, int64_t delta) {
    return (int64_t)((uint64_t)batch->base_timestamp + (uint64_t)delta);
}
