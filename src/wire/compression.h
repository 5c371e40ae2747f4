/* The four codecs, in the framings that Kafka's clients use. Decompression is a stream through a
 * window in the scratch object, so memory does not grow with what a batch inflates to. Only a
 * snappy block must fit whole, and it is at most 22 times its compressed size. */
#pragma once

#include "wire/batch.h"

enum { WIRE_WINDOW_BYTES = 1 << 20 };

/* The header of snappy's xerial framing: a magic word, a version, and the oldest that can read it.
 */
#define WIRE_XERIAL_HEADER "\x82SNAPPY\0\0\0\0\1\0\0\0\1"
enum { WIRE_XERIAL_MAGIC_BYTES = 8, WIRE_XERIAL_HEADER_BYTES = 16 };
enum { WIRE_GZIP_WINDOW_BITS = 15 + 16 }; /* To zlib: the largest window, in gzip's framing. */

/* Appends `input`, compressed with a codec other than none. */
void wire_compress(wire_codec codec, tm_bytes input, tm_buf *out);

/* Starts a stream, ending the one before. Without compression the window is `input` itself. */
wire_window wire_inflate_start(wire_scratch *scratch, wire_codec codec, tm_bytes input,
                               size_t inflated_bytes_max);
/* Inflates until the window has `wanted` bytes, or the stream ends or fails. They may move. */
void wire_inflate_more(wire_window *window, size_t wanted);
const char *wire_inflate_problem(const wire_scratch *scratch); /* NULL unless the stream failed. */
bool wire_inflate_hit_limit(const wire_scratch *scratch);
/* The bytes made in all its streams. Any attempt to make some counts at least one. */
uint64_t wire_inflate_total(const wire_scratch *scratch);
/* Gives back what an unusually large batch made the scratch object take. Ends the stream. */
void wire_inflate_trim(wire_scratch *scratch);

static inline size_t wire_window_size(const wire_window *window) {
    return (size_t)(window->end - window->at);
}
static inline bool wire_window_need(wire_window *window, size_t wanted) {
    if (wire_window_size(window) < wanted && window->source != NULL)
        wire_inflate_more(window, wanted);
    return wire_window_size(window) >= wanted;
}
