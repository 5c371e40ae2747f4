/* An owned, growable run of bytes. Zeroed is empty. */
#pragma once

#include "base/bytes.h"

typedef struct {
    uint8_t *data;
    size_t size, capacity;
} tm_buf;

void tm_buf_grow(tm_buf *buf, size_t more); /* Use tm_buf_reserve. */
void tm_buf_free(tm_buf *buf);              /* Leaves it empty and usable. */
/* Appends text, and a NUL that `size` does not count. */
void tm_buf_format(tm_buf *buf, const char *format, ...) TM_PRINTF(2, 3);
/* Appends text that a user chose, so that it cannot end a line, a quotation or act on a terminal.
 */
void tm_buf_append_escaped(tm_buf *buf, tm_str text);

/* Room for `more` bytes after the end, which the caller fills and then adds to `size`. */
static inline uint8_t *tm_buf_reserve(tm_buf *buf, size_t more) {
    if (buf->data == NULL || more > buf->capacity - buf->size) tm_buf_grow(buf, more);
    return buf->data + buf->size;
}
static inline uint8_t *tm_buf_extend(tm_buf *buf, size_t more) {
    uint8_t *room = tm_buf_reserve(buf, more);
    buf->size += more;
    return room;
}
static inline void tm_buf_append(tm_buf *buf, const void *bytes, size_t size) {
    if (size > 0) memcpy(tm_buf_extend(buf, size), bytes, size);
}
static inline tm_bytes tm_buf_bytes(const tm_buf *buf) {
    return (tm_bytes){buf->data, buf->size};
}
